"""The rough normaliser of one step in centring.

A pilot's field often has nearly all its mass in a mode far from the data, and from there a chain could not find its
way. So parameters are first *weakened*: moved towards those of independent variables, until the tails are light.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from edgewise.kernels.structs import Vector
from edgewise.model.discrete.normaliser import States, within_fences
from edgewise.model.model import GroupState, Model
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.correction import Corrector, Errors
from edgewise.sampling.normaliser.fences import add_fence
from edgewise.sampling.normaliser.pool import Point, Pool
from edgewise.sampling.normaliser.recipes import MOST_STATISTICS, Recipe, statistic_count
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.normaliser.sums import field_points, log_sum, move_means
from edgewise.sampling.normaliser.survey import Survey, survey
from edgewise.sampling.normaliser.sweeps import sweeps_in_centring
from edgewise.sampling.normaliser.tails import with_tails

# These affect only the time, and how often centring fails.
POOL, TAIL_STATES = 2**14, 2000
FEWEST_WIDE = 1000  # statistics, from which a full covariance is not worth its time here
DAMPING = 30.0  # far from the posterior, or a rare category would take a Newton step many times too long
HEAVIEST_TAILS = 0.1  # against the mass within the fences
# A weakening goes this share of the way to independence for each nat by which the tails are too heavy, within limits.
WEAKENING_A_NAT, LEAST_WEAKENING, MOST_WEAKENING = 0.008, 0.02, 0.15
MOST_WEAKENINGS = 40
MOST_WEAKENED = 0.25  # of the points


class Rough(NamedTuple):
    points: list[Point]  # where it was simulated
    is_faithful: bool  # not damped, and few of its points had to be weakened
    pool: Pool
    measured: tuple[Corrector, Errors] | None  # if its runs were long enough for the field to mix


def make_rough(
    group: GroupState,
    simulation: FieldSimulation,
    points: list[Point],
    independent: Point,
    most_sweeps: int,
    is_far: bool,
) -> Rough:
    """Give the group a normaliser from runs of at most so many sweeps. `is_far` is of `points`, from the posterior."""
    data, given, surveys = group.data, points, []
    add_fence(simulation, points)
    while simulation.fences:
        pairs = [_weakened(simulation, point, independent) for point in points]
        points, surveys = [point for point, _ in pairs], [found for _, found in pairs]
        if not add_fence(simulation, points):
            break
    enough = min(2 * most_sweeps, MOST_SWEEPS)
    sweeps, measured = simulation.mixing_sweeps(Point.mean(points), enough), None
    pool = simulation.pool(points, POOL, min(sweeps, most_sweeps))
    recipe = _recipe(simulation, is_far)
    within = approximate(pool, data.rows, recipe, simulation.rng)
    if sweeps < enough:
        corrector = Corrector(simulation, pool, sweeps, surveys)
        measured = corrector, corrector.measure(within, points, sweeps_in_centring(data))
        move_means(within, data, pool.centre, measured[1].gap)
    group.field.states = with_tails(within, data, points, surveys, TAIL_STATES, simulation.rng)
    weakened = np.mean([new is not old for new, old in zip(points, given, strict=True)])
    return Rough(points, bool(weakened <= MOST_WEAKENED and not recipe.damping), pool, measured)


def _recipe(simulation: FieldSimulation, is_far: bool) -> Recipe:
    """A field with tails is skewed. The wide form would give it too little curvature, and the steps would overshoot."""
    statistics, has_tails = statistic_count(simulation.data.coding), bool(simulation.fences)
    is_wide = statistics > (MOST_STATISTICS if has_tails else FEWEST_WIDE)
    return Recipe(POOL, "wide" if is_wide else "matrix", 0.005, 100, damping=DAMPING * (has_tails and is_far))


def _weakened(simulation: FieldSimulation, point: Point, independent: Point) -> tuple[Point, Survey]:
    found = survey(simulation, point)
    for _ in range(MOST_WEAKENINGS):
        if not (share := _weakening(logsumexp(found.log_masses))):
            break
        point = point.moved(independent.moved(point, -1), share)
        found = survey(simulation, point)
    return point, found


def weakened_parameters(model: Model, parameters: Vector, independent: Vector) -> Vector:
    """As far as the model's own normalisers need."""
    for _ in range(MOST_WEAKENINGS):
        by_group = zip(model.groups, field_points(model, parameters[None]), strict=True)
        if not (share := max(_weakening(_log_tail_mass(group.field.states, point)) for group, (point,) in by_group)):
            break
        parameters = parameters + share * (independent - parameters)
    return parameters


def _weakening(log_tail_mass: float) -> float:
    excess = log_tail_mass - np.log(HEAVIEST_TAILS)
    return float(np.clip(WEAKENING_A_NAT * excess, LEAST_WEAKENING, MOST_WEAKENING)) if excess > 0 else 0.0


def _log_tail_mass(states: States, point: Point) -> float:
    with within_fences(states):
        within = log_sum(states, point)
    return float(np.log(np.expm1(log_sum(states, point) - within) + 1e-9))
