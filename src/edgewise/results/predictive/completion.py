"""Missing cells filled in under the networks of the posterior, by the sampler's own imputation."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from edgewise.data.convert import decode
from edgewise.kernels.structs import Matrix
from edgewise.model.data import make_data, starting_rows
from edgewise.model.network import Network
from edgewise.results.budget import require_rows
from edgewise.results.posterior import Posterior
from edgewise.sampling.moves.imputation import impute

BURN_IN = 100  # sweeps, for a row with many gaps to forget where it started
FOLLOWING = 5  # sweeps, for it to follow from one draw to the next


class Completer:
    """A Gibbs chain over the gaps in some coded rows and, with `ties`, over the scores in their blocks of ties."""

    def __init__(self, posterior: Posterior, values: Matrix, rng: Generator, ties: bool = False) -> None:
        table = posterior.table.holding(values)
        start = starting_rows(table, posterior.coding, ties=ties)
        self.rng, self.started, self.changing = rng, False, start.positions[: start.incomplete]
        self.scores, self.data = table.scores(), make_data(table, posterior.coding, start)
        lowest = table.holding(np.zeros((1, values.shape[1]))).scores()[0, : posterior.layout.p]
        self.rounding = posterior.coding.levels[:, 0] - lowest  # of the sampler's discrete scores

    def draw(self, network: Network, sweeps: int = FOLLOWING) -> Matrix:
        """The rows as scores, with every gap redrawn. The next call overwrites them."""
        if len(self.changing):
            for _ in range(sweeps if self.started else BURN_IN):
                impute(network, self.data, self.rng)
            self.started = True
            self.scores[self.changing] = np.hstack([self.data.x[:, :-1] - self.rounding, self.data.y])
        return self.scores


def completed_tables(posterior: Posterior, count: int, rng: Generator) -> list[pd.DataFrame]:
    """Each under its own draw, so that they differ by the uncertainty of the network as well."""
    values = require_rows(posterior, "Completing the data")
    completer, tables = Completer(posterior, values, rng, ties=bool(np.isnan(values).any())), []
    for network in posterior.networks(count):
        filled = np.where(np.isnan(values), posterior.table.to_values(completer.draw(network, BURN_IN)), values)
        tables.append(decode(filled, posterior.table.variables).set_axis(posterior.table.positions))
    return tables
