"""Which slots can be turned on and off, and at what odds, for moves that do not know what slots stand for.

In one network those are an edge's slots. In a comparison they are the weight that all groups share, and one group's
departure from all the rest, on pairs with one weight. The odds of each depend on the others, so a move takes the slots
of only one `turn`, during which their odds stay as they are.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices
from edgewise.model.layout import SHARED, Layout, gated_slot, pair_ends, pair_index, shared_slot
from edgewise.model.model import Model
from edgewise.model.partition import would_anchor
from edgewise.model.priors.laws import log_density
from edgewise.sampling.graph_prior.odds import GraphPrior

SHARED_TURN = -1  # any other is a group's number


def switch_numbers(layout: Layout) -> Indices:
    """By slot, a number that it shares with the slots that are switched along with it, or −1 if it never is."""
    if not layout.partitioned:
        return np.append(np.full(layout.first_gated, -1), np.arange(layout.pairs).repeat(layout.lengths))
    alone, slots = np.diff(layout.first_score)[layout.variable] == 1, np.arange(len(layout.kind))
    return np.where((layout.kind >= SHARED) & alone[layout.first] & alone[layout.second], slots, -1)


@kernel
def switch_length(layout: Layout, slot: int) -> int:
    """How many slots are switched along with this one, itself included."""
    pair = pair_index(layout, *pair_ends(layout, slot))
    return 1 if layout.partitioned else layout.starts[pair + 1] - layout.starts[pair]


@kernel
def slab_at_zero(model: Model, slot: int) -> float:
    """The log density of the slab that a slot has when it is on."""
    layout, prior = model.layout, model.prior
    factor = prior.slab_factors[layout.first[slot]] * prior.slab_factors[layout.second[slot]]
    return log_density(prior.shared if layout.kind[slot] == SHARED else prior.slab, 0.0) - math.log(factor)


@kernel
def draw_turn(layout: Layout, rng: Generator) -> int:
    if not layout.partitioned or rng.random() < 0.5:
        return SHARED_TURN
    return int(rng.random() * layout.groups)


@kernel
def switch_odds(prior: GraphPrior, model: Model, slot: int, turn: int) -> float:
    """The prior odds that a slot is on, given the others. They are 0 or ∞ where it cannot be switched."""
    layout, odds = model.layout, prior.odds[pair_ends(model.layout, slot)]
    if not layout.partitioned:
        return odds
    if turn != (SHARED_TURN if layout.kind[slot] == SHARED else layout.part[slot]):
        return 0.0
    s, t, table = layout.first[slot], layout.second[slot], model.prior.log_partitions
    first = gated_slot(layout, s, t)
    for other in range(first, first + layout.groups):
        if other != slot and model.parameters[other] != 0:
            return 0.0
    if turn == SHARED_TURN:
        return math.exp(table[1, 0] - table[1, 1])
    has_zero = int(model.parameters[shared_slot(layout, s, t)] == 0)
    if not has_zero and would_anchor(layout, turn):
        return 0.0
    return odds * math.exp(table[2, has_zero] - table[1, has_zero]) / (layout.groups - 1)
