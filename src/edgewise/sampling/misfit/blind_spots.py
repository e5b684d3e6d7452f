"""Pairs for which a weight of zero is no evidence of independence, since the data could not have shown a link so."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from edgewise.data.table import NEVER_VARY, SHAPE, Table
from edgewise.data.variable import Variable
from edgewise.kernels.structs import Matrix, Vector
from edgewise.sampling.misfit.rough_fit import RoughFit

# All of these affect answers.
FALSE_ALARM = 0.001  # for each of a pair's two tests
LEAST_EXPLAINED = 0.02  # of a variable's residual variance, since enough rows make any small bend significant
MOST_CATEGORIES = 24  # a column with more values is cut into `BINS`
BINS = 6
FEWEST_IN_A_BIN = 5
MOST_ROWS = 20_000
CELLS_AT_ONCE = 2**22


def blind_spots(rough: RoughFit, dispersion: float) -> NDArray[np.int8]:
    """By pair of the network: `NEVER_VARY`, `SHAPE` or 0."""
    table = rough.table
    never, bent = _never_vary(table), _bends(rough, dispersion)
    codes = np.select([never | never.T, bent | bent.T], [NEVER_VARY, SHAPE], 0)
    return codes[np.triu_indices(len(table.nodes), 1)].astype(np.int8)


def _never_vary(table: Table) -> NDArray[np.bool_]:
    """Whether the row's variable is constant wherever the column's was seen, as for a follow-up question."""
    values = table.values[:, : len(table.nodes)]
    seen = ~np.isnan(values)
    constant = np.repeat((np.fmax.reduce(values) <= np.fmin.reduce(values))[:, None], len(table.nodes), axis=1)
    for column in np.flatnonzero(~seen.all(axis=0)):
        rows = values[seen[:, column]]
        for part in (rows[:50], rows):  # a few rows settle most columns
            doubtful = np.flatnonzero(constant[:, column]) if part is rows else np.arange(values.shape[1])
            block = part[:, doubtful]
            constant[doubtful, column] = ~(
                np.fmax.reduce(block, initial=-np.inf) > np.fmin.reduce(block, initial=np.inf)
            )
    return constant


def _bends(rough: RoughFit, dispersion: float) -> NDArray[np.bool_]:
    """Whether the column's variable, given the rest, follows the row's in a way that no straight line does."""
    table, size = rough.table, len(rough.table.nodes)
    rows = slice(None, None, 1 + table.rows // MOST_ROWS)
    owners = table.order.repeat([table.variables[column].width for column in table.order])
    values, weights = table.values[rows], table.row_weights[rows]
    residuals = np.where(np.isnan(values[:, owners]), 0, rough.residuals()[rows])
    totals, residuals = weights @ residuals**2 + 1e-300, (residuals * weights[:, None]).astype(np.float32)
    squares, bent = residuals**2, np.zeros((size, len(table.variables)), bool)
    for columns in np.array_split(np.arange(size), min(1 + size * BINS * len(values) // CELLS_AT_ONCE, size)):
        shapes = [
            _shapes(table.variables[c], values[:, c], rough.scores[rows, table.spans[c].start], weights)
            for c in columns
        ]
        stacked, counts = np.vstack(shapes, dtype=np.float32), np.array([len(own) for own in shapes])
        summing = (np.arange(len(columns))[:, None] == np.arange(len(columns)).repeat(counts)).astype(np.float32)
        along, chance = (stacked @ residuals) ** 2, stacked**2 @ squares + 1e-30
        is_sure = summing @ (along / chance) > dispersion * chdtri(np.maximum(counts, 1), FALSE_ALARM)[:, None]
        found, scores = np.nonzero(is_sure & (summing @ (along - chance) > LEAST_EXPLAINED * totals))
        bent[columns[found], owners[scores]] = True
    return bent[:, :size]


def _shapes(variable: Variable, values: Vector, scores: Vector, weights: Vector) -> Matrix:
    """Functions × rows: orthonormal step functions of a variable, without the constant and the straight line."""
    seen = ~np.isnan(values)
    if variable.nominal or len(variable.categories) == 2 or not seen.any():
        return np.zeros((0, len(values)))
    ordered = np.sort(values[seen])
    cuts = ordered[1:][np.diff(ordered) > 0]
    if len(cuts) >= MOST_CATEGORIES:
        cuts = np.unique(ordered[len(ordered) * np.arange(1, BINS) // BINS])
    bins = np.searchsorted(cuts, values[seen], side="right")
    masses, used = np.bincount(bins, weights[seen]), np.bincount(bins) >= FEWEST_IN_A_BIN
    if used.sum() < 3:
        return np.zeros((0, len(values)))
    roots, levels = np.sqrt(masses[used]), np.bincount(bins, (weights * scores)[seen])[used] / masses[used]
    by_bin = np.zeros((used.sum() - 2, len(used)))
    by_bin[:, used] = np.linalg.qr(np.column_stack([roots, roots * levels]), "complete")[0].T[2:] / roots
    shapes = np.zeros((len(by_bin), len(values)))
    shapes[:, seen] = by_bin[:, bins]
    return shapes
