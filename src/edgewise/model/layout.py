"""Where every parameter lives in the one vector that samplers move.

Variables are numbered with the discrete ones first. The vector holds, for each group, its thresholds, means and
precision diagonal; then, if groups are compared, a shared weight per pair; then the slots that indicators gate:
a weight per pair, or one contrast fewer than there are groups. Pairs are in the order of `np.triu_indices`.
"""

from collections.abc import Sequence

import numpy as np

from edgewise.data.table import Variable
from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Indices, Matrix, Struct

THRESHOLD, MEAN, DIAGONAL, SHARED, GATED = range(5)


class Layout(Struct):
    p: int  # discrete variables
    q: int  # continuous variables
    groups: int
    width: int  # slots behind one indicator
    per_group: int  # slots of one group's own
    first_gated: int
    order: Indices  # the data's column behind each variable
    categories: Indices
    baselines: Indices  # −1 for an ordinal variable
    first_threshold: Indices  # of each discrete variable within a group's slots; the last entry is where means start
    contrasts: Matrix  # groups × width: how a gated slot enters each group's weight
    imbalance: Matrix  # 1 × width: see `make_layout`
    # By slot:
    kind: Indices
    first: Indices  # its variable, or the lower of its two
    second: Indices
    part: Indices  # its group, or its place behind its indicator


def make_layout(variables: Sequence[Variable], group_rows: Sequence[int]) -> Layout:
    order = np.argsort([not variable.discrete for variable in variables], kind="stable")
    discrete = [variable for variable in variables if variable.discrete]
    size, p, groups = len(variables), len(discrete), len(group_rows)
    baselines = np.array([v.baseline if v.kind == "blume-capel" else -1 for v in discrete], np.int64)
    categories = np.array([len(variable.categories) for variable in discrete], np.int64)
    thresholds = np.where(baselines < 0, categories - 1, 2)
    own_kind = np.repeat([THRESHOLD, MEAN, DIAGONAL], [thresholds.sum(), size - p, size - p])
    own_variable = np.concatenate([np.repeat(np.arange(p), thresholds), *[np.arange(p, size)] * 2])

    # Samplers move the row-weighted mean of the groups' weights in place of the shared one, which keeps it
    # uncorrelated with the contrasts however unequal the groups. Only its prior sees the `imbalance`.
    contrasts = _contrasts(groups)
    width = contrasts.shape[1]
    imbalance = np.average(contrasts, axis=0, weights=np.add(group_rows, 1), keepdims=True) * (groups > 1)

    lower, upper = np.triu_indices(size, 1)
    blocks = [(own_kind, own_variable, own_variable, group) for group in range(groups)]
    if groups > 1:
        blocks.append((SHARED, lower, upper, 0))  # type: ignore[arg-type]
    blocks.append((GATED, lower.repeat(width), upper.repeat(width), np.tile(np.arange(width), len(lower))))  # type: ignore[arg-type]
    kind, first, second, part = np.hstack([np.broadcast_arrays(*block) for block in blocks])
    return Layout(
        p=p,
        q=size - p,
        groups=groups,
        width=width,
        per_group=len(own_kind),
        first_gated=len(kind) - width * len(lower),
        order=order,
        categories=categories,
        baselines=baselines,
        first_threshold=np.cumsum([0, *thresholds]),
        contrasts=contrasts - imbalance,
        imbalance=imbalance,
        kind=kind,
        first=first,
        second=second,
        part=part,
    )


def _contrasts(groups: int) -> Matrix:
    """Helmert contrasts, scaled so that any two groups differ by one slab's worth: ∓½ for two groups."""
    if groups == 1:
        return np.ones((1, 1))
    later = np.arange(1, groups)
    helmert = np.eye(groups)[:, 1:] * later - np.triu(np.ones((groups, groups - 1)))
    return helmert / np.sqrt(2 * later * (later + 1))


@inline
def pair_index(layout: Layout, s: int, t: int) -> int:
    s, t = min(s, t), max(s, t)
    return s * (2 * (layout.p + layout.q) - s - 3) // 2 + t - 1


@inline
def gated_slot(layout: Layout, s: int, t: int) -> int:
    """The first slot behind the indicator of a pair."""
    return layout.first_gated + layout.width * pair_index(layout, s, t)


@inline
def shared_slot(layout: Layout, s: int, t: int) -> int:
    return layout.groups * layout.per_group + pair_index(layout, s, t)


@inline
def diagonal_slot(layout: Layout, group: int, variable: int) -> int:
    return (group + 1) * layout.per_group - layout.q + variable - layout.p


@kernel
def threshold_basis(layout: Layout, s: int, coefficient: int, category: int) -> float:
    """How much one of a variable's coefficients adds to the threshold of a category."""
    if layout.baselines[s] < 0:
        return 1.0 if category == coefficient + 1 else 0.0
    distance = float(category - layout.baselines[s])
    return distance if coefficient == 0 else distance * distance
