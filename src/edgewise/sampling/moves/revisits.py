"""More moves for the edges whose inclusion is slow to settle: flips with their rivals, and exchanges.

In an exchange, an absent edge takes the place of a rival. Where the data ask for one of two edges but not for both,
single flips would have to pass through a graph that fits badly. The quadratic over an edge and its rivals predicts the
odds of every such exchange at once, so only likely ones are tried.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Struct, Vector
from edgewise.kernels.vector import dot, draw_index, total
from edgewise.model.density import settle
from edgewise.model.layout import pair_ends, pair_index
from edgewise.sampling.graph_prior.odds import GraphPrior
from edgewise.sampling.moves.edge_moves import Flips, predict, propose_flip, try_flip
from edgewise.sampling.moves.rivals import MOST_RIVALS, find_rivals, whole_slope
from edgewise.sampling.moves.switches import slab_at_zero

LEAST_RIVALRY = 0.2  # the correlation of two weights, from which an exchange beats two flips. It affects only speed


class Revisits(Struct):
    saved = ("picks", "counts")

    picks: Indices  # pairs, each as often as it is revisited in an iteration
    counts: Indices  # by pair: how often that is
    slopes: Vector  # of the rivals, and last of the edge
    chances: Vector  # that each rival is proposed to give way, and last that none is


def make_revisits(pairs: int) -> Revisits:
    return Revisits(
        picks=np.zeros(0, np.int64),
        counts=np.zeros(pairs, np.int64),
        **{name: np.zeros(MOST_RIVALS + 1) for name in ("slopes", "chances")},
    )


@kernel
def revisit(state: Revisits, flips: Flips, prior: GraphPrior, rng: Generator) -> None:
    model, rivals = flips.model, flips.rivals
    for _ in range(len(state.picks)):
        slot = model.layout.starts[state.picks[int(rng.random() * len(state.picks))]]
        u, v = pair_ends(model.layout, slot)
        if rng.random() < 0.5:
            find_rivals(rivals, model, flips.guide, slot)
            try_flip(flips, u, v, math.log(prior.odds[u, v]), rng)
        elif not model.present[u, v]:
            _predict_exchanges(state, flips, prior, slot)
            chosen = draw_index(state.chances[: rivals.count + 1], rng.random())
            if chosen < rivals.count:
                log_ratio = _propose_exchange(state, flips, prior, chosen, rng)
                settle(model, math.log(rng.random()) < log_ratio)
    rivals.count = 0


@kernel
def _propose_exchange(state: Revisits, flips: Flips, prior: GraphPrior, chosen: int, rng: Generator) -> float:
    """A death and then a birth, each with its own rivals. Returns the log of the whole acceptance ratio."""
    model, rivals, layout = flips.model, flips.rivals, flips.model.layout
    leaving, entering = rivals.slots[chosen], rivals.slots[rivals.count]
    forward = _count(state, flips, entering) * state.chances[chosen] * prior.odds[pair_ends(layout, leaving)]
    flips.log_proposal = log_ratio = 0.0
    for slot in (leaving, entering):
        u, v = pair_ends(layout, slot)
        find_rivals(rivals, model, flips.guide, slot)
        predict(flips, u, v)
        log_ratio = propose_flip(flips, u, v, rng)
        if log_ratio == -math.inf:
            return -math.inf
    _predict_exchanges(state, flips, prior, leaving)
    for i in range(rivals.count):
        if rivals.slots[i] == entering:
            backward = _count(state, flips, leaving) * state.chances[i] * prior.odds[pair_ends(layout, entering)]
            return log_ratio + flips.log_proposal + math.log(backward / forward)
    return -math.inf


@kernel
def _predict_exchanges(state: Revisits, flips: Flips, prior: GraphPrior, entering: int) -> None:
    """Fill in `chances`. With the edge added, the odds of an exchange are its own odds over those of the rival."""
    rivals, covariance, chances = flips.rivals, flips.rivals.covariance, state.chances
    find_rivals(rivals, flips.model, flips.guide, entering)
    count = rivals.count
    for i in range(count + 1):
        state.slopes[i] = whole_slope(flips.model, rivals.slots[i])
    own = _log_odds(state, flips, prior, count)
    for i in range(count):
        is_close = covariance[i, count] ** 2 > LEAST_RIVALRY**2 * covariance[i, i] * covariance[count, count]
        is_eligible = is_close and _count(state, flips, rivals.slots[i]) > 0
        chances[i] = math.exp(min(own - _log_odds(state, flips, prior, i), 0.0)) if is_eligible else 0.0
    mass = total(chances[:count])
    chances[count] = max(1 - mass, 0.0)
    for i in range(count):
        chances[i] /= max(mass, 1.0)


@kernel
def _log_odds(state: Revisits, flips: Flips, prior: GraphPrior, i: int) -> float:
    """Up to a constant, that the quadratic's slot number i is on, with all its others on and integrated out."""
    model, rivals = flips.model, flips.rivals
    slot, variance = rivals.slots[i], rivals.covariance[i, i]
    mean = model.parameters[slot] + dot(state.slopes[: rivals.count + 1], rivals.covariance[i])
    odds = prior.odds[pair_ends(model.layout, slot)]
    return slab_at_zero(model, slot) + 0.5 * (math.log(odds**2 * variance) + mean**2 / variance)


@kernel
def _count(state: Revisits, flips: Flips, slot: int) -> int:
    return state.counts[pair_index(flips.model.layout, *pair_ends(flips.model.layout, slot))]
