"""Finding the full likelihood's posterior from the pilot's: Newton's method, with simulated slopes and curvature.

The pseudolikelihood cannot see a second mode far from the data, and on skewed or strongly linked items its estimate
often has one. So the first simulations are short runs from the data's rows, which find that mode only as it begins to
draw them away, and each step weakens it. The runs double in length until the field has time to mix.

All chains of a run start from the one result. It decides only where their own simulations are made.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgewise.kernels.structs import Matrix, Scores, Vector
from edgewise.model.density import evaluate
from edgewise.model.model import Model, assign_all
from edgewise.sampling.adaptation.curvature import posed
from edgewise.sampling.adaptation.warmup import EARLY_DEPTH, run_window, spread_draws, summarise_window, warm_up
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.checks import FLOOR_EFFECTIVE, MOST_PARAMETERS_A_ROW, CheckFailed
from edgewise.sampling.normaliser.correction import Corrector, move_means
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe, statistic_count
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.normaliser.tracking import plan_track
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.iteration import impute_groups
from edgewise.sampling.run.watch import Watch

# These affect only the time, and how often the search fails.
PILOT_WINDOWS = (0.15, 0.25, 0.6)
MOST_STEPS = 16
GUIDED_STEPS = (0, 1, 4, 9)  # that fit the guide anew
FIRST_SWEEPS = 8
DRAWS, POOL = 16, 2**14  # in each step
ROWS_A_SWEEP, MOST_RECORDED = 1500, 30  # for the correction at each of those draws
LONGEST_STEP = 0.5  # as `Pool.distance`, beyond the draws' own spread
FEWEST_WIDE = 1000  # statistics, from which a full covariance is not worth its time here


@dataclass(frozen=True, eq=False)
class Start:
    """A chain near the posterior, with a rough normaliser."""

    snapshot: dict[str, Any]
    centre: Vector
    inclusion: Vector
    rows: list[tuple[Scores, Vector]]  # by group: some of the data's, and their weights
    parameters: list[float]  # by group: the effective number in its field


def find_start(chain: Chain, pilot: Chain, iterations: int, watch: Watch) -> Start:
    """The `pilot` is under the tempered likelihood, and first warms up for so many `iterations`."""
    model = chain.state.model
    rows = [(group.field.rows.scores.copy(), group.field.rows.repeats) for group in pilot.state.model.groups]
    window = warm_up(pilot, iterations, watch, PILOT_WINDOWS, DRAWS)
    _check_rows(model, window.inclusion)
    simulations = [
        FieldSimulation(group.data, *own, chain.state.rng, watch) for group, own in zip(model.groups, rows, strict=True)
    ]
    held: dict[str, Any] = {"centre": window.centre, "inclusion": window.inclusion, "mixed": False, "settled": False}
    held |= _as_arrays(field_points(pilot.state.model, window.parameters))
    _take_over(chain, pilot)
    for step in watch.resumable("centring", MOST_STEPS, chain, held):
        if held["settled"]:
            break
        watch.begin(f"centring the simulation, step {step + 1}")
        _step(chain, simulations, step, held, watch)
    if not held["mixed"]:
        raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
    if not held["settled"]:
        raise CheckFailed(f"the simulation's centre had not settled after {MOST_STEPS} moves")
    return Start(chain.snapshot(), held["centre"], held["inclusion"], rows, held["parameters"].tolist())


def _step(chain: Chain, simulations: list[FieldSimulation], step: int, held: dict[str, Any], watch: Watch) -> None:
    """Simulate at the points that are held, and move towards the posterior under the normaliser that this gives."""
    model, pools, tracks, mixed, most = chain.state.model, [], [], True, min(FIRST_SWEEPS * 2**step, MOST_SWEEPS)
    for index, (group, simulation) in enumerate(zip(model.groups, simulations, strict=True)):
        points = list(map(Point, held["thresholds"][index], held["couplings"][index]))
        sweeps = simulation.mixing_sweeps(Point.mean(points), min(2 * most, MOST_SWEEPS))
        pools.append(simulation.pool(points, POOL, min(sweeps, most)))
        recipe = Recipe(POOL, "wide" if statistic_count(group.data.coding) >= FEWEST_WIDE else "matrix", 0.005, 100)
        group.field.states = approximate(pools[-1], group.data.rows, recipe, simulation.rng)
        mixed &= sweeps < min(2 * most, MOST_SWEEPS)
        if mixed:
            recorded = math.ceil(min(group.data.rows / ROWS_A_SWEEP, MOST_RECORDED))
            corrector = Corrector(simulation, pools[-1], sweeps)
            errors = corrector.measure(group.field.states, points, recorded)
            tracks.append(plan_track(corrector, errors))
            move_means(group.field.states, group.data, pools[-1].centre, errors.gap)
    set_floors(model)
    draws = run_window(chain, held["centre"], held["inclusion"], DRAWS + 4, watch, EARLY_DEPTH, step in GUIDED_STEPS)
    held["centre"], held["inclusion"] = summarise_window(chain, draws)
    by_group, settled, counts = field_points(model, spread_draws(draws, model, DRAWS)), mixed, []
    for index, pool in enumerate(pools):
        mean = Point.mean(by_group[index])
        distance = pool.distance(mean)
        spread = np.mean([pool.distance(point.moved(pool.centre.moved(mean, -1), 1)) for point in by_group[index][::4]])
        counts.append(model.groups[index].data.rows * spread)
        settled &= distance < 0.9 * spread + 0.01
        back = 1 - min(np.sqrt((LONGEST_STEP + spread) / distance), 1)
        # Each goes back towards one old point, since a step of the mean would fill in all its absent edges.
        old = map(Point, held["thresholds"][index], held["couplings"][index])
        by_group[index] = [new.moved(own.moved(new, -1), back) for new, own in zip(by_group[index], old, strict=True)]
    if settled:  # or what this normaliser gets wrong would pass to every chain's own, which is made at its draws
        chain.follow(tracks)
    held.update(_as_arrays(by_group), mixed=bool(mixed), settled=bool(settled), parameters=np.array(counts))


def _as_arrays(by_group: list[list[Point]]) -> dict[str, Any]:
    """As a checkpoint can hold them."""
    return {
        "thresholds": np.array([[point.thresholds for point in points] for points in by_group]),
        "couplings": np.array([[point.coupling for point in points] for points in by_group]),
    }


def field_points(model: Model, parameters: Matrix) -> list[list[Point]]:
    """By group, its field at each row of `parameters`."""
    points: list[list[Point]] = [[] for _ in model.groups]
    for own in parameters:
        with posed(model, own):
            for listed, group in zip(points, model.groups, strict=True):
                listed.append(Point(group.field.thresholds.copy(), group.field.coupling.copy()))
    return points


def set_floors(model: Model) -> None:
    """For new states: never above where the chain stands, so that it can find its way in."""
    evaluate(model)
    for group in model.groups:
        group.field.states.least_effective = min(FLOOR_EFFECTIVE, 0.8 * group.field.states.effective)


def _check_rows(model: Model, inclusion: Vector) -> None:
    layout, rows = model.layout, min(group.data.rows for group in model.groups)
    slots = layout.first_switched + np.flatnonzero(layout.second[layout.first_switched :] < layout.p)
    weights = inclusion[slots] / np.where(slots < layout.first_gated, 1, layout.width)  # of one group
    parameters = layout.first_threshold[-1] + weights.sum()
    if parameters > MOST_PARAMETERS_A_ROW * rows:
        raise CheckFailed(f"{rows:.0f} rows are too few for about {parameters:.0f} parameters")


def _take_over(chain: Chain, pilot: Chain) -> None:
    for part in ("graph_prior", "twins"):
        setattr(chain.state, part, getattr(pilot.state, part))
    model = chain.state.model
    model.present[:] = pilot.state.model.present
    assign_all(model, pilot.state.model.parameters)
    evaluate(model)
    for _ in range(3):
        impute_groups(model, chain.state.rng)
