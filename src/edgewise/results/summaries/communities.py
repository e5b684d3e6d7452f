"""Groups of variables that are tied more strongly to each other than to the rest.

The Louvain method splits each of many draws by the sizes of its standardized weights. The partition is the split
with the highest modularity on the mean sizes, and the draws that agree with it say how sure each membership is.
Any network can be split somehow, so the partition must also beat those of the same weights placed at random.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.data.wording import counted, joined, printable
from edgewise.errors import DataError
from edgewise.kernels.structs import Indices, Vector
from edgewise.results.posterior import Posterior
from edgewise.results.summaries.centrality import find_variable, size_draws

# These three trade Monte Carlo error for time.
MOST_DRAWS, FEWEST_DRAWS = 200, 20
EDGES_SPLIT = 150_000  # over all the draws: about two seconds
LEAST_EXCESS = 2.0  # SDs above the modularity of shuffled networks. It decides whether there are communities at all


@dataclass(frozen=True, eq=False)
class Communities:
    """What `communities()` found. Printing it lists the members."""

    partition: pd.Series  # by name, numbered from 1. Missing for a variable that belongs to none
    probability: pd.Series  # the share of draws that put a variable with at least half of the rest of its community
    coclustering: pd.DataFrame  # the share of draws that put two variables together
    modularity: float  # of the best split
    chance_modularity: float  # the mean for the same weights, shuffled among the pairs

    @property
    def finding(self) -> str:
        """The result in a sentence."""
        count = self.partition.nunique()
        against = f"modularity {self.modularity:.2f}, against {self.chance_modularity:.2f} with the weights shuffled"
        if count:
            return f"The variables form {count} communit{'y' if count == 1 else 'ies'} ({against})."
        return "No communities stand out from chance" + (f" ({against})." if self.modularity > 0 else ".")

    def table(self) -> pd.DataFrame:
        """A row for each `variable`, with its `community` and the `probability` of that."""
        return pd.concat([self.partition, self.probability], axis=1).reset_index()

    def __repr__(self) -> str:
        members = [
            f"{community}: " + joined([f"{name} ({share:.2f})" for name, share in shares.items()], 12)
            for community, shares in self.probability.groupby(self.partition)
        ]
        loose = int(self.partition.isna().sum())
        rest = [f"In none: {counted(loose, 'variable')}."] if members and loose else []
        return "\n".join(map(printable, [self.finding, *members, *rest]))


def find_communities(posteriors: Sequence[Posterior], verdicts: Sequence[pd.Series]) -> Communities:
    """Of one network, or of the mean of several groups'. `verdicts` are those of each network's pairs."""
    pairs, names, judged = posteriors[0].pairs, posteriors[0].names, np.array(verdicts)
    present = (judged == "present").any(axis=0)
    linked = np.union1d(pairs.source[present], pairs.target[present])
    kept = np.flatnonzero((judged != "absent").any(axis=0) & np.isin([pairs.source, pairs.target], linked).all(axis=0))
    labels, shares, together = np.full(len(names), -1), np.full(len(names), np.nan), np.eye(len(names))
    modularity = chance = 0.0
    if len(kept):
        count = int(np.clip(EDGES_SPLIT / len(kept), FEWEST_DRAWS, MOST_DRAWS))
        sizes = sum(size_draws(posterior, count)[:, kept] for posterior in posteriors)
        ends = np.searchsorted(linked, [pairs.source[kept], pairs.target[kept]])
        best, splits, modularity, shuffled = _search(sparse.csr_array(sizes), ends, len(linked))
        together[np.ix_(linked, linked)] = sum(split == split[:, None] for split in splits) / len(splits)
        chance = float(shuffled.mean())
        if modularity > chance + LEAST_EXCESS * shuffled.std(ddof=1) + 1e-9:
            fellows = (best == best[:, None]) & ~np.eye(len(best), dtype=bool)
            kept_with = np.array([((split == split[:, None]) & fellows).sum(axis=1) for split in splits])
            labels[linked] = np.where(fellows.any(axis=1), best, -1)
            shares[linked] = np.mean(2 * kept_with >= fellows.sum(axis=1), axis=0)
    index, numbers = pd.Index(names, name="variable"), pd.factorize(np.where(labels < 0, np.nan, labels))[0] + 1
    return Communities(
        partition=pd.Series(numbers, index, "Int64", "community").mask(labels < 0),
        probability=pd.Series(shares, index, name="probability").mask(labels < 0),
        coclustering=pd.DataFrame(together, names, names),
        modularity=modularity,
        chance_modularity=chance,
    )


def _search(sizes: sparse.csr_array, ends: np.ndarray, nodes: int) -> tuple[Indices, list[Indices], float, Vector]:
    """The best split, each draw's split, the best one's modularity, and that of shuffled networks."""
    mean, rng, every_pair = sizes.mean(axis=0), np.random.default_rng(0), np.array(np.triu_indices(nodes, 1))
    splits = [_louvain(ends, sizes[[draw]].toarray()[0], nodes, draw) for draw in range(sizes.shape[0])]
    tries = max(len(splits) // 4, FEWEST_DRAWS)
    of_mean = [_louvain(ends, mean, nodes, seed) for seed in range(tries)]
    best = max([*of_mean, *splits], key=lambda split: _modularity(ends, mean, split))
    modularity, shuffled = _modularity(ends, mean, best), []
    for seed in range(tries):
        placed = every_pair[:, rng.choice(every_pair.shape[1], len(mean), replace=False)]
        shuffled.append(_modularity(placed, mean, _louvain(placed, mean, nodes, seed)))
    # The best split had many tries and each shuffle only one, so the shuffles are given what the tries gained.
    gained = modularity - np.mean([_modularity(ends, mean, split) for split in of_mean])
    return best, splits, modularity, np.array(shuffled) + gained


def _louvain(ends: np.ndarray, sizes: Vector, nodes: int, seed: int) -> Indices:
    import networkx as nx

    graph, labels = nx.empty_graph(nodes), np.empty(nodes, np.int64)
    graph.add_weighted_edges_from(zip(*ends[:, sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True))
    for label, members in enumerate(nx.community.louvain_communities(graph, seed=seed)):
        labels[list(members)] = label
    return labels


def _modularity(ends: np.ndarray, sizes: Vector, labels: Indices) -> float:
    """The share of all size that lies within communities, less the share that their strengths alone would give."""
    shares, (first, second) = sizes / max(sizes.sum(), 1e-300), labels[ends]
    strengths = np.bincount(labels[ends].ravel(), np.tile(shares, 2)) / 2
    return float(shares[first == second].sum() - strengths @ strengths)


def membership(communities: Any, names: list[str]) -> pd.Series:
    """Each variable's community as text, or missing. From {variable: community} or {community: [variables]}."""
    communities = communities.partition if isinstance(communities, Communities) else communities
    if not isinstance(communities, Mapping | pd.Series):
        raise DataError("communities maps each variable to its community, or each community to a list of variables.")
    members: dict[str, str | None] = {}
    for key, value in communities.items():
        for name, community in [(name, key) for name in value] if pd.api.types.is_list_like(value) else [(key, value)]:
            if members.setdefault(names[find_variable(name, names)], as_name(community)) != as_name(community):
                raise DataError(f"{name!r} is in two communities, and can be in one only.")
    return pd.Series([members.get(name) for name in names], names, object, "community")


def if_any(communities: Any, names: list[str]) -> pd.Series | None:
    """Their `membership`, or None if they hold no variable, so that no column of empty bridges is shown."""
    members = membership(communities, names)
    return members if members.notna().any() else None


def as_name(community: Any) -> str | None:
    """A column of numbers with a gap holds floats, whose ".0" is no part of a name."""
    if pd.isna(community) or community == "":
        return None
    return str(int(community) if isinstance(community, float) and community.is_integer() else community)
