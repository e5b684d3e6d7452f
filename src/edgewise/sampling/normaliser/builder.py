"""Making one group's normaliser, by the first recipe that proves good enough."""

import math
from dataclasses import replace

from edgewise.model.model import GroupState
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.checks import CheckFailed, check_distortion
from edgewise.sampling.normaliser.correction import Corrector, Errors, move_means
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.normaliser.tracking import sweeps_a_draw


class Builder:
    corrector: Corrector
    errors: Errors  # as last measured

    def __init__(self, group: GroupState, simulation: FieldSimulation, recipes: list[Recipe]) -> None:
        self.group, self.simulation, self.recipes = group, simulation, recipes
        self.tried: dict[Recipe, float] = {}  # with their distortions

    def build(self, points: list[Point]) -> None:
        simulation, pool = self.simulation, None
        sweeps = simulation.mixing_sweeps(Point.mean(points))
        if sweeps >= MOST_SWEEPS:
            raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
        while True:
            if pool is None or pool.size < self.recipes[0].pool:
                pool = simulation.pool(points, self.recipes[0].pool, sweeps)
                self.corrector = Corrector(simulation, pool, sweeps)
            self.group.field.states = approximate(pool, simulation.data.rows, self.recipes[0], simulation.rng)
            self.measure(points)
            if self.errors.distortion <= self.recipes[0].accepted or not self.move_on(self.errors.distortion):
                break
        check_distortion(self.errors.distortion)
        move_means(self.group.field.states, simulation.data, pool.centre, self.errors.gap)

    def measure(self, points: list[Point]) -> None:
        self.errors = self.corrector.measure(self.group.field.states, points, sweeps_a_draw(self.group.data))

    def move_on(self, distortion: float) -> bool:
        """To the next recipe, or after the last back to one with less `distortion`. False if there is neither."""
        current = self.recipes[0]
        if current.accepted == math.inf:
            return False
        self.tried[current] = math.inf if math.isnan(distortion) else distortion
        best = min(self.tried, key=self.tried.__getitem__)
        is_last = len(self.recipes) == 1
        self.recipes = [replace(best, accepted=math.inf)] if is_last else self.recipes[1:]
        return not (is_last and best == current)
