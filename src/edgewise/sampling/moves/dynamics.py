"""The density and mass matrix as NUTS sees them: over the active slots only, with Θ in Cholesky coordinates.

The active layout lists the core's slots in the guide's order, then the other ordinary slots, then the slots of Θ,
each of which holds the coordinate of its place in the matrix.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import add_scaled, dot
from edgewise.model.gaussian.cholesky import Cholesky, make_cholesky, pull_back, set_graph, to_coordinates, to_precision
from edgewise.model.gradient import gradient
from edgewise.model.model import Model, assign, in_precision, is_active
from edgewise.sampling.adaptation.guide import Guide


class Dynamics(Struct):
    model: Model
    guide: Guide
    slots: Indices
    size: int = 0
    ordinary: int = 0  # how many of the slots are not coordinates
    cholesky: Cholesky
    coordinates: Matrix
    precision: Matrix
    noise: Vector


def make_dynamics(model: Model, guide: Guide) -> Dynamics:
    q = model.layout.q if model.layout.groups == 1 else 0
    return Dynamics(
        model=model,
        guide=guide,
        slots=np.zeros(len(model.parameters), np.int64),
        cholesky=make_cholesky(q),
        coordinates=np.zeros((q, q)),
        precision=np.zeros((q, q)),
        noise=np.zeros(len(guide.active.members)),
    )


@kernel
def read_position(dynamics: Dynamics, position: Vector) -> None:
    """Lay out the active slots for the current graph, and fill `position` from the model."""
    model, guide, slots, layout = dynamics.model, dynamics.guide, dynamics.slots, dynamics.model.layout
    size = guide.active.size
    for a in range(size):
        slots[a] = guide.core[guide.active.members[a]]
    for of_precision in range(2):
        dynamics.ordinary = size
        for slot in range(len(slots)):
            if guide.inverse_mass[slot] > 0 and in_precision(layout, slot) == of_precision and is_active(model, slot):
                slots[size] = slot
                size += 1
    dynamics.size = size
    if size > dynamics.ordinary:
        set_graph(dynamics.cholesky, model.present)
        to_coordinates(dynamics.cholesky, model.groups[0].network.precision, dynamics.coordinates)
    for i in range(size):
        position[i] = model.parameters[slots[i]] if i < dynamics.ordinary else dynamics.coordinates[_entry(dynamics, i)]


@kernel
def write_position(dynamics: Dynamics, position: Vector) -> float:
    """Set the model's parameters, and return the log Jacobian."""
    model, slots = dynamics.model, dynamics.slots
    for i in range(dynamics.ordinary):
        assign(model, slots[i], position[i])
    for i in range(dynamics.ordinary, dynamics.size):
        dynamics.coordinates[_entry(dynamics, i)] = position[i]
    log_jacobian = to_precision(dynamics.cholesky, dynamics.coordinates, dynamics.precision)
    for i in range(dynamics.ordinary, dynamics.size):
        k, j = _entry(dynamics, i)
        assign(model, slots[i], dynamics.precision[k, j] * (1.0 if j == k else -0.5))
    return log_jacobian


@kernel
def log_density(dynamics: Dynamics, position: Vector, slopes: Vector) -> float:
    value = write_position(dynamics, position) + gradient(dynamics.model, dynamics.slots[: dynamics.size], slopes, True)
    for i in range(dynamics.ordinary, dynamics.size):
        k, j = _entry(dynamics, i)
        dynamics.coordinates[k, j] = slopes[i] * (1.0 if j == k else -0.5)
    pull_back(dynamics.cholesky, dynamics.coordinates)
    for i in range(dynamics.ordinary, dynamics.size):
        slopes[i] = dynamics.coordinates[_entry(dynamics, i)]
    return value


@kernel
def apply_inverse_mass(dynamics: Dynamics, vector: Vector, result: Vector) -> None:
    guide, dense = dynamics.guide, dynamics.guide.active.size
    for a in range(dense):  # from the lower triangle alone, since a large matrix costs what it takes to read
        row = guide.active.inverse[a]
        result[a] = dot(vector[: a + 1], row)
        add_scaled(result[:a], vector[a], row)
    for i in range(dense, dynamics.size):
        result[i] = vector[i] * guide.inverse_mass[dynamics.slots[i]]


@kernel
def draw_momentum(dynamics: Dynamics, momentum: Vector, rng: Generator) -> None:
    """The active part of a draw over the whole core has the right law, so one factor serves every graph."""
    guide, noise = dynamics.guide, dynamics.noise
    for i in range(len(guide.core)):
        noise[i] = rng.standard_normal()
    for a, i in enumerate(guide.active.members[: guide.active.size]):
        momentum[a] = dot(noise[: i + 1], guide.factor[i])
    for i in range(guide.active.size, dynamics.size):
        momentum[i] = rng.standard_normal() / math.sqrt(guide.inverse_mass[dynamics.slots[i]])


@kernel
def _entry(dynamics: Dynamics, i: int) -> tuple[int, int]:
    layout, slot = dynamics.model.layout, dynamics.slots[i]
    return layout.second[slot] - layout.p, layout.first[slot] - layout.p
