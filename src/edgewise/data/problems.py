"""Problems that many columns can share, and how to say each kind once, with one remedy for all of its columns."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edgewise.data.wording import counted, listed, to_exclude, to_list_categories, to_mark_all_missing
from edgewise.errors import DataError


@dataclass(frozen=True)
class Finding:
    """One column's share of a common problem."""

    name: str
    heading: str  # columns with the same heading are listed together
    values: Sequence[object] = ()  # what the remedy needs to know of this column


Summary = Callable[[Sequence[Finding]], str]


class ColumnError(DataError):
    """A problem of one column. Where others have the same `summary`, it speaks for them all."""

    def __init__(self, message: str, summary: Summary | None = None, *findings: Finding) -> None:
        super().__init__(message)
        self.summary, self.findings = summary, findings


def said_once(problems: list[str], errors: Sequence[ColumnError]) -> list[str]:
    """The problems, with each kind that several columns share in one message."""
    kinds: dict[Summary, list[ColumnError]] = defaultdict(list)
    for error in errors:
        if error.summary:
            kinds[error.summary].append(error)
    shared = {summary: alike for summary, alike in kinds.items() if len(alike) > 1}
    covered = {str(error) for alike in shared.values() for error in alike}
    summaries = [summary([each for error in alike for each in error.findings]) for summary, alike in shared.items()]
    return [problem for problem in problems if problem not in covered] + summaries


def unusable(name: str, heading: str, what: str, otherwise: str = "") -> ColumnError:
    """A column that cannot be a variable. `what` continues "Column 'x' ...", and `otherwise` is a second remedy."""
    message = f"Column {name!r} {what}. Leave it out with {to_exclude(name)}. {otherwise}"
    return ColumnError(message.strip(), _leave_out, Finding(name, heading))


def holds_dates(name: str) -> ColumnError:
    return unusable(name, "Dates or times", "holds dates or times")


def redundant(name: str, heading: str, what: str) -> ColumnError:
    """A column that repeats others."""
    message = f"Column {name!r} {what}. Leave it out with {to_exclude(name)}."
    return ColumnError(message, _leave_out_repeats, Finding(name, heading))


def likely_missing(name: str, values: Sequence[object], message: str) -> ColumnError:
    """A column in which `values` probably mean "no answer"."""
    return ColumnError(message, _mark_missing, Finding(name, listed(values), values))


def tick_or_blank(name: str, tick: object) -> ColumnError:
    """A column with one answer and blanks, as a tick box leaves."""
    finding = Finding(name, f"{tick!r} or blank", ("", tick))
    return ColumnError(_read_blanks([finding]), _read_blanks, finding)


def among_numbers(findings: Sequence[Finding]) -> str:
    return (
        f"{len(findings):,} columns hold numbers, but also text. {_by_heading(findings)} If the text means "
        f"'no answer', pass {to_mark_all_missing({finding.name: finding.values for finding in findings})}. "
        "If it is a category, list the column's categories with types= or --order."
    )


def among_words(findings: Sequence[Finding]) -> str:
    return (
        f"{len(findings):,} columns hold a scale, but also a few other texts. {_by_heading(findings)} Correct those, "
        f"or pass {to_mark_all_missing({finding.name: finding.values for finding in findings})}. "
        "If they are categories, give those columns a type (types= or --type) or an order (--order)."
    )


def in_first_row(findings: Sequence[Finding]) -> str:
    return (
        f"Columns {listed(finding.name for finding in findings)} hold numbers, but text such as {findings[0].heading} "
        "in data row 1. If that row holds units or a second header, delete it."
    )


def _leave_out(findings: Sequence[Finding]) -> str:
    return (
        f"{len(findings):,} columns do not look like variables. {_by_heading(findings)} "
        f"Leave them out with {to_exclude(*(finding.name for finding in findings))}."
    )


def _leave_out_repeats(findings: Sequence[Finding]) -> str:
    return (
        f"{len(findings):,} columns repeat what others say. {_by_heading(findings)} "
        f"Leave them out with {to_exclude(*(finding.name for finding in findings))}."
    )


def _mark_missing(findings: Sequence[Finding]) -> str:
    return (
        f"{len(findings):,} columns have values that stand apart, each likely a missing-value code. "
        f"{_by_heading(findings)} If they mean 'no answer', pass "
        f"{to_mark_all_missing({finding.name: finding.values for finding in findings})}. "
        "If they are real answers, give those columns a type (types= or --type) or an order (--order)."
    )


def _read_blanks(findings: Sequence[Finding]) -> str:
    return (
        f"Only one answer occurs in {counted(len(findings), 'column')}, as with tick boxes. {_by_heading(findings)} "
        "To read a blank as not ticked, pass "
        f"{to_list_categories({finding.name: finding.values for finding in findings})}. "
        f"If a blank means 'no answer', pass {to_exclude(*(finding.name for finding in findings))}."
    )


def _by_heading(findings: Sequence[Finding]) -> str:
    names = defaultdict(list)
    for finding in findings:
        names[finding.heading].append(finding.name)
    return " ".join(f"{heading}: {listed(alike, 12)}." for heading, alike in names.items())
