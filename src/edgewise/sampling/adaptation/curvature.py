"""Fitting the guide, from finite differences of the density at a centre."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.model.density import evaluate, move, settle, trial
from edgewise.model.discrete.normaliser import for_differences
from edgewise.model.gradient import gradient
from edgewise.model.layout import DIAGONAL, GATED, MEAN, SHARED
from edgewise.model.model import Model, assign, assign_all, in_precision
from edgewise.sampling.adaptation.guide import LARGEST_CORE, Guide, follow_graph, prior_curvature, slot_curvature
from edgewise.sampling.moves.gappy_columns import gappy_columns
from edgewise.sampling.moves.switches import switch_numbers

MOST_CORE_EDGES = 600  # half as many under a pseudolikelihood, whose slopes cost more
LEAST_INFLATION = 1.4  # of a slot's variance by the others, for it to be worth its place in the core
LEAST_FOLLOWING = 0.9  # the inclusion from which an edge of Θ shifts to make up for collapsed flips


class Quadratic(NamedTuple):
    """The log density `linear`ᵀθ − ½ θᵀ`curvature` θ over some slots, with the others at the centre."""

    slots: Indices
    curvature: Matrix
    linear: Vector

    def held_to(self, kept: NDArray[np.bool_], centre: Vector) -> Quadratic:
        linear = self.linear[kept] - self.curvature[np.ix_(kept, ~kept)] @ centre[self.slots[~kept]]
        return Quadratic(self.slots[kept], self.curvature[np.ix_(kept, kept)], linear)


@contextmanager
def posed(model: Model, parameters: Vector) -> Iterator[None]:
    """Evaluate the model at other parameters for a while."""
    own = model.parameters.copy()
    with ExitStack() as stack:
        for group in model.groups:
            stack.enter_context(for_differences(group.field.states))
        assign_all(model, parameters)
        evaluate(model)
        yield
    assign_all(model, own)


def fit_guide(guide: Guide, model: Model, centre: Vector, inclusion: Vector, watch: Callable[[], None]) -> Quadratic:
    """`inclusion`, by slot, ranks those that can be off for a place in the core; those with none stay out.

    Returns the quadratic for collapsed moves: over the core and, in a mixed network, the sure edges of Θ.
    """
    layout, rows = model.layout, max(group.data.rows for group in model.groups)
    sizes = np.where(layout.kind == DIAGONAL, centre, 1.0)
    steps = 0.01 * sizes / math.sqrt(rows + 1)
    coordinates = (layout.first >= layout.p) & (layout.kind != MEAN) & (layout.groups == 1)
    following = coordinates & (layout.kind == GATED) & (inclusion > LEAST_FOLLOWING) & (layout.p > 0)
    natural = np.flatnonzero((following | ~coordinates) & ((layout.kind != MEAN) | (layout.p > 0)))
    rank = np.where(natural < layout.first_switched, 2.0, inclusion[natural])
    most_edges = MOST_CORE_EDGES // (1 if model.groups[0].field.full else 2)
    places = min(LARGEST_CORE, int(np.sum(rank > 1)) + most_edges, int(np.sum(rank > 0)))
    core = np.sort(natural[np.argsort(-rank, kind="stable")[:places]])

    priors, curvature, slopes = np.zeros(len(centre)), np.zeros((places, places)), np.zeros(places)
    with posed(model, centre):
        for start in range(0, len(centre), 256):
            _measure_diagonal(guide, model, steps, priors, start, min(start + 256, len(centre)))
            watch()
        alone = guide.diagonal + priors
        alone[following] += [slot_curvature(guide, model, slot) for slot in np.flatnonzero(following).tolist()]
        steps = difference_steps(model, alone * sizes**2) * sizes
        gradient(model, core, slopes, False)
        for i, slot in enumerate(core):
            assign(model, slot, centre[slot] + steps[slot])
            gradient(model, core, curvature[i], False)
            assign(model, slot, centre[slot])
            watch()
    curvature = (slopes - curvature) / steps[core, None]
    curvature = positive_definite((curvature + curvature.T) / 2 + np.diag(priors[core]), alone[core])
    measured = Quadratic(core, curvature, slopes + curvature @ centre[core] - priors[core] * centre[core])

    inflation = np.diag(curvature) * np.diag(np.linalg.inv(curvature))
    stays = inflation > np.where(layout.kind[core] >= SHARED, LEAST_INFLATION, 1.1)
    stays |= np.isin(layout.second[core] - layout.p, gappy_columns(model)) | following[core]
    switches = switch_numbers(layout)[core]
    stays |= (switches >= 0) & np.isin(switches, switches[stays])  # the slots of one indicator stay together
    guide.core, guide.curvature, guide.linear = measured.held_to(stays & ~coordinates[core], centre)
    guide.factor = np.linalg.cholesky(guide.curvature).astype(float)
    guide.inverse_mass = 1 / np.where(coordinates, _coordinate_masses(model, centre, priors), alone)
    guide.inverse_mass[guide.core] = 0.0
    follow_graph(guide, model, True)
    return measured.held_to(stays, centre)


def difference_steps(model: Model, curvatures: Vector) -> Vector:
    """In SDs, a step must grow with the rows to stand clear of the rounding in the full likelihood's slopes."""
    rows = max(group.data.rows for group in model.groups)
    return np.minimum(0.004 * (rows + 1) ** (1 / 3) / np.sqrt(curvatures), 0.1)


def positive_definite(curvature: Matrix, diagonal: Vector) -> Matrix:
    """The matrix with any direction that does not curve down given a curvature that is plausible."""
    scales = np.sqrt(np.fmax(np.diag(curvature), diagonal))
    correlation = np.nan_to_num(curvature / np.outer(scales, scales), posinf=0.0, neginf=0.0)
    try:
        np.linalg.cholesky(correlation - 1e-9 * np.eye(len(scales)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlation)
        correlation = (vectors * np.where(values > 1e-9, values, np.maximum(-values, 0.05))) @ vectors.T
    return correlation * np.outer(scales, scales)


def _coordinate_masses(model: Model, centre: Vector, priors: Vector) -> Vector:
    """The curvature of the Cholesky coordinates, in which a Wishart posterior is nearly independent Normals."""
    layout, group = model.layout, model.groups[0]
    if layout.q == 0:
        return np.ones(len(centre))
    column = np.maximum(layout.second - layout.p, 0)
    diagonal = centre[layout.per_group - layout.q : layout.per_group]
    of_entries = (np.diag(group.data.yy) + model.prior.rates)[column]
    of_logs = 2 * (group.gaussian.det_power + model.prior.shape) + of_entries * diagonal[column]
    of_slabs = priors / 4 * diagonal[np.maximum(layout.first - layout.p, 0)]
    return np.where(layout.kind == DIAGONAL, of_logs, of_entries + of_slabs)


@kernel
def _measure_diagonal(guide: Guide, model: Model, steps: Vector, priors: Vector, start: int, stop: int) -> None:
    layout = model.layout
    for slot in range(start, stop):
        priors[slot], guide.diagonal[slot] = prior_curvature(model, slot), 0.0
        if layout.p == 0 and layout.kind[slot] == GATED and in_precision(layout, slot):
            continue
        known, value, measured = slot_curvature(guide, model, slot), model.parameters[slot], 0.0
        for step in (-steps[slot], steps[slot]):
            move(model, slot, value + step)
            slab = model.journal.slot_prior if layout.kind[slot] >= SHARED else 0.0
            measured -= (trial(model) - slab) / step**2
            settle(model, False)
        least = 0.0 if layout.kind[slot] >= SHARED else 1e-6 / steps[slot] ** 2 / (model.groups[0].data.rows + 1)
        guide.diagonal[slot] = max(measured - known, least) if measured < math.inf else 1e-4 / steps[slot] ** 2
