"""The inverse Σ of a matrix Θ whose columns are replaced one at a time.

One Sherman-Morrison-Woodbury step takes the old column j out of Σ, leaving C = (Θ without j)⁻¹, and one puts the new
column in. These rank-2 steps wait in a list, and a row takes them only when it is read or the list is full. So a
large Σ passes through the cache once for several steps, and a step that is dropped has cost next to nothing.
"""

import math

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.lanes import WIDTH, load, padded, store
from edgewise.kernels.matrix import invert
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import add_scaled, copy

ROWS_AT_ONCE = 8  # that share each stretch of the vectors while it is in the fastest cache


class Inverse(Struct):
    saved = ("matrix", "log_det", "count", "taken", "vectors", "factors")

    matrix: Matrix  # with zeros that fill its rows up to whole `Lanes`
    size: int  # of the leading block that is in use
    log_det: float = 0.0  # of Θ
    count: int = 0  # of waiting terms, factor × vector × vectorᵀ: two for each step
    taken: Indices  # by row
    vectors: Matrix
    factors: Vector


def make_inverse(size: int, steps: int) -> Inverse:
    return Inverse(
        matrix=aligned_zeros((size, padded(size))),
        size=size,
        taken=np.zeros(size, np.int64),
        vectors=aligned_zeros((2 * steps, padded(size))),
        factors=np.zeros(2 * steps),
    )


@kernel
def invert_anew(inverse: Inverse, precision: Matrix, lower: Matrix) -> None:
    drop_steps(inverse)
    inverse.log_det = invert(precision, inverse.matrix, lower)


@kernel
def invert_negated(inverse: Inverse) -> None:
    """Turn a `matrix` that holds −Θ into Σ, by Gauss-Jordan steps. Quicker than `invert_anew`, with no check."""
    matrix, vectors = inverse.matrix, inverse.vectors
    drop_steps(inverse)
    inverse.log_det = 0.0
    for k in range(inverse.size):
        update_row(inverse, k)
        pivot, matrix[k, k] = matrix[k, k], -1.0
        add_term(inverse, matrix[k, : inverse.size], -1 / pivot)
        matrix[k, :], matrix[: inverse.size, k], vectors[: inverse.count - 1, k] = 0.0, 0.0, 0.0
        inverse.log_det += math.log(-pivot)
    take_steps(inverse)


@inline
def entry(inverse: Inverse, i: int, k: int) -> float:
    value = inverse.matrix[i, k]
    for term in range(inverse.taken[i], inverse.count):
        value += inverse.factors[term] * inverse.vectors[term, i] * inverse.vectors[term, k]
    return value


@kernel
def update_row(inverse: Inverse, i: int) -> None:
    if inverse.taken[i] < inverse.count:
        _update_rows(inverse, i, i + 1)


@kernel
def _update_rows(inverse: Inverse, first: int, stop: int) -> None:
    matrix, vectors, factors = inverse.matrix, inverse.vectors, inverse.factors
    taken, count = inverse.taken, inverse.count
    for start in range(0, inverse.size, WIDTH):
        for i in range(np.uint64(first), np.uint64(stop)):
            row = load(matrix[i], start)
            for term in range(np.uint64(taken[i]), np.uint64(count)):
                row += load(vectors[term], start) * (factors[term] * vectors[term, i])
            store(matrix[i], start, row)
    taken[first:stop] = count


@kernel
def times_without(inverse: Inverse, j: int, vector: Vector, product: Vector) -> None:
    """Fill `product` with C × `vector`. Entry j of `vector` is ignored, and that of `product` is zero."""
    product[:] = 0.0
    for i in range(len(vector)):
        if i != j and vector[i] != 0:
            update_row(inverse, i)
            add_scaled(product, vector[i], inverse.matrix[i])
    update_row(inverse, j)
    add_scaled(product, -product[j] / inverse.matrix[j, j], inverse.matrix[j])
    product[j] = 0.0


@kernel
def replace_column(inverse: Inverse, j: int, product: Vector, gap: float) -> None:
    """Follow a new column θ, given Cθ and the Schur complement Θ_jj − θᵀCθ, which must be positive."""
    if inverse.count == len(inverse.factors):
        take_steps(inverse)
    update_row(inverse, j)
    old, term = inverse.matrix[j], inverse.count
    copy(inverse.vectors[term], old)
    copy(inverse.vectors[term + 1, : len(product)], product)
    inverse.vectors[term + 1, j] = -1.0
    inverse.factors[term], inverse.factors[term + 1] = -1 / old[j], 1 / gap
    inverse.count += 2
    inverse.log_det += math.log(gap * old[j])


@kernel
def add_term(inverse: Inverse, vector: Vector, factor: float) -> None:
    """Add `factor` × `vector` × `vector`ᵀ. The vector may be a row of Σ that is up to date."""
    if inverse.count == len(inverse.factors):
        take_steps(inverse)
    copy(inverse.vectors[inverse.count, : len(vector)], vector)
    inverse.factors[inverse.count] = factor
    inverse.count += 1


@kernel
def take_steps(inverse: Inverse) -> None:
    """Bring all of `matrix` up to date."""
    size = inverse.size
    for first in range(0, size if inverse.count else 0, ROWS_AT_ONCE):
        _update_rows(inverse, first, min(first + ROWS_AT_ONCE, size))
    drop_steps(inverse)


@kernel
def drop_steps(inverse: Inverse) -> None:
    inverse.taken[:] = inverse.count = 0
