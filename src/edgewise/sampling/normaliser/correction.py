"""Simulations at posterior draws, which measure the normaliser's errors."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from edgewise.kernels.structs import Matrix, Scores, Stack, Vector
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.normaliser import States, for_differences, within_fences
from edgewise.sampling.normaliser.control import Control, chance_step, make_control
from edgewise.sampling.normaliser.field_gibbs import LANES
from edgewise.sampling.normaliser.pool import Point, Pool, energies, is_category
from edgewise.sampling.normaliser.simulation import FieldSimulation, Tally
from edgewise.sampling.normaliser.sums import expected_statistics
from edgewise.sampling.normaliser.survey import Survey

MOST_WATCHED_PAIRS, STANDARDISING_STATES = 200, 2**14
CANDIDATES = 4 * LANES  # from the pool, of which a run starts at those that suit its draw
SMALL_STEP = 0.002  # in any parameter, over which the means are linear
SURVEYED_STATES = 2000
MOST_TAIL_MASS = 0.1  # a draw with more is far from the posterior, and says nothing of its SDs
UNSURE_NOISE = 0.05  # a distortion with less than this share of the noise's variance cannot be told from it
REPEATED = 12  # draws that get a second run, to tell the runs' noise from the normaliser's error


@dataclass(frozen=True, eq=False)
class Errors:
    gap: Vector  # the simulated means less the normaliser's, on average over the draws
    # Of the log likelihood's slope once that is closed, as root mean squares over the statistics, in posterior SDs:
    distortion: float  # the normaliser's, at a typical draw
    noise: float  # that of a run of one sweep, were sweeps independent
    trust: float  # the share of the control variate that made that least


class TailErrors(NamedTuple):
    gap: Vector  # what the tails add to the means by survey, less what they add in the normaliser, on average
    # In posterior SDs, as in `Errors`:
    distortion: float
    lasting: float  # the error of that average


class Corrector:
    """For the normalisers that are made from one pool."""

    def __init__(self, simulation: FieldSimulation, pool: Pool, mixing_sweeps: int, surveys: list[Survey]) -> None:
        self.simulation, self.pool, self.mixing_sweeps = simulation, pool, mixing_sweeps
        self.standardise = _Standardiser(pool.thinned(STANDARDISING_STATES), surveys, simulation)
        self.control = make_control(pool, simulation.data.rows)
        self._running_weights = np.cumsum(pool.weights)[:-1]

    def measure(self, states: States, points: list[Point], sweeps: int) -> Errors:
        """By a run of so many recorded `sweeps` at each of `points`."""
        count = len(points)
        repeated = np.linspace(0, count - 1, min(REPEATED, count)).astype(int)
        runs = [self._run(states, point, sweeps) for point in points + [points[index] for index in repeated]]
        plain, chance = np.swapaxes(runs, 0, 1)
        # Where the control variate works less well, as between two modes, less of it is used.
        gaps, explained = (self.standardise(own[repeated] - own[count:]) for own in (plain, chance))
        trust = float(np.clip(np.sum(gaps * explained) / (np.sum(explained**2) + 1e-300), 0, 1))
        errors, noise = plain - trust * chance, np.mean((gaps - trust * explained) ** 2) / 2
        spread = np.var(self.standardise(errors[:count]), axis=0, ddof=1).mean()
        return Errors(
            errors.mean(axis=0), math.sqrt(max(spread - noise, UNSURE_NOISE * noise)), math.sqrt(noise * sweeps), trust
        )

    def measure_tails(self, states: States, points: list[Point], surveys: list[Survey]) -> TailErrors:
        """Against `surveys` at those `points`, whose noise counts as the normaliser's error."""
        pairs = zip(points, surveys, strict=True)
        gaps = np.array([_gap_beyond(states, *pair, self.simulation) for pair in pairs])
        variance = self.standardise(gaps).var(axis=0, ddof=1).mean()
        return TailErrors(gaps.mean(axis=0), math.sqrt(variance), math.sqrt(variance / len(gaps)))

    def _run(self, states: States, point: Point, sweeps: int) -> Stack:
        """The simulated means less the normaliser's, and the part of that which chance explains."""
        burn_in = self.mixing_sweeps // 3 + 1  # it starts nearly right, and the control variate sees most of the rest
        tally = self.simulation.tally(point, self.starting_tile(point), burn_in, sweeps)
        chance = chance_part(states, point, self.control, self.pool.coding, tally.misses, tally.residual_products)
        return np.array([gap_within(states, point, tally), chance])

    def starting_tile(self, point: Point) -> Scores:
        pool, uniforms = self.pool, np.sort(self.simulation.rng.random(CANDIDATES))
        scores = pool.scores.take(np.searchsorted(self._running_weights, uniforms), axis=1)
        (shifts,) = energies(pool.terms, scores, [point.moved(pool.centre, -1)])
        return self.simulation.resample(scores, softmax(shifts))


def chance_part(
    states: States, point: Point, control: Control, coding: Coding, misses: Matrix, residual_products: Matrix
) -> Vector:
    """How far chance has moved the means of a run near `point`, as the control variate sees it."""
    step = chance_step(control, coding, misses, residual_products)
    share = SMALL_STEP / max(np.abs(step.thresholds).max(), np.abs(step.coupling).max(), SMALL_STEP)
    with for_differences(states), within_fences(states):
        above, below = (expected_statistics(states, point.moved(step, sign * share)) for sign in (1, -1))
    return (above - below) / (2 * share)


def gap_within(states: States, point: Point, tally: Tally) -> Vector:
    """A run's means less the normaliser's, within the fences."""
    with within_fences(states):
        return tally.means - expected_statistics(states, point)


def _gap_beyond(states: States, point: Point, found: Survey, simulation: FieldSimulation) -> Vector:
    """What the tails add to the means by a survey, less what they add in the normaliser."""
    with within_fences(states):
        within = expected_statistics(states, point)
    mass, scores = found.sample(SURVEYED_STATES, simulation.rng)
    coding = simulation.data.coding
    shares = (scores[:, None] == coding.levels.astype(np.float32)[:, :, None]).mean(axis=2) * is_category(coding)
    beyond = np.append(shares, np.tril(scores @ scores.T, -1) / scores.shape[1])
    return (within + mass * beyond) / (1 + mass) - expected_statistics(states, point)


class _Standardiser:
    """Turns errors in the mean statistics into the shifts of the posterior that they cause, in its SDs."""

    def __init__(self, pool: Pool, surveys: list[Survey], simulation: FieldSimulation) -> None:
        categories, p, rows = is_category(pool.coding), len(pool.scores), simulation.data.rows
        for own in surveys:
            mass, scores = own.sample(STANDARDISING_STATES // 2 // len(surveys), simulation.rng)
            weights = np.full(scores.shape[1], min(mass, MOST_TAIL_MASS) / len(surveys) / scores.shape[1])
            pool = replace(pool, scores=np.hstack([pool.scores, scores]), weights=np.append(pool.weights, weights))
        strength = np.tril(np.abs(pool.centre.coupling), -1).ravel()
        pairs = np.argsort(-strength, kind="stable")[: min(MOST_WATCHED_PAIRS, np.count_nonzero(strength))]
        _, covariance = pool.moments(pool.weights / pool.weights.sum(), *np.divmod(pairs, p))
        free = np.append(np.nonzero(categories)[1] > 0, np.ones(len(pairs), bool))
        self.watched = np.append(np.flatnonzero(categories), categories.size + pairs)[free]
        information = rows * covariance[np.ix_(free, free)]
        information += np.diag(0.5 + 1e-5 * np.diag(information))  # about what the priors add, and room for rounding
        self.scaling = rows * np.linalg.inv(np.linalg.cholesky(information)).T

    def __call__(self, errors: Matrix) -> Matrix:
        return errors[:, self.watched] @ self.scaling
