"""The one-screen summary of a run."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from edgewise.data.table import Table
from edgewise.data.wording import counted, printable
from edgewise.model.spec import Spec
from edgewise.results.summaries.evidence import MEASURABLE
from edgewise.sampling.run.state import Run

WIDTH = 110
SHOWN_PAIRS = 10
SHOWN_NOTES = 5
HIDDEN_COLUMNS = [
    "weight_sd",
    "inclusion_mcse",
    "fragile",
    "ess",
    "rhat",
    "standardized_lower",
    "standardized_upper",
    "signed",
    "bound",
    "reason",
]
SAMPLERS = {"nuts": "NUTS", "gibbs": "collapsed Gibbs", "metropolis": "adaptive Metropolis"}


def log_factor_text(log_factor: float) -> str:
    """One that is too large to measure is only known to be decisive."""
    if abs(log_factor) < MEASURABLE:
        return f"{log_factor:.1f}"
    return f"> {MEASURABLE:g}" if log_factor > 0 else f"< {-MEASURABLE:g}"


def describe_table(table: Table) -> list[str]:
    """Each column's type, and what was assumed on the way in."""
    kinds: dict[str, list[str]] = {}
    for variable in table.nodes:
        kinds.setdefault(variable.type_name, []).append(variable.name)
    lines = [shorten(f"{kind.title()} ({len(names):,}): {', '.join(names)}", 2) for kind, names in kinds.items()]
    if table.covariates:
        lines.append(shorten(f"Adjusted for: {', '.join(table.covariates)}.", 2))
    if table.design:
        lines.append(shorten(f"Rows are {table.design}.", 2))
    lines += [shorten(note, 2) for note in table.notes[:SHOWN_NOTES]]
    if len(table.notes) > SHOWN_NOTES:
        lines.append(f"`notes` and `edgewise inspect` give all {len(table.notes)} notes.")
    return lines


def describe_run(run: Run, pairs: pd.DataFrame, problems: list[str]) -> list[str]:
    settings = run.settings
    drawn = f"{len(run.chains)} × {run.draws:,} draws by {SAMPLERS[settings.sampler]}, seed {settings.seed}."
    precision = (
        f"Largest Monte Carlo error of an inclusion {pairs.inclusion_mcse.max():.3f}, R-hat {pairs.rhat.max():.3f}."
    )
    likelihood = shorten(f"Likelihood: {run.likelihood} ({run.reason}).", 2)
    warnings = [shorten(f"Warning: {problem}", 4) for problem in problems]
    return [likelihood, *describe_dispersion(run.spec), f"{drawn} {precision}", *warnings]


def describe_dispersion(spec: Spec) -> list[str]:
    if spec.dispersion == 1 and not spec.tables[0].design:
        return []
    sentence = (
        f"Dispersion {spec.dispersion:.2f}, or {spec.effective_rows:,.0f} effective rows: the data vary that many "
        "times as much as the model says. Intervals and Bayes factors allow for it."
    )
    return [shorten(sentence, 2)]


def describe_pairs(pairs: pd.DataFrame, verdicts: Iterable[str]) -> list[str]:
    """The count of each verdict, and the strongest pairs."""
    counts = pairs.verdict.value_counts()
    tally = ", ".join(f"{counts.get(verdict, 0):,} {verdict}" for verdict in verdicts)
    sizes = pairs.standardized.abs() if "standardized" in pairs else pairs.highest - pairs.lowest
    strongest = pairs.loc[sizes.nlargest(SHOWN_PAIRS).index].drop(columns=HIDDEN_COLUMNS, errors="ignore")
    strongest = named_for_signs(strongest)
    text = {column: lambda name: shorten(name, 1, 18) for column in strongest.select_dtypes(exclude="number")}
    text |= {"log_bayes_factor": log_factor_text, "reading": lambda words: shorten(words, 1, 34)}
    table = strongest.to_string(index=False, formatters=text, float_format="{:.3f}".format, na_rep="fixed")
    return [
        f"{tally} (Bayes factor of 10). The strongest {len(strongest)} of {len(pairs):,}:",
        table,
        *_remarks(pairs, strongest.index),
    ]


def named_for_signs(pairs: pd.DataFrame) -> pd.DataFrame:
    """With the answer that counts as high inside each name, as in "sex = male", and not in columns of its own."""
    if "source_high" not in pairs:
        return pairs
    pairs = pairs.copy()
    for end in ("source", "target"):
        high = pairs.pop(f"{end}_high")
        pairs[end] += (" = " + high).where(high != "", "")
    return pairs


def _remarks(pairs: pd.DataFrame, shown: pd.Index) -> list[str]:
    remarks = []
    if "signed" in pairs and not pairs.signed[shown].all():
        remarks.append("A pair with a nominal variable has a size, with no sign. `pair()` gives it by category.")
    if count := (pairs.reason != "").sum():
        remarks.append(
            f"The Bayes factor alone does not settle {counted(count, 'pair')}: the column `reason` says why."
        )
    return remarks


def shorten(text: str, lines: int, width: int = WIDTH) -> str:
    text, room = printable(text), (width - 8 * (lines > 1)) * lines
    return textwrap.fill(text if len(text) <= room else text[: room - 1] + "…", width, subsequent_indent="  ")
