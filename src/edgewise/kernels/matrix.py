"""Positive-definite matrices, in place. LAPACK's routines would allocate, and defeat the compile cache."""

import math

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.vector import add_scaled, dot


@kernel
def cholesky(matrix: Matrix, lower: Matrix, size: int) -> bool:
    """Factor the leading block of `matrix` into `lower`. False if it is not positive definite."""
    for i in range(size):
        row = lower[i]
        for j in range(i):
            row[j] = (matrix[i, j] - dot(row[:j], lower[j])) / lower[j, j]
        pivot = matrix[i, i] - dot(row[:i], row)
        if not pivot > 0:
            return False
        row[i] = math.sqrt(pivot)
    return True


@kernel
def extend_inverse(lower: Matrix, inverse: Matrix, j: int) -> None:
    """Add column j to the inverse of Φ = `lower`ᵀ, by the recursion for a bordered triangular matrix."""
    inverse[j, j] = 1 / lower[j, j]
    for i in range(j):
        inverse[i, j] = -dot(inverse[i, i:j], lower[j, i:j]) * inverse[j, j]


@kernel
def invert(matrix: Matrix, inverse: Matrix, lower: Matrix) -> float:
    """Fill `inverse` and return log det `matrix`, or −∞ if it is not positive definite."""
    size = len(matrix)
    if not cholesky(matrix, lower, size):
        return -math.inf
    log_det = 0.0
    for j in range(size):
        extend_inverse(lower, inverse, j)
        log_det += 2 * math.log(lower[j, j])
    for i in range(size):  # Σ = Φ⁻¹Φ⁻ᵀ, where each entry overwrites one that is no longer needed
        for j in range(i, size):
            inverse[i, j] = inverse[j, i] = dot(inverse[i, j:], inverse[j, j:])
    return log_det


@kernel
def replace_column(precision: Matrix, covariance: Matrix, j: int, gap: float, work: Matrix) -> float:
    """Bring Σ up to date after a change to column j of Θ, and return the change in log det Θ.

    One Sherman-Morrison-Woodbury step takes the old column out of Σ, leaving C = (Θ without j)⁻¹, and one puts
    the new column θ in. `gap` is its Schur complement Θ_jj − θᵀCθ. If given, it sets Θ_jj; if NaN, Θ_jj sets it.
    Nothing changes, and the result is −∞, where Θ would not be positive definite.
    """
    old, new, column = work[0], work[1], precision[j]
    variance = covariance[j, j]
    new[:] = 0.0
    for i in range(len(column)):
        old[i] = covariance[j, i]
        if i != j and column[i] != 0:
            add_scaled(new, column[i], covariance[i])
    add_scaled(new, -new[j] / variance, old)
    new[j] = 0.0
    explained = dot(new, column)
    if math.isnan(gap):
        gap = column[j] - explained
    else:
        column[j] = gap + explained
    if not gap > 0:
        return -math.inf
    new[j] = -1.0
    for i in range(len(column)):
        _add_two(covariance[i], -old[i] / variance, old, new[i] / gap, new)
    return math.log(gap * variance)


@kernel
def _add_two(target: Vector, a: float, first: Vector, b: float, second: Vector) -> None:
    for i in range(len(target)):
        target[i] += a * first[i] + b * second[i]
