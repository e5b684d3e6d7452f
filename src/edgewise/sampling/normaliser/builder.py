"""Making one group's normaliser: by the first recipe that proves good enough, and with tails as fine as they need."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.model.discrete.normaliser import States
from edgewise.model.model import GroupState
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.centring import FieldStart
from edgewise.sampling.normaliser.checks import MOST_DISTORTION, CheckFailed, check_distortion
from edgewise.sampling.normaliser.correction import Corrector, Errors, TailErrors
from edgewise.sampling.normaliser.fences import add_fence, far_axis
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe, recipes
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.normaliser.sums import move_means
from edgewise.sampling.normaliser.survey import Survey, survey
from edgewise.sampling.normaliser.sweeps import sweeps_to_measure
from edgewise.sampling.normaliser.tails import with_tails
from edgewise.sampling.run.watch import Watch

# These affect the errors, which are measured and reported.
LEEWAY = 1.4  # by which the distortion at new draws may pass what was accepted at the pool's own
FIRST_TAIL_STATES = 1500
# The states that the tails get, by their distortion with those first ones. It falls as the root of their number.
TAIL_DISTORTIONS, TAIL_STATES = (0.05, 0.1, 0.17, 0.3, 0.44), (250, 750, 1500, 4700, 10_000)


class Builder:
    # Of the normaliser that was made last:
    points: list[Point]  # where it was simulated
    surveys: list[Survey]  # at those, if there are fences
    corrector: Corrector
    recipe: Recipe
    within: States  # its part within the fences
    errors: Errors  # of that part, as last measured

    def __init__(self, group: GroupState, start: FieldStart, effort: int, rng: Generator, watch: Watch) -> None:
        self.group, self.scale = group, 2**effort
        self.simulation = FieldSimulation(group.data, start.rows, start.weights, rng, watch, start.fences)
        self.sweeps = sweeps_to_measure(group.data, start.noise)
        self.left = recipes(group.data, start.parameters, effort)  # the first has its turn
        self.distortions: dict[Recipe, float] = {}

    def build(self, points: list[Point]) -> None:
        """Try the recipes that are left until one is accepted, and keep the best of all that were tried."""
        simulation = self.simulation
        if add_fence(simulation, points):
            self.distortions.clear()
        sweeps = simulation.mixing_sweeps(Point.mean(points))
        if sweeps >= MOST_SWEEPS:
            raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
        self.points, self.surveys = points, self._survey(points)
        self._simulate(self.left[0].pool, sweeps)
        self._make(self.left[0])
        while not self.errors.distortion <= self.left[0].accepted and self._move_on():
            self._make(self.left[0])
        if (best := min(self.distortions, key=self.distortions.__getitem__)) is not self.recipe:
            self._make(best)
        check_distortion(self.errors.distortion)
        move_means(self.within, simulation.data, self.corrector.pool.centre, self.errors.gap)
        self._install(FIRST_TAIL_STATES)

    def needs_building_again(self, points: list[Point], is_covered: bool) -> bool:
        """Judged at new `points`, which the chain drew with it."""
        self._measure(points)
        if self.errors.distortion <= LEEWAY * self.left[0].accepted and is_covered:
            return False
        has_remedy = far_axis(self.simulation, points) is not None or self._move_on()
        return has_remedy or self.errors.distortion > MOST_DISTORTION  # the same recipe may do better at these points

    def reject(self) -> bool:
        """The recipe in use has failed outright. False if no other is left."""
        self.distortions[self.recipe] = math.inf
        return self._move_on()

    def refine_tails(self, points: list[Point]) -> None:
        """With states from these new `points` too, and as many as their errors there call for."""
        if surveys := self._survey(points):
            errors = self.corrector.measure_tails(self.group.field.states, points, surveys)
            self.points, self.surveys = self.points + points, self.surveys + surveys
            self._install(float(np.interp(errors.distortion, TAIL_DISTORTIONS, TAIL_STATES)))

    def correct_tails(self, points: list[Point]) -> TailErrors:
        """For their mean error at these new `points`."""
        states = self.group.field.states
        if not (surveys := self._survey(points)):
            return TailErrors(np.zeros_like(self.errors.gap), 0, 0)
        errors = self.corrector.measure_tails(states, points, surveys)
        move_means(states, self.group.data, self.corrector.pool.centre, errors.gap)
        return errors

    def _survey(self, points: list[Point]) -> list[Survey]:
        return [survey(self.simulation, point) for point in points] if self.simulation.fences else []

    def _simulate(self, size: int, sweeps: int) -> None:
        pool = self.simulation.pool(self.points, size, sweeps)
        self.corrector = Corrector(self.simulation, pool, sweeps, self.surveys)

    def _make(self, recipe: Recipe) -> None:
        if self.corrector.pool.size < recipe.pool:
            self._simulate(recipe.pool, self.corrector.mixing_sweeps)
        self.recipe = recipe
        self.within = approximate(self.corrector.pool, self.group.data.rows, recipe, self.simulation.rng)
        self._measure(self.points)

    def _measure(self, points: list[Point]) -> None:
        self.errors = self.corrector.measure(self.within, points, self.sweeps)
        self.sweeps = sweeps_to_measure(self.group.data, self.errors.noise)
        self.distortions[self.recipe] = math.inf if math.isnan(self.errors.distortion) else self.errors.distortion

    def _move_on(self) -> bool:
        if len(self.left) == 1:
            return False
        self.left.pop(0)
        return True

    def _install(self, tail_states: float) -> None:
        data, count, rng = self.group.data, self.scale * tail_states, self.simulation.rng
        self.group.field.states = with_tails(self.within, data, self.points, self.surveys, count, rng)
