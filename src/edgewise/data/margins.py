"""Scores for continuous columns of any shape, from the order of their values alone.

A column is taken to be an unknown increasing function of the model's y. Each value gets the score that has its rank
in y's own margin. With continuous data alone that margin is Normal. Otherwise it is the mixture, over the rows where
the column was seen, of y's conditionals: two humps where a binary variable shifts it, or a lower half where its high
values went missing. The scores and that mixture are found in turn, until they agree.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from edgewise.data.regressions import Regressions, slice_moments
from edgewise.data.table import Table
from edgewise.data.variable import Array, Margin, Variable
from edgewise.kernels.threads import one_blas_thread

# All of these affect answers.
FEWEST_VALUES = 3  # two values fix no scale, so they are left as they are
MOST_ROUNDS = 60
SETTLED = 0.1  # a round that moves scores by under this many standard errors of a mean is the last
MOST_ROWS = 20_000  # from which the mixture is found
CLOSELY_LINKED = 0.1  # with less than this share unexplained, the noise in plain Normal scores would make edges
MOST_HIDDEN = 0.005  # of a column's conditional variance, that one block of ties may hide without being redrawn
FEWEST_TIES = 3
MOST_CURVES, ROWS_FOR_A_CURVE = 3, 50

NORMAL_GRID = np.linspace(-6, 6, 241)  # a margin is held as the scores that these standard Normal points map to
MIXTURE_POINTS = 512


@one_blas_thread()
def with_margins(tables: Sequence[Table]) -> list[Table]:
    """Give each group's ranked variables their margins, and its ranked covariates their curves."""
    ranked = [column for column, variable in enumerate(tables[0].variables) if variable.ranked]
    if not (ranked and len(tables[0].values)):
        return list(tables)
    ranks = [{column: _Ranks(table.values[:, column], table.row_weights) for column in ranked} for table in tables]
    ranked = [column for column in ranked if min(len(own[column].values) for own in ranks) >= FEWEST_VALUES]
    curves = {c: min(own[c].most_curves for own in ranks) for c in ranked if tables[0].variables[c].role != "node"}
    transformed = []
    for table, own in zip(tables, ranks, strict=True):
        table = _with_curves(_using(table, {column: own[column] for column in ranked}), own, curves)
        nodes = {column: own[column] for column in ranked if column not in curves}
        _match_mixtures(table, nodes)
        transformed.append(_using(table, nodes))
    return transformed


class _Ranks:
    """One column's distinct values, each with its slice of a standard Normal, and the map from there to scores."""

    def __init__(self, values: Array, weights: Array) -> None:
        seen = ~np.isnan(values)
        self.values, inverse, self.counts = np.unique(values[seen], return_inverse=True, return_counts=True)
        self.of_row = np.full(len(values), -1)
        self.of_row[seen] = inverse
        self.shares = np.bincount(inverse, weights[seen]) / weights[seen].sum()
        below = np.clip(np.cumsum(self.shares[:-1]), 1e-8, 1 - 1e-8)
        self.cuts = np.concatenate([[-np.inf], ndtri(below), [np.inf]])
        self.means, self.variances = slice_moments(self.cuts[:-1], self.cuts[1:])
        self.redrawn: np.ndarray = np.zeros(len(self.values), bool)
        self.mapped: Array = NORMAL_GRID

    @property
    def most_curves(self) -> int:
        return min(len(self.values) - 2, int(self.counts.sum()) // ROWS_FOR_A_CURVE, MOST_CURVES)

    def margin(self) -> Margin:
        if self.mapped is NORMAL_GRID:
            return Margin(self.values, self.means, self.cuts, self.redrawn)
        cuts = np.concatenate([[-np.inf], np.interp(self.cuts[1:-1], NORMAL_GRID, self.mapped), [np.inf]])
        return Margin(self.values, np.interp(self.means, NORMAL_GRID, self.mapped), cuts, self.redrawn)


def _using(table: Table, ranks: dict[int, _Ranks]) -> Table:
    variables = (replace(v, margin=ranks[c].margin()) if c in ranks else v for c, v in enumerate(table.variables))
    return replace(table, variables=tuple(variables))


def _match_mixtures(table: Table, ranks: dict[int, _Ranks]) -> None:
    if not ranks:
        return
    rows = np.random.default_rng(0).permutation(table.rows)[:MOST_ROWS] if table.rows > MOST_ROWS else slice(None)
    regressions = Regressions(table.holding(table.values[rows]).scores(), table.row_weights[rows])
    patchy, unexplained = np.asarray(regressions.gaps.any(axis=0)), regressions.unexplained
    is_mixed = any(variable.discrete or variable.role != "node" for variable in table.variables)
    moving, filled = {}, set(np.flatnonzero(patchy).tolist())
    for column, own in ranks.items():
        s = table.spans[column].start
        own.redrawn = (own.shares * own.variances > MOST_HIDDEN * unexplained[s]) & (own.counts >= FEWEST_TIES)
        if (is_mixed or patchy[s] or unexplained[s] < CLOSELY_LINKED) and not regressions.gaps[:, s].all():
            moving[s] = own
    filled -= set(moving)
    tolerance = SETTLED / np.sqrt(len(regressions.scores))
    for _ in range(MOST_ROUNDS):
        if not moving:
            return
        for s in filled:
            regressions.fill_gaps(s)
        moving = {s: own for s, own in moving.items() if _rescore(regressions, s, own, own.of_row[rows]) > tolerance}
        regressions.refit()


def _rescore(regressions: Regressions, s: int, ranks: _Ranks, of_row: np.ndarray) -> float:
    """Move one column's scores to the quantiles of its present mixture. Returns how far, as a root mean square."""
    (means, sd), shares, seen = regressions.predict(s), regressions.shares, of_row >= 0
    ranks.mapped = _mixture_quantiles(means[seen], shares[seen], sd)
    margin = ranks.margin()
    scores, variances = np.where(seen, margin.scores[of_row], means), np.where(seen, 0.0, sd**2)
    if len(tied := np.flatnonzero(seen & ranks.redrawn[of_row])):
        lower, upper = ((margin.cuts[of_row[tied] + end] - means[tied]) / sd for end in (0, 1))
        shifts, spreads = slice_moments(lower, upper)
        scores[tied], variances[tied] = means[tied] + sd * shifts, sd**2 * spreads
    center, hidden = shares @ scores, shares @ variances
    scale = np.sqrt(shares @ (scores - center) ** 2 + hidden)
    scores, ranks.mapped = (scores - center) / scale, (ranks.mapped - center) / scale
    moved = np.sqrt(shares @ (scores - regressions.scores[:, s]) ** 2)
    regressions.scores[:, s], regressions.hidden[s] = scores, hidden / scale**2
    return float(moved)


def _mixture_quantiles(means: Array, weights: Array, sd: float) -> Array:
    """The points of a mixture of Normals that have the ranks of `NORMAL_GRID`."""
    points, step = np.linspace(means.min() - 6 * sd, means.max() + 6 * sd, MIXTURE_POINTS, retstep=True)
    past, below = np.modf((means - points[0]) / step)  # each mean is shared between the two points beside it
    masses = np.bincount(
        np.append(below, below + 1).astype(int), np.append(weights * (1 - past), weights * past), len(points)
    )
    kernel = ndtr(np.arange(1 - len(points), len(points)) * step / sd)
    ranks = np.convolve(masses / masses.sum(), kernel, "valid")
    return np.interp(NORMAL_GRID, ndtri(np.clip(ranks, 1e-12, 1 - 1e-12)), points)


def _with_curves(table: Table, ranks: dict[int, _Ranks], counts: dict[int, int]) -> Table:
    """A covariate's effect need not be straight in its score, so further functions of that are held fixed too."""
    curves: list[Variable] = []
    sources = []
    for column, count in counts.items():
        variable, own = table.variables[column], ranks[column]
        z, root = own.means, np.sqrt(own.shares)[:, None]
        functions = np.column_stack([np.ones(len(z)), z, z**2, z**3, ndtr(z)][: 2 + count])
        for scores in (np.linalg.qr(functions * root)[0] / root).T[2:]:
            margin = replace(own.margin(), scores=np.ascontiguousarray(scores))
            curves.append(replace(variable, role="curve", margin=margin))
            sources.append(column)
    if not curves:
        return table
    values = np.hstack([table.values, table.values[:, sources]])
    return replace(table, variables=(*table.variables, *curves), values=values)
