"""One column, read as numbers or as labels, with its missing cells marked."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgewise.data.answers import means_no_answer, natural_order
from edgewise.data.problems import ColumnError, Finding, among_numbers, holds_dates, in_first_row, likely_missing
from edgewise.data.read.cells import MISSING_WORDS, Key, decimal_mark, key, parse_numbers, plain
from edgewise.data.read.source import RawColumn, with_blanks
from edgewise.data.table import Category
from edgewise.data.wording import counted, listed, shown, to_mark_missing, to_order
from edgewise.errors import DataError

LARGEST = 1e100  # squares and their sums must stay finite
LONGEST_WORDED_SCALE = 12
DATED = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: NDArray[np.float64]  # numbers, or positions in `labels`; NaN where missing
    labels: tuple[Category, ...] | None = None
    ordered: bool = False  # the source says that these are ordered categories
    value_labels: Mapping[float, str] = field(default_factory=dict)  # the codes that the source knows of
    label: str = ""
    marked: int = 0  # cells that the user's missing codes removed
    missing_codes: tuple[Key, ...] = ()  # the user's and the file's
    is_weight: bool = False  # the source says that its rows are weighted by this column
    nominal: bool = False  # the source's value labels name categories in no order
    positions: NDArray[np.int64] | None = None  # of the rows among those given, once some are left out

    @cached_property
    def observed(self) -> NDArray[np.float64]:
        missing = np.isnan(self.values)
        return self.values[~missing] if missing.any() else self.values

    @cached_property
    def distinct(self) -> NDArray[np.float64]:
        return np.unique(self.observed)

    def answer(self, value: float) -> Category:
        """One of `values` as the user wrote it."""
        return plain(value) if self.labels is None else self.labels[int(value)]

    def row_of(self, value: float) -> int:
        """The first data row that holds one of `values`, from 1."""
        row = int(np.argmax(self.values == value))
        return (row if self.positions is None else int(self.positions[row])) + 1

    def take(self, rows: NDArray[np.int64]) -> Column:
        return self if len(rows) == len(self.values) else replace(self, values=self.values[rows], positions=rows)


def read_column(raw: RawColumn, missing: Collection[Key] = (), answers: Collection[Key] = ()) -> Column:
    """Interpret the cells. `missing` are the user's missing codes, and `answers` are known to be categories."""
    if raw.fault:
        raise raw.fault
    if raw.cells.dtype == bool and not missing:
        return Column(raw.name, raw.cells.to_numpy(dtype=float), (False, True))
    if "" in answers:  # a blank is a category, as an empty tick box is
        cells = with_blanks(raw.cells) if raw.nobody is None else with_blanks(raw.cells).mask(raw.nobody)
        column = _read_labels(replace(raw, cells=cells), missing, answers)
    elif (numbers := _as_numbers(raw)) is not None:
        column = Column(raw.name, numbers, value_labels=raw.value_labels, label=raw.label)
    else:
        column = _read_labels(raw, missing, answers)
    if column.labels is None and missing:
        codes = [code for code in missing if isinstance(code, float)]
        single = [float(np.float32(code)) for code in codes if abs(code) < 1e38]  # how Stata stores 99.9
        coded = np.isin(column.values, codes + single)
        known = {code: text for code, text in column.value_labels.items() if code not in missing}
        values = np.where(coded, np.nan, column.values)
        column = replace(column, values=values, value_labels=known, marked=column.marked + int(coded.sum()))
    if len(rows := np.flatnonzero(np.abs(column.values) > LARGEST)):
        extremes = [str(value) for value in np.unique(column.values[rows])]
        raise DataError(
            f"Column {raw.name!r} is {'infinite' if np.isinf(column.values[rows[0]]) else 'too large to compute with'} "
            f"in {counted(len(rows), 'cell')}, first in data row {rows[0] + 1}. "
            f"Correct that, or pass {to_mark_missing(raw.name, extremes)}."
        )
    all_codes = tuple(sorted({*missing, *raw.missing_codes}, key=repr))
    return replace(column, missing_codes=all_codes, is_weight=raw.is_weight, nominal=raw.nominal)


def _as_numbers(raw: RawColumn) -> NDArray[np.float64] | None:
    """The quick way, for columns that hold plain numbers and nothing else."""
    if isinstance(raw.cells, np.ndarray):
        return np.ascontiguousarray(raw.cells)
    kind = raw.cells.dtype.kind if raw.cells.dtype != object else pd.api.types.infer_dtype(raw.cells)
    if kind in DATED or kind in ("M", "m"):
        raise holds_dates(raw.name)
    with suppress(ValueError, TypeError, OverflowError):
        if kind in ("i", "u", "f", "integer", "floating", "mixed-integer-float", "decimal"):
            return raw.cells.to_numpy(dtype=float, na_value=np.nan)
        if raw.decimal == "." and raw.cells.dtype == "str":
            return raw.cells.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
    return None


def _read_labels(raw: RawColumn, missing: Collection[Key], answers: Collection[Key]) -> Column:
    """Interpret each distinct cell once."""
    codes, levels, ordered = _factorize(raw.cells)
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    text = levels.astype("str")
    decimal = decimal_mark(text[:1000].str.strip()) if raw.decimal is None else raw.decimal
    numbers = parse_numbers(raw.name, text, decimal)
    is_word = np.isnan(numbers)
    words = dict(zip(np.flatnonzero(is_word).tolist(), map(key, text[is_word].tolist()), strict=True))
    gone = {
        level for level, word in words.items() if word in missing or (word in MISSING_WORDS and word not in answers)
    }
    marked = sum(int(counts[level]) for level in gone if words[level] in missing)
    strays = [level for level in words if level not in gone]

    if not strays and not (ordered and np.any(np.diff(numbers[~is_word]) <= 0)):
        known = dict.fromkeys(numbers[~is_word].tolist(), "") if ordered else raw.value_labels
        return Column(raw.name, np.append(numbers, np.nan)[codes], None, ordered, known, raw.label, marked)
    if not (ordered or answers) and 0 < counts[strays].sum() <= counts[~is_word].sum() and not _is_scale(text, gone):
        raise _stray_words(raw.name, codes, text, [level for level in strays if counts[level]])

    spellings: dict[Key, list[int]] = {}
    for level, number in enumerate(numbers.tolist()):
        meaning = words.get(level, number)
        if level not in words and meaning in missing:
            marked += int(counts[level])
        elif level not in gone:
            spellings.setdefault(meaning, []).append(level)
    positions = np.full(len(levels) + 1, np.nan)
    labels, written = [], levels.tolist()
    for position, alike in enumerate(spellings.values()):
        positions[alike] = position
        labels.append(plain(written[min(alike, key=lambda level: (-counts[level], str(written[level])))]))
    return Column(raw.name, positions[codes], tuple(labels), ordered, {}, raw.label, marked)


def _is_scale(levels: pd.Index, gone: Collection[int]) -> bool:
    """Whether numbers and words make one scale, as "1 - Never", 2, 3, "4 - Always" or 0, 1, 2, "3+" do."""
    if len(levels) > LONGEST_WORDED_SCALE:
        return False
    return natural_order([level for position, level in enumerate(levels) if position not in gone]) is not None


def _factorize(cells: pd.Series) -> tuple[NDArray[Any], pd.Index, bool]:
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return cells.cat.codes.to_numpy(dtype=np.int64), cells.cat.categories, True
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "boolean":
        cells = cells.map(_as_text, na_action="ignore")  # cells may be unhashable, and True must not merge with 1
    codes, levels = pd.factorize(cells)
    return codes, pd.Index(levels, dtype=None if levels.dtype == "str" else object), False


def _as_text(cell: Any) -> str:
    """A fourth decimal keeps the number 1.234 from being read as text with a thousands separator."""
    text = str(cell)
    return text + "0" if not isinstance(cell, str) and text[-4:-3] == "." else text


def _stray_words(name: str, codes: NDArray[Any], text: pd.Index, strays: list[int]) -> ColumnError:
    rows = np.flatnonzero(np.isin(codes, strays))
    words = [word.strip() for word in text[strays]]
    second_header = " If that row holds units or a second header, delete it." if rows[0] == 0 else ""
    message = (
        f"Column {name!r} holds numbers, but also text in {counted(len(rows), 'cell')}: {shown(text[codes[rows[0]]])} "
        f"in data row {rows[0] + 1}{f' (in all: {listed(words)})' if len(words) > 1 else ''}.{second_header} "
        f"If the text means 'no answer', pass {to_mark_missing(name, [word[:80] for word in words])}. "
        f"If it is a category, pass {to_order(name)}."
    )
    if all(map(means_no_answer, words)):
        return likely_missing(name, words, message)
    if rows.tolist() == [0]:
        return ColumnError(message, in_first_row, Finding(name, shown(words[0])))
    return ColumnError(message, among_numbers, Finding(name, listed(words, 3), [word[:80] for word in words]))
