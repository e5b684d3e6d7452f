"""One chain's warm-up under the full likelihood: a normaliser of its own, refined until its error is small."""

import math

import numpy as np

from edgewise.model.model import Model
from edgewise.sampling.adaptation.warmup import EARLY_DEPTH, run_window, summarise_window
from edgewise.sampling.normaliser.approximation import approximate, statistic_count
from edgewise.sampling.normaliser.centring import Start, field_points, set_floors, spread_draws
from edgewise.sampling.normaliser.checks import CheckFailed, Checks, check_draws, check_errors
from edgewise.sampling.normaliser.correction import Corrector
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.simulation import MOST_SWEEPS, FieldSimulation
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.watch import Watch

# These affect the error, which is measured and reported.
POOL_DRAWS, PROBES = 32, 132
LEAST_POOL, MOST_POOL, POOL_WORK = 2**16, 2**17, 5e10  # states, and multiplications for their covariance
MOST_LEVERAGE = 1.0  # of a state in the bulk
NOISE = 0.1  # the distortion from thinning the other states
WANTED_DISTORTION = 0.35
POOLED_SHIFT = 0.0125  # sought of all chains together, in posterior SDs: at most 0.011 in an inclusion probability
CHEAP_UPDATES = 1e8  # of single variables, which take a moment
MOST_ATTEMPTS = 3


def warm_up_full(chain: Chain, start: Start, window: int, chains: int, watch: Watch) -> Checks:
    model, rng = chain.state.model, chain.state.rng
    chain.restore(start.snapshot | {"rng": rng.bit_generator.state})
    simulations = [FieldSimulation(g.data, *own, rng, watch) for g, own in zip(model.groups, start.rows, strict=True)]
    cheap = math.sqrt(sum(group.data.rows for group in model.groups) * model.layout.p / CHEAP_UPDATES)
    tolerance = min(max(cheap, 0.01), POOLED_SHIFT * math.sqrt(chains))
    watch.begin("leaving the common start", window)
    draws = run_window(chain, start.centre, start.inclusion, window, watch, EARLY_DEPTH)
    centre, inclusion = summarise_window(chain, draws)
    leverages = [MOST_LEVERAGE] * len(simulations)
    for _ in range(MOST_ATTEMPTS):
        watch.begin("simulating the normaliser")
        points = field_points(model, spread_draws(draws, model, POOL_DRAWS))
        sweeps = [
            simulation.mixing_sweeps(Point.mean(own)) for simulation, own in zip(simulations, points, strict=True)
        ]
        if max(sweeps) >= MOST_SWEEPS:
            raise CheckFailed(f"the simulated field had not mixed after {MOST_SWEEPS:,} sweeps")
        correctors = []
        for group, simulation, own, burn_in, leverage in zip(
            model.groups, simulations, points, sweeps, leverages, strict=True
        ):
            pool = simulation.pool(own, _pool_size(model), burn_in)
            group.field.states = approximate(pool, group.data.rows, leverage, NOISE, rng)
            correctors.append(Corrector(simulation, pool, group.field.states, burn_in // 2 + 2))
            correctors[-1].correct(own, 0.1)
        set_floors(model)
        watch.begin("tuning", 4 * window)
        draws = run_window(chain, centre, inclusion, 4 * window, watch)
        centre, inclusion = summarise_window(chain, draws)
        watch.begin("correcting the normaliser")
        points = field_points(model, spread_draws(draws, model, PROBES))
        errors = [corrector.correct(own, tolerance) for corrector, own in zip(correctors, points, strict=True)]
        if max(own.distortion for own in errors) <= WANTED_DISTORTION:
            break
        leverages = [
            old / 3 if own.distortion > WANTED_DISTORTION else old for old, own in zip(leverages, errors, strict=True)
        ]
    check_draws(draws)
    checks = Checks(
        states=max(len(group.field.states.base) for group in model.groups),
        mixing_sweeps=max(sweeps),
        distortion=max(own.distortion for own in errors),
        shift=max(own.shift for own in errors),
        parameters=min(own.simulation.data.rows * own.pool.weights @ own.pool.leverage for own in correctors),
        bulk=max(group.field.states.bulk_shares.max() for group in model.groups),
    )
    check_errors(checks)
    run_window(chain, centre, inclusion, window, watch)
    return checks


def _pool_size(model: Model) -> int:
    return int(np.clip(POOL_WORK / statistic_count(model.groups[0].data.coding) ** 2, LEAST_POOL, MOST_POOL))
