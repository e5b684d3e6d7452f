"""The log prior of the parameters and its slopes.

Priors are stated for the user's scores, which under `standardize=False` are the centred ones plus a shear m.
Thresholds then differ by 2(Am)_s per step and means by Uᵀm, so the priors on those two also bear on A, B and Θ.
"""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Struct, Vector
from edgewise.kernels.vector import dot, softmax, total
from edgewise.model.layout import Layout, gated_slot, shared_slot
from edgewise.model.priors import partitions
from edgewise.model.priors.laws import Law, law, log_density, log_density_slope
from edgewise.model.priors.stated import BetaPrime, Dirichlet
from edgewise.model.spec import Spec


class Prior(Struct):
    slab: Law
    shared: Law  # of the weights that compared groups share
    slab_factors: Vector  # by score
    log_partitions: Matrix  # see `partitions.log_partitions`
    threshold_factors: Vector  # what stretches the prior on each discrete score's thresholds
    thresholds: Law
    dirichlet: float  # if positive, it takes the place of `thresholds` for ordinal variables
    means: Law
    units: Vector  # of the continuous variables
    shape: float  # Θ_jj / 2 ~ Gamma(shape, rate)
    rates: Vector


class MainEffectPrior(Struct):
    """One group's log prior on thresholds and means, with what its slopes need."""

    shear: Vector
    by_variable: Vector
    kept: Vector
    of_means: float = 0.0
    coefficient_slopes: Vector  # by threshold slot
    shear_slopes: Vector  # in (Am)_s
    mean_shift: Vector  # Uᵀm
    mean_slopes: Vector
    mean_response: Vector  # Σ × `mean_slopes`
    work: Vector


def make_prior(spec: Spec) -> Prior:
    priors, units = spec.priors, spec.units[spec.layout.p :]
    thresholds = priors.thresholds
    return Prior(
        slab=law(spec.slab),
        shared=law(priors.weights),
        slab_factors=spec.slab_factors,
        log_partitions=partitions.log_partitions(spec.layout.groups, spec.shared_probability),
        threshold_factors=spec.scales.thresholds,
        thresholds=law(BetaPrime(thresholds.a, thresholds.a) if isinstance(thresholds, Dirichlet) else thresholds),
        dirichlet=thresholds.a if isinstance(thresholds, Dirichlet) else 0.0,
        means=law(priors.means),
        units=units,
        shape=priors.diagonal.shape,
        rates=priors.diagonal_rate / spec.diagonal_factors**2,
    )


def make_main_effect_prior(layout: Layout, shear: Vector) -> MainEffectPrior:
    return MainEffectPrior(
        shear=shear,
        **{name: np.zeros(layout.p) for name in ("by_variable", "kept", "shear_slopes")},
        **{name: np.zeros(layout.q) for name in ("mean_shift", "mean_slopes", "mean_response")},
        coefficient_slopes=np.zeros(layout.first_threshold[-1]),
        work=np.zeros(layout.categories.max(initial=0) + 1),
    )


@kernel
def update_threshold_prior(
    state: MainEffectPrior, prior: Prior, layout: Layout, coefficients: Vector, coupling: Vector, s: int, slopes: bool
) -> None:
    """Evaluate the prior of one variable, whose row of A is `coupling`. `coefficients` are all of its group's."""
    first, count = layout.first_threshold[s], layout.first_threshold[s + 1] - layout.first_threshold[s]
    ordinal, per_step = layout.baselines[s] < 0, 2 * dot(coupling, state.shear)
    stated = state.work[: count + 1]
    stated[0] = 0.0
    for k in range(1, count + 1):
        stated[k] = (coefficients[first + k - 1] - per_step * layout.steps[s, k - 1]) / prior.threshold_factors[s]
    dirichlet = ordinal and prior.dirichlet > 0
    if dirichlet:
        value = prior.dirichlet * total(stated)
        value -= prior.dirichlet * (count + 1) * softmax(stated)
    else:
        value = 0.0
        for k in range(1, count + 1):
            value += log_density(prior.thresholds, stated[k])
    state.by_variable[s] = value
    if slopes:
        state.shear_slopes[s] = 0.0
        for k in range(1, count + 1):
            if dirichlet:
                slope = prior.dirichlet * (1 - (count + 1) * stated[k])
            else:
                slope = log_density_slope(prior.thresholds, stated[k])
            slope /= prior.threshold_factors[s]
            state.coefficient_slopes[first + k - 1] = slope
            state.shear_slopes[s] -= 2 * slope * layout.steps[s, k - 1]


@kernel
def update_mean_prior(state: MainEffectPrior, prior: Prior, regression: Matrix) -> None:
    p = len(state.shear)
    state.of_means = 0.0
    if p == 0:  # the means are integrated out
        return
    for j in range(len(prior.units)):
        state.mean_shift[j] = 0.0
        for s in range(p):
            state.mean_shift[j] += state.shear[s] * regression[s, j]
        stated = (regression[p, j] - state.mean_shift[j]) * prior.units[j]
        state.of_means += log_density(prior.means, stated)
        state.mean_slopes[j] = log_density_slope(prior.means, stated) * prior.units[j]


@kernel
def diagonal_prior(prior: Prior, j: int, value: float) -> float:
    return (prior.shape - 1) * math.log(value) - 0.5 * prior.rates[j] * value


@kernel
def diagonal_prior_slope(prior: Prior, j: int, value: float) -> float:
    return (prior.shape - 1) / value - 0.5 * prior.rates[j]


@kernel
def slab_density(prior: Prior, s: int, t: int, weight: float) -> float:
    factor = prior.slab_factors[s] * prior.slab_factors[t]
    return log_density(prior.slab, weight / factor) - math.log(factor)


@kernel
def slab_precision(prior: Prior, s: int, t: int, shared: bool) -> float:
    """The precision of a Normal that is about as wide as the slab."""
    return 1 / (
        (prior.shared if shared else prior.slab).variance * (prior.slab_factors[s] * prior.slab_factors[t]) ** 2
    )


@kernel
def _shared_weight(prior: Prior, layout: Layout, parameters: Vector, s: int, t: int) -> float:
    """The unweighted mean of the groups' weights, in units of its slab."""
    weight = parameters[shared_slot(layout, s, t)] - dot(layout.imbalance[0], parameters[gated_slot(layout, s, t) :])
    return weight / (prior.slab_factors[s] * prior.slab_factors[t])


@kernel
def weight_prior(prior: Prior, layout: Layout, parameters: Vector, s: int, t: int, present: bool) -> float:
    """The log prior of all the slots of one weight."""
    if layout.partitioned:
        shared, first = parameters[shared_slot(layout, s, t)], gated_slot(layout, s, t)
        factor = prior.slab_factors[s] * prior.slab_factors[t]
        return partitions.log_values(
            prior.shared, prior.slab, factor, shared, parameters[first : first + layout.groups]
        )
    value = log_density(prior.shared, _shared_weight(prior, layout, parameters, s, t)) if layout.groups > 1 else 0.0
    if not present:
        return value
    for part in range(layout.width):
        value += slab_density(prior, s, t, parameters[gated_slot(layout, s, t) + part])
    return value


@kernel
def weight_prior_slope(prior: Prior, layout: Layout, parameters: Vector, slot: int) -> float:
    s, t = layout.first[slot], layout.second[slot]
    factor, slope = prior.slab_factors[s] * prior.slab_factors[t], 0.0
    if layout.partitioned:
        shared, first = parameters[shared_slot(layout, s, t)], gated_slot(layout, s, t)
        own = parameters[first : first + layout.groups]
        return partitions.log_values_slope(prior.shared, prior.slab, factor, shared, own, slot - first)
    if layout.groups > 1:
        slope = log_density_slope(prior.shared, _shared_weight(prior, layout, parameters, s, t))
    if slot >= layout.first_gated:
        slope *= -layout.imbalance[0, layout.part[slot]]
        slope += log_density_slope(prior.slab, parameters[slot] / factor)
    return slope / factor
