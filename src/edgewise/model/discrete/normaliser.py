"""The discrete field's normaliser: a weighted sum over states, plus the `bulk` that stands for all the others.

The states are either all that there are, or simulated ones whose weight is too sensitive for the bulk. They and their
shares are float32, which halves the time. The sum is float64, since an error in it is multiplied by the rows.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.lanes import FOLDED, WIDTH, fold_into, load, padded, where_equal
from edgewise.kernels.structs import Indices, Matrix, Scores, Struct, Vector, aligned, aligned_zeros
from edgewise.kernels.vector import exp, total
from edgewise.model.discrete.bulk import Bulk, bulk_product, bulk_share, has_bulk, make_bulk, update_bulk
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.terms import Terms, add_energy, make_terms
from edgewise.model.discrete.wide import settle_wide


class Correction(Struct):
    """What simulation shows that the sum gets wrong."""

    saved = ("counts", "products", "thresholds", "level")

    counts: Matrix  # added to the expected shares of the categories
    products: Matrix  # and to the expected products of scores
    thresholds: Matrix  # added to those at which the sum is taken
    level: float = 0.0  # added to its log


class States(Struct):
    """What depends on the parameters stands twice, so that a trial leaves the kept side as it was."""

    saved = ("scores", "base", "sizes", "beyond", "bulk", "correction", "least_effective", "energy", "shares")

    scores: Scores  # scores × states
    base: Vector  # log weight of each state where all parameters are zero
    sizes: Vector  # 1 / the simulated states that each one is worth, for the effective size
    beyond: Indices  # the states of the field's tails, which a simulation is fenced off from
    bulk: Bulk
    correction: Correction
    least_effective: float = 0.0  # below this effective size the sample says nothing, and the density is zero
    effective: float = 0.0
    terms: Terms
    energy: Matrix  # side × state
    shares: Scores  # in proportion to those of the normaliser
    masses: Vector  # their sum on each side, with the bulk's
    bulk_shares: Vector  # of that sum
    kept: int = 0
    live: int = 0
    # From `measure_moments`, while `measured` holds:
    measured: bool = False
    counts: Matrix
    products: Matrix  # NaN for a pair that it left out
    sums: Scores


def make_states(scores: Scores | Matrix, base: Vector, worth: Vector, coding: Coding, beyond: int = 0) -> States:
    """The last so many are `beyond` the fences."""
    p, widest = coding.levels.shape
    state = np.resize(np.arange(len(base)), padded(len(base)))  # the first few stand twice, and split their weight
    copies = np.bincount(state)[state]
    return States(
        scores=aligned(scores[:, state].astype(np.float32)),
        base=aligned(base[state] - np.log(copies)),
        sizes=aligned(copies / worth[state]),
        beyond=np.flatnonzero(state >= len(base) - beyond),
        correction=Correction(
            counts=np.zeros((p, widest)), products=np.zeros((p, p)), thresholds=np.zeros((p, widest))
        ),
        counts=np.zeros((p, widest)),
        products=np.zeros((p, p)),
        terms=make_terms(coding),
        bulk=make_bulk(coding),
        energy=aligned_zeros((2, len(state))),
        shares=aligned_zeros((2, len(state)), np.float32),
        masses=np.ones(2),
        bulk_shares=np.zeros(2),
        sums=aligned_zeros((p * widest + p * p // 2, FOLDED), np.float32),
    )


def all_states(coding: Coding) -> States:
    scores = coding.scores_of(coding.every_state())
    return make_states(scores, np.zeros(scores.shape[1]), np.ones(scores.shape[1]), coding)


@contextmanager
def for_differences(states: States) -> Iterator[None]:
    """For a while, have a value at any parameters, and one so precise that small steps show its curvature."""
    propagation = states.bulk.propagation
    floor, tolerance = states.least_effective, propagation.tolerance
    states.least_effective, propagation.tolerance = 0.0, 0.01 * tolerance
    yield
    states.least_effective, propagation.tolerance = floor, tolerance


@contextmanager
def within_fences(states: States) -> Iterator[None]:
    """For a while, give the tails next to no weight."""
    kept = states.base[states.beyond]
    states.base[states.beyond] -= 100
    yield
    states.base[states.beyond] = kept


@kernel
def log_normaliser(states: States, fresh: bool) -> float:
    """Apply the listed terms to the kept side, or if `fresh` to parameters of zero."""
    states.live, states.measured = 1 - states.kept, False
    energy, shares, sizes = states.energy[states.live], states.shares[states.live], states.sizes
    add_energy(states.terms, states.scores, states.base if fresh else states.energy[states.kept], energy)
    bulk, log_bulk = states.bulk, -math.inf
    if has_bulk(bulk):
        update_bulk(bulk, states.terms, states.live, fresh)
        level = log_bulk = bulk.log_masses[states.live]
    else:
        level = total(energy) / len(energy)
    states.terms.count = 0
    for _ in range(2):
        mass = of_bulk = math.exp(log_bulk - level)
        squares = of_bulk**2 * bulk.size
        for i in range(len(energy)):
            share = exp(energy[i] - level)
            mass += share
            squares += share * share * sizes[i]
            shares[i] = share if share > 1e-25 else 0.0  # denormals are slow
        if mass < 1e30:  # or else float32 overflowed, which the right level mends
            break
        level += math.log(mass)
    states.masses[states.live], states.bulk_shares[states.live] = mass, of_bulk / mass
    states.effective = mass * mass / squares
    return level + math.log(mass) if states.effective >= states.least_effective else math.inf


@kernel
def settle_states(states: States, keep: bool) -> None:
    states.kept = states.live = states.live if keep else states.kept
    settle_wide(states.bulk.wide, keep)


@kernel
def measure_moments(states: States) -> None:
    """After a fresh trial: the expected category shares, and the products of coupled pairs, all in one pass."""
    terms, scores, sums, shares = states.terms, states.scores, states.sums, states.shares[states.live]
    levels, partners, categories, degrees = terms.levels, terms.partners, terms.categories, terms.degrees
    sums[: categories.sum() + degrees.sum()] = 0.0
    for start in range(0, len(shares), WIDTH):
        share, row = load(shares, start), 0
        for s in range(len(scores)):
            own = load(scores[s], start)
            for c in range(1, categories[s]):
                fold_into(sums[row], where_equal(own, levels[s, c], share, 0.0))
                row += 1
            weighted = share * own
            for k in range(degrees[s]):
                fold_into(sums[row], weighted * load(scores[np.uint64(partners[s, k])], start))
                row += 1
    states.products[:], states.measured, row = math.nan, True, 0
    for s in range(len(scores)):
        states.counts[s, 0] = 1.0
        for c in range(1, categories[s]):
            states.counts[s, c] = total(sums[row]) / states.masses[states.live] + states.correction.counts[s, c]
            if has_bulk(states.bulk):
                states.counts[s, c] += states.bulk_shares[states.live] * bulk_share(states.bulk, states.live, s, c)
            states.counts[s, 0] -= states.counts[s, c]
            row += 1
        for t in partners[s, : degrees[s]]:
            states.products[s, t] = states.products[t, s] = _whole_product(states, s, t, total(sums[row]))
            row += 1


@kernel
def expected_product(states: States, s: int, t: int) -> float:
    if states.measured and not math.isnan(states.products[s, t]):
        return states.products[s, t]
    shares, own, other = states.shares[states.live], states.scores[s], states.scores[t]
    result = np.float32(0.0)
    for i in range(len(shares)):
        result += shares[i] * own[i] * other[i]
    return _whole_product(states, s, t, float(result))


@kernel
def measure_all_moments(states: States) -> None:
    measure_moments(states)
    for s in range(len(states.products)):
        for t in range(s):
            states.products[s, t] = expected_product(states, s, t)


@kernel
def _whole_product(states: States, s: int, t: int, over_states: float) -> float:
    result = over_states / states.masses[states.live] + states.correction.products[s, t]
    if has_bulk(states.bulk):
        result += states.bulk_shares[states.live] * bulk_product(states.bulk, states.live, s, t)
    return result
