"""One group's parameters and its data, in the blocks that the likelihood reads.

    log f(x, y) = Σ τ_s(x_s) + xᵀAx + 2xᵀBy − ½(y − μ)ᵀΘ(y − μ) + constant

Scores x and values y are centred. A constant 1 follows x as score number p, so that Θμ / 2 is one more row of B.
"""

import numpy as np

from edgewise.data.table import Table
from edgewise.kernels.structs import IndexMatrix, Matrix, Struct, Vector
from edgewise.model.layout import Layout


class Network(Struct):
    thresholds: Matrix  # τ, by variable and category
    coupling: Matrix  # A
    cross: Matrix  # B, and then Θμ / 2
    precision: Matrix  # Θ
    means: Vector  # μ
    # Compared groups share weights in units of a continuous variable's conditional SD, so that its spread can differ.
    scales: Vector  # by variable: √Θ_jj there, and otherwise 1


class Data(Struct):
    """Sufficient statistics, and the incomplete rows with the values that they hold at present."""

    saved = ("counts", "xx", "xy", "yy", "x", "y")

    rows: int
    centers: Vector  # a score is its category minus this
    counts: Matrix  # by variable and category
    xx: Matrix
    xy: Matrix
    yy: Matrix
    x: Matrix
    y: Matrix
    missing: IndexMatrix  # the row of `x` and `y`, and the variable, of each missing cell


def make_network(layout: Layout) -> Network:
    p, q = layout.p, layout.q
    return Network(
        thresholds=np.zeros((p, layout.categories.max(initial=1))),
        coupling=np.zeros((p, p)),
        cross=np.zeros((p + 1, q)),
        precision=np.zeros((q, q)),
        means=np.zeros(q),
        scales=np.ones(p + q),
    )


def starting_scores(table: Table, layout: Layout) -> tuple[Matrix, Vector, IndexMatrix]:
    """Scores with incomplete rows first and their gaps filled near the mean; the centres; and the missing cells."""
    p, scores = layout.p, table.scores()[:, layout.order]
    stated = np.array([table.variables[column].center for column in layout.order[:p]])
    centers = np.round(stated * 2**16) / 2**16  # so that float32 holds every score exactly
    gaps = np.isnan(scores)
    incomplete_first = np.argsort(~gaps.any(axis=1), kind="stable")
    scores, gaps = scores[incomplete_first], gaps[incomplete_first]
    scores[gaps] = 0.0
    scores[:, :p] = np.round(scores[:, :p] + stated) - centers
    return scores, centers, np.ascontiguousarray(np.argwhere(gaps))


def make_data(table: Table, layout: Layout, scores: Matrix, centers: Vector, missing: IndexMatrix) -> Data:
    p = layout.p
    x, y = np.column_stack([scores[:, :p], np.ones(len(scores))]), scores[:, p:]
    xx, yy = x.T @ x, y.T @ y
    if table.correlation is not None:
        xx, yy = xx + table.rows, (table.rows - 1) * table.correlation
    incomplete = missing[:, 0].max(initial=-1) + 1
    return Data(
        rows=table.rows,
        centers=centers,
        counts=_category_counts(scores[:, :p].T, centers, layout.categories.max(initial=1)),
        xx=xx,
        xy=x.T @ y,
        yy=np.ascontiguousarray(yy),
        x=x[:incomplete].copy(),
        y=y[:incomplete].copy(),
        missing=missing,
    )


def _category_counts(scores: Matrix, centers: Vector, categories: int) -> Matrix:
    """How often each variable, a row of `scores`, takes each category."""
    counts = np.zeros((len(scores), categories))
    for s, row in enumerate(scores):
        counts[s] = np.bincount(np.rint(row + centers[s]).astype(np.int64), minlength=categories)
    return counts
