"""One column of Θ with its entries integrated out, in a form that shows every pair's evidence at once.

Given C = (Θ without j)⁻¹, a column θ under a Normal slab has density exp(bᵀθ − ½θᵀHθ), where b = −S_j and
H = (S_jj + r)C + the slab's precision. The tableau is H after the sweep operator of stepwise regression has been
applied to each neighbour. Then, of the two vectors that it keeps over all variables i,

- for an outsider, `diagonal` and `linear` give θ_i's marginal if it entered: exp(linear·θ − ½ diagonal·θ²);
- for a neighbour, −`diagonal` is θ_i's variance and `linear` its mean.

A caller opens a column, lets variables `enter` and `leave`, and closes it with a draw.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.matrix import cholesky, set_column
from edgewise.kernels.structs import Bytes, Indices, Matrix, Struct, Vector, aligned, aligned_zeros, whole_lines
from edgewise.kernels.vector import add_scaled, copy, dot
from edgewise.model.priors.density import Prior
from edgewise.sampling.gaussian.covariance import Covariance, add_outer, end_column, row_of


class Tableau(Struct):
    saved = ("covariance",)

    covariance: Covariance  # Σ, which is C while a column is open
    det_power: float
    tightness: Vector  # the slab's precision on Θ_ij is tightness[i] × tightness[j]
    totals: Vector  # S_ii + r_i
    targets: Vector  # b, which the caller fills before it opens a column
    j: int = 0
    size: int = 0
    members: Indices  # the neighbours
    rows: Matrix  # of the tableau, one for each member
    diagonal: Vector
    linear: Vector
    block: Matrix
    work: Vector


def make_tableau(prior: Prior, covariance: Covariance, det_power: float) -> Tableau:
    """With no data, until the caller sets `totals` and `targets`."""
    q, width = len(prior.rates), whole_lines(len(prior.rates))
    return Tableau(
        covariance=covariance,
        det_power=det_power,
        tightness=aligned(np.pad(1 / (2 * prior.slab.a * prior.slab_factors**2), (0, width - q))),
        totals=np.pad(prior.rates, (0, width - q)),
        members=np.zeros(q, np.int64),
        rows=aligned_zeros((q, width)),
        block=np.zeros((q, q)),
        **{name: aligned_zeros((width,)) for name in ("targets", "diagonal", "linear", "work")},
    )


@kernel
def open_tableau(tableau: Tableau, j: int, present: Bytes) -> None:
    """Take column j out of Σ, and let its neighbours enter."""
    covariance, row = tableau.covariance, row_of(tableau.covariance, j)
    covariance.log_det += math.log(row[j])
    add_outer(covariance, row, -1 / row[j])
    diagonal, variances, tightness = tableau.diagonal, covariance.variances, tableau.tightness
    tableau.j, tableau.size, variances[j] = j, 0, 0.0
    weight, own_tightness = tableau.totals[j], tightness[j]
    for i in range(len(diagonal)):
        diagonal[i] = weight * variances[i] + own_tightness * tightness[i]
    copy(tableau.linear, tableau.targets)
    for i, is_neighbour in enumerate(present[j]):
        if is_neighbour:
            enter(tableau, i)


@kernel
def enter(tableau: Tableau, i: int) -> None:
    size, members, rows = tableau.size, tableau.members, tableau.rows
    row, covariances, weight = rows[size], row_of(tableau.covariance, i), tableau.totals[tableau.j]
    for k in range(len(row)):
        row[k] = weight * covariances[k]
    for a in range(size):
        row[members[a]] = 0.0
    for a in range(size):
        add_scaled(row, -weight * covariances[members[a]], rows[a])
    slab = slab_precision(tableau, i)
    inverse, linear = 1 / (max(row[i], 0.0) + slab), tableau.linear[i]
    _eliminate(tableau, row, inverse, linear)
    for k in range(len(row)):
        row[k] *= inverse
    for a in range(size):
        rows[a, i] = row[members[a]]
    row[i] = tableau.diagonal[i] = -inverse
    tableau.linear[i], members[size], tableau.size = linear * inverse, i, size + 1


@kernel
def leave(tableau: Tableau, i: int) -> None:
    members, rows, row = tableau.members, tableau.rows, tableau.work
    place, last = _place_of(tableau, i), tableau.size - 1
    copy(row, rows[place])
    copy(rows[place], rows[last])
    members[place], tableau.size = members[last], last
    inverse, mean = 1 / row[i], tableau.linear[i]
    _eliminate(tableau, row, inverse, mean)
    for a in range(last):
        rows[a, i] = -inverse * row[members[a]]
    tableau.diagonal[i], tableau.linear[i] = -inverse, -inverse * mean


@kernel
def stretch(tableau: Tableau, i: int, factor: float) -> None:
    """Multiply a neighbour's 1 / C_ii by `factor`, by changing Θ_ii alone."""
    if factor == 1:
        return
    row, own, covariances = tableau.work, tableau.rows[_place_of(tableau, i)], row_of(tableau.covariance, i)
    slab, variance = slab_precision(tableau, i), covariances[i]
    inverse, linear = _stretching_pivot(tableau, i, factor)
    for k in range(len(row)):
        row[k] = slab * own[k]
    row[i] += 1.0
    _eliminate(tableau, row, inverse, linear)
    tableau.covariance.log_det += math.log(factor)
    tableau.covariance.precision[i, i] += (factor - 1) / variance
    add_outer(tableau.covariance, covariances, (1 / factor - 1) / variance)


@kernel
def without(tableau: Tableau, i: int, factor: float, diagonal: Vector, linear: Vector, variances: Vector) -> None:
    """Fill in what the outsiders would have after `stretch` and `leave`, at the cost of one row."""
    own, covariances, slab = (
        tableau.rows[_place_of(tableau, i)],
        row_of(tableau.covariance, i),
        slab_precision(tableau, i),
    )
    inverse, pulled = _stretching_pivot(tableau, i, factor)
    lever = 1 + slab * own[i]
    shrink, pivot = 1 - lever * slab * inverse, own[i] - lever * lever * inverse
    to_diagonal = slab * slab * inverse + shrink * shrink / pivot
    to_linear = slab * pulled * inverse + shrink * (tableau.linear[i] - lever * pulled * inverse) / pivot
    _subtract_squares(diagonal, tableau.diagonal, to_diagonal, own)
    _subtract_squares(variances, tableau.covariance.variances, (1 - 1 / factor) / covariances[i], covariances)
    copy(linear, tableau.linear)
    add_scaled(linear, -to_linear, own)


@kernel
def close_tableau(tableau: Tableau, rng: Generator) -> None:
    """Draw the column given its neighbours, and put it into Θ and Σ."""
    covariance, members, block, j = tableau.covariance, tableau.members[: tableau.size], tableau.block, tableau.j
    column, noise, product = tableau.diagonal, tableau.work, tableau.work
    for a in range(len(members)):
        for b in range(a + 1):
            block[a, b] = -tableau.rows[a, members[b]]
    cholesky(block, block, len(members))
    column[:] = 0.0
    for a, i in enumerate(members):
        noise[a] = rng.standard_normal()
        column[i] = tableau.linear[i] + dot(noise[: a + 1], block[a])
    product[:] = 0.0
    for i in members:
        add_scaled(product, column[i], row_of(covariance, i))
    gap = 2 * rng.standard_gamma(tableau.det_power + 1) / tableau.totals[j]
    column[j], product[j] = gap + dot(column, product), -1.0
    set_column(covariance.precision, j, column[: len(block)])
    covariance.log_det += math.log(gap)
    add_outer(covariance, product, 1 / gap)
    end_column(covariance, j, members)


@inline
def slab_precision(tableau: Tableau, i: int) -> float:
    return tableau.tightness[i] * tableau.tightness[tableau.j]


@inline
def _place_of(tableau: Tableau, i: int) -> int:
    place = 0
    while tableau.members[place] != i:
        place += 1
    return place


@inline
def _stretching_pivot(tableau: Tableau, i: int, factor: float) -> tuple[float, float]:
    """A stretch adds an outer product to H, as eliminating one more variable would: its 1 / pivot and `linear`."""
    slab, curvature = slab_precision(tableau, i), tableau.totals[tableau.j] * tableau.covariance.variances[i]
    inverse = (1 - factor) / (slab * (1 + slab * tableau.diagonal[i]) * (1 - factor) - curvature)
    return inverse, slab * tableau.linear[i] - tableau.targets[i]


@kernel
def _eliminate(tableau: Tableau, row: Vector, inverse: float, linear: float) -> None:
    """Subtract `row` × `row`ᵀ × `inverse` from the tableau."""
    members, rows, diagonal = tableau.members, tableau.rows, tableau.diagonal
    for a in range(tableau.size):
        add_scaled(rows[a], -inverse * row[members[a]], row)
    for k in range(len(diagonal)):
        diagonal[k] -= inverse * row[k] * row[k]
    add_scaled(tableau.linear, -inverse * linear, row)


@kernel
def _subtract_squares(target: Vector, source: Vector, factor: float, values: Vector) -> None:
    for k in range(len(target)):
        target[k] = source[k] - factor * values[k] * values[k]
