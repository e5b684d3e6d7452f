"""How strongly each variable is tied to the rest, draw by draw, in standardized weights."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.data.wording import listed
from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Matrix
from edgewise.results.posterior import Posterior

MOST_DRAWS = 4000


def centralities(posterior: Posterior, communities: Any = None) -> dict[str, Matrix]:
    """Draws × variables, for each measure."""
    pairs, run = posterior.pairs, posterior.run
    ends = (np.tile(pairs.place, 2), np.append(pairs.source, pairs.target))
    chains, rows = np.divmod(posterior.spread(MOST_DRAWS), run.draws)

    def totals(size: Callable[[sparse.csr_array], sparse.csr_array], counted: Any = True) -> Matrix:
        factors = np.tile(posterior.standardizing * counted, 2)
        by_variable = sparse.csr_array((factors, ends), shape=(len(pairs), len(posterior.names)))
        weights = (chain.draws.weights(len(pairs), np.ones(1)) for chain in run.chains)  # one at a time, for memory
        return np.vstack([(size(own[rows[chains == i]]) @ by_variable).toarray() for i, own in enumerate(weights)])

    measures = {"strength": totals(abs), "expected_influence": totals(lambda weights: weights)}
    if communities is not None:
        members = pd.factorize(membership(communities, posterior.names))[0]
        measures["bridge_strength"] = totals(abs, members[pairs.source] != members[pairs.target])
    return measures


def membership(communities: Any, names: list[str]) -> pd.Series:
    """Each variable's community, from {variable: community} or {community: [variables]}."""
    if not isinstance(communities, Mapping | pd.Series):
        raise DataError("communities maps each variable to its community, or each community to a list of variables.")
    members: dict[str, str] = {}
    for key, value in communities.items():
        for name, community in [(name, key) for name in value] if pd.api.types.is_list_like(value) else [(key, value)]:
            if members.setdefault(names[find_variable(name, names)], str(community)) != str(community):
                raise DataError(f"{name!r} is in two communities, and can be in one only.")
    if left_out := [name for name in names if name not in members]:
        raise DataError(f"Every variable needs a community, and these have none: {listed(left_out)}.")
    return pd.Series(members, name="community")[names]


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
