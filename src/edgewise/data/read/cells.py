"""What a cell of text means: a number, a missing answer or a label."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgewise.data.table import Category
from edgewise.errors import DataError

Key = float | str
MISSING_WORDS = frozenset({"", ".", "na", "n/a", "nan", "null", "#null!", "#n/a", "<na>"})

_GROUPING = {".": "[, ']", ",": "[. ']"}  # what may separate thousands, by decimal mark
_NUMBER = {
    mark: rf"[+-]?(?:(?:[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?|[+-]?(?i:inf|infinity)"
    for mark, grouping in _GROUPING.items()
}
_NUMERAL = re.compile("[0-9]|(?i:inf)")
_POINT_NUMBER, _COMMA_NUMBER = re.compile(_NUMBER["."]), re.compile(_NUMBER[","])


def plain(value: Any) -> Category:
    """The value as a Python scalar that JSON can hold, whole numbers as integers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value if isinstance(value, int) else str(value).strip()


def key(value: Any) -> Key:
    """What two spellings of one answer share: 4, 4.0 and "4"; or "Yes" and "yes. "."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().replace("−", "-").split())
    if _POINT_NUMBER.fullmatch(text) and not re.search(_GROUPING["."], text):
        return float(text)
    word = text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text
    return {"false": 0.0, "true": 1.0}.get(word, word)


def is_number(cell: str) -> bool:
    return bool(_POINT_NUMBER.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell))


def decimal_mark(cells: Iterable[str], *, expect_point: bool = True) -> str:
    """The decimal mark that these cells show, or "" if they leave 1,234 or 1.234 open to two readings."""
    numbers = [cell for cell in cells if is_number(cell)]
    points = not all(map(_COMMA_NUMBER.fullmatch, numbers))
    commas = not all(map(_POINT_NUMBER.fullmatch, numbers))
    if points != commas:
        return "." if points else ","
    return "." if expect_point and not any("," in cell for cell in numbers) else ""


def parse_numbers(name: str, cells: pd.Index, decimal: str) -> NDArray[np.float64]:
    """Each cell as a number, or NaN, under the mark that reads more of them. `decimal` settles a tie."""
    if not any(map(_NUMERAL.search, cells)):
        return np.full(len(cells), np.nan)
    cells = cells.str.replace("[\u00a0\u202f]", " ", regex=True).str.replace("−", "-").str.strip()
    readings = {mark: _parse(cells, mark) for mark in ".,"}
    points, commas = (np.count_nonzero(~np.isnan(reading)) for reading in readings.values())
    if points != commas:
        return readings["." if points > commas else ","]
    doubtful = np.flatnonzero(np.maximum(readings["."], readings[","]) > np.minimum(readings["."], readings[","]))
    if not decimal and len(doubtful):
        raise DataError(
            f"Column {name!r} holds numbers such as {cells[doubtful[0]]!r}, where the mark may separate decimals "
            "or thousands. Save them without thousands separators, or with another number of decimals."
        )
    return readings[decimal or "."]


def _parse(cells: pd.Index, mark: str) -> NDArray[np.float64]:
    numbers = cells.where(cells.str.fullmatch(f"(?:{_NUMBER[mark]})"))
    digits = numbers.str.replace(_GROUPING[mark], "", regex=True).str.replace(",", ".")
    return digits.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
