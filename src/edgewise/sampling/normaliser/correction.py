"""Long simulations at posterior draws, which make the normaliser's slope right on average and measure what is left."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from edgewise.kernels.structs import Matrix, Scores, Stack, Vector
from edgewise.model.discrete.normaliser import States, log_normaliser, measure_all_moments, settle_states
from edgewise.model.discrete.terms import list_field
from edgewise.sampling.normaliser.control import Control
from edgewise.sampling.normaliser.field_gibbs import LANES
from edgewise.sampling.normaliser.pool import Point, Pool, energies, is_category
from edgewise.sampling.normaliser.simulation import FieldSimulation, Tally

MOST_UPDATES = 5e8  # of single variables in one correction
MOST_BURN_IN_UPDATES, LEAST_BURN_IN = 2e8, 16  # in a large field, few of all directions take more sweeps than that
MOST_WATCHED_PAIRS, STANDARDISING_STATES = 200, 2**14
CANDIDATES = 4 * LANES  # from the pool, of which a run starts at those that suit its draw
LEFT_BY_CONTROL = 0.08  # a first guess at the share of a run's variance; it affects only speed
SMALL_STEP = 0.002  # in any parameter, over which the means are linear
BATCHES = 12  # of consecutive draws, which are correlated
REPEATED = 16  # draws that get a second run, to tell the runs' noise from the normaliser's error


@dataclass(frozen=True)
class Errors:
    """Of the log likelihood's slope, as root mean squares over the statistics, in posterior SDs."""

    shift: float  # on average over the posterior, which moves by as much
    distortion: float  # at a typical draw


class Corrector:
    """For the normalisers that are made from one pool."""

    def __init__(self, simulation: FieldSimulation, pool: Pool, mixing_sweeps: int) -> None:
        self.simulation, self.pool = simulation, pool
        self.burn_in = mixing_sweeps // 3 + 1  # runs start nearly right, and the control variate sees most of the rest
        self.standardise = _Standardiser(pool.thinned(STANDARDISING_STATES), simulation.data.rows)
        self.control = Control(pool, simulation.data.rows)
        self._states_by_row, self._running_weights = pool.scores.T.copy(), np.cumsum(pool.weights)

    def correct(self, states: States, points: list[Point], tolerance: float) -> Errors:
        """The runs at `points` are lengthened until their noise moves the posterior by under `tolerance` SDs."""
        count = len(points)
        states.count_offset[:], states.pair_offset[:] = 0, 0
        repeated = np.linspace(0, count - 1, min(REPEATED, count)).astype(int)
        points = points + [points[index] for index in repeated]
        tiles = [self._starting_tile(point) for point in points]
        most_sweeps = max(MOST_UPDATES / (len(points) * LANES * len(states.scores)), 1)
        sweeps = min(LEFT_BY_CONTROL * self.simulation.data.rows / tolerance**2 / (count * LANES) + 1, most_sweeps)
        first_burn_in = min(self.burn_in, max(int(most_sweeps * MOST_BURN_IN_UPDATES / MOST_UPDATES), LEAST_BURN_IN))
        done, sums = 0, np.zeros(1)
        while sweeps >= 1:
            sweeps, burn_in = math.ceil(sweeps), 0 if done else first_burn_in
            tallies = [self.simulation.tally(*run, burn_in, sweeps) for run in zip(points, tiles, strict=True)]
            sums, done = sums + sweeps * self._errors(states, points, tallies, sweeps), done + sweeps
            plain, chance = sums / done
            # Where the control variate works less well, as between two modes, less of it is used.
            gaps, explained = (self.standardise(own[repeated] - own[count:]) for own in (plain, chance))
            share = np.clip(np.sum(gaps * explained) / (np.sum(explained**2) + 1e-300), 0, 1)
            errors, noise = (plain - share * chance)[:count], np.mean((gaps - share * explained) ** 2, axis=0) / 2
            excess = self.standardise.typical(noise) / count / tolerance**2
            sweeps = min(done * (1.1 * excess - 1), most_sweeps - done) if excess > 1.3 else 0
        counts, products = np.split(errors.mean(axis=0), [states.count_offset.size])
        states.count_offset[:] = counts.reshape(states.count_offset.shape)
        states.pair_offset[:] = products.reshape(states.pair_offset.shape)
        states.pair_offset[:] += states.pair_offset.T
        return self._measure(self.standardise(errors), noise)

    def _measure(self, errors: Matrix, noise: Vector) -> Errors:
        """From the errors by draw and statistic, and the variance that the runs themselves gave them."""
        batches = [batch.mean(axis=0) for batch in np.array_split(errors, BATCHES)]
        shift = math.sqrt(self.standardise.typical(np.var(batches, axis=0, ddof=1)) / BATCHES)
        return Errors(shift, math.sqrt(max(np.mean(np.var(errors, axis=0, ddof=1) - noise), 0)))

    def _errors(self, states: States, points: list[Point], tallies: list[Tally], sweeps: int) -> Stack:
        """By run: the simulated means less the normaliser's, and the part of that which chance explains."""
        steps = self.control.steps(
            np.array([own.misses for own in tallies]) / sweeps,
            np.array([own.residual_products for own in tallies]) / sweeps,
        )
        errors = []
        for point, tally, step in zip(points, tallies, steps, strict=True):
            share = SMALL_STEP / max(np.abs(step.thresholds).max(), np.abs(step.coupling).max(), SMALL_STEP)
            above, below = (expected_statistics(states, point.moved(step, sign * share)) for sign in (1, -1))
            simulated = np.append(tally.shares, tally.products) / sweeps
            errors.append([simulated - (above + below) / 2, (above - below) / (2 * share)])
        return np.swapaxes(errors, 0, 1)

    def _starting_tile(self, point: Point) -> Scores:
        pool, uniforms = self.pool, self.simulation.rng.random(CANDIDATES)
        scores = self._states_by_row[np.searchsorted(self._running_weights[:-1], uniforms)].T
        (shifts,) = energies(pool.terms, scores, [point.moved(pool.centre, -1)])
        return self.simulation.resample(scores, softmax(shifts))


def expected_statistics(states: States, point: Point) -> Vector:
    """The categories' shares, and the mean products below the diagonal, as the normaliser has them."""
    list_field(states.terms, point.thresholds.copy(), point.coupling.copy())
    log_normaliser(states, True)
    settle_states(states, True)
    measure_all_moments(states)
    return np.append(states.counts, np.tril(states.products, -1))


class _Standardiser:
    """Turns errors in the mean statistics into the shifts of the posterior that they cause, in its SDs."""

    def __init__(self, pool: Pool, rows: float) -> None:
        categories, p = is_category(pool.coding), len(pool.scores)
        strength = np.tril(np.abs(pool.centre.coupling), -1).ravel()
        pairs = np.argsort(-strength, kind="stable")[: min(MOST_WATCHED_PAIRS, np.count_nonzero(strength))]
        _, covariance = pool.moments(pool.weights, *np.divmod(pairs, p))
        free = np.append(np.nonzero(categories)[1] > 0, np.ones(len(pairs), bool))
        self.watched = np.append(np.flatnonzero(categories), categories.size + pairs)[free]
        self.of_pairs = self.watched >= categories.size
        information = rows * covariance[np.ix_(free, free)]
        information += np.diag(0.5 + 1e-5 * np.diag(information))  # about what the priors add, and room for rounding
        self.scaling = rows * np.linalg.inv(np.linalg.cholesky(information)).T

    def __call__(self, errors: Matrix) -> Matrix:
        return errors[:, self.watched] @ self.scaling

    def typical(self, variances: Vector) -> float:
        """Their mean, or that of the pairs if it is larger, since verdicts rest on those."""
        return max(variances.mean(), variances[self.of_pairs].sum() / max(self.of_pairs.sum(), 1))
