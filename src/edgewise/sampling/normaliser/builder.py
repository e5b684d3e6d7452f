"""Making one group's normaliser: by the first recipe that proves good enough, and with tails as fine as they need."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from edgewise.model.discrete.normaliser import States
from edgewise.model.model import GroupState
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.centring import FieldStart
from edgewise.sampling.normaliser.checks import MOST_DISTORTION, CheckFailed, Strayed, check_distortion
from edgewise.sampling.normaliser.correction import Corrector, Errors, TailErrors
from edgewise.sampling.normaliser.fences import add_fence, far_axis
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import recipes
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.normaliser.sums import move_means
from edgewise.sampling.normaliser.survey import Survey, survey
from edgewise.sampling.normaliser.sweeps import sweeps_to_measure
from edgewise.sampling.normaliser.tails import with_tails
from edgewise.sampling.run.watch import Watch

# These affect the errors, which are measured and reported.
LEEWAY = 1.4  # by which the distortion at new draws may pass what was accepted at the pool's own
CLEARLY_BETTER = 0.85  # times a later recipe's distortion, since the measure is noisy and later ones are safer
STRAYED = 1.5  # a distortion at which the draws are no place to simulate again
FIRST_TAIL_STATES = 1500
# The states that the tails get, by their distortion with those first ones. Their luck is what parts the chains most.
TAIL_DISTORTIONS, TAIL_STATES = (0.05, 0.1, 0.17, 0.4), (250, 2000, 6000, 10_000)


@dataclass(eq=False)
class _Made:
    """A normaliser of the field within the fences."""

    states: States
    corrector: Corrector
    errors: Errors  # as last measured


class Builder:
    points: list[Point]  # where the last normaliser was simulated
    surveys: list[Survey]  # at those, if there are fences
    made: _Made

    def __init__(self, group: GroupState, start: FieldStart, effort: int, rng: Generator, watch: Watch) -> None:
        self.group, self.scale = group, 2**effort
        self.simulation = FieldSimulation(group.data, start.rows, start.weights, rng, watch, start.fences)
        self.sweeps = sweeps_to_measure(group.data, start.noise)
        self.left = recipes(group.data, start.parameters, effort)  # the first has its turn

    def build(self, points: list[Point]) -> None:
        """Try the recipes that are left until one is accepted. An earlier one is kept only if it did clearly better."""
        simulation = self.simulation
        add_fence(simulation, points)
        sweeps = simulation.mixing_sweeps(Point.mean(points))
        if sweeps >= MOST_SWEEPS:
            raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
        self.points, self.surveys = points, self._survey(points)
        self.made = last = self._make(self._corrector(sweeps))
        while last.errors.distortion > self.left[0].accepted and self.move_on():
            is_large_enough = last.corrector.pool.size >= self.left[0].pool
            last = self._make(last.corrector if is_large_enough else self._corrector(sweeps))
            if self.made.errors.distortion >= CLEARLY_BETTER * last.errors.distortion:
                self.made = last
        check_distortion(self.made.errors.distortion)
        move_means(self.made.states, simulation.data, self.made.corrector.pool.centre, self.made.errors.gap)
        self._install(FIRST_TAIL_STATES)

    def needs_building_again(self, points: list[Point], is_covered: bool) -> bool:
        """Judged at new `points`, which the chain drew with it."""
        made = self.made
        made.errors = self._measure(made.corrector, made.states, points)
        if made.errors.distortion <= LEEWAY * self.left[0].accepted and is_covered:
            return False
        if made.errors.distortion >= STRAYED:
            add_fence(self.simulation, points)
            raise Strayed("a chain reached parameters at which its normaliser was far off")
        has_remedy = far_axis(self.simulation, points) is not None or self.move_on()
        return has_remedy or made.errors.distortion > MOST_DISTORTION  # the same recipe may do better at these points

    def move_on(self) -> bool:
        """To the next recipe. False if there is none."""
        if len(self.left) == 1:
            return False
        self.left.pop(0)
        return True

    def refine_tails(self, points: list[Point]) -> None:
        """With states from these new `points` too, and as many as their errors there call for."""
        if surveys := self._survey(points):
            errors = self.made.corrector.measure_tails(self.group.field.states, points, surveys)
            self.points, self.surveys = self.points + points, self.surveys + surveys
            self._install(float(np.interp(errors.distortion, TAIL_DISTORTIONS, TAIL_STATES)))

    def correct_tails(self, points: list[Point]) -> TailErrors:
        """For their mean error at these new `points`."""
        states = self.group.field.states
        if not (surveys := self._survey(points)):
            return TailErrors(np.zeros_like(self.made.errors.gap), 0, 0)
        errors = self.made.corrector.measure_tails(states, points, surveys)
        move_means(states, self.group.data, self.made.corrector.pool.centre, errors.gap)
        return errors

    def _survey(self, points: list[Point]) -> list[Survey]:
        return [survey(self.simulation, point) for point in points] if self.simulation.fences else []

    def _corrector(self, sweeps: int) -> Corrector:
        pool = self.simulation.pool(self.points, self.left[0].pool, sweeps)
        return Corrector(self.simulation, pool, sweeps, self.surveys)

    def _make(self, corrector: Corrector) -> _Made:
        states = approximate(corrector.pool, self.group.data.rows, self.left[0], self.simulation.rng)
        return _Made(states, corrector, self._measure(corrector, states, self.points))

    def _measure(self, corrector: Corrector, states: States, points: list[Point]) -> Errors:
        """Where the normaliser has no value, its distortion counts as infinite."""
        errors = corrector.measure(states, points, self.sweeps)
        self.sweeps = sweeps_to_measure(self.group.data, errors.noise)
        return replace(errors, distortion=np.inf) if np.isnan(errors.distortion) else errors

    def _install(self, tail_states: float) -> None:
        data, count, rng = self.group.data, self.scale * tail_states, self.simulation.rng
        self.group.field.states = with_tails(self.made.states, data, self.points, self.surveys, count, rng)
