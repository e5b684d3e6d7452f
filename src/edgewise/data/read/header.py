"""Finding the row of column names among the titles and remarks that people put above a table."""

from collections import Counter
from itertools import zip_longest

from edgewise.data.read.cells import MISSING_WORDS, is_number
from edgewise.data.wording import counted, listed
from edgewise.errors import DataError

HEAD_ROWS = 200  # enough to see a file's layout


def find_header(head: list[list[str]]) -> tuple[int, list[str]]:
    """The header's position and a note on what it skips: it is the row above the data with the most names."""
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise DataError("The file is empty.")
    first = _first_data_row(head)
    header = _most_names(head[:first]) if first > filled[0] else first
    only_titles_above = first < len(head) and 2 * _width(head[header]) < _width(head[first])
    if only_titles_above or (header == first and not _is_numbered(head[first])):
        raise DataError(
            f"The table starts with values ({listed(head[first], 4)}), not with names. "
            "Add a header row that names every column with a word."
        )
    skipped = [" ".join(filter(None, head[position])) for position in filled if position < header]
    notes = [f"Skipped {counted(len(skipped), 'row')} above the header: {listed(skipped, 3)}."] if skipped else []
    return header, notes


def _width(row: list[str]) -> int:
    return sum(map(bool, row))


def _most_names(rows: list[list[str]]) -> int:
    # The first cell is left out because it is blank above row names.
    scores = [(len({cell for cell in row[1:] if cell and not is_number(cell)}), any(row)) for row in rows]
    return scores.index(max(scores))


def _first_data_row(head: list[list[str]]) -> int:
    """The first well-filled row that is mostly numbers, or answers that recur further down."""
    widest = max(map(_width, head))
    answers = [Counter(column) for column in zip_longest(*head)]
    for position, row in enumerate(head):
        values = sum(
            is_number(cell) or cell.casefold() in MISSING_WORDS or seen[cell] > 3
            for cell, seen in zip(row, answers, strict=False)
            if cell
        )
        if 2 * values > _width(row) and 2 * _width(row) > widest:
            return position
    return len(head)


def _is_numbered(row: list[str]) -> bool:
    """Whether the row is 0, 1, 2, ...: the header that pandas writes for an array."""
    names = [cell for cell in row if cell]
    return names == [str(number) for number in range(len(names))]
