"""What `edgewise.compare` returns."""

import math
import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from edgewise.api.fit import Derived, Fit, Sampled
from edgewise.data.wording import printable
from edgewise.errors import DataError, unknown
from edgewise.results.comparison.contrasts import VERDICTS, Contrasts
from edgewise.results.summaries.diagnostics import problems
from edgewise.results.summaries.summary import describe_pairs, describe_run, describe_table, log_factor_text
from edgewise.sampling.run.state import Run

if TYPE_CHECKING:
    import xarray as xr

    from edgewise.report.plots import ComparisonPlots, FitPlots


class Comparison(Sampled):
    """The posterior of what differs between the networks of independent groups."""

    def __init__(self, run: Run, derived: Derived | None = None) -> None:
        self.run, self.contrasts = run, Contrasts(run)
        if derived:
            self.contrasts.prior_inclusion = derived["prior_inclusion"]
            self.contrasts.log_bayes_factor = derived["log_bayes_factor"].item()
            for posterior, sds in zip(self.contrasts.groups, derived["conditional_sds"], strict=True):
                posterior.conditional_sds = sds

    def _derived(self) -> Derived:
        return {
            "prior_inclusion": self.contrasts.prior_inclusion,
            "log_bayes_factor": np.array([self.log_bayes_factor]),
            "conditional_sds": np.array([posterior.conditional_sds for posterior in self.contrasts.groups]),
        }

    @property
    def groups(self) -> tuple[str, ...]:
        """Differences are each later group minus each earlier one."""
        return self.run.spec.groups

    @property
    def problems(self) -> list[str]:
        """Reasons not to trust this run, if there are any."""
        return problems(self.run, self.contrasts.estimates[1, 0])

    @property
    def log_bayes_factor(self) -> float:
        """For any difference in a weight, against none at all."""
        return self.contrasts.log_bayes_factor

    def differences(self, threshold: float = 10, level: float = 0.95) -> pd.DataFrame:
        """The columns of `Fit.edges` for each pair's difference, and in `contrast` which group is taken from which."""
        return self.contrasts.differences(threshold, level)

    def strength(self, level: float = 0.95) -> pd.DataFrame:
        """The difference in total strength, the sum of absolute standardized weights."""
        return self.contrasts.strength(level)

    def main_differences(self, level: float = 0.95) -> pd.DataFrame:
        """Differences in level and spread: thresholds, means and conditional SDs."""
        return self.contrasts.main_differences(level)

    def group(self, name: object) -> Fit:
        """One group's network. Only differences are selected, so it has every edge."""
        if str(name) not in self.groups:
            raise DataError(unknown("group", name, self.groups))
        return GroupFit(self, str(name))

    @cached_property
    def plot(self) -> "ComparisonPlots":
        """Matplotlib figures: `comparison.plot.network()` and others."""
        from edgewise.report.plots import ComparisonPlots

        return ComparisonPlots(
            self.contrasts, self.differences(), {name: self.group(name).plot for name in self.groups}
        )

    def report(self, path: str | os.PathLike[str], *, communities: Any = None, overwrite: bool = False) -> None:
        """Write one HTML file that needs no network."""
        from edgewise.report.page import comparison_page

        self._write_report(path, overwrite, lambda: comparison_page(self.plot, self.problems, communities))

    def to_datatree(self) -> "xr.DataTree":
        """The draws, for ArviZ."""
        from edgewise.io.export import comparison_datatree

        return comparison_datatree(self.contrasts)

    def __repr__(self) -> str:
        tables, differences = self.run.spec.tables, self.differences()
        sizes = ", ".join(f"{name} ({table.rows:,} rows)" for name, table in zip(self.groups, tables, strict=True))
        first = self.strength().iloc[0]
        strength = f"{first.contrast}: {first.difference:.2f} [{first.lower:.2f}, {first.upper:.2f}]"
        overall = (
            ""
            if math.isnan(self.log_bayes_factor)
            else f"Log Bayes factor for any difference: {log_factor_text(self.log_bayes_factor)}. "
        )
        return "\n".join(
            [
                printable(f"edgewise comparison of {len(tables[0].variables):,} variables between {sizes}."),
                *describe_table(replace(tables[0], notes=self.notes)),
                *describe_run(self.run, differences, self.problems),
                printable(f"{overall}Total strength, {strength}."),
                "",
                *describe_pairs(differences, VERDICTS),
            ]
        )


class GroupFit(Fit):
    """One network of a comparison. Its plots share their layout and scale with the other groups'."""

    def __init__(self, comparison: Comparison, name: str) -> None:
        self.name, self._among = name, comparison.contrasts.groups
        self.posterior = self._among[comparison.groups.index(name)]
        self.run = comparison.run

    @cached_property
    def plot(self) -> "FitPlots":
        from edgewise.report.plots import FitPlots

        return FitPlots(self.run, self._nodes, self._edges, self.check, self._among)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise DataError(
            f"Group {self.name!r} was sampled together with the others, so it cannot be extended, refitted, saved or "
            "reported alone. Extend, save or report the comparison, or fit this group's rows by themselves."
        )

    extend = sensitivity = save = report = _refuse

    def __repr__(self) -> str:
        table, pairs = self.posterior.table, describe_pairs(self._edges.assign(verdict="fixed"), ())[1]
        heading = (
            f"Group {self.name} of an edgewise comparison: {len(table.variables):,} variables, {table.rows:,} rows."
        )
        about = "Only differences were tested, so every pair has a weight and none has a verdict. The strongest:"
        return "\n".join([printable(heading), *describe_table(table), "", about, pairs])
