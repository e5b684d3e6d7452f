"""What `edgewise.fit` returns."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from edgewise.api.arguments import check_memory
from edgewise.data.read.source import Reading
from edgewise.data.scales import with_high_labels
from edgewise.errors import DataError, unknown, whole
from edgewise.io.files import replacing, writable
from edgewise.results.posterior import Posterior
from edgewise.results.predictive import prediction
from edgewise.results.predictive.checks import Check, check
from edgewise.results.predictive.completion import completed_tables
from edgewise.results.predictive.simulation import generator, simulate_posterior
from edgewise.results.summaries import graphs
from edgewise.results.summaries.clusters import Clusters, clusters
from edgewise.results.summaries.diagnostics import chain_table, problems
from edgewise.results.summaries.evidence import VERDICTS, edge_table
from edgewise.results.summaries.nodes import Nodes, main_effect_table
from edgewise.results.summaries.sensitivity import FACTORS, Sensitivity, sensitivity
from edgewise.results.summaries.summary import describe_pairs, describe_run, describe_table
from edgewise.sampling.run.runner import RunOptions, carry_on
from edgewise.sampling.run.state import Run

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

    from edgewise.report.plots import FitPlots

Derived = dict[str, np.ndarray]


class Sampled:
    """What a fit and a comparison have in common."""

    def __init__(self, run: Run, derived: Derived | None = None) -> None:
        self.run = run

    def _derived(self) -> Derived:
        """What is computed from the data or by further sampling, which a saved file therefore keeps."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str], *, data: bool = True, overwrite: bool = False) -> None:
        """Write one netCDF file. It holds the coded data unless `data` is False, and then it cannot be extended."""
        from edgewise.io.storage import save_run

        pairs = self._edges if isinstance(self, Fit) else self.differences()  # type: ignore[attr-defined]
        save_run(self.run, self._derived(), path, data=data, overwrite=overwrite, pairs=pairs)

    @property
    def likelihood(self) -> str:
        """The likelihood that was used: "full", "tempered" or "pseudo"."""
        return self.run.likelihood

    @property
    def complete(self) -> bool:
        """False if the run was interrupted."""
        return self.run.complete

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed about the data, or done to them."""
        return tuple(dict.fromkeys(note for table in self.run.spec.tables for note in table.notes))

    def diagnostics(self) -> pd.DataFrame:
        """A row for each chain. Those of each edge are in `edges()`."""
        return chain_table(self.run)

    def clusters(self) -> Clusters:
        """The blocks of a fit under `StochasticBlock`."""
        return clusters(self.run)

    def extend(self, draws: int, *, jobs: int | None = None, progress: bool | None = None) -> Self:
        """Add `draws` to each chain, exactly as if the run had been that much longer. Returns this fit."""
        goal = self.run.draws + whole("draws", draws, 1)
        check_memory(self.run.spec, self.run.settings, goal)
        run = carry_on(replace(self.run, goal=goal, adaptive=False), RunOptions(jobs, progress))
        vars(self).clear()
        type(self).__init__(self, run)
        return self

    def _write_report(self, path: str | os.PathLike[str], overwrite: bool, page: Callable[[], str]) -> None:
        with replacing(writable(path, overwrite=overwrite)) as partial:
            partial.write_text(page(), encoding="utf-8")

    def _repr_html_(self) -> str:
        from edgewise.report.html import notebook_view

        return notebook_view(repr(self))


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
        """A row for each pair. `threshold` is the Bayes factor that decides a verdict, `level` the interval's."""
        table = self._edges.copy() if (threshold, level) == (10, 0.95) else edge_table(self.posterior, threshold, level)
        return with_high_labels(table, self.posterior.variables)

    @cached_property
    def _edges(self) -> pd.DataFrame:
        return edge_table(self.posterior)

    def matrix(self, column: str = "weight") -> pd.DataFrame:
        """A column of `edges()` as a square table, in the data's column order."""
        valid = self._edges.columns[2:]
        if column not in valid:
            raise DataError(unknown("edge column", column, valid))
        values, names = self._edges[column].to_numpy(), self.posterior.names
        return pd.DataFrame(self.posterior.pairs.square(values, "" if values.dtype == object else 0), names, names)

    def nodes(self, communities: Any = None, *, level: float = 0.95, main_effects: bool = False) -> pd.DataFrame:
        """A row for each variable, with centrality and predictability; or with `main_effects`, for each of those."""
        return main_effect_table(self.posterior, level) if main_effects else self._nodes.table(communities, level)

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes(self.posterior)

    def stronger(self, first: Any, second: Any, measure: str = "strength", *, communities: Any = None) -> float:
        """The probability that one variable exceeds another on a measure of `nodes()`, or one edge another in size."""
        return self._nodes.stronger(first, second, measure, communities)

    def edge_count(self) -> pd.Series:
        """The posterior of the number of edges."""
        return graphs.edge_count(self.posterior)

    def graphs(self, top: int = 10) -> pd.DataFrame:
        """The graphs that were drawn most often."""
        return graphs.top_graphs(self.posterior, whole("top", top, 1))

    def precision(self) -> pd.DataFrame:
        """The posterior mean of the continuous variables' precision matrix, in the units of the weights."""
        return graphs.precision(self.posterior)

    def partial_correlations(self) -> pd.DataFrame:
        """Of the continuous variables, each pair given all other variables."""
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
        """Each cell given the rest of its row, as the likeliest "value", the "mean" or the whole "distribution".

        `data` are new rows, or by default those of the fit. `sheet`, `encoding` and `header` say how to read a file,
        as in `fit`. The prediction averages over `draws` draws, and `seed` fixes how missing cells are filled.

            fit.predict("study.xlsx", "mean", sheet="Wave 2")
        """
        reading = Reading(sheet, encoding, header)
        return prediction.predict(self.posterior, data, kind, whole("draws", draws, 1), generator(seed), reading)

    def simulate(self, rows: int, *, seed: int | None = None) -> pd.DataFrame:
        """New rows from the posterior."""
        return simulate_posterior(self.posterior, rows, generator(seed))

    def completed(self, count: int = 5, *, seed: int | None = None) -> list[pd.DataFrame]:
        """Copies of the rows that were used, each with its own imputation of the missing cells."""
        count = whole("count", count, 1, self.run.draws * len(self.run.chains))
        return completed_tables(self.posterior, count, generator(seed))

    def check(self, replicates: int | None = None, *, seed: int = 0) -> Check:
        """Whether predictions are calibrated, and simulated data have the observed margins and correlations."""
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
        """Refit with the slab's scale times each of `factors`, to see which verdicts depend on it."""
        options = RunOptions(None if jobs is None else whole("jobs", jobs, 1), progress)
        draws = None if draws is None else whole("draws", draws, 1)
        return sensitivity(self.run, self.posterior, factors, threshold, draws, options)

    @cached_property
    def plot(self) -> "FitPlots":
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
        """Write one HTML file that needs no network. `sensitivity` is a result of that method, to include."""
        from edgewise.report.page import fit_page

        self._write_report(path, overwrite, lambda: fit_page(self.plot, self.problems, communities, sensitivity))

    def to_datatree(self) -> "xr.DataTree":
        """The draws, for ArviZ."""
        from edgewise.io.export import to_datatree

        return to_datatree(self.run, self.posterior)

    def to_networkx(self) -> "nx.Graph":
        """The graph, for NetworkX."""
        from edgewise.io.export import to_networkx

        return to_networkx(self.run, self.posterior, self._edges)

    def __repr__(self) -> str:
        table = self.posterior.table
        missing = np.isnan(table.values).sum()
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
