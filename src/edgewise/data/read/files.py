"""Opening the data, wherever they are: a reader for each kind of file."""

import os
import zipfile
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from edgewise.data.limits import LIMITS, check_limit, check_shape
from edgewise.data.read.cells import decimal_mark, plain
from edgewise.data.read.header import HEAD_ROWS, find_header
from edgewise.data.read.source import AS_FOUND, RawColumn, Reading, Source, from_frame, from_memory
from edgewise.data.wording import counted, joined, listed
from edgewise.errors import DataError

UNSUPPORTED = {".xls", ".xlsb", ".ods", ".rds", ".rda", ".rdata", ".sas7bdat", ".json", ".gz", ".zip"}


def open_source(data: Any, reading: Reading = AS_FOUND) -> Source:
    if not isinstance(data, str | os.PathLike):
        return from_memory(data)
    path = Path(data).expanduser()
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED:
        raise DataError(f"Cannot read {suffix} files. Save {path.name!r} as .csv, .xlsx, .sav, .dta or .parquet.")
    try:
        check_limit("bytes", path.stat().st_size, "The file")
        return READERS.get(suffix, _read_text)(path)
    except (DataError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = getattr(error, "strerror", None) or repr(str(error))
        raise DataError(f"Cannot read {str(path)!r}: {reason}.") from error


def _read_text(path: Path) -> Source:
    from edgewise.data.read.delimited import read_delimited

    with path.open("rb") as stream:
        content = stream.read(path.stat().st_size or LIMITS["bytes"] + 1)  # a pipe has no size to check beforehand
    check_limit("bytes", len(content), "The file")
    return read_delimited(content)


def _read_excel(path: Path) -> Source:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        check_limit("bytes", sum(member.file_size for member in archive.infolist()), "The unpacked workbook")
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            rows = _filled_rows(sheet)
            if sum(len(row) - row.count(None) > 1 for row in rows[:HEAD_ROWS]) > 2:  # more than a cover page
                break
    head = [["" if cell is None else str(plain(cell)) for cell in row] for row in rows[:HEAD_ROWS]]
    header, notes = find_header(head)
    if others := [other.title for other in sheets if other is not sheet]:
        notes.append(f"Read the sheet {sheet.title!r}, and not {listed(others)}.")
    body = rows[header + 1 :]
    texts = (cell for row in body[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    decimal = decimal_mark(texts, expect_point=False)
    columns = [
        RawColumn(name or "", pd.Series(cells, dtype=object), decimal)
        for name, *cells in zip_longest(head[header], *body)
    ]
    return Source(columns, len(body), notes)


def _filled_rows(sheet: Any) -> list[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the table short
    rows, width = [], 0
    for row in sheet.iter_rows(values_only=True):
        if row.count(None) < len(row):
            rows.append(row)
            check_shape(len(rows), width := max(width, len(row)))
    return rows


def _read_parquet(path: Path) -> Source:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return from_frame(file.read().to_pandas())


def _read_labelled(path: Path) -> Source:
    """An SPSS or Stata file. Codes stay numbers, since labels often cover only a scale's ends."""
    import pyreadstat

    stata = path.suffix.lower() == ".dta"
    read: Any = pyreadstat.read_dta if stata else pyreadstat.read_sav
    _, about = read(path, metadataonly=True)
    check_shape(about.number_rows or 0, about.number_columns)
    frame, about = read(path, user_missing=not stata)
    declared = []
    for name, ranges in about.missing_ranges.items():
        for codes in ranges:
            found = frame[name].between(codes["lo"], codes["hi"])
            if found.any():
                values = listed(map(plain, sorted(frame[name][found].unique())))
                declared.append(f"{name!r} {values} ({counted(found.sum(), 'cell')})")
                frame[name] = frame[name].mask(found)
    source = from_frame(frame)
    for column in source.columns:
        column.label = about.column_names_to_labels.get(column.name) or ""
        labels = about.variable_value_labels.get(column.name, {})
        gone = about.missing_ranges.get(column.name, [])
        column.value_labels = {
            float(code): label
            for code, label in labels.items()
            if not isinstance(code, str) and not any(codes["lo"] <= code <= codes["hi"] for codes in gone)
        }
    if declared:
        source.notes.append(f"Treated as missing, as the file declares: {joined(declared, 20)}.")
    return source


READERS = {
    ".xlsx": _read_excel,
    ".xlsm": _read_excel,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".sav": _read_labelled,
    ".zsav": _read_labelled,
    ".dta": _read_labelled,
}
