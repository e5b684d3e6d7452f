"""Each variable given the rest, averaged over draws."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from edgewise.data.convert import decode, encode
from edgewise.data.read.source import AS_FOUND, Reading
from edgewise.data.table import Variable
from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.threads import one_blas_thread
from edgewise.model.conditionals import category_shares, rest_scores
from edgewise.model.network import Network
from edgewise.results.budget import require_rows
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.completion import Completer

KINDS = ("value", "mean", "distribution")
CELLS_AT_ONCE = 2**23
QUADRATURE = np.linspace(-4, 4, 65)  # in SDs, to average a transformed variable's values over its score


class Predictive:
    """A running average of the conditional laws of some rows' variables."""

    def __init__(self, posterior: Posterior, rows: int) -> None:
        self.posterior, self.count = posterior, 0
        self.moments = np.zeros((2, rows, posterior.layout.q))  # sums of E[y] and E[y²]
        self.masses = {c: np.zeros((rows, len(v.categories))) for c, v in enumerate(posterior.variables) if v.discrete}

    def add(self, network: Network, rests: Matrix) -> None:
        posterior, variances = self.posterior, 1 / np.diag(network.precision)
        means = rests[:, posterior.layout.p :] * variances
        self.moments[0] += means
        self.moments[1] += means**2 + variances
        for column, masses in self.masses.items():
            masses += category_shares(posterior.coding, network, posterior.table.spans[column].start, rests)
        self.count += 1

    def law(self, column: int) -> Matrix:
        """By row: each category's probability; or a mean, an SD and a median in the data's units."""
        variable = self.posterior.variables[column]
        if variable.discrete:
            return self.masses[column] / self.count
        mean, square = (
            self.moments[:, :, self.posterior.table.spans[column].start - self.posterior.layout.p] / self.count
        )
        median, sd = variable.to_values(mean[:, None]), np.sqrt(square - mean**2)
        if variable.margin is None:
            return np.column_stack([median, variable.scale * sd, median])
        masses = np.exp(-0.5 * QUADRATURE**2) / np.exp(-0.5 * QUADRATURE**2).sum()
        values = variable.to_values((mean[:, None] + sd[:, None] * QUADRATURE)[..., None])
        mean = values @ masses
        return np.column_stack([mean, np.sqrt((values - mean[:, None]) ** 2 @ masses), median])


@one_blas_thread()
def predict(
    posterior: Posterior, data: Any, kind: str, draws: int, rng: Generator, reading: Reading = AS_FOUND
) -> pd.DataFrame:
    if kind not in KINDS:
        raise DataError(unknown("kind of prediction", kind, KINDS))
    variables = posterior.variables
    if data is None:
        values, index = require_rows(posterior, "Predicting without new data"), pd.Index(posterior.table.positions)
    else:
        values = encode(data, posterior.table, reading)
        index = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(len(values))
    cells = np.cumsum(len(variables) * (1 + len(variables) * np.isnan(values).any(axis=1)))
    chunks = np.split(values, np.flatnonzero(np.diff(cells // CELLS_AT_ONCE)) + 1)
    parts = [_average(posterior, chunk, draws, rng) for chunk in chunks]
    laws = [np.vstack([part.law(column) for part in parts]) for column in range(len(variables))]
    return _tabulate(variables, laws, kind).set_axis(index)


def _average(posterior: Posterior, values: Matrix, draws: int, rng: Generator) -> Predictive:
    """An incomplete row is completed once for each variable with that one hidden, or its value would leak back."""
    table, nodes, incomplete = posterior.table, len(posterior.variables), np.isnan(values).any(axis=1)
    copies = np.where(np.eye(nodes, values.shape[1], dtype=bool), np.nan, values[incomplete, None, :])
    scores, completer = (
        table.holding(values[~incomplete]).scores(),
        Completer(posterior, copies.reshape(-1, values.shape[1]), rng),
    )
    hidden = np.minimum(posterior.spec.score_columns, nodes - 1)  # by score, the copy in which it is hidden
    predictive, rests = Predictive(posterior, len(values)), np.zeros((len(values), len(hidden)))
    for network in posterior.networks(draws):
        rests[~incomplete] = rest_scores(network, scores)
        of_copies = rest_scores(network, completer.draw(network)).reshape(len(copies), nodes, len(hidden))
        rests[incomplete] = of_copies[:, hidden, np.arange(len(hidden))]
        predictive.add(network, rests)
    return predictive


def _tabulate(variables: tuple[Variable, ...], laws: list[Matrix], kind: str) -> pd.DataFrame:
    pairs = list(zip(variables, laws, strict=True))
    if kind == "value":
        return decode(np.column_stack([law.argmax(axis=1) if v.discrete else law[:, 2] for v, law in pairs]), variables)
    if kind == "mean":
        return pd.DataFrame({v.name: _mean(v, law) for v, law in pairs})
    # As text, since a level of an index cannot tell True from 1.
    columns = [(v.name, str(part)) for v in variables for part in v.categories or ("mean", "sd")]
    return pd.DataFrame(
        np.hstack([law if v.discrete else law[:, :2] for v, law in pairs]),
        columns=pd.MultiIndex.from_tuples(columns, names=["variable", "part"]),
    )


def _mean(variable: Variable, law: Matrix) -> Vector:
    """Of a discrete variable's own numbers or, where they are words, their positions from 0. A nominal one has none."""
    if not variable.discrete:
        return law[:, 0]
    if variable.nominal:
        return np.full(len(law), np.nan)
    worded = any(isinstance(category, str) for category in variable.categories)
    return law @ np.array(range(len(variable.categories)) if worded else variable.categories, float)
