"""Each variable given the rest, averaged over draws."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from edgewise.data.convert import decode, encode
from edgewise.data.table import Variable
from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Matrix, Vector
from edgewise.results.budget import one_blas_thread, require_rows
from edgewise.results.network import Network
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.completion import Completer

KINDS = ("value", "mean", "distribution")
CELLS_AT_ONCE = 2**23


class Predictive:
    """A running average of the conditional laws of some rows' variables."""

    def __init__(self, variables: tuple[Variable, ...], rows: int) -> None:
        self.variables, self.count = variables, 0
        self.moments = np.zeros((2, rows, len(variables)))  # sums of E[z] and E[z²], for continuous variables
        self.masses = {c: np.zeros((rows, len(v.categories))) for c, v in enumerate(variables) if v.discrete}

    def add(self, network: Network, rest_scores: Matrix) -> None:
        variances = continuous_variances(network)
        means = rest_scores * variances
        self.moments[0] += means
        self.moments[1] += means**2 + variances
        for column, masses in self.masses.items():
            masses += network.category_probabilities(column, rest_scores[:, column])
        self.count += 1

    def law(self, column: int) -> Matrix:
        """By row: each category's probability, or a mean and an SD in the data's units."""
        variable = self.variables[column]
        if variable.discrete:
            return self.masses[column] / self.count
        mean, square = self.moments[:, :, column] / self.count
        return np.column_stack([variable.center + variable.scale * mean, variable.scale * np.sqrt(square - mean**2)])


def continuous_variances(network: Network) -> Vector:
    """Of each continuous score given the rest, and 0 for a discrete one."""
    return np.divide(-0.5, np.diag(network.weights), np.zeros(len(network.means)), where=~network.discrete)


@one_blas_thread()
def predict(posterior: Posterior, data: Any, kind: str, draws: int, rng: Generator) -> pd.DataFrame:
    if kind not in KINDS:
        raise DataError(unknown("kind of prediction", kind, KINDS))
    variables = posterior.variables
    if data is None:
        values, index = require_rows(posterior, "Predicting without new data"), pd.Index(posterior.table.positions)
    else:
        values = encode(data, variables)
        index = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(len(values))
    cells = np.cumsum(len(variables) * (1 + len(variables) * np.isnan(values).any(axis=1)))
    chunks = np.split(values, np.flatnonzero(np.diff(cells // CELLS_AT_ONCE)) + 1)
    parts = [_average(posterior, chunk, draws, rng) for chunk in chunks]
    laws = [np.vstack([part.law(column) for part in parts]) for column in range(len(variables))]
    return _tabulate(variables, laws, kind).set_axis(index)


def _average(posterior: Posterior, values: Matrix, draws: int, rng: Generator) -> Predictive:
    """An incomplete row is completed once for each variable with that one hidden, or its value would leak back."""
    size, incomplete = values.shape[1], np.isnan(values).any(axis=1)
    copies = np.where(np.eye(size, dtype=bool), np.nan, values[incomplete, None, :])
    scores, completer = (
        Completer(posterior, values[~incomplete], rng).scores,
        Completer(posterior, copies.reshape(-1, size), rng),
    )
    predictive, rest_scores = Predictive(posterior.variables, len(values)), np.zeros(values.shape)
    for network in posterior.networks(draws):
        rest_scores[~incomplete] = network.rest_scores(scores)
        rest_scores[incomplete] = (
            network.rest_scores(completer.draw(network)).reshape(copies.shape).diagonal(axis1=1, axis2=2)
        )
        predictive.add(network, rest_scores)
    return predictive


def _tabulate(variables: tuple[Variable, ...], laws: list[Matrix], kind: str) -> pd.DataFrame:
    pairs = list(zip(variables, laws, strict=True))
    if kind == "value":
        return decode(np.column_stack([law.argmax(axis=1) if v.discrete else law[:, 0] for v, law in pairs]), variables)
    if kind == "mean":
        return pd.DataFrame({v.name: law @ _numbers(v) if v.discrete else law[:, 0] for v, law in pairs})
    # As text, since a level of an index cannot tell True from 1.
    columns = [(v.name, str(part)) for v in variables for part in v.categories or ("mean", "sd")]
    return pd.DataFrame(np.hstack(laws), columns=pd.MultiIndex.from_tuples(columns, names=["variable", "part"]))


def _numbers(variable: Variable) -> Vector:
    """A discrete variable's own numbers, or where its categories are words, their positions from 0."""
    worded = any(isinstance(category, str) for category in variable.categories)
    return np.array(range(len(variable.categories)) if worded else variable.categories, float)
