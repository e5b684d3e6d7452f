"""A run that saves itself as it goes, and carries on from what it saved."""

import logging
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgewise.errors import DataError
from edgewise.io.files import reserved, writable
from edgewise.io.storage import load_run, plain_spec, save_run
from edgewise.sampling.run.runner import RunOptions, carry_on
from edgewise.sampling.run.state import Run

LEAST_SECONDS = 2.0  # between saves
SAVING_SHARE = 0.03  # of the run's time, which spaces large saves further apart


def run_with_checkpoint(
    planned: Run, options: RunOptions, path: str | os.PathLike[str], *, seeded: bool, overwrite: bool
) -> Run:
    """Resume from `path` if it holds this run. Unless `seeded`, the seed is the one that the saved run drew."""
    target, run = writable(path, overwrite=True), planned
    with reserved(target):
        if target.exists():
            try:
                run = _resumable(planned, target, seeded)
            except DataError as error:
                if not overwrite:
                    raise DataError(
                        f"{error} Pass overwrite=True or --overwrite to start again in its place."
                    ) from error
        if run.chains and run.complete:
            return run
        saver = _Saver(target)
        run = carry_on(run, replace(options, observer=saver.save_if_due))
        saver.save(run)
        return run


class _Saver:
    def __init__(self, path: Path) -> None:
        self.path, self.due, self.warned = path, time.monotonic() + LEAST_SECONDS, False

    def save_if_due(self, run_so_far: Callable[[], Run]) -> None:
        started = time.monotonic()
        if started >= self.due:
            self.save(run_so_far())
            ended = time.monotonic()
            self.due = ended + max(LEAST_SECONDS, (ended - started) / SAVING_SHARE)

    def save(self, run: Run) -> None:
        """A full disk must not cost the draws that are in memory."""
        try:
            save_run(run, {}, self.path, data=True, overwrite=True)
        except (OSError, DataError) as error:
            if not self.warned:
                warnings.warn(f"The checkpoint could not be saved, and the run goes on: {error}", stacklevel=1)
            self.warned = True


def _resumable(planned: Run, path: Path, seeded: bool) -> Run:
    saved, _ = load_run(path)
    if any(chain.snapshot is None for chain in saved.chains):
        raise DataError(f"{str(path)!r} was saved without its data, so it is no checkpoint.")
    asked, found = _request(planned), _request(saved)
    differing = [name for name in asked if (seeded or name != "seed") and not _same(asked[name], found[name])]
    if differing:
        raise DataError(f"The checkpoint {str(path)!r} is from another run, which differs in: {', '.join(differing)}.")
    logging.getLogger("edgewise").info("Resuming from draw %s in %r.", f"{saved.draws:,}", str(path))
    return saved


def _request(run: Run) -> dict[str, Any]:
    """All that decides the draws, by the names that users know."""
    spec = plain_spec(run.spec)
    return {
        "data or types": (spec.groups, *(replace(table, notes=()) for table in spec.tables)),
        "priors or graph": (spec.priors, spec.edge_probabilities, spec.differences),
        "standardize": spec.standardize,
        "draws": None if run.adaptive else run.goal,
        **vars(run.settings),
    }


def _same(one: Any, other: Any) -> bool:
    if is_dataclass(one):
        return type(one) is type(other) and all(
            _same(getattr(one, f.name), getattr(other, f.name)) for f in fields(one)
        )
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, np.ndarray | pd.DataFrame) or isinstance(other, np.ndarray | pd.DataFrame):
        return np.array_equal(np.asarray(one, float), np.asarray(other, float), equal_nan=True)
    return one == other
