"""Gibbs sampling of the discrete field: many states at once and in float32, so that every loop vectorises.

*Fences* can hold each state x to a part of the field: x · axis ≤ limit. A state that starts beyond one only moves
towards it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.lanes import WIDTH, load, store, zeros
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Scores, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import add_scaled, copy
from edgewise.model.discrete.coding import Coding, is_ordered

LANES = 256
Lane = NDArray[np.float32]  # one score in each of them
BITS = 1 / math.log(2)  # in a nat
MOST_BITS = 40  # by which the others may tilt a variable, for float32 to hold its odds without rescaling
LEEWAY = np.float32(1e-4)  # at a fence, or rounding could close the very category that a state is in
_POWER_SERIES = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))


class Simulator(Struct):
    """Its parameters are in bits, not nats, since powers of 2 are the cheaper."""

    coding: Coding
    thresholds: Scores
    degrees: Indices  # by score
    partners: IndexMatrix
    couplings: Scores  # twice those with its partners
    by_powers: Indices  # whether a score's odds are `base_odds` times the powers of one ratio
    base_odds: Scores
    counter: int = 0  # of the random numbers, so that setting it seeds them
    counts: Matrix  # of each category, over the states recorded
    expected: Matrix  # the same sums of its probability given the other variables
    odds: Scores  # category × lane, and a row to work in
    axes: Scores  # fence × score
    limits: Scores  # fence × lane
    room: Scores  # that is left before those


def make_simulator(coding: Coding, thresholds: Matrix, coupling: Matrix, seed: int) -> Simulator:
    p, widest = thresholds.shape
    simulator = Simulator(
        coding=coding,
        **{name: np.zeros(p, np.int64) for name in ("degrees", "by_powers")},
        **{name: np.zeros((p, widest), np.float32) for name in ("thresholds", "base_odds")},
        **{name: np.zeros((p, widest)) for name in ("counts", "expected")},
        partners=np.zeros((p, p), np.int64),
        couplings=np.zeros((p, p), np.float32),
        odds=aligned_zeros((widest + 1, LANES), np.float32),
        **{name: np.zeros((0, 0), np.float32) for name in ("axes", "limits", "room")},
    )
    aim_simulator(simulator, thresholds, coupling, seed)
    return simulator


def set_fences(simulator: Simulator, fences: Sequence[tuple[Vector, float | Vector]]) -> None:
    """Each is an axis and its limit, which may differ by lane."""
    simulator.axes = np.zeros((len(fences), len(simulator.degrees)), np.float32)
    simulator.limits, simulator.room = aligned_zeros((2, len(fences), LANES), np.float32)
    for fence, (axis, limit) in enumerate(fences):
        simulator.axes[fence], simulator.limits[fence] = axis, limit


@kernel
def aim_simulator(simulator: Simulator, thresholds: Matrix, coupling: Matrix, seed: int) -> None:
    """Start afresh, at these parameters."""
    coding, simulator.counter = simulator.coding, seed
    for s in range(len(coupling)):
        size, degree, reach, peak = coding.categories[s], 0, 0.0, -math.inf
        for t in range(len(coupling)):
            simulator.partners[s, degree], simulator.couplings[s, degree] = t, 2 * BITS * coupling[s, t]
            degree += coupling[s, t] != 0
            largest = 0.0
            for level in coding.levels[t]:
                largest = max(largest, abs(level))
            reach += 2 * BITS * abs(coupling[s, t]) * largest
        simulator.degrees[s] = degree
        simulator.by_powers[s] = is_ordered(coding, s) and reach * (size - 1) < MOST_BITS
        for c in range(size):
            peak = max(peak, thresholds[s, c])
        for c in range(size):
            simulator.thresholds[s, c] = BITS * thresholds[s, c]
            simulator.base_odds[s, c] = max(math.exp(thresholds[s, c] - peak), 4.0**-MOST_BITS)
            simulator.counts[s, c] = simulator.expected[s, c] = 0.0


@inline
def _power_of_two(x: np.float32) -> np.float32:
    """To float32's precision, for x up to 127, in arithmetic alone."""
    bounded = x if x > np.float32(-100) else np.float32(-100)
    whole = np.floor(bounded + np.float32(0.5))
    series = np.float32(0)
    for coefficient in _POWER_SERIES:
        series = series * (bounded - whole) + coefficient
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@inline
def _key(counter: int) -> np.uint32:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint32(bits >> np.uint64(32))


@inline
def _uniform(key: np.uint32, lane: int) -> np.float32:
    """The same kind of generator in 32 bits, from a random start. A Generator's calls would not vectorise."""
    bits = np.uint32(key + np.uint32(lane) * np.uint32(0x9E3779B9))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.float32(np.int32((bits ^ (bits >> np.uint32(16))) >> np.uint32(1))) * np.float32(2.0**-31)


@kernel
def sweep_field(simulator: Simulator, scores: Scores, sweeps: int) -> None:
    """Move `scores`, which is scores × `LANES`."""
    coding = simulator.coding
    for _ in range(sweeps):
        for fence in range(len(simulator.axes)):
            copy(simulator.room[fence], simulator.limits[fence])
        _add_room(simulator, scores, 0, len(scores), -1)
        for s in range(len(scores)):
            if s == coding.head[s]:
                _find_odds(simulator, scores, s)
                _add_room(simulator, scores, s, coding.stop[s], 1)
                _draw_variable(simulator, scores, s)
                _add_room(simulator, scores, s, coding.stop[s], -1)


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


@inline
def _find_odds(simulator: Simulator, scores: Scores, head: int) -> None:
    """Of each category, given the other variables."""
    if simulator.by_powers[head]:
        _odds_by_powers(simulator, scores, head)
    else:
        _odds_by_logs(simulator, scores, head)
    for fence in range(len(simulator.axes)):
        _close_categories(simulator, scores, head, fence)


@kernel
def _close_categories(simulator: Simulator, scores: Scores, head: int, fence: int) -> None:
    """Those that would take a state across the fence."""
    coding, axis, room = simulator.coding, simulator.axes[fence], simulator.room[fence]
    highest = simulator.odds[coding.categories[head]]
    for i in range(LANES):
        highest[i] = LEEWAY + _choose(room[i] > 0, room[i], np.float32(0))
    for s in range(head, coding.stop[head]):
        add_scaled(highest, axis[s], scores[s])
    for c in range(coding.categories[head]):
        height, odds = np.float32(0), simulator.odds[c]
        for s in range(head, coding.stop[head]):
            height += axis[s] * np.float32(coding.levels[s, c])
        for i in range(LANES):
            odds[i] *= np.float32(height <= highest[i])  # a choice would compile to a masked store


@kernel
def _add_room(simulator: Simulator, scores: Scores, start: int, stop: int, sign: int) -> None:
    """That which the scores from `start` to `stop` take up."""
    for fence in range(len(simulator.axes)):
        for s in range(start, stop):
            add_scaled(simulator.room[fence], np.float32(sign) * simulator.axes[fence, s], scores[s])


@inline
def _sum_rest(simulator: Simulator, scores: Scores, s: int, rests: Lane) -> None:
    """What one step in this score adds to the log density."""
    partners, couplings = simulator.partners[s], simulator.couplings[s]
    for start in range(0, LANES, WIDTH):
        rest = zeros()
        for k in range(simulator.degrees[s]):
            rest += load(scores[np.uint64(partners[k])], start) * couplings[k]
        store(rests, start, rest)


@kernel
def _odds_by_powers(simulator: Simulator, scores: Scores, s: int) -> None:
    """An ordered variable's scores are one step apart, so one exponential serves all its categories."""
    odds, size = simulator.odds, simulator.coding.categories[s]
    ratios = odds[size]
    _sum_rest(simulator, scores, s, ratios)
    for i in range(LANES):
        ratios[i] = _power_of_two(ratios[i])
    for start in range(0, LANES, WIDTH):
        power = zeros() + 1.0
        for c in range(size):
            store(odds[c], start, power * simulator.base_odds[s, c])
            power = power * load(ratios, start)


@kernel
def _odds_by_logs(simulator: Simulator, scores: Scores, head: int) -> None:
    """Against the likeliest category, so that nothing can overflow."""
    coding, odds, size = simulator.coding, simulator.odds, simulator.coding.categories[head]
    for s in range(head, coding.stop[head]):
        _sum_rest(simulator, scores, s, odds[size])
        for start in range(0, LANES, WIDTH):
            for c in range(size):
                before = zeros() + simulator.thresholds[head, c] if s == head else load(odds[c], start)
                store(odds[c], start, before + load(odds[size], start) * coding.levels[s, c])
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
    coding, odds, size = simulator.coding, simulator.odds, simulator.coding.categories[head]
    for start in range(0, LANES, WIDTH):  # the odds become running sums
        running = zeros()
        for c in range(size):
            running += load(odds[c], start)
            store(odds[c], start, running)
    point, whole, key = odds[size], odds[size - 1], _key(simulator.counter)
    for i in range(LANES):
        point[i] = whole[i] * _uniform(key, i)
    for s in range(head, coding.stop[head]):
        own, first = scores[s], np.float32(coding.levels[s, 0])
        for i in range(LANES):
            own[i] = first
        for c in range(1, size):
            below, level = odds[c - 1], np.float32(coding.levels[s, c])
            for i in range(LANES):
                own[i] = _choose(point[i] > below[i], level, own[i])
    simulator.counter += 1


@inline
def _choose(condition: bool, chosen: np.float32, otherwise: np.float32) -> np.float32:
    """By arithmetic on the bits. A plain choice compiles to a masked store, which some processors do very slowly."""
    mask = np.int32(-np.int32(condition))
    return np.int32(np.float32(chosen).view(np.int32) & mask | np.float32(otherwise).view(np.int32) & ~mask).view(
        np.float32
    )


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
