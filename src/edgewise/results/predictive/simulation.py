"""New rows in the data's own units and labels: from the posterior, or from a network that the user writes down."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from edgewise.data.convert import decode
from edgewise.data.load import empty_table
from edgewise.data.table import Table
from edgewise.errors import DataError, whole
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.threads import one_blas_thread
from edgewise.model.conditionals import conditional_moments
from edgewise.model.discrete.coding import Coding, make_coding
from edgewise.model.layout import make_layout
from edgewise.model.network import Network, network_of
from edgewise.results.budget import affordable_draws
from edgewise.results.posterior import Posterior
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
    values = np.zeros((rows, len(posterior.table.variables)))
    for draw, network in enumerate(posterior.networks(draws)):
        if count := int(np.sum(chosen == draw)):
            values[chosen == draw] = posterior.table.to_values(RowSource(posterior.coding, network, rng).draw(count))
    return decode(values, posterior.table.variables)


def simulate_network(
    variables: Mapping[str, Any],
    edges: Mapping[tuple[str, str], Any],
    rows: int,
    *,
    thresholds: Mapping[str, Sequence[float]] | None = None,
    standardized: bool = True,
    seed: int | None = None,
) -> pd.DataFrame:
    """Rows from a network of your own, to plan a sample size with.

    Args:
        variables: Names and their types. A discrete type must list its categories.
        edges: Weights by pair of names. Other pairs are absent.
        rows: How many to draw.
        thresholds: By name, the log odds of each category but the lowest against that one. By default 0.
        standardized: Whether the weights are on the scale of the `standardized` column, as partial correlations are, or
            else per step and per conditional SD.
        seed: The same seed gives the same rows.

    Example:
        >>> ew.simulate({"sleep": "continuous", "smokes": "binary"}, {("sleep", "smokes"): -0.2}, 100, seed=1)
    """
    table, rng = empty_table(variables), generator(seed)
    rows, coding = whole("rows", rows, 1, MOST_CELLS // len(table.names)), make_coding(table, make_layout(table, [0]))
    weights, p = _weights(edges, table) / (2 if standardized else 1), len(coding.head)
    weights[p:, p:] -= 0.5 * np.eye(len(weights) - p)
    logits = _thresholds({} if thresholds is None else thresholds, table, coding)
    network = network_of(logits, weights, np.zeros(len(weights) - p))
    if np.linalg.eigvalsh(network.precision).min(initial=1) < 1e-8:
        raise DataError(
            "No distribution has these weights among its continuous variables: their precision matrix is not "
            "positive definite. Make them weaker or fewer."
        )
    if standardized and p:
        network = _per_step(coding, network)
    return decode(table.to_values(RowSource(coding, network, rng).draw(rows)), table.variables)


def _weights(edges: Mapping[tuple[str, str], Any], table: Table) -> Matrix:
    if not isinstance(edges, Mapping):
        raise DataError("edges must map pairs of names to weights, as in {('a', 'b'): 0.3}.")
    weights = np.zeros((sum(variable.width for variable in table.variables),) * 2)
    for edge, weight in edges.items():
        find_pair(edge, table.names)
        columns = [find_variable(name, table.names) for name in edge]
        ends = [table.variables[column] for column in columns]
        shape, given = tuple(len(v.categories) for v in ends if v.nominal), np.asarray(weight)
        is_sound = given.dtype.kind in "iuf" and given.shape == shape and np.isfinite(given).all()
        if not is_sound or not np.array_equal(np.transpose(edges.get(edge[::-1], given.T)), given):
            wanted = f"{' × '.join(map(str, shape))} finite numbers, by category," if shape else "one finite number"
            raise DataError(f"The edge {edge!r} needs {wanted} as its weight.")
        left, right = (2 * v.contrasts if v.nominal else np.ones((1, 1)) for v in ends)
        s, t = (table.spans[column] for column in columns)
        weights[s, t] = left @ given.reshape(left.shape[1], -1) @ right.T
        weights[t, s] = weights[s, t].T
    return weights


def _thresholds(given: Mapping[str, Sequence[float]], table: Table, coding: Coding) -> Matrix:
    if not isinstance(given, Mapping):
        raise DataError("thresholds must map names to lists of log odds, as in {'a': [-1.0]}.")
    thresholds = np.zeros(coding.levels.shape)
    for name, logits in given.items():
        column, numbers = find_variable(name, table.names), pd.to_numeric(np.ravel(logits), errors="coerce")
        count = max(len(table.variables[column].categories) - 1, 0)
        if len(numbers) != count or not np.isfinite(numbers).all():
            raise DataError(f"{name!r} takes {count} thresholds, one for each category but the lowest.")
        if count:
            thresholds[table.spans[column].start, 1 : count + 1] = numbers
    return thresholds


def _per_step(coding: Coding, target: Network) -> Network:
    """Divide the weights by the conditional SDs, which depend on the weights in turn: so iterate, on pilot rows."""

    def units(network: Network, scores: Matrix) -> Vector:
        sds = np.sqrt(conditional_moments(coding, network, scores)[1])
        sds[np.flatnonzero(coding.stop - coding.head > 1)] = 1.0  # a nominal variable's weights stay per category
        return sds

    sds = units(target, np.zeros((1, len(target.scales))))
    for _ in range(PILOT_ROUNDS):
        network = network_of(target.thresholds, target.weights / np.outer(sds, sds), target.means)
        found = units(network, RowSource(coding, network, generator(0)).draw(PILOT_ROWS))
        if np.abs(found / sds - 1).max() < PILOT_TOLERANCE:
            return network
        if (found < sds / 10).any():
            break
        sds = found
    raise DataError(
        "These standardized weights are out of reach: stronger ties push the discrete variables to the ends of "
        "their scales, where they vary less. Make the weights weaker or fewer."
    )
