"""One multinomial No-U-Turn step, with the tree built by iteration, and dual averaging of its step size."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Stack, Struct
from edgewise.kernels.vector import add_scaled, copy, dot, softplus
from edgewise.sampling.dynamics import Dynamics, apply_inverse_mass, draw_momentum, log_density, read_position

MAX_DEPTH = 10
TARGET_ACCEPTANCE = 0.8
DIVERGENCE = 1000.0
POSITION, PUSH, MOMENTUM, VELOCITY, SLOPE = range(5)  # the rows of a point. PUSH is the inverse mass times the slope


class Nuts(Struct):
    saved = ("step_size",)

    step_size: float = 0.3
    max_depth: int = MAX_DEPTH
    ends: Stack
    chosen: Matrix
    candidate: Matrix
    momentum_sums: Matrix  # over the tree, and over the subtree being built
    checkpoints: Stack  # by level: the velocity, and the subtree's momentum sum, where the current span began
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
        **{name: np.zeros((2, slots)) for name in ("chosen", "candidate", "momentum_sums")},
        checkpoints=np.zeros((MAX_DEPTH, 2, slots)),
    )


@kernel
def nuts_step(nuts: Nuts, dynamics: Dynamics, rng: Generator) -> None:
    """Leaves the next position, and its push, in `nuts.chosen`."""
    start = nuts.ends[0]
    read_position(dynamics, start[POSITION])
    size, value = dynamics.size, log_density(dynamics, start[POSITION], start[SLOPE])
    draw_momentum(dynamics, start[MOMENTUM], rng)
    apply_inverse_mass(dynamics, start[SLOPE], start[PUSH])
    apply_inverse_mass(dynamics, start[MOMENTUM], start[VELOCITY])
    _copy_point(nuts.ends[1], start, size)
    _copy_point(nuts.chosen, start, size)
    momentum_sum = nuts.momentum_sums[0, :size]
    copy(momentum_sum, start[MOMENTUM])
    nuts.energy = 0.5 * dot(momentum_sum, start[VELOCITY]) - value
    nuts.acceptance, nuts.leapfrogs, nuts.depth, nuts.diverged = 0.0, 0, 0, False

    # With a mass matrix this good every direction has one period, and a fixed step can stride over each U-turn.
    step, log_weight = nuts.step_size * (0.85 + 0.3 * rng.random()), 0.0
    while nuts.depth < nuts.max_depth:
        forward = rng.random() < 0.5
        log_added = _build_subtree(nuts, dynamics, nuts.ends[1 if forward else 0], step if forward else -step, rng)
        nuts.depth += 1
        if log_added == -math.inf:
            break
        if math.log(rng.random()) < log_added - log_weight:
            _copy_point(nuts.chosen, nuts.candidate, size)
        log_weight += softplus(log_added - log_weight)
        add_scaled(momentum_sum, 1.0, nuts.momentum_sums[1])
        if dot(momentum_sum, nuts.ends[0, VELOCITY]) <= 0 or dot(momentum_sum, nuts.ends[1, VELOCITY]) <= 0:
            break
    nuts.acceptance /= nuts.leapfrogs


@kernel
def _build_subtree(nuts: Nuts, dynamics: Dynamics, end: Matrix, step: float, rng: Generator) -> float:
    """Double the trajectory at `end`. Returns the new points' log weight, or −∞ if they diverge or turn back."""
    size = dynamics.size
    momentum_sum, velocity, log_weight = nuts.momentum_sums[1, :size], end[VELOCITY, :size], -math.inf
    momentum_sum[:] = 0.0
    for leaf in range(1 << nuts.depth):
        gain = nuts.energy + _leapfrog(dynamics, end, step) - 0.5 * dot(velocity, end[MOMENTUM])
        nuts.leapfrogs += 1
        if not -DIVERGENCE < gain < math.inf:
            nuts.diverged = True
            return -math.inf
        nuts.acceptance += math.exp(min(gain, 0.0))
        log_weight = gain + softplus(log_weight - gain) if leaf else gain
        if math.log(rng.random()) < gain - log_weight:
            _copy_point(nuts.candidate, end, size)
        for level in range(nuts.depth):
            if leaf % (2 << level) == 0:
                copy(nuts.checkpoints[level, 0, :size], velocity)
                copy(nuts.checkpoints[level, 1, :size], momentum_sum)
        add_scaled(momentum_sum, 1.0, end[MOMENTUM])
        for level in range(nuts.depth):
            if (leaf + 1) % (2 << level) == 0:
                first, before = nuts.checkpoints[level, 0, :size], nuts.checkpoints[level, 1]
                if dot(first, momentum_sum) <= dot(first, before) or dot(velocity, momentum_sum) <= dot(
                    velocity, before
                ):
                    return -math.inf
    return log_weight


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
def _copy_point(target: Matrix, source: Matrix, size: int) -> None:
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
