"""What an .xlsx or .ods sheet says besides its values, which the readers of those values do not report."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse

Cell = tuple[int, int]  # row and column, from 0


@dataclass
class Markup:
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)  # top left and bottom right
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    unsaved: dict[int, int] = field(default_factory=dict)  # by column, the last row with a formula but no value


def read_markup(content: bytes, sheet: str) -> Markup:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return _ods_markup(archive.open("content.xml"), sheet)
        book = next(path for kind, path in _links(archive, "").values() if kind.endswith("/officeDocument"))
        sheets = map(_attributes, fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet"))
        link = next(each["id"] for each in sheets if each["name"] == sheet)
        return _xlsx_markup(archive.open(_links(archive, book)[link][1]))


def _links(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each file that a part of an .xlsx refers to."""
    folder, name = posixpath.split(part)
    links = fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.attrib["Id"]: (link.attrib["Type"], posixpath.join(folder, link.attrib["Target"]).lstrip("/"))
        for link in links
    }


def _attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _elements(stream: IO[bytes], *tags: str) -> Iterator[tuple[str, Element]]:
    """Each element with one of these tags, whole. It is emptied afterwards, so that a large sheet takes no memory."""
    for _, element in iterparse(stream):
        if (tag := element.tag.rpartition("}")[2]) in tags:
            yield tag, element
            element.clear()


def _xlsx_markup(stream: IO[bytes]) -> Markup:
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    markup, row = Markup(), -1
    for tag, element in _elements(stream, "row", "col", "mergeCell"):
        is_hidden = element.get("hidden") in ("1", "true")
        if tag == "mergeCell":
            left, top, right, bottom = (bound - 1 for bound in range_boundaries(element.attrib["ref"]))
            markup.merged.append(((top, left), (bottom, right)))
        elif tag == "col" and is_hidden:
            markup.hidden_columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
        elif tag == "row":
            row = int(element.get("r", row + 2)) - 1
            if is_hidden:
                markup.hidden_rows.append(range(row, row + 1))
            for position, cell in enumerate(element):
                has_formula = len(cell) and cell[0].tag.endswith("}f")
                if has_formula and not cell.findtext("{*}v") and cell.get("t") not in ("str", "inlineStr"):
                    markup.unsaved[coordinate_to_tuple(cell.attrib["r"])[1] - 1 if cell.get("r") else position] = row
    return markup


def _ods_markup(stream: IO[bytes], sheet: str) -> Markup:
    markup, row, column = Markup(), 0, 0
    for tag, element in _elements(stream, "table", "table-row", "table-column"):
        about = _attributes(element)
        is_hidden = about.get("visibility") in ("collapse", "filter")
        if tag == "table":
            if about.get("name") == sheet:
                break
            markup, row, column = Markup(), 0, 0
        elif tag == "table-column":
            columns = range(column, column := column + int(about.get("number-columns-repeated", 1)))
            if is_hidden:
                markup.hidden_columns.append(columns)
        else:
            _add_ods_cells(markup, element, row)
            rows = range(row, row := row + int(about.get("number-rows-repeated", 1)))
            if is_hidden:
                markup.hidden_rows.append(rows)
    return markup


def _add_ods_cells(markup: Markup, cells: Element, row: int) -> None:
    column = 0
    for cell in cells:
        about = _attributes(cell)
        if (spanned := int(about.get("number-rows-spanned", 1))) > 1:
            markup.merged.append(((row, column), (row + spanned - 1, column)))
        if "formula" in about and "value-type" not in about and not len(cell):
            markup.unsaved[column] = row
        column += int(about.get("number-columns-repeated", 1))
