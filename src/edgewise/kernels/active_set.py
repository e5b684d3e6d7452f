"""A Gaussian exp(bᵀθ − ½θᵀHθ) held to a changing subset of its coordinates, with the rest at zero.

A probe gives the marginal of one coordinate with the members integrated out, which is what a collapsed move needs.
"""

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.jit import kernel
from edgewise.kernels.lanes import WIDTH, load, padded, store
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import add_scaled, copy, dot


class ActiveSet(Struct):
    saved = ("size", "members", "place", "inverse", "mean")

    size: int = 0
    members: Indices
    place: Indices  # of each coordinate among the members, or −1
    inverse: Matrix  # of the members' block of H
    mean: Vector
    link: Vector  # the caller's input to `probe_outsider`: H between the coordinate and each member
    # The last probe. The coordinate's marginal is exp(linear·θ − ½ curvature·θ²), and as it
    # moves by one the members' conditional mean moves by `direction`.
    curvature: float = 0.0
    linear: float = 0.0
    direction: Vector


def make_active_set(capacity: int) -> ActiveSet:
    return ActiveSet(
        members=np.zeros(capacity, np.int64),
        place=np.full(capacity, -1),
        inverse=aligned_zeros((capacity, padded(capacity))),
        **{name: aligned_zeros((padded(capacity),)) for name in ("mean", "link", "direction")},
    )


@kernel
def clear(active: ActiveSet) -> None:
    for member in active.members[: active.size]:
        active.place[member] = -1
    active.size = 0


@kernel
def probe_row(active: ActiveSet, i: int, row: NDArray[np.floating], linear: float) -> None:
    """Of coordinate i, in or out, given its `row` of H and its entry of b."""
    if active.place[i] >= 0:
        probe_member(active, i)
    else:
        for a in range(active.size):
            active.link[a] = row[active.members[a]]
        probe_outsider(active, row[i], linear)


@kernel
def probe_outsider(active: ActiveSet, curvature: float, linear: float) -> None:
    link, direction, inverse = active.link[: active.size], active.direction, active.inverse
    for start in range(0, len(link), WIDTH):
        moved = load(inverse[0], start) * -link[0]
        for a in range(1, len(link)):
            moved += load(inverse[a], start) * -link[a]
        store(direction, start, moved)
    active.curvature = curvature + dot(link, direction)
    active.linear = linear - dot(link, active.mean)


@kernel
def probe_member(active: ActiveSet, i: int) -> None:
    a = active.place[i]
    curvature = active.curvature = 1 / active.inverse[a, a]
    active.linear = active.mean[a] * curvature
    direction, row = active.direction, active.inverse[a]
    for b in range(active.size):
        direction[b] = row[b] * curvature


@kernel
def toggle(active: ActiveSet, i: int) -> None:
    """Add or remove the coordinate that was probed last."""
    inverse, a, sign = active.inverse, active.place[i], -1.0
    if a < 0:
        last, sign = active.size, 1.0
        active.members[last], active.place[i], active.mean[last], active.direction[last] = i, last, 0.0, 1.0
        active.size += 1
        for b in range(active.size):
            inverse[last, b] = inverse[b, last] = 0.0
    direction = active.direction[: active.size]
    add_scaled(active.mean[: active.size], sign * active.linear / active.curvature, direction)
    for b in range(active.size):
        add_scaled(inverse[b, : active.size], sign * direction[b] / active.curvature, direction)
    if a >= 0:
        last = active.size = active.size - 1
        active.members[a], active.mean[a] = active.members[last], active.mean[last]
        active.place[active.members[a]], active.place[i] = a, -1
        copy(inverse[a, : last + 1], inverse[last])
        for b in range(last):
            inverse[b, a] = inverse[b, last]


@kernel
def copy_active_set(target: ActiveSet, source: ActiveSet) -> None:
    clear(target)
    target.size = source.size
    for a in range(source.size):
        target.members[a], target.place[source.members[a]], target.mean[a] = source.members[a], a, source.mean[a]
        copy(target.inverse[a, : source.size], source.inverse[a])
