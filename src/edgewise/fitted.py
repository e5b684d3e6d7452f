"""What `edgewise.fit` returns."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from edgewise.arguments import check_memory, whole
from edgewise.errors import DataError, unknown
from edgewise.results.clusters import Clusters, clusters
from edgewise.results.diagnostics import chain_table, problems
from edgewise.results.evidence import VERDICTS, edge_table
from edgewise.results.posterior import Posterior
from edgewise.results.summary import describe_pairs, describe_run, describe_table
from edgewise.sampling.run import Run
from edgewise.sampling.runner import Options, carry_on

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
        from edgewise.results.storage import save_run

        save_run(self.run, self._derived(), path, data=data, overwrite=overwrite)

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
        run = carry_on(replace(self.run, goal=goal, adaptive=False), Options(jobs, progress))
        vars(self).clear()
        type(self).__init__(self, run)
        return self


class Fit(Sampled):
    """The posterior of one network."""

    def __init__(self, run: Run, derived: Derived | None = None) -> None:
        self.run, self.posterior = run, Posterior(run)
        vars(self.posterior).update(derived or {})

    def _derived(self) -> Derived:
        return {"conditional_sds": self.posterior.conditional_sds, "prior_inclusion": self.posterior.prior_inclusion}

    @property
    def problems(self) -> list[str]:
        """Reasons not to trust this run, if there are any."""
        return problems(self.run, self.posterior.estimates)

    def edges(self, threshold: float = 10, level: float = 0.95) -> pd.DataFrame:
        """A row for each pair. `threshold` is the Bayes factor that decides a verdict, `level` the interval's."""
        return self._edges.copy() if (threshold, level) == (10, 0.95) else edge_table(self.posterior, threshold, level)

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

    def __repr__(self) -> str:
        table = self.posterior.table
        missing = np.isnan(table.values).sum()
        heading = f"edgewise fit of {len(table.variables):,} variables to {table.rows:,} of {table.rows_given:,} rows"
        return "\n".join(
            [
                heading + (f", with {missing:,} missing cells imputed." if missing else "."),
                *describe_table(table),
                *describe_run(self.run, self._edges, self.problems),
                "",
                *describe_pairs(self._edges, VERDICTS),
            ]
        )
