"""Proposing a new weight for some of the compared groups on one pair.

The movers are one group, or a whole set. They can go to another set's weight, to zero, or to a weight of their own. A
quadratic through the current state predicts the odds of each, as it does for an edge of a single network.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Struct, Vector
from edgewise.kernels.vector import draw_index, sigmoid, softmax
from edgewise.model.density import trial
from edgewise.model.gradient import slope
from edgewise.model.partition import PairWeights, make_pair_weights, write_weights
from edgewise.model.priors.density import slab_precision
from edgewise.sampling.adaptation.guide import slot_curvature
from edgewise.sampling.moves.edge_moves import MEAN, PRECISION, VALUE, Flips, log_birth_density

SAME, DIFFERENT, EITHER = range(3)  # what the pair may become
EVEN_SHARE = 0.03  # of the choice among destinations, so that a poor prediction shuts none out. It affects only speed


class Destinations(Struct):
    """Numbered by the sets of the groups that stay, then zero if none of those is zero, and then a new weight."""

    flips: Flips
    weights: PairWeights
    log_odds: float = 0.0  # that the pair differs
    movers: Indices
    mover_count: int = 0
    sets: int = 0  # of the groups that stay
    leaders: Indices  # a group in each
    sizes: Indices
    current: int = 0  # where the movers are
    log_priors: Vector  # exact, up to a constant
    log_fits: Vector  # predicted
    chances: Vector  # of being proposed
    leaving: float = 0.0  # the predicted probability of all that can be proposed


def make_destinations(flips: Flips) -> Destinations:
    groups = flips.model.layout.groups
    return Destinations(
        flips=flips,
        weights=make_pair_weights(flips.model.layout),
        **{name: np.zeros(groups, np.int64) for name in ("movers", "leaders", "sizes")},
        **{name: np.zeros(groups + 2) for name in ("log_priors", "log_fits", "chances")},
    )


@kernel
def choose_movers(state: Destinations, mover: int, with_set: bool) -> None:
    values = state.weights.values[0]
    state.mover_count = state.sets = 0
    has_zero, joined = False, -1
    for group, value in enumerate(values):
        if group == mover or (with_set and value == values[mover]):
            state.movers[state.mover_count] = group
            state.mover_count += 1
            continue
        place = 0
        while place < state.sets and values[state.leaders[place]] != value:
            place += 1
        if place == state.sets:
            state.leaders[place], state.sizes[place] = group, 0
            state.sets += 1
        state.sizes[place] += 1
        has_zero |= value == 0
        joined = place if value == values[mover] else joined

    sets, table = state.sets, state.flips.model.prior.log_partitions
    state.current = joined if joined >= 0 else sets if values[mover] == 0 else sets + 1
    joining, opening = state.log_odds * (sets > 1), state.log_odds * (sets > 0)
    for place in range(sets):  # whole sets do not merge, since no move splits them
        state.log_priors[place] = joining + table[sets, int(has_zero)] + math.log(0 if with_set else state.sizes[place])
    state.log_priors[sets] = -math.inf if has_zero else opening + table[sets + 1, 1]
    state.log_priors[sets + 1] = opening + table[sets + 1, int(has_zero)]


@kernel
def predict_destinations(state: Destinations, allowed: int) -> None:
    """Fill in `chances` and `leaving`, which is 0 if there is nowhere to go. A new weight's Normal goes to `newton`."""
    _predict_fits(state)
    sets, chances, open_count = state.sets, state.chances[: state.sets + 2], 0
    for place in range(sets + 2):
        is_open = _is_open(state, place, allowed)
        chances[place] = state.log_priors[place] + state.log_fits[place] if is_open else -math.inf
        open_count += is_open
    state.leaving = 0.0
    if open_count:
        log_leaving = softmax(chances) - state.log_priors[state.current] - state.log_fits[state.current]
        state.leaving = sigmoid(min(max(log_leaving, -600.0), 600.0))
    for place in range(sets + 2):
        is_open = _is_open(state, place, allowed)
        chances[place] = (1 - EVEN_SHARE) * chances[place] + EVEN_SHARE / open_count if is_open else 0.0


@kernel
def _is_open(state: Destinations, place: int, allowed: int) -> bool:
    outcome = DIFFERENT if state.sets + (place >= state.sets) > 1 else SAME
    return place != state.current and state.log_priors[place] > -math.inf and allowed in (outcome, EITHER)


@kernel
def _predict_fits(state: Destinations) -> None:
    model, weights, newton, sets = state.flips.model, state.weights, state.flips.newton, state.sets
    layout, fits = model.layout, state.log_fits
    fits[: sets + 2] = 0.0
    for k in range(weights.count):
        first, values = weights.first + k * layout.groups, weights.values[k]
        curvature = movers_curvature(state, k)
        linear, centre = curvature * values[state.movers[0]], 0.0
        for group in state.movers[: state.mover_count]:
            linear += slope(model, first + group)
        for place, group in enumerate(state.leaders[:sets]):
            fits[place] += values[group] * (linear - 0.5 * curvature * values[group])
            centre += values[group] / sets
        # The slabs count as Normals: a new weight's lies about the mean of the others.
        of_mean = slab_precision(model.prior, layout.first[first], layout.second[first], True)
        of_new = slab_precision(model.prior, layout.first[first], layout.second[first], sets == 0)
        precision, pull = curvature + of_new, linear + of_new * centre
        newton[k, MEAN], newton[k, PRECISION] = pull / precision, precision
        fits[sets] += 0.5 * (math.log(of_new / of_mean) - (of_new - of_mean) * centre**2)
        fits[sets + 1] += 0.5 * (math.log(of_new / precision) + pull**2 / precision - of_new * centre**2)


@kernel
def movers_curvature(state: Destinations, k: int) -> float:
    """Of the likelihood, in the pair's weight number k."""
    flips, result = state.flips, 0.0
    for group in state.movers[: state.mover_count]:
        result += slot_curvature(flips.guide, flips.model, state.weights.first + k * flips.model.layout.groups + group)
    return result


@kernel
def propose_destination(state: Destinations, allowed_back: int, rng: Generator) -> float:
    """Move as predicted last, predict the way back, and return the model's trial.

    The ratios of the partitions' priors and of the proposals are added to `flips.log_proposal`.
    """
    flips, origin, new = state.flips, state.current, state.sets + 1
    values, newton = state.weights.values, flips.newton[: state.weights.count]
    state.current = draw_index(state.chances[: new + 1], rng.random())
    flips.log_proposal += state.log_priors[state.current] - state.log_priors[origin]
    flips.log_proposal -= math.log(state.chances[state.current])
    for k in range(len(newton)):
        newton[k, VALUE] = values[k, state.movers[0]]  # the weight that dies, unless one is born
        value = values[k, state.leaders[state.current]] if state.current < state.sets else 0.0
        if state.current == new:
            value = newton[k, VALUE] = newton[k, MEAN] + rng.standard_normal() / math.sqrt(newton[k, PRECISION])
        for group in state.movers[: state.mover_count]:
            values[k, group] = value
    if state.current == new:
        flips.log_proposal -= log_birth_density(newton)
    log_ratio = try_weights(state)
    if log_ratio > -math.inf:
        predict_destinations(state, allowed_back)
        flips.log_proposal += math.log(state.chances[origin])
        if origin == new:
            flips.log_proposal += log_birth_density(newton)
    return log_ratio


@kernel
def try_weights(state: Destinations) -> float:
    write_weights(state.weights, state.flips.model)
    return trial(state.flips.model)
