"""Running a fit or a comparison, and delivering it to the terminal and to the `--out` folder."""

import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from edgewise.api.functions import Comparison, Fit
from edgewise.cli.flags import OutputFlags, SamplingFlags
from edgewise.cli.output import as_csv, say, show
from edgewise.errors import DataError
from edgewise.io.files import replacing
from edgewise.io.storage import load_run
from edgewise.model.priors.stated import StochasticBlock

FIT, REPORT, CHECKPOINT = "fit.nc", "report.html", "checkpoint.nc"
TABLES = ("edges.csv", "nodes.csv", "differences.csv", "main_differences.csv", "strength.csv", "clusters.csv")
NOT_ON_A_TERMINAL = ("weight_sd", "inclusion_mcse", "ess", "rhat")
INTERRUPTED = 130
Result = Fit | Comparison


def analyse(estimate: Callable[..., Result], sampling: SamplingFlags, output: OutputFlags) -> None:
    folder = output.out.expanduser() if output.out else None
    if folder:
        _claim(folder, output.overwrite)
    try:
        with sampling.cluster():
            checkpoint = folder / CHECKPOINT if folder else None
            result = estimate(**sampling.arguments(), checkpoint=checkpoint, overwrite=output.overwrite)
    except KeyboardInterrupt:
        say("Stopped, with no draws to show.")
        sys.exit(INTERRUPTED)
    pairs = result.edges() if isinstance(result, Fit) else result.differences()
    if not result.complete:
        pairs["incomplete"] = True  # the table may travel without the summary

    # Neither a full disk nor a closed pipe may cost the other outputs, and the summary comes last to stay in view.
    written = []
    try:
        if folder:
            written = _write(folder, result, pairs, data=not output.no_data)
    finally:
        try:
            if output.format or not (folder and sys.stdout.isatty()):
                show(pairs, output.format, NOT_ON_A_TERMINAL)
        finally:
            say("\n".join([repr(result), *written]))
    if not result.complete:
        sys.exit(INTERRUPTED)


def _claim(folder: Path, overwrite: bool) -> None:
    """Files beside a checkpoint are those of an unfinished run. Any others are someone's results."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {str(folder)!r}: {error.strerror}.") from error
    found = [name for name in (FIT, *TABLES, REPORT) if (folder / name).exists()]
    if found and not overwrite and not _unfinished(folder):
        raise DataError(f"{str(folder)!r} already holds {', '.join(found)}. Pass --overwrite, or another --out.")


def _unfinished(folder: Path) -> bool:
    return (folder / CHECKPOINT).exists() and not ((folder / FIT).exists() and load_run(folder / FIT)[0].complete)


def _write(folder: Path, result: Result, pairs: pd.DataFrame, data: bool) -> list[str]:
    """Returns what to tell the user. The fit goes last, so that a crash before then leaves a run to resume."""
    tables = {"edges.csv" if isinstance(result, Fit) else "differences.csv": pairs}
    if result.complete:  # after Ctrl-C, nothing that would keep the user waiting
        tables |= _further_tables(result)
    for name, table in tables.items():
        with replacing(folder / name) as partial:
            partial.write_text(as_csv(table), encoding="utf-8")
    if result.complete:
        result.report(folder / REPORT, overwrite=True)
    result.save(folder / FIT, data=data, overwrite=True)

    written = [FIT, *tables, *[REPORT] * result.complete]
    for name in {*TABLES, REPORT} - {*written}:
        (folder / name).unlink(missing_ok=True)  # it would describe the run that was overwritten
    lines = ["", f"Wrote {', '.join(written)} to {str(folder)!r}."]
    lines.append(f"{FIT} holds your data; --no-data leaves them out." if data else f"{FIT} holds no rows of data.")
    if result.complete:
        (folder / CHECKPOINT).unlink(missing_ok=True)
    else:
        lines.append(f"The run is incomplete. The same command resumes it from {CHECKPOINT}, which holds your data.")
    return lines


def _further_tables(result: Result) -> dict[str, pd.DataFrame]:
    if isinstance(result, Fit):
        tables = {"nodes.csv": result.nodes()}
    else:
        networks = {name: result.group(name).edges().loc[:, :"standardized"] for name in result.groups}
        tables = {
            "edges.csv": pd.concat(networks, names=["group", None]).reset_index("group"),
            "main_differences.csv": result.main_differences(),
            "strength.csv": result.strength(),
        }
    if isinstance(result.run.spec.priors.edges, StochasticBlock):
        tables["clusters.csv"] = result.clusters().partition.rename_axis("variable").reset_index()
    return tables
