"""Positive-definite matrices, in place. LAPACK's routines would allocate, and defeat the compile cache."""

import math

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.vector import dot


@kernel
def cholesky(matrix: Matrix, lower: Matrix, size: int) -> bool:
    """Factor the leading block of `matrix` into `lower`. False if it is not positive definite."""
    for j in range(size):  # column by column, so that the processor can overlap one entry's sum with the next
        row = lower[j, :j]
        pivot = matrix[j, j] - dot(row, row)
        if not pivot > 0:
            return False
        lower[j, j] = math.sqrt(pivot)
        scale = 1 / lower[j, j]
        for i in range(j + 1, size):
            lower[i, j] = (matrix[i, j] - dot(row, lower[i])) * scale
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
            inverse[i, j] = inverse[j, i] = dot(inverse[i, j:size], inverse[j, j:])
    return log_det


@kernel
def set_column(matrix: Matrix, j: int, values: Vector) -> None:
    """Set row and column j. Each write to the column misses the cache, so only changes are written."""
    for i in range(len(values)):
        if matrix[j, i] != values[i]:
            matrix[j, i] = matrix[i, j] = values[i]
