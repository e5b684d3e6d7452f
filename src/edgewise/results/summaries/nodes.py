"""The table of variables: centrality and predictability, or main effects."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Matrix, Vector
from edgewise.results.budget import affordable_draws, one_blas_thread, some_rows
from edgewise.results.network import Network
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.completion import Completer
from edgewise.results.predictive.prediction import continuous_variances
from edgewise.results.summaries.centrality import centralities, edge_sizes, find_variable, membership
from edgewise.results.summaries.evidence import tail_shares

PREDICTABILITY_DRAWS = 400
MAIN_EFFECT_DRAWS = 1000


class Nodes:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    @cached_property
    @one_blas_thread()
    def predictability(self) -> Matrix:
        """Draws × variables: the share of variance that the rest explain. NaN where it needs rows that are not held."""
        posterior, values = self.posterior, some_rows(self.posterior.table.values)
        if posterior.spec.layout.p == 0:
            networks = posterior.networks(affordable_draws(posterior, 0, PREDICTABILITY_DRAWS))
            return np.array([1 - continuous_variances(n) / np.diag(np.linalg.inv(n.precision)) for n in networks])
        if not len(values):
            return np.full((1, len(posterior.names)), np.nan)
        completer = Completer(posterior, values, np.random.default_rng(posterior.run.settings.seed))
        networks = posterior.networks(affordable_draws(posterior, len(values), PREDICTABILITY_DRAWS))
        return np.array([_explained(network, completer.draw(network)) for network in networks])

    def measures(self, communities: Any) -> dict[str, Matrix]:
        return centralities(self.posterior, communities) | {"predictability": self.predictability}

    def table(self, communities: Any = None, level: float = 0.95) -> pd.DataFrame:
        shares, variables = tail_shares(level), self.posterior.variables
        table = pd.DataFrame([(v.name, v.label, v.type_name) for v in variables], columns=["variable", "label", "type"])
        if communities is not None:
            table["community"] = membership(communities, self.posterior.names).to_numpy()
        for measure, draws in self.measures(communities).items():
            table[measure] = draws.mean(axis=0)
            table[f"{measure}_lower"], table[f"{measure}_upper"] = np.quantile(draws, shares, axis=0)
        return table

    def stronger(self, first: Any, second: Any, measure: str, communities: Any) -> float:
        """The share of draws in which the first exceeds the second."""
        are_edges = [isinstance(given, tuple | list) for given in (first, second)]
        if all(are_edges):
            draws = edge_sizes(self.posterior, [first, second])
        elif any(are_edges):
            raise DataError("Compare two variables or two edges, not one of each.")
        else:
            columns = [find_variable(name, self.posterior.names) for name in (first, second)]
            draws = pick_measure(self.measures(communities), measure)[:, columns]
        return float(np.mean(draws[:, 0] > draws[:, 1]))


def pick_measure(measures: dict[str, Matrix], measure: str) -> Matrix:
    if measure not in measures:
        needs_more = measure == "bridge_strength"
        raise DataError("bridge_strength needs communities=." if needs_more else unknown("measure", measure, measures))
    if np.isnan(measures[measure]).all():
        raise DataError("With discrete variables, predictability needs the rows, and this fit holds none.")
    return measures[measure]


def _explained(network: Network, scores: Matrix) -> Vector:
    """The variance of the conditional means over the rows, as a share of that plus the conditional variance."""
    rest_scores = network.rest_scores(scores)
    means = rest_scores * continuous_variances(network)
    for column in np.flatnonzero(network.discrete).tolist():
        probabilities = network.category_probabilities(column, rest_scores[:, column])
        means[:, column] = probabilities @ np.arange(probabilities.shape[1])
    explained = means.var(axis=0)
    return explained / (explained + network.conditional_sds(scores) ** 2)


@one_blas_thread()
def main_effect_table(posterior: Posterior, level: float) -> pd.DataFrame:
    shares = tail_shares(level)
    networks = posterior.networks(affordable_draws(posterior, 0, MAIN_EFFECT_DRAWS))
    draws = np.array([list(main_effects(network).values()) for network in networks])
    table = pd.DataFrame(list(main_effects(posterior.mean_network)), columns=["variable", "parameter"])
    lower, upper = np.quantile(draws, shares, axis=0)
    return table.assign(estimate=draws.mean(axis=0), sd=draws.std(axis=0), lower=lower, upper=upper)


def main_effects(network: Network) -> dict[tuple[str, str], float]:
    """By variable and parameter. Thresholds are log odds against the lowest category, with the rest at their means."""
    effects, variances = {}, continuous_variances(network)
    for column, variable in enumerate(network.variables):
        name, thresholds = variable.name, network.thresholds[column, : len(variable.categories)]
        for category, threshold in zip(variable.categories[1:], thresholds[1:], strict=True):
            effects[name, f"threshold {category}"] = threshold - thresholds[0]
        if variable.kind == "blume-capel" and len(thresholds) > 2:
            quadratic, linear, _ = np.polyfit(np.arange(len(thresholds)) - variable.baseline, thresholds, 2)
            effects[name, "linear"], effects[name, "quadratic"] = linear, quadratic
        if not variable.discrete:
            effects[name, "mean"] = variable.center + variable.scale * network.means[column]
            effects[name, "conditional sd"] = variable.scale * np.sqrt(variances[column])
    return effects
