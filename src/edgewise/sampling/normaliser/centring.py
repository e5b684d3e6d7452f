"""Finding the full likelihood's posterior from the pilot's: Newton's method, with simulated slopes and curvature.

The pseudolikelihood cannot see a second mode far from the data, and on skewed or strongly linked items its estimate
often has one. So the first simulations are short runs from the data's rows, which find that mode only as it begins to
draw them away, and each step weakens it. The runs double in length until the field has time to mix.

All chains of a run start from the one result. It decides only where their own simulations are made.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgewise.kernels.structs import Matrix, Scores, Vector
from edgewise.model.density import evaluate
from edgewise.model.model import Model, assign_all
from edgewise.sampling.adaptation.curvature import posed
from edgewise.sampling.adaptation.warmup import EARLY_DEPTH, run_window, summarise_window
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.checks import FLOOR_EFFECTIVE, MOST_PARAMETERS_A_ROW, CheckFailed
from edgewise.sampling.normaliser.correction import Corrector
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.iteration import impute_groups
from edgewise.sampling.run.watch import Watch

# These affect only the time, and how often the search fails.
MOST_STEPS = 16
FIRST_SWEEPS = 8
DRAWS, POOL = 16, 2**14  # in each step
LONGEST_STEP = 0.5  # as `Pool.distance`
MOST_LEVERAGE, NOISE = 1.5, 0.25


@dataclass(frozen=True, eq=False)
class Start:
    """A chain near the posterior, with a rough normaliser."""

    snapshot: dict[str, Any]
    centre: Vector
    inclusion: Vector
    rows: list[tuple[Scores, Vector]]  # by group: some of the data's, and their weights


def find_start(chain: Chain, pilot: Chain, draws: Draws, centre: Vector, inclusion: Vector, watch: Watch) -> Start:
    """Carry on from a `pilot` under the tempered likelihood, given its last `draws` and their summary."""
    model, rng = chain.state.model, chain.state.rng
    _check_rows(model, inclusion)
    points = field_points(pilot.state.model, spread_draws(draws, model, DRAWS))
    rows = [(group.field.rows.scores, group.field.rows.repeats) for group in pilot.state.model.groups]
    simulations = [FieldSimulation(g.data, *own, rng, watch) for g, own in zip(model.groups, rows, strict=True)]
    _take_over(chain, pilot)
    for step in range(MOST_STEPS):
        watch.begin(f"centring the simulation, step {step + 1}")
        most, pools, mixed = min(FIRST_SWEEPS * 2**step, MOST_SWEEPS), [], True
        for group, simulation, own in zip(model.groups, simulations, points, strict=True):
            sweeps = simulation.mixing_sweeps(Point.mean(own), min(2 * most, MOST_SWEEPS))
            pools.append(simulation.pool(own, POOL, min(sweeps, most)))
            group.field.states = approximate(pools[-1], group.data.rows, MOST_LEVERAGE, NOISE, rng)
            mixed &= sweeps < min(2 * most, MOST_SWEEPS)
            if mixed:
                tolerance = max(0.2, np.sqrt(group.data.rows) / 1000)
                Corrector(simulation, pools[-1], group.field.states, sweeps // 2).correct(own, tolerance)
        set_floors(model)
        draws = run_window(chain, centre, inclusion, DRAWS + 4, watch, EARLY_DEPTH)
        centre, inclusion = summarise_window(chain, draws)
        points, settled = field_points(model, spread_draws(draws, model, DRAWS)), mixed
        for index, pool in enumerate(pools):
            mean = Point.mean(points[index])
            distance = pool.distance(mean)
            settled &= distance < 0.5 * (pool.weights @ pool.leverage) + 0.01
            back = 1 - min(np.sqrt(LONGEST_STEP / distance), 1)
            points[index] = [point.moved(pool.centre.moved(mean, -1), back) for point in points[index]]
        if settled:
            return Start(chain.snapshot(), centre, inclusion, rows)
    if not mixed:
        raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
    raise CheckFailed(f"the simulation's centre had not settled after {MOST_STEPS} moves")


def spread_draws(draws: Draws, model: Model, count: int) -> Matrix:
    """The parameters at `count` of the draws. The first few are left out, as the chain may still have been moving."""
    return draws.parameters(np.linspace(min(4, len(draws) - 1), len(draws) - 1, count).astype(int), model.layout)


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
