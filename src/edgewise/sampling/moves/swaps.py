"""The swap move over subsets of a fixed size, and its use on graphs with a fixed number of edges."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Struct, Vector
from edgewise.kernels.vector import pick_swap
from edgewise.model.density import settle
from edgewise.model.layout import pair_ends
from edgewise.model.model import Model
from edgewise.sampling.gaussian.twins import Twins, close_twins, flip_twins, normaliser_ratio, open_twins
from edgewise.sampling.moves.edge_moves import Flips, predict, propose_flip
from edgewise.sampling.run.record import Record

LEAST_ATTEMPT = 0.005
LEAST_CONTEST = 0.03  # the variance of a pair's indicator


class Swaps(Struct):
    saved = ("contested",)

    contested: Indices  # pairs that came and went in warm-up. Among all pairs, two of them would seldom meet
    order: Indices  # the pairs that are being swapped, the present ones first
    count: int = 0  # of those
    since: Indices  # the step up to which each pair's state is tallied


def make_swaps(pairs: int) -> Swaps:
    return Swaps(contested=np.zeros(0, np.int64), order=np.zeros(pairs, np.int64), since=np.zeros(pairs, np.int64))


def set_contested(swaps: Swaps, inclusion: Vector) -> None:
    swaps.contested = np.flatnonzero(inclusion * (1 - inclusion) > LEAST_CONTEST)


@kernel
def swap_sweep(swaps: Swaps, flips: Flips, twins: Twins, record: Record, rng: Generator) -> None:
    """Swaps among the contested pairs, then among all. The tally is the mean over steps, so it sums to the count."""
    model, order = flips.model, swaps.order
    for j in range(model.layout.q):
        open_twins(twins, j, model.present)
        close_twins(twins, rng)
    early = len(swaps.contested)
    size, steps = 0, early + len(order)
    swaps.since[:] = 0
    for step in range(steps):
        if step in (0, early):
            size = _line_up(swaps, model, step < early)
        if not 0 < swaps.count < size:
            continue
        leave, enter = pick_swap(swaps.count, size, rng)
        acceptance = _propose_swap(flips, twins, order[leave], order[enter], rng)
        for state, pair in enumerate((order[enter], order[leave])):
            record.masses[pair, state] += (step + 1 - swaps.since[pair] - acceptance) / steps
            record.masses[pair, 1 - state] += acceptance / steps
            swaps.since[pair] = step + 1
        if model.journal.flip_count and _settle_swap(model, twins, rng.random() < acceptance, rng):
            order[leave], order[enter] = order[enter], order[leave]
    for place, pair in enumerate(order[:size]):
        record.masses[pair, 1 if place < swaps.count else 0] += (steps - swaps.since[pair]) / steps


@kernel
def _line_up(swaps: Swaps, model: Model, only_contested: bool) -> int:
    """Fill `order`, and return how many pairs it holds."""
    order, is_covariate, size = swaps.order, model.layout.is_covariate, 0
    swaps.count = 0
    for place in range(len(swaps.contested if only_contested else order)):
        pair = order[size] = swaps.contested[place] if only_contested else place
        u, v = _ends(model, pair)
        if is_covariate[u] or is_covariate[v]:  # such an edge is always there
            continue
        if model.present[u, v]:
            order[size], order[swaps.count] = order[swaps.count], pair
            swaps.count += 1
        size += 1
    return size


@kernel
def _settle_swap(model: Model, twins: Twins, accepted: bool, rng: Generator) -> bool:
    if not accepted:
        for entry in range(model.journal.flip_count - 1, -1, -1):
            u, v = model.journal.flips[entry, 0], model.journal.flips[entry, 1]
            _flip_in_twins(model, twins, u, v, rng)
            model.present[u, v] = model.present[v, u] = 1 - model.present[u, v]
        model.journal.flip_count = 0
    settle(model, accepted)
    return accepted


@kernel
def _propose_swap(flips: Flips, twins: Twins, leave: int, enter: int, rng: Generator) -> float:
    """The probability of accepting a death followed by a birth. Most are turned down on their predictions alone."""
    forward = _attempt_probability(flips, leave, enter)
    if rng.random() >= forward:
        return 0.0
    flips.log_proposal = log_ratio = 0.0
    for pair in (leave, enter):
        u, v = _ends(flips.model, pair)
        flips.log_proposal -= _flip_in_twins(flips.model, twins, u, v, rng)
        predict(flips, u, v)
        log_ratio = propose_flip(flips, u, v, rng)
        if log_ratio == -math.inf:
            return 0.0
    return min(math.exp(log_ratio + flips.log_proposal) * _attempt_probability(flips, enter, leave) / forward, 1.0)


@kernel
def _attempt_probability(flips: Flips, leave: int, enter: int) -> float:
    gain = predict(flips, *_ends(flips.model, enter)) - predict(flips, *_ends(flips.model, leave))
    return min(LEAST_ATTEMPT + 2 * math.exp(min(gain, 0.0)), 1.0)


@kernel
def _flip_in_twins(model: Model, twins: Twins, u: int, v: int, rng: Generator) -> float:
    """Flip a pair in the twins, ahead of the model. Returns the change in log Z."""
    discrete, is_present = model.layout.discrete, model.present[u, v] != 0
    if u < discrete:
        return 0.0
    open_twins(twins, v - discrete, model.present)
    log_ratio = math.log(normaliser_ratio(twins, u - discrete, is_present, rng))
    flip_twins(twins, u - discrete)
    close_twins(twins, rng)
    return -log_ratio if is_present else log_ratio


@kernel
def _ends(model: Model, pair: int) -> tuple[int, int]:
    return pair_ends(model.layout, model.layout.starts[pair])
