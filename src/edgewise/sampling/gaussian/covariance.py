"""Σ = Θ⁻¹ for a sampler that changes it by outer products, and reads only a few rows between changes.

A dense Σ takes the outer products several at a time, at a cost of q² each. For a large sparse Θ it is much cheaper
never to hold all of Σ: Θ is factorised again every few dozen columns, and a row is solved for when it is read.
The choice, like every constant here, affects only speed.
"""

from edgewise.kernels.inverse import Inverse, add_term, drop_steps, invert_negated, make_inverse, take_steps, update_row
from edgewise.kernels.jit import kernel, pasted
from edgewise.kernels.sparse_factor import (
    SparseFactor,
    add_entry,
    factorise,
    inverse_row,
    list_entries,
    log_determinant,
    make_sparse_factor,
)
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector, aligned_zeros, whole_lines

CACHED_VARIABLES = 250  # up to which a dense Σ stays in the processor's cache, and is the quicker
LARGEST_CORE = 0.4  # as a share of the variables
CACHED_TERMS, UNCACHED_TERMS = 12, 32  # that a dense Σ takes at a time
UNSOLVED = -1  # as a row's count of terms taken


class Covariance(Struct):
    saved = ("matrix", "variances", "log_det", "is_sparse")

    precision: Matrix  # Θ, which the sampler keeps in step
    inverse: Inverse
    matrix: Matrix  # that of `inverse`, whose other fields hold nothing between sweeps
    variances: Vector  # the diagonal, always up to date
    log_det: float = 0.0  # of Θ
    factor: SparseFactor
    is_sparse: bool = False
    most_terms: int  # that wait for a sparse Θ to be factorised again


def make_covariance(precision: Matrix, terms_a_column: int) -> Covariance:
    """It holds nothing until `restart`."""
    q = len(precision)
    large, most_terms = q > CACHED_VARIABLES, UNCACHED_TERMS + q // 20
    inverse = make_inverse(q, (most_terms + terms_a_column if large else CACHED_TERMS) // 2 + 1)
    return Covariance(
        precision=precision,
        inverse=inverse,
        matrix=inverse.matrix,
        variances=aligned_zeros((whole_lines(q),)),
        factor=make_sparse_factor(q * large, int(LARGEST_CORE * q) * large),
        most_terms=most_terms,
    )


@kernel
def restart(covariance: Covariance) -> None:
    """Find everything again from Θ, which also wipes out rounding error."""
    covariance.is_sparse = len(covariance.factor.pivots) > 0
    if covariance.is_sparse:
        start_sweep(covariance)
    else:
        _invert_densely(covariance)
    covariance.log_det = log_determinant(covariance.factor) if covariance.is_sparse else covariance.inverse.log_det
    for i in range(len(covariance.precision)):
        covariance.variances[i] = row_of(covariance, i)[i]


@kernel
def start_sweep(covariance: Covariance) -> None:
    if covariance.is_sparse:
        list_entries(covariance.factor, covariance.precision)
        _factorise(covariance)


@kernel
def end_column(covariance: Covariance, j: int, neighbours: Indices) -> None:
    """Σ and Θ agree again."""
    if covariance.is_sparse:
        for i in neighbours:
            add_entry(covariance.factor, i, j)
        if covariance.inverse.count >= covariance.most_terms:
            _factorise(covariance)


@kernel
def end_sweep(covariance: Covariance) -> None:
    if not covariance.is_sparse:
        take_steps(covariance.inverse)


@pasted
def row_of(covariance: Covariance, i: int) -> Vector:
    _bring_up_to_date(covariance, i)
    return covariance.matrix[i]


@kernel
def add_outer(covariance: Covariance, vector: Vector, factor: float) -> None:
    """Add `factor` × `vector` × `vector`ᵀ."""
    variances, inverse = covariance.variances, covariance.inverse
    for k in range(len(variances)):
        variances[k] += factor * vector[k] * vector[k]
    if inverse.count == UNCACHED_TERMS and not covariance.is_sparse:
        take_steps(inverse)
    add_term(inverse, vector[: len(variances)], factor)


@kernel
def _bring_up_to_date(covariance: Covariance, i: int) -> None:
    if covariance.inverse.taken[i] == UNSOLVED:
        inverse_row(covariance.factor, i, covariance.matrix[i])
        covariance.inverse.taken[i] = 0
    update_row(covariance.inverse, i)


@kernel
def _factorise(covariance: Covariance) -> None:
    covariance.is_sparse = factorise(covariance.factor, covariance.precision)
    if covariance.is_sparse:
        drop_steps(covariance.inverse)
        covariance.inverse.taken[:] = UNSOLVED
    else:
        _invert_densely(covariance)


@kernel
def _invert_densely(covariance: Covariance) -> None:
    for i, row in enumerate(covariance.precision):
        for k in range(len(row)):
            covariance.matrix[i, k] = -row[k]
    invert_negated(covariance.inverse)
