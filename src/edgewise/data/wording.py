"""Pieces of messages. A user's text always passes through `repr`, so that control characters stay visible text."""

import csv
import io
import shlex
import unicodedata
from collections.abc import Iterable, Sequence

from edgewise.errors import DataError

MOST_PROBLEMS_SHOWN = 40


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a terminal shows them and does not obey them."""
    return "".join(ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cf") else letter for letter in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def joined(phrases: Sequence[str], most: int = 8) -> str:
    rest = len(phrases) - most
    return ", ".join(phrases[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def listed(values: Iterable[object], most: int = 8) -> str:
    return joined([shown(value) for value in values], most)


def to_exclude(name: str) -> str:
    return _either(f"exclude={[name]!r}", "--exclude", _flag_list([name]))


def to_type(name: str, kind: str) -> str:
    return _either(f"types={ {name: kind}!r}", "--type", f"{name}={kind}")


def to_order(name: str) -> str:
    return _either(f"types={{{name!r}: Ordinal([lowest, ..., highest])}}", "--order", f"{name}=lowest,...,highest")


def to_mark_missing(name: str, values: Sequence[object]) -> str:
    codes = list(values[:8])
    return _either(f"missing_values={ {name: codes}!r}", "--missing-values", f"{name}={_flag_list(codes)}")


def refuse(problems: Sequence[str], context: Sequence[str] = ()) -> None:
    """Raise one error for all the problems, if there are any. `context` says how the file was read."""
    if not problems:
        return
    lines = list(problems[:MOST_PROBLEMS_SHOWN])
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines):,} more, which `edgewise inspect` lists.")
    if len(problems) > 1:
        lines = [f"The input has {len(problems):,} problems:", *(f"- {line}" for line in lines)]
    raise DataError("\n".join([*lines, *context]))


def _flag_list(items: Sequence[object]) -> str:
    """The command reads a list as one line of CSV."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()


def _either(argument: str, flag: str, value: str) -> str:
    return f"{argument} or {flag} {shlex.quote(value) if value.isprintable() else repr(value)}"
