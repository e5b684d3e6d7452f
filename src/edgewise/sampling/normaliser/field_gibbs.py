"""Gibbs sampling of the discrete field: many states at once and in float32, so that every loop vectorises."""

import math

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.lanes import WIDTH, load, store, zeros
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Scores, Struct, aligned_zeros
from edgewise.kernels.vector import add_scaled
from edgewise.model.discrete.coding import Coding

LANES = 256
Lane = NDArray[np.float32]  # one score in each of them
_POWER_SERIES = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))


class Simulator(Struct):
    """Its parameters are in bits, not nats, since powers of 2 are the cheaper."""

    coding: Coding
    thresholds: Scores
    degrees: Indices  # by score
    partners: IndexMatrix
    couplings: Scores  # twice those with its partners
    counter: int = 0  # of the random numbers, so that setting it seeds them
    counts: Matrix  # of each category, over the states recorded
    expected: Matrix  # the same sums of its probability given the other variables
    odds: Scores  # category × lane, and a row to work in


def make_simulator(coding: Coding, thresholds: Matrix, coupling: Matrix, seed: int) -> Simulator:
    partners = np.argsort(coupling == 0, axis=1, kind="stable")
    return Simulator(
        coding=coding,
        thresholds=(thresholds / math.log(2)).astype(np.float32),
        degrees=np.count_nonzero(coupling, axis=1),
        partners=partners,
        couplings=(np.take_along_axis(coupling, partners, axis=1) * (2 / math.log(2))).astype(np.float32),
        counter=seed,
        counts=np.zeros_like(thresholds),
        expected=np.zeros_like(thresholds),
        odds=aligned_zeros((thresholds.shape[1] + 1, LANES), np.float32),
    )


@inline
def _power_of_two(x: np.float32) -> np.float32:
    """To float32's precision, for x up to 0, in arithmetic alone."""
    bounded = x if x > np.float32(-100) else np.float32(-100)
    whole = np.floor(bounded + np.float32(0.5))
    series = np.float32(0)
    for coefficient in _POWER_SERIES:
        series = series * (bounded - whole) + coefficient
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@inline
def _uniform(counter: int) -> np.float32:
    """SplitMix64 (Steele, Lea and Flood 2014). A Generator's draws are calls, which would not vectorise."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int32(bits >> np.uint64(33))) * np.float32(2.0**-31)


@kernel
def sweep_field(simulator: Simulator, scores: Scores, sweeps: int) -> None:
    """Move `scores`, which is scores × `LANES`."""
    coding = simulator.coding
    for _ in range(sweeps):
        for s in range(len(scores)):
            if s == coding.head[s]:
                _find_odds(simulator, scores, s)
                _draw_variable(simulator, scores, s)


@kernel
def record_sweeps(simulator: Simulator, scores: Scores, states: Scores, residuals: Scores) -> None:
    """Fill `states` with `scores` after each sweep, and `residuals` with those less their conditional means."""
    for start in range(0, states.shape[1], LANES):
        sweep_field(simulator, scores, 1)
        for s in range(len(scores)):
            if s == simulator.coding.head[s]:
                _find_odds(simulator, scores, s)
                _tally_variable(simulator, scores, s)
            _record_score(simulator, scores[s], s, states[s, start:], residuals[s, start:])


def sweep_together(simulator: Simulator, first: Scores, second: Scores, sweeps: int) -> None:
    """Move two sets of states with the same random numbers, so that they meet once they forget where they began."""
    counter = simulator.counter
    for scores in (first, second):
        simulator.counter = counter
        sweep_field(simulator, scores, sweeps)


@kernel
def _find_odds(simulator: Simulator, scores: Scores, head: int) -> None:
    """Of each category given the other variables, against the likeliest."""
    coding, odds, size = simulator.coding, simulator.odds, simulator.coding.categories[head]
    for s in range(head, coding.stop[head]):
        partners, couplings = simulator.partners[s], simulator.couplings[s]
        for start in range(0, LANES, WIDTH):
            rest = zeros()
            for k in range(simulator.degrees[s]):
                rest += load(scores[np.uint64(partners[k])], start) * couplings[k]
            for c in range(size):
                before = zeros() + simulator.thresholds[head, c] if s == head else load(odds[c], start)
                store(odds[c], start, before + rest * coding.levels[s, c])
    peak = odds[size]
    for i in range(len(peak)):
        peak[i] = odds[0, i]
    for own in odds[1:size]:
        for i in range(len(peak)):
            peak[i] = own[i] if own[i] > peak[i] else peak[i]
    for own in odds[:size]:
        for i in range(len(peak)):
            own[i] = _power_of_two(own[i] - peak[i])


@kernel
def _draw_variable(simulator: Simulator, scores: Scores, head: int) -> None:
    coding, odds, size, counter = simulator.coding, simulator.odds, simulator.coding.categories[head], simulator.counter
    for start in range(0, LANES, WIDTH):  # the odds become running sums
        running = zeros()
        for c in range(size):
            running += load(odds[c], start)
            store(odds[c], start, running)
    point, whole = odds[size], odds[size - 1]
    for i in range(len(point)):
        point[i] = whole[i] * _uniform(counter + i)
    for s in range(head, coding.stop[head]):
        own = scores[s]
        own[:] = np.float32(coding.levels[s, 0])
        for c in range(1, size):
            below, level = odds[c - 1], np.float32(coding.levels[s, c])
            for i in range(len(own)):
                own[i] = level if point[i] > below[i] else own[i]
    simulator.counter += LANES


@kernel
def _tally_variable(simulator: Simulator, scores: Scores, head: int) -> None:
    """The odds become probabilities."""
    own, odds, size = scores[head], simulator.odds, simulator.coding.categories[head]
    scale = odds[size]
    scale[:] = 0.0
    for row in odds[:size]:
        add_scaled(scale, np.float32(1), row)
    for i in range(len(scale)):
        scale[i] = np.float32(1) / scale[i]
    for c in range(size):
        row, level, count, expected = (
            odds[c],
            np.float32(simulator.coding.levels[head, c]),
            np.float32(0),
            np.float32(0),
        )
        for i in range(len(own)):
            row[i] *= scale[i]
            expected += row[i]
            count += np.float32(1) if own[i] == level else np.float32(0)
        simulator.counts[head, c] += count
        simulator.expected[head, c] += expected


@inline
def _record_score(simulator: Simulator, own: Lane, s: int, state: Lane, residual: Lane) -> None:
    coding = simulator.coding
    for start in range(0, LANES, WIDTH):
        left = load(own, start)
        store(state, start, left)
        for c in range(coding.categories[coding.head[s]]):
            left += load(simulator.odds[c], start) * -coding.levels[s, c]
        store(residual, start, left)
