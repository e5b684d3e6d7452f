"""The likelihood of the discrete variables alone: pseudo, tempered or full, behind one interface.

With y integrated out, x is a field whose interactions are M = A + UBᵀ. The diagonal of M and the linear term fold
into its thresholds. `update_field` is a trial of new parameters, which `settle_field` keeps or drops.
"""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import add_scaled, copy, dot
from edgewise.model.discrete.normaliser import (
    States,
    add_terms,
    expected_product,
    log_normaliser,
    make_states,
    measure_moments,
)
from edgewise.model.discrete.pseudolikelihood import (
    Rows,
    conditional_pair_slope,
    conditional_threshold_slopes,
    make_rows,
    update_conditional,
)
from edgewise.model.layout import Layout
from edgewise.model.network import Data, Network


class Field(Struct):
    saved = ("states",)

    full: bool  # use `states`; otherwise `rows`, raised to `power`
    power: float
    rows: Rows
    states: States
    categories: Indices
    thresholds: Matrix
    coupling: Matrix
    kept_thresholds: Matrix
    kept_coupling: Matrix
    threshold_slopes: Matrix
    log_likelihood: float = 0.0
    linear: float = 0.0  # the part of the full log likelihood that is linear in the parameters
    kept_linear: float = 0.0
    threshold_changes: Vector
    changes: Vector


def make_field(layout: Layout, scores: Matrix, centers: Vector, missing: IndexMatrix, power: float | None) -> Field:
    p, categories = layout.p, layout.categories.max(initial=1)
    full = power is None and p > 1 and len(scores) > 0
    return Field(
        full=full,
        power=power if power and p > 1 else 1.0,  # one variable's conditional is its likelihood
        rows=make_rows(scores[:0], missing[:0], categories) if full else make_rows(scores, missing, categories),
        states=make_states(np.zeros((p, 0), np.float32), np.zeros(0), np.ones(0), layout.categories, centers),
        categories=layout.categories,
        **{name: np.zeros((p, categories)) for name in ("thresholds", "kept_thresholds", "threshold_slopes")},
        **{name: np.zeros((p, p)) for name in ("coupling", "kept_coupling")},
        threshold_changes=np.zeros(categories),
        changes=np.zeros(p),
    )


@kernel
def update_field(field: Field, network: Network, induced: Matrix, data: Data, touched: Indices, fresh: bool) -> None:
    """Follow a change to the `touched` variables. If `fresh`, start from nothing and find the thresholds' slopes."""
    states, p = field.states, len(field.categories)
    field.linear = 0.0 if fresh else field.kept_linear
    for s in touched:
        _read_parameters(field, network, induced, s, data.centers[s], fresh)
        size = field.categories[s]
        if field.full:
            changes = field.threshold_changes[:size]
            add_terms(states.terms, s, changes, field.changes[:s])
            offset = dot(changes, states.count_offset[s]) + 2 * dot(field.changes[:s], states.pair_offset[s])
            field.linear += dot(changes, data.counts[s]) + 2 * dot(field.changes[:s], data.xx[s]) - data.rows * offset
        else:
            thresholds = field.thresholds[s, :size]
            update_conditional(field.rows, s, thresholds, field.changes, data.counts[s], data.centers[s], fresh)
            if fresh:
                conditional_threshold_slopes(field.rows, data.counts[s], field.threshold_slopes[s, :size])
    if field.full:
        field.log_likelihood = field.linear - data.rows * log_normaliser(states, fresh)
    else:
        field.log_likelihood = 0.0
        for s in range(p):
            field.log_likelihood += field.power * field.rows.values[field.rows.live[s], s]


@kernel
def _read_parameters(field: Field, network: Network, induced: Matrix, s: int, center: float, fresh: bool) -> None:
    """Set one variable's thresholds and couplings, and how they differ from those kept."""
    p = len(field.categories)
    if fresh:
        field.kept_thresholds[s, :] = 0.0
        field.kept_coupling[s, :] = 0.0
    for c in range(field.categories[s]):
        score = c - center
        field.thresholds[s, c] = network.thresholds[s, c] + score * (score * induced[s, s] + 2 * induced[s, p])
        field.threshold_changes[c] = field.thresholds[s, c] - field.kept_thresholds[s, c]
    coupling = field.coupling[s]
    copy(coupling, network.coupling[s])
    add_scaled(coupling, 1.0, induced[s])
    coupling[s] = 0.0
    copy(field.changes, coupling)
    add_scaled(field.changes, -1.0, field.kept_coupling[s])


@kernel
def settle_field(field: Field, touched: Indices, keep: bool) -> None:
    rows, states = field.rows, field.states
    if keep:
        states.kept, field.kept_linear = states.live, field.linear
        for s in touched:
            rows.kept[s] = rows.live[s]
            copy(field.kept_thresholds[s], field.thresholds[s])
            copy(field.kept_coupling[s], field.coupling[s])
    else:
        states.live = states.kept
        for s in touched:
            rows.live[s] = rows.kept[s]


@kernel
def pair_slope(field: Field, data: Data, s: int, t: int) -> float:
    """The slope in M_st and M_ts together."""
    if field.full:
        return 2 * (data.xx[s, t] - data.rows * expected_product(field.states, s, t))
    return field.power * conditional_pair_slope(field.rows, s, t)


@kernel
def finish_threshold_slopes(field: Field, data: Data) -> None:
    """Complete `threshold_slopes` after a fresh update."""
    if field.full:
        measure_moments(field.states)
    for s in range(len(field.categories)):
        slopes = field.threshold_slopes[s]
        slopes[0] = 0.0
        for c in range(1, field.categories[s]):
            if field.full:
                slopes[c] = data.counts[s, c] - data.rows * field.states.counts[s, c]
            else:
                slopes[c] *= field.power
            slopes[0] -= slopes[c]  # they sum to zero
