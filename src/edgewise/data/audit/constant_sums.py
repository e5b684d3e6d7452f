"""Columns whose sum is the same in every row: shares of a whole, ranks, or the dummies of one variable.

Such columns are bound to correlate negatively, so that every pair would be an edge. Rounding hides the sum from
the search for exact totals.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

SCREENED_ROWS = 200  # affects only speed
MOST_REGRESSED = 300  # in a wider table, only neighbouring columns are tried
MOST_SUMS = 10
# These affect which tables are refused.
FEWEST_ROWS = 10
MOST_SKIPPED = 0.1  # the share of rows that may be zero throughout
STEADY = 0.02  # the sum's variance, as a share of what independent parts would give
CHANCE = 1e-5  # that any run of columns is as steady by luck


@dataclass(frozen=True)
class ConstantSum:
    columns: tuple[int, ...]
    total: float
    rows: int


def find_constant_sums(values: Matrix, origins: NDArray[np.float64], units: NDArray[np.float64]) -> list[ConstantSum]:
    """`origins + units * values` are the user's own numbers. A column with NaN as its unit is no part of a sum."""
    sample = origins + units * values[:: max(len(values) // (4 * SCREENED_ROWS), 1)]
    free, found = np.flatnonzero(~np.isnan(units)), []
    for _ in range(MOST_SUMS):
        columns, complete = _complete_part(sample, free)
        candidates = (columns[parts] for parts in _candidates(complete))
        confirmed = (_confirm(origins[c] + units[c] * values[:, c], c, len(units)) for c in candidates)
        if not (first := next(filter(None, confirmed), None)):
            break
        found.append(first)
        free = np.setdiff1d(free, first.columns)
    return found


def _complete_part(sample: Matrix, columns: NDArray[np.int64]) -> tuple[NDArray[np.int64], Matrix]:
    """Centred rows with no gaps, for which the patchiest columns may have to go."""
    missing = np.isnan(sample[:, columns])
    fullest_first = np.argsort(missing.sum(axis=0), kind="stable")
    rows_left = np.logical_and.accumulate(~missing[:, fullest_first], axis=1).sum(axis=0)
    kept = np.sort(fullest_first[rows_left >= max(min(len(sample) // 4, 50), FEWEST_ROWS)])
    complete = sample[~missing[:, kept].any(axis=1)][:, columns[kept]]
    if len(complete) > 2 * FEWEST_ROWS:  # those who skipped the question have zeros in all of its parts
        zeros = np.count_nonzero(complete == 0, axis=1)
        complete = complete[zeros <= np.quantile(zeros, 1 - MOST_SKIPPED)]
    complete = complete[: max(SCREENED_ROWS, 2 * len(kept) if len(kept) <= MOST_REGRESSED else 0)]
    return columns[kept], complete - complete.mean(axis=0) if len(kept) else complete


def _candidates(centred: Matrix) -> Iterator[NDArray[np.int64]]:
    rows, width = centred.shape
    if width < 3:
        return
    squares = np.square(centred).sum(axis=0)
    # The sum of a run of neighbours is the difference of two running sums. A vast column is passed over,
    # since it would drown that difference in rounding error.
    usable = squares <= 1e8 * np.median(squares)
    running = np.cumsum(np.column_stack([np.zeros(rows), centred * usable]), axis=1)
    products = running.T @ running
    of_sum = np.diag(products)[:, None] + np.diag(products) - 2 * products
    before = np.append(0, np.cumsum(squares * usable))
    with np.errstate(all="ignore"):
        steadiness = np.where(np.triu(before > before[:, None], 3), of_sum / (before - before[:, None]), np.inf)
    for start in np.argsort(steadiness.min(axis=1))[:3]:
        if steadiness[start].min() < STEADY:
            yield np.arange(start, steadiness[start].argmin())
    if width <= min(MOST_REGRESSED, rows - FEWEST_ROWS) and squares.all():
        # Regressed on all the others, one part has a slope of −1 on each of the rest.
        lengths = np.sqrt(squares)
        standard = centred / lengths
        precision = np.linalg.inv(standard.T @ standard + 1e-9 * np.eye(width))
        for column in np.argsort(-np.diag(precision))[:3]:
            slopes = precision[column] / precision[column, column] * lengths[column] / lengths
            yield np.flatnonzero(np.abs(slopes - 1) < 0.5)


def _confirm(parts: Matrix, columns: NDArray[np.int64], width: int) -> ConstantSum | None:
    """The sum, if it varies by no more than rounding would make it, and needs more than two of its parts."""
    parts = parts[~np.isnan(parts).any(axis=1)]
    skipped = ~parts.any(axis=1)
    if skipped.sum() <= MOST_SKIPPED * len(parts) and not np.isin(parts, (0, 1)).all():  # dummies less one are sound
        parts = parts[~skipped]
    if len(columns) < 3 or len(parts) < FEWEST_ROWS:
        return None
    sums, variances = parts.sum(axis=1), parts.var(axis=0)
    share = sums.var() / variances.sum() if variances.any() else 1.0
    if share > min(STEADY, (CHANCE / width**2) ** (2 / (len(parts) - 1))):
        return None
    largest_two = parts[:, np.argsort(variances)[-2:]].sum(axis=1)
    if largest_two.var() <= max(4 * sums.var(), 1e-12 * variances.sum()):
        return None
    rounding = max(_last_digit(parts) * math.sqrt(len(columns) / 12), 1e-3 * math.sqrt(variances.sum()))
    if sums.std() > 2 * rounding:
        return None
    total = next((whole for whole in (0, 1, 100) if abs(sums.mean() - whole) < sums.std()), np.median(sums))
    return ConstantSum(tuple(columns.tolist()), float(total), len(parts))


def _last_digit(parts: Matrix) -> float:
    """The size of the last digit that the values were rounded to, or 0."""
    digits = (10.0**-decimals for decimals in range(7))
    return next((digit for digit in digits if np.allclose(parts / digit, np.rint(parts / digit), 0, 1e-4)), 0.0)
