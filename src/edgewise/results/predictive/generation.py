"""Independent rows from one network: the discrete field first, and the continuous values given that."""

import math

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_solve, solve_triangular
from scipy.special import softmax

from edgewise.errors import SamplingError
from edgewise.kernels.structs import Matrix, Scores
from edgewise.results.network import Network
from edgewise.sampling.normaliser.field_gibbs import LANES, make_simulator, sweep_field

MOST_ENUMERATED = 2**14  # states
MOST_SWEEPS = 20_000
MOST_APART = 0.02  # the share of coupled chains that may still differ after burn-in
MOST_LOG_ODDS = 600  # past which the Gibbs kernel would overflow


class RowSource:
    """`sweeps` is the burn-in of each row, and 0 where rows are drawn exactly."""

    def __init__(self, network: Network, rng: Generator, most_sweeps: int = MOST_SWEEPS) -> None:
        self.rng, self.discrete, self.sweeps = rng, network.discrete, 0
        variables = [variable for variable in network.variables if variable.discrete]
        self.categories = np.array([len(variable.categories) for variable in variables], np.int64)
        self.centers = np.array([variable.center for variable in variables])
        self.means, self.upper = network.means[~self.discrete], np.linalg.cholesky(network.precision, upper=True)

        # With the continuous values integrated out, M = A + 2BΣBᵀ and the linear term is 2Bμ.
        weights = network.weights[self.discrete]
        cross = weights[:, ~self.discrete]
        self.slopes = 2 * cho_solve((self.upper, False), cross.T).T
        induced, scores = self.slopes @ cross.T, np.arange(network.thresholds.shape[1]) - self.centers[:, None]
        own = scores * (scores * np.diag(induced)[:, None] + 2 * (cross @ self.means)[:, None])
        self.thresholds = network.thresholds[self.discrete] + own
        self.coupling = np.ascontiguousarray(weights[:, self.discrete] + induced - np.diag(np.diag(induced)))
        if math.prod(self.categories.tolist()) > MOST_ENUMERATED:
            self._find_burn_in(most_sweeps)

    def draw(self, rows: int) -> Matrix:
        """As scores."""
        scores = np.zeros((rows, len(self.discrete)))
        if self.discrete.any():
            scores[:, self.discrete] = self._by_gibbs(rows) if self.sweeps else self._by_enumeration(rows)
        noise = solve_triangular(self.upper, self.rng.standard_normal((len(self.upper), rows))).T
        scores[:, ~self.discrete] = self.means + scores[:, self.discrete] @ self.slopes + noise
        return scores

    def _by_enumeration(self, rows: int) -> Matrix:
        steps = np.indices(self.categories.tolist()).reshape(len(self.categories), -1).T
        states = steps - self.centers
        energy = self.thresholds[np.arange(len(self.categories)), steps].sum(axis=1)
        energy += np.einsum("is,is->i", states @ self.coupling, states)
        return self.rng.choice(states, rows, p=softmax(energy))

    def _by_gibbs(self, rows: int) -> Matrix:
        tiles = [self._corner(self.rng.random((len(self.categories), LANES)) < 0.5) for _ in range(0, rows, LANES)]
        for tile in tiles:
            sweep_field(self.simulator, tile, self.sweeps, False)
        return np.rint(np.hstack(tiles).T[:rows] + self.centers) - self.centers

    def _find_burn_in(self, most_sweeps: int) -> None:
        """Sweep from opposite corners with the same random numbers, until nearly every pair of chains has met."""
        spans = self.categories - 1
        if (2 * np.abs(self.coupling) @ spans * spans).max() > MOST_LOG_ODDS:
            most_sweeps = 0
        seed = int(self.rng.integers(2**62))
        self.simulator = make_simulator(self.categories, self.centers, self.thresholds, self.coupling, seed)
        high = self.rng.random((len(spans), LANES)) < 0.5
        high[:, ::2] = np.linalg.eigh(self.coupling)[1][:, -1:] > 0  # the two modes of a bimodal field lie this way
        first, second = self._corner(high), self._corner(~high)
        while (np.abs(first - second) > 0.5).any(axis=0).mean() > MOST_APART:
            if self.sweeps >= most_sweeps:
                raise SamplingError(
                    "The discrete variables are tied so strongly that simulated rows would still depend on where "
                    f"they started after {most_sweeps:,} sweeps, so they would not come from this network."
                )
            step, counter = 4 + self.sweeps // 4, self.simulator.counter
            for tile in (first, second):
                self.simulator.counter = counter
                sweep_field(self.simulator, tile, step, False)
            self.sweeps += step

    def _corner(self, high: np.ndarray) -> Scores:
        return (high * (self.categories - 1)[:, None] - self.centers[:, None]).astype(np.float32)
