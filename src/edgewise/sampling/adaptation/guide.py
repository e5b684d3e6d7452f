"""A fixed Gaussian approximation to the posterior, which shapes proposals and never decides on them.

It is dense over a core of slots that are correlated with each other, and diagonal elsewhere. Held to the slots that
are active, it gives NUTS its mass matrix in any graph, and collapsed moves their direction.
"""

import numpy as np

from edgewise.kernels.active_set import ActiveSet, clear, make_active_set, probe_row, toggle
from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector
from edgewise.model.density import diagonal_curve
from edgewise.model.layout import DIAGONAL, SHARED
from edgewise.model.model import Model, in_precision, is_active
from edgewise.model.priors.density import slab_precision

LARGEST_CORE = 900


class Guide(Struct):
    saved = ("diagonal", "inverse_mass", "core", "curvature", "factor", "linear", "active")

    diagonal: Vector  # each slot's curvature alone, without its slab
    inverse_mass: Vector  # of each slot outside the core; 0 inside
    core: Indices
    curvature: Matrix  # H over the core, with slabs
    factor: Matrix  # its Cholesky factor
    linear: Vector
    active: ActiveSet


def make_guide(slots: int) -> Guide:
    return Guide(
        diagonal=np.zeros(slots),
        inverse_mass=np.ones(slots),
        core=np.zeros(0, np.int64),
        curvature=np.zeros((0, 0)),
        factor=np.zeros((0, 0)),
        linear=np.zeros(0),
        active=make_active_set(min(slots, LARGEST_CORE)),
    )


@kernel
def probe(guide: Guide, i: int) -> None:
    """The marginal of core slot number i, with the other active ones integrated out."""
    probe_row(guide.active, i, guide.curvature[i], guide.linear[i])


@kernel
def follow_graph(guide: Guide, model: Model, afresh: bool) -> None:
    if afresh:
        clear(guide.active)
    for i, slot in enumerate(guide.core):
        if is_active(model, slot) != (guide.active.place[i] >= 0):
            probe(guide, i)
            toggle(guide.active, i)


@kernel
def slot_curvature(guide: Guide, model: Model, slot: int) -> float:
    """The curvature along `move`, without the slab. For an entry of Θ, most of it is known at every state."""
    layout = model.layout
    if not in_precision(layout, slot) or layout.kind[slot] == DIAGONAL:
        return guide.diagonal[slot]
    k = layout.second[slot] - layout.p
    return (
        guide.diagonal[slot] + (model.groups[0].data.yy[k, k] + model.prior.rates[k]) * diagonal_curve(model, slot)[1]
    )


@kernel
def prior_curvature(model: Model, slot: int) -> float:
    layout = model.layout
    if layout.kind[slot] < SHARED:
        return 0.0
    return slab_precision(model.prior, layout.first[slot], layout.second[slot], layout.kind[slot] == SHARED)
