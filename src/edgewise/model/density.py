"""The log density of the parameters given the graph: afresh, or as the trial of a change.

A move calls `change` and `flip` as often as it likes, `trial` for the log ratio, and then `settle` to keep or undo.
It may change more after a trial, and try again before it settles.
A trial recomputes only what the change reached: for a weight between discrete variables, just those two, and for
a weight of one compared group, just that group.
"""

import math

from edgewise.kernels.inverse import entry
from edgewise.kernels.jit import kernel
from edgewise.kernels.vector import total
from edgewise.model.discrete.field import settle_field, update_field
from edgewise.model.gaussian.likelihood import update_gaussian
from edgewise.model.gaussian.precision_trials import overwrite, settle_gaussian, try_column, try_precision
from edgewise.model.layout import DIAGONAL, GATED, MEAN, SHARED, THRESHOLD, diagonal_slot, pair_ends
from edgewise.model.model import MANY_COLUMNS, NO_COLUMN, GroupState, Model, assign, in_precision
from edgewise.model.priors.density import diagonal_prior, update_mean_prior, update_threshold_prior, weight_prior


@kernel
def evaluate(model: Model) -> float:
    """The log density from scratch, with Θ factored anew. It becomes the kept state."""
    layout, journal = model.layout, model.journal
    journal.continuous, journal.column = True, MANY_COLUMNS
    for s in model.discrete:
        _touch(model, s)
    for index in range(layout.groups):
        model.groups[index].changed = True
    value = model.trial_value = _follow_changes(model, True)
    settle(model, True)
    for u in range(len(layout.order)):
        for v in range(u + 1, len(layout.order)):
            if layout.groups == 1 and model.present[u, v]:
                value += _pair_prior(model, u, v)
    for slot in range(layout.groups * layout.per_group, layout.first_gated):  # a shared weight, with its gated slots
        if model.parameters[slot] != 0 or model.present[pair_ends(layout, slot)] or not layout.partitioned:
            value += _slot_prior(model, slot)
    for s in range(layout.p, layout.p + layout.q):
        for group in range(layout.groups):
            value += _slot_prior(model, diagonal_slot(layout, group, s))
    return value if value < math.inf else -math.inf


@kernel
def change(model: Model, slot: int, value: float) -> None:
    layout, journal = model.layout, model.journal
    journal.slots[journal.slot_count], journal.old_values[journal.slot_count] = slot, model.parameters[slot]
    journal.slot_count += 1
    journal.slot_prior -= _slot_prior(model, slot)
    assign(model, slot, value)
    journal.slot_prior += _slot_prior(model, slot)

    if layout.kind[slot] < SHARED or (layout.kind[slot] == GATED and layout.partitioned):
        model.groups[layout.part[slot]].changed = True
    else:
        for index in range(layout.groups):
            model.groups[index].changed = True
    s, t = layout.first[slot], layout.second[slot]
    if t < layout.p:
        _touch(model, s)
        _touch(model, t)
        return
    if not journal.continuous:
        journal.continuous = True
        for other in model.discrete:
            _touch(model, other)
    if s >= layout.p and layout.kind[slot] != MEAN:
        journal.column = t - layout.p if journal.column in (NO_COLUMN, t - layout.p) else MANY_COLUMNS
    elif layout.p == 0:
        journal.column = MANY_COLUMNS  # `try_column` holds the means still


@kernel
def move(model: Model, slot: int, value: float) -> None:
    """`change`, except that an entry of Θ takes its column's diagonal along so as to leave det Θ as it was.

    That curve has unit Jacobian and never leaves the positive-definite matrices. Σ must be current.
    """
    layout = model.layout
    if in_precision(layout, slot) and layout.kind[slot] != DIAGONAL:
        step = value - model.parameters[slot]
        rise, bend = diagonal_curve(model, slot)
        diagonal = diagonal_slot(layout, 0, layout.second[slot])
        change(model, diagonal, model.parameters[diagonal] + step * (rise + step * bend))
    change(model, slot, value)


@kernel
def diagonal_curve(model: Model, slot: int) -> tuple[float, float]:
    """The linear and quadratic terms by which Θ_kk follows the weight −Θ_jk / 2 under `move`."""
    covariance, layout = model.groups[0].gaussian.covariance, model.layout
    j, k = layout.first[slot] - layout.p, layout.second[slot] - layout.p
    between = entry(covariance, j, k)
    ratio = between / entry(covariance, k, k)
    return 4 * ratio, 4 * (entry(covariance, j, j) - ratio * between)


@kernel
def flip(model: Model, u: int, v: int) -> None:
    """Switch the indicator of two variables, whose slots must be zero once it is off."""
    journal = model.journal
    journal.flips[journal.flip_count, 0], journal.flips[journal.flip_count, 1] = u, v
    journal.flip_count += 1
    journal.slot_prior -= _pair_prior(model, u, v)
    model.present[u, v] = model.present[v, u] = 1 - model.present[u, v]
    journal.slot_prior += _pair_prior(model, u, v)


@kernel
def trial(model: Model) -> float:
    """The log density now, less that of the kept state: −∞ outside the support, or where the arithmetic fails."""
    model.trial_value = _follow_changes(model, False)
    if model.trial_value == -math.inf:
        return -math.inf
    log_ratio = model.trial_value - model.kept_value + model.journal.slot_prior
    if not log_ratio < math.inf:
        model.failures += 1
        return -math.inf
    return log_ratio


@kernel
def settle(model: Model, keep: bool) -> None:
    journal = model.journal
    touched = journal.touched[: journal.touched_count]
    if keep:
        model.kept_value = model.trial_value
    else:
        for i in range(journal.slot_count - 1, -1, -1):
            assign(model, journal.slots[i], journal.old_values[i])
        for i in range(journal.flip_count):
            u, v = journal.flips[i, 0], journal.flips[i, 1]
            model.present[u, v] = model.present[v, u] = 1 - model.present[u, v]
    for index in range(model.layout.groups):
        group = model.groups[index]
        if not group.changed:
            continue
        group.changed, group.kept_value = False, group.value if keep else group.kept_value
        settle_field(group.field, touched, keep)
        priors, kept = group.main_prior.by_variable, group.main_prior.kept
        for s in touched:
            priors[s] = kept[s] = priors[s] if keep else kept[s]
        if journal.continuous and settle_gaussian(group.gaussian, group.network, keep):
            _follow_covariance(model, group)
    for s in touched:
        journal.is_touched[s] = False
    journal.slot_count = journal.flip_count = journal.touched_count = 0
    journal.continuous, journal.column, journal.slot_prior = False, NO_COLUMN, 0.0


@kernel
def _follow_changes(model: Model, fresh: bool) -> float:
    layout, journal = model.layout, model.journal
    touched, column = journal.touched[: journal.touched_count], journal.column
    journal.column, value = NO_COLUMN, 0.0
    for index in range(layout.groups):
        group = model.groups[index]
        if not group.changed:
            value += group.kept_value
            continue
        network, gaussian, priors = group.network, group.gaussian, group.main_prior
        if column == MANY_COLUMNS:
            try_precision(gaussian, network)
        elif column != NO_COLUMN:
            try_column(gaussian, network, group.data, column)
        if gaussian.covariance.log_det == -math.inf:
            return -math.inf
        is_followed = layout.p == 0 and column >= 0  # `try_column` has done all that there is to do
        if journal.continuous and layout.q and not is_followed:
            overwrite(gaussian)
            _follow_covariance(model, group)
        update_field(group.field, network, gaussian.induced, group.data, touched, fresh)
        coefficients = model.parameters[index * layout.per_group :]
        for s in touched:
            update_threshold_prior(priors, model.prior, layout, coefficients, network.coupling[s], s, fresh)
        group.value = gaussian.log_likelihood + group.field.log_likelihood + total(priors.by_variable) + priors.of_means
        value += group.value
    return value


@kernel
def _follow_covariance(model: Model, group: GroupState) -> None:
    update_gaussian(group.gaussian, group.network, group.data)
    update_mean_prior(group.main_prior, model.prior, group.gaussian.regression)


@kernel
def _touch(model: Model, score: int) -> None:
    """Note all the scores of its variable, in order."""
    journal, layout = model.journal, model.layout
    if not journal.is_touched[score]:
        for s in range(layout.first_score[layout.variable[score]], layout.first_score[layout.variable[score] + 1]):
            journal.is_touched[s] = True
            journal.touched[journal.touched_count] = s
            journal.touched_count += 1


@kernel
def _pair_prior(model: Model, u: int, v: int) -> float:
    layout, value = model.layout, 0.0
    for s in range(layout.first_score[u], layout.first_score[u + 1]):
        for t in range(layout.first_score[v], layout.first_score[v + 1]):
            value += weight_prior(model.prior, layout, model.parameters, s, t, model.present[u, v] != 0)
    return value


@kernel
def _slot_prior(model: Model, slot: int) -> float:
    layout = model.layout
    if layout.kind[slot] >= SHARED:
        present = model.present[pair_ends(layout, slot)] != 0
        return weight_prior(model.prior, layout, model.parameters, layout.first[slot], layout.second[slot], present)
    if layout.kind[slot] in (THRESHOLD, MEAN):
        return 0.0
    return diagonal_prior(model.prior, layout.first[slot] - layout.p, model.parameters[slot])
