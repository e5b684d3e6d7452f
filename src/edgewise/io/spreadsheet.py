"""A table as CSV, in which a user's text stays text when a spreadsheet opens it."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from edgewise.data.wording import printable

FORMULA = re.compile(r"\s*[=+\-@]")  # how a cell starts that a spreadsheet would run
NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def as_csv(table: pd.DataFrame, float_format: str | None = None) -> str:
    return with_text(table, _inert).to_csv(index=False, lineterminator="\n", float_format=float_format)


def with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """The table with `change` applied to every heading and cell that is text."""

    def changed(cell: Any) -> Any:
        return change(cell) if isinstance(cell, str) else cell

    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map({cell: changed(cell) for cell in table[name].unique()})
    return table.rename(columns=changed)


def _inert(text: str) -> str:
    text = printable(text)
    return "'" + text if FORMULA.match(text) and not NUMBER.fullmatch(text) else text
