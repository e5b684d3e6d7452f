"""Gibbs sampling of the discrete field, many independent states at once so that every loop vectorises."""

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Indices, Matrix, Scores, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import add_scaled
from edgewise.model.discrete.pseudolikelihood import category_sums

LANES = 256


class Simulator(Struct):
    categories: Indices
    centers: Vector
    thresholds: Matrix
    coupling: Matrix
    counter: int = 0  # of the random numbers, so that setting it seeds them
    counts: Matrix  # sums over the states tallied
    products: Matrix  # below the diagonal
    rest: Vector
    odds: Vector
    work: Matrix


def make_simulator(categories: Indices, centers: Vector, thresholds: Matrix, coupling: Matrix, seed: int) -> Simulator:
    return Simulator(
        categories=categories,
        centers=centers,
        thresholds=thresholds,
        coupling=coupling,
        counter=seed,
        counts=np.zeros_like(thresholds),
        products=np.zeros_like(coupling),
        rest=aligned_zeros((LANES,)),
        odds=np.zeros(thresholds.shape[1]),
        work=aligned_zeros((3, LANES)),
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
    """Move `scores`, which is variables × `LANES`."""
    for _ in range(sweeps):
        for s in range(len(scores)):
            _draw_variable(simulator, scores, s)
        for s in range(len(scores) if tallying else 0):
            _tally_variable(simulator, scores, s)


@kernel
def _draw_variable(simulator: Simulator, scores: Scores, s: int) -> None:
    rest, own, size, counter = simulator.rest, scores[s], simulator.categories[s], simulator.counter
    rest[:] = 0.0
    for t in range(len(scores)):
        if simulator.coupling[s, t] != 0:
            add_scaled(rest, 2 * simulator.coupling[s, t], scores[t])
    category_sums(simulator.thresholds[s, :size], rest, simulator.odds, simulator.work)
    z, remaining, lowest = simulator.work[0], simulator.work[1], np.float32(-simulator.centers[s])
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
    for c in range(simulator.categories[s]):
        score, count = np.float32(c - simulator.centers[s]), np.float32(0.0)
        for i in range(len(own)):
            count += np.float32(1.0) if own[i] == score else np.float32(0.0)
        simulator.counts[s, c] += count
    for t in range(s):
        other, product = scores[t], np.float32(0.0)
        for i in range(len(own)):
            product += own[i] * other[i]
        simulator.products[s, t] += product
