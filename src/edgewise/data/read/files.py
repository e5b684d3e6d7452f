"""Opening the data, wherever they are: unpacking a file, and choosing its reader by its ending."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import IO, Any

from edgewise.data.limits import LIMITS, check_limit, check_shape
from edgewise.data.read.delimited import read_delimited
from edgewise.data.read.exports import mark_bookkeeping
from edgewise.data.read.labelled import FORMATS, read_labelled
from edgewise.data.read.r_objects import read_r
from edgewise.data.read.sheets import read_workbook
from edgewise.data.read.source import AS_FOUND, Reading, Source, choose_part, from_frame, from_memory
from edgewise.errors import DataError

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
R_FILES = {".rds", ".rda", ".rdata"}
PARQUET = {".parquet", ".pq"}
UNSUPPORTED = {".json", ".tar", ".tgz", ".7z", ".rar", ".zst", ".numbers", ".pdf", ".docx"}
TABLES = {".csv", ".tsv", ".tab", ".dat", *WORKBOOKS, *R_FILES, *PARQUET, *FORMATS}
COMPRESSED = {".gz", ".bz2", ".xz"}
DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {  # by first bytes, as R compresses without an ending
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
CHUNK_BYTES = 1 << 24  # affects only speed


def open_source(data: Any, reading: Reading = AS_FOUND) -> Source:
    if not isinstance(data, str | os.PathLike):
        if reading != AS_FOUND:
            raise DataError("sheet=, encoding= and header= say how to read a file, but the data are not a file's path.")
        return mark_bookkeeping(from_memory(data))
    path = Path(data).expanduser()
    try:
        check_limit("bytes", path.stat().st_size, "The file")
        with path.open("rb") as stream:
            content = _read_within_limit(stream, "The file")  # a pipe has no size to check beforehand
        read = _read_archive(content, reading) if path.suffix.lower() == ".zip" else _read(content, path, reading)
        return mark_bookkeeping(read)
    except DataError, MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = getattr(error, "strerror", None) or repr(str(error))
        raise DataError(f"Cannot read {str(path)!r}: {reason}.") from error


def _read(content: bytes, name: PurePath, reading: Reading) -> Source:
    suffix = (name.with_suffix("") if name.suffix.lower() in COMPRESSED else name).suffix.lower()
    if suffix in UNSUPPORTED:
        raise DataError(f"Cannot read {suffix} files. Save {name.name!r} as .csv, .xlsx, .sav, .dta or .parquet.")
    if reading.sheet is not None and suffix not in WORKBOOKS | R_FILES:
        raise DataError(f"{name.name!r} holds one table, so sheet= or --sheet has nothing to choose.")
    if reading.header is not None and suffix in {*FORMATS, *R_FILES, *PARQUET}:
        raise DataError(f"{name.name!r} names its own columns, so header= or --header has no row to choose.")
    content = _decompress(content)
    if suffix in WORKBOOKS:
        return read_workbook(content, suffix, reading)
    if suffix in FORMATS:
        return read_labelled(content, suffix, reading.encoding)
    if suffix in R_FILES:
        return read_r(content, reading)
    return _read_parquet(content) if suffix in PARQUET else read_delimited(content, reading)


def _read_archive(content: bytes, reading: Reading) -> Source:
    """The one table in a .zip. With several, `sheet` names the file; with one, it is passed on."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
        names = [name for name in files if PurePath(name).suffix.lower() in TABLES] or files
        if len(names) != 1 or reading.sheet in files:
            names = [choose_part("file", files if reading.sheet else names, reading.sheet)]
            reading = replace(reading, sheet=None)
        check_limit("bytes", archive.getinfo(names[0]).file_size, "The unpacked file")
        source = _read(archive.read(names[0]), PurePath(names[0]), reading)
    source.notes.insert(0, f"Read {names[0]!r} from the archive.")
    return source


def _decompress(content: bytes) -> bytes:
    for start, decompressor in DECOMPRESSORS.items():
        if re.match(start, content):
            with decompressor(io.BytesIO(content)) as stream:
                return _read_within_limit(stream, "The unpacked file")
    return content


def _read_within_limit(stream: IO[bytes], subject: str) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(CHUNK_BYTES):
        content.write(chunk)
        if content.tell() > LIMITS["bytes"]:
            raise DataError(f"{subject} has too many bytes, past the limit of {LIMITS['bytes']:,}. Pass a part of it.")
    return content.getvalue()


def _read_parquet(content: bytes) -> Source:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)) as file:
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_limit("bytes", unpacked, "The unpacked file")
        return from_frame(file.read().to_pandas())
