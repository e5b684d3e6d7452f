"""The likelihood of the discrete variables alone: pseudo, tempered or full, behind one interface.

With y integrated out, x is a field whose interactions are M = A + UBᵀ. The linear term, and a variable's
interactions with itself, fold into its thresholds.
 `update_field` is a trial of new parameters, which `settle_field` keeps or drops.
"""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import add_scaled, copy, dot
from edgewise.model.data import Data, StartingRows
from edgewise.model.discrete.coding import Coding, is_ordered
from edgewise.model.discrete.normaliser import (
    States,
    expected_product,
    log_normaliser,
    make_states,
    measure_moments,
    settle_states,
)
from edgewise.model.discrete.pseudolikelihood import (
    Rows,
    conditional_pair_slope,
    make_rows,
    update_nominal,
    update_ordered,
    update_rest,
)
from edgewise.model.discrete.terms import add_terms
from edgewise.model.network import Network


class Field(Struct):
    saved = ("states",)

    full: bool  # use `states`; otherwise `rows`, raised to `power`
    power: float
    rows: Rows
    states: States
    coding: Coding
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


def make_field(coding: Coding, start: StartingRows, power: float | None) -> Field:
    (p, categories), several = coding.levels.shape, len(coding.heads) > 1
    full = power is None and several and len(start.scores) > 0
    return Field(
        full=full,
        power=power if power and several else 1.0,  # one variable's conditional is its likelihood
        rows=make_rows(coding, start.scores[: 0 if full else None, :p], start.weights, 0 if full else start.incomplete),
        states=make_states(np.zeros((p, 0), np.float32), np.zeros(0), np.ones(0), coding),
        coding=coding,
        **{name: np.zeros((p, categories)) for name in ("thresholds", "kept_thresholds", "threshold_slopes")},
        **{name: np.zeros((p, p)) for name in ("coupling", "kept_coupling")},
        threshold_changes=np.zeros(categories),
        changes=np.zeros(p),
    )


@kernel
def update_field(field: Field, network: Network, induced: Matrix, data: Data, touched: Indices, fresh: bool) -> None:
    """Follow a change to the `touched` variables. If `fresh`, start from nothing and find the thresholds' slopes."""
    states, correction, coding, p = field.states, field.states.correction, field.coding, len(field.coupling)
    field.linear = 0.0 if fresh else field.kept_linear
    for s in touched:
        _read_parameters(field, network, induced, s, fresh)
        size = coding.categories[s]
        if field.full:
            changes = field.threshold_changes[:size]
            add_terms(states.terms, s, changes, field.changes[:s])
            offset = dot(changes, correction.counts[s]) + 2 * dot(field.changes[:s], correction.products[s])
            field.linear += dot(changes, data.counts[s]) + 2 * dot(field.changes[:s], data.xx[s]) - data.rows * offset
        else:
            update_rest(field.rows, s, field.changes, fresh)
            head = coding.head[s]
            thresholds, slopes = field.thresholds[head, : coding.categories[head]], field.threshold_slopes[head]
            if is_ordered(coding, s):
                update_ordered(field.rows, s, thresholds, data.counts[s], -coding.levels[s, 0], slopes, fresh)
            elif s == coding.stop[s] - 1:
                update_nominal(field.rows, coding, head, thresholds, data.counts[head], slopes, fresh)
    if field.full:
        field.log_likelihood = field.linear - data.rows * (log_normaliser(states, fresh) + correction.level)
    else:
        field.log_likelihood = 0.0
        for s in range(p):
            field.log_likelihood += field.power * field.rows.values[field.rows.live[s], s]


@kernel
def _read_parameters(field: Field, network: Network, induced: Matrix, s: int, fresh: bool) -> None:
    """Set one score's thresholds and couplings, and how they differ from those kept."""
    if fresh:
        field.kept_thresholds[s, :] = 0.0
        add_scaled(field.kept_thresholds[s], -1.0, field.states.correction.thresholds[s])
        field.kept_coupling[s, :] = 0.0
    add_induced(field.coding, network, induced, s, field.thresholds[s], field.coupling[s])
    for c in range(field.coding.categories[s]):
        field.threshold_changes[c] = field.thresholds[s, c] - field.kept_thresholds[s, c]
    copy(field.changes, field.coupling[s])
    add_scaled(field.changes, -1.0, field.kept_coupling[s])


@kernel
def add_induced(
    coding: Coding, network: Network, induced: Matrix, s: int, thresholds: Vector, coupling: Vector
) -> None:
    """Fill in one score's thresholds and couplings in the field of x alone."""
    head, stop, levels, p = coding.head[s], coding.stop[s], coding.levels, len(coupling)
    copy(coupling, network.coupling[s])
    add_scaled(coupling, 1.0, induced[s])
    coupling[head:stop] = 0.0
    if s != head:
        return
    for c in range(coding.categories[s]):
        thresholds[c] = network.thresholds[s, c]
        for a in range(head, stop):
            thresholds[c] += 2 * levels[a, c] * induced[a, p]
            for b in range(head, stop):
                thresholds[c] += levels[a, c] * levels[b, c] * induced[a, b]


@kernel
def settle_field(field: Field, touched: Indices, keep: bool) -> None:
    rows = field.rows
    settle_states(field.states, keep)
    if keep:
        field.kept_linear = field.linear
        for s in touched:
            rows.kept[s] = rows.live[s]
            copy(field.kept_thresholds[s], field.thresholds[s])
            copy(field.kept_coupling[s], field.coupling[s])
    else:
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
    for s in range(len(field.coupling)):
        slopes = field.threshold_slopes[s]
        slopes[0] = 0.0
        for c in range(1, field.coding.categories[s]):
            if field.full:
                slopes[c] = data.counts[s, c] - data.rows * field.states.counts[s, c]
            else:
                slopes[c] *= field.power
            slopes[0] -= slopes[c]  # they sum to zero
