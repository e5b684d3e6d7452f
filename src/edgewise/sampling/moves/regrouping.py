"""A comparison's sweep over its pairs: which groups share a weight, and which have none."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Struct
from edgewise.kernels.vector import pick_swap
from edgewise.model.density import settle
from edgewise.model.layout import first_equal, pair_ends
from edgewise.model.partition import differs, read_weights
from edgewise.model.priors.density import slab_precision
from edgewise.sampling.graph_prior.odds import FIXED_COUNT, GraphPrior, is_free
from edgewise.sampling.moves.destinations import (
    DIFFERENT,
    EITHER,
    SAME,
    Destinations,
    choose_movers,
    make_destinations,
    movers_curvature,
    predict_destinations,
    propose_destination,
    try_weights,
)
from edgewise.sampling.moves.edge_moves import Flips, acceptances, attempt_probability
from edgewise.sampling.moves.splits import propose_split_or_merge
from edgewise.sampling.run.record import Record

# These affect only speed.
WALK_STEP = 2.4  # in SDs, the best for a random walk in one dimension
SPLITS_A_GROUP, MOST_SPLITS = 0.15, 3.0  # tries to split or merge sets, on each pair in a sweep
FIRST_GAP = 1e-6  # between the groups' weights at the start, on a pair that must differ


class Regrouping(Struct):
    destinations: Destinations
    order: Indices  # the pairs that can be swapped, those that differ first


def make_regrouping(flips: Flips) -> Regrouping:
    layout = flips.model.layout
    return Regrouping(
        destinations=make_destinations(flips), order=np.zeros(layout.pairs * layout.partitioned, np.int64)
    )


@kernel
def regrouping_sweep(regrouping: Regrouping, graph_prior: GraphPrior, record: Record, rng: Generator) -> None:
    state, model = regrouping.destinations, regrouping.destinations.flips.model
    layout, values = model.layout, state.weights.values[0]
    for pair in range(len(record.masses)):
        u, v = pair_ends(layout, layout.starts[pair])
        read_weights(state.weights, model, pair)
        if model.present[u, v] and not differs(state.weights):
            _separate(state)
        is_held = layout.is_covariate[u] or layout.is_covariate[v]  # every group keeps a weight of its own
        is_open = is_free(graph_prior.odds[u, v]) and graph_prior.kind != FIXED_COUNT
        state.log_odds = math.log(graph_prior.odds[u, v]) if is_open else 0.0
        for step in range(2 * layout.groups):  # each group alone, and then each set
            group, with_set = step % layout.groups, step >= layout.groups
            if with_set and first_equal(values, group) != group:
                continue
            choose_movers(state, group, with_set)
            before, flipping = int(model.present[u, v]), 0.0
            if not is_held and (state.mover_count > 1 or not with_set):
                flipping = _try_destination(state, pair, EITHER if is_open else DIFFERENT if before else SAME, rng)
            if not with_set:
                record.masses[pair, before] += (1 - flipping) / layout.groups
                record.masses[pair, 1 - before] += flipping / layout.groups
            elif before and layout.groups > 2 and values[group] != 0:
                _walk(state, pair, rng)
        if is_open and layout.groups > 2:
            for _ in range(int(min(layout.groups * SPLITS_A_GROUP, MOST_SPLITS) + rng.random())):
                _settle(state, pair, math.log(rng.random()) < propose_split_or_merge(state, rng))
    if graph_prior.kind == FIXED_COUNT:
        _swap_pairs(regrouping, rng)


@kernel
def _try_destination(state: Destinations, pair: int, allowed: int, rng: Generator) -> float:
    """Returns, for the record, the probability that the step changed whether the pair differs."""
    flips, model = state.flips, state.flips.model
    predict_destinations(state, allowed)
    forward = attempt_probability(flips, state.leaving)
    if not state.leaving > 0 or rng.random() >= forward:
        return 0.0
    flips.log_proposal = acceptance = flipping = 0.0
    log_ratio = propose_destination(state, allowed, rng) + flips.log_proposal
    if log_ratio > -math.inf:
        acceptance, flipping = acceptances(log_ratio, forward, attempt_probability(flips, state.leaving))
    accepted, is_flip = rng.random() < acceptance, model.journal.flip_count > 0
    _settle(state, pair, accepted)
    flips.accepted += accepted
    return flipping * is_flip


@kernel
def _walk(state: Destinations, pair: int, rng: Generator) -> None:
    """A random step of one set's weight. The other samplers move a slot at a time, which would break its ties."""
    weights, model = state.weights, state.flips.model
    s, t = model.layout.first[weights.first], model.layout.second[weights.first]
    for k in range(weights.count):
        precision = weights.count * (movers_curvature(state, k) + slab_precision(model.prior, s, t, False))
        step = WALK_STEP * rng.standard_normal() / math.sqrt(precision)
        for group in state.movers[: state.mover_count]:
            weights.values[k, group] += step
    _settle(state, pair, math.log(rng.random()) < try_weights(state))


@kernel
def _separate(state: Destinations) -> None:
    for k in range(state.weights.count):
        for group in range(state.flips.model.layout.groups):
            state.weights.values[k, group] += FIRST_GAP * (group + 1)
    settle(state.flips.model, try_weights(state) > -math.inf)


@kernel
def _swap_pairs(regrouping: Regrouping, rng: Generator) -> None:
    """With a fixed count of differences, a group rejoins the rest on one pair as a group leaves them on another."""
    state, order, flips = regrouping.destinations, regrouping.order, regrouping.destinations.flips
    count, size = _line_up(regrouping)
    if not 0 < count < size:
        return
    state.log_odds = 0.0
    for _ in range(size * flips.model.layout.groups):
        leave, enter = pick_swap(count, size, rng)
        flips.log_proposal = log_ratio = 0.0
        for pair, there, back in ((order[leave], SAME, DIFFERENT), (order[enter], DIFFERENT, SAME)):
            if log_ratio > -math.inf:
                read_weights(state.weights, flips.model, pair)
                choose_movers(state, int(rng.random() * flips.model.layout.groups), False)
                predict_destinations(state, there)
                log_ratio = propose_destination(state, back, rng) if state.leaving > 0 else -math.inf
        accepted = math.log(rng.random()) < log_ratio + flips.log_proposal
        _settle(state, order[enter], accepted)
        if accepted:
            order[leave], order[enter] = order[enter], order[leave]


@kernel
def _line_up(regrouping: Regrouping) -> tuple[int, int]:
    """Fill `order`, and return how many pairs differ and how many it holds."""
    order, model, count, size = regrouping.order, regrouping.destinations.flips.model, 0, 0
    for pair in range(len(order)):
        u, v = pair_ends(model.layout, model.layout.starts[pair])
        if not (model.layout.is_covariate[u] or model.layout.is_covariate[v]):
            order[size] = pair
            if model.present[u, v]:
                order[size], order[count] = order[count], pair
                count += 1
            size += 1
    return count, size


@kernel
def _settle(state: Destinations, pair: int, keep: bool) -> None:
    settle(state.flips.model, keep)
    read_weights(state.weights, state.flips.model, pair)
