"""What the sign of a difference means, in words."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

HEDGE = "if anything, "


def edge_changes(own: pd.DataFrame, reference: pd.DataFrame, distances: pd.Series) -> NDArray[np.str_]:
    """By pair, how one group's table of edges departs from another's, as words that "in <group>" completes.

    `distances` are the sizes of the differences, which for a nominal pair exceed the differences of the sizes.
    """
    is_present, was_present = own.verdict == "present", reference.verdict == "present"
    changes = {
        "absent": was_present & (own.verdict == "absent"),
        "present only": is_present & (reference.verdict == "absent"),
        "of the opposite sign": is_present & was_present & (own.standardized * reference.standardized < 0),
        "of another pattern": ~own.signed & ((own.weight - reference.weight).abs() < distances / 2),
        "stronger": own.standardized.abs() > reference.standardized.abs(),
    }
    return np.select(list(changes.values()), list(changes), "weaker")


def pair_readings(verdicts: pd.Series, changes: NDArray[np.str_], group: str) -> list[str]:
    """Nothing for a pair that is the same."""
    return [
        "" if verdict == "same" else f"{HEDGE * (verdict != 'different')}{change} in {group}"
        for verdict, change in zip(verdicts.tolist(), changes.tolist(), strict=True)
    ]


def interval_readings(table: pd.DataFrame, more: str, less: str, groups: list[str]) -> list[str]:
    """Hedged where the interval holds 0."""
    return [
        f"{HEDGE * (lower <= 0 <= upper)}{more if difference > 0 else less} in {group}" if difference else ""
        for difference, lower, upper, group in zip(table.difference, table.lower, table.upper, groups, strict=True)
    ]
