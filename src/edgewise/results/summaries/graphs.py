"""The posterior over whole graphs, and the matrices of the continuous variables."""

from collections import Counter

import numpy as np
import pandas as pd

from edgewise.errors import DataError
from edgewise.results.posterior import Posterior


def edge_count(posterior: Posterior) -> pd.Series:
    counts = pd.Series(np.diff(posterior.weight_draws.indptr), name="edges")
    return counts.value_counts(normalize=True).sort_index().rename("probability")


def top_graphs(posterior: Posterior, count: int) -> pd.DataFrame:
    draws, pairs, names = posterior.weight_draws, posterior.pairs, np.array(posterior.names, object)
    visits = Counter(np.sort(graph).tobytes() for graph in np.split(draws.indices, draws.indptr[1:-1]))
    rows = []
    for key, times in visits.most_common(count):
        graph = np.frombuffer(key, draws.indices.dtype)
        edges = list(zip(names[pairs.source[graph]], names[pairs.target[graph]], strict=True))
        rows.append({"probability": times / draws.shape[0], "draws": times, "size": len(edges), "edges": edges})
    return pd.DataFrame(rows)


def precision(posterior: Posterior) -> pd.DataFrame:
    """The posterior mean of Θ, in the units of the reported weights."""
    names, units = _continuous_names(posterior), posterior.spec.units[posterior.layout.p :]
    matrix = posterior.mean_network.precision / np.outer(units, units)
    return pd.DataFrame(matrix[: len(names), : len(names)], names, names)


def partial_correlations(posterior: Posterior) -> pd.DataFrame:
    """The mean over draws of −Θ_jk / √(Θ_jj Θ_kk)."""
    names, layout, pairs = _continuous_names(posterior), posterior.layout, posterior.pairs
    continuous, draws = layout.order[layout.discrete :], posterior.weight_draws.tocoo()
    diagonals = np.ones((draws.shape[0], len(layout.order)))
    if not posterior.in_conditional_sds:
        diagonals[:, continuous] = np.vstack([chain.dense[:, -layout.q :] for chain in posterior.chains])
    scales = np.sqrt(diagonals[draws.row, pairs.source[draws.col]] * diagonals[draws.row, pairs.target[draws.col]])
    means, shown = (
        np.bincount(draws.col, 2 * draws.data / scales, len(pairs)) / draws.shape[0],
        continuous[: len(names)],
    )
    return pd.DataFrame(pairs.square(means, 1)[np.ix_(shown, shown)], names, names)


def _continuous_names(posterior: Posterior) -> list[str]:
    names = [variable.name for variable in posterior.variables if not variable.discrete]
    if not names:
        raise DataError('That matrix is of continuous variables, and this fit has none. See matrix("standardized").')
    return names
