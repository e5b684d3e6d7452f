"""The swap move over subsets of a fixed size, and its use on graphs with a fixed number of edges."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel, merged
from edgewise.kernels.structs import Indices, Struct
from edgewise.model.density import settle
from edgewise.model.model import Model
from edgewise.sampling.edge_moves import Flips, predict, propose_flip
from edgewise.sampling.record import Record
from edgewise.sampling.subset import pick_swap
from edgewise.sampling.twins import Twins, close_twins, flip_twins, normaliser_ratio, open_twins


class Swaps(Struct):
    order: Indices  # pairs, the present ones first
    since: Indices  # the step up to which each pair's state is tallied


def make_swaps(pairs: int) -> Swaps:
    return Swaps(order=np.zeros(pairs, np.int64), since=np.zeros(pairs, np.int64))


@merged
def swap_sweep(swaps: Swaps, flips: Flips, twins: Twins, record: Record, rng: Generator) -> None:
    """As many swaps as there are pairs. The tally is the mean over every step, so inclusion sums to the count."""
    model, order, steps = flips.model, swaps.order, len(swaps.order)
    count = 0
    for pair in range(steps):
        order[pair], swaps.since[pair] = pair, 0
        if model.present[_ends(model, pair)]:
            order[pair], order[count] = order[count], pair
            count += 1
    for j in range(model.layout.q):
        open_twins(twins, j, model.present)
        close_twins(twins, rng)
    for step in range(steps if 0 < count < steps else 0):
        leave, enter = pick_swap(count, steps, rng)
        acceptance = _propose_swap(flips, twins, order[leave], order[enter], rng)
        for state, pair in enumerate((order[enter], order[leave])):
            record.masses[pair, state] += (step + 1 - swaps.since[pair] - acceptance) / steps
            record.masses[pair, 1 - state] += acceptance / steps
            swaps.since[pair] = step + 1
        accepted = rng.random() < acceptance
        if not accepted:
            for entry in range(model.journal.flip_count - 1, -1, -1):
                s, t = model.journal.flips[entry, 0], model.journal.flips[entry, 1]
                _flip_in_twins(model, twins, s, t, rng)
                model.present[s, t] = model.present[t, s] = 1 - model.present[s, t]
            model.journal.flip_count = 0
        settle(model, accepted)
        if accepted:
            order[leave], order[enter] = order[enter], order[leave]
    for place, pair in enumerate(order):
        record.masses[pair, 1 if place < count else 0] += (steps - swaps.since[pair]) / steps


@merged
def _propose_swap(flips: Flips, twins: Twins, leave: int, enter: int, rng: Generator) -> float:
    """The probability of accepting a death followed by a birth."""
    flips.log_proposal = log_ratio = 0.0
    for pair in (leave, enter):
        s, t = _ends(flips.model, pair)
        flips.log_proposal -= _flip_in_twins(flips.model, twins, s, t, rng)
        predict(flips, s, t)
        log_ratio = propose_flip(flips, s, t, rng)
        if log_ratio == -math.inf:
            return 0.0
    return math.exp(min(log_ratio + flips.log_proposal, 0.0))


@kernel
def _flip_in_twins(model: Model, twins: Twins, s: int, t: int, rng: Generator) -> float:
    """Flip a pair in the twins, ahead of the model. Returns the change in log Z."""
    p, is_present = model.layout.p, model.present[s, t] != 0
    if s < p:
        return 0.0
    open_twins(twins, t - p, model.present)
    log_ratio = math.log(normaliser_ratio(twins, s - p, is_present, rng))
    flip_twins(twins, s - p)
    close_twins(twins, rng)
    return -log_ratio if is_present else log_ratio


@kernel
def _ends(model: Model, pair: int) -> tuple[int, int]:
    slot = model.layout.first_gated + model.layout.width * pair
    return model.layout.first[slot], model.layout.second[slot]
