"""Splitting one set of compared groups in two, and merging two into one.

Moving a group at a time, two large sets take about as many sweeps to merge as there are groups. Here two groups are
picked at random. If they share a weight, the second gets a new one, and the rest of their set choose sides in turn. If
they do not, the second's whole set takes the first's weight. Each move is the other's reverse.
"""

import math

from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.vector import sigmoid, softplus
from edgewise.model.gradient import slope
from edgewise.model.layout import first_equal
from edgewise.model.priors.density import slab_precision
from edgewise.sampling.adaptation.guide import slot_curvature
from edgewise.sampling.moves.destinations import Destinations, choose_movers, try_weights
from edgewise.sampling.moves.edge_moves import MEAN, PRECISION, VALUE, log_birth_density

# These affect only speed.
SPLIT_SHARE = 0.25  # of the chances to split that are taken, since most would fail
ZERO_SHARE = 0.25  # of the new weights, where no group has zero yet


@kernel
def propose_split_or_merge(state: Destinations, rng: Generator) -> float:
    """Returns the log of the whole acceptance ratio. The caller settles the trial."""
    groups, values, newton = state.flips.model.layout.groups, state.weights.values, state.flips.newton
    stayer = int(rng.random() * groups)
    leaver = (stayer + 1 + int(rng.random() * (groups - 1))) % groups
    is_split = values[0, stayer] == values[0, leaver]
    if is_split and rng.random() >= SPLIT_SHARE:
        return -math.inf
    _aim(state, stayer, leaver, groups ** rng.random() / 2)
    log_ratio = -_log_partition(state)
    if is_split:
        to_zero = not _has_zero(state) and rng.random() < ZERO_SHARE
        for k in range(state.weights.count):
            drawn = newton[k, MEAN] + rng.standard_normal() / math.sqrt(newton[k, PRECISION])
            newton[k, VALUE] = 0.0 if to_zero else drawn
        log_ratio -= _log_split(state, stayer, leaver, True, rng)
    else:
        choose_movers(state, leaver, True)
        for k in range(state.weights.count):
            newton[k, VALUE] = values[k, leaver]
    for k in range(state.weights.count):
        for group in state.movers[: state.mover_count]:
            values[k, group] = newton[k, VALUE] if is_split else newton[k, MEAN]
    log_ratio += _log_partition(state) + try_weights(state)
    if not is_split and log_ratio > -math.inf:
        log_ratio += _log_split(state, stayer, leaver, False, rng)
    return log_ratio


@kernel
def _aim(state: Destinations, stayer: int, leaver: int, groups_worth: float) -> None:
    """Put in `newton` the Normal of a new weight: about the stayer's, and as tight as so many groups would make it."""
    flips, weights, layout = state.flips, state.weights, state.flips.model.layout
    for k in range(weights.count):
        slot = weights.first + k * layout.groups + leaver
        of_slab = slab_precision(flips.model.prior, layout.first[slot], layout.second[slot], False)
        flips.newton[k, MEAN] = weights.values[k, stayer]
        flips.newton[k, PRECISION] = groups_worth * slot_curvature(flips.guide, flips.model, slot) + of_slab


@kernel
def _log_split(state: Destinations, stayer: int, leaver: int, drawing: bool, rng: Generator) -> float:
    """The log density of proposing that `movers` leave their set for the weight in `newton`. `drawing` picks them."""
    newton, values = state.flips.newton[: state.weights.count], state.weights.values[0]
    log_density = math.log(SPLIT_SHARE)
    if newton[0, VALUE] == 0:
        log_density += math.log(ZERO_SHARE)
    else:
        log_density += log_birth_density(newton) + math.log(1 if _has_zero(state) else 1 - ZERO_SHARE)
    staying, leaving, listed = 1, 1, 0
    for group in range(len(values)):
        leaves = group == leaver
        if values[group] == values[stayer] and group != stayer and group != leaver:
            log_odds = math.log(leaving / staying) + _predicted_gain(state, group)
            is_listed = listed < state.mover_count and state.movers[listed] == group
            leaves = rng.random() < sigmoid(log_odds) if drawing else is_listed
            log_density -= softplus(-log_odds if leaves else log_odds)
            staying, leaving = staying + (not leaves), leaving + leaves
        if leaves:
            state.movers[listed] = group
            listed += 1
    state.mover_count = listed
    return log_density


@kernel
def _predicted_gain(state: Destinations, group: int) -> float:
    """In one group's log likelihood, if it takes the new weight."""
    flips, weights, gain = state.flips, state.weights, 0.0
    for k in range(weights.count):
        slot = weights.first + k * flips.model.layout.groups + group
        step = flips.newton[k, VALUE] - flips.newton[k, MEAN]
        gain += step * (slope(flips.model, slot) - 0.5 * step * slot_curvature(flips.guide, flips.model, slot))
    return gain


@kernel
def _has_zero(state: Destinations) -> bool:
    zeros = 0
    for value in state.weights.values[0]:
        zeros += value == 0
    return zeros > 0


@kernel
def _log_partition(state: Destinations) -> float:
    """The log prior of the pair's sets, up to a constant."""
    values, sets, log_prior = state.weights.values[0], 0, 0.0
    for group in range(len(values)):
        if first_equal(values, group) == group:
            size = 0
            for value in values[group:]:
                size += value == values[group]
            sets, log_prior = sets + 1, log_prior + math.lgamma(size)
    table = state.flips.model.prior.log_partitions
    return log_prior + table[sets, int(_has_zero(state))] + state.log_odds * (sets > 1)
