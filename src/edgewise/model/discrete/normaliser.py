"""The discrete field's normaliser as a weighted sum over states: every state, or an importance sample of them.

States and their shares are float32, which halves the time. Each state's energy is summed in float64: its rounding
errors average out over the states, where one in the normaliser would be multiplied by the rows.
"""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.lanes import FOLDED, WIDTH, fold_into, load, padded, store, where_equal, zeros
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Scores, Struct, Vector, aligned, aligned_zeros
from edgewise.kernels.vector import exp, total
from edgewise.model.discrete.coding import Coding


class Terms(Struct):
    """What a trial adds to the energy, listed so that one pass over the states can apply it all."""

    count: int = 0
    variables: Indices
    # By score:
    categories: Indices
    levels: Scores  # each category's score
    thresholds: Scores
    has_thresholds: Indices
    degrees: Indices
    partners: IndexMatrix  # the variables before it whose coupling changes
    couplings: Scores  # twice those changes


class States(Struct):
    """What depends on the parameters stands twice, so that a trial leaves the kept side as it was."""

    saved = ("scores", "base", "sizes", "count_offset", "pair_offset", "least_effective", "energy", "shares")

    scores: Scores  # scores × states
    base: Vector  # log weight of each state where all parameters are zero
    sizes: Vector  # 1 / the simulated states that each one is worth, for the effective size
    # What a long simulation adds to the sample's expected category shares and products of scores:
    count_offset: Matrix
    pair_offset: Matrix
    least_effective: float = 0.0  # below this effective size the sample says nothing, and the density is zero
    effective: float = 0.0
    terms: Terms
    energy: Matrix  # side × state
    shares: Scores  # in proportion to those of the normaliser
    masses: Vector  # their sum on each side
    kept: int = 0
    live: int = 0
    # From `measure_moments`, while `measured` holds:
    measured: bool = False
    counts: Matrix
    products: Matrix  # NaN for a pair that it left out
    sums: Scores


def make_states(scores: Scores | Matrix, base: Vector, worth: Vector, coding: Coding) -> States:
    p, widest = coding.levels.shape
    state = np.resize(np.arange(len(base)), padded(len(base)))  # the first few stand twice, and split their weight
    copies = np.bincount(state)[state]
    terms = Terms(
        **{name: np.zeros(p, np.int64) for name in ("variables", "has_thresholds", "degrees")},
        categories=coding.categories,
        levels=coding.levels.astype(np.float32),
        thresholds=np.zeros((p, widest), np.float32),
        partners=np.zeros((p, p), np.int64),
        couplings=np.zeros((p, p), np.float32),
    )
    return States(
        scores=aligned(scores[:, state].astype(np.float32)),
        base=aligned(base[state] - np.log(copies)),
        sizes=aligned(copies / worth[state]),
        **{name: np.zeros((p, widest)) for name in ("count_offset", "counts")},
        **{name: np.zeros((p, p)) for name in ("pair_offset", "products")},
        terms=terms,
        energy=aligned_zeros((2, len(state))),
        shares=aligned_zeros((2, len(state)), np.float32),
        masses=np.ones(2),
        sums=aligned_zeros((p * widest + p * p // 2, FOLDED), np.float32),
    )


def all_states(coding: Coding) -> States:
    scores = coding.scores_of(coding.every_state())
    return make_states(scores, np.zeros(scores.shape[1]), np.ones(scores.shape[1]), coding)


@kernel
def add_terms(terms: Terms, s: int, threshold_changes: Vector, changes: Vector) -> None:
    """List the changes to one variable's thresholds, and to its couplings with the variables before it.

    They are rounded to float32 in place, so that the caller's linear term can match them exactly.
    """
    terms.has_thresholds[s] = terms.degrees[s] = 0
    for c in range(len(threshold_changes)):
        terms.thresholds[s, c] = threshold_changes[c] = np.float32(threshold_changes[c])
        terms.has_thresholds[s] |= threshold_changes[c] != 0
    for t in range(len(changes)):
        changes[t] = np.float32(changes[t])
        terms.partners[s, terms.degrees[s]], terms.couplings[s, terms.degrees[s]] = t, 2 * changes[t]
        terms.degrees[s] += changes[t] != 0
    if terms.has_thresholds[s] or terms.degrees[s]:
        terms.variables[terms.count] = s
        terms.count += 1


@kernel
def log_normaliser(states: States, fresh: bool) -> float:
    """Apply the listed terms to the kept side, or if `fresh` to parameters of zero."""
    states.live, states.measured = 1 - states.kept, False
    energy, shares, sizes = states.energy[states.live], states.shares[states.live], states.sizes
    _add_energy(states.terms, states.scores, states.base if fresh else states.energy[states.kept], energy)
    level = total(energy) / len(energy)
    for _ in range(2):
        mass = squares = 0.0
        for i in range(len(energy)):
            share = exp(energy[i] - level)
            mass += share
            squares += share * share * sizes[i]
            shares[i] = share if share > 1e-25 else 0.0  # denormals are slow
        if mass < 1e30:  # or else float32 overflowed, which the right level mends
            break
        level += math.log(mass)
    states.masses[states.live], states.effective = mass, mass * mass / squares
    return level + math.log(mass) if states.effective >= states.least_effective else math.inf


@kernel
def _add_energy(terms: Terms, scores: Scores, before: Vector, after: Vector) -> None:
    levels, thresholds, partners, couplings = terms.levels, terms.thresholds, terms.partners, terms.couplings
    for start in range(0, len(before), WIDTH):
        energy = load(before, start)
        for s in terms.variables[: terms.count]:
            own, alone, rest = load(scores[s], start), zeros(), zeros()
            for c in range(terms.categories[s] * terms.has_thresholds[s]):
                if thresholds[s, c] != 0:
                    alone = where_equal(own, levels[s, c], thresholds[s, c], alone)
            for k in range(terms.degrees[s]):
                rest += load(scores[np.uint64(partners[s, k])], start) * couplings[s, k]
            energy += alone + own * rest
        store(after, start, energy)
    terms.count = 0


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
            states.counts[s, c] = _mean(states, sums[row]) + states.count_offset[s, c]
            states.counts[s, 0] -= states.counts[s, c]
            row += 1
        for t in partners[s, : degrees[s]]:
            states.products[s, t] = states.products[t, s] = _mean(states, sums[row]) + states.pair_offset[s, t]
            row += 1


@kernel
def expected_product(states: States, s: int, t: int) -> float:
    if states.measured and not math.isnan(states.products[s, t]):
        return states.products[s, t]
    shares, own, other = states.shares[states.live], states.scores[s], states.scores[t]
    result = np.float32(0.0)
    for i in range(len(shares)):
        result += shares[i] * own[i] * other[i]
    return result / states.masses[states.live] + states.pair_offset[s, t]


@kernel
def measure_all_moments(states: States) -> None:
    measure_moments(states)
    for s in range(len(states.products)):
        for t in range(s):
            states.products[s, t] = expected_product(states, s, t)


@kernel
def _mean(states: States, sums: Vector) -> float:
    return total(sums) / states.masses[states.live]
