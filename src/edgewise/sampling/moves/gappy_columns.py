"""The likelihood with the redrawn cells of one continuous column integrated out.

Cells that were redrawn with an edge present speak for it, and those redrawn without it against. Where they are many,
the edge can hardly flip while they stay put. Given the rest of its row, each is a Normal within bounds, so their
integral is known. A move on it must not read those cells, and must end by redrawing them.
"""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.kernels.vector import add_scaled, dot
from edgewise.model.layout import MEAN
from edgewise.model.model import Model, assign, assign_all

# These affect only speed.
LEAST_LOST, MOST_COLUMNS = 0.12, 4  # the share of a column's information that its redrawn cells hold
LOST_IN_A_TIE = 0.4  # as against a missing cell
STEP = 1e-4


def gappy_columns(model: Model) -> list[int]:
    """Those that lose most, in a single mixed network."""
    data, layout = model.groups[0].data, model.layout
    if layout.groups > 1 or layout.p == 0 or layout.q == 0:
        return []
    shares = data.weights[data.missing[:, 0]] * np.where(np.isinf(data.bounds).all(axis=1), 1, LOST_IN_A_TIE)
    lost = np.bincount(data.missing[:, 1], shares, layout.p + layout.q)[layout.p :]
    return [int(j) for j in np.argsort(-lost, kind="stable")[:MOST_COLUMNS] if lost[j] > LEAST_LOST * data.rows]


def lost_curvature(model: Model, j: int, slots: Indices, centre: Vector) -> Matrix:
    """What integrating column j's cells out takes from the curvature over `slots`."""
    layout, own = model.layout, model.parameters.copy()
    work, at_centre, moved = (
        np.zeros((2, layout.p + 1 + layout.q)),
        np.zeros(len(slots)),
        np.zeros((len(slots), len(slots))),
    )
    assign_all(model, centre)
    integration_gain(model, j, slots, at_centre, work)
    in_column = (layout.first[slots] == layout.p + j) | (layout.second[slots] == layout.p + j)
    for i in np.flatnonzero(in_column | (layout.kind[slots] == MEAN)):
        assign(model, slots[i], centre[slots[i]] + STEP)
        integration_gain(model, j, slots, moved[i], work)
        moved[i] -= at_centre
        assign(model, slots[i], centre[slots[i]])
    assign_all(model, own)
    return (moved + moved.T) / (2 * STEP)


@kernel
def integration_gain(model: Model, j: int, slots: Indices, slopes: Vector, work: Matrix) -> float:
    """The log likelihood with the cells integrated out, less that with them as they are, up to a function of Θ_jj.

    Its slope in each of `slots`, none of them on Θ's diagonal, is added to `slopes`. `work` has two rows, as long as
    those of x and y together.
    """
    network, data, layout = model.groups[0].network, model.groups[0].data, model.layout
    p, precisions = layout.p, network.precision[j]
    coefficients, pulls, continuous_pulls = work[0, : p + 1], work[1, : p + 1], work[1, p + 1 :]
    for s in range(p):
        coefficients[s] = 2 * network.cross[s, j]
    coefficients[p], work[1, :] = dot(precisions, network.means), 0.0
    root, gain = math.sqrt(precisions[j]), 0.0
    for cell in range(len(data.missing)):
        if data.missing[cell, 1] == p + j:
            row = data.missing[cell, 0]
            residual = (dot(precisions, data.y[row]) - dot(coefficients, data.x[row])) / root
            at_zero = residual - data.y[row, j] * root
            log_mass, mean = _between(at_zero + data.bounds[cell, 0] * root, at_zero + data.bounds[cell, 1] * root)
            gain += data.weights[row] * (log_mass + 0.5 * residual**2)
            if len(slots):
                pull = data.weights[row] * (mean - residual) / root
                add_scaled(pulls, pull, data.x[row])
                add_scaled(continuous_pulls, pull, data.y[row])
    for i, slot in enumerate(slots):
        if layout.kind[slot] == MEAN:
            slopes[i] += pulls[p] * precisions[layout.first[slot] - p]
        elif p + j in (layout.first[slot], layout.second[slot]):
            other = layout.first[slot] + layout.second[slot] - p - j
            is_discrete, k = other < p, max(other - p, 0)
            slopes[i] += 2 * (pulls[other] if is_discrete else continuous_pulls[k] - pulls[p] * network.means[k])
    return gain


@kernel
def _between(lower: float, upper: float) -> tuple[float, float]:
    """The log probability of a standard Normal between two bounds, and its mean there."""
    if lower == -math.inf and upper == math.inf:
        return 0.0, 0.0
    sign = -1.0 if upper < -lower else 1.0  # erfc keeps its digits in the upper tail
    near, far = (lower, upper) if sign > 0 else (-upper, -lower)
    mass, drop = math.erfc(near / math.sqrt(2)), math.exp(-0.5 * near**2)
    if far < math.inf:
        mass, drop = mass - math.erfc(far / math.sqrt(2)), drop - math.exp(-0.5 * far**2)
    mass = max(mass / 2, 1e-300)
    return math.log(mass), sign * drop / math.sqrt(2 * math.pi) / mass
