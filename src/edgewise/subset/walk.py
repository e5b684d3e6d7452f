"""Which k of n correlated measurements carry a unit shift: x ~ Normal(u, Σ), u uniform over subsets of size k."""

import math

from numpy.random import Generator

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import pick_swap


class Walk(Struct):
    """A Metropolis chain over subsets."""

    k: int
    precision: Matrix  # Σ⁻¹
    slopes: Vector  # Σ⁻¹(x − u)
    order: Indices  # every measurement, with the k in the subset first
    held: Indices  # by measurement, the steps after which it was in the subset
    accepted: int = 0
    rng: Generator


@inline
def swap_log_ratio(precision: Matrix, slopes: Vector, enter: int, leave: int) -> float:
    """Log posterior ratio of swapping `leave` for `enter`, where `slopes` is Σ⁻¹(x − u)."""
    curvature = precision[enter, enter] + precision[leave, leave] - 2 * precision[enter, leave]
    return slopes[enter] - slopes[leave] - curvature / 2


@kernel
def take_steps(walk: Walk, steps: int, kept: IndexMatrix, stride: int) -> None:
    """Try `steps` swaps, and fill `kept` with the subset after every `stride`th. Only an accepted one costs O(n)."""
    k, precision, slopes, order, held = walk.k, walk.precision, walk.slopes, walk.order, walk.held
    for step in range(steps):
        inside, outside = pick_swap(k, len(order), walk.rng)
        leave, enter = order[inside], order[outside]
        if math.log(walk.rng.random()) < swap_log_ratio(precision, slopes, enter, leave):
            order[inside], order[outside] = enter, leave
            held[leave] += step  # a stay is counted by its two ends
            held[enter] -= step
            walk.accepted += 1
            left, entered = precision[leave], precision[enter]
            for i in range(len(slopes)):
                slopes[i] += left[i] - entered[i]
        if step % stride == 0 and step // stride < len(kept):
            for place in range(k):
                kept[step // stride, place] = order[place]
    for place in range(k):
        held[order[place]] += steps
