"""Making one group's normaliser, by the first recipe that proves good enough."""

import math
from dataclasses import replace

from edgewise.model.model import GroupState
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.checks import NotMixed, check_distortion
from edgewise.sampling.normaliser.correction import Corrector, Errors, move_means
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.normaliser.tracking import sweeps_a_draw

MOST_ROWS_A_SWEEP = 800  # or the runs' noise would hide the distortion


class Builder:
    corrector: Corrector
    errors: Errors  # as last measured

    def __init__(self, group: GroupState, simulation: FieldSimulation, recipes: list[Recipe]) -> None:
        self.group, self.simulation, self.recipes = group, simulation, recipes
        self.tried: dict[Recipe, float] = {}  # with their distortions
        self.has_gone_back = False

    def build(self, points: list[Point]) -> None:
        simulation, pool = self.simulation, None
        sweeps = simulation.mixing_sweeps(Point.mean(points))
        if sweeps >= MOST_SWEEPS:
            raise NotMixed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
        while True:
            if pool is None or pool.size < self.recipes[0].pool:
                pool = simulation.pool(points, self.recipes[0].pool, sweeps)
                self.corrector = Corrector(simulation, pool, sweeps)
            self.group.field.states = approximate(pool, simulation.data.rows, self.recipes[0], simulation.rng)
            self.measure(points)
            if not self.move_on(self.errors.distortion, self.errors.distortion <= self.recipes[0].accepted):
                break
        check_distortion(self.errors.distortion)
        move_means(self.group.field.states, simulation.data, pool.centre, self.errors.gap)

    def measure(self, points: list[Point]) -> None:
        data = self.group.data
        sweeps = max(sweeps_a_draw(data), math.ceil(data.rows / MOST_ROWS_A_SWEEP))
        self.errors = self.corrector.measure(self.group.field.states, points, sweeps)

    def move_on(self, distortion: float, is_accepted: bool = False) -> bool:
        """To the next recipe, or if there is no need or none is left, back to a better one. False if it stays."""
        current, *later = self.recipes
        self.tried[replace(current, accepted=math.inf)] = math.inf if math.isnan(distortion) else distortion
        best = replace(min(self.tried, key=self.tried.__getitem__), accepted=current.accepted)
        if later and not is_accepted:
            self.recipes = later
        elif best != current and not self.has_gone_back:
            self.recipes, self.has_gone_back = [best, *later], True
        return self.recipes[0] is not current
