"""One column of Θ at a time, with its entries integrated out while its neighbours change.

Given C = (Θ without j)⁻¹, the column θ and its Schur complement γ = Θ_jj − θᵀCθ are independent: θ is Gaussian
with precision H = (S_jj + r)C + 1/v, and γ is Gamma. Slabs enter as mixtures of Normals. A Gamma shape other than
1 leaves a factor (γ + θᵀCθ)^(shape − 1), which is corrected for exactly by carrying the column's value along.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.active_set import ActiveSet, clear, make_active_set, probe_member, probe_outsider, toggle
from edgewise.kernels.inverse import (
    Inverse,
    entry,
    invert_anew,
    make_inverse,
    replace_column,
    times_without,
    update_row,
)
from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky, set_column
from edgewise.kernels.structs import Bytes, Matrix, Struct, Vector
from edgewise.kernels.vector import copy, dot, draw_index, total
from edgewise.model.priors.density import Prior
from edgewise.model.priors.laws import normal_mixture
from edgewise.model.spec import Spec

LARGEST_EXPONENT = 600.0  # keeps odds, and sums of them, finite
REFRESH_SWEEPS = 16  # between fresh inverses, which wipe out rounding error
CACHED_VARIABLES, WAITING_STEPS = 100, 8  # a larger Σ is slow to pass through, so it takes several steps at a time


class Columns(Struct):
    saved = ("precision", "covariance", "component", "sweeps")

    precision: Matrix
    covariance: Inverse
    scatter: Matrix  # S
    det_power: float
    shape: float
    rates: Vector
    slab_factors: Vector
    mixture: Matrix  # weights, means and variances, for an entry of Θ
    component: Bytes  # of the mixture, for each edge
    sweeps: int = 0
    j: int = 0  # the open column
    active: ActiveSet
    terms: Vector  # each component's share of the last factor
    chosen: int = 0  # the component that the last probed edge would enter with
    moved: Vector  # the column's value if that edge flipped
    explained: float = 0.0  # θᵀCθ of the column, and of `moved`, for a shape other than 1
    moved_explained: float = 0.0
    lower: Matrix
    product: Vector  # Cθ


def make_columns(spec: Spec, prior: Prior, precision: Matrix, det_power: float) -> Columns:
    q = len(precision)
    mixture = normal_mixture(spec.slab) * [[1], [-2], [4]]
    return Columns(
        precision=precision,
        covariance=make_inverse(q, WAITING_STEPS if q > CACHED_VARIABLES else 1),
        **{name: np.zeros((q, q)) for name in ("scatter", "lower")},
        det_power=det_power,
        shape=prior.shape,
        rates=prior.rates,
        slab_factors=prior.slab_factors[spec.layout.p :],
        mixture=mixture,
        component=np.full((q, q), mixture[0].argmax(), np.uint8),
        active=make_active_set(q),
        terms=np.zeros(mixture.shape[1]),
        moved=np.zeros(q),
        product=np.zeros(q),
    )


@kernel
def start_sweep(columns: Columns) -> None:
    if columns.sweeps % REFRESH_SWEEPS == 0:
        invert_anew(columns.covariance, columns.precision, columns.lower)
    columns.sweeps += 1


@kernel
def open_column(columns: Columns, j: int, present: Bytes) -> None:
    """The continuous variables are the last in `present`."""
    p = len(present) - len(columns.precision)
    columns.j = j
    clear(columns.active)
    update_row(columns.covariance, j)  # probes read its row, and those of its neighbours
    if columns.shape != 1:
        columns.explained = _explained(columns, columns.precision[j])
    for i, is_neighbour in enumerate(present[p + j, p:]):
        if is_neighbour:
            _probe_without_slab(columns, i)
            _add_slab(columns, i, columns.component[j, i], 1.0)
            toggle(columns.active, i)
            update_row(columns.covariance, i)


@kernel
def edge_factor(columns: Columns, i: int, rng: Generator) -> float:
    """The Bayes factor for i as a neighbour, given the other neighbours and the rest of Θ."""
    active, mixture, terms, j = columns.active, columns.mixture, columns.terms, columns.j
    is_member = active.place[i] >= 0
    if is_member:
        probe_member(active, i)
        columns.chosen = columns.component[j, i]
        _add_slab(columns, i, columns.chosen, -1.0)
    else:
        _probe_without_slab(columns, i)
    unit = columns.slab_factors[i] * columns.slab_factors[j]
    curvature, linear = max(active.curvature, 0.0) * unit * unit, active.linear * unit
    for k in range(len(terms)):
        mean, variance = mixture[1, k], mixture[2, k]
        shrink = 1 / (1 + variance * curvature)
        exponent = 0.5 * shrink * (variance * linear * linear + mean * (2 * linear - mean * curvature))
        terms[k] = mixture[0, k] * math.sqrt(shrink) * math.exp(min(exponent, LARGEST_EXPONENT))
    if not is_member:
        columns.chosen = draw_index(terms, rng.random()) if len(terms) > 1 else 0
    _add_slab(columns, i, columns.chosen, 1.0)
    return total(terms) * (_shape_factor(columns, i, rng) if columns.shape != 1 else 1.0)


@kernel
def flip_edge(columns: Columns, i: int) -> None:
    """Flip the edge whose factor was found last."""
    columns.component[columns.j, i] = columns.chosen
    if columns.shape != 1:
        set_column(columns.precision, columns.j, columns.moved)
        columns.explained = columns.moved_explained
    toggle(columns.active, i)
    update_row(columns.covariance, i)


@kernel
def close_column(columns: Columns, rng: Generator) -> None:
    """Draw the column given its neighbours."""
    active, j, column, drawn = columns.active, columns.j, columns.precision[columns.j], columns.moved
    noise, gap = active.link, 1 / columns.covariance.matrix[j, j]
    cholesky(active.inverse, columns.lower, active.size)
    for _ in range(1 if columns.shape == 1 else 4):
        drawn[:] = 0.0
        for a in range(active.size):
            noise[a] = rng.standard_normal()
            drawn[active.members[a]] = active.mean[a] + dot(noise[: a + 1], columns.lower[a])
        drawn_gap = (
            2 * rng.standard_gamma(columns.det_power + columns.shape) / (columns.scatter[j, j] + columns.rates[j])
        )
        if columns.shape != 1:
            ratio = (1 + _explained(columns, drawn) / drawn_gap) / (1 + _explained(columns, column) / gap)
            if rng.random() >= ratio ** (columns.shape - 1):
                continue
        set_column(columns.precision, j, drawn)
        gap = drawn_gap
    column[j] = gap + _explained(columns, column)
    replace_column(columns.covariance, j, columns.product, gap)
    if len(columns.terms) > 1:
        for i in active.members[: active.size]:
            _draw_component(columns, i, rng)


@kernel
def _probe_without_slab(columns: Columns, i: int) -> None:
    active, j, covariance = columns.active, columns.j, columns.covariance.matrix
    weight, ratio = columns.scatter[j, j] + columns.rates[j], covariance[j, i] / covariance[j, j]
    for a in range(active.size):
        member = active.members[a]
        active.link[a] = weight * (covariance[member, i] - ratio * covariance[j, member])
    variance = entry(columns.covariance, i, i)
    probe_outsider(active, weight * (variance - ratio * covariance[j, i]), -columns.scatter[j, i])


@kernel
def _add_slab(columns: Columns, i: int, component: int, sign: float) -> None:
    unit = columns.slab_factors[i] * columns.slab_factors[columns.j]
    precision = sign / (columns.mixture[2, component] * unit * unit)
    columns.active.curvature += precision
    columns.active.linear += precision * columns.mixture[1, component] * unit


@kernel
def _draw_component(columns: Columns, i: int, rng: Generator) -> None:
    j, mixture = columns.j, columns.mixture
    value = columns.precision[j, i] / (columns.slab_factors[i] * columns.slab_factors[j])
    for k in range(len(columns.terms)):
        exponent = -0.5 * (value - mixture[1, k]) ** 2 / mixture[2, k]
        columns.terms[k] = mixture[0, k] * math.exp(exponent) / math.sqrt(mixture[2, k])
    columns.component[j, i] = columns.component[i, j] = draw_index(columns.terms, rng.random())


@kernel
def _shape_factor(columns: Columns, i: int, rng: Generator) -> float:
    """Slide the column to where edge i has flipped, and compare Θ_jj^(shape − 1) with the edge and without."""
    active, column, moved = columns.active, columns.precision[columns.j], columns.moved
    is_member, step = active.place[i] >= 0, -column[i]
    if not is_member:
        step = active.linear / active.curvature + rng.standard_normal() / math.sqrt(active.curvature)
    copy(moved, column)
    for a in range(active.size):
        moved[active.members[a]] += step * active.direction[a]
    moved[i] = 0.0 if is_member else step
    gap = 1 / columns.covariance.matrix[columns.j, columns.j]
    columns.moved_explained = _explained(columns, moved)
    ratio = (gap + columns.moved_explained) / (gap + columns.explained)
    return ratio ** (1 - columns.shape if is_member else columns.shape - 1)


@kernel
def _explained(columns: Columns, column: Vector) -> float:
    """θᵀCθ."""
    times_without(columns.covariance, columns.j, column, columns.product)
    return dot(columns.product, column)
