"""Reading a normaliser at any point, and correcting it. The chain must evaluate its model afresh afterwards."""

import numpy as np

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.data import Data
from edgewise.model.discrete.normaliser import States, log_normaliser, measure_all_moments, settle_states
from edgewise.model.discrete.terms import list_field
from edgewise.model.model import Model
from edgewise.sampling.adaptation.curvature import posed
from edgewise.sampling.normaliser.pool import Point, energies, is_category

ADDED_SHARE = 0.2  # of a category's own, up to which its correction is added


def field_points(model: Model, parameters: Matrix) -> list[list[Point]]:
    """By group, its field at each row of `parameters`."""
    points: list[list[Point]] = [[] for _ in model.groups]
    for own in parameters:
        with posed(model, own):
            for listed, group in zip(points, model.groups, strict=True):
                listed.append(Point(group.field.thresholds.copy(), group.field.coupling.copy()))
    return points


def log_sum(states: States, point: Point) -> float:
    """Without the linear part of its correction."""
    list_field(states.terms, point.thresholds + states.correction.thresholds, point.coupling.copy())
    value = log_normaliser(states, True)
    settle_states(states, True)
    return value


def expected_statistics(states: States, point: Point) -> Vector:
    """The categories' shares, and the mean products below the diagonal."""
    log_sum(states, point)
    measure_all_moments(states)
    return np.append(states.counts, np.tril(states.products, -1))


def move_means(states: States, data: Data, centre: Point, step: Vector) -> None:
    """Add `step` to the normaliser's `expected_statistics` near the `centre`, and leave its value there as it is.

    A category whose share were raised past that of the data would have no threshold low enough, and the chain would
    run off after one. So a rare category's is multiplied instead, through its threshold.
    """
    correction, size = states.correction, states.correction.counts.size
    shares, used = (data.counts + 0.5) / data.rows, is_category(data.coding) & (data.coding.categories[:, None] > 1)
    relative = (correction.counts + step[:size].reshape(shares.shape)) / shares * used
    if (excess := relative - np.clip(relative, -ADDED_SHARE, ADDED_SHARE)).any():
        wanted = expected_statistics(states, centre) + step
        shift = Point(np.arcsinh(excess), np.zeros_like(centre.coupling))
        correction.thresholds[:] += shift.thresholds
        states.base[states.beyond] -= energies(states.terms, states.scores[:, states.beyond], [shift])[0]
        step = wanted - expected_statistics(states, centre)
    counts, below = step[:size].reshape(shares.shape) * used, step[size:].reshape(centre.coupling.shape)
    correction.counts[:] += counts
    correction.products[:] += below + below.T
    correction.level -= np.sum(counts * centre.thresholds) + 2 * np.sum(below * centre.coupling)
