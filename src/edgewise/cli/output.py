"""Tables for people, spreadsheets and programs, in which a user's text stays text."""

import json
import math
import sys
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from edgewise.data.wording import printable
from edgewise.io.spreadsheet import as_csv, with_text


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
    return with_text(table, printable).to_string(index=False, float_format="{:.3f}".format, na_rep="") + "\n"


def as_json(table: pd.DataFrame) -> str:
    """A list with an object for each row. JSON has no NaN or infinity, so those are null."""
    rows = (
        {key: None if isinstance(cell, float) and not math.isfinite(cell) else cell for key, cell in row.items()}
        for row in table.to_dict("records")
    )
    return "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"
