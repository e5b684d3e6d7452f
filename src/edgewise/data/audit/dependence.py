"""Columns that repeat what others say: copies, and totals beside their items."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

BLOCK_CELLS = 2_000_000
SCREENED_ROWS = 5000
SPARE_ROWS = 3  # k columns are always dependent on k rows
MOST_TOTALS = 30
EQUAL = 1 - 1e-7  # as a squared correlation


@dataclass(frozen=True)
class Dependence:
    column: int
    sources: tuple[int, ...]  # the columns that determine it
    rows: int  # on which that was seen
    by_chance: bool  # few rows or rare answers could well have produced it


def find_dependences(values: Matrix, centers: list[float], scales: list[float]) -> list[Dependence]:
    """Screen with correlations, then confirm each candidate on all the rows that have its columns."""
    width = values.shape[1]
    found: dict[int, Dependence] = {}
    r_squared = _pairwise_r_squared(values, centers, scales)
    likeness = math.sqrt(r_squared.max(where=r_squared <= EQUAL, initial=0))
    for later, earlier in np.argwhere(np.tril(r_squared > EQUAL, -1)).tolist():
        if later not in found and (copy := _confirm(values, later, [earlier], likeness)):
            found[later] = copy
    remaining = np.array([column for column in range(width) if column not in found])
    for _, (total, items) in zip(range(MOST_TOTALS), _candidate_totals(values, remaining), strict=False):
        if total not in found and (dependence := _confirm(values, total, items, likeness)) and not dependence.by_chance:
            found[total] = dependence
    return list(found.values())


def _pairwise_r_squared(values: Matrix, centers: list[float], scales: list[float]) -> Matrix:
    """Squared correlations over the rows that each pair shares, a block of rows at a time."""
    width = values.shape[1]
    products, sums, squares, counts = np.zeros((4, width, width))
    block_rows = BLOCK_CELLS // width
    with np.errstate(all="ignore"):
        for start in range(0, len(values), block_rows):
            block = (values[start : start + block_rows] - centers) / scales
            missing = np.isnan(block)
            if missing.any():
                block[missing], seen = 0.0, 1.0 - missing
            else:
                seen = np.ones((len(block), 1))
            products += block.T @ block
            sums += block.T @ seen
            squares += np.square(block, out=block).T @ seen
            counts += seen.T @ seen
        spread = squares - sums**2 / counts
        spread[(spread <= 1e-9 * squares) | (counts < 3)] = np.nan
        return (products - sums * sums.T / counts) ** 2 / (spread * spread.T)


def _candidate_totals(values: Matrix, columns: NDArray[np.int64]) -> Iterator[tuple[int, list[int]]]:
    """Look among all columns at once or, with too few complete rows for that, among ever fewer neighbours."""
    sample = values[:: -(-len(values) // SCREENED_ROWS), columns]
    width, covered = len(columns), False
    while width >= 3 and not covered:
        covered = True
        for start in sorted({*range(0, len(columns) - width, width // 2), len(columns) - width}):
            window = sample[:, start : start + width]
            missing = np.isnan(window).any(axis=1)
            if len(window) - missing.sum() < width + SPARE_ROWS:
                covered = False
                continue
            for total, items in _near_dependences(window[~missing] if missing.any() else window):
                yield int(columns[start + total]), columns[start + items].tolist()
        width = min(width - 1, 2 * width // 3, len(sample) - SPARE_ROWS)


def _near_dependences(complete: Matrix) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Row j of the inverse Cholesky factor weighs the combination that leaves column j's residual."""
    centred = complete - complete.mean(axis=0)
    scatter = centred.T @ centred
    lengths = np.sqrt(np.diag(scatter))
    lengths[lengths == 0] = np.inf
    correlation = scatter / lengths / lengths[:, None]
    np.fill_diagonal(correlation, 1 + 1e-10)  # keeps an exact dependence, and a constant column, factorable
    factor = np.linalg.cholesky(correlation)
    if np.diag(factor).min() > 0.3:
        return
    weights = np.abs(np.linalg.inv(factor))
    for row in weights[np.argsort(-weights.max(axis=1))]:
        total, involved = int(row.argmax()), np.flatnonzero(row > 1)
        if row[total] > 15 and len(involved) > 2:
            yield total, involved[involved != total]


def _confirm(values: Matrix, column: int, sources: list[int], likeness: float) -> Dependence | None:
    """The dependence, if it is exact or is a mean that was rounded."""
    block = values[:, [column, *sources]]
    block = block[~np.isnan(block).any(axis=1)]
    block = block - np.median(block, axis=0)
    sizes = np.abs(block).max(axis=0)
    if not sizes.all():
        return None
    target, design = block[:, 0], np.column_stack([block[:, 1:] / sizes[1:], np.ones(len(block))])
    coefficients = np.linalg.lstsq(design, target)[0]
    distinct, counts = np.unique(target, return_counts=True)
    # Against a spread that ignores outliers: one shared outlier makes any two columns correlate.
    error = np.abs(target - design @ coefficients).max() / np.median(np.abs(distinct[distinct != 0]))
    is_mean = len(sources) > 1 and np.allclose(coefficients[:-1] / sizes[1:], 1 / len(sources), rtol=0.1, atol=0)
    if error > (0.1 if is_mean else 1e-4):
        return None
    by_chance = _could_be_chance(counts, len(sources), values.shape[1], likeness)
    return Dependence(column, tuple(sources), len(block), by_chance)


def _could_be_chance(counts: NDArray[np.int64], sources: int, width: int, likeness: float) -> bool:
    """Weigh the orders in which a column's values could fall against the sets of columns that could match one.

    `likeness` is the table's highest correlation short of 1: binary items that are alike agree far more easily.
    """
    rows = int(counts.sum())
    if rows - counts.max() < min(5, rows / 3):
        return True
    log_orders = math.lgamma(rows + 1) - sum(math.lgamma(count + 1) for count in counts[counts > 1].tolist())
    if len(counts) == 2:
        log_orders *= max(1 - likeness, 0.15)
    return log_orders * (rows - sources + 1) / rows < math.log(30 * math.comb(width, sources + 1))
