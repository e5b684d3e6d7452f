"""The discrete field's normaliser as a weighted sum over states: every state, or an importance sample of them.

These loops are bound by memory, so states and their shares are float32. Each state's energy is summed in float64:
its rounding errors average out over the states, where one in the normaliser would be multiplied by the rows.
"""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Scores, Struct, Vector, aligned, whole_lines
from edgewise.kernels.vector import add_scaled, copy, exp, total

TILE = 2048  # states whose partial sums stay in the fastest cache


class States(Struct):
    """What depends on the parameters stands twice, so that a trial leaves the kept side as it was."""

    saved = ("scores", "base", "sizes", "count_offset", "pair_offset", "least_effective", "energy", "shares")

    scores: Scores  # variables × states
    base: Vector  # log weight of each state where all parameters are zero
    sizes: Vector  # 1 / the simulated states that each one is worth, for the effective size
    # What a long simulation adds to the sample's expected category shares and products of scores:
    count_offset: Matrix
    pair_offset: Matrix
    least_effective: float = 0.0  # below this effective size the sample says nothing, and the density is zero
    effective: float = 0.0
    energy: Matrix  # side × state
    shares: Scores  # of the normaliser
    kept: int = 0
    live: int = 0
    work: Scores


def make_states(scores: Scores | Matrix, base: Vector, worth: Vector, categories: int) -> States:
    p, count = len(scores), whole_lines(len(base))
    state = np.resize(np.arange(len(base)), count)  # the first few stand twice, and split their weight
    copies = np.bincount(state)[state]
    return States(
        scores=aligned(scores[:, state].astype(np.float32)),
        base=aligned(base[state] - np.log(copies)),
        sizes=aligned(copies / worth[state]),
        count_offset=np.zeros((p, categories)),
        pair_offset=np.zeros((p, p)),
        energy=aligned(np.zeros((2, count))),
        shares=aligned(np.zeros((2, count), np.float32)),
        work=aligned(np.zeros((2, TILE), np.float32)),
    )


def all_states(categories: Indices, centers: Vector) -> States:
    codes = np.indices(tuple(categories)).reshape(len(categories), -1)
    count = codes.shape[1]
    return make_states(codes - centers[:, None], np.zeros(count), np.ones(count), categories.max())


@kernel
def start_energy(states: States, fresh: bool) -> None:
    states.live = 1 - states.kept
    copy(states.energy[states.live], states.base if fresh else states.energy[states.kept])


@kernel
def add_energy(states: States, s: int, threshold_changes: Vector, changes: Vector, center: float) -> None:
    """Add the changes to one variable's thresholds, and to its couplings with the variables before it.

    The changes are rounded to float32 in place, so that the caller's linear term can match them exactly.
    """
    if not (_round(threshold_changes) | _round(changes)):
        return
    for start in range(0, len(states.base), TILE):
        own, energy = states.scores[s, start : start + TILE], states.energy[states.live, start : start + TILE]
        rest, alone = states.work[0, : len(own)], states.work[1, : len(own)]
        for i in range(len(own)):
            rest[i] = alone[i] = 0.0
        for c in range(len(threshold_changes)):
            change, score = np.float32(threshold_changes[c]), np.float32(c - center)
            for i in range(len(own) if change else 0):
                alone[i] += change if own[i] == score else np.float32(0.0)
        for t in range(len(changes)):
            if changes[t] != 0:
                add_scaled(rest, np.float32(2 * changes[t]), states.scores[t, start:])
        for i in range(len(own)):
            energy[i] += alone[i] + float(own[i]) * rest[i]


@kernel
def _round(values: Vector) -> bool:
    """Round to float32, and say whether any value is nonzero."""
    nonzero = False
    for i in range(len(values)):
        values[i] = np.float32(values[i])
        nonzero |= values[i] != 0
    return nonzero


@kernel
def log_normaliser(states: States) -> float:
    energy, shares, sizes = states.energy[states.live], states.shares[states.live], states.sizes
    level = total(energy) / len(energy)
    for _ in range(2):
        mass = squares = 0.0
        for i in range(len(energy)):
            share = exp(energy[i] - level)
            mass += share
            squares += share * share * sizes[i]
            shares[i] = share
        if mass < 1e30:  # or else float32 overflowed, which the right level mends
            break
        level += math.log(mass)
    scale = np.float32(1 / mass)
    for i in range(len(shares)):
        shares[i] = (
            shares[i] * scale if shares[i] * scale > np.float32(1e-25) else np.float32(0.0)
        )  # denormals are slow
    states.effective = mass * mass / squares
    return level + math.log(mass) if states.effective >= states.least_effective else math.inf


@kernel
def expected_share(states: States, s: int, c: int, center: float) -> float:
    shares, own, score = states.shares[states.live], states.scores[s], np.float32(c - center)
    result = np.float32(0.0)
    for i in range(len(shares)):
        result += shares[i] if own[i] == score else np.float32(0.0)
    return result + states.count_offset[s, c]


@kernel
def expected_product(states: States, s: int, t: int) -> float:
    shares, own, other = states.shares[states.live], states.scores[s], states.scores[t]
    result = np.float32(0.0)
    for i in range(len(shares)):
        result += shares[i] * own[i] * other[i]
    return result + states.pair_offset[s, t]
