"""Tables for people, spreadsheets and programs, in which a user's text stays text."""

import json
import math
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from edgewise.data.wording import printable

FORMULA = re.compile(r"\s*[=+\-@]")  # how a cell starts that a spreadsheet would run
NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def say(text: str) -> None:
    """Everything but results goes to standard error, where nobody need be listening."""
    with suppress(OSError):
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def show(table: pd.DataFrame, form: str | None, hidden: Sequence[str] = ()) -> None:
    """Write a result to standard output. The `hidden` columns would not fit on a terminal."""
    form = form or ("table" if sys.stdout.isatty() else "csv")
    if form == "table":
        text = as_text(table.drop(columns=list(hidden))).encode(sys.stdout.encoding, "backslashreplace")
    else:
        text = (as_json(table) if form == "json" else as_csv(table)).encode()
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def as_text(table: pd.DataFrame) -> str:
    return _with_text(table, printable).to_string(index=False, float_format="{:.3f}".format, na_rep="") + "\n"


def as_csv(table: pd.DataFrame) -> str:
    return _with_text(table, _inert).to_csv(index=False, lineterminator="\n")


def as_json(table: pd.DataFrame) -> str:
    """A list with an object for each row. JSON has no NaN or infinity, so those are null."""
    rows = (
        {key: None if isinstance(cell, float) and not math.isfinite(cell) else cell for key, cell in row.items()}
        for row in table.to_dict("records")
    )
    return "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"


def _inert(text: str) -> str:
    text = printable(text)
    return "'" + text if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def _with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def changed(cell: Any) -> Any:
        return change(cell) if isinstance(cell, str) else cell

    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map({cell: changed(cell) for cell in table[name].unique()})
    return table.rename(columns=changed)
