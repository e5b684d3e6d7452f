"""One pair's weights in every compared group, and the one way in which the parameter vector holds them.

Groups with equal weights form a set, and a weight of exactly 0 is no edge, so the values say all there is to say. A
group's weight is the shared slot plus its own. The shared slot is 0 if any group has no edge, and otherwise holds the
weight of the set with the most rows. So a slot that is not 0, nor tied to another, can move without changing the sets.
"""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Struct
from edgewise.model.density import change, flip
from edgewise.model.layout import Layout, first_equal, pair_ends, shared_slot
from edgewise.model.model import Model


class PairWeights(Struct):
    first: int = 0  # the pair's first gated slot
    count: int = 0  # of its weights: one, unless a variable is nominal
    values: Matrix  # weight × group. A pair's weights all have the same sets
    rows: Indices  # room to work in


def make_pair_weights(layout: Layout) -> PairWeights:
    most = layout.lengths.max() // layout.width
    return PairWeights(values=np.zeros((most, layout.groups)), rows=np.zeros(layout.groups, np.int64))


@kernel
def read_weights(weights: PairWeights, model: Model, pair: int) -> None:
    layout = model.layout
    weights.first, weights.count = layout.starts[pair], (layout.starts[pair + 1] - layout.starts[pair]) // layout.groups
    shared = shared_slot(layout, layout.first[weights.first], layout.second[weights.first])
    for k in range(weights.count):
        own = model.parameters[weights.first + k * layout.groups :]
        for group in range(layout.groups):
            weights.values[k, group] = model.parameters[shared + k] + own[group]


@kernel
def write_weights(weights: PairWeights, model: Model) -> None:
    """`change` the pair's slots to stand for `weights.values`, and `flip` its indicator if they call for that."""
    layout, anchor = model.layout, _anchor(weights, model.layout)
    shared = shared_slot(layout, layout.first[weights.first], layout.second[weights.first])
    for k in range(weights.count):
        level = weights.values[k, anchor]
        for group in range(-1, layout.groups):  # the shared slot, and then each group's
            slot = shared + k if group < 0 else weights.first + k * layout.groups + group
            value = level if group < 0 else weights.values[k, group] - level
            if value != model.parameters[slot]:
                change(model, slot, value)
    u, v = pair_ends(layout, weights.first)
    if differs(weights) != (model.present[u, v] != 0):
        flip(model, u, v)


@kernel
def differs(weights: PairWeights) -> bool:
    others = 0
    for value in weights.values[0]:
        others += value != weights.values[0, 0]
    return others > 0


@kernel
def _anchor(weights: PairWeights, layout: Layout) -> int:
    """The first group of the set whose weight the shared slot holds."""
    values, rows, anchor = weights.values[0], weights.rows, 0
    rows[:] = 0
    for group in range(layout.groups):
        if values[group] == 0:
            return group
        rows[first_equal(values, group)] += layout.group_rows[group]
    for group in range(layout.groups):
        if rows[group] > rows[anchor]:
            anchor = group
    return anchor


@kernel
def would_anchor(layout: Layout, group: int) -> bool:
    """Whether this group would hold the shared slot if it stood alone against all the others."""
    lead = 2 * layout.group_rows[group]
    for rows in layout.group_rows:
        lead -= rows
    return lead > 0 or (lead == 0 and group == 0)
