"""A table of edges, differences or departures, with what it takes to draw it."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from edgewise.data.table import Variable
from edgewise.errors import DataError
from edgewise.report.style import short_labels
from edgewise.results.comparison import contrasts
from edgewise.results.posterior import Posterior
from edgewise.results.summaries import evidence


@dataclass(frozen=True, eq=False)
class View:
    variables: tuple[Variable, ...]
    pairs: pd.DataFrame  # the table, with the columns of its two variables in `s` and `t`
    verdicts: tuple[str, str, str]
    quantity: str  # what `standardized` is
    columns: tuple[str, ...]  # the table's own

    @staticmethod
    def of_edges(posterior: Posterior, edges: pd.DataFrame) -> View:
        pairs = _extend(edges, posterior)
        return View(posterior.variables, pairs, evidence.VERDICTS, "standardized weight", tuple(edges))

    @staticmethod
    def of_differences(compared: contrasts.Contrasts, differences: pd.DataFrame, label: str) -> View:
        pairs = _extend(differences, compared.groups[0])
        return View(
            compared.groups[0].variables,
            pairs,
            contrasts.VERDICTS,
            f"standardized difference, {label}",
            tuple(differences),
        )

    @staticmethod
    def of_departures(compared: contrasts.Contrasts, departures: pd.DataFrame) -> View:
        """Whether any groups differ. It has no estimates of its own, and ranks its pairs by their groups' spread."""
        first, spread = compared.groups[0], departures.highest - departures.lowest
        pairs = _extend(departures.assign(standardized=spread), first)
        return View(first.variables, pairs, contrasts.VERDICTS, "highest less lowest weight", tuple(departures))

    @cached_property
    def has_evidence(self) -> bool:
        """False where the graph was fixed."""
        return bool(self.pairs.log_bayes_factor.notna().any())

    @cached_property
    def marks(self) -> dict[str, str]:
        """For each `reason` that some pair has, the short mark that stands for it in a table."""
        reasons = self.pairs.reason[self.pairs.reason != ""].unique()
        return {reason: f"note {number}" for number, reason in enumerate(reasons, 1)}

    def require_evidence(self) -> None:
        if not self.has_evidence:
            raise DataError("The edges of this network were fixed, not selected, so there is no evidence to show.")

    @cached_property
    def likely(self) -> pd.DataFrame:
        """The pairs that a weighted network shows, strongest first, and whether each is `firm`."""
        pairs, decided = self.pairs, self.pairs.verdict == self.verdicts[0]
        firm = decided if self.has_evidence else (pairs.lower > 0) | (pairs.upper < 0)
        shown = decided | (pairs.verdict == self.verdicts[2]) & (pairs.inclusion > 0.5)
        return pairs.assign(firm=firm)[shown].sort_values("standardized", key=abs, ascending=False, kind="stable")

    @property
    def largest(self) -> float:
        return float(self.pairs.standardized.abs().max())

    def strongest(self, count: int) -> pd.DataFrame:
        return self.pairs.loc[self.pairs.standardized.abs().nlargest(count).index]

    def pair_labels(self, pairs: pd.DataFrame, room: int = 28) -> list[str]:
        labels = short_labels(self.variables, room)
        return [f"{labels[s]} – {labels[t]}" for s, t in zip(pairs.s, pairs.t, strict=True)]


def _extend(table: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    return table.reset_index(drop=True).assign(s=posterior.pairs.source, t=posterior.pairs.target)
