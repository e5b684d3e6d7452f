"""Columns that are probably not what they seem: IDs, timestamps, weights, and scales with missing-value codes."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.data.answers import means_no_answer
from edgewise.data.audit.labels import doubt_labels
from edgewise.data.audit.missing_codes import LONG_CODES, LONGEST_SCALE, find_missing_codes
from edgewise.data.problems import ColumnError, holds_dates, likely_missing, unusable
from edgewise.data.read.cells import plain
from edgewise.data.read.column import Column
from edgewise.data.wording import counted, listed, to_exclude, to_mark_missing, to_pass, to_type

_PEOPLE = "subj(ect)?|participant|respondent|case|record"
ID_NAME = re.compile(rf"(?i:(.*[\W_])?id|id[\W_].*|({_PEOPLE})\W?_?(id|n[or])?)|.*[a-z]I[Dd]")
PERSON_NAME = re.compile(
    rf"(?i)id|seqn|ppn?r?|vpn?|({_PEOPLE})|({_PEOPLE}|sub|resp|person|patient|user|student|child)[\W_]?(id|n[or]|num(ber)?|code)"
)
UNIT_NAME = re.compile(  # these may also name a measurement, such as years of school
    r"(?i)(person|patient|user|student|child|pid|household|hh|family|couple|dyad|school|class|cluster|psu)"
    r"[\W_]?(id|n[or]|code)?"
)
TIME_NAME = re.compile(r"(?i).*(date|time|created|submitted).*")
WRITTEN_DATE = re.compile(r"(?i)(\d{1,4}[-/.](\d\d?|[a-z]{3})[-/.]\d{1,4}|\d\d?:\d\d)([ T:][\d:.+ z-]*([ap]m)?)?")
NO_NAME = re.compile(r"|Unnamed: \d+|\.\.\.\d+")
ROW_NUMBER_NAME = re.compile(r"X(\.\d)?|(?i:index|seqn|level_0|row[ ._]?(names?|n[or]|number)?)|#")
SAMPLING_WEIGHT_NAME = re.compile(
    r"(?i)(sampl(e|ing)?|survey|svy|design|case|person|final|post[\W_]?strat\w*|pop(ulation)?|rak(ed|ing))"
    r"[\W_]?(weights?|wg?h?t)|[pd]weight|anweight|pspwght|perwt|hhwt|wtss\w*|wt(mec|int|saf|dr)\w*|_?llcpwt|ipt?w"
)
WEIGHT_NAME = re.compile(r"(?i).*(weight|wgt|wght|gewicht|weging|poids|pond|peso).*|w|wt.*|.*wt[\W_]?\d*")

# These affect which tables are refused.
FEWEST_REPEATS = 0.1  # the share of rows that repeat an ID; fewer are rows that were entered twice
ALIKE_IN_SIZE = 0.8  # the share of IDs with the usual number of rows, in a design that plans that number
WEIGHTS_MEAN_WITHIN = 0.1  # of 1, to which weights are usually scaled


def find_doubts(columns: Sequence[Column]) -> dict[str, ColumnError]:
    """What looks wrong with each column, and how to settle it."""
    codes = find_missing_codes(columns)
    doubts = {column.name: _doubt(column, codes.get(column.name)) for column in columns}
    return {name: doubt for name, doubt in doubts.items() if doubt}


def looks_like_repeated_id(column: Column) -> bool:
    """Whether the column, of numbers or text, seems to say which rows come from the same person or cluster."""
    rows, ids = len(column.observed), len(column.distinct)
    if ids < 4 or rows - ids < FEWEST_REPEATS * rows or not _whole(column) or column.ordered:
        return False
    if _is_timestamp(column) or _is_written_date(column):
        return False
    many = ids > LONGEST_SCALE
    in_runs = np.count_nonzero(np.diff(column.observed)) + 1 == ids
    if PERSON_NAME.fullmatch(column.name) and (many or in_runs or _is_balanced(column) or _are_numbered(column)):
        return True
    if not many:
        return False
    if ID_NAME.fullmatch(column.name):
        return True
    if UNIT_NAME.fullmatch(column.name):
        return bool(in_runs or column.labels or _is_balanced(column) or column.distinct[-1] > 100)
    # Without a name to go by: a table sorted by age has runs too, but not of one length.
    in_waves = ids * ids > rows and np.array_equal(column.observed[ids:], column.observed[:-ids])
    return bool(in_waves or (in_runs and (_is_balanced(column) or _are_numbered(column))))


def is_row_numbers(column: Column) -> bool:
    """Whether this is the column that R or pandas writes first, read back in under the name they then give it."""
    counts_up = column.labels is None and len(column.observed) >= 5 and _whole(column) and _ascending(column)
    return counts_up and ROW_NUMBER_NAME.fullmatch(column.name) is not None


def scale_codes(column: Column) -> NDArray[np.float64]:
    """The values that occur, with the codes that the source labels as points of the scale."""
    if not column.value_labels:
        return column.distinct
    labelled = [code for code, text in column.value_labels.items() if not means_no_answer(text)]
    if len(labelled) > 2 and not column.ordered:  # more than the two ends: one set apart is a code for no answer
        known = {*labelled, *column.distinct.tolist()}
        labelled = [c for c in labelled if c not in {8, 9, -1, -8, -9, *LONG_CODES} or {c - 1, c + 1} & known - {8, 9}]
    return np.union1d(column.distinct, labelled)


def _doubt(column: Column, codes: list[float] | None) -> ColumnError | None:
    name = column.name
    if why := _why_weight(column):
        return ColumnError(
            f"Column {name!r} {why}. To weight the rows by it, pass {to_pass('sample_weight', name)}. To fit without "
            f"weights, pass {to_exclude(name)}. If it is a measurement, pass {to_type(name, 'continuous')}."
        )
    if looks_like_repeated_id(column):
        return ColumnError(
            f"Column {name!r} looks like a repeated ID: {len(column.distinct):,} values in "
            f"{counted(len(column.observed), 'row')}. Rows that share one are not independent, and would give false "
            f"edges. Pass {to_pass('cluster', name)}. "
            f"If it is a measurement, pass {to_type(name, 'continuous' if column.labels is None else 'nominal')}."
        )
    if _is_written_date(column):
        return holds_dates(name)
    if codes:
        return _missing_code_error(column, codes)
    if doubt := doubt_labels(column):
        return doubt
    if column.labels is None and (_is_timestamp(column) or _is_id(column)):
        heading, what = (
            ("Dates or times", "a date or a timestamp") if _is_timestamp(column) else ("IDs", "an ID or a row number")
        )
        otherwise = f"If it is a measurement, pass {to_type(name, 'continuous')}."
        return unusable(name, heading, f"looks like {what}: {listed(map(plain, column.observed[:3]))}, ..", otherwise)
    return None


def _missing_code_error(column: Column, codes: list[float]) -> ColumnError:
    name, answers = column.name, [column.answer(code) for code in codes]
    count = int(np.isin(column.observed, codes).sum())
    rest = column.distinct[~np.isin(column.distinct, codes)]
    others, kind = "", "nominal"
    if column.labels is None:
        others = f", while its other values run from {plain(rest[0])} to {plain(rest[-1])}" if len(rest) else ""
        is_short = len(column.distinct) <= LONGEST_SCALE and np.ptp(column.distinct) < LONGEST_SCALE
        kind = "ordinal" if is_short else "continuous"
    message = (
        f"Column {name!r} has {listed(answers)} in {counted(count, 'cell')}{others}: likely a missing-value code. "
        f"If so, pass {to_mark_missing(name, answers)}. If it is a real value, pass {to_type(name, kind)}."
    )
    return likely_missing(name, answers, message)


def _why_weight(column: Column) -> str | None:
    if column.is_weight:
        return "is the weight that the file declares"
    if column.labels is not None or column.distinct[0] < 0 or len(column.distinct) < 2:
        return None
    titles = (column.name, column.label)
    if any(map(SAMPLING_WEIGHT_NAME.fullmatch, titles)):
        return "looks like a sampling weight, by its name"
    near_one = abs(column.observed.mean() - 1) < WEIGHTS_MEAN_WITHIN
    if near_one and any(map(WEIGHT_NAME.fullmatch, titles)) and not _whole(column):
        return "looks like a sampling weight, by its name and its mean near 1"
    return None


def _is_timestamp(column: Column) -> bool:
    low, high = column.distinct[[0, -1]]
    ranges = ((19000101, 21001231), (5e8, 3e9), (5e11, 3e12))  # yyyymmdd, and Unix seconds or milliseconds
    return any(first <= low and high <= last for first, last in ranges) and bool(TIME_NAME.fullmatch(column.name))


def _is_written_date(column: Column) -> bool:
    """Two dates are two occasions, which make a binary variable."""
    labels = () if column.ordered else column.labels or ()
    return len(labels) > 2 and all(WRITTEN_DATE.fullmatch(str(label)) for label in labels)


def _is_id(column: Column) -> bool:
    rows, distinct = len(column.observed), column.distinct
    unique = len(distinct) == rows
    is_named = ID_NAME.fullmatch(column.name) or PERSON_NAME.fullmatch(column.name)
    named = is_named and (len(distinct) > LONGEST_SCALE or (unique and rows >= 5))
    room = (10 if rows >= 150 else 1.5) * rows  # so many measurements in so little room would have ties
    counts_up = unique and rows >= 15 and distinct[-1] < distinct[0] + room and _ascending(column)
    return bool(named or counts_up) and _whole(column)


def _is_balanced(column: Column) -> bool:
    sizes = np.unique(column.observed, return_counts=True)[1]
    return bool(np.bincount(sizes)[2:].max(initial=0) >= ALIKE_IN_SIZE * len(sizes))


def _are_numbered(column: Column) -> bool:
    """Whether the labels differ only in a number, as P01, P02, ... do."""
    return len({re.sub(r"\d+", "0", str(label), count=1) for label in column.labels or ()}) == 1


def _whole(column: Column) -> bool:
    return bool(np.all(column.distinct == np.rint(column.distinct)))


def _ascending(column: Column) -> bool:
    return np.array_equal(column.observed, column.distinct)
