"""One chain's warm-up under the full likelihood: a normaliser of its own, refined until its error is small."""

import math
from dataclasses import astuple
from typing import Any

import numpy as np

from edgewise.model.model import GroupState
from edgewise.sampling.adaptation.warmup import EARLY_DEPTH, run_window, spread_draws, summarise_window
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.centring import Start, field_points, set_floors
from edgewise.sampling.normaliser.checks import CheckFailed, Checks, check_draws, check_errors, covers
from edgewise.sampling.normaliser.correction import Corrector
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe, recipes
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.watch import Watch

# These affect the error, which is measured and reported.
POOL_DRAWS = 32
FEWEST_PROBES, MOST_PROBES = 128, 400  # the draws at which the normaliser is corrected
PROBE_MARGIN = 2.5  # since they are correlated, and the distortion is larger at them than at the pool's own draws
POOLED_SHIFT = 0.009  # sought of all chains together, in posterior SDs: at most 0.009 in an inclusion probability
LEAST_SHIFT = 0.0125  # that is sought of one chain
ROUGH_SHIFT = 0.05  # before tuning
LEEWAY = 1.4  # by which the distortion at new draws may pass what was accepted at the pool's own
MOST_ATTEMPTS = 3


class _Builder:
    """Makes one group's normaliser, by the first recipe that proves good enough."""

    corrector: Corrector
    sweeps: int  # that the field takes to mix
    distortion: float

    def __init__(self, group: GroupState, simulation: FieldSimulation, recipes: list[Recipe]) -> None:
        self.group, self.simulation, self.recipes = group, simulation, recipes

    def build(self, points: list[Point]) -> None:
        simulation, pool = self.simulation, None
        self.sweeps = simulation.mixing_sweeps(Point.mean(points))
        if self.sweeps >= MOST_SWEEPS:
            raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
        while True:
            if pool is None or pool.size < self.recipes[0].pool:
                pool = simulation.pool(points, self.recipes[0].pool, self.sweeps)
                self.corrector = Corrector(simulation, pool, self.sweeps)
            self.group.field.states = approximate(pool, simulation.data.rows, self.recipes[0], simulation.rng)
            self.distortion = self.corrector.correct(self.group.field.states, points, ROUGH_SHIFT).distortion
            if self.distortion <= self.recipes[0].accepted or not self.move_on():
                return

    def move_on(self) -> bool:
        """To the next recipe, if there is one."""
        left, self.recipes = len(self.recipes), self.recipes[1:] or self.recipes
        return left > 1


def warm_up_full(
    chain: Chain, start: Start, window: int, chains: int, effort: int, earlier: Draws | None, watch: Watch
) -> Checks:
    """Enough `earlier` draws take the place of a stretch of tuning, as those at which the normaliser is made right.

    A checkpoint holds this warm-up whole or not at all, since the pool of states is too large to keep.
    """
    chain.restore(start.snapshot | {"rng": chain.state.rng.bit_generator.state})
    held: dict[str, Any] = {}
    for _ in watch.resumable("normaliser", 1, chain, held):
        held["checks"] = list(astuple(_warm_up(chain, start, window, chains, effort, earlier, watch)))
    return Checks(*held["checks"])


def _warm_up(
    chain: Chain, start: Start, window: int, chains: int, effort: int, earlier: Draws | None, watch: Watch
) -> Checks:
    model, rng = chain.state.model, chain.state.rng
    builders = [
        _Builder(group, FieldSimulation(group.data, *rows, rng, watch), recipes(group.data.coding, count, effort))
        for group, rows, count in zip(model.groups, start.rows, start.parameters, strict=True)
    ]
    # Half of the shift's variance is left to the choice of probes, and half to the runs at them.
    tolerance = max(POOLED_SHIFT * math.sqrt(chains), LEAST_SHIFT) / 2**effort / math.sqrt(2)
    watch.begin("leaving the common start", window)
    draws = run_window(chain, start.centre, start.inclusion, window, watch, EARLY_DEPTH)
    if earlier is not None and len(earlier) >= FEWEST_PROBES:
        draws = earlier
    centre, inclusion = summarise_window(chain, draws)
    for _ in range(MOST_ATTEMPTS):
        watch.begin("simulating the normaliser")
        for builder, points in zip(builders, field_points(model, spread_draws(draws, model, POOL_DRAWS)), strict=True):
            builder.build(points)
        set_floors(model)
        wanted = PROBE_MARGIN * (max(builder.distortion for builder in builders) / tolerance) ** 2
        probes = int(np.clip(wanted, FEWEST_PROBES, MOST_PROBES * 2**effort))
        if draws is not earlier or len(draws) < probes / 2:
            watch.begin("tuning", probes)
            draws = run_window(chain, centre, inclusion, probes, watch)
            centre, inclusion = summarise_window(chain, draws)
        watch.begin("correcting the normaliser")
        errors = [
            builder.corrector.correct(builder.group.field.states, points, tolerance)
            for builder, points in zip(builders, field_points(model, spread_draws(draws, model, probes)), strict=True)
        ]
        moved_on = [
            builder.move_on()
            for builder, own in zip(builders, errors, strict=True)
            if not (own.distortion <= LEEWAY * builder.recipes[0].accepted and covers(draws))
        ]
        if not any(moved_on):
            break
    check_draws(draws)
    checks = Checks(
        states=max(len(group.field.states.base) for group in model.groups),
        mixing_sweeps=max(builder.sweeps for builder in builders),
        distortion=max(own.distortion for own in errors),
        shift=max(own.shift for own in errors),
        effort=effort,
    )
    check_errors(checks)
    watch.begin("tuning again", window)
    run_window(chain, centre, inclusion, window, watch)
    return checks
