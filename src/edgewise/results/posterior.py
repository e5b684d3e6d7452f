"""A single network's draws in the data's column order: what every table and plot reads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.model.spec import Spec
from edgewise.results.network import Network
from edgewise.sampling.diagnostics.estimates import Estimates, estimate
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion
from edgewise.sampling.run.state import Run

SD_ROWS = 2000  # enough to average a conditional variance over


class Pairs:
    """The pairs of a table's columns, in `np.triu_indices` order, and where the layout keeps each."""

    def __init__(self, spec: Spec) -> None:
        size = len(spec.variables)
        self.rank = np.argsort(spec.layout.order)  # each column's number in the layout
        self.source, self.target = np.triu_indices(size, 1)
        low, high = np.sort([self.rank[self.source], self.rank[self.target]], axis=0)
        self.place = low * (2 * size - low - 3) // 2 + high - 1
        units = spec.units[self.rank]
        self.reported = 1 / (units[self.source] * units[self.target])  # times a weight in standard scores

    def __len__(self) -> int:
        return len(self.place)

    def square(self, values: Vector, diagonal: object = 0) -> Matrix:
        matrix = np.full((len(self.rank),) * 2, diagonal, values.dtype)
        matrix[self.source, self.target] = matrix[self.target, self.source] = values
        return matrix

    def weight_draws(self, run: Run, loading: Vector) -> sparse.csr_array:
        """Draws (chain after chain) × pairs, in standard scores. A draw stores exactly the edges that it holds."""
        draws = sparse.vstack([chain.draws.weights(len(self), loading) for chain in run.chains], format="csr")
        columns = np.argsort(self.place).astype(np.int32)[draws.indices]
        return sparse.csr_array((draws.data, columns, draws.indptr), shape=draws.shape)


class Posterior:
    def __init__(self, run: Run, group: int = 0) -> None:
        self.run, self.spec, self.group = run, run.spec, group
        self.table, self.variables, self.names = run.spec.tables[0], run.spec.variables, run.spec.tables[0].names
        self.pairs = Pairs(run.spec)

    @cached_property
    def estimates(self) -> Estimates:
        return estimate(self.run)

    @cached_property
    def prior_inclusion(self) -> Vector:
        return prior_inclusion(self.spec)

    @cached_property
    def weight_draws(self) -> sparse.csr_array:
        return self.pairs.weight_draws(self.run, np.ones(1))

    @cached_property
    def mean_network(self) -> Network:
        dense = np.mean([chain.draws.dense.mean(axis=0) for chain in self.run.chains], axis=0)
        return self._network(dense, self.estimates.weight[self.pairs.place])

    @cached_property
    def conditional_sds(self) -> Vector:
        """Of each score given the rest, at the posterior mean. It needs the data, so a saved fit keeps it."""
        scores = replace(self.table, values=self.table.values[:: 1 + len(self.table.values) // SD_ROWS]).scores()
        return self.mean_network.conditional_sds(
            np.nan_to_num(scores) if len(scores) else np.zeros((1, len(self.names)))
        )

    @property
    def standardizing(self) -> Vector:
        """By pair, what turns a weight in standard scores into a standardized one."""
        return 2 * self.conditional_sds[self.pairs.source] * self.conditional_sds[self.pairs.target]

    def spread(self, count: int | None) -> Indices:
        """Up to `count` draws spread evenly over the chains, by their row in `weight_draws`."""
        total = self.run.draws * len(self.run.chains)
        return np.linspace(0, total, min(count or total, total), endpoint=False).astype(np.int64)

    def networks(self, count: int | None = None) -> Iterator[Network]:
        """The networks of `spread(count)`."""
        rng = np.random.default_rng([self.run.settings.seed, self.group])
        for index in self.spread(count):
            chain, draw = divmod(index, self.run.draws)
            parameters = self.run.chains[chain].draws.parameters([draw], len(self.pairs))[0]
            dense, weights = np.split(parameters, [self.spec.layout.first_gated])
            network = self._network(dense, weights[self.pairs.place])
            if self.spec.layout.p == 0 and self.table.rows:  # the sampler integrates the means out
                upper = np.linalg.cholesky(self.table.rows * network.precision, upper=True)
                network.means[:] += np.linalg.solve(upper, rng.standard_normal(len(upper)))
            yield network

    def _network(self, dense: Vector, weights: Vector) -> Network:
        layout, size = self.spec.layout, len(self.names)
        discrete, continuous = layout.order[: layout.p], layout.order[layout.p :]
        *coefficients, rest = np.split(dense, layout.first_threshold[1:])
        thresholds, means = np.zeros((size, layout.categories.max(initial=1))), np.zeros(size)
        for column, own, count, baseline in zip(
            discrete, coefficients, layout.categories, layout.baselines, strict=True
        ):
            distances = np.arange(count) - baseline
            thresholds[column, :count] = (
                np.append(0, own) if baseline < 0 else own[0] * distances + own[1] * distances**2
            )
            thresholds[column, count:] = -np.inf
        matrix = self.pairs.square(weights)
        means[continuous], matrix[continuous, continuous] = rest[: layout.q], -rest[layout.q :] / 2
        return Network(self.variables, matrix, thresholds, means)
