"""Warm-up under the full likelihood with a simulated normaliser, and the checks that say whether it can be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from edgewise.kernels.structs import Vector
from edgewise.model.density import evaluate
from edgewise.model.layout import Layout
from edgewise.model.model import Model, assign_all
from edgewise.sampling.adaptation.curvature import posed
from edgewise.sampling.adaptation.guide import prior_curvature
from edgewise.sampling.adaptation.warmup import EARLY_DEPTH, run_window, summarise_window
from edgewise.sampling.normaliser.state_sample import MOST_SWEEPS, FieldSimulation, Probe
from edgewise.sampling.run.chain import Chain, Watch
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.iteration import impute_groups

LEAST_STATES, MOST_STATES = 2**12, 2**16
MOST_CENTRES = 6
PROBES = 120
POOLED_SHIFT = 0.0125  # sought of all chains together, in posterior SDs: at most 0.011 in an inclusion probability
CHEAP_UPDATES, MOST_UPDATES = 1e8, 2e10  # of single variables in a correction: a moment, and under a minute
WANTED_DISTORTION = 0.115  # with much more, the sample grows
FLOOR_EFFECTIVE = 20.0  # the chain cannot go where there are fewer

# The checks
MOST_PARAMETERS_A_ROW = 3.0
LEAST_EFFECTIVE = 300  # at the median draw
MOST_NEAR_FLOOR = 0.02  # share of draws with under twice the floor
MOST_DISTORTION = 0.5
MOST_SHIFT = 0.15


class CheckFailed(Exception):
    """The simulated normaliser cannot be trusted here. The message says why."""


@dataclass(frozen=True)
class Checks:
    states: int
    mixing_sweeps: int
    distortion: float  # error of the log likelihood's slope at a typical draw, in posterior SDs
    shift: float  # error of this chain's posterior mean, in posterior SDs

    @property
    def error(self) -> float:
        """The shift that would err as much as both do. Chains with samples of their own bear out the sixth."""
        return math.hypot(self.shift, self.distortion / 6)


def warm_up_full(
    chain: Chain, pilot: Chain, centre: Vector, inclusion: Vector, rows: int, window: int, chains: int, watch: Watch
) -> Checks:
    """Carry on from a `pilot` under the tempered likelihood, moving the sample's centre until it settles."""
    model, rng = chain.state.model, chain.state.rng
    active = model.layout.per_group + float(inclusion @ model.layout.lengths) / model.layout.width
    _take_over(chain, pilot)
    if model.layout.first_threshold[-1] + inclusion[_discrete_pairs(model)].sum() > MOST_PARAMETERS_A_ROW * rows:
        raise CheckFailed(f"{rows} rows are too few for about {active:.0f} parameters")
    simulations = [
        FieldSimulation(group, own.field.rows.scores, own.field.rows.repeats, rng, watch)
        for group, own in zip(model.groups, pilot.state.model.groups, strict=True)
    ]
    wanted = _wanted_distortion(pilot, active)
    expected = active * (0.5 + 5 * active / rows)  # the squared distortion times the size, on typical data
    size = _sample_size(min(expected / wanted**2, MOST_STATES / 2))
    for attempt in range(MOST_CENTRES):
        effective = _centre_sample(model, simulations, centre, size, must_mix=attempt > 0)
        draws = run_window(chain, centre, inclusion, window, watch, EARLY_DEPTH)
        centre, inclusion = summarise_window(chain, draws)
        with posed(model, centre):
            if (_effective(model) < 0.7 * effective).any() or _mixing_sweeps(simulations) >= MOST_SWEEPS:
                continue
        _, distortion = _correct(model, simulations, _probes(draws, model.layout, PROBES // 4), 0.05)
        _check_distortion(distortion * math.sqrt(size / MOST_STATES) / 2)  # past what the largest sample could mend
        if distortion < 1.3 * wanted or size == MOST_STATES:
            break
        size = _sample_size(size * (distortion / wanted) ** 2)
    else:
        raise CheckFailed(f"the simulation's centre had not settled after {MOST_CENTRES} moves")

    draws = run_window(chain, centre, inclusion, 4 * window, watch)
    check_draws(draws)
    probes = _probes(draws, model.layout, PROBES)
    cheap = math.sqrt(sum(group.data.rows for group in model.groups) * model.layout.p / CHEAP_UPDATES)
    shift, distortion = _correct(model, simulations, probes, min(max(cheap, 0.01), POOLED_SHIFT * math.sqrt(chains)))
    _check_distortion(distortion)
    if not shift <= MOST_SHIFT:
        raise CheckFailed(f"the longest simulation allowed left an error of {shift:.2f} SDs")
    chain.run(10, watch)
    return Checks(size, _mixing_sweeps(simulations), distortion, shift)


def _wanted_distortion(pilot: Chain, active: float) -> float:
    """An inclusion suffers less from it where it is spread over many slots, and where undecided edges have small z."""
    state, first = pilot.state, pilot.state.model.layout.first_gated
    information = np.median(state.guide.diagonal[first:]) / prior_curvature(state.model, first)
    undecided_z = math.sqrt(math.log(2 + 2 * information))  # at even odds; tempering has halved the information
    return WANTED_DISTORTION * np.clip(math.sqrt(active / 120), 1, 2) * np.clip(2.7 / undecided_z, 1, 1.7)


def _check_distortion(distortion: float) -> None:
    if not distortion <= MOST_DISTORTION:
        raise CheckFailed(f"the simulated normaliser was off by over {MOST_DISTORTION} SDs at a typical draw")


def _sample_size(wanted: float) -> int:
    return int(np.clip(math.ceil(wanted / LEAST_STATES) * LEAST_STATES, LEAST_STATES, MOST_STATES))


def _probes(draws: Draws, layout: Layout, count: int) -> list[Vector]:
    return list(draws.parameters(np.linspace(0, len(draws) - 1, count).astype(int), layout))


def check_draws(draws: Draws) -> None:
    """A chain that strays to where the sample says little shows in the effective number of states."""
    effective = draws.statistic("effective_states")
    if np.median(effective) < LEAST_EFFECTIVE or np.mean(effective < 2 * FLOOR_EFFECTIVE) > MOST_NEAR_FLOOR:
        raise CheckFailed("the posterior is too wide for the simulated states to cover")


def _discrete_pairs(model: Model) -> np.ndarray:
    return model.layout.second[model.layout.starts[:-1]] < model.layout.p


def _take_over(chain: Chain, pilot: Chain) -> None:
    for part in ("graph_prior", "twins"):
        setattr(chain.state, part, getattr(pilot.state, part))
    model = chain.state.model
    model.present[:] = pilot.state.model.present
    assign_all(model, pilot.state.model.parameters)
    evaluate(model)
    for _ in range(3):
        impute_groups(model, chain.state.rng)


def _centre_sample(
    model: Model, simulations: list[FieldSimulation], centre: Vector, size: int, must_mix: bool
) -> Vector:
    """Give each group a new sample. Returns their effective sizes at the centre."""
    with posed(model, centre):
        for simulation in simulations:
            probe = Probe.of(simulation.group)
            if simulation.measure_mixing(probe) >= MOST_SWEEPS and must_mix:
                raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
            simulation.group.field.states = simulation.draw_states(probe, size)
        evaluate(model)
        effective = _effective(model)
    # With many rows, the sample's own noise would mislead the chain.
    if max(group.data.rows for group in model.groups) > size / 10 and _mixing_sweeps(simulations) < MOST_SWEEPS:
        _correct(model, simulations, [centre] * 2, 0.15)
    evaluate(model)
    for group in model.groups:  # never above where the chain stands, so that it can find its way in
        group.field.states.least_effective = min(FLOOR_EFFECTIVE, 0.8 * group.field.states.effective)
    return effective


def _correct(
    model: Model, simulations: list[FieldSimulation], points: list[Vector], tolerance: float
) -> tuple[float, float]:
    probes = []
    for point in points:
        with posed(model, point):
            probes.append([Probe.of(group) for group in model.groups])
    errors = [
        simulation.correct(list(own), tolerance, MOST_UPDATES)
        for simulation, own in zip(simulations, zip(*probes, strict=True), strict=True)
    ]
    shift, distortion = np.max(errors, axis=0).tolist()
    return shift, distortion


def _mixing_sweeps(simulations: list[FieldSimulation]) -> int:
    return max(simulation.mixing_sweeps for simulation in simulations)


def _effective(model: Model) -> Vector:
    return np.array([group.field.states.effective for group in model.groups])
