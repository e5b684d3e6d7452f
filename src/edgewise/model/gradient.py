"""Slopes of the log density, one slot at a time, so that a gradient costs only what the active slots need."""

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Vector
from edgewise.kernels.vector import copy_matrix, dot
from edgewise.model.density import evaluate
from edgewise.model.discrete.field import finish_threshold_slopes, pair_slope
from edgewise.model.gaussian.likelihood import cross_slope, mean_slope, precision_slope, set_moments
from edgewise.model.layout import GATED, MEAN, SHARED, THRESHOLD
from edgewise.model.model import GroupState, Model, continuous_weight
from edgewise.model.priors.density import diagonal_prior_slope, weight_prior_slope


@kernel
def gradient(model: Model, slots: Indices, slopes: Vector, with_slabs: bool) -> float:
    """Evaluate the log density afresh and return it, with its slope in each of `slots`."""
    value, layout = evaluate(model), model.layout
    for index in range(layout.groups):
        _prepare(model.groups[index])
    for i, slot in enumerate(slots):
        slopes[i] = slope(model, slot)
        if with_slabs and layout.kind[slot] >= SHARED:
            slopes[i] += weight_prior_slope(model.prior, layout, model.parameters, slot)
    return value


@kernel
def start_screening(model: Model) -> None:
    """From here on `slope` follows every trial at little cost, and is rough.

    It leaves out the priors of the main effects, and what B and Θ do to the field. It is still a function of the
    state alone, which is all that a proposal needs.
    """
    for index in range(model.layout.groups):
        group = model.groups[index]
        group.main_prior.shear_slopes[:] = 0.0
        group.main_prior.mean_response[:] = 0.0
        set_moments(group.gaussian, group.data.xx)


@kernel
def _prepare(group: GroupState) -> None:
    """Pass the field's slopes on to the continuous block, which reaches the field through UBᵀ."""
    field, data, gaussian, moments = group.field, group.data, group.gaussian, group.gaussian.moments
    p = len(field.coupling)
    finish_threshold_slopes(field, data)
    if len(gaussian.followed) == 0:
        return
    copy_matrix(moments, data.xx)
    coding = field.coding
    for s in range(p):
        head, levels = coding.head[s], coding.levels
        for c in range(coding.categories[head]):  # a variable's terms with itself are among its thresholds
            along = field.threshold_slopes[head, c] * levels[s, c]
            moments[s, p] = moments[p, s] = moments[s, p] - along
            for t in range(head, coding.stop[s]):
                moments[s, t] -= along * levels[t, c]
        for t in range(head):
            moments[s, t] = moments[t, s] = moments[s, t] - 0.5 * pair_slope(field, data, s, t)
    set_moments(gaussian, moments)
    if p:
        for j in range(len(gaussian.followed)):
            group.main_prior.mean_response[j] = dot(group.main_prior.mean_slopes, gaussian.covariance.matrix[j])


@kernel
def slope(model: Model, slot: int) -> float:
    """The slope in one slot, without the slab of a weight."""
    layout = model.layout
    kind, s, t, part = layout.kind[slot], layout.first[slot], layout.second[slot], layout.part[slot]
    if kind >= SHARED:
        result, alone = 0.0, kind == GATED and layout.partitioned
        for index in range(part if alone else 0, part + 1 if alone else layout.groups):
            loading = layout.contrasts[index, part] if kind == GATED else 1.0
            loading *= model.groups[index].network.scales[s] * model.groups[index].network.scales[t]
            result += loading * _weight_slope(model.groups[index], s, t)
        return result
    group = model.groups[part]
    if kind == THRESHOLD:
        own = slot - part * layout.per_group
        basis = layout.bases[s, own - layout.first_threshold[s], : layout.categories[s]]
        return group.main_prior.coefficient_slopes[own] + dot(basis, group.field.threshold_slopes[s])
    j = s - layout.p
    if kind == MEAN:
        return mean_slope(group.gaussian, group.network, group.data, j) + group.main_prior.mean_slopes[j]
    value = model.parameters[slot]
    result = -0.25 * _weight_slope(group, s, s) + diagonal_prior_slope(model.prior, j, value)
    if layout.groups == 1:
        return result
    for other in range(layout.p + layout.q):  # in a comparison, it rescales its variable's weights
        weight = continuous_weight(group.network, j, other)
        if other != s and weight != 0:
            result += _weight_slope(group, min(s, other), max(s, other)) * weight / (2 * value)
    return result


@kernel
def _weight_slope(group: GroupState, s: int, t: int) -> float:
    """The slope in one group's A_st, B_sj or −Θ_jk / 2, for s ≤ t."""
    priors, p = group.main_prior, len(group.field.coupling)
    if t < p:
        sheared = priors.shear[t] * priors.shear_slopes[s] + priors.shear[s] * priors.shear_slopes[t]
        return pair_slope(group.field, group.data, s, t) + sheared
    if s < p:
        return cross_slope(group.gaussian, group.data, s, t - p) - 2 * priors.shear[s] * priors.mean_response[t - p]
    j, k = s - p, t - p
    sheared = priors.mean_shift[j] * priors.mean_response[k] + priors.mean_shift[k] * priors.mean_response[j]
    return -2 * (precision_slope(group.gaussian, group.data, j, k) + sheared)
