"""Tables for people, spreadsheets and programs, in which a user's text stays text."""

import json
import math
import sys
import textwrap
from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from edgewise.data.wording import printable
from edgewise.io.spreadsheet import as_csv, with_text


def say(text: str) -> None:
    """Everything but results goes to standard error, where nobody need be listening."""
    with suppress(OSError):
        print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def show(table: pd.DataFrame, form: str | None, for_people: Callable[[pd.DataFrame], str] | None = None) -> None:
    """Write a result to standard output. `for_people` replaces `as_text`."""
    form = form or ("table" if sys.stdout.isatty() else "csv")
    if form == "table":
        text = (for_people or as_text)(table).encode(sys.stdout.encoding, "backslashreplace")
    else:
        text = (as_json(table) if form == "json" else as_csv(table)).encode()
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def as_text(table: pd.DataFrame) -> str:
    return with_text(table, printable).to_string(index=False, float_format="{:.3f}".format, na_rep="") + "\n"


def pairs_as_text(pairs: pd.DataFrame) -> str:
    """Narrow enough for a terminal: bounds are marked, and each reason is a footnote."""
    from edgewise.results.summaries.summary import HIDDEN_COLUMNS, WIDTH, log_factor_text, named_for_signs

    notes = pairs.reason.where(pairs.reason != "", (~pairs.signed).map({True: "A size, with no sign.", False: ""}))
    numbers = {note: f"[{number}]" for number, note in enumerate(notes[notes != ""].unique(), 1)}
    table = named_for_signs(pairs).drop(columns=[column for column in HIDDEN_COLUMNS if column != "fragile"])
    table["log_bayes_factor"] = pairs.log_bayes_factor.map(log_factor_text, na_action="ignore")
    if numbers:
        table["note"] = notes.map(numbers)
    return as_text(table) + "".join(textwrap.fill(f"{mark} {note}", WIDTH) + "\n" for note, mark in numbers.items())


def as_json(table: pd.DataFrame) -> str:
    """A list with an object for each row. JSON has no NaN or infinity, so those are null."""
    rows = (
        {key: None if isinstance(cell, float) and not math.isfinite(cell) else cell for key, cell in row.items()}
        for row in table.to_dict("records")
    )
    return "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"
