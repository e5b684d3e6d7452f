"""What `edgewise.compare` returns."""

from __future__ import annotations  # or `inspect.signature` would look up the names that are imported late

import math
import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from edgewise.api.fit import Derived, Fit, Sampled
from edgewise.data.scales import with_high_labels
from edgewise.data.wording import printable
from edgewise.errors import DataError, unknown
from edgewise.results.comparison.contrasts import VERDICTS, Contrasts
from edgewise.results.comparison.departures import departures
from edgewise.results.summaries.diagnostics import problems
from edgewise.results.summaries.evidence import VERDICTS as EDGE_VERDICTS
from edgewise.results.summaries.summary import describe_pairs, describe_run, describe_table, shorten
from edgewise.sampling.diagnostics.estimates import Estimates, least_settled
from edgewise.sampling.run.state import Run

if TYPE_CHECKING:
    import xarray as xr

    from edgewise.report.plots import ComparisonPlots, FitPlots


class Comparison(Sampled):
    """The posterior of what differs between the networks of several groups."""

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
        return problems(self.run, least_settled(self._estimates))

    @property
    def _estimates(self) -> list[Estimates]:
        return [self.contrasts.estimates, *(group.estimates for group in self.contrasts.groups)]

    @property
    def log_bayes_factor(self) -> float:
        """For any difference in a weight, against none at all. One beyond ±20 is given as that bound."""
        return self.contrasts.log_bayes_factor

    @property
    def bound(self) -> bool:
        """Whether `log_bayes_factor` is only a bound, which the true one passes."""
        return self.contrasts.is_bound

    def differences(self, threshold: float = 10, level: float = 0.95) -> pd.DataFrame:
        """A row for each pair and each two groups, with the columns of `Fit.edges` for the difference in its weight.

        `contrast` says which group is taken from which, and `reading` says in words what the sign means.

        Args:
            threshold: The Bayes factor, either way, that decides a verdict.
            level: The probability that each interval holds.

        Example:
            >>> comparison.differences().query("verdict == 'different'")[["source", "target", "reading"]]
        """
        return with_high_labels(self.contrasts.differences(threshold, level), self.run.spec.tables[0].nodes)

    def departures(self, threshold: float = 10) -> pd.DataFrame:
        """A row for each pair: whether any groups differ on it, and which depart from a `reference` among the rest.

        `lowest` and `highest` are the extremes of the groups' standardized weights.

        Args:
            threshold: The Bayes factor, either way, that decides a verdict.

        Example:
            >>> comparison.departures()[["source", "target", "verdict", "groups", "reading"]]
        """
        return with_high_labels(departures(self.contrasts, threshold), self.run.spec.tables[0].nodes)

    def strength(self, level: float = 0.95) -> pd.DataFrame:
        """For each two groups, the difference in total strength: the sum of absolute standardized weights.

        Args:
            level: The probability that each interval holds.

        Example:
            >>> comparison.strength()
        """
        return self.contrasts.strength(level)

    def main_differences(self, level: float = 0.95) -> pd.DataFrame:
        """For each two groups, the differences in level and spread: thresholds, means and conditional SDs.

        Args:
            level: The probability that each interval holds.

        Example:
            >>> comparison.main_differences().query("parameter == 'mean'")
        """
        return self.contrasts.main_differences(level)

    def group(self, name: object) -> Fit:
        """One group's network, with verdicts that draw on the other groups wherever those are alike.

        Args:
            name: One of `groups`.

        Example:
            >>> comparison.group(comparison.groups[0]).edges()
        """
        if str(name) not in self.groups:
            raise DataError(unknown("group", name, self.groups))
        return GroupFit(self, str(name))

    @cached_property
    def plot(self) -> ComparisonPlots:
        """Matplotlib figures: `comparison.plot.network()` and others."""
        from edgewise.report.plots import ComparisonPlots

        groups = {name: self.group(name).plot for name in self.groups}
        return ComparisonPlots(self.contrasts, self.differences(), self.departures(), groups)

    def report(self, path: str | os.PathLike[str], *, communities: Any = None, overwrite: bool = False) -> None:
        """Write one HTML file that needs no network.

        Args:
            path: The file.
            communities: As for `Fit.nodes`. By default, those found on the groups' mean network.
            overwrite: Whether to replace a file that is there.

        Example:
            >>> comparison.report("comparison.html")
        """
        from edgewise.report.page import comparison_page

        self._write_report(path, overwrite, lambda: comparison_page(self.plot, self.problems, communities))

    def to_datatree(self) -> xr.DataTree:
        """The draws, for ArviZ.

        Example:
            >>> comparison.to_datatree().posterior["difference"]
        """
        from edgewise.io.export import comparison_datatree

        return comparison_datatree(self.contrasts)

    def __repr__(self) -> str:
        tables, nodes = self.run.spec.tables, len(self.run.spec.tables[0].nodes)
        sizes = ", ".join(f"{name} ({table.rows:,} rows)" for name, table in zip(self.groups, tables, strict=True))
        errors = [(own.mcse.max(), own.rhat.max()) for own in self._estimates]
        overall, about = self.log_bayes_factor, []
        if not math.isnan(overall):
            text = f"{'>' if overall > 0 else '<'} {overall:g}" if self.bound else f"{overall:.1f}"
            about.append(f"Log Bayes factor for any difference: {text}.")
        if len(self.groups) == 2:
            total = self.strength().iloc[0]
            interval = f"{total.difference:.2f} [{total.lower:.2f}, {total.upper:.2f}]"
            about.append(f"Total strength, {total.contrast}: {interval}{f' ({total.reading})' * bool(total.reading)}.")
            pairs = self.differences().drop(columns=["weight", "lower", "upper", "contrast"])
        else:
            pairs = self.departures().drop(columns=["reference", "groups"])
        return "\n".join(
            [
                shorten(f"edgewise comparison of {nodes:,} variables between {sizes}.", 3),
                *describe_table(replace(tables[0], notes=self.notes)),
                *describe_run(self.run, pd.DataFrame(errors, columns=["inclusion_mcse", "rhat"]), self.problems),
                *map(printable, about),
                "",
                *describe_pairs(pairs, VERDICTS),
            ]
        )


class GroupFit(Fit):
    """One network of a comparison. Its plots share their layout and scale with the other groups'."""

    def __init__(self, comparison: Comparison, name: str) -> None:
        self.name, self._among = name, comparison.contrasts.groups
        self.posterior = self._among[comparison.groups.index(name)]
        self.run = comparison.run

    @cached_property
    def plot(self) -> FitPlots:
        from edgewise.report.plots import FitPlots

        return FitPlots(self.run, self._nodes, self._edges, self.check, self._among)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise DataError(
            f"Group {self.name!r} was sampled together with the others, so it cannot be extended, refitted, saved or "
            "reported alone. Extend, save or report the comparison, or fit this group's rows by themselves."
        )

    extend = sensitivity = save = report = _refuse

    def __repr__(self) -> str:
        table = self.posterior.table
        heading = f"Group {self.name} of an edgewise comparison: {len(table.nodes):,} variables, {table.rows:,} rows."
        return "\n".join([printable(heading), *describe_table(table), "", *describe_pairs(self.edges(), EDGE_VERDICTS)])
