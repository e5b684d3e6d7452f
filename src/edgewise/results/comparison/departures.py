"""A row for each pair: whether any groups differ on it, and which."""

from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from edgewise.kernels.structs import Matrix
from edgewise.model.priors.partitions import apart_probability
from edgewise.results.comparison.contrasts import EVIDENCE, Contrasts

LEVEL = 0.95  # of intervals that the table does not show


def departures(contrasts: Contrasts, threshold: float) -> pd.DataFrame:
    """Groups are named only for a pair that is different, and only if they are different from its reference group."""
    table, names = contrasts.overall(threshold, LEVEL), contrasts.spec.groups
    edges = contrasts.edge_tables(threshold, LEVEL)

    @cache
    def against(group: int, reference: int) -> list[str]:
        """By pair, how the group departs, if it does."""
        own = contrasts.contrast(group, reference, edges, threshold, LEVEL)
        return np.where(own.verdict == "different", own.change, "").tolist()

    words = np.full((len(table), 3), "", object)
    for pair in np.flatnonzero(table.verdict == "different"):
        words[pair, 2], place = "unclear in which groups", contrasts.pairs.place[pair]
        apart = _apart(contrasts, place)
        # Two groups that are apart no more often than the prior says cannot be different.
        could_differ = apart >= contrasts.prior_inclusion[place] * apart_probability(len(names))
        # The reference is the group that shares its weight with most others, of those that any is known to differ from.
        for reference in np.argsort(apart.sum(axis=1).round(), kind="stable").tolist():
            others = np.flatnonzero(could_differ[reference]).tolist()
            changes = {names[group]: how for group in others if (how := against(group, reference)[pair])}
            if changes:
                words[pair] = names[reference], ", ".join(changes), _reading(changes)
                break
    weights = np.array([own.standardized for own in edges])
    ends = table[["source", "target"]].assign(lowest=weights.min(axis=0), highest=weights.max(axis=0))
    named = dict(zip(("reference", "groups", "reading"), words.T.tolist(), strict=True))
    return ends.join(table[[*EVIDENCE, "rhat", "signed"]]).assign(**named)


def _apart(contrasts: Contrasts, place: int) -> Matrix:
    """Groups × groups: the share of draws in which two have different weights on one pair."""
    weights = np.array(
        [np.concatenate([chain[:, [place]].toarray()[:, 0] for chain in own]) for own in contrasts.departing]
    )
    return np.array([(weights != own).mean(axis=1) for own in weights])


def _reading(changes: dict[str, str]) -> str:
    by_change = defaultdict(list)
    for name, change in changes.items():
        by_change[change].append(name)
    return "; ".join(f"{change} in {', '.join(names)}" for change, names in by_change.items())
