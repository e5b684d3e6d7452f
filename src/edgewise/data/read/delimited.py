"""CSV, TSV and their kin, as spreadsheets and statistics programs save them."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import chain, islice

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from edgewise.data.limits import check_shape
from edgewise.data.read.cells import decimal_mark
from edgewise.data.read.header import HEAD_ROWS, find_header
from edgewise.data.read.source import RawColumn, Reading, Source
from edgewise.data.wording import counted, shown
from edgewise.errors import DataError

SEPARATORS = "\t;|,"  # a tie goes to the earlier one, because commas may be decimal marks
HEAD_CHARACTERS = 2_000_000
HEAD_LINES = 20 * HEAD_ROWS  # a question may hold line breaks
NAME_ENCODING = "Name its encoding, as in encoding='cp1251' or --encoding cp1251."


def read_delimited(content: bytes, reading: Reading) -> Source:
    text, notes = _decode(content, reading.encoding)
    lines = list(islice(io.StringIO(text[:HEAD_CHARACTERS]), HEAD_LINES + (reading.header or 0)))
    separator = _find_separator(lines[(reading.header or 1) - 1 :][:HEAD_ROWS])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = islice(reader, HEAD_ROWS + (reading.header or 0))
    records = [([cell.strip() for cell in row], reader.line_num) for row in rows]
    head = [row for row, _ in records]
    header = find_header(head, reading.header)
    sample = [row for row in head[header.rows :] if any(row)]
    names = _align_names(header.names, sample)
    labels = dict(zip(header.names, header.labels, strict=False))

    lines_above = records[header.rows - 1][1]
    body = _close_up_quotes(text[sum(map(len, lines[:lines_above])) :], separator)
    check_shape(body.count("\n"), len(names))
    columns = _split(body, separator, len(names), lines_above)
    decimal = decimal_mark(islice(chain.from_iterable(sample), 5000), expect_point=separator != ";")
    if decimal == ",":
        notes.append("Commas in numbers were read as decimal marks.")
    raw = [RawColumn(name, cells, decimal, labels.get(name, "")) for name, cells in zip(names, columns, strict=True)]
    return Source(raw, len(columns[0]), notes + header.notes)


def _decode(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    from bs4.dammit import UnicodeDammit

    if not content:
        raise DataError("The file is empty.")
    # It tries the user's encoding, then that of a byte-order mark, then these in order. Any other would be a guess.
    found = UnicodeDammit(content, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    text, used = found.unicode_markup or "", codecs.lookup(found.original_encoding or "ascii").name
    allowed = [codecs.lookup(encoding).name] if encoding else ["utf-8", "utf-16-le", "utf-16-be", "cp1252"]
    if used not in allowed or found.contains_replacement_characters or "\0" in text:
        raise DataError(
            f"The file is not text in {repr(encoding) if encoding else 'UTF-8, UTF-16 or Windows-1252'}. "
            f"{NAME_ENCODING} Or save it as 'CSV UTF-8', or as .xlsx, .sav, .dta or .parquet with that ending."
        )
    assumed = used == "cp1252" and not encoding
    notes = [f"The file is not UTF-8 and was read as Windows-1252. Does its text look wrong? {NAME_ENCODING}"]
    return text.replace("\r\n", "\n").replace("\r", "\n"), notes if assumed else []


def _close_up_quotes(body: str, separator: str) -> str:
    """Arrow sees a quote only at the very start of a field, and people type a space before it."""
    start = rf"(?:^|(?<={re.escape(separator)}))"
    if separator == " " or ' "' not in body:
        return body
    return re.sub(rf'(?m){start} *("(?:[^"]++|"")*+") *', r"\1", body)


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most lines one width. Spaces count only where nothing else separates."""

    def agreeing(separator: str) -> int:
        try:
            rows = list(csv.reader(filter(str.strip, lines), delimiter=separator, skipinitialspace=True))
        except csv.Error:  # under the wrong separator, a whole line may be too long for one cell
            return 0
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max(SEPARATORS, key=agreeing)
    return " " if agreeing(" ") > 2 * agreeing(best) else best


def _align_names(names: list[str], sample: list[list[str]]) -> list[str]:
    """One name per field of the data rows, which may end in a separator or start with R's unnamed row names."""
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else len(names)
    rows = [row for row in sample if len(row) == width]
    if not any(any(row[width:]) or any(row[len(names) :]) for row in [names, *rows]):
        return (names + [""] * width)[:width]
    if width == len(names) + 1 and len({row[0] for row in rows if "." not in row[0]}) == len(rows):
        return ["", *names]
    return names


def _split(body: str, separator: str, width: int, lines_above: int) -> list[pd.Series]:
    """The columns as text. A row of another width is refused, since its values may have slipped sideways."""
    ragged = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(separator + " \t"):
            ragged.append(row)
        return "error" if ragged else "skip"

    tidy = re.sub(r"(?m)^ +| +$| +(?= )", "", body) if separator == " " else body
    fields = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(tidy.encode() or b"\n"),
            pyarrow.csv.ReadOptions(column_names=fields, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=judge),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        line = lines_above + f"\n{tidy}\n".count("\n", 0, f"\n{tidy}\n".find(f"\n{ragged[0].text}\n") + 1)
        raise DataError(
            f"Line {line} has {counted(ragged[0].actual_columns, 'field')} where the header has {width}: "
            f"{shown(ragged[0].text)}. Correct or delete it; a value that holds {separator!r} needs quotes."
        ) from error
    if '"' in body and table.num_rows < body.count("\n"):
        _check_quotes(body, separator, lines_above)
    return [pd.Series(pd.array(column, dtype="str")) for column in table.columns]


def _check_quotes(body: str, separator: str, lines_above: int) -> None:
    """Arrow lets a quote that is never closed swallow the rows below it."""
    reader = csv.reader(body.split("\n"), delimiter=separator, strict=True)
    sound = 0
    try:
        for _ in reader:
            sound = reader.line_num
    except csv.Error as error:
        raise DataError(f"Line {lines_above + sound + 1} has a quotation mark that is not closed.") from error
