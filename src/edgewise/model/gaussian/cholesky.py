"""Constrained Cholesky coordinates, in which every point is a positive-definite Θ with the graph's exact zeros.

Θ = ΦᵀΦ, with Φ_jj = exp ψ_j. Given the earlier columns, the zeros confine x_j = Φ[:j, j] to a subspace: the
complement of Φ's columns at j's non-neighbours, or equally the span of Φ⁻ᵀ's columns at its neighbours.
A Givens QR of whichever set is smaller gives a rotation Q with x_j = Q f_j, where f_j is zero except in the
neighbours' rows. A matrix of coordinates holds f_j in row j, and ψ_j on the diagonal.
"""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky, extend_inverse
from edgewise.kernels.structs import Bytes, IndexMatrix, Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import LOG_2, add_scaled, copy, dot


class Cholesky(Struct):
    adjacent: Bytes  # the graph, below the diagonal
    # By column: the variables whose vectors are factored, in pivot order, and then the other earlier variables.
    order: IndexMatrix
    pivots: Indices
    by_neighbours: Indices
    factor: Matrix  # Φᵀ
    inverse: Matrix  # Φ⁻¹
    factor_bar: Matrix  # a bar marks a slope of the log density
    inverse_bar: Matrix
    work: Matrix  # one column's QR, with a vector in each column
    work_bar: Matrix
    rotations: Matrix  # cosine and sine
    rotated: IndexMatrix  # the vector that each one reduces, and the row that it clears
    angle_bar: Vector
    count: int = 0


def make_cholesky(q: int) -> Cholesky:
    return Cholesky(
        adjacent=np.full((q, q), 2, np.uint8),  # no graph, so that the first one is built
        order=np.zeros((q, q), np.int64),
        pivots=np.zeros(q, np.int64),
        by_neighbours=np.zeros(q, np.int64),
        **{name: np.zeros((q, q)) for name in ("factor", "inverse", "factor_bar", "inverse_bar", "work", "work_bar")},
        rotations=np.zeros((q * q // 4 + 1, 2)),
        rotated=np.zeros((q * q // 4 + 1, 2), np.int64),
        angle_bar=np.zeros(q * q // 4 + 1),
    )


@kernel
def set_graph(state: Cholesky, present: Bytes) -> None:
    """Rebuild the columns whose neighbours changed. The continuous variables are the last in `present`."""
    q = len(state.adjacent)
    p = len(present) - q
    for j in range(q):
        adjacent, changed, neighbours = state.adjacent[j], False, 0
        for i in range(j):
            changed |= adjacent[i] != present[p + j, p + i]
            adjacent[i] = present[p + j, p + i]
            neighbours += adjacent[i] != 0
        if not changed:
            continue
        # Each vector pivots on its own row, where it is positive, so no rotation meets (0, 0).
        side = state.by_neighbours[j] = 2 * neighbours < j
        pivot, other = 0, neighbours if side else j - neighbours
        state.pivots[j] = other
        for step in range(j):
            i = j - 1 - step if side else step
            if (adjacent[i] != 0) == side:
                state.order[j, pivot] = i
                pivot += 1
            else:
                state.order[j, other] = i
                other += 1


@kernel
def to_precision(state: Cholesky, coordinates: Matrix, precision: Matrix) -> float:
    """Fill `precision`, and return the log Jacobian."""
    factor, q = state.factor, len(precision)
    log_jacobian, earlier = q * LOG_2, 0.0
    for j in range(q):
        log_jacobian += 2 * coordinates[j, j] + (0.0 if state.by_neighbours[j] else earlier) - _triangulate(state, j)
        earlier += coordinates[j, j]
        x = factor[j]
        for i in range(j):
            x[i] = coordinates[j, i] if state.adjacent[j, i] else 0.0
        for turn in range(state.count - 1, -1, -1):
            _rotate_entries(state, j, turn, x, -1.0)
        x[j] = math.exp(coordinates[j, j])
        extend_inverse(factor, state.inverse, j)
        for i in range(j + 1):
            precision[i, j] = precision[j, i] = dot(factor[i, : i + 1], x) if i == j or state.adjacent[j, i] else 0.0
    return log_jacobian


@kernel
def to_coordinates(state: Cholesky, precision: Matrix, coordinates: Matrix) -> None:
    cholesky(precision, state.factor, len(precision))
    for j in range(len(precision)):
        _triangulate(state, j)
        copy(coordinates[j, :j], state.factor[j])
        for turn in range(state.count):
            _rotate_entries(state, j, turn, coordinates[j], 1.0)
        coordinates[j, j] = math.log(state.factor[j, j])
        extend_inverse(state.factor, state.inverse, j)


@kernel
def pull_back(state: Cholesky, slopes: Matrix) -> None:
    """Turn slopes in Θ's free entries, on and below the diagonal, into slopes in the coordinates, Jacobian included.

    It follows `to_precision`. Each column's rotations are made again, which is cheaper than keeping them all.
    """
    factor, factor_bar, q = state.factor, state.factor_bar, len(slopes)
    for j in range(q):
        factor_bar[j, :] = 0.0
        state.inverse_bar[j, :] = 0.0
        for i in range(j + 1):
            if i == j or state.adjacent[j, i]:
                add_scaled(factor_bar[j, : i + 1], slopes[j, i], factor[i])
                add_scaled(factor_bar[i, : i + 1], slopes[j, i], factor[j])
    later = 0.0  # columns whose Jacobian term holds this ψ
    for j in range(q - 1, -1, -1):
        _pull_back_inverse(state, j)
        slopes[j, j] = factor_bar[j, j] * factor[j, j] + 2 + later
        later += not state.by_neighbours[j]
        copy(slopes[j, :j], factor_bar[j])
        _pull_back_rotations(state, j, slopes[j], factor_bar[j])


@kernel
def _vector_span(state: Cholesky, j: int, k: int) -> tuple[int, int, int]:
    """The variable behind vector k of column j, and the rows in which that vector can be nonzero."""
    i = state.order[j, k]
    return (i, i, j) if state.by_neighbours[j] else (i, 0, i + 1)


@kernel
def _triangulate(state: Cholesky, j: int) -> float:
    """Make the rotations of column j, and return Σ log R_kk. With no neighbours, or no others, there are none."""
    work, size = state.work, state.pivots[j]
    vectors = state.inverse if state.by_neighbours[j] else state.factor
    for k in range(size):
        i, start, stop = _vector_span(state, j, k)
        for row in range(j):
            work[row, k] = vectors[i, row] if start <= row < stop else 0.0
    state.count, log_diagonal = 0, 0.0
    for k in range(size):
        i, start, stop = _vector_span(state, j, k)
        for row in state.order[j, size:j]:
            if start <= row < stop:
                length = math.sqrt(work[i, k] ** 2 + work[row, k] ** 2)
                cosine, sine = work[i, k] / length, work[row, k] / length
                _rotate(work[i, k:size], work[row, k:size], cosine, sine)
                state.rotations[state.count, 0], state.rotations[state.count, 1] = cosine, sine
                state.rotated[state.count, 0], state.rotated[state.count, 1] = k, row
                state.count += 1
        log_diagonal += math.log(work[i, k])
    return log_diagonal


@kernel
def _pull_back_rotations(state: Cholesky, j: int, x_bar: Vector, x: Vector) -> None:
    """Turn `x_bar` into the slope in f_j, and pass on what the turning of the basis adds. `x` is room to work in."""
    work, work_bar, size = state.work, state.work_bar, state.pivots[j]
    _triangulate(state, j)
    copy(x[:j], state.factor[j])
    for turn in range(state.count):
        i, row = state.order[j, state.rotated[turn, 0]], state.rotated[turn, 1]
        state.angle_bar[turn] = x_bar[row] * x[i] - x_bar[i] * x[row]
        _rotate_entries(state, j, turn, x, 1.0)
        _rotate_entries(state, j, turn, x_bar, 1.0)
    for row in range(j):
        work_bar[row, :size] = 0.0
    for k in range(size):
        work_bar[state.order[j, k], k] = -1 / work[state.order[j, k], k]
    for turn in range(state.count - 1, -1, -1):
        k, row = state.rotated[turn, 0], state.rotated[turn, 1]
        i, cosine, sine = state.order[j, k], state.rotations[turn, 0], state.rotations[turn, 1]
        top, bottom, top_bar, bottom_bar = (
            work[i, k:size],
            work[row, k:size],
            work_bar[i, k:size],
            work_bar[row, k:size],
        )
        angle_bar = state.angle_bar[turn] + dot(top_bar[1:], bottom[1:]) - dot(bottom_bar[1:], top[1:])
        bottom_bar[0] = angle_bar / top[0]
        _rotate(top, bottom, cosine, -sine)
        _rotate(top_bar, bottom_bar, cosine, -sine)
    vectors_bar = state.inverse_bar if state.by_neighbours[j] else state.factor_bar
    for k in range(size):
        i, start, stop = _vector_span(state, j, k)
        for row in range(start, stop):
            vectors_bar[i, row] += work_bar[row, k]


@kernel
def _pull_back_inverse(state: Cholesky, j: int) -> None:
    """The adjoint of `extend_inverse`."""
    inverse, inverse_bar, x_bar = state.inverse, state.inverse_bar, state.factor_bar[j]
    for i in range(j + 1):
        factor_of_row = -inverse_bar[i, j] * inverse[j, j]
        if factor_of_row != 0:
            add_scaled(x_bar[i : j + 1], factor_of_row, inverse[i, i:])
            add_scaled(inverse_bar[i, i:j], factor_of_row, state.factor[j, i:])


@kernel
def _rotate(top: Vector, bottom: Vector, cosine: float, sine: float) -> None:
    for i in range(len(top)):
        top[i], bottom[i] = cosine * top[i] + sine * bottom[i], cosine * bottom[i] - sine * top[i]


@kernel
def _rotate_entries(state: Cholesky, j: int, turn: int, x: Vector, direction: float) -> None:
    i, row = state.order[j, state.rotated[turn, 0]], state.rotated[turn, 1]
    _rotate(x[i : i + 1], x[row : row + 1], state.rotations[turn, 0], direction * state.rotations[turn, 1])
