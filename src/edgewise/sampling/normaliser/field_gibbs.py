"""Gibbs sampling of the discrete field, many independent states at once so that every loop vectorises."""

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Matrix, Scores, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import add_scaled
from edgewise.model.discrete.coding import Coding, is_ordered
from edgewise.model.discrete.pseudolikelihood import category_sums, nominal_shares, work_rows

LANES = 256


class Simulator(Struct):
    coding: Coding
    thresholds: Matrix
    coupling: Matrix
    counter: int = 0  # of the random numbers, so that setting it seeds them
    counts: Matrix  # sums over the states tallied
    products: Matrix  # below the diagonal
    rests: Matrix  # for each score of one variable
    odds: Vector
    work: Matrix


def make_simulator(coding: Coding, thresholds: Matrix, coupling: Matrix, seed: int) -> Simulator:
    return Simulator(
        coding=coding,
        thresholds=thresholds,
        coupling=coupling,
        counter=seed,
        counts=np.zeros_like(thresholds),
        products=np.zeros_like(coupling),
        rests=aligned_zeros((work_rows(coding), LANES)),
        odds=np.zeros(thresholds.shape[1]),
        work=aligned_zeros((work_rows(coding), LANES)),
    )


@inline
def _uniform(counter: int) -> float:
    """SplitMix64 (Steele, Lea and Flood 2014). A Generator's draws are calls, which would not vectorise."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float(np.int32(bits >> np.uint64(33))) + 0.5) / 2**31


@kernel
def sweep_field(simulator: Simulator, scores: Scores, sweeps: int, tallying: bool) -> None:
    """Move `scores`, which is scores × `LANES`."""
    coding = simulator.coding
    for _ in range(sweeps):
        for s in range(len(scores)):
            rest = simulator.rests[s - coding.head[s]]
            rest[:] = 0.0
            for t in range(len(scores)):
                if simulator.coupling[s, t] != 0:
                    add_scaled(rest, 2 * simulator.coupling[s, t], scores[t])
            if is_ordered(coding, s):
                _draw_ordered(simulator, scores, s)
            elif s == coding.stop[s] - 1:
                _draw_nominal(simulator, scores, coding.head[s])
        if tallying:
            for s in range(len(scores)):
                _tally_variable(simulator, scores, s)


def sweep_together(simulator: Simulator, first: Scores, second: Scores, sweeps: int) -> None:
    """Move two sets of states with the same random numbers, so that they meet once they forget where they began."""
    counter = simulator.counter
    for scores in (first, second):
        simulator.counter = counter
        sweep_field(simulator, scores, sweeps, False)


@kernel
def _draw_nominal(simulator: Simulator, scores: Scores, head: int) -> None:
    coding, work, size, counter = simulator.coding, simulator.work, simulator.coding.categories[head], simulator.counter
    nominal_shares(coding, head, simulator.thresholds[head, :size], simulator.rests, work)
    remaining = work[size]
    for i in range(len(remaining)):
        remaining[i] = _uniform(counter + i)
    for c in range(size):  # each category is taken where the ones before it did not use up the random number
        for s in range(head, coding.stop[head]):
            own, level = scores[s], np.float32(coding.levels[s, c])
            for i in range(len(own)):
                own[i] = level if remaining[i] > 0 else own[i]
        add_scaled(remaining, -1.0, work[c])
    simulator.counter += len(remaining)


@kernel
def _draw_ordered(simulator: Simulator, scores: Scores, s: int) -> None:
    rest, own, size, counter = simulator.rests[0], scores[s], simulator.coding.categories[s], simulator.counter
    category_sums(simulator.thresholds[s, :size], rest, simulator.odds, simulator.work)
    z, remaining, lowest = simulator.work[0], simulator.work[1], np.float32(simulator.coding.levels[s, 0])
    for i in range(len(own)):
        remaining[i] *= _uniform(counter + i)
        own[i] = lowest
    for c in range(size - 1):
        odds = simulator.odds[c]
        for i in range(len(own)):
            left = remaining[i] - odds
            own[i] += np.float32(1.0) if left > 0 else np.float32(0.0)
            remaining[i] = left / z[i]
    simulator.counter += len(own)


@kernel
def _tally_variable(simulator: Simulator, scores: Scores, s: int) -> None:
    own = scores[s]
    for c in range(simulator.coding.categories[s]):
        score, count = np.float32(simulator.coding.levels[s, c]), np.float32(0.0)
        for i in range(len(own)):
            count += np.float32(1.0) if own[i] == score else np.float32(0.0)
        simulator.counts[s, c] += count
    for t in range(s):
        other, product = scores[t], np.float32(0.0)
        for i in range(len(own)):
            product += own[i] * other[i]
        simulator.products[s, t] += product
