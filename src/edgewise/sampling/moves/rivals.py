"""The present edges that a flip shifts to make up for it, in a field too large for the guide to hold every pair.

The edge between s and t competes with those that join a variable like s to one like t. With the closest dozen of them
following, it has nearly the odds that it would have with all other weights integrated out. Their curvature is that of
Normal scores, whose products have Cov(x_a x_b, x_s x_t) = Σ_as Σ_bt + Σ_at Σ_bs. It shapes the proposal only.

The rivals of an edge do not depend on whether it is present, so its birth and its death move along one line.
"""

import math

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.matrix import invert
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector
from edgewise.model.density import change
from edgewise.model.gradient import slope
from edgewise.model.layout import gated_slot
from edgewise.model.model import Model
from edgewise.sampling.adaptation.guide import Guide, prior_curvature

# These affect only speed.
MOST_RIVALS, LEAST_LIKENESS = 12, 0.15


class Rivals(Struct):
    saved = ("rates",)

    rates: Vector  # by pair: how often its flip is tried with rivals
    correlation: Matrix  # of the discrete scores
    closest: IndexMatrix  # by score: all of them, by the size of that correlation
    count: int = 0
    slots: Indices  # theirs, and last the edge's
    likeness: Vector
    curvature: Matrix  # over those slots
    covariance: Matrix  # its inverse
    lower: Matrix


def make_rivals(model: Model) -> Rivals:
    """Switched off, until it is given rates."""
    products = model.groups[0].data.xx
    scatter = products[:-1, :-1] - np.outer(products[-1, :-1], products[-1, :-1]) / (products[-1, -1] or 1)
    scatter += np.eye(len(scatter))  # a score may be constant
    correlation = scatter / np.sqrt(np.outer(np.diag(scatter), np.diag(scatter)))
    return Rivals(
        rates=np.zeros(0),
        correlation=correlation,
        closest=np.argsort(-np.abs(correlation), axis=1, kind="stable"),
        slots=np.zeros(MOST_RIVALS + 1, np.int64),
        likeness=np.zeros(MOST_RIVALS),
        **{name: np.zeros((MOST_RIVALS + 1,) * 2) for name in ("curvature", "covariance", "lower")},
    )


@kernel
def find_rivals(rivals: Rivals, model: Model, guide: Guide, slot: int) -> None:
    """For the one weight of an edge between discrete variables."""
    _list_closest(rivals, model, slot)
    slots, curvature, scales = rivals.slots[: rivals.count + 1], rivals.curvature, rivals.lower[0]
    slots[-1] = slot
    for i, own in enumerate(slots):  # each is scaled to the curvature that was measured
        scales[i] = math.sqrt(guide.diagonal[own] / _product_covariance(rivals, model, own, own))
        for k in range(i):
            curvature[i, k] = scales[i] * scales[k] * _product_covariance(rivals, model, own, slots[k])
        curvature[i, i] = guide.diagonal[own] + prior_curvature(model, own)
    if invert(curvature[: len(slots)], rivals.covariance, rivals.lower) == -math.inf:
        rivals.count, slots[0] = 0, slot


@kernel
def _list_closest(rivals: Rivals, model: Model, slot: int) -> None:
    layout, correlation, likeness = model.layout, rivals.correlation, rivals.likeness
    s, t, count, weakest, least = layout.first[slot], layout.second[slot], 0, 0, LEAST_LIKENESS
    for a in rivals.closest[s]:
        if abs(correlation[s, a]) <= least:
            break
        neighbours = model.present[layout.variable[a]]
        for b in rivals.closest[t]:
            own = abs(correlation[s, a] * correlation[t, b])
            if own <= least:
                break
            # A pair that is alike both ways round is taken the closer way.
            if not neighbours[layout.variable[b]] or (own, a) <= (abs(correlation[s, b] * correlation[t, a]), b):
                continue
            if (a == s and b == t) or (a == t and b == s):
                continue
            place = count if count < MOST_RIVALS else weakest
            rivals.slots[place], likeness[place], count = gated_slot(layout, a, b), own, max(count, place + 1)
            if count == MOST_RIVALS:
                for i in range(count):
                    weakest = i if likeness[i] < likeness[weakest] else weakest
                least = likeness[weakest]
    rivals.count = count


@inline
def _product_covariance(rivals: Rivals, model: Model, slot: int, other: int) -> float:
    first, second, correlation = model.layout.first, model.layout.second, rivals.correlation
    s, t, a, b = np.uint64(first[slot]), np.uint64(second[slot]), np.uint64(first[other]), np.uint64(second[other])
    return correlation[s, a] * correlation[t, b] + correlation[s, b] * correlation[t, a]


@kernel
def whole_slope(model: Model, slot: int) -> float:
    """With the slab's, as if that were Normal."""
    return slope(model, slot) - prior_curvature(model, slot) * model.parameters[slot]


@kernel
def line_curvature(rivals: Rivals, model: Model) -> float:
    """In the edge's weight while the rivals follow it, without its slab."""
    return 1 / rivals.covariance[rivals.count, rivals.count] - prior_curvature(model, rivals.slots[rivals.count])


@kernel
def rivals_slope(rivals: Rivals, model: Model) -> float:
    """What their following adds to the slope in the edge's weight."""
    links, result = rivals.covariance[rivals.count], 0.0
    for i, slot in enumerate(rivals.slots[: rivals.count]):
        result += links[i] / links[rivals.count] * whole_slope(model, slot)
    return result


@kernel
def shift_rivals(rivals: Rivals, model: Model, step: float) -> None:
    """As the edge's weight moves by `step`."""
    links = rivals.covariance[rivals.count]
    for i, slot in enumerate(rivals.slots[: rivals.count]):
        change(model, slot, model.parameters[slot] + step * links[i] / links[rivals.count])
