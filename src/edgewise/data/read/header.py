"""Finding the column names among the titles above a table, and the questions that survey tools put below them."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest

from edgewise.data.answers import means_no_answer
from edgewise.data.read.cells import MISSING_WORDS, is_number, key
from edgewise.data.read.exports import SURVEYMONKEY, is_export
from edgewise.data.wording import counted, listed
from edgewise.errors import DataError

Row = list[str]

HEAD_ROWS = 200  # enough to see a file's layout
QUALTRICS_ID = '{"ImportId"'
NO_LABEL = {"response", "open-ended response"}  # what SurveyMonkey puts under a question that has no parts

# These affect how a file is read.
FEWEST_ROWS_SEEN = 10  # below a row, to tell that it is unlike them
LONGEST_UNIT = 3  # letters, as in "kg"
FEWEST_COUNTED_NAMES = 8  # a first row of 1, 2, 3 could be answers


@dataclass
class Header:
    names: Row
    rows: int  # that lie above the data
    labels: Row = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_header(head: list[Row], given: int | None = None) -> Header:
    """The names and labels in a table's first rows. `given` is the user's word on which row has the names, from 1."""
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise DataError("The file is empty.")
    if given is not None and given - 1 not in filled:
        raise DataError(f"Row {given} is empty, so it is not the row of names that header= or --header asks for.")
    top = given - 1 if given is not None else _names_row(head, filled)
    header = Header(head[top], top + 1)
    if given is None:
        top, header = _with_second_row(head, top) or (top, header)
    if given is None and sum(map(str.isdecimal, header.names)) > 1:
        header.notes.append(f"Read the numbers in row {top + 1} as names: {listed(filter(None, header.names), 3)}.")
    if skipped := [" ".join(filter(None, head[position])) for position in filled if position < top]:
        header.notes.insert(0, f"Skipped {counted(len(skipped), 'row')} above the header: {listed(skipped, 3)}.")
    return header


def _names_row(head: list[Row], filled: list[int]) -> int:
    """The row above the data with the most names."""
    for position in filled[2:]:
        if _is_qualtrics_ids(head[position]):
            return filled[filled.index(position) - 2]
    first = _first_data_row(head)
    for position in filled:
        if position <= first and is_export(SURVEYMONKEY, head[position]):
            return position
    if first < len(head) and _are_numeric_names(head[first], head[first + 1 :]):
        has_names_above = first > filled[0] and 2 * _width(head[_most_names(head[:first])]) >= _width(head[first])
        if not has_names_above:
            return first
    header = _most_names(head[:first]) if first > filled[0] else first
    if header == first or (first < len(head) and 2 * _width(head[header]) < _width(head[first])):
        raise DataError(
            f"The table starts with values ({listed(head[first], 4)}), not with names. Add a header row that names "
            f"every column. If these are the names, pass header={first + 1} or --header {first + 1}."
        )
    return header


def _with_second_row(head: list[Row], found: int) -> tuple[int, Header] | None:
    """A header of two or three rows that includes the row `found`, and its first row's position."""
    below = next((position for position in range(found + 1, len(head)) if any(head[position])), None)
    if below is None:
        return None
    names, second, rest = head[found], head[below], [row for row in head[below + 1 :] if any(row)]
    if rest and _is_qualtrics_ids(rest[0]):
        return found, _labelled(names, second, head.index(rest[0]) + 1)
    is_surveymonkey = is_export(SURVEYMONKEY, names) and not any(
        part for name, part in zip(names, second, strict=False) if name.lower().startswith("respondent")
    )
    if is_surveymonkey or _is_second_header(second, rest):
        has_parts = any(part and not name for name, part in zip_longest(names[1:], second[1:]))
        return found, (_stacked if is_surveymonkey or has_parts else _labelled)(names, second, below + 1)
    above = head[found - 1] if found else []
    start = 1 if _are_row_names([row[0] for row in (second, *rest)]) else 0
    needs_above = any(upper and not name for upper, name in zip(above[start:], names[start:], strict=False))
    repeats = len({*filter(None, names)}) < _width(names)
    if _width(above) > 1 and not any(map(is_number, above)) and (needs_above or repeats):
        return found - 1, _stacked(above, names, found + 1)
    return None


def _are_row_names(cells: Row) -> bool:
    if len(set(cells)) < len(cells):
        return False
    return not any(map(is_number, cells)) or (all(map(str.isdecimal, cells)) and cells == sorted(cells, key=int))


def _labelled(names: Row, labels: Row, rows: int) -> Header:
    """Short names and their questions, whichever come first."""
    if all(" " in name for name in filter(None, names)) and all(labels) and not any(" " in text for text in labels):
        names, labels = labels, names
    kept = [
        "" if label.lower() in NO_LABEL or label == name else label
        for name, label in zip_longest(names, labels, fillvalue="")
    ]
    note = f"Read the header's second row as labels: {listed(filter(None, labels), 3)}."
    return Header(names, rows, kept[: len(names)], [note])


def _stacked(questions: Row, parts: Row, rows: int) -> Header:
    """Each question stands above the first of its parts. A part's own name is used, unless it occurs twice."""
    pairs = list(zip_longest(questions, ("" if part.lower() in NO_LABEL else part for part in parts), fillvalue=""))
    spanning: Row = list(accumulate([question for question, _ in pairs], _or_left))
    whole = [
        f"{over}: {part}" if over and part and over != part else question or part
        for over, (question, part) in zip(spanning, pairs, strict=True)
    ]
    short = [part or question for question, part in pairs]
    uses = Counter(short)
    names = [own if uses[own] == 1 and not is_number(own) else full for own, full in zip(short, whole, strict=True)]
    return Header(names, rows, whole, ["Took the names and labels from the header's two rows."])


def _or_left(left: str, own: str) -> str:
    return own or left


def _is_qualtrics_ids(row: Row) -> bool:
    return 2 * sum(cell.startswith(QUALTRICS_ID) for cell in row) > _width(row)


def _is_second_header(row: Row, below: list[Row]) -> bool:
    """Whether the row holds texts that nobody else answered, over columns of numbers or of recurring answers."""
    texts = [cell for cell in row if cell and cell.lower() not in NO_LABEL]
    answers = {cell.casefold() for other in below for cell in other}
    if len(below) < FEWEST_ROWS_SEEN or any(_is_answer(text) or text.casefold() in answers for text in texts):
        return False
    if texts and max(map(len, texts)) <= LONGEST_UNIT and all(map(str.isalpha, texts)):
        return False
    columns = (list(filter(None, column)) for cell, *column in zip_longest(row, *below, fillvalue="") if cell)
    unlike = sum(all(map(_is_answer, column)) or 2 * len(set(column)) <= len(column) for column in columns if column)
    return unlike >= max(2, _width(row) / 3) and (len(set(texts)) != 1 or len(texts) == 1)


def _is_answer(cell: str) -> bool:
    return is_number(cell) or cell.casefold() in MISSING_WORDS or means_no_answer(cell)


def _width(row: Row) -> int:
    return sum(map(bool, row))


def _most_names(rows: list[Row]) -> int:
    # The first cell is left out because it is blank above row names.
    scores = [(len({cell for cell in row[1:] if cell and not is_number(cell)}), any(row)) for row in rows]
    return scores.index(max(scores))


def _first_data_row(head: list[Row]) -> int:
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


def _are_numeric_names(row: Row, below: list[Row]) -> bool:
    """Whether numbers name the columns: they count them, or are different whole numbers unlike any below them."""
    names = [cell for cell in row if cell]
    if names == [str(number) for number in range(len(names))]:  # the header that pandas writes for an array
        return True
    numbered = [(int(cell), column) for cell, *column in zip_longest(row, *below, fillvalue="") if cell.isdecimal()]
    if len(set(names)) < len(names) or len(numbered) < max(3, len(names) - 1) or len(below) < FEWEST_ROWS_SEEN:
        return False
    if len(numbered) >= FEWEST_COUNTED_NAMES and [name for name, _ in numbered] == list(range(1, len(numbered) + 1)):
        return True
    far_above = 0
    for name, column in numbered:
        values = [abs(value) for value in map(key, set(column)) if isinstance(value, float)]
        far_above += name > 2 * max(values, default=0)
    return far_above >= 0.8 * len(numbered)
