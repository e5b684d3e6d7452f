"""The functions that users call."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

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
from edgewise.sampling.diagnostics.stopping import first_goal
from edgewise.sampling.run.runner import RunOptions, carry_on, plan
from edgewise.sampling.run.state import Run, Settings
from edgewise.subset.selection import SubsetSelection, read_measurements, sample_subsets

FilePath = str | os.PathLike[str]
Names = str | Sequence[str] | None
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
    transform: bool = True,
    adjust: Names = None,
    sample_weight: str | None = None,
    cluster: Names | Literal[False] = None,
    strata: Names = None,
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
    """Learn which columns of `data` depend directly on which.

    Bad input raises `DataError`, and a posterior that cannot be sampled `SamplingError`.

    Args:
        data: A data frame, a 2-D array or the path of a file, with a column for each variable.
        columns: The columns to use. By default all.
        exclude: Columns to leave out.
        types: One type for all columns, or types by name: "continuous", "ordinal", "binary", "nominal", or a
            `Continuous`, `Ordinal`, `BlumeCapel` or `Nominal`. By default each is inferred.
        missing: "impute" redraws missing cells as it samples, and "drop" keeps only complete rows.
        missing_values: Codes that mean no answer, as `[99]` or `{"q1": [-9, 99]}`.
        transform: Whether only the order of a continuous column's values counts, so that it may have any shape. False
            takes every such column to be Normal given the rest.
        adjust: Covariates, of any type. They are held fixed, and are no part of the network.
        sample_weight: A column of sampling weights. The network is then that of the population.
        cluster: A column whose rows are dependent where they share a value, or several that together identify a
            cluster. False insists that the rows are independent.
        strata: The column, or columns, of the strata in which the clusters or rows were sampled.
        sheet: The sheet of a workbook to read.
        encoding: That of a text file, such as "cp1251".
        header: The row of a file that holds the names, counted from 1. By default it is found.
        n: The number of rows, when `data` is a correlation or covariance matrix.
        standardize: Whether the priors are fitted to the data's own spread. False takes the columns in their own units.
        priors: A `Priors`.
        graph: None selects the edges. "full", or a list of pairs of names, fixes them.
        likelihood: Of the discrete variables: "full", "tempered" or "pseudo". "auto" takes the full one unless it fails
            its checks, and allows for rows that vary more than the model says.
        normaliser: Of the full likelihood: "exact" sums over all states, and "simulated" never does. "auto" sums where
            that is cheap.
        sampler: "gibbs", "nuts" or "metropolis". "auto" takes Gibbs for continuous data, and otherwise NUTS.
        chains: How many independent chains to run.
        warmup: Iterations that each chain discards. By default it depends on the sampler.
        draws: For each chain. By default, as many as make the result precise.
        seed: By default one is drawn, and the summary gives it.
        jobs: Chains to run at once, by default one for each core. It changes no draw.
        progress: Whether to show progress. By default, on a terminal or in a notebook.
        checkpoint: A file that the run saves itself to, and that the same call resumes from.
        overwrite: Whether to start again in place of another run's checkpoint.

    Example:
        >>> fit = ew.fit("examples/wine.csv", seed=1)
        >>> fit.edges().query("verdict == 'present'")
    """
    table = load_table(
        data,
        columns=columns,
        exclude=exclude,
        types=types,
        missing=missing,
        missing_values=missing_values,
        transform=transform,
        adjust=adjust,
        sample_weight=sample_weight,
        cluster=cluster,
        strata=strata,
        sheet=sheet,
        encoding=encoding,
        header=header,
        n=n,
    )
    spec = make_spec([table], priors, standardize, graph, disperse=likelihood == "auto")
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
    transform: bool = True,
    adjust: Names = None,
    sample_weight: str | None = None,
    cluster: Names | Literal[False] = None,
    strata: Names = None,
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
    """Learn which weights differ between groups of rows.

    Args:
        data: As for `fit`, with a further column of group labels.
        by: The name of that column.
        priors: A `Priors`, whose `edges` is the prior on which pairs differ.
        differences: The slab on a difference, such as `Normal(1.0)`.
        columns, exclude, types, missing, missing_values, sheet, encoding, header: As for `fit`.
        transform, adjust, sample_weight, cluster, strata: As for `fit`. A cluster may span groups.
        likelihood, normaliser, sampler, chains, warmup, draws, seed: As for `fit`.
        jobs, progress, checkpoint, overwrite: As for `fit`.

    Example:
        >>> comparison = ew.compare("examples/anes96.csv", "vote", columns=["age", "educ", "selfLR"], seed=1)
        >>> comparison.differences()
    """
    tables = load_groups(
        data,
        by,
        columns=columns,
        exclude=exclude,
        types=types,
        missing=missing,
        missing_values=missing_values,
        transform=transform,
        adjust=adjust,
        sample_weight=sample_weight,
        cluster=cluster,
        strata=strata,
        sheet=sheet,
        encoding=encoding,
        header=header,
    )
    spec = make_spec(
        tables.values(), priors, True, differences=differences, groups=tuple(tables), disperse=likelihood == "auto"
    )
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
    """A fit to no data, which shows what the priors imply.

    Args:
        variables: Names and their types. A discrete type must list its categories.
        priors, standardize, graph, sampler, chains, warmup, draws, seed, jobs, progress: As for `fit`.

    Example:
        >>> prior = ew.sample_prior({"a": "continuous", "b": "continuous", "c": "binary"}, draws=200, seed=1)
        >>> prior.edge_count()
    """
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
    """Learn which k measurements carry a unit shift.

    Args:
        x: The measurements. A Series gives them names.
        k: How many are shifted.
        covariance: Of the measurements, taken as known. A data frame is matched to a Series by name.
        draws: Swaps that each chain tries. By default 100 for each possible swap, from 200,000 to 10 million.
        warmup: Swaps to discard. By default a tenth of `draws`.
        chains, seed, jobs: As for `fit`.

    Example:
        >>> found = ew.select_subset([1.1, -0.2, 0.8], 2, [[0.3, 0.1, 0], [0.1, 0.3, 0], [0, 0, 0.3]], seed=1)
        >>> found.inclusion
    """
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
    """Open a saved fit or comparison, or a checkpoint.

    Args:
        path: A file that `save`, `checkpoint=` or `--out` wrote, in this release or an earlier one.

    Example:
        >>> fit.save("kept.nc")
        >>> ew.load("kept.nc").edges()
    """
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
