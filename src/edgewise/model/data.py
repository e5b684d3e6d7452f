"""One group's rows as the likelihood reads them: sufficient statistics, and the cells that are redrawn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgewise.data.table import Table
from edgewise.data.variable import Margin
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector
from edgewise.model.discrete.coding import Coding


class Data(Struct):
    """Every sum is over the rows times their weights."""

    saved = ("counts", "xx", "xy", "yy", "x", "y")

    rows: float
    coding: Coding
    counts: Matrix  # by head and category
    xx: Matrix
    xy: Matrix
    yy: Matrix
    # The incomplete rows, with the scores that they hold at present:
    x: Matrix
    y: Matrix
    weights: Vector
    # The cells that are redrawn, since they are missing or lie in a block of ties:
    missing: IndexMatrix  # the row of `x` and `y`, and the variable's first score
    bounds: Matrix  # on a continuous score
    work: Matrix


@dataclass(frozen=True, eq=False)
class StartingRows:
    """A table's scores with the incomplete rows first, and each gap filled near its mean."""

    scores: Matrix
    weights: Vector
    positions: Indices  # in the table
    missing: IndexMatrix
    bounds: Matrix

    @property
    def incomplete(self) -> int:
        return int(self.missing[:, 0].max(initial=-1)) + 1


def starting_rows(table: Table, coding: Coding, dispersion: float = 1.0, ties: bool = True) -> StartingRows:
    """`dispersion` divides the weights, which raises the likelihood to a power. Without `ties`, those stay put."""
    scores, p = table.scores(), len(coding.head)
    codes = np.zeros((len(coding.heads), len(scores)), np.int64)
    cells, bounds = [np.zeros((0, 2), np.int64)], [np.zeros((0, 2))]
    for place, column in enumerate(table.order):
        variable, values, s = table.variables[column], table.values[:, column], table.spans[column].start
        gaps = np.isnan(values)
        limits = np.full((gaps.sum(), 2), [-np.inf, np.inf])
        if variable.discrete:
            codes[place] = np.where(gaps, 0 if variable.nominal else round(variable.center), values)
        else:
            scores[gaps, s] = 0.0
        rows = np.flatnonzero(gaps)
        if ties and variable.margin is not None and variable.margin.redrawn.any():
            tied, own_limits = _tied_cells(variable.margin, values, gaps)
            rows, limits = np.append(rows, tied), np.vstack([limits, own_limits])
        cells.append(np.column_stack([rows, np.full(len(rows), s)]))
        bounds.append(limits)
    scores[:, :p] = coding.scores_of(codes).T

    missing, complete = np.vstack(cells), np.ones(len(scores), bool)
    complete[missing[:, 0]] = False
    positions, by_row = np.argsort(complete, kind="stable"), np.argsort(missing[:, 0], kind="stable")
    missing[:, 0] = np.cumsum(~complete)[missing[:, 0]] - 1
    weights = table.row_weights[positions] / dispersion
    return StartingRows(scores[positions], weights, positions, missing[by_row], np.vstack(bounds)[by_row])


def _tied_cells(margin: Margin, values: Vector, gaps: NDArray[np.bool_]) -> tuple[Indices, Matrix]:
    ranks = np.minimum(np.searchsorted(margin.values, values), len(margin.values) - 1)
    rows = np.flatnonzero(margin.redrawn[ranks] & ~gaps)
    return rows, np.column_stack([margin.cuts[ranks[rows]], margin.cuts[ranks[rows] + 1]])


def make_data(table: Table, coding: Coding, start: StartingRows) -> Data:
    p, weights, incomplete = len(coding.head), start.weights, start.incomplete
    x, y = np.column_stack([start.scores[:, :p], np.ones(len(weights))]), start.scores[:, p:]
    root = np.sqrt(weights)[:, None]
    weighted_x, weighted_y = (x, y) if (weights == 1).all() else (x * root, y * root)
    xx, yy = weighted_x.T @ weighted_x, weighted_y.T @ weighted_y
    if table.correlation is not None:
        xx, yy = xx + table.rows, (table.rows - 1) * table.correlation
    counts = np.zeros(coding.levels.shape)
    for s, codes in zip(coding.heads, coding.codes_of(x.T), strict=True):
        counts[s] = np.bincount(codes, weights, coding.levels.shape[1])
    return Data(
        rows=xx[p, p],
        coding=coding,
        counts=counts,
        xx=xx,
        xy=weighted_x.T @ weighted_y,
        yy=np.ascontiguousarray(yy),
        x=x[:incomplete].copy(),
        y=y[:incomplete].copy(),
        weights=weights[:incomplete].copy(),
        missing=start.missing,
        bounds=start.bounds,
        work=np.zeros((2, max(coding.levels.shape))),
    )
