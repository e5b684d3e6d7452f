"""One multinomial No-U-Turn step, with the tree built by iteration, and dual averaging of its step size."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Stack, Struct, Vector
from edgewise.kernels.vector import add_scaled, copy, dot, softplus
from edgewise.sampling.moves.dynamics import Dynamics, apply_inverse_mass, draw_momentum, log_density, read_position

MAX_DEPTH = 10
TARGET_ACCEPTANCE = 0.8
DIVERGENCE = 1000.0
POSITION, PUSH, MOMENTUM, VELOCITY, SLOPE = range(5)  # the rows of a point. PUSH is the inverse mass times the slope
FIRST, FIRST_VELOCITY, LAST, LAST_VELOCITY, SUM = range(5)  # the rows of a span of points, about their momenta


class Nuts(Struct):
    saved = ("step_size", "max_depth")

    step_size: float = 0.3
    max_depth: int = MAX_DEPTH
    ends: Stack
    chosen: Matrix
    candidate: Matrix
    spans: Stack  # the tree so far, and then a stack of the parts of the subtree being built
    # About the last step:
    energy: float = 0.0
    acceptance: float = 0.0
    leapfrogs: int = 0
    depth: int = 0
    diverged: bool = False
    # Dual averaging:
    tuned_steps: int = 0
    log_anchor: float = 0.0
    shortfall: float = 0.0
    log_average: float = 0.0


def make_nuts(slots: int) -> Nuts:
    return Nuts(
        ends=np.zeros((2, 5, slots)),
        **{name: np.zeros((2, slots)) for name in ("chosen", "candidate")},
        spans=np.zeros((MAX_DEPTH + 1, 5, slots)),
    )


@kernel
def nuts_step(nuts: Nuts, dynamics: Dynamics, rng: Generator) -> None:
    """Leaves the next position, and its push, in `nuts.chosen`."""
    start, tree = nuts.ends[0], nuts.spans[0]
    read_position(dynamics, start[POSITION])
    size, value = dynamics.size, log_density(dynamics, start[POSITION], start[SLOPE])
    draw_momentum(dynamics, start[MOMENTUM], rng)
    apply_inverse_mass(dynamics, start[SLOPE], start[PUSH])
    apply_inverse_mass(dynamics, start[MOMENTUM], start[VELOCITY])
    _copy_rows(nuts.ends[1], start, size)
    _copy_rows(nuts.chosen, start, size)
    _start_span(tree, start, size)
    nuts.energy = 0.5 * dot(start[MOMENTUM, :size], start[VELOCITY]) - value
    nuts.acceptance, nuts.leapfrogs, nuts.depth, nuts.diverged = 0.0, 0, 0, False

    log_weight = 0.0
    while nuts.depth < nuts.max_depth:
        side = int(rng.random() < 0.5)
        for end in range(2):  # the tree's span runs towards the side that grows
            _copy_rows(tree[2 * end : 2 * end + 2], nuts.ends[side if end else 1 - side, MOMENTUM:], size)
        log_added = _build_subtree(nuts, dynamics, nuts.ends[side], nuts.step_size * (2 * side - 1), rng)
        nuts.depth += 1
        if log_added == -math.inf:
            break
        if math.log(rng.random()) < log_added - log_weight:
            _copy_rows(nuts.chosen, nuts.candidate, size)
        log_weight += softplus(log_added - log_weight)
        if not _join_spans(tree, nuts.spans[1], size):
            break
    nuts.acceptance /= nuts.leapfrogs


@kernel
def _build_subtree(nuts: Nuts, dynamics: Dynamics, end: Matrix, step: float, rng: Generator) -> float:
    """Double the trajectory at `end`. Returns the new points' log weight, or −∞ if they diverge or turn back."""
    size, log_weight, top = dynamics.size, -math.inf, 0
    for leaf in range(1 << nuts.depth):
        gain = nuts.energy + _leapfrog(dynamics, end, step) - 0.5 * dot(end[VELOCITY, :size], end[MOMENTUM])
        nuts.leapfrogs += 1
        if not -DIVERGENCE < gain < math.inf:
            nuts.diverged = True
            return -math.inf
        nuts.acceptance += math.exp(min(gain, 0.0))
        log_weight = gain + softplus(log_weight - gain) if leaf else gain
        if math.log(rng.random()) < gain - log_weight:
            _copy_rows(nuts.candidate, end, size)
        top += 1
        _start_span(nuts.spans[top], end, size)
        while leaf % 2:  # spans of equal length join, as digits carry in binary
            leaf, top = leaf // 2, top - 1
            if not _join_spans(nuts.spans[top], nuts.spans[top + 1], size):
                return -math.inf
    return log_weight


@kernel
def _start_span(span: Matrix, point: Matrix, size: int) -> None:
    for row in range(len(span)):
        copy(span[row, :size], point[MOMENTUM + row % 2])


@kernel
def _join_spans(left: Matrix, right: Matrix, size: int) -> bool:
    """Extend `left` by `right`. False if the whole turns back, or either does with the other's nearest point.

    With a mass matrix this good all directions share one period, and the first test alone can stride over each turn.
    """
    onward = _goes_on(left[SUM, :size], right[SUM], left[FIRST_VELOCITY], right[LAST_VELOCITY])
    onward &= _goes_on(left[SUM, :size], right[FIRST], left[FIRST_VELOCITY], right[FIRST_VELOCITY])
    onward &= _goes_on(left[LAST, :size], right[SUM], left[LAST_VELOCITY], right[LAST_VELOCITY])
    _copy_rows(left[LAST:SUM], right[LAST:SUM], size)
    add_scaled(left[SUM, :size], 1.0, right[SUM])
    return onward


@kernel
def _goes_on(momentum: Vector, more: Vector, first_velocity: Vector, last_velocity: Vector) -> bool:
    at_first = at_last = 0.0
    for i in range(len(momentum)):
        at_first += (momentum[i] + more[i]) * first_velocity[i]
        at_last += (momentum[i] + more[i]) * last_velocity[i]
    return at_first > 0 and at_last > 0


@kernel
def _leapfrog(dynamics: Dynamics, point: Matrix, step: float) -> float:
    size = dynamics.size
    _kick(point, step / 2, size)
    add_scaled(point[POSITION, :size], step, point[VELOCITY])
    value = log_density(dynamics, point[POSITION], point[SLOPE])
    apply_inverse_mass(dynamics, point[SLOPE], point[PUSH])
    _kick(point, step / 2, size)
    return value


@kernel
def _kick(point: Matrix, step: float, size: int) -> None:
    add_scaled(point[MOMENTUM, :size], step, point[SLOPE])
    add_scaled(point[VELOCITY, :size], step, point[PUSH])


@kernel
def _copy_rows(target: Matrix, source: Matrix, size: int) -> None:
    for row in range(len(target)):
        copy(target[row, :size], source[row])


@kernel
def tune_step_size(nuts: Nuts) -> None:
    """Dual averaging (Hoffman and Gelman 2014). It starts over when `tuned_steps` is set to 0."""
    if nuts.tuned_steps == 0:
        nuts.log_anchor, nuts.shortfall = math.log(max(nuts.step_size, 0.1)), 0.0
    steps = nuts.tuned_steps = nuts.tuned_steps + 1
    nuts.shortfall += (TARGET_ACCEPTANCE - nuts.acceptance - nuts.shortfall) / (steps + 10)
    log_step = nuts.log_anchor - math.sqrt(steps) * nuts.shortfall / 0.1
    nuts.log_average += (log_step - nuts.log_average) / steps**0.75
    nuts.step_size = math.exp(log_step)
