"""The subcommands, and what each kind of failure exits with."""

import atexit
import gc
import inspect
import logging
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Exit, Option, Typer

import edgewise
from edgewise.cli import flags, parsing
from edgewise.errors import DataError, SamplingError

app = Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
DataFile = Annotated[Path, Argument(metavar="FILE", help="Text, a workbook, SPSS, Stata, SAS, R or Parquet.")]


def main() -> None:
    atexit.register(gc.freeze)  # collecting Numba's objects on the way out takes a third of a second
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whoever started the command
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    logger = logging.getLogger("edgewise")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="edgewise")
    except DataError as error:
        _fail(2, str(error))
    except (SamplingError, OSError) as error:
        _fail(1, str(error))
    except MemoryError:
        _fail(1, "Out of memory. Use fewer draws, chains or columns.")
    finally:
        _drop_unwritten_output()


def _drop_unwritten_output() -> None:
    """Python flushes both streams as it exits, and would report a closed pipe or a full disk as its own failure."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(status: int, message: str) -> NoReturn:
    from edgewise.cli.output import say

    say(f"Error: {message}")
    sys.exit(status)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a subcommand. A parameter whose type is a dataclass stands for that group of flags."""
    own = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}

    @wraps(function)
    def flat(**given: Any) -> None:
        grouped = {name: kind(**{f.name: given.pop(f.name) for f in fields(kind)}) for name, kind in groups.items()}
        function(**given, **grouped)

    spread = [inspect.signature(p.annotation).parameters.values() if p.name in groups else [p] for p in own]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for group in spread for p in group]
    flat.__annotations__ = {p.name: p.annotation for p in parameters}
    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return app.command(function.__name__.removesuffix("_"))(flat)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"edgewise {edgewise.__version__}")
        raise Exit


@app.callback()
def about(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Bayesian graphical models for binary, ordinal, continuous and mixed data."""


@command
def fit(
    file: DataFile,
    *,
    output: flags.OutputFlags,
    data: flags.DataFlags,
    n: flags.SampleSize = None,
    standardize: Annotated[bool, Option(help="Put the priors on standard scores.")] = True,
    prior: flags.PriorFlags,
    graph: Annotated[str | None, Option(metavar="full|FILE", help="Fix the graph: all edges, or a CSV list.")] = None,
    edge: Annotated[flags.Texts, Option(metavar="A,B", help="Fix the graph, an edge at a time.")] = None,
    sampling: flags.SamplingFlags,
) -> None:
    """Learn which columns depend directly on which."""
    from edgewise.cli.analysis import analyse

    model = {"n": n, "standardize": standardize, "priors": prior.priors(), "graph": parsing.graph(graph, edge)}
    analyse(partial(edgewise.fit, file, **data.arguments(), **model), sampling, output)


@command
def compare(
    file: DataFile,
    *,
    by: Annotated[str, Option(metavar="NAME", help="The column that names each row's group.")],
    output: flags.OutputFlags,
    data: flags.DataFlags,
    prior_differences: Annotated[str | None, Option(metavar="LAW", help="The slab on differences.")] = None,
    prior: flags.PriorFlags,
    sampling: flags.SamplingFlags,
) -> None:
    """Learn which weights differ between groups."""
    from edgewise.cli.analysis import analyse

    model: dict[str, Any] = {"priors": prior.priors()}
    if prior_differences:
        model["differences"] = parsing.law(prior_differences)
    analyse(partial(edgewise.compare, file, by, **data.arguments(), **model), sampling, output)


@command
def inspect_(
    file: DataFile,
    *,
    data: flags.DataFlags,
    n: flags.SampleSize = None,
    by: Annotated[str | None, Option(metavar="NAME", help="Check the groups of a comparison too.")] = None,
    format: flags.Format = None,
) -> None:
    """Show how each column is read, and every problem."""
    from edgewise.cli.output import say, show
    from edgewise.data.load import inspect_table

    found = inspect_table(file, **data.arguments(), n=n, by=by)
    show(found.columns.reset_index(), format)
    verdict = [f"Problem: {problem}" for problem in found.problems]
    say("\n".join([*found.notes, *(verdict or [f"No problems. A fit would use {found.rows:,} rows."])]))
    raise Exit(2 if found.problems else 0)


@command
def report(
    saved: Annotated[Path, Argument(metavar="FIT", help="A saved fit or comparison.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="By default FIT's name, ending in .html.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE.")] = False,
    communities: flags.CommunityFile = None,
) -> None:
    """Write the HTML report of a saved fit."""
    from edgewise.cli.communities import read_communities
    from edgewise.cli.output import say

    result, target = edgewise.load(saved), out or saved.with_suffix(".html")
    if target.exists() and target.samefile(saved):
        raise DataError("The report would replace the fit itself. Pass another --out.")
    given = read_communities(communities, result.plot.stage.names) if communities else None
    result.report(target, communities=given, overwrite=overwrite)
    say(f"Wrote {str(target)!r}.")


@command
def subset(
    x: Annotated[Path, Argument(metavar="X", help="CSV with a header, and a name and a value on each line.")],
    covariance: Annotated[Path, Argument(metavar="COVARIANCE", help="CSV with those names along both edges.")],
    k: Annotated[int, Option("--k", metavar="K", help="How many measurements are shifted.")],
    chains: flags.Chains = 4,
    warmup: Annotated[int | None, Option(metavar="N", help="Steps to discard. By default a tenth of draws.")] = None,
    draws: Annotated[int | None, Option(metavar="N", help="Steps a chain.")] = None,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    format: flags.Format = None,
) -> None:
    """Learn which k measurements carry a unit shift."""
    from edgewise.cli.output import say, show

    values, matrix = parsing.labelled_table(x), parsing.labelled_table(covariance)
    if values.shape[1] != 1:
        raise DataError(f"{str(x)!r} must have two columns: a name and a value.")
    found = edgewise.select_subset(
        values.iloc[:, 0], k, matrix, chains=chains, warmup=warmup, draws=draws, seed=seed, jobs=jobs
    )
    show(found.table(), format)
    say(repr(found))
