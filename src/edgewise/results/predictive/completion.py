"""Missing cells filled in under the networks of the posterior, by the sampler's own imputation."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from edgewise.data.convert import decode
from edgewise.kernels.structs import Matrix
from edgewise.model.network import make_data, make_network, starting_scores
from edgewise.results.budget import require_rows
from edgewise.results.network import Network
from edgewise.results.posterior import Posterior
from edgewise.sampling.moves.imputation import impute

BURN_IN = 100  # sweeps, for a row with many gaps to forget where it started
FOLLOWING = 5  # sweeps, for it to follow from one draw to the next


class Completer:
    """A Gibbs chain over the gaps in some coded rows."""

    def __init__(self, posterior: Posterior, values: Matrix, rng: Generator) -> None:
        table = replace(posterior.table, values=values, correlation=None)
        self.layout, self.rng, self.scores = posterior.spec.layout, rng, table.scores()
        self.incomplete, self.started = np.isnan(values).any(axis=1), False
        if self.incomplete.any():
            table = replace(table, values=values[self.incomplete])
            self.data = make_data(table, self.layout, *starting_scores(table, self.layout))
            self.blocks = make_network(self.layout)

    def draw(self, network: Network, sweeps: int = FOLLOWING) -> Matrix:
        """The rows as scores, with every gap redrawn. The next call overwrites them."""
        if not self.incomplete.any():
            return self.scores
        self._load(network)
        categories = self.layout.categories
        work = np.zeros(categories.max(initial=1))
        for _ in range(sweeps if self.started else BURN_IN):
            impute(self.blocks, self.data, categories, work, self.rng)
        self.started = True
        centers = [network.variables[column].center for column in self.layout.order[: self.layout.p]]
        discrete = self.data.x[:, :-1] + self.data.centers - centers  # the sampler rounds its centres
        self.scores[np.ix_(self.incomplete, self.layout.order)] = np.hstack([discrete, self.data.y])
        return self.scores

    def _load(self, network: Network) -> None:
        discrete, precision = network.discrete, network.precision
        weights = network.weights[discrete]
        self.blocks.thresholds[:] = network.thresholds[discrete]
        self.blocks.coupling[:] = weights[:, discrete]
        self.blocks.cross[:] = np.vstack([weights[:, ~discrete], precision @ network.means[~discrete] / 2])
        self.blocks.precision[:] = precision


def as_values(scores: Matrix, network: Network) -> Matrix:
    """The inverse of `Table.scores`."""
    values = scores * [v.unit for v in network.variables] + [v.center for v in network.variables]
    return np.where(network.discrete, np.rint(values), values)


def completed_tables(posterior: Posterior, count: int, rng: Generator) -> list[pd.DataFrame]:
    """Each under its own draw, so that they differ by the uncertainty of the network as well."""
    values = require_rows(posterior, "Completing the data")
    completer, tables = Completer(posterior, values, rng), []
    for network in posterior.networks(count):
        filled = np.where(np.isnan(values), as_values(completer.draw(network, BURN_IN), network), values)
        tables.append(decode(filled, posterior.variables).set_axis(posterior.table.positions))
    return tables
