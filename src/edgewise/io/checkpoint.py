"""A run that saves itself as it goes, and carries on from what it saved."""

import logging
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edgewise.data.table import Table
from edgewise.errors import DataError
from edgewise.io.files import reserved, writable
from edgewise.io.storage import load_run, save_run
from edgewise.io.storage.model import describe_prior
from edgewise.io.storage.version_1 import as_version_1_planned, is_from_version_1
from edgewise.sampling.run.runner import RunOptions, carry_on
from edgewise.sampling.run.state import Run

LEAST_SECONDS = 2.0  # between saves
ROUNDING = 1e-13  # by which the same data can differ once read and summed on another machine
SAVING_SHARE = 0.03  # of the run's time, which spaces large saves further apart


def run_with_checkpoint(
    planned: Run, options: RunOptions, path: str | os.PathLike[str], *, seeded: bool, overwrite: bool
) -> Run:
    """Resume from `path` if it holds this run. Unless `seeded`, the seed is the one that the saved run drew."""
    target = writable(path, overwrite=True)
    with reserved(target):
        run = _starting_point(planned, target, seeded, overwrite) if target.exists() else planned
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


def _starting_point(planned: Run, path: Path, seeded: bool, overwrite: bool) -> Run:
    try:
        saved = _matching(planned, path, seeded)
    except DataError as error:
        if overwrite:
            return planned
        raise DataError(f"{error} Pass overwrite=True or --overwrite to start again in its place.") from error
    if overwrite and _is_stale(saved):
        return planned
    if _is_stale(saved):
        warnings.warn(
            f"Another release began the run in {str(path)!r}, so it keeps the model that this call meant then. "
            "Pass overwrite=True or --overwrite to start again under today's.",
            stacklevel=1,
        )
    place = f"from draw {saved.draws:,}" if saved.chains else "warm-up"
    logging.getLogger("edgewise").info("Resuming %s in %r.", place, str(path))
    return saved


def _is_stale(run: Run) -> bool:
    """Whether another release wrote it, so that its sampler's state was thrown away."""
    return any(chain.snapshot is None for chain in run.chains) if run.chains else not run.warming


def _matching(planned: Run, path: Path, seeded: bool) -> Run:
    saved, _ = load_run(path)
    if saved.lacks_data:
        raise DataError(f"{str(path)!r} was saved without its data, so it is no checkpoint.")
    if _is_stale(saved) and not saved.chains:
        return planned  # a warm-up that nothing is left of
    asked = _request(as_version_1_planned(planned, saved) if is_from_version_1(saved) else planned)
    found = _request(saved)
    differing = [name for name in asked if (seeded or name != "seed") and not _same(asked[name], found[name])]
    if differing:
        own_way = " Another release wrote it, and `load` and `extend` can carry it on." if _is_stale(saved) else ""
        raise DataError(
            f"The checkpoint {str(path)!r} is from another run, which differs in: {', '.join(differing)}.{own_way}"
        )
    return saved


def _request(run: Run) -> dict[str, Any]:
    """All that decides the draws, by the names that users know.

    Margins, scales and dispersions follow from the rest, but for last digits that can differ between processors.
    """
    spec = run.spec
    return {
        "data or types": (spec.groups, *map(_given, spec.tables)),
        "weights, clusters or strata": tuple(
            (table.weights, table.clusters, table.strata, table.design) for table in spec.tables
        ),
        "transforms": [variable.ranked for variable in spec.variables],
        "priors or graph": (describe_prior(spec.priors), spec.edge_probabilities, spec.differences),
        "standardize": spec.standardize,
        "draws": None if run.adaptive else run.goal,
        **vars(run.settings),
    }


def _given(table: Table) -> tuple[Any, ...]:
    types = [(v.name, v.kind, v.role, v.categories, v.baseline) for v in table.variables]
    spreads = np.array([(v.center, v.scale) for v in table.variables])
    return types, spreads, table.rows, table.values, table.correlation


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(_same, one, other, strict=True))
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        alike = np.shape(one) == np.shape(other)
        return alike and np.allclose(one, other, rtol=ROUNDING, atol=0, equal_nan=True)
    return one == other
