"""Finding the full likelihood's posterior from the pilot's: Newton's method, with simulated slopes and curvature.

The pseudolikelihood cannot see a second mode far from the data, and on skewed or strongly linked items its estimate
often has one. Such a mode is fenced off and weighed (`rough.py`). In case one is missed, the first simulations are
short runs from the data's rows, which double in length until the field has time to mix.

All chains of a run start from the one result. It decides only where their own simulations are made.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edgewise.kernels.structs import Scores, Vector
from edgewise.model.density import evaluate
from edgewise.model.model import Model, assign_all
from edgewise.sampling.adaptation.warmup import (
    EARLY_DEPTH,
    is_quick_to_refit,
    run_window,
    spread_draws,
    summarise_window,
    warm_up,
)
from edgewise.sampling.normaliser.checks import FLOOR_EFFECTIVE, MOST_PARAMETERS_A_ROW, CheckFailed
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.rough import Rough, make_rough, weakened_parameters
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, Fence, FieldSimulation
from edgewise.sampling.normaliser.sums import field_points
from edgewise.sampling.normaliser.tracking import plan_track
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.iteration import impute_groups
from edgewise.sampling.run.watch import Watch

# These affect only the time, and how often the search fails.
PILOT_WINDOWS = (0.15, 0.25, 0.6)
MOST_STEPS = 16
MOST_LOST = 3  # steps in a row that end far off, and no nearer than an earlier one
SETTLED, FAR_OFF = 0.9, 3.0  # a step's length, as `Pool.distance`, over the draws' own spread
GUIDED_STEPS = (0, 1, 4, 9)  # that fit the guide anew. With tails the curvature changes more, and all may
FIRST_SWEEPS = 8
DRAWS = 16  # in each step
LONGEST_STEP = 0.5  # as `Pool.distance`, beyond the draws' own spread


class FieldStart(NamedTuple):
    """What centring has learnt of one group's field."""

    rows: Scores  # some of the data's
    weights: Vector  # of those
    fences: list[Fence]
    parameters: float  # the effective number
    noise: float  # of a run of one sweep, in posterior SDs


@dataclass(frozen=True, eq=False)
class Start:
    """A chain near the posterior, with a rough normaliser."""

    snapshot: dict[str, Any]
    centre: Vector
    inclusion: Vector
    fields: list[FieldStart]


def find_start(chain: Chain, pilot: Chain, iterations: int, watch: Watch) -> Start:
    """The `pilot` is under the tempered likelihood, and first warms up for so many `iterations`."""
    model = chain.state.model
    rows = [(group.field.rows.scores.copy(), group.field.rows.repeats) for group in pilot.state.model.groups]
    window = warm_up(pilot, iterations, watch, PILOT_WINDOWS, DRAWS)
    _check_rows(model, window.inclusion)
    held: dict[str, Any] = {"centre": window.centre, "inclusion": window.inclusion, "settled": False, "distances": []}
    held |= _as_arrays(field_points(pilot.state.model, window.parameters)) | {"fences": [[] for _ in rows]}
    independent = model.parameters.copy()
    _take_over(chain, pilot)
    for step in watch.resumable("centring", MOST_STEPS, chain, held):
        if held["settled"] or _is_lost(held["distances"]):
            break
        watch.begin(f"centring the simulation, step {step + 1}")
        simulations = [
            FieldSimulation(group.data, *own, chain.state.rng, watch, fences)
            for group, own, fences in zip(model.groups, rows, held["fences"], strict=True)
        ]
        _step(chain, simulations, independent, step, held, watch)
    if not held["settled"]:
        raise CheckFailed(f"the simulation's centre had not settled after {len(held['distances'])} moves")
    learnt = zip(held["fences"], held["parameters"].tolist(), held["noises"], strict=True)
    fields = [FieldStart(*own, *others) for own, others in zip(rows, learnt, strict=True)]
    return Start(chain.snapshot(), held["centre"], held["inclusion"], fields)


def _step(
    chain: Chain, simulations: list[FieldSimulation], independent: Vector, step: int, held: dict[str, Any], watch: Watch
) -> None:
    """Simulate at the points that are held, and move towards the posterior under the normaliser that this gives."""
    model, roughs, sweeps = chain.state.model, [], min(FIRST_SWEEPS * 2**step, MOST_SWEEPS)
    is_far = step == 0 or held["distances"][-1] > FAR_OFF
    for index, (origin,) in enumerate(field_points(model, independent[None])):
        points = list(map(Point, held["thresholds"][index], held["couplings"][index], strict=True))
        roughs.append(make_rough(model.groups[index], simulations[index], points, origin, sweeps, is_far))
    measured = [rough.measured for rough in roughs if rough.measured]
    if len(measured) < len(roughs) and sweeps == MOST_SWEEPS:
        raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
    held["fences"] = [simulation.fences for simulation in simulations]
    if any(held["fences"]):
        held["centre"] = weakened_parameters(model, held["centre"], independent)
        assign_all(model, weakened_parameters(model, model.parameters.copy(), independent))
    set_floors(model)
    refit = step in GUIDED_STEPS or (any(held["fences"]) and is_quick_to_refit(model))
    draws = run_window(chain, held["centre"], held["inclusion"], DRAWS + 4, watch, EARLY_DEPTH, refit)
    held["centre"], held["inclusion"] = summarise_window(chain, draws)

    moves = list(map(_limited_move, roughs, field_points(model, spread_draws(draws, model, DRAWS)), strict=True))
    distances, spreads = np.array([(move.distance, move.spread) for move in moves]).T
    held["distances"].append(float(np.max(distances / (spreads + 0.01))))
    held["noises"] = [errors.noise for _, errors in measured]
    held["parameters"] = spreads * [group.data.rows for group in model.groups]
    is_sound = len(measured) == len(roughs) and all(rough.is_faithful for rough in roughs)
    held.update(_as_arrays([move.points for move in moves]), settled=is_sound and held["distances"][-1] < SETTLED)
    if held["settled"]:
        # Or what this normaliser gets wrong would pass to every chain's own, which is made at its draws.
        chain.follow([plan_track(*own) for own in measured])


class _Move(NamedTuple):
    points: list[Point]  # for the next step
    distance: float  # of the draws' mean from the pool's centre
    spread: float  # of the draws about that mean


def _limited_move(rough: Rough, drawn: list[Point]) -> _Move:
    pool, mean = rough.pool, Point.mean(drawn)
    distance = pool.distance(mean)
    spread = float(np.mean([pool.distance(point.moved(pool.centre.moved(mean, -1), 1)) for point in drawn[::4]]))
    back = 1 - min(np.sqrt((LONGEST_STEP + spread) / distance), 1)
    # Each goes back towards one old point, since a step of the mean would fill in all its absent edges.
    points = [new.moved(old.moved(new, -1), back) for new, old in zip(drawn, rough.points, strict=True)]
    return _Move(points, distance, spread)


def _is_lost(distances: list[float]) -> bool:
    earlier, latest = distances[:-MOST_LOST], distances[-MOST_LOST:]
    return bool(earlier) and min(latest) > max(min(earlier), FAR_OFF)


def _as_arrays(by_group: list[list[Point]]) -> dict[str, Any]:
    """As a checkpoint can hold them."""
    return {
        "thresholds": np.array([[point.thresholds for point in points] for points in by_group]),
        "couplings": np.array([[point.coupling for point in points] for points in by_group]),
    }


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
