"""Independent rows from one network: the discrete field first, and the continuous values given that."""

import math

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular
from scipy.special import softmax

from edgewise.errors import SamplingError
from edgewise.kernels.structs import Matrix, Scores
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.field import add_induced
from edgewise.model.gaussian.likelihood import integrate_out
from edgewise.model.network import Network
from edgewise.sampling.normaliser.field_gibbs import LANES, make_simulator, sweep_field, sweep_together

MOST_ENUMERATED = 2**14  # states
MOST_SWEEPS = 20_000
MOST_APART = 0.02  # the share of coupled chains that may still differ after burn-in
MOST_LOG_ODDS = 600  # past which the Gibbs kernel would overflow


class RowSource:
    """`sweeps` is the burn-in of each row, and 0 where rows are drawn exactly."""

    def __init__(self, coding: Coding, network: Network, rng: Generator, most_sweeps: int = MOST_SWEEPS) -> None:
        self.coding, self.rng, self.sweeps = coding, rng, 0
        p, self.upper = len(coding.head), np.linalg.cholesky(network.precision, upper=True)
        self.regression, induced = np.zeros(network.cross.shape), np.zeros((p + 1, p + 1))
        self.thresholds, self.coupling = np.zeros(coding.levels.shape), np.zeros((p, p))
        integrate_out(network, np.linalg.inv(network.precision).astype(float), self.regression, induced)
        for s in range(p):
            add_induced(coding, network, induced, s, self.thresholds[s], self.coupling[s])
        if math.prod(coding.categories.tolist()) > MOST_ENUMERATED:
            self._find_burn_in(most_sweeps)

    def draw(self, rows: int) -> Matrix:
        """As scores."""
        x = np.zeros((rows, 0))
        if len(self.coupling):
            x = self._by_gibbs(rows) if self.sweeps else self._by_enumeration(rows)
        noise = solve_triangular(self.upper, self.rng.standard_normal((len(self.upper), rows))).T
        return np.hstack([x, self.regression[-1] + x @ self.regression[:-1] + noise])

    def _by_enumeration(self, rows: int) -> Matrix:
        codes = self.coding.every_state()
        states = self.coding.scores_of(codes).T.astype(float)
        energy = self.thresholds[self.coding.heads, codes.T].sum(axis=1)
        energy += np.einsum("is,is->i", states @ self.coupling, states)
        return self.rng.choice(states, rows, p=softmax(energy))

    def _by_gibbs(self, rows: int) -> Matrix:
        tiles: list[Scores] = [self.coding.furthest(self._directions()) for _ in range(0, rows, LANES)]
        for tile in tiles:
            sweep_field(self.simulator, tile, self.sweeps)
        return np.hstack(tiles).T[:rows].astype(float)

    def _directions(self) -> Matrix:
        return self.rng.standard_normal((len(self.coupling), LANES))

    def _find_burn_in(self, most_sweeps: int) -> None:
        """Sweep from opposite corners with the same random numbers, until nearly every pair of chains has met."""
        spans = np.maximum(self.coding.categories - 1, 1)
        if (2 * np.abs(self.coupling) @ spans * spans).max() > MOST_LOG_ODDS:
            most_sweeps = 0
        self.simulator = make_simulator(self.coding, self.thresholds, self.coupling, int(self.rng.integers(2**62)))
        directions = self._directions()
        directions[:, ::2] = np.linalg.eigh(self.coupling)[1][:, -1:]  # the two modes of a bimodal field lie this way
        first, second = self.coding.furthest(directions), self.coding.furthest(-directions)
        while (first != second).any(axis=0).mean() > MOST_APART:
            if self.sweeps >= most_sweeps:
                raise SamplingError(
                    "The discrete variables are tied so strongly that simulated rows would still depend on where "
                    f"they started after {most_sweeps:,} sweeps, so they would not come from this network."
                )
            step = 4 + self.sweeps // 4
            sweep_together(self.simulator, first, second, step)
            self.sweeps += step
