"""Long simulations at posterior draws, which make the normaliser's slope right on average and measure what is left."""

import math
from dataclasses import dataclass

import numpy as np

from edgewise.kernels.structs import Matrix, Scores, Stack, Vector
from edgewise.model.discrete.normaliser import States, log_normaliser, measure_all_moments, settle_states
from edgewise.model.discrete.terms import list_field
from edgewise.sampling.normaliser.control import Control
from edgewise.sampling.normaliser.field_gibbs import LANES
from edgewise.sampling.normaliser.pool import Point, Pool, is_category
from edgewise.sampling.normaliser.simulation import FieldSimulation, Tally

MOST_UPDATES = 4e9  # of single variables in one correction, which take about half a minute
MOST_WATCHED_PAIRS = 200
SMALL_STEP = 0.002  # in any parameter, over which the means are linear
BATCHES = 6  # of consecutive draws, which are correlated


@dataclass(frozen=True)
class Errors:
    """Of the log likelihood's slope, as root mean squares over the statistics, in posterior SDs."""

    shift: float  # on average over the posterior, which moves by as much
    distortion: float  # at a typical draw
    by_draw: Vector  # each one's squared distortion


class Corrector:
    """For one group's normaliser, and the pool that it was made from."""

    def __init__(self, simulation: FieldSimulation, pool: Pool, states: States, burn_in: int) -> None:
        self.simulation, self.pool, self.states, self.burn_in = simulation, pool, states, burn_in
        self.standardise, self.control = _Standardiser(pool, simulation.data.rows), Control(pool, simulation.data.rows)

    def correct(self, points: list[Point], tolerance: float, most_updates: float = MOST_UPDATES) -> Errors:
        """The runs at `points` are lengthened until their noise moves the posterior by under `tolerance` SDs."""
        states, runs = self.states, 2 * len(points)
        states.count_offset[:], states.pair_offset[:] = 0, 0
        tiles = [tile for point in points for tile in self._starting_tiles(point)]
        points = [point for point in points for _ in range(2)]
        most_sweeps = max(most_updates / (runs * LANES * len(states.scores)), 1)
        sweeps = min(0.1 * self.simulation.data.rows / tolerance**2 / (runs * LANES) + 1, most_sweeps)
        done, sums = 0, np.zeros(1)
        while sweeps >= 1:
            sweeps, burn_in = math.ceil(sweeps), 0 if done else self.burn_in
            tallies = [self.simulation.tally(*run, burn_in, sweeps) for run in zip(points, tiles, strict=True)]
            sums, done = sums + sweeps * self._errors(points, tallies, sweeps), done + sweeps
            plain, chance = sums / done
            # Where the control variate works less well, as between two modes, less of it is used.
            gaps, explained = (self.standardise(own[::2] - own[1::2]) for own in (plain, chance))
            errors = plain - np.clip(np.sum(gaps * explained) / (np.sum(explained**2) + 1e-300), 0, 1) * chance
            first, second = self.standardise(errors[::2]), self.standardise(errors[1::2])
            noise = np.mean((first - second) ** 2) / 2 / runs / tolerance**2
            sweeps = min(done * (1.1 * noise - 1), most_sweeps - done) if noise > 1.2 else 0
        counts, products = np.split(errors.mean(axis=0), [states.count_offset.size])
        states.count_offset[:] = counts.reshape(states.count_offset.shape)
        states.pair_offset[:] = products.reshape(states.pair_offset.shape)
        states.pair_offset[:] += states.pair_offset.T
        return _measure(first - first.mean(axis=0), second - second.mean(axis=0))

    def _errors(self, points: list[Point], tallies: list[Tally], sweeps: int) -> Stack:
        """By run: the simulated means less the normaliser's, and the part of that which chance explains."""
        steps = self.control.steps(
            np.array([own.misses for own in tallies]) / sweeps,
            np.array([own.residual_products for own in tallies]) / sweeps,
        )
        errors = []
        for point, tally, step in zip(points, tallies, steps, strict=True):
            share = SMALL_STEP / max(np.abs(step.thresholds).max(), np.abs(step.coupling).max(), SMALL_STEP)
            above, below = (expected_statistics(self.states, point.moved(step, sign * share)) for sign in (1, -1))
            simulated = np.append(tally.shares, tally.products) / sweeps
            errors.append([simulated - (above + below) / 2, (above - below) / (2 * share)])
        return np.swapaxes(errors, 0, 1)

    def _starting_tiles(self, point: Point) -> list[Scores]:
        """For two independent runs, which start nearly right."""
        shares = self.pool.weights_at(point)
        return [self.simulation.resample(self.pool.scores, shares) for _ in range(2)]


def expected_statistics(states: States, point: Point) -> Vector:
    """The categories' shares, and the mean products below the diagonal, as the normaliser has them."""
    list_field(states.terms, point.thresholds.copy(), point.coupling.copy())
    log_normaliser(states, True)
    settle_states(states, True)
    measure_all_moments(states)
    return np.append(states.counts, np.tril(states.products, -1))


def _measure(first: Matrix, second: Matrix) -> Errors:
    """From the two runs' errors, by draw and statistic. Their own noise cancels in their product."""
    batches = [batch.mean(axis=0) for batch in np.array_split((first + second) / 2, BATCHES)]
    by_draw = np.mean(first * second, axis=1)
    return Errors(
        math.sqrt(np.var(batches, axis=0, ddof=1).mean() / BATCHES), math.sqrt(max(by_draw.mean(), 0)), by_draw
    )


class _Standardiser:
    """Turns errors in the mean statistics into the shifts of the posterior that they cause, in its SDs."""

    def __init__(self, pool: Pool, rows: float) -> None:
        categories, p = is_category(pool.coding), len(pool.scores)
        strength = np.tril(np.abs(pool.centre.coupling), -1).ravel()
        pairs = np.argsort(-strength, kind="stable")[: min(MOST_WATCHED_PAIRS, np.count_nonzero(strength))]
        _, covariance = pool.moments(pool.weights, *np.divmod(pairs, p))
        free = np.append(np.nonzero(categories)[1] > 0, np.ones(len(pairs), bool))
        self.watched = np.append(np.flatnonzero(categories), categories.size + pairs)[free]
        information = rows * covariance[np.ix_(free, free)]
        information += np.diag(0.5 + 1e-5 * np.diag(information))  # about what the priors add, and room for rounding
        self.scaling = rows * np.linalg.inv(np.linalg.cholesky(information)).T

    def __call__(self, errors: Matrix) -> Matrix:
        return errors[:, self.watched] @ self.scaling
