"""The covariance of the products of scores in a wide field, where a matrix over all pairs would be too large.

It is that of Normal scores with the same covariance Σ: Cov(x_a x_b, x_s x_t) = Σ_as Σ_bt + Σ_at Σ_bs. A variable's
products with itself, its `own` ones, are not those of a Normal at all. The bulk's matrix takes their part out again,
and puts that of the categories in its place.

With pair parameters θ_st below the diagonal of L, the energy that they add is u = xᵀLx.
"""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Scores, Struct, Vector
from edgewise.kernels.vector import add_scaled, dot


class Wide(Struct):
    saved = ("covariance", "owns", "left", "right")

    covariance: Matrix  # Σ, or empty where the field is not wide
    owns: IndexMatrix  # 2 × own products: the scores of each
    left: Matrix  # Σ's columns for the first of those
    right: Matrix  # and for the second
    mixed: Matrix  # (LΣ)ᵀ
    added: Matrix  # by score, what the trial under way has added to its column of `mixed`
    tried: Indices  # those scores
    tried_count: int = 0


def make_wide(p: int) -> Wide:
    """Switched off, until it is given a covariance."""
    return Wide(
        **{name: np.zeros((0, 0)) for name in ("covariance", "left", "right")},
        **{name: np.zeros((p, p)) for name in ("mixed", "added")},
        owns=np.zeros((2, 0), np.int64),
        tried=np.zeros(p, np.int64),
    )


@kernel
def add_pairs(wide: Wide, s: int, partners: Indices, steps: Scores, own_steps: Vector) -> float:
    """Add `steps[s]` to θ_st for each t of `partners`. Returns the rise in ½ Var u.

    `own_steps` gains the rise in u's covariance with each own product.
    """
    added, mixed, own_row, rise = wide.added[s], wide.mixed, wide.covariance[s], 0.0
    added[:] = 0.0
    for k, t in enumerate(partners):
        rise += steps[s, k] * dot(own_row, mixed[t])
        add_scaled(added, float(steps[s, k]), wide.covariance[t])
    rise += dot(added, mixed[s]) + 0.5 * added[s] ** 2
    for k, t in enumerate(partners):
        rise += 0.5 * steps[s, k] * added[t] * own_row[s]
    for own in range(len(own_steps)):
        a, b = np.uint64(wide.owns[0, own]), np.uint64(wide.owns[1, own])
        own_steps[own] += own_row[a] * added[b] + added[a] * own_row[b]
    for t in range(len(added)):
        mixed[t, np.uint64(s)] += added[t]
    wide.tried[wide.tried_count] = s
    wide.tried_count += 1
    return rise


@kernel
def settle_wide(wide: Wide, keep: bool) -> None:
    if not keep:
        for s in wide.tried[: wide.tried_count]:
            added, mixed = wide.added[s], wide.mixed
            for t in range(len(added)):
                mixed[t, np.uint64(s)] -= added[t]
    wide.tried_count = 0


@kernel
def wide_pull(wide: Wide, s: int, t: int, own_pulls: Vector) -> float:
    """The slope of the bulk's quadratic in θ_st, given its slopes in the own products' covariances with u."""
    result = dot(wide.covariance[s], wide.mixed[t]) + dot(wide.covariance[t], wide.mixed[s])
    left, right, partner_left, partner_right = wide.left[s], wide.right[s], wide.left[t], wide.right[t]
    for own in range(len(left)):
        result += own_pulls[own] * (left[own] * partner_right[own] + partner_left[own] * right[own])
    return result
