"""The field's normaliser by expectation propagation (Minka 2001; Opper and Winther 2005), for ordered variables.

A Normal stands in for the field. It has the same couplings, and for each variable a *site*, exp(b x − ½ λ x²), in place
of its categories. The sites are right when each variable has the same mean and variance under the Normal as it has with
its own site, and only that one, put back to its categories. Then, with K the Normal's precision matrix,

    log Z ≈ −½ log det K + ½ bᵀm + Σ_s log(the mass with s's categories / the mass with its site)

This is stationary in the sites, so its slopes are simply the means. Unlike a quadratic, it holds over the wide
posterior that few rows leave. It fails where the field is far from Normal as a whole, as with one strong skewed factor.
"""

import math

import numpy as np

from edgewise.kernels.inverse import Inverse, add_term, drop_steps, invert_negated, make_inverse, take_steps, update_row
from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Struct, Vector
from edgewise.kernels.vector import add_scaled, copy, copy_matrix, dot, softmax
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.terms import Terms

MOST_SWEEPS = 200  # over the sites, after which there is taken to be no solution
LONGEST_STEP = 0.5  # in a mean or variance, by its own scale. A longer one can leave for a solution far from the data
FURTHEST_MEAN, LEAST_VARIANCE = 1.5, 1e-6  # by the guess's scale. Scores are centred
WAITING_STEPS = 8  # it affects only speed
MEAN, VARIANCE, PULL, TIGHTNESS = range(4)  # m, the diagonal of K⁻¹, b and λ


class Solution(Struct):
    covariance: Inverse  # K⁻¹
    normal: Matrix  # with those four rows
    thresholds: Matrix
    shares: Matrix  # of the categories


class Propagation(Struct):
    saved = ("guess", "tolerance")

    guess: Matrix  # at the covariance, or empty where the normaliser has another form
    tolerance: float = 0.0  # a step, on that scale, that is not worth taking
    coding: Coding
    sides: tuple[Solution, ...]
    work: Matrix


def make_propagation(coding: Coding) -> Propagation:
    """Switched off, until it is given a guess."""
    p = len(coding.head)
    sides = tuple(
        Solution(
            covariance=make_inverse(p, WAITING_STEPS),
            normal=np.zeros((4, p)),
            **{name: np.zeros(coding.levels.shape) for name in ("thresholds", "shares")},
        )
        for _ in range(2)
    )
    return Propagation(guess=np.zeros((0, 0)), coding=coding, sides=sides, work=np.zeros((2, p)))


@kernel
def propagate(state: Propagation, terms: Terms, side: int, fresh: bool) -> float:
    """Set `side` to the other side plus the listed terms, or if `fresh` to those alone. Returns log Z, or NaN."""
    own = state.sides[side]
    drop_steps(own.covariance)  # of a trial that found no solution
    if fresh:
        _start_afresh(state, own, terms)
    else:
        _copy_solution(own, state.sides[1 - side])
    for s in terms.listed[: terms.count]:
        add_scaled(own.thresholds[s, : terms.categories[s]], 1.0, terms.thresholds[s])
        if terms.degrees[s] and not fresh:
            _change_couplings(state, own, terms, s)
    for _ in range(MOST_SWEEPS):
        value, is_solved = _sweep(state, own)
        if _has_strayed(state, own):
            break
        if is_solved:
            take_steps(own.covariance)
            return value
    return math.nan


@kernel
def propagated_product(state: Propagation, side: int, s: int, t: int) -> float:
    own = state.sides[side]
    return own.covariance.matrix[s, t] + own.normal[MEAN, s] * own.normal[MEAN, t]


@kernel
def _has_strayed(state: Propagation, own: Solution) -> bool:
    """Towards a mode far from the data. The posterior has no mass there, and the arithmetic would soon fail."""
    for s in range(len(state.guess)):
        mean, variance, usual = own.normal[MEAN, s], own.normal[VARIANCE, s], state.guess[s, s]
        if not (mean * mean < FURTHEST_MEAN**2 * usual and variance > LEAST_VARIANCE * usual):
            return True
    return False


@kernel
def _start_afresh(state: Propagation, own: Solution, terms: Terms) -> None:
    """With the sites under which K times the guess has ones on its diagonal, or tighter ones if those are too loose."""
    matrix, tightness, guess = own.covariance.matrix, own.normal[TIGHTNESS], state.guess
    own.normal[:] = own.thresholds[:] = 0.0
    for s in range(len(guess)):
        tightness[s] += 1 / guess[s, s]
        for k, t in enumerate(terms.partners[s, : terms.degrees[s]]):
            tightness[s] += terms.couplings[s, k] * guess[s, t] / guess[s, s]
            tightness[t] += terms.couplings[s, k] * guess[s, t] / guess[t, t]
    for attempt in range(20):
        matrix[:] = 0.0
        for s in range(len(guess)):
            matrix[s, s] = -tightness[s]
            for k, t in enumerate(terms.partners[s, : terms.degrees[s]]):
                matrix[s, t] = matrix[t, s] = terms.couplings[s, k]
        invert_negated(own.covariance)
        is_near = not math.isnan(own.covariance.log_det)
        for s in range(len(guess)):
            own.normal[VARIANCE, s] = matrix[s, s]
            is_near &= matrix[s, s] < (1 + LONGEST_STEP) * guess[s, s]
        if is_near:
            break
        for s in range(len(guess)):
            tightness[s] += 0.02 * (1 << attempt) / guess[s, s]


@kernel
def _copy_solution(target: Solution, source: Solution) -> None:
    copy_matrix(target.covariance.matrix, source.covariance.matrix)
    copy_matrix(target.normal, source.normal)
    copy_matrix(target.thresholds, source.thresholds)
    target.covariance.log_det = source.covariance.log_det


@kernel
def _change_couplings(state: Propagation, own: Solution, terms: Terms, s: int) -> None:
    """Those of one variable. Its λ follows so as to keep its variance, which keeps K positive definite."""
    covariance, old, new = own.covariance, state.work[0], state.work[1]
    partners, variance = terms.partners[s, : terms.degrees[s]], own.normal[VARIANCE, s]
    update_row(covariance, s)
    copy(old, covariance.matrix[s])
    new[:] = 0.0
    for k, t in enumerate(partners):
        update_row(covariance, t)
        add_scaled(new, variance * terms.couplings[s, k], covariance.matrix[t])
    add_scaled(new, 1 - new[s] / variance, old)
    for k, t in enumerate(partners):
        own.normal[TIGHTNESS, s] += terms.couplings[s, k] * (old[t] + new[t]) / variance
    _add_outer(own, old, -1 / variance, -own.normal[MEAN, s] / variance)
    _add_outer(own, new, 1 / variance, dot(new, own.normal[PULL]) / variance)


@kernel
def _sweep(state: Propagation, own: Solution) -> tuple[float, bool]:
    """Put right, in turn, each site that needs it. If none does, the value is log Z."""
    coding, normal, covariance = state.coding, own.normal, own.covariance
    value, is_solved = 0.5 * (dot(normal[PULL], normal[MEAN]) - covariance.log_det), True
    for s in range(len(state.guess)):
        mean, variance = normal[MEAN, s], normal[VARIANCE, s]
        pull, tightness = mean / variance - normal[PULL, s], 1 / variance - normal[TIGHTNESS, s]  # of the others
        levels, shares = coding.levels[s], own.shares[s, : coding.categories[s]]
        for c in range(len(shares)):
            shares[c] = own.thresholds[s, c] + levels[c] * (pull - 0.5 * tightness * levels[c])
        value += softmax(shares) - 0.5 * (math.log(variance) + mean * mean / variance)
        new_mean, new_variance = dot(shares, levels), 0.0
        for c in range(len(shares)):
            new_variance += shares[c] * (levels[c] - new_mean) ** 2
        step, growth = new_mean - mean, new_variance / variance - 1
        distance = math.sqrt(step**2 / variance + growth**2)
        if distance > state.tolerance:
            is_solved, share = False, min(LONGEST_STEP / distance, 1.0)
            _move_site(own, s, share * step, share * growth)
    return value, is_solved


@kernel
def _move_site(own: Solution, s: int, step: float, growth: float) -> None:
    """So as to add `step` to the variable's mean, and multiply its variance by 1 + `growth`."""
    normal, covariance = own.normal, own.covariance
    mean, variance = normal[MEAN, s], normal[VARIANCE, s]
    normal[PULL, s] += ((mean + step) / (1 + growth) - mean) / variance
    normal[TIGHTNESS, s] += (1 / (1 + growth) - 1) / variance
    covariance.log_det -= math.log(1 + growth)
    update_row(covariance, s)
    _add_outer(own, covariance.matrix[s, : covariance.size], growth / variance, step / variance)


@kernel
def _add_outer(own: Solution, vector: Vector, factor: float, step: float) -> None:
    """Add `factor` × `vector` × `vector`ᵀ to the covariance, and `step` × `vector` to the mean."""
    means, variances = own.normal[MEAN], own.normal[VARIANCE]
    for s in range(len(vector)):
        means[s] += step * vector[s]
        variances[s] += factor * vector[s] * vector[s]
    add_term(own.covariance, vector, factor)
