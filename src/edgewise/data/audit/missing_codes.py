"""Values that probably mean "no answer": by their label, by a gap before them, or by the rows that they fill."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.data.answers import looks_graded, means_no_answer, natural_order
from edgewise.data.read.column import Column

LONG_CODES = {float(digit * length) for digit in "6789" for length in range(2, 10)}
LONG_CODES |= {10.0**length - below for length in range(2, 10) for below in (2, 3, 4)} | {99.9, 99.99, 999.9, 999.99}
HIGH_CODES = frozenset({6.0, 7.0, 8.0, 9.0} | LONG_CODES)
LOW_CODES = frozenset(-code for code in {*range(1, 10), *LONG_CODES})

# These affect which tables are refused. studies/false_alarms.py measures what they cost on honest columns.
LONGEST_SCALE = 12
MOST_WITHOUT_ANSWER = 0.3  # a labelled code that more people chose is an answer
EXPECTED_IN_GAP = 9  # answers that a smooth scale would put in a gap, before its being empty counts
FEWEST_FILLED_ROWS = 5
PATTERNS_TRIED = 10


def find_missing_codes(columns: Sequence[Column]) -> dict[str, list[float]]:
    """The likely codes of each column that has some, as its `values` hold them."""
    numeric = [column for column in columns if column.labels is None]
    found = {column.name: _labelled_codes(column) | _codes_at_ends(column) for column in numeric}
    scales = [column for column in numeric if 2 < len(column.distinct) <= LONGEST_SCALE]
    for column, code in _codes_that_fill_rows(scales):
        found[column.name].add(code)
    habits = [_habit(column, found[column.name]) for column in scales if found[column.name]]
    for column in scales:
        found[column.name] |= _codes_of_like_columns(column, habits)
    found |= {column.name: _worded_codes(column) for column in columns if column.labels is not None}
    return {name: sorted(codes) for name, codes in found.items() if codes}


def _worded_codes(column: Column) -> set[float]:
    """ "Don't know" among the words of a scale. Among names in no order, it is one more of them."""
    if len(column.distinct) > LONGEST_SCALE:
        return set()
    answers = {code: column.answer(code) for code in column.distinct.tolist()}
    codes = {code for code, answer in answers.items() if means_no_answer(answer)}
    rest = [answer for code, answer in answers.items() if code not in codes]
    return codes if codes and len(rest) > 1 and (column.ordered or natural_order(rest)) else set()


def _labelled_codes(column: Column) -> set[float]:
    """Those labelled as no answer, and a usual code that lies outside a scale whose every step has a label."""
    labels, used = column.value_labels, set(column.distinct.tolist()) if column.value_labels else set()
    codes = {code for code in used & labels.keys() if means_no_answer(labels[code])}
    steps = sorted(code for code, text in labels.items() if not means_no_answer(text))
    outside = used - labels.keys()
    if len(steps) > 1 and np.all(np.diff(steps) == 1) and outside <= {0.0, *HIGH_CODES, *LOW_CODES}:
        codes |= outside - {steps[-1] + 1}
    return codes


def _codes_at_ends(column: Column) -> set[float]:
    if column.distinct[-1] not in HIGH_CODES and column.distinct[0] not in LOW_CODES:
        return set()
    ranked = np.sort(column.observed)
    plausible = column.distinct[~np.isin(np.abs(column.distinct), list(LONG_CODES))]
    extent = float(np.ptp(plausible)) if len(plausible) else 0.0
    high = _codes_at_end(ranked, column.distinct, HIGH_CODES, extent)
    low = _codes_at_end(ranked[::-1], column.distinct[::-1], LOW_CODES, extent)
    return {code for code in high + low if not _labelled_as_answer(column, code)}


def _labelled_as_answer(column: Column, code: float) -> bool:
    """Survey tools number answers as they were added, so that "Strongly agree" may be 9 after 1 to 4."""
    labels = column.value_labels
    if not labels.get(code):
        return False
    steps = [text for text in labels.values() if not means_no_answer(text)]
    from_here = np.mean(column.observed >= code if code > 0 else column.observed <= code)
    is_short = abs(code) < 10
    return natural_order(steps) is not None or (
        is_short and looks_graded([labels[code]]) and bool(from_here > MOST_WITHOUT_ANSWER)
    )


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
    if code in (6, 7):
        return bool(np.all(steps == 1)) and _ends_short_scale(codes, count, rest, at_edge, crowded)
    if code > 0:
        repeated = count >= 3 and len(steps) < 7
        return (gap >= 3 and (crowded or repeated)) or (code == 9 and crowded and at_edge >= 8)
    if only_negatives and rest[0] != -codes[-1]:  # a scale such as −2, −1, 1, 2 is symmetric
        if codes[-1] <= -7:
            return count > len(codes) or gap > (1.5 if code <= -7 else 3) * tail
        return code == -1 and (crowded or (gap > 3 * tail and gap >= 5))
    return code == -9 and len(rest) >= 10 and gap > max(3 * tail, extent / 3)


def _ends_short_scale(codes: list[float], count: int, rest: NDArray[np.float64], at_edge: int, crowded: bool) -> bool:
    """6 and 7 also end honest scales, so the gap must be one that a smooth fall from `rest` would have filled."""
    days_a_week = rest[0] == 0 and rest[-1] >= 4 and codes != [7, 9]  # "every day" is common, and "six days" rare
    if days_a_week or rest[0] not in (0, 1) or (codes == [6] and count < 3):
        return False
    if count > len(rest) * (MOST_WITHOUT_ANSWER if codes[0] - rest[-1] < 3 else 1):
        return False
    expected = np.geomspace(at_edge, count, round(codes[0] - rest[-1]) + 1)[1:-1].sum()
    if codes == [7, 9]:  # 8 is a second gap
        return bool(expected > EXPECTED_IN_GAP / 2 or (count >= 3 and codes[0] - rest[-1] >= 4))
    return bool(expected > EXPECTED_IN_GAP and (crowded or count >= 5))


def _habit(column: Column, codes: set[float]) -> tuple[float, float, frozenset[float]]:
    """The ends of the column's scale, and its codes."""
    rest = [value for value in column.distinct.tolist() if value not in codes] or [0.0]
    return rest[0], rest[-1], frozenset(codes)


def _codes_of_like_columns(column: Column, habits: list[tuple[float, float, frozenset[float]]]) -> set[float]:
    """Once some items of a scale show their codes, a single cell is enough in another."""
    for (low, high), items in Counter(habit[:2] for habit in habits).items():
        if items == 1 and high - low > 2:  # one column's gap in a longer scale may be chance
            continue
        codes = {
            code for *ends, own in habits if ends == [low, high] for code in own if not low - 1 <= code <= high + 1
        }
        outside = {value for value in column.distinct.tolist() if not low <= value <= high}
        if outside and outside <= codes and len(outside) < len(column.distinct):
            return {code for code in outside if not _labelled_as_answer(column, code)}
    return set()


def _codes_that_fill_rows(scales: Sequence[Column]) -> Iterator[tuple[Column, float]]:
    """A code next to a scale, such as 0 below 1 to 5, shows only where it fills a block of items that was skipped."""
    for code, end in ((0.0, 0), (-1.0, 0), (8.0, -1), (9.0, -1)):
        ending = [c for c in scales if c.distinct[end] == code and not c.value_labels.get(code) and _is_whole(c)]
        if len(ending) < 3:
            continue
        coded = np.column_stack([column.values == code for column in ending])
        if _rows_break_off(ending, coded, code):
            yield from ((column, code) for column in ending)
        patterns = Counter(map(bytes, coded[coded.sum(axis=1) >= 3]))
        for pattern, count in patterns.most_common(PATTERNS_TRIED):
            block = [column for column, filled in zip(ending, pattern, strict=True) if filled]
            if count >= FEWEST_FILLED_ROWS and _rows_stand_apart(block, code):
                yield from ((column, code) for column in block)


def _rows_stand_apart(block: Sequence[Column], code: float) -> bool:
    """If the code were the end of the scale, rows that nearly reach it would be about as common as rows that do."""
    distances = np.abs(np.column_stack([column.values for column in block]) - code)
    distances = distances[np.count_nonzero(~np.isnan(distances), axis=1) >= 3]
    means = np.nanmean(distances, axis=1)
    filled, near = np.count_nonzero(means == 0), np.count_nonzero((means > 0) & (means < 1))
    others = distances[means >= 1]
    if len(others) < filled:
        return False
    items_agree = np.mean(np.nanmin(others, axis=1) == np.nanmax(others, axis=1)) > 0.4  # then whole rows are no sign
    return bool(filled >= FEWEST_FILLED_ROWS + 5 * near and not items_agree)


def _rows_break_off(items: Sequence[Column], coded: NDArray[np.bool_], code: float) -> bool:
    """Whether the code piles up in a few rows whose other answers do not lean towards it, as when people give up."""
    counts = coded.sum(axis=1)
    piled, scattered = counts >= 3, (counts > 0) & (counts < 3)
    if piled.sum() < FEWEST_FILLED_ROWS + 1.5 * scattered.sum() or np.mean(counts > 0) > MOST_WITHOUT_ANSWER:
        return False
    distances = np.abs(np.column_stack([column.values for column in items]) - code)
    theirs, others = (cells[cells > 0] for cells in (distances[piled], distances[counts == 0]))
    if len(theirs) < 2 * FEWEST_FILLED_ROWS or not len(others):
        return False
    return bool(theirs.mean() > others.mean() - 0.5 * others.std())


def _is_whole(column: Column) -> bool:
    return bool(np.all(np.diff(column.distinct) == 1))
