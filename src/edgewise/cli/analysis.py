"""Running a fit or a comparison, and delivering it to the terminal and to the `--out` folder."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from edgewise.api.functions import Comparison, Fit
from edgewise.cli.flags import OutputFlags, SamplingFlags
from edgewise.cli.output import say, show
from edgewise.errors import DataError
from edgewise.io.files import replacing, reserved, writable
from edgewise.io.spreadsheet import as_csv
from edgewise.io.storage import load_run
from edgewise.model.priors.stated import StochasticBlock

FIT, REPORT, CHECKPOINT = "fit.nc", "report.html", "checkpoint.nc"
TABLES = ("edges.csv", "nodes.csv", "differences.csv", "main_differences.csv", "strength.csv", "clusters.csv")
NOT_ON_A_TERMINAL = ("weight_sd", "inclusion_mcse", "ess", "rhat")
INTERRUPTED = 130
Result = Fit | Comparison


def analyse(estimate: Callable[..., Result], sampling: SamplingFlags, output: OutputFlags) -> None:
    folder = output.out.expanduser() if output.out else None
    with _claimed(folder, output.overwrite) if folder else nullcontext():
        try:
            with sampling.cluster():
                checkpoint = folder / CHECKPOINT if folder else None
                result = estimate(**sampling.arguments(), checkpoint=checkpoint, overwrite=output.overwrite)
        except KeyboardInterrupt:
            say("Stopped, with no draws to show.")
            sys.exit(INTERRUPTED)
        _deliver(result, folder, output)
    if not result.complete:
        sys.exit(INTERRUPTED)


def _deliver(result: Result, folder: Path | None, output: OutputFlags) -> None:
    """Neither a full disk nor a closed pipe may cost the other outputs. The summary comes last, to stay in view."""
    written: list[str] = []
    try:
        if folder:
            for name in _write(folder, result, data=not output.no_data):
                written.append(name)  # one at a time, so that those before a failure are known
    finally:
        try:
            if output.format or not (folder and sys.stdout.isatty()):
                show(_pairs(result), output.format, NOT_ON_A_TERMINAL)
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
        found = [name for name in (FIT, *TABLES, REPORT) if (folder / name).exists()]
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


def _write(folder: Path, result: Result, data: bool) -> Iterator[str]:
    """Yields each file's name once it is written. The fit goes first, since all else can be made from it."""
    result.save(folder / FIT, data=data, overwrite=True)
    yield FIT
    for name in (*TABLES, REPORT):
        (folder / name).unlink(missing_ok=True)  # it would describe the run that was overwritten
    tables = {"edges.csv" if isinstance(result, Fit) else "differences.csv": _pairs(result)}
    if result.complete:  # after Ctrl-C, nothing that would keep the user waiting
        tables |= _further_tables(result)
    for name, table in tables.items():
        with replacing(folder / name) as partial:
            partial.write_text(as_csv(table), encoding="utf-8")
        yield name
    if result.complete:
        result.report(folder / REPORT, overwrite=True)
        yield REPORT
        (folder / CHECKPOINT).unlink(missing_ok=True)


def _receipt(folder: Path, written: list[str], complete: bool, data: bool) -> str:
    lines = ["", f"Wrote {', '.join(written)} to {str(folder)!r}."]
    lines.append(f"{FIT} holds your data; --no-data leaves them out." if data else f"{FIT} holds no rows of data.")
    if (folder / CHECKPOINT).exists():
        state = "The other files are missing" if complete else "The run is incomplete"
        lines.append(f"{state}. The same command resumes from {CHECKPOINT}, which holds your data.")
    return "\n".join(lines)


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
