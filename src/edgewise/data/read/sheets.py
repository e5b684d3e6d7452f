"""Workbooks: choosing the sheet, and reading its cells as a table."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import zip_longest
from typing import Any, NamedTuple

import pandas as pd

from edgewise.data.limits import check_limit, check_shape
from edgewise.data.problems import ColumnError, Finding
from edgewise.data.read.cells import decimal_mark, plain
from edgewise.data.read.header import HEAD_ROWS, find_header
from edgewise.data.read.sheet_markup import Markup, read_markup
from edgewise.data.read.source import RawColumn, Reading, Source, choose_part
from edgewise.data.wording import counted, listed, to_pass

Row = Sequence[Any]  # None where a cell is empty
ABOUT_THE_DATA = re.compile(r"(?i)\W*(code ?book|(data )?dictionary|read ?me|variables?( list| info\w*)?|metadata)\W*")


class Workbook(NamedTuple):
    names: list[str]
    visible: list[str]
    rows: Callable[[str], Iterable[Row]]  # of a sheet, from its cell A1
    markup: Callable[[str], Markup]


def read_workbook(content: bytes, suffix: str, reading: Reading) -> Source:
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_limit("bytes", sum(member.file_size for member in archive.infolist()), "The unpacked workbook")
    with (_open_xlsx if suffix in (".xlsx", ".xlsm") else _open_other)(content) as workbook:
        candidates = (
            workbook.visible if reading.sheet is None else [choose_part("sheet", workbook.names, reading.sheet)]
        )
        candidates = sorted(candidates or workbook.names, key=lambda name: bool(ABOUT_THE_DATA.fullmatch(name)))
        for name in candidates:
            rows = _filled_rows(workbook.rows(name))
            if sum(_width(row) > 1 for row in rows if row) > 2:  # more than a cover page
                break
        source = _as_table(rows, workbook.markup(name), reading.header)
    if others := [other for other in candidates if other != name]:
        source.notes.append(f"Read the sheet {name!r}, and not {listed(others)}.")
        source.notes.append(f"To read another sheet, pass {to_pass('sheet', others[0])}.")
    return source


@contextmanager
def _open_xlsx(content: bytes) -> Iterator[Workbook]:
    """openpyxl reads row by row, so one stray cell far from the table costs no memory."""
    import openpyxl

    def rows(name: str) -> Iterable[Row]:
        workbook[name].reset_dimensions()  # some programs write wrong ones, which would cut the table short
        return workbook[name].iter_rows(values_only=True)

    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as workbook:
        names = [sheet.title for sheet in workbook.worksheets]
        visible = [name for name in names if workbook[name].sheet_state == "visible"]
        yield Workbook(names, visible, rows, lambda name: read_markup(content, name))


@contextmanager
def _open_other(content: bytes) -> Iterator[Workbook]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def rows(name: str) -> Iterable[Row]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        check_shape(*(last + 1 for last in sheet.end or (0, 0)))
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        return ([getattr(cell, "value", cell) for cell in row] for row in cells)  # an error such as #REF! as its text

    def markup(name: str) -> Markup:
        if zipfile.is_zipfile(stream := io.BytesIO(content)) and "content.xml" in zipfile.ZipFile(stream).namelist():
            return read_markup(content, name)
        return Markup(merged=workbook.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges)

    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        yield Workbook([sheet.name for sheet in sheets], visible, rows, markup)


def _width(row: Row) -> int:
    return len(row) - row.count(None)


def _filled_rows(cells: Iterable[Row]) -> list[list[Any]]:
    """The rows up to the last that holds anything. An empty one stays, as someone may have ticked no box."""
    rows: list[list[Any]] = []
    width = filled = 0
    for position, row in enumerate(cells):
        if _width(row):
            check_shape(position + 1, width := max(width, len(row)))
            rows += [[] for _ in range(position - filled)]
            rows.append(list(row))
            filled = position + 1
    return rows


def _as_table(rows: list[list[Any]], markup: Markup, header_row: int | None) -> Source:
    _fill_merged(rows, markup)
    top = 0 if header_row else next((position for position, row in enumerate(rows) if row), 0)
    head = rows[top : top + HEAD_ROWS + (header_row or 0)]
    header = find_header([["" if cell is None else str(plain(cell)) for cell in row] for row in head], header_row)
    first = top + header.rows
    body = rows[first:]
    texts = (cell for row in body[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    decimal = decimal_mark(texts, expect_point=False)
    columns = [
        RawColumn(name or "", pd.Series(cells, dtype=object), decimal, label or "")
        for name, label, *cells in zip_longest(header.names, header.labels, *body)
    ]
    for position, last_row in markup.unsaved.items():
        if position < len(columns) and last_row >= first:
            finding = Finding(columns[position].name, "")
            columns[position].fault = ColumnError(_unsaved_formulas([finding]), _unsaved_formulas, finding)
    return Source(columns, len(body), header.notes + _hidden_notes(markup, columns, body, first))


def _fill_merged(rows: list[list[Any]], markup: Markup) -> None:
    """A cell that is merged down over several rows speaks for each of them that holds anything else."""
    for (top, left), (bottom, _) in markup.merged:
        value = rows[top][left] if top < len(rows) and left < len(rows[top]) else None
        if value is None:
            continue
        for row in filter(None, rows[top + 1 : bottom + 1]):
            row += [None] * (left + 1 - len(row))
            row[left] = value


def _unsaved_formulas(findings: Sequence[Finding]) -> str:
    names = listed((finding.name for finding in findings), 12)
    return (
        f"There are formulas with no saved value in {'columns' if len(findings) > 1 else 'column'} {names}. "
        "Open the workbook in a spreadsheet program and save it, which computes them."
    )


def _hidden_notes(markup: Markup, columns: list[RawColumn], body: list[list[Any]], first: int) -> list[str]:
    notes = []
    hidden = (
        row for span in markup.hidden_rows for row in body[max(span.start - first, 0) : max(span.stop - first, 0)]
    )
    hidden_rows = sum(map(bool, hidden))
    if hidden_rows:
        notes.append(
            f"Read {counted(hidden_rows, 'row')} that the sheet hides or filters. Delete them to leave them out."
        )
    if names := [
        column.name for span in markup.hidden_columns for column in columns[span.start : span.stop] if column.name
    ]:
        notes.append(f"The sheet hides {listed(names)}. A hidden column is read like any other.")
    return notes
