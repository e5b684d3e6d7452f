"""What `edgewise.fit` returns."""

from __future__ import annotations  # or `inspect.signature` would look up the names that are imported late

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from edgewise.api.sampled import Derived as Derived
from edgewise.api.sampled import Sampled as Sampled
from edgewise.data.read.source import Reading
from edgewise.data.scales import with_high_labels
from edgewise.errors import DataError, unknown, whole
from edgewise.results.posterior import Posterior
from edgewise.results.predictive import prediction
from edgewise.results.predictive.checks import Check, check
from edgewise.results.predictive.completion import completed_tables
from edgewise.results.predictive.simulation import generator, simulate_posterior
from edgewise.results.summaries import graphs
from edgewise.results.summaries.categories import category_table
from edgewise.results.summaries.communities import Communities, find_communities
from edgewise.results.summaries.diagnostics import problems
from edgewise.results.summaries.evidence import VERDICTS, edge_table
from edgewise.results.summaries.nodes import Nodes, main_effect_table
from edgewise.results.summaries.sensitivity import FACTORS, Sensitivity, sensitivity
from edgewise.results.summaries.summary import describe_pairs, describe_run, describe_table
from edgewise.sampling.run.runner import RunOptions
from edgewise.sampling.run.state import Run

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

    from edgewise.report.plots import FitPlots


class Fit(Sampled):
    """The posterior of one network."""

    def __init__(self, run: Run, derived: Derived | None = None) -> None:
        self.run, self.posterior = run, Posterior.of(run)
        vars(self.posterior).update(derived or {})

    def _derived(self) -> Derived:
        return {"conditional_sds": self.posterior.conditional_sds, "prior_inclusion": self.posterior.prior_inclusion}

    @property
    def problems(self) -> list[str]:
        """Reasons not to trust this run, if there are any."""
        return problems(self.run, self.posterior.estimates)

    def edges(self, threshold: float = 10, level: float = 0.95) -> pd.DataFrame:
        """A row for each pair: its weight with an interval, its inclusion probability, its Bayes factor and a verdict.

        Args:
            threshold: The Bayes factor, either way, that decides a verdict.
            level: The probability that each interval holds.

        Example:
            >>> fit.edges(threshold=3).query("verdict != 'absent'")
        """
        table = self._edges.copy() if (threshold, level) == (10, 0.95) else edge_table(self.posterior, threshold, level)
        return with_high_labels(table, self.posterior.variables)

    @cached_property
    def _edges(self) -> pd.DataFrame:
        return edge_table(self.posterior)

    def matrix(self, column: str = "weight") -> pd.DataFrame:
        """A column of `edges()` as a square table, in the data's column order.

        Args:
            column: Its name.

        Example:
            >>> fit.matrix("inclusion").loc["age", "educ"]
        """
        valid = self._edges.columns[2:]
        if column not in valid:
            raise DataError(unknown("edge column", column, valid))
        values, names = self._edges[column].to_numpy(), self.posterior.names
        return pd.DataFrame(self.posterior.pairs.square(values, "" if values.dtype == object else 0), names, names)

    def pair(self, first: str, second: str, level: float = 0.95) -> pd.DataFrame:
        """One pair's weights: a row for each category of a nominal variable, or each combination of two.

        A category's weight is on the scale of a binary variable's, and those of one variable sum to zero.

        Args:
            first, second: The two variables.
            level: The probability that each interval holds.

        Example:
            >>> fit.pair("selfLR", "vote")
        """
        return category_table(self.posterior, first, second, level)

    def nodes(self, communities: Any = None, *, level: float = 0.95, main_effects: bool = False) -> pd.DataFrame:
        """A row for each variable, with its centrality and predictability.

        Args:
            communities: `{variable: community}` or `{community: [variables]}`, which adds the bridge measures. A
                variable may belong to none.
            level: The probability that each interval holds.
            main_effects: Whether to give a row for each threshold, mean and conditional SD instead.

        Example:
            >>> fit.nodes().nlargest(2, "strength")
        """
        return main_effect_table(self.posterior, level) if main_effects else self._nodes.table(communities, level)

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes(self.posterior)

    def communities(self) -> Communities:
        """Groups of variables that are tied more strongly to each other than to the rest, if any stand out.

        The result has their `partition`, which `nodes()` and the plots accept, and each membership's `probability`.

        Example:
            >>> fit.nodes(fit.communities().partition)
        """
        return find_communities([self.posterior], [self._edges.verdict])

    def stronger(self, first: Any, second: Any, measure: str = "strength", *, communities: Any = None) -> float:
        """The probability that one variable exceeds another on a measure of `nodes()`, or one edge another in size.

        Args:
            first, second: Two names, or two pairs of names.
            measure: For variables, a measure of `nodes()`.
            communities: `{variable: community}` or `{community: [variables]}`, for a bridge measure.

        Example:
            >>> fit.stronger("vote", "age")
            >>> fit.stronger(("selfLR", "vote"), ("age", "educ"))
        """
        return self._nodes.stronger(first, second, measure, communities)

    def edge_count(self) -> pd.Series:
        """The posterior of the number of edges.

        Example:
            >>> fit.edge_count()
        """
        return graphs.edge_count(self.posterior)

    def graphs(self, top: int = 10) -> pd.DataFrame:
        """The graphs that were drawn most often.

        Args:
            top: How many.

        Example:
            >>> fit.graphs(top=3)
        """
        return graphs.top_graphs(self.posterior, whole("top", top, 1))

    def precision(self) -> pd.DataFrame:
        """The posterior mean of the continuous variables' precision matrix, in the units of the weights.

        Example:
            >>> fit.precision()
        """
        return graphs.precision(self.posterior)

    def partial_correlations(self) -> pd.DataFrame:
        """Of the continuous variables, each pair given all other variables.

        Example:
            >>> fit.partial_correlations()
        """
        return graphs.partial_correlations(self.posterior)

    def predict(
        self,
        data: Any = None,
        kind: str = "value",
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        header: int | None = None,
        draws: int = 200,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Each cell given the rest of its row.

        Args:
            data: New rows, with every column, and NaN for what is unknown. By default the fitted rows.
            kind: The likeliest "value", the "mean" or the whole "distribution".
            sheet, encoding, header: How to read a file, as for `edgewise.fit`.
            draws: How many to average over.
            seed: For the simulation that averages over other missing cells.

        Example:
            >>> fit.predict(kind="distribution")["vote"]
        """
        reading = Reading(sheet, encoding, header)
        return prediction.predict(self.posterior, data, kind, whole("draws", draws, 1), generator(seed), reading)

    def simulate(self, rows: int, *, seed: int | None = None) -> pd.DataFrame:
        """New rows from the posterior.

        Args:
            rows: How many.
            seed: The same seed gives the same rows.

        Example:
            >>> fit.simulate(100, seed=1)
        """
        return simulate_posterior(self.posterior, rows, generator(seed))

    def completed(self, count: int = 5, *, seed: int | None = None) -> list[pd.DataFrame]:
        """Copies of the rows that were used, each with its own imputation of the missing cells.

        Args:
            count: How many copies.
            seed: The same seed gives the same imputations.

        Example:
            >>> [rows["age"].mean() for rows in fit.completed(3, seed=1)]
        """
        count = whole("count", count, 1, self.run.draws * len(self.run.chains))
        return completed_tables(self.posterior, count, generator(seed))

    def check(self, replicates: int | None = None, *, seed: int = 0) -> Check:
        """Whether predictions are calibrated, and simulated data have the observed margins and correlations.

        Args:
            replicates: How many data sets to simulate. By default 40 to 100.
            seed: For that simulation.

        Example:
            >>> fit.check().findings
        """
        return check(
            self.posterior, None if replicates is None else whole("replicates", replicates, 10), generator(seed)
        )

    def sensitivity(
        self,
        factors: Sequence[float] = FACTORS,
        *,
        threshold: float = 10,
        draws: int | None = None,
        jobs: int | None = None,
        progress: bool | None = None,
    ) -> Sensitivity:
        """Refit with wider and narrower slabs, to see which verdicts depend on the slab's scale.

        Args:
            factors: What to multiply the slab's scale by. Each costs a fit.
            threshold: The Bayes factor that decides a verdict.
            draws: For each chain of a refit. By default, as many as make it precise.
            jobs, progress: As for `edgewise.fit`.

        Example:
            >>> fit.sensitivity([0.5, 2], draws=200).changes
        """
        options = RunOptions(None if jobs is None else whole("jobs", jobs, 1), progress)
        draws = None if draws is None else whole("draws", draws, 1)
        return sensitivity(self.run, self.posterior, factors, threshold, draws, options)

    @cached_property
    def plot(self) -> FitPlots:
        """Matplotlib figures: `fit.plot.network()` and others."""
        from edgewise.report.plots import FitPlots

        return FitPlots(self.run, self._nodes, self._edges, self.check)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        communities: Any = None,
        sensitivity: Sensitivity | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write one HTML file that needs no network.

        Args:
            path: Where to write.
            communities: As for `nodes()`, to colour the network by. By default those of `communities()`.
            sensitivity: A result of `sensitivity()`, to include.
            overwrite: Whether to replace a file that exists.

        Example:
            >>> fit.report("report.html")
        """
        from edgewise.report.page import fit_page

        self._write_report(path, overwrite, lambda: fit_page(self.plot, self.problems, communities, sensitivity))

    def to_datatree(self) -> xr.DataTree:
        """The draws, for ArviZ.

        Example:
            >>> fit.to_datatree()
        """
        from edgewise.io.export import to_datatree

        return to_datatree(self.run, self.posterior)

    def to_networkx(self) -> nx.Graph:
        """The graph, for NetworkX. `weight` is signed: use `strength` for communities, and `distance` for paths.

        Example:
            >>> fit.to_networkx()
        """
        from edgewise.io.export import to_networkx

        return to_networkx(self.run, self.posterior, self._edges)

    def __repr__(self) -> str:
        table = self.posterior.table
        missing = np.isnan(table.values[:, : len(table.nodes) + len(table.covariates)]).sum()
        heading = f"edgewise fit of {len(table.nodes):,} variables to {table.rows:,} of {table.rows_given:,} rows"
        return "\n".join(
            [
                heading + (f", with {missing:,} missing cells imputed." if missing else "."),
                *describe_table(table),
                *describe_run(self.run, self._edges, self.problems),
                "",
                *describe_pairs(self.edges(), VERDICTS),
            ]
        )
