"""New rows in the data's own units and labels: from the posterior, or from a network that the user writes down."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from edgewise.data.convert import decode
from edgewise.data.load import empty_table
from edgewise.data.table import Variable
from edgewise.errors import DataError, whole
from edgewise.kernels.structs import Matrix
from edgewise.results.budget import affordable_draws, one_blas_thread
from edgewise.results.network import Network
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.completion import as_values
from edgewise.results.predictive.generation import RowSource
from edgewise.results.summaries.centrality import find_pair, find_variable

POSTERIOR_DRAWS = 100
MOST_CELLS = 2 * 10**8
PILOT_ROWS = 10_000
PILOT_ROUNDS = 30
PILOT_TOLERANCE = 0.005  # on a conditional SD, as a share of it


def generator(seed: int | None) -> Generator:
    return np.random.default_rng(None if seed is None else whole("seed", seed, 0, 2**63 - 1))


@one_blas_thread()
def simulate_posterior(posterior: Posterior, rows: int, rng: Generator) -> pd.DataFrame:
    """Each row comes from a draw chosen at random."""
    draws = affordable_draws(posterior, 0, POSTERIOR_DRAWS)
    chosen = rng.integers(draws, size=whole("rows", rows, 1, MOST_CELLS // len(posterior.names)))
    values = np.zeros((rows, len(posterior.names)))
    for draw, network in enumerate(posterior.networks(draws)):
        if count := int(np.sum(chosen == draw)):
            values[chosen == draw] = as_values(RowSource(network, rng).draw(count), network)
    return decode(values, posterior.variables)


def simulate_network(
    variables: Mapping[str, Any],
    edges: Mapping[tuple[str, str], float],
    rows: int,
    *,
    thresholds: Mapping[str, Sequence[float]] | None = None,
    standardized: bool = True,
    seed: int | None = None,
) -> pd.DataFrame:
    """Rows from a network of your own, to plan a sample size with. docs/results.md has an example.

    `variables` maps names to types, and `edges` maps pairs of names to weights: on the scale of the `standardized`
    column (partial correlations, for continuous pairs), or else per step and per conditional SD.
    """
    table, rng = empty_table(variables), generator(seed)
    rows, weights = whole("rows", rows, 1, MOST_CELLS // len(table.names)), _weights(edges, table.names)
    diagonal = np.diag([0 if variable.discrete else -0.5 for variable in table.variables])
    logits = _thresholds({} if thresholds is None else thresholds, table.variables)
    network = Network(table.variables, weights / (2 if standardized else 1) + diagonal, logits, np.zeros(len(weights)))
    if np.linalg.eigvalsh(network.precision).min(initial=1) < 1e-8:
        raise DataError(
            "No distribution has these weights among its continuous variables: their precision matrix is not "
            "positive definite. Make them weaker or fewer."
        )
    if standardized and network.discrete.any():
        network = _per_step(network)
    return decode(as_values(RowSource(network, rng).draw(rows), network), table.variables)


def _weights(edges: Mapping[tuple[str, str], float], names: list[str]) -> Matrix:
    if not isinstance(edges, Mapping):
        raise DataError("edges must map pairs of names to weights, as in {('a', 'b'): 0.3}.")
    weights = np.zeros((len(names),) * 2)
    for edge, weight in edges.items():
        s, t = find_pair(edge, names)
        if not (isinstance(weight, Real) and math.isfinite(weight)) or edges.get(edge[::-1], weight) != weight:
            raise DataError(f"The edge {edge!r} needs one finite number as its weight.")
        weights[s, t] = weights[t, s] = weight
    return weights


def _thresholds(given: Mapping[str, Sequence[float]], variables: tuple[Variable, ...]) -> Matrix:
    if not isinstance(given, Mapping):
        raise DataError("thresholds must map names to lists of log odds, as in {'a': [-1.0]}.")
    sizes = np.array([len(variable.categories) or 1 for variable in variables])
    thresholds = np.where(np.arange(sizes.max()) < sizes[:, None], 0.0, -np.inf)
    for name, logits in given.items():
        column = find_variable(name, [variable.name for variable in variables])
        numbers = pd.to_numeric(np.ravel(logits), errors="coerce")
        if len(numbers) != sizes[column] - 1 or not np.isfinite(numbers).all():
            raise DataError(f"{name!r} takes {sizes[column] - 1} thresholds, one for each category but the lowest.")
        thresholds[column, 1 : sizes[column]] = numbers
    return thresholds


def _per_step(target: Network) -> Network:
    """Divide the weights by the conditional SDs, which depend on the weights in turn: so iterate, on pilot rows."""
    sds = target.conditional_sds(np.zeros((1, len(target.means))))
    for _ in range(PILOT_ROUNDS):
        network = replace(target, weights=target.weights / np.outer(sds, sds))
        found = network.conditional_sds(RowSource(network, generator(0)).draw(PILOT_ROWS))
        if np.abs(found / sds - 1).max() < PILOT_TOLERANCE:
            return network
        if (found < sds / 10).any():
            break
        sds = found
    raise DataError(
        "These standardized weights are out of reach: stronger ties push the discrete variables to the ends of "
        "their scales, where they vary less. Make the weights weaker or fewer."
    )
