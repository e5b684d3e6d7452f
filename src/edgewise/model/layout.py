"""Where every parameter lives in the one vector that samplers move.

Variables are numbered with the discrete ones first, and so are their scores: one each, or K − 1 for a nominal
variable. Kernels call variables u and v, and scores s and t. A weight joins two scores, and an edge two variables.

The vector holds, for each group, its thresholds, means and precision diagonal; then, if groups are compared, the
shared weights; then the slots that indicators gate. Each pair of variables has an indicator, in the order of
`np.triu_indices`, which gates a slice: its weights.

In a comparison the indicator says that the pair differs, and each weight has a gated slot for each group, which is
added to the shared one: `model.partition` has the rules. A comparison from a file of format version 1 is not
`partitioned`: every shared weight is present, and the gated slots are contrasts, one fewer than there are groups.
"""

from collections.abc import Sequence

import numpy as np

from edgewise.data.table import Table
from edgewise.kernels.jit import inline
from edgewise.kernels.structs import Indices, Matrix, Stack, Struct, Vector

THRESHOLD, MEAN, DIAGONAL, SHARED, GATED = range(5)


class Layout(Struct):
    p: int  # discrete scores
    q: int  # continuous variables, each with one score
    discrete: int  # variables
    groups: int
    partitioned: bool
    width: int  # gated slots for one weight
    per_group: int  # slots of one group's own
    first_gated: int
    contrasts: Matrix  # groups × width: how a gated slot enters each group's weight
    imbalance: Matrix  # 1 × width: see `_contrasts`
    group_rows: Indices
    # By variable:
    order: Indices  # the data's column behind it
    first_score: Indices  # with the end of the last
    is_covariate: Indices
    # By score. A variable's categories and thresholds go with its first score, and its others have 1 and none:
    variable: Indices
    categories: Indices
    baselines: Indices  # of a Blume-Capel variable, and otherwise −1
    first_threshold: Indices  # within a group's slots; the last entry is where means start
    bases: Stack  # × coefficient × category: see `Variable.threshold_basis`
    steps: Matrix  # × coefficient: those that stand for a slope of 1 in an ordered score
    # By indicator:
    starts: Indices  # of its slots, with the end of the last
    # By slot:
    kind: Indices
    first: Indices  # its score, or the lower of its two
    second: Indices
    part: Indices  # its group, or its contrast

    @property
    def pairs(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Indices:
        """By indicator, how many slots it gates."""
        return np.diff(self.starts)

    @property
    def first_switched(self) -> int:
        """The slots from this one on can be off."""
        return self.groups * self.per_group if self.partitioned else self.first_gated


def make_layout(table: Table, group_rows: Sequence[int], partitioned: bool = False) -> Layout:
    variables, groups = [table.variables[column] for column in table.order], len(group_rows)
    widths = np.array([variable.width for variable in variables])
    first_score, discrete = np.cumsum([0, *widths]), sum(variable.discrete for variable in variables)
    p, size, widest = first_score[discrete], first_score[-1], max(len(v.categories) for v in variables) or 1

    categories, baselines, coefficients = np.ones(p, np.int64), np.full(p, -1), np.zeros(p, np.int64)
    bases, steps = np.zeros((p, max(widest, 2), widest)), np.zeros((p, max(widest, 2)))
    for s, variable in zip(first_score, variables[:discrete], strict=False):
        basis = variable.threshold_basis
        coefficients[s], categories[s] = basis.shape
        bases[s, : coefficients[s], : categories[s]] = basis
        if variable.kind == "blume-capel":
            baselines[s], steps[s, 0] = variable.baseline, 1
        elif not variable.nominal:
            steps[s, : coefficients[s]] = np.arange(1, categories[s])
    own_kind = np.repeat([THRESHOLD, MEAN, DIAGONAL], [coefficients.sum(), size - p, size - p])
    own_score = np.concatenate([np.repeat(np.arange(p), coefficients), *[np.arange(p, size)] * 2])

    plain = np.eye(groups), np.zeros((1, groups))
    contrasts, imbalance = plain if partitioned or groups == 1 else _contrasts(group_rows)
    width = contrasts.shape[1]

    lower, upper, counts = _weights_by_pair(first_score)
    blocks = [(own_kind, own_score, own_score, group) for group in range(groups)]
    if groups > 1:
        blocks.append((SHARED, lower, upper, 0))  # type: ignore[arg-type]
    blocks.append((GATED, lower.repeat(width), upper.repeat(width), np.tile(np.arange(width), len(lower))))  # type: ignore[arg-type]
    kind, first, second, part = np.hstack([np.broadcast_arrays(*block) for block in blocks])
    first_gated = len(kind) - width * len(lower)
    return Layout(
        p=p,
        q=size - p,
        discrete=discrete,
        groups=groups,
        partitioned=partitioned,
        width=width,
        per_group=len(own_kind),
        first_gated=first_gated,
        contrasts=contrasts,
        imbalance=imbalance,
        group_rows=np.array(group_rows, np.int64),
        order=table.order,
        first_score=first_score,
        is_covariate=np.array([variable.role != "node" for variable in variables], np.int64),
        variable=np.arange(len(variables)).repeat(widths),
        categories=categories,
        baselines=baselines,
        first_threshold=np.cumsum([0, *coefficients]),
        bases=bases,
        steps=steps,
        starts=first_gated + width * np.append(0, np.cumsum(counts)),
        kind=kind,
        first=first,
        second=second,
        part=part,
    )


def _weights_by_pair(first_score: Indices) -> tuple[Indices, Indices, Indices]:
    """The two scores of every weight, pair after pair, and how many weights each pair has."""
    widths = np.diff(first_score)
    u, v = np.triu_indices(len(widths), 1)
    counts = widths[u] * widths[v]
    row, column = np.divmod(places_in_runs(counts), widths[v].repeat(counts))
    return first_score[u].repeat(counts) + row, first_score[v].repeat(counts) + column, counts


def places_in_runs(lengths: Indices) -> Indices:
    """0, 1, 2, … for each of several runs, end to end."""
    return np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)


def _contrasts(group_rows: Sequence[int]) -> tuple[Matrix, Matrix]:
    """Helmert contrasts, scaled so that any two groups differ by one slab's worth, less their row-weighted mean.

    That mean is the imbalance. Taking it out keeps the shared slot uncorrelated with the contrasts however unequal the
    groups, and only that slot's prior puts it back.
    """
    groups, later = len(group_rows), np.arange(1, len(group_rows))
    helmert = np.eye(groups)[:, 1:] * later - np.triu(np.ones((groups, groups - 1)))
    helmert /= np.sqrt(2 * later * (later + 1))
    imbalance = np.average(helmert, axis=0, weights=np.add(group_rows, 1), keepdims=True)
    return helmert - imbalance, imbalance


@inline
def pair_index(layout: Layout, u: int, v: int) -> int:
    """The indicator of two variables."""
    u, v = min(u, v), max(u, v)
    return u * (2 * len(layout.order) - u - 3) // 2 + v - 1


@inline
def pair_ends(layout: Layout, slot: int) -> tuple[int, int]:
    """The two variables of a weight."""
    return layout.variable[layout.first[slot]], layout.variable[layout.second[slot]]


@inline
def gated_slot(layout: Layout, s: int, t: int) -> int:
    """The first gated slot of the weight between two scores."""
    s, t = min(s, t), max(s, t)
    u, v, first_score = layout.variable[s], layout.variable[t], layout.first_score
    within = (s - first_score[u]) * (first_score[v + 1] - first_score[v]) + t - first_score[v]
    return layout.starts[pair_index(layout, u, v)] + layout.width * within


@inline
def shared_slot(layout: Layout, s: int, t: int) -> int:
    return layout.groups * layout.per_group + (gated_slot(layout, s, t) - layout.first_gated) // layout.width


@inline
def first_equal(values: Vector, place: int) -> int:
    """The first place that holds the same value: of the groups that share a weight, the one that stands for them."""
    for earlier in range(place):
        if values[earlier] == values[place]:
            return earlier
    return place


@inline
def diagonal_slot(layout: Layout, group: int, s: int) -> int:
    return (group + 1) * layout.per_group - layout.q + s - layout.p
