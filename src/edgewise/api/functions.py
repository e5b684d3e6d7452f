"""The functions that users call."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from edgewise.api.arguments import MOST_CHAINS, check_memory, make_seed, make_settings, make_spec
from edgewise.api.comparison import Comparison
from edgewise.api.fit import Fit
from edgewise.data.load import empty_table, load_groups, load_table
from edgewise.errors import DataError, whole
from edgewise.io.checkpoint import run_with_checkpoint
from edgewise.io.storage import load_run
from edgewise.model.priors.stated import Normal, Priors, Slab
from edgewise.model.spec import Spec
from edgewise.results.predictive.simulation import simulate_network
from edgewise.sampling.diagnostics.estimates import first_goal
from edgewise.sampling.run.runner import RunOptions, carry_on, plan
from edgewise.sampling.run.state import Run, Settings
from edgewise.subset.selection import SubsetSelection, read_measurements, sample_subsets

FilePath = str | os.PathLike[str]
DEFAULT_PRIORS = Priors()
DEFAULT_DIFFERENCES = Normal(1.0)

simulate = simulate_network


def fit(
    data: Any,
    *,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    types: Any = None,
    missing: str = "impute",
    missing_values: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    n: int | None = None,
    standardize: bool = True,
    priors: Priors = DEFAULT_PRIORS,
    graph: Any = None,
    likelihood: str = "auto",
    normaliser: str = "auto",
    sampler: str = "auto",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    overwrite: bool = False,
) -> Fit:
    """Learn which columns of `data` depend directly on which. docs/reference.md describes every argument."""
    table = load_table(
        data,
        columns=columns,
        exclude=exclude,
        types=types,
        missing=missing,
        missing_values=missing_values,
        sheet=sheet,
        encoding=encoding,
        header=header,
        n=n,
    )
    spec = make_spec([table], priors, standardize, graph)
    settings = make_settings(spec, likelihood, normaliser, sampler, chains, warmup, seed)
    return Fit(_run(spec, settings, draws, jobs, progress, checkpoint, seed is not None, overwrite))


def compare(
    data: Any,
    by: str,
    *,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    types: Any = None,
    missing: str = "impute",
    missing_values: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    priors: Priors = DEFAULT_PRIORS,
    differences: Slab = DEFAULT_DIFFERENCES,
    likelihood: str = "auto",
    normaliser: str = "auto",
    sampler: str = "auto",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Learn which weights differ between the groups in column `by`. `priors.edges` is the prior on which do."""
    tables = load_groups(
        data,
        by,
        columns=columns,
        exclude=exclude,
        types=types,
        missing=missing,
        missing_values=missing_values,
        sheet=sheet,
        encoding=encoding,
        header=header,
    )
    spec = make_spec(tables.values(), priors, True, differences=differences, groups=tuple(tables))
    settings = make_settings(spec, likelihood, normaliser, sampler, chains, warmup, seed)
    return Comparison(_run(spec, settings, draws, jobs, progress, checkpoint, seed is not None, overwrite))


def sample_prior(
    variables: Mapping[str, Any],
    *,
    priors: Priors = DEFAULT_PRIORS,
    standardize: bool = True,
    graph: Any = None,
    sampler: str = "auto",
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """A fit to no data, which shows what the priors imply. `variables` maps names to types."""
    spec = make_spec([empty_table(variables)], priors, standardize, graph)
    return Fit(_run(spec, make_settings(spec, "auto", "auto", sampler, chains, warmup, seed), draws, jobs, progress))


def select_subset(
    x: Any,
    k: int,
    covariance: Any,
    *,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> SubsetSelection:
    """Learn which k of the measurements `x` carry a unit shift. `draws` and `warmup` count the swaps a chain tries."""
    names, values, matrix = read_measurements(x, covariance)
    k = whole("k", k, 1, len(values) - 1)
    swaps = k * (len(values) - k)
    draws = min(max(100 * swaps, 200_000), 10_000_000) if draws is None else whole("draws", draws, 1)
    return sample_subsets(
        names,
        values,
        matrix,
        k,
        draws=draws,
        warmup=draws // 10 if warmup is None else whole("warmup", warmup, 0),
        chains=whole("chains", chains, 1, MOST_CHAINS),
        seed=make_seed(seed),
        jobs=_jobs(jobs),
    )


def load(path: FilePath) -> Fit | Comparison:
    """Open a saved fit or comparison, or a checkpoint."""
    run, derived = load_run(path)
    if not run.chains:
        raise DataError(f"{str(path)!r} is a checkpoint from warm-up, with no draws yet. The same call resumes it.")
    return (Comparison if run.spec.groups else Fit)(run, derived)


def _run(
    spec: Spec,
    settings: Settings,
    draws: int | None,
    jobs: int | None,
    progress: bool | None,
    checkpoint: FilePath | None = None,
    seeded: bool = True,
    overwrite: bool = False,
) -> Run:
    draws = None if draws is None else whole("draws", draws, 1)
    check_memory(spec, settings, draws or 4 * first_goal(len(spec.variables), settings.sampler))
    run, options = plan(spec, settings, draws), RunOptions(_jobs(jobs), progress)
    if checkpoint is None:
        return carry_on(run, options)
    return run_with_checkpoint(run, options, checkpoint, seeded=seeded, overwrite=overwrite)


def _jobs(jobs: int | None) -> int | None:
    return None if jobs is None else whole("jobs", jobs, 1)
