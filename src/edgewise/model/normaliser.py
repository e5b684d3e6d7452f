"""The discrete field's normaliser as a weighted sum over states: every state, or an importance sample of them."""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Scores, Stack, Struct, Vector
from edgewise.kernels.vector import copy, exp, total


class States(Struct):
    """What depends on the parameters stands twice, so that a trial leaves the kept side as it was."""

    saved = ("scores", "base", "sizes", "count_offset", "pair_offset", "least_effective", "energy")

    scores: Scores  # variables × states
    base: Vector  # log weight of each state where all parameters are zero
    sizes: Vector  # 1 / repeats, for the effective size
    # What a long simulation adds to the sample's expected category shares and products of scores:
    count_offset: Matrix
    pair_offset: Matrix
    least_effective: float = 0.0  # below this effective size the sample says nothing, and the density is zero
    effective: float = 0.0
    energy: Stack  # side × (log weight, share of the normaliser) × state
    kept: int = 0
    live: int = 0


def make_states(scores: Scores, base: Vector, repeats: Vector, categories: int) -> States:
    p, count = scores.shape
    return States(
        scores=np.ascontiguousarray(scores, np.float32),
        base=base + np.log(repeats),
        sizes=1 / repeats,
        count_offset=np.zeros((p, categories)),
        pair_offset=np.zeros((p, p)),
        energy=np.zeros((2, 2, count)),
    )


def all_states(categories: Indices, centers: Vector) -> States:
    codes = np.indices(tuple(categories)).reshape(len(categories), -1)
    count = codes.shape[1]
    return make_states(codes - centers[:, None], np.zeros(count), np.ones(count), categories.max())


@kernel
def start_energy(states: States, fresh: bool) -> None:
    states.live = 1 - states.kept
    copy(states.energy[states.live, 0], states.base if fresh else states.energy[states.kept, 0])


@kernel
def add_energy(states: States, s: int, threshold_changes: Vector, changes: Vector, center: float) -> None:
    """Add the changes to one variable's thresholds, and to its couplings with the variables before it."""
    energy, own = states.energy[states.live, 0], states.scores[s]
    for c in range(len(threshold_changes)):
        change, score = threshold_changes[c], np.float32(c - center)
        if change != 0:
            for i in range(len(energy)):
                energy[i] += change if own[i] == score else 0.0
    for t in range(s):
        change, other = 2 * changes[t], states.scores[t]
        if change != 0:
            for i in range(len(energy)):
                energy[i] += change * own[i] * other[i]


@kernel
def log_normaliser(states: States) -> float:
    energy, shares, sizes = states.energy[states.live, 0], states.energy[states.live, 1], states.sizes
    level = total(energy) / len(energy)
    mass = squares = 0.0
    for i in range(len(energy)):
        shares[i] = exp(energy[i] - level)
        mass += shares[i]
    for i in range(len(energy)):
        shares[i] /= mass
        squares += shares[i] * shares[i] * sizes[i]
    states.effective = 1 / squares
    if states.effective < states.least_effective:
        return math.inf
    return level + math.log(mass)


@kernel
def expected_share(states: States, s: int, c: int, center: float) -> float:
    shares, own, score = states.energy[states.live, 1], states.scores[s], np.float32(c - center)
    result = 0.0
    for i in range(len(shares)):
        result += shares[i] if own[i] == score else 0.0
    return result + states.count_offset[s, c]


@kernel
def expected_product(states: States, s: int, t: int) -> float:
    shares, own, other = states.energy[states.live, 1], states.scores[s], states.scores[t]
    result = 0.0
    for i in range(len(shares)):
        result += shares[i] * own[i] * other[i]
    return result + states.pair_offset[s, t]
