"""Simulated states that stand in for the field's normaliser, and the long simulation that corrects them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edgewise.kernels.structs import Matrix, Scores, Vector, aligned
from edgewise.model.discrete.normaliser import States, make_states, measure_all_moments
from edgewise.model.discrete.pseudolikelihood import distinct_rows
from edgewise.model.model import GroupState
from edgewise.sampling.normaliser.field_gibbs import LANES, Simulator, make_simulator, sweep_field, sweep_together
from edgewise.sampling.run.chain import Watch

MOST_SWEEPS = 2000  # that the field may take to forget where it started
POOL = 6  # states simulated for each one kept
RAREST_COUNT = 200  # states of the pool in each category, so that even one chosen once has some
UPDATES_A_CALL = 30_000_000
MOST_WATCHED_PAIRS = 200
BATCHES = 6  # of consecutive probes, which are correlated


@dataclass(frozen=True, eq=False)
class Probe:
    """The field at one parameter vector, how the sample's states are weighted there, and their mean statistics."""

    thresholds: Matrix
    coupling: Matrix
    shares: Vector
    counts: Matrix
    products: Matrix  # below the diagonal

    @staticmethod
    def of(group: GroupState) -> "Probe":
        """Of a group that has just been evaluated."""
        field, states = group.field, group.field.states
        measure_all_moments(states)
        shares = states.shares[states.live].astype(float)
        return Probe(
            field.thresholds.copy(),
            field.coupling.copy(),
            shares / shares.sum(),
            states.counts - states.count_offset,
            np.tril(states.products - states.pair_offset, -1),
        )


class FieldSimulation:
    """The simulations of one group's field in one chain."""

    def __init__(self, group: GroupState, rows: Scores, repeats: Vector, rng: Generator, watch: Watch) -> None:
        self.group, self.rng, self.watch = group, rng, watch
        self.rows, self.row_shares = rows, repeats / repeats.sum()
        self.mixing_sweeps = MOST_SWEEPS

    def draw_states(self, centre: Probe, count: int) -> States:
        """An importance sample: a larger pool, simulated with rare categories made less rare, and then thinned."""
        data, pool = self.group.data, []
        shares = (data.counts + 0.5) / data.rows
        # The weights of a binary variable that almost nobody has rest on those few rows, and need more states still.
        scarce = (data.coding.categories[:, None] == 2) & (data.counts < 10) & (np.arange(shares.shape[1]) < 2)
        boosted = np.maximum(shares, np.maximum(RAREST_COUNT / (POOL * count), scarce * 0.25 / max(scarce.sum(), 8)))
        thresholds = centre.thresholds + np.log(boosted / shares)
        simulator = self._simulator(thresholds, centre.coupling)
        burn_in = self.mixing_sweeps if self.mixing_sweeps < MOST_SWEEPS else 50  # just a step towards a better centre
        for _ in range(count // LANES):
            tile = self._resample(self.rows, self.row_shares)
            for visit in range(POOL):
                self._sweep(simulator, tile, burn_in // (8 if visit else 1) + 2, False)
                pool.append(tile.T.copy())
        states, repeats = distinct_rows(np.vstack(pool))
        cells = data.coding.heads, data.coding.codes_of(states.T).T

        # Errors come from the few states of high leverage, so those are kept and the commonplace ones thinned.
        covariance = data.xx[:-1, :-1] / data.rows + 0.01 * np.eye(len(thresholds))
        distances = np.einsum("is,is->i", states @ np.linalg.inv(covariance), states)
        chances = _chances(repeats * (distances**2 / 4 + (1 / boosted[cells]).sum(axis=1)), count)
        kept = np.flatnonzero(np.diff(np.floor(np.cumsum([self.rng.random(), *chances]))))
        energy = thresholds[cells].sum(axis=1) + np.einsum("is,is->i", states @ centre.coupling, states)
        base, worth = np.log(repeats / chances) - energy, np.where(chances < 1, 1.0, repeats)
        return make_states(states[kept].T, base[kept], worth[kept], data.coding)

    def correct(self, probes: list[Probe], tolerance: float, most_updates: float) -> tuple[float, float]:
        """Make the sample's expectations right on average over `probes`, by simulating the field at each.

        The runs are lengthened until their noise moves the posterior by under `tolerance`. Returns the error of the
        correction, and how far the sample still errs at a single probe. All are in posterior SDs, as root mean squares.
        """
        states, rows, runs = self.group.field.states, self.group.data.rows, 2 * len(probes)
        standardise = _Standardiser(self.group, probes)
        most_sweeps = max(most_updates / (runs * LANES * len(states.scores)), 1)
        sweeps, done, sums = min(1.5 * rows / tolerance**2 / (runs * LANES), most_sweeps), 0, np.zeros(1)
        while sweeps >= 1 or not done:
            sweeps = math.ceil(sweeps)
            sums = sums + sweeps * np.array([self._errors(probe, sweeps) for probe in probes])
            done += sweeps
            errors = sums / done
            first, second = standardise(errors[:, 0]), standardise(errors[:, 1])
            noise = np.mean((first - second) ** 2) / 2 / runs / tolerance**2
            sweeps = min(done * (1.1 * noise - 1), most_sweeps - done) if noise > 1.2 else 0
        counts, products = np.split(errors.mean(axis=(0, 1)), [states.count_offset.size])
        states.count_offset = counts.reshape(states.count_offset.shape)
        states.pair_offset = products.reshape(states.pair_offset.shape) + products.reshape(states.pair_offset.shape).T
        first, second = first - first.mean(axis=0), second - second.mean(axis=0)
        batches = [batch.mean(axis=0) for batch in np.array_split((first + second) / 2, min(len(probes), BATCHES))]
        shift = math.sqrt(np.var(batches, axis=0, ddof=1).mean() / len(batches))
        return shift, math.sqrt(max(np.mean(first * second), 0))  # the two runs' own noise cancels in the product

    def _errors(self, probe: Probe, sweeps: int) -> Matrix:
        """The simulated less the sample's mean statistics, from two independent runs."""
        scores, expected, errors = self.group.field.states.scores, np.append(probe.counts, probe.products), []
        for _ in range(2):
            simulator, tile = self._simulator(probe.thresholds, probe.coupling), self._resample(scores, probe.shares)
            self._sweep(simulator, tile, self.mixing_sweeps // 2 + 2, False)  # it starts nearly right
            self._sweep(simulator, tile, sweeps, True)
            errors.append(np.append(simulator.counts, simulator.products) / (sweeps * LANES) - expected)
        return np.array(errors)

    def measure_mixing(self, centre: Probe) -> int:
        """Sweeps until states from opposite ends of the data's main axis, given the same random numbers, agree."""
        data = self.group.data
        variances, axes = np.linalg.eigh(data.xx[:-1, :-1] / data.rows)
        high, low = (data.coding.furthest(np.outer(sign * axes[:, -1], np.ones(LANES))) for sign in (1, -1))
        simulator, sweeps = self._simulator(centre.thresholds, centre.coupling), 0
        while sweeps < MOST_SWEEPS and axes[:, -1] @ (high - low).mean(axis=1) > 0.05 * math.sqrt(variances[-1]):
            step = 1 + sweeps // 10
            self.watch()
            sweep_together(simulator, high, low, step)
            sweeps += step
        self.mixing_sweeps = min(sweeps, MOST_SWEEPS)
        return self.mixing_sweeps

    def _simulator(self, thresholds: Matrix, coupling: Matrix) -> Simulator:
        seed = int(self.rng.integers(2**62))
        return make_simulator(self.group.data.coding, thresholds, coupling, seed)

    def _resample(self, scores: Scores, shares: Vector) -> Scores:
        return aligned(scores[:, self.rng.choice(len(shares), LANES, p=shares)])

    def _sweep(self, simulator: Simulator, tile: Scores, sweeps: int, tallying: bool) -> None:
        most = UPDATES_A_CALL // tile.size // (1 + len(tile) // 50) + 1
        for start in range(0, sweeps, most):
            self.watch()
            sweep_field(simulator, tile, min(most, sweeps - start), tallying)


def _chances(weights: Vector, count: int) -> Vector:
    """Probabilities of at most 1, otherwise in proportion to `weights`, that sum to about `count` if they can."""
    scale = count / weights.sum()
    for _ in range(20):
        scale *= count / np.minimum(scale * weights, 1).sum()
    return np.minimum(scale * weights, 1)


class _Standardiser:
    """Turns errors in the mean statistics into the shifts of the posterior that they cause, in its SDs."""

    def __init__(self, group: GroupState, probes: list[Probe]) -> None:
        states, categories, rows = group.field.states, group.data.coding.categories, group.data.rows
        s, c = np.nonzero(np.arange(1, categories.max()) < categories[:, None])
        strength = np.tril(sum(np.abs(probe.coupling) for probe in probes) + 1e-300, -1).ravel()
        pairs = np.argsort(-strength, kind="stable")[: min(MOST_WATCHED_PAIRS, np.count_nonzero(strength))]
        self.watched = np.concatenate([s * categories.max() + c + 1, states.count_offset.size + pairs])
        chosen = states.scores[s] == group.data.coding.levels[s, c + 1].astype(np.float32)[:, None]
        statistics = np.vstack(
            [chosen, states.scores[pairs // len(categories)] * states.scores[pairs % len(categories)]]
        )
        shares = np.mean([probe.shares for probe in probes], axis=0, dtype=np.float32)
        statistics -= (statistics @ shares)[:, None]
        statistics *= np.sqrt(shares)
        information = rows * (statistics @ statistics.T).astype(float)
        information += np.diag(0.5 + 1e-5 * np.diag(information))  # about what the priors add, and room for rounding
        self.scaling = rows * np.linalg.inv(np.linalg.cholesky(information)).T

    def __call__(self, errors: Matrix) -> Matrix:
        return errors[:, self.watched] @ self.scaling
