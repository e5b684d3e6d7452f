"""Running a fit or a comparison, and delivering it to the terminal and to the `--out` folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgewise.api.functions import Comparison, Fit
from edgewise.cli.communities import read_communities
from edgewise.cli.flags import OutputFlags, SamplingFlags
from edgewise.cli.output import pairs_as_text, say, show
from edgewise.data.read.files import open_source
from edgewise.data.read.source import Reading
from edgewise.errors import DataError
from edgewise.io.files import replacing, reserved, writable
from edgewise.io.spreadsheet import as_csv
from edgewise.io.storage import load_run
from edgewise.model.priors.stated import StochasticBlock
from edgewise.results.summaries.communities import if_any

FIT, REPORT, CHECKPOINT = "fit.nc", "report.html", "checkpoint.nc"
TABLES = ("edges.csv", "nodes.csv", "clusters.csv")
TABLES_OF_COMPARISON = ("differences.csv", "departures.csv", "main_differences.csv", "strength.csv")
MEMBERSHIPS = "memberships.csv"
FIGURES, FIGURE_FORMATS = ("network", "evidence", "differences", "edges", "centrality"), ("pdf", "png")
PLOTS = tuple(f"{name}_plot.{form}" for name in FIGURES for form in FIGURE_FORMATS)
DERIVED = (*TABLES, *TABLES_OF_COMPARISON, MEMBERSHIPS, *PLOTS, REPORT)
INTERRUPTED = 130
Result = Fit | Comparison


def analyse(estimate: partial[Any], sampling: SamplingFlags, output: OutputFlags) -> None:
    """`estimate` is `fit` or `compare`, with the file and the options for reading it."""
    folder = output.out.expanduser() if output.out else None
    communities = _given_communities(output.communities, folder, estimate) if output.communities else None
    with _claimed(folder, output.overwrite) if folder else nullcontext():
        try:
            with sampling.cluster():
                checkpoint = folder / CHECKPOINT if folder else None
                result = estimate(**sampling.arguments(), checkpoint=checkpoint, overwrite=output.overwrite)
        except KeyboardInterrupt:
            say("Stopped, with no draws to show.")
            sys.exit(INTERRUPTED)
        _deliver(result, folder, output, communities)
    if not result.complete:
        sys.exit(INTERRUPTED)


def _given_communities(path: Path, folder: Path | None, estimate: partial[Any]) -> pd.Series:
    """Checked against the data's columns now, so that a misspelt name does not wait for the fit."""
    if folder is None:
        raise DataError("--communities shapes the report, the figures and nodes.csv, so it needs --out.")
    if path.expanduser().resolve() in [(folder / name).resolve() for name in DERIVED]:
        raise DataError(f"This run would replace {str(path)!r}. Give --communities a copy under another name.")
    reading = Reading(**{field.name: estimate.keywords.get(field.name) for field in fields(Reading)})
    return read_communities(path, [column.name for column in open_source(estimate.args[0], reading).columns])


def _deliver(result: Result, folder: Path | None, output: OutputFlags, communities: pd.Series | None) -> None:
    """Neither a full disk nor a closed pipe may cost the other outputs. The summary comes last, to stay in view."""
    written: list[str] = []
    try:
        if folder:
            for name in _write(folder, result, communities, data=not output.no_data):
                written.append(name)  # one at a time, so that those before a failure are known
    finally:
        try:
            if output.format != "summary" and (output.format or not (folder and sys.stdout.isatty())):
                show(_pairs(result), output.format, pairs_as_text)
        finally:
            say(repr(result))
            if folder and written:
                say(_receipt(folder, written, result.complete, data=not output.no_data))


def _pairs(result: Result) -> pd.DataFrame:
    pairs = result.edges() if isinstance(result, Fit) else result.differences()
    return pairs if result.complete else pairs.assign(incomplete=True)  # the table may travel without the summary


@contextmanager
def _claimed(folder: Path, overwrite: bool) -> Iterator[None]:
    """Files beside a checkpoint are those of an unfinished run. Any others are someone's results."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {str(folder)!r}: {error.strerror}.") from error
    with reserved(writable(folder / FIT, overwrite=True)):
        found = [name for name in (FIT, *DERIVED) if (folder / name).exists()]
        if found and not overwrite and not _unfinished(folder):
            raise DataError(f"{str(folder)!r} already holds {', '.join(found)}. Pass --overwrite, or another --out.")
        yield


def _unfinished(folder: Path) -> bool:
    """Whether there is a checkpoint, and no finished fit but its own, whose tables or report then failed."""
    if not (folder / CHECKPOINT).exists():
        return False
    if not (folder / FIT).exists() or not (saved := load_run(folder / FIT)[0]).complete:
        return True
    checkpoint = load_run(folder / CHECKPOINT)[0]
    return checkpoint.complete and np.array_equal(saved.chains[0].draws.dense, checkpoint.chains[0].draws.dense)


def _write(folder: Path, result: Result, given: pd.Series | None, data: bool) -> Iterator[str]:
    """Yields each file's name once it is written. The fit goes first, since all else can be made from it."""
    result.save(folder / FIT, data=data, overwrite=True)
    yield FIT
    for name in DERIVED:
        (folder / name).unlink(missing_ok=True)  # it would describe the run that was overwritten
    yield _write_table(folder / ("edges.csv" if isinstance(result, Fit) else "differences.csv"), _pairs(result))
    if not result.complete:  # after Ctrl-C, nothing that would keep the user waiting
        return
    from edgewise.report.files import as_files
    from edgewise.report.plots import main_figures

    names = result.plot.stage.names
    communities = result.plot.communities if given is None else given.reindex(names)
    members = if_any(communities, names)
    tables = _further_tables(result, members)
    if given is None and members is not None:
        tables[MEMBERSHIPS] = result.plot.communities.table()
    for name, table in tables.items():
        yield _write_table(folder / name, table)
    result.report(folder / REPORT, communities=communities, overwrite=True)
    yield REPORT
    for name, plot in main_figures(result.plot, members).items():
        for form, content in as_files(plot, FIGURE_FORMATS).items():
            yield _write_file(folder / f"{name}_plot.{form}", content)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _write_table(path: Path, table: pd.DataFrame) -> str:
    return _write_file(path, as_csv(table).encode())


def _write_file(path: Path, content: bytes) -> str:
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)
    return path.name


def _receipt(folder: Path, written: list[str], complete: bool, data: bool) -> str:
    figures = sum("_plot." in name for name in written) // len(FIGURE_FORMATS)
    listed = [name for name in written if "_plot." not in name] + [f"{figures} figures as PDF and PNG"] * (figures > 0)
    lines = ["", f"Wrote {', '.join(listed)} to {str(folder)!r}."]
    lines.append(f"{FIT} holds your data; --no-data leaves them out." if data else f"{FIT} holds no rows of data.")
    if (folder / CHECKPOINT).exists():
        state = "The other files are missing" if complete else "The run is incomplete"
        lines.append(f"{state}. The same command resumes from {CHECKPOINT}, which holds your data.")
    if REPORT in written:
        lines.append(f"Open {str(folder / REPORT)!r} in a browser.")
    return "\n".join(lines)


def _further_tables(result: Result, communities: pd.Series | None) -> dict[str, pd.DataFrame]:
    if isinstance(result, Fit):
        tables = {"nodes.csv": result.nodes(communities)}
    else:
        networks = {name: result.group(name).edges() for name in result.groups}
        tables = {
            "edges.csv": pd.concat(networks, names=["group", None]).reset_index("group"),
            "main_differences.csv": result.main_differences(),
            "strength.csv": result.strength(),
        }
        if len(result.groups) > 2:
            tables["departures.csv"] = result.departures()
    if isinstance(result.run.spec.priors.edges, StochasticBlock):
        tables["clusters.csv"] = result.clusters().partition.rename_axis("variable").reset_index()
    return tables
