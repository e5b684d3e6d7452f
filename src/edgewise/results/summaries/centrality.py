"""How strongly each variable is tied to the rest, draw by draw, in standardized weights."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Vector
from edgewise.results.budget import FEWEST_DRAWS
from edgewise.results.posterior import Posterior

BRIDGES = ("bridge_strength", "bridge_expected_influence")
# These trade Monte Carlo error for time.
MOST_DRAWS = 4000
MOST_PATH_DRAWS = 600
PATH_CELLS = 2e6  # draws × variables²: a second or two
MOST_PATH_VARIABLES = 500  # past this, even the fewest draws would take longer than the rest of a report


def centralities(posterior: Posterior, members: Indices | None = None) -> dict[str, Matrix]:
    """Draws × variables, for the two sums of weights. Given communities (−1 for none), for those over bridges."""
    pairs, layout = posterior.pairs, posterior.layout
    ends = (np.tile(pairs.place, 2), np.append(pairs.source, pairs.target))
    chains, rows = np.divmod(posterior.spread(MOST_DRAWS), len(posterior.chains[0]))

    def totals(size: Callable[[sparse.csr_array], sparse.csr_array], counted: np.ndarray) -> Matrix:
        factors = np.tile(posterior.standardizing * counted, 2)
        by_variable = sparse.csr_array((factors, ends), shape=(layout.pairs, len(posterior.names)))
        weights = (chain.weights(layout, np.ones(1)) for chain in posterior.chains)  # one at a time, for memory
        return np.vstack([(size(own[rows[chains == i]]) @ by_variable).toarray() for i, own in enumerate(weights)])

    names, counted = ("strength", "expected_influence"), np.ones(len(pairs), bool)
    if members is not None:
        first, second = members[pairs.source], members[pairs.target]
        names, counted = BRIDGES, (first != second) & (first >= 0) & (second >= 0)
    # An edge to a nominal variable has no sign, so it adds to strength alone.
    return {names[0]: totals(abs, counted), names[1]: totals(lambda weights: weights, counted & pairs.signed)}


def size_draws(posterior: Posterior, count: int) -> sparse.csr_array:
    """Up to `count` draws × pairs: the sizes of the standardized weights."""
    return abs(posterior.weight_draws[posterior.spread(count)]) @ sparse.diags_array(posterior.standardizing)


def path_centralities(posterior: Posterior) -> dict[str, Matrix]:
    """Draws × variables, for the measures along shortest paths. An edge's length is 1 over its size."""
    pairs, size = posterior.pairs, len(posterior.names)
    if size > MOST_PATH_VARIABLES:
        return {measure: np.full((1, size), np.nan) for measure in ("closeness", "betweenness")}
    draws = size_draws(posterior, int(np.clip(PATH_CELLS / size**2, FEWEST_DRAWS, MOST_PATH_DRAWS)))
    draws.eliminate_zeros()
    closeness, betweenness = [], []
    for start, stop in pairwise(draws.indptr):
        held, lengths = draws.indices[start:stop], 1 / draws.data[start:stop]
        ends = pairs.source[held].astype(np.int32), pairs.target[held].astype(np.int32)
        graph = sparse.csr_array((lengths, ends), shape=(size, size))
        distances, previous = dijkstra(graph, directed=False, return_predecessors=True)
        closeness.append(_closeness(distances))
        betweenness.append(_betweenness(previous))
    return {"closeness": np.array(closeness), "betweenness": np.array(betweenness)}


def _closeness(distances: Matrix) -> Vector:
    """1 over the mean distance to the variables in reach, times the share in reach (Wasserman and Faust)."""
    reached = np.isfinite(distances)
    others, total = reached.sum(axis=1) - 1, distances.sum(axis=1, where=reached)
    return others**2 / (len(distances) - 1) / np.where(others, total, 1)


def _betweenness(previous: IndexMatrix) -> Vector:
    """The share of other pairs whose shortest path passes through. Lengths are continuous, so no two paths tie."""
    size = len(previous)
    starts, places = np.nonzero(np.triu(previous >= 0))
    passes = np.zeros(size)
    while len(starts):  # walk every path back by a step at once
        places = previous[starts, places]
        starts, places = starts[places != starts], places[places != starts]
        passes += np.bincount(places, minlength=size)
    return passes / max((size - 1) * (size - 2) / 2, 1)


def find_variable(name: Any, names: list[str]) -> int:
    if str(name) not in names:
        raise DataError(unknown("variable", name, names))
    return names.index(str(name))


def find_pair(edge: Any, names: list[str]) -> list[int]:
    """The two columns, lower first."""
    if not isinstance(edge, tuple | list) or len(edge) != 2 or str(edge[0]) == str(edge[1]):
        raise DataError(f"An edge is a pair of two different names, and {edge!r} is not one.")
    return sorted(find_variable(name, names) for name in edge)


def edge_sizes(posterior: Posterior, edges: list[Any]) -> Matrix:
    """Draws × the given pairs of names: absolute standardized weights."""
    ends = np.column_stack([posterior.pairs.source, posterior.pairs.target])
    chosen = [np.argmax((ends == find_pair(edge, posterior.names)).all(axis=1)) for edge in edges]
    return np.abs(posterior.weight_draws[:, chosen].toarray()) * posterior.standardizing[chosen]
