"""Numbers that are probably not measurements: missing-value codes, IDs, timestamps and row numbers."""

import re

import numpy as np
from numpy.typing import NDArray

from edgewise.data.problems import ColumnError
from edgewise.data.read.cells import plain
from edgewise.data.read.column import Column
from edgewise.data.wording import counted, listed, to_exclude, to_mark_missing, to_type

_LONG_CODES = {float(digit * length) for digit in "6789" for length in range(2, 10)}
_LONG_CODES |= {10.0**length - below for length in range(2, 10) for below in (2, 3, 4)} | {99.9, 99.99, 999.9, 999.99}
HIGH_CODES = frozenset({8.0, 9.0} | _LONG_CODES)
LOW_CODES = frozenset(-code for code in {*range(1, 10), *_LONG_CODES})

NO_ANSWER = re.compile(
    r"(?i)\W*(don.?t know|do not know|dk|refus\w+|no answer|not (answered|applicable|asked)|missing|n/?a"
    r"|prefer not to \w+|wei(ß|ss) nicht|keine angabe)\W*"
)
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(subj(ect)?|participant|respondent|case|record)\W?_?(id|n[or])?)|.*[a-z]I[Dd]"
)
TIME_NAME = re.compile(r"(?i).*(date|time|created|submitted).*")
NO_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+")
ROW_NUMBER_NAME = re.compile(r"X(\.\d)?|(?i:index|level_0|row[ ._]?(names?|n[or]|number)?)|#")


def find_doubts(columns: list[Column]) -> dict[str, ColumnError]:
    return {column.name: ColumnError(doubt) for column in columns if (doubt := suspect(column))}


def suspect(column: Column) -> str | None:
    """What looks wrong with a column's numbers, and how to settle it."""
    if column.labels is not None:
        return None
    name = column.name
    if codes := _missing_codes(column):
        count = int(np.isin(column.observed, codes).sum())
        rest = column.distinct[~np.isin(column.distinct, codes)]
        others = f", while its other values run from {plain(rest[0])} to {plain(rest[-1])}" if len(rest) else ""
        kind = "ordinal" if len(column.distinct) <= 12 and np.ptp(column.distinct) < 12 else "continuous"
        return (
            f"Column {name!r} has {listed(map(plain, codes))} in {counted(count, 'cell')}{others}: likely a "
            f"missing-value code. If so, pass {to_mark_missing(name, [plain(code) for code in codes])}. "
            f"If it is a real value, pass {to_type(name, kind)}."
        )
    if what := _bookkeeping(column):
        return (
            f"Column {name!r} looks like {what}: {listed(map(plain, column.observed[:3]))}, ... "
            f"Leave it out with {to_exclude(name)}. If it is a measurement, pass {to_type(name, 'continuous')}."
        )
    return None


def is_row_numbers(column: Column) -> bool:
    """Whether this is the column that R or pandas writes first, read back in under the name they then give it."""
    counts_up = column.labels is None and len(column.observed) >= 5 and _whole(column) and _ascending(column)
    return counts_up and ROW_NUMBER_NAME.fullmatch(column.name) is not None


def scale_codes(column: Column) -> NDArray[np.float64]:
    """The values that occur, with the codes that the source labels as points of the scale."""
    if not column.value_labels:
        return column.distinct
    labelled = [code for code, text in column.value_labels.items() if not NO_ANSWER.fullmatch(text)]
    if len(labelled) > 2 and not column.ordered:  # more than the two ends: one set apart is a code for no answer
        known = {*labelled, *column.distinct.tolist()}
        labelled = [c for c in labelled if c not in {8, 9, -1, -8, -9, *_LONG_CODES} or {c - 1, c + 1} & known - {8, 9}]
    return np.union1d(column.distinct, labelled)


def _missing_codes(column: Column) -> list[float]:
    codes = {
        code for code, text in column.value_labels.items() if NO_ANSWER.fullmatch(text) and code in column.distinct
    }
    if column.distinct[-1] in HIGH_CODES or column.distinct[0] in LOW_CODES:
        ranked = np.sort(column.observed)
        plausible = column.distinct[~np.isin(np.abs(column.distinct), list(_LONG_CODES))]
        extent = float(np.ptp(plausible)) if len(plausible) else 0.0
        codes.update(_codes_at_end(ranked, column.distinct, HIGH_CODES, extent))
        codes.update(_codes_at_end(ranked[::-1], column.distinct[::-1], LOW_CODES, extent))
    return sorted(codes)


def _codes_at_end(
    ranked: NDArray[np.float64], distinct: NDArray[np.float64], usual: frozenset[float], extent: float
) -> list[float]:
    """The usual codes that end `ranked`, if a cliff parts them from the rest. An honest tail thins out instead."""
    first = len(distinct)
    while first > 1 and distinct[first - 1] in usual:
        first -= 1
    for cut in range(first, len(distinct)):
        rest = ranked[: np.argmax(ranked == distinct[cut])]
        if _set_apart(distinct[cut:].tolist(), len(ranked) - len(rest), rest, extent):
            return distinct[cut:].tolist()
    return []


def _set_apart(codes: list[float], count: int, rest: NDArray[np.float64], extent: float) -> bool:
    """Whether `count` cells of `codes` stand off from the end of `rest`. The shorter the code, the more it takes."""
    code, edge = codes[0], rest[-1]
    gap, steps = abs(code - edge), np.diff(np.unique(rest))
    step = steps.min() if len(steps) else 1.0
    if gap < 1.5 * step:
        return False
    tail = max(abs(edge - rest[-5:][0]), step)  # the room that the five outermost values take
    only_negatives = code < 0 <= edge
    if abs(code) >= 10:
        return only_negatives or (gap * min(count, 6) > 3 * tail and gap * min(count, 3) > extent / 3)
    if not len(steps):
        return False
    at_edge = int((rest == edge).sum())
    crowded = at_edge >= max(5, len(rest) / 50)  # the end of a scale, not the tail of a count
    if code > 0:
        repeated = count >= 3 and len(steps) < 7
        return (gap >= 3 and (crowded or repeated)) or (code == 9 and crowded and at_edge >= 8)
    if only_negatives and rest[0] != -codes[-1]:  # a scale such as −2, −1, 1, 2 is symmetric
        if codes[-1] <= -7:
            return count > len(codes) or gap > (1.5 if code <= -7 else 3) * tail
        return code == -1 and (crowded or (gap > 3 * tail and gap >= 5))
    return code == -9 and len(rest) >= 10 and gap > max(3 * tail, extent / 3)


def _bookkeeping(column: Column) -> str | None:
    rows, distinct = len(column.observed), column.distinct
    unique = len(distinct) == rows
    if distinct[0] > 1e7 and TIME_NAME.fullmatch(column.name):
        ranges = ((19000101, 21001231), (5e8, 3e9), (5e11, 3e12))  # yyyymmdd, and Unix seconds or milliseconds
        if any(low <= distinct[0] and distinct[-1] <= high for low, high in ranges):
            return "a date or a timestamp"
    named = (len(distinct) > 12 or (unique and rows >= 5)) and ID_NAME.fullmatch(column.name)
    counts_up = unique and rows >= 15 and distinct[-1] < distinct[0] + 1.5 * rows and _ascending(column)
    return "an ID or a row number" if (named or counts_up) and _whole(column) else None


def _whole(column: Column) -> bool:
    return bool(np.all(column.distinct == np.rint(column.distinct)))


def _ascending(column: Column) -> bool:
    return np.array_equal(column.observed, column.distinct)
