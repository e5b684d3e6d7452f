"""Finding where the field has a long tail or a second mode, far from the data, and fencing it off.

Symptom scales have one: most people answer low, and the strong couplings that fit the few who answer high also give
some mass to answering everything at the top. A simulation gets there seldom and then stays, so it cannot tell how much.
Within the fences it mixes quickly. What lies beyond them is left to `survey.py` and `tails.py`.
"""

import numpy as np

from edgewise.kernels.structs import Vector, aligned
from edgewise.sampling.normaliser.field_gibbs import LANES
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.simulation import AXES, FieldSimulation

# These decide how the sum over states is split, and not what is summed.
MOST_FENCES = 3
RETURN_SWEEPS, STAYING = 30, 0.25  # a corner needs a fence if so large a share of its states stays out for so long
SHARE_BEYOND, MOST_ROWS_BEYOND = 0.015, 12  # of the data


def add_fence(simulation: FieldSimulation, points: list[Point]) -> bool:
    """If the field needs another at any of `points`."""
    if (axis := far_axis(simulation, points)) is not None:
        simulation.fences = [*simulation.fences, (axis, _limit(simulation, axis))]
    return axis is not None


def far_axis(simulation: FieldSimulation, points: list[Point]) -> Vector | None:
    """States start at both ends of the data's main axes. This is the way to those that stay past every row."""
    if len(simulation.fences) == MOST_FENCES:
        return None
    axes = simulation.main_axes()
    axes, corner = np.vstack([axes, -axes]), np.arange(LANES) % (2 * AXES)
    start, reach = simulation.corners(axes[corner].T), (axes @ simulation.rows).max(axis=1)
    tiles = np.array([simulation.swept(point, aligned(start), RETURN_SWEEPS) for point in points])
    stays = (axes @ tiles > reach[:, None] + 1e-3).any(axis=1)
    shares = stays.reshape(len(points), -1, len(axes)).mean(axis=1).max(axis=0)
    if shares.max() < STAYING:
        return None
    way = np.swapaxes(tiles, 1, 2)[stays & (corner == shares.argmax())].mean(axis=0)
    way = way - simulation.rows @ simulation.row_shares
    axis = way / np.linalg.norm(way)
    has_room = simulation.highest(axis) >= _limit(simulation, axis) + 2 * np.abs(axis).max()  # for a band beyond
    return axis if has_room else None


def _limit(simulation: FieldSimulation, axis: Vector) -> float:
    share, heights = min(SHARE_BEYOND, MOST_ROWS_BEYOND / simulation.data.rows), axis @ simulation.rows
    return float(np.quantile(heights, 1 - share, weights=simulation.row_shares, method="inverted_cdf")) + 1e-3
