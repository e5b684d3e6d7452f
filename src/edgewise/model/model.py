"""The model's state: the parameter vector, the graph, and each group's network as those two make it."""

import math

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Bytes, IndexMatrix, Indices, Struct, Vector
from edgewise.kernels.vector import dot
from edgewise.model.data import Data, make_data, starting_rows
from edgewise.model.discrete.coding import make_coding
from edgewise.model.discrete.field import Field, make_field
from edgewise.model.gaussian.likelihood import Gaussian, make_gaussian
from edgewise.model.layout import (
    DIAGONAL,
    GATED,
    MEAN,
    SHARED,
    THRESHOLD,
    Layout,
    gated_slot,
    pair_ends,
    shared_slot,
)
from edgewise.model.network import Network, make_network
from edgewise.model.priors.density import MainEffectPrior, Prior, make_main_effect_prior, make_prior
from edgewise.model.spec import Spec

NO_COLUMN, MANY_COLUMNS = -1, -2
REPEATED_CHANGES = 32  # that one move may make to slots that it has changed already


class GroupState(Struct):
    saved = ("data", "field")

    network: Network
    data: Data
    gaussian: Gaussian
    field: Field
    main_prior: MainEffectPrior
    changed: bool = False  # since the last kept state. A trial passes over the other groups
    value: float = 0.0  # its part of the log density
    kept_value: float = 0.0


class Journal(Struct):
    """What has changed since the last kept state."""

    slots: Indices
    old_values: Vector
    slot_count: int = 0
    flips: IndexMatrix
    flip_count: int = 0
    touched: Indices  # discrete scores
    touched_count: int = 0
    is_touched: Indices
    continuous: bool = False  # B, μ or Θ
    column: int = NO_COLUMN  # of Θ, where Σ has yet to follow
    slot_prior: float = 0.0  # the change in the log prior of weights and diagonals


class Model(Struct):
    saved = ("parameters", "present", "groups", "failures")

    layout: Layout
    prior: Prior
    parameters: Vector
    present: Bytes  # the graph: by variable, symmetric
    groups: tuple[GroupState, ...]
    journal: Journal
    discrete: Indices  # 0, …, p − 1
    kept_value: float = 0.0  # the log density, less the priors of weights and diagonals
    trial_value: float = 0.0
    failures: int = 0  # trials whose arithmetic failed


def make_model(spec: Spec, power: float | None) -> Model:
    """A model with no edges that fits the margins.

    Its field has the pseudolikelihood raised to `power`, or with None the full likelihood, once given its states.
    """
    layout = spec.layout
    groups = tuple(_make_group(spec, index, power) for index in range(layout.groups))
    slots, prior = len(layout.kind), make_prior(spec)
    journal = Journal(
        slots=np.zeros(slots + REPEATED_CHANGES, np.int64),
        old_values=np.zeros(slots + REPEATED_CHANGES),
        flips=np.zeros((slots + REPEATED_CHANGES, 2), np.int64),
        touched=np.zeros(layout.p, np.int64),
        is_touched=np.zeros(layout.p, np.int64),
    )
    own = np.concatenate([_independence(group, layout, prior) for group in groups])
    model = Model(
        layout=layout,
        prior=prior,
        parameters=np.pad(own, (0, slots - len(own))),
        present=np.zeros((len(layout.order),) * 2, np.uint8),
        groups=groups,
        journal=journal,
        discrete=np.arange(layout.p),
    )
    assign_all(model, model.parameters)
    return model


def _make_group(spec: Spec, index: int, power: float | None) -> GroupState:
    layout, table = spec.layout, spec.tables[index]
    coding = make_coding(table, layout)
    start = starting_rows(table, coding, spec.dispersion_of(index))
    data = make_data(table, coding, start)
    tilt = 0.0 if layout.partitioned else spec.priors.tilt_for(layout.q) / layout.groups
    return GroupState(
        network=make_network(layout),
        data=data,
        gaussian=make_gaussian(layout.p, layout.q, data.rows, tilt),
        field=make_field(coding, start, power),
        main_prior=make_main_effect_prior(layout, spec.shear(index)),
    )


def _independence(group: GroupState, layout: Layout, prior: Prior) -> Vector:
    """A group's own slots where nothing depends on anything."""
    data, thresholds = group.data, []
    for s in data.coding.heads:
        size = layout.categories[s]
        logits = np.log(data.counts[s, :size] + 0.5)
        if layout.baselines[s] < 0:
            thresholds.append(logits[1:] - logits[0])
        else:
            basis = np.column_stack([np.ones(size), *layout.bases[s, :2, :size]])
            thresholds.append(np.linalg.lstsq(basis, logits)[0][1:])
    means = data.xy[-1] / (data.rows or 1)
    diagonal = 2 * (group.gaussian.det_power + prior.shape) / (np.diag(data.yy) - data.rows * means**2 + prior.rates)
    return np.concatenate([*thresholds, means, diagonal])


@kernel
def assign_all(model: Model, parameters: Vector) -> None:
    for slot in range(len(parameters)):
        assign(model, slot, parameters[slot])


@kernel
def assign(model: Model, slot: int, value: float) -> None:
    """Set a parameter, and what it stands for in the groups' networks."""
    layout = model.layout
    kind, s, part = layout.kind[slot], layout.first[slot], layout.part[slot]
    model.parameters[slot] = value
    if kind == THRESHOLD:
        first = part * layout.per_group + layout.first_threshold[s]
        thresholds = model.groups[part].network.thresholds[s]
        if layout.baselines[s] < 0:
            thresholds[slot - first + 1] = value
        else:
            linear, quadratic = model.parameters[first], model.parameters[first + 1]
            for c in range(layout.categories[s]):
                thresholds[c] = linear * layout.bases[s, 0, c] + quadratic * layout.bases[s, 1, c]
    elif kind == MEAN:
        model.groups[part].network.means[s - layout.p] = value
    elif kind == DIAGONAL:
        network, j = model.groups[part].network, s - layout.p
        network.precision[j, j] = value
        if layout.groups > 1:
            network.scales[s] = math.sqrt(value)
            for t in range(layout.p + layout.q):
                if t != s and continuous_weight(network, j, t) != 0:
                    _write_weight(model, part, min(s, t), max(s, t))
    elif kind == GATED and layout.partitioned:
        _write_weight(model, part, s, layout.second[slot])
    else:
        for group in range(layout.groups):
            _write_weight(model, group, s, layout.second[slot])


@inline
def continuous_weight(network: Network, j: int, t: int) -> float:
    """The weight between continuous variable j and score t."""
    p = len(network.coupling)
    return network.cross[t, j] if t < p else -0.5 * network.precision[j, t - p]


@kernel
def _write_weight(model: Model, group: int, s: int, t: int) -> None:
    if model.layout.partitioned and model.groups[group].data.rows == 0:
        return  # positive definiteness is the likelihood's demand there, and no rows make no demand
    network, p, weight = model.groups[group].network, model.layout.p, _group_weight(model, group, s, t)
    if t < p:
        network.coupling[s, t] = network.coupling[t, s] = weight
    elif s < p:
        network.cross[s, t - p] = weight
    else:
        network.precision[s - p, t - p] = network.precision[t - p, s - p] = -2 * weight


@kernel
def _group_weight(model: Model, group: int, s: int, t: int) -> float:
    layout, parameters, scales = model.layout, model.parameters, model.groups[group].network.scales
    gated = parameters[gated_slot(layout, s, t) :]
    if layout.groups == 1:
        return gated[0]
    own = gated[group] if layout.partitioned else dot(layout.contrasts[group], gated)
    return (parameters[shared_slot(layout, s, t)] + own) * scales[s] * scales[t]


@kernel
def is_active(model: Model, slot: int) -> bool:
    """Whether a sampler should move this slot."""
    layout = model.layout
    if layout.partitioned and layout.kind[slot] >= SHARED:
        return model.parameters[slot] != 0 and not _is_tied(model, slot)
    if layout.kind[slot] == GATED:
        return model.present[pair_ends(layout, slot)] != 0
    return layout.kind[slot] != MEAN or layout.p > 0


@kernel
def _is_tied(model: Model, slot: int) -> bool:
    """Whether it is a group's own slot with a value that another group has too, so that it cannot move alone."""
    layout, first = model.layout, slot - model.layout.part[slot]
    if layout.kind[slot] != GATED:
        return False
    equal = 0
    for value in model.parameters[first : first + layout.groups]:
        equal += value == model.parameters[slot]
    return equal > 1


@kernel
def in_precision(layout: Layout, slot: int) -> bool:
    """Whether this slot is an entry of Θ itself, as in a single network."""
    return layout.groups == 1 and layout.first[slot] >= layout.p and layout.kind[slot] != MEAN
