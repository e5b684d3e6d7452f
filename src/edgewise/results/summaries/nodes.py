"""The table of variables: centrality and predictability, or main effects."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.scales import with_high_labels
from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.threads import one_blas_thread
from edgewise.model.conditionals import conditional_moments
from edgewise.model.network import Network
from edgewise.results.budget import MOST_ROWS, affordable_draws
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.completion import Completer
from edgewise.results.summaries.centrality import (
    BRIDGES,
    MOST_PATH_VARIABLES,
    centralities,
    edge_sizes,
    find_variable,
    path_centralities,
)
from edgewise.results.summaries.communities import membership
from edgewise.results.summaries.evidence import tail_shares
from edgewise.results.summaries.intervals import central_figures

PREDICTABILITY_DRAWS = 400
MAIN_EFFECT_DRAWS = 1000


class Nodes:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    @cached_property
    @one_blas_thread()
    def predictability(self) -> Matrix:
        """Draws × variables: the share of variance that the rest explain. NaN where it needs rows that are not held."""
        posterior, values = self.posterior, self.posterior.table.typical(MOST_ROWS)
        if posterior.spec.layout.p == 0:
            networks = posterior.networks(affordable_draws(posterior, 0, PREDICTABILITY_DRAWS))
            shares = [1 - 1 / (np.diag(n.precision) * np.diag(np.linalg.inv(n.precision))) for n in networks]
            return np.array(shares)[:, : len(posterior.names)]
        if not len(values):
            return np.full((1, len(posterior.names)), np.nan)
        completer = Completer(posterior, values, np.random.default_rng(posterior.seed[0]), ties=True)
        networks = posterior.networks(affordable_draws(posterior, len(values), PREDICTABILITY_DRAWS))
        return np.array([_explained(posterior, network, completer.draw(network)) for network in networks])

    def measures(self, communities: Any) -> dict[str, Matrix]:
        """Draws × variables, for each measure."""
        bridges = {}
        if communities is not None:
            bridges = centralities(self.posterior, pd.factorize(membership(communities, self.posterior.names))[0])
        return self._sums | bridges | {"predictability": self.predictability} | self._paths

    def measure(self, name: str, communities: Any = None) -> Matrix:
        measures = self.measures(communities)
        if name not in measures:
            raise DataError(f"{name} needs communities=." if name in BRIDGES else unknown("measure", name, measures))
        if np.isnan(measures[name]).all():
            raise DataError(
                "With discrete variables, predictability needs the rows, and this fit holds none."
                if name == "predictability"
                else f"{name} is found for up to {MOST_PATH_VARIABLES} variables. Use to_networkx() for more."
            )
        return measures[name]

    @cached_property
    def _sums(self) -> dict[str, Matrix]:
        return centralities(self.posterior)

    @cached_property
    def _paths(self) -> dict[str, Matrix]:
        return path_centralities(self.posterior)

    def table(self, communities: Any = None, level: float = 0.95) -> pd.DataFrame:
        shares, variables = tail_shares(level), self.posterior.variables
        table = pd.DataFrame([(v.name, v.label, v.type_name) for v in variables], columns=["variable", "label", "type"])
        if communities is not None:
            table["community"] = membership(communities, self.posterior.names).to_numpy()
        for measure, draws in self.measures(communities).items():
            table[measure] = draws.mean(axis=0)
            table[f"{measure}_lower"], table[f"{measure}_upper"] = np.quantile(draws, shares, axis=0)
        return with_high_labels(table, variables)

    def stronger(self, first: Any, second: Any, measure: str, communities: Any) -> float:
        """The share of draws in which the first exceeds the second."""
        are_edges = [isinstance(given, tuple | list) for given in (first, second)]
        if all(are_edges):
            draws = edge_sizes(self.posterior, [first, second])
        elif any(are_edges):
            raise DataError("Compare two variables or two edges, not one of each.")
        else:
            columns = [find_variable(name, self.posterior.names) for name in (first, second)]
            draws = self.measure(measure, communities)[:, columns]
        return float(np.mean(draws[:, 0] > draws[:, 1]))


def _explained(posterior: Posterior, network: Network, scores: Matrix) -> Vector:
    """The variance of the conditional means over the rows, as a share of that plus the conditional variance."""
    means, variances = conditional_moments(posterior.coding, network, scores)
    explained, left = (np.bincount(posterior.spec.score_columns, part) for part in (means.var(axis=0), variances))
    return (explained / (explained + left))[: len(posterior.names)]


@one_blas_thread()
def main_effect_table(posterior: Posterior, level: float) -> pd.DataFrame:
    by_variable = None if posterior.spec.level_leftovers is None else posterior.spec.level_leftovers[0]
    figures = central_figures(main_effect_draws(posterior), level, main_effect_leftovers(posterior, by_variable))
    return main_effect_labels(posterior).assign(**dict(zip(("estimate", "sd", "lower", "upper"), figures, strict=True)))


def main_effect_labels(posterior: Posterior) -> pd.DataFrame:
    return pd.DataFrame(list(main_effects(posterior, posterior.mean_network)), columns=["variable", "parameter"])


def main_effect_draws(posterior: Posterior) -> Matrix:
    networks = posterior.networks(affordable_draws(posterior, 0, MAIN_EFFECT_DRAWS))
    return np.array([list(main_effects(posterior, network).values()) for network in networks])


def main_effect_leftovers(posterior: Posterior, by_variable: Vector | None) -> Vector | float:
    """A variable's own applies to its thresholds or mean. A conditional SD varies about as a weight does."""
    if by_variable is None:
        return 1.0
    labels, by_name = main_effect_labels(posterior), dict(zip(posterior.names, by_variable, strict=True))
    return np.where(labels.parameter == "conditional sd", 1.0, labels.variable.map(by_name))


def main_effects(posterior: Posterior, network: Network) -> dict[tuple[str, str], float]:
    """By variable and parameter. Thresholds are log odds against the first category, with the rest at their means."""
    effects = {}
    for variable, span in zip(posterior.variables, posterior.table.spans, strict=False):
        name, j = variable.name, span.start - posterior.layout.p
        if not variable.discrete:
            effects[name, "mean"] = variable.center + variable.scale * network.means[j]
            effects[name, "conditional sd"] = variable.scale / np.sqrt(network.precision[j, j])
            continue
        thresholds = network.thresholds[span.start, : len(variable.categories)]
        for category, threshold in zip(variable.categories[1:], thresholds[1:], strict=True):
            effects[name, f"threshold {category}"] = threshold - thresholds[0]
        if variable.kind == "blume-capel" and len(thresholds) > 2:
            effects[name, "linear"], effects[name, "quadratic"] = np.linalg.lstsq(
                variable.threshold_basis.T, thresholds
            )[0]
    return effects
