"""One network's draws and estimates: what every table and plot reads, of a fit or of one compared group."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from edgewise.kernels.structs import Indices, Vector
from edgewise.model.conditionals import conditional_moments
from edgewise.model.discrete.coding import make_coding
from edgewise.model.network import Network, network_at
from edgewise.model.spec import Spec
from edgewise.results.pairs import Pairs
from edgewise.sampling.diagnostics.estimates import Estimates, estimate
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.state import Run

SD_ROWS = 2000  # enough to average a conditional variance over


class Posterior:
    """`variables`, `names` and `pairs` are of the network. The table and each `Network` hold the covariates too."""

    in_conditional_sds = False  # whether the draws' weights take a continuous variable in that unit

    def __init__(self, spec: Spec, chains: Sequence[Draws], estimates: Estimates, seed: Sequence[int]) -> None:
        self.spec, self.chains, self.estimates, self.seed = spec, chains, estimates, seed
        self.table, self.layout, self.pairs = spec.tables[0], spec.layout, Pairs(spec)
        self.variables, self.names = self.table.nodes, [variable.name for variable in self.table.nodes]
        self.coding = make_coding(self.table, self.layout)

    @staticmethod
    def of(run: Run) -> Posterior:
        return Posterior(run.spec, [chain.draws for chain in run.chains], estimate(run), [run.settings.seed, 0])

    @property
    def count(self) -> int:
        """Of draws, in all chains."""
        return sum(map(len, self.chains))

    @cached_property
    def prior_inclusion(self) -> Vector:
        return prior_inclusion(self.spec)

    @cached_property
    def weight_draws(self) -> sparse.csr_array:
        return self.pairs.weight_draws(self.chains, np.ones(1))

    @cached_property
    def mean_network(self) -> Network:
        dense = np.mean([chain.dense.mean(axis=0) for chain in self.chains], axis=0)
        return self.network(np.append(dense, self.estimates.slot_means))

    @cached_property
    def conditional_sds(self) -> Vector:
        """Of each score given the rest, at the posterior mean. It needs the data, so a saved fit keeps it."""
        table = self.table
        values = table.values[:: 1 + len(table.values) // SD_ROWS] if table.weights is None else table.typical(SD_ROWS)
        scores = np.nan_to_num(table.holding(values).scores()) if len(values) else np.zeros((1, len(self.spec.units)))
        return np.sqrt(conditional_moments(self.coding, self.mean_network, scores)[1])

    @cached_property
    def standardizing(self) -> Vector:
        """By pair, what turns a weight in standard scores into a standardized one."""
        return standardizing(self.pairs, self.conditional_sds, self.estimates.slot_means)

    def in_own_sds(self, chain: Draws, weights: sparse.csr_array) -> sparse.csr_array:
        """`weights`, rescaled so that `standardizing` gives each draw's own partial correlations.

        A strong weight rises and falls with its variables' precisions, so it varies far more than those do.
        """
        layout = self.layout
        precisions = chain.dense[:, layout.per_group - layout.q :]
        sds = np.hstack([np.ones((len(chain), layout.p)), precisions**-0.5 / self.conditional_sds[layout.p :]])
        draws, slots = np.arange(len(chain)).repeat(chain.counts), layout.starts[chain.pairs]
        values = weights.data * sds[draws, layout.first[slots]] * sds[draws, layout.second[slots]]
        return sparse.csr_array((values, weights.indices, weights.indptr), weights.shape)

    def network(self, parameters: Vector) -> Network:
        """What one draw stands for."""
        return network_at(self.layout, parameters)

    def spread(self, count: int | None) -> Indices:
        """Up to `count` draws spread evenly over the chains, by their row in `weight_draws`."""
        return np.linspace(0, self.count, min(count or self.count, self.count), endpoint=False).astype(np.int64)

    def networks(self, count: int | None = None) -> Iterator[Network]:
        """The networks of `spread(count)`."""
        rng, rows = np.random.default_rng(self.seed), self.table.rows / self.spec.dispersion_of(0)
        chains, draws = np.divmod(self.spread(count), len(self.chains[0]))
        for index, chain in enumerate(self.chains):
            gated = chain.gated(self.layout)
            for draw in draws[chains == index]:
                network = self.network(np.append(chain.dense[draw], gated[[draw]].toarray()))
                if self.layout.p == 0 and rows:  # the sampler integrates the means out
                    upper = np.linalg.cholesky(rows * network.precision, upper=True)
                    network.means[:] += np.linalg.solve(upper, rng.standard_normal(len(upper)))
                    network.cross[0] = network.precision @ network.means / 2
                yield network


def standardizing(pairs: Pairs, sds: Vector, weights: Vector) -> Vector:
    """By pair: twice the product of the two scores' conditional `sds`.

    A pair with a nominal variable gets the factor that takes the size of its mean `weights` to the root sum of squares
    of their standardized values, which is the analogue of a multiple partial correlation.
    """
    layout = pairs.layout
    gated = slice(layout.first_gated, None, layout.width)
    factors, firsts = 2 * sds[layout.first[gated]] * sds[layout.second[gated]], layout.starts[:-1] - layout.first_gated
    if layout.p == layout.discrete:
        return factors[pairs.place]
    squares, firsts = weights**2 + 1e-100, firsts // layout.width
    mean_square = np.add.reduceat(factors**2 * squares, firsts) / np.add.reduceat(squares, firsts)
    return np.sqrt(mean_square * layout.lengths / layout.width)[pairs.place]
