"""Pieces of messages. A user's text always passes through `repr`, so that control characters stay visible text."""

import csv
import io
import re
import shlex
import subprocess
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from edgewise.errors import DataError

MOST_PROBLEMS_SHOWN = 40
NEEDS_NO_QUOTES = re.compile(r"\w[\w+=:,./-]*(?<!,)")
SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\!]')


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


def to_exclude(*names: str) -> str:
    return _either(f"exclude={list(names)!r}", "--exclude", _flag_list(names))


def to_type(name: str, kind: str) -> str:
    return _either(f"types={ {name: kind}!r}", "--type", f"{name}={kind}")


def to_order(name: str) -> str:
    return _either(f"types={{{name!r}: Ordinal([lowest, ..., highest])}}", "--order", f"{name}=lowest,...,highest")


def to_list_categories(categories: Mapping[str, Sequence[object]]) -> str:
    types = ", ".join(f"{name!r}: Ordinal({list(values)!r})" for name, values in categories.items())
    return _either(f"types={{{types}}}", "--order", *_named_lists(categories))


def to_mark_missing(name: str, values: Sequence[object]) -> str:
    return to_mark_all_missing({name: values})


def to_mark_all_missing(values: Mapping[str, Sequence[object]]) -> str:
    codes = {name: list(own[:8]) for name, own in values.items()}
    return _either(f"missing_values={codes!r}", "--missing-values", *_named_lists(codes))


def to_pass(option: str, value: str) -> str:
    """For an option that takes one name, such as `cluster` or `sheet`."""
    return _either(f"{option}={value!r}", f"--{option.replace('_', '-')}", value)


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


def _named_lists(lists: Mapping[str, Sequence[object]]) -> list[str]:
    return [f"{name}={_flag_list(items)}" for name, items in lists.items()]


def _either(argument: str, flag: str, *values: str) -> str:
    return f"{argument} or {' '.join(f'{flag} {_for_shell(value)}' for value in values)}"


def _for_shell(value: str) -> str:
    """The value as one argument, in a form that every shell reads alike wherever there is one."""
    if not value.isprintable():
        return repr(value)
    if NEEDS_NO_QUOTES.fullmatch(value):
        return value
    if not SPECIAL_IN_DOUBLE_QUOTES.search(value):
        return f'"{value}"'  # cmd.exe does not know single quotes
    if sys.platform != "win32":
        return shlex.quote(value)
    quoted = subprocess.list2cmdline([value])
    return quoted if quoted.startswith('"') else f'"{quoted}"'
