"""The one-screen summary of a run."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from edgewise.data.table import Table
from edgewise.data.wording import printable
from edgewise.sampling.run.state import Run

WIDTH = 110
SHOWN_PAIRS = 10
SHOWN_NOTES = 5
SAMPLERS = {"nuts": "NUTS", "gibbs": "collapsed Gibbs", "metropolis": "adaptive Metropolis"}


def log_factor_text(log_factor: float) -> str:
    """Past about 1,000 to 1 an edge hardly ever flips, so its Bayes factor is only known to be decisive."""
    return f"{log_factor:.1f}" if abs(log_factor) <= 7 else "> 7" if log_factor > 0 else "< -7"


def describe_table(table: Table) -> list[str]:
    """Each column's type, and what was assumed on the way in."""
    kinds: dict[str, list[str]] = {}
    for variable in table.variables:
        kinds.setdefault(variable.type_name, []).append(variable.name)
    lines = [_shorten(f"{kind.title()} ({len(names):,}): {', '.join(names)}", 2) for kind, names in kinds.items()]
    lines += [_shorten(note, 2) for note in table.notes[:SHOWN_NOTES]]
    if len(table.notes) > SHOWN_NOTES:
        lines.append(f"`notes` and `edgewise inspect` give all {len(table.notes)} notes.")
    return lines


def describe_run(run: Run, pairs: pd.DataFrame, problems: list[str]) -> list[str]:
    settings = run.settings
    drawn = f"{len(run.chains)} × {run.draws:,} draws by {SAMPLERS[settings.sampler]}, seed {settings.seed}."
    precision = (
        f"Largest Monte Carlo error of an inclusion {pairs.inclusion_mcse.max():.3f}, R-hat {pairs.rhat.max():.3f}."
    )
    likelihood = _shorten(f"Likelihood: {run.likelihood} ({run.reason}).", 2)
    return [likelihood, f"{drawn} {precision}", *(_shorten(f"Warning: {problem}", 3) for problem in problems)]


def describe_pairs(pairs: pd.DataFrame, verdicts: Iterable[str]) -> list[str]:
    """The count of each verdict, and the strongest pairs."""
    counts = pairs.verdict.value_counts()
    tally = ", ".join(f"{counts.get(verdict, 0):,} {verdict}" for verdict in verdicts)
    strongest = pairs.loc[pairs.standardized.abs().nlargest(SHOWN_PAIRS).index].drop(
        columns=["weight_sd", "inclusion_mcse", "fragile", "ess", "rhat"]
    )
    if "source_high" in strongest:
        for end in ("source", "target"):
            high = strongest.pop(f"{end}_high")
            strongest[end] += (" = " + high).where(high != "", "")
    text = {column: lambda name: _shorten(name, 1, 18) for column in strongest.select_dtypes(exclude="number")}
    text["log_bayes_factor"] = log_factor_text
    table = strongest.to_string(index=False, formatters=text, float_format="{:.3f}".format, na_rep="fixed")
    return [f"{tally} (Bayes factor of 10). The strongest {len(strongest)} of {len(pairs):,}:", table]


def _shorten(text: str, lines: int, width: int = WIDTH) -> str:
    text, room = printable(text), (width - 8 * (lines > 1)) * lines
    return textwrap.fill(text if len(text) <= room else text[: room - 1] + "…", width, subsequent_indent="  ")
