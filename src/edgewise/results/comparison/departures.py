"""A row for each pair: whether any groups differ on it, and which."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pandas as pd

from edgewise.results.comparison.contrasts import Contrasts
from edgewise.results.comparison.readings import edge_changes
from edgewise.sampling.diagnostics.estimates import weight_spread

EVIDENCE = ["source", "target", "inclusion", "inclusion_mcse", "log_bayes_factor", "bound", "verdict", "reason"]
LEVEL = 0.95  # of intervals that the table does not show


def departures(contrasts: Contrasts, threshold: float) -> pd.DataFrame:
    """Groups are named only for a pair that is different, and only if they are different from its reference group."""
    table, names = _evidence(contrasts, threshold), contrasts.spec.groups
    edges = contrasts.edge_tables(threshold, LEVEL)

    @cache
    def against(group: int, reference: int) -> list[str]:
        """By pair, how the group departs, if it does."""
        own = contrasts.contrast(group, reference, edges, threshold, LEVEL)
        return np.where(own.verdict == "different", edge_changes(edges[group], edges[reference], own), "").tolist()

    words = np.full((len(table), 3), "", object)
    for pair in np.flatnonzero(table.verdict == "different"):
        words[pair, 2] = "unclear in which groups"
        together = _together(contrasts, contrasts.pairs.place[pair])
        # The reference is the group that shares its weight with most others, of those that any is known to differ from.
        for reference in np.argsort(-together.sum(axis=1).round(), kind="stable").tolist():
            others = np.flatnonzero(together[reference] < 1).tolist()
            changes = {names[group]: how for group in others if (how := against(group, reference)[pair])}
            if changes:
                words[pair] = names[reference], ", ".join(changes), _reading(changes)
                break
    return table.assign(**dict(zip(("reference", "groups", "reading"), words.T.tolist(), strict=True)))


def _evidence(contrasts: Contrasts, threshold: float) -> pd.DataFrame:
    """An allowance for misfit needs the size of what was found, for which the gap from lowest to highest stands."""
    if len(contrasts.groups) == 2 or not contrasts.spec.partitioned:
        return contrasts.contrast(1, 0, contrasts.edge_tables(threshold, LEVEL), threshold, LEVEL)[EVIDENCE]
    gaps = [
        reduce(lambda a, b: a.maximum(b), own) - reduce(lambda a, b: a.minimum(b), own)
        for own in zip(*contrasts.departing, strict=True)
    ]
    weight, variance, ess, _ = weight_spread(gaps)
    estimates = replace(contrasts.estimates, weight=weight, weight_sd=np.sqrt(variance), ess=ess)
    return contrasts.table(estimates, gaps, threshold, LEVEL)[EVIDENCE]


def _together(contrasts: Contrasts, place: int) -> np.ndarray:
    """Groups × groups: the share of draws in which two have the same weight on one pair."""
    weights = np.array(
        [np.concatenate([chain[:, [place]].toarray()[:, 0] for chain in own]) for own in contrasts.departing]
    )
    return np.array([(weights == own).mean(axis=1) for own in weights])


def _reading(changes: dict[str, str]) -> str:
    by_change = defaultdict(list)
    for name, change in changes.items():
        by_change[change].append(name)
    return "; ".join(f"{change} in {', '.join(names)}" for change, names in by_change.items())
