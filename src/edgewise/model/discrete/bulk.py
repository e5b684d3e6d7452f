"""The commonplace states of the field, summed as if their statistics T were Normal.

Their mass is then exp(level + mᵀη + ½ ηᵀCη) at natural parameters η, which costs a row of C for each parameter that
is not zero and no pass over any states. T has an indicator for each category, and then x_s x_t for each t < s.

In a wide field, `wide` holds the products' part of C, and the matrix here has a column for each own product in place
of one for each pair. With few rows for the parameters, `propagation` may take the place of all this.
"""

import math

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Indices, Matrix, Scores, Struct, Vector
from edgewise.kernels.vector import add_scaled, copy, dot
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.propagation import Propagation, make_propagation, propagate, propagated_product
from edgewise.model.discrete.terms import Terms
from edgewise.model.discrete.wide import Wide, add_pairs, make_wide, settle_wide, wide_pull


class Bulk(Struct):
    saved = ("level", "size", "means", "covariance", "commonest", "pulls", "owns", "steps", "wide", "propagation")

    level: float = -math.inf  # where there is no bulk
    size: float = 0.0  # 1 / the simulated states that it is worth
    means: Vector  # m
    covariance: Scores  # C
    first_category: Indices  # by score, its place in T; the last entry is where the products start
    # By score. Thresholds count from this category's, so that C's rounding cannot make their common level matter:
    commonest: Indices
    wide: Wide
    propagation: Propagation
    log_masses: Vector  # by side
    # By side:
    pulls: Matrix  # Cη. The categories' leave out what `owns` add, so that a trial of edges alone need not touch them
    owns: Matrix  # in a wide field, the parameters of the own products
    steps: Vector  # in those, of the trial under way


def make_bulk(coding: Coding) -> Bulk:
    """An empty one."""
    p = len(coding.head)
    return Bulk(
        **{name: np.zeros(0) for name in ("means", "steps")},
        covariance=np.zeros((0, 0), np.float32),
        first_category=np.cumsum([0, *coding.categories]),
        commonest=np.zeros(p, np.int64),
        wide=make_wide(p),
        propagation=make_propagation(coding),
        log_masses=np.full(2, -math.inf),
        **{name: np.zeros((2, 0)) for name in ("pulls", "owns")},
    )


@inline
def has_bulk(bulk: Bulk) -> bool:
    return len(bulk.means) > 0 or _is_propagated(bulk)


@inline
def _is_propagated(bulk: Bulk) -> bool:
    return len(bulk.propagation.guess) > 0


@inline
def _is_wide(bulk: Bulk) -> bool:
    return len(bulk.wide.covariance) > 0


@inline
def _product_place(bulk: Bulk, s: int, t: int) -> int:
    return bulk.first_category[-1] + s * (s - 1) // 2 + t


@kernel
def update_bulk(bulk: Bulk, terms: Terms, side: int, fresh: bool) -> None:
    """Set `side` to the other side plus the listed terms, or if `fresh` to those alone."""
    if _is_propagated(bulk):
        bulk.log_masses[side] = propagate(bulk.propagation, terms, side, fresh)
        return
    pulls, owns = bulk.pulls[side], bulk.owns[side]
    settle_wide(bulk.wide, False)  # of an earlier trial of the same move
    if fresh:
        pulls[:] = owns[:] = 0.0
        if _is_wide(bulk):
            bulk.wide.mixed[:] = 0.0
    else:
        copy(pulls, bulk.pulls[1 - side])
        copy(owns, bulk.owns[1 - side])
    log_mass = bulk.level if fresh else bulk.log_masses[1 - side]
    for s in terms.listed[: terms.count]:
        if terms.has_thresholds[s]:
            common = float(terms.thresholds[s, bulk.commonest[s]])
            log_mass += common
            for c in range(terms.categories[s]):
                place, step = bulk.first_category[s] + c, terms.thresholds[s, c] - common
                log_mass += step * (bulk.means[place] + _pull_of_owns(bulk, side, place))
                log_mass += _pull(bulk, pulls, place, step)
        partners = terms.partners[s, : terms.degrees[s]]
        for k, t in enumerate(partners):
            place, step = _product_place(bulk, s, t), float(terms.couplings[s, k])
            log_mass += step * bulk.means[place]
            if not _is_wide(bulk):
                log_mass += _pull(bulk, pulls, place, step)
        if _is_wide(bulk):
            log_mass += add_pairs(bulk.wide, s, partners, terms.couplings, bulk.steps)
    if _is_wide(bulk):
        log_mass += _move_owns(bulk, side)
    bulk.log_masses[side] = log_mass


@kernel
def _move_owns(bulk: Bulk, side: int) -> float:
    """By `steps`. Returns the rise in ½ ηᵀCη."""
    first, steps = bulk.first_category[-1], bulk.steps
    pulls = bulk.pulls[side, first : first + len(steps)]
    before = dot(steps, pulls)
    for own, step in enumerate(steps):
        add_scaled(pulls, step, bulk.covariance[first + own, first:])
    add_scaled(bulk.owns[side], 1.0, steps)
    rise = 0.5 * (before + dot(steps, pulls))
    steps[:] = 0.0
    return rise


@kernel
def _pull_of_owns(bulk: Bulk, side: int, place: int) -> float:
    return dot(bulk.owns[side], bulk.covariance[place, bulk.first_category[-1] :])


@kernel
def _pull(bulk: Bulk, pulls: Vector, place: int, step: float) -> float:
    """Move one parameter, and return the rise in ½ ηᵀCη."""
    if step == 0:
        return 0.0
    before = pulls[place]
    add_scaled(pulls, step, bulk.covariance[place])
    return 0.5 * step * (before + pulls[place])


@kernel
def bulk_share(bulk: Bulk, side: int, s: int, c: int) -> float:
    """Of the bulk, in one category."""
    if _is_propagated(bulk):
        return bulk.propagation.sides[side].shares[s, c]
    place = bulk.first_category[s] + c
    return bulk.means[place] + bulk.pulls[side, place] + _pull_of_owns(bulk, side, place)


@kernel
def bulk_product(bulk: Bulk, side: int, s: int, t: int) -> float:
    """The bulk's mean of x_s x_t."""
    if _is_propagated(bulk):
        return propagated_product(bulk.propagation, side, s, t)
    place, pulls = _product_place(bulk, max(s, t), min(s, t)), bulk.pulls[side]
    if _is_wide(bulk):
        return bulk.means[place] + wide_pull(bulk.wide, s, t, pulls[bulk.first_category[-1] :])
    return bulk.means[place] + pulls[place]


@kernel
def read_means(bulk: Bulk, side: int, means: Vector) -> None:
    """Fill in the bulk's mean of all T."""
    for s in range(len(bulk.commonest)):
        for c in range(bulk.first_category[s + 1] - bulk.first_category[s]):
            means[bulk.first_category[s] + c] = bulk_share(bulk, side, s, c)
        for t in range(s):
            means[_product_place(bulk, s, t)] = bulk_product(bulk, side, s, t)
