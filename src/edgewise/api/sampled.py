"""What a fit and a comparison have in common: saving, extending and the state of the run."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from edgewise.api.arguments import check_memory
from edgewise.errors import whole
from edgewise.io.files import replacing, writable
from edgewise.results.summaries.clusters import Clusters, clusters
from edgewise.results.summaries.diagnostics import chain_table
from edgewise.sampling.run.runner import RunOptions, carry_on
from edgewise.sampling.run.state import Run

Derived = dict[str, np.ndarray]


class Sampled:
    """What a fit and a comparison have in common."""

    def __init__(self, run: Run, derived: Derived | None = None) -> None:
        self.run = run

    def _derived(self) -> Derived:
        """What is computed from the data or by further sampling, which a saved file therefore keeps."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str], *, data: bool = True, overwrite: bool = False) -> None:
        """Write one netCDF file, which `edgewise.load` opens.

        Args:
            path: Where to write.
            data: Whether to keep the rows. Without them the file gives the same edges, but cannot be extended.
            overwrite: Whether to replace a file that exists.

        Example:
            >>> fit.save("to_share.nc", data=False)
        """
        from edgewise.io.storage import save_run

        pairs = self.differences() if self.run.spec.groups else self._edges  # type: ignore[attr-defined]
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

    @property
    def dispersion(self) -> float:
        """The factor, at least 1, by which the data vary more than the model says. The results allow for it."""
        return self.run.spec.dispersion

    @property
    def effective_rows(self) -> float:
        """How many independent rows that follow the model would say as much."""
        return self.run.spec.effective_rows

    def diagnostics(self) -> pd.DataFrame:
        """A row for each chain. Those of each edge are in `edges()`.

        Example:
            >>> fit.diagnostics()
        """
        return chain_table(self.run)

    def clusters(self) -> Clusters:
        """The blocks of a fit under `StochasticBlock`.

        Example:
            >>> blocks = ew.Priors(edges=ew.StochasticBlock())
            >>> ew.fit("examples/wine.csv", priors=blocks, draws=200, seed=1).clusters().partition
        """
        return clusters(self.run)

    def extend(self, draws: int, *, jobs: int | None = None, progress: bool | None = None) -> Self:
        """Add draws, exactly as if the run had been that much longer. Returns this fit.

        A fit that another release saved warms up again first, and says so.

        Args:
            draws: How many more for each chain.
            jobs, progress: As for `edgewise.fit`.

        Example:
            >>> fit.extend(100).edges()
        """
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
