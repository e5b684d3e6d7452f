"""What to tell the user about columns that others determine."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.data.audit.constant_sums import ConstantSum, find_constant_sums
from edgewise.data.audit.dependence import find_dependences
from edgewise.data.problems import ColumnError, redundant
from edgewise.data.table import Variable
from edgewise.data.wording import listed, to_exclude


def find_redundant(
    variables: Sequence[Variable], values: NDArray[np.float64], fixed: Collection[str]
) -> tuple[list[ColumnError], list[tuple[str, str]]]:
    """An error for each redundant column; and a remark where chance, or types that are all `fixed`, explain it."""
    if len(variables) < 2:
        return [], []
    sums = find_constant_sums(values, *np.array([_origin_and_unit(variable) for variable in variables]).T)
    sums = [each for each in sums if not all(variables[column].name in fixed for column in each.columns)]
    errors, excused = [_constant_sum_error(each, variables) for each in sums], []
    parts = {column for each in sums for column in each.columns}
    for found in find_dependences(values, [v.center for v in variables], [v.scale for v in variables]):
        if {found.column, *found.sources} <= parts:
            continue
        name, sources = variables[found.column].name, [variables[source].name for source in found.sources]
        if found.by_chance or all(involved in fixed for involved in (name, *sources)):
            excused.append(("Kept, though one repeats the other in these rows: {}.", f"{name!r} ({listed(sources)})"))
            continue
        relation = "a copy, perhaps recoded," if len(sources) == 1 else "a total, a mean or another weighted sum"
        heading = f"{relation.capitalize()} of {listed(sources, 4)}"
        what = f"is {relation} of {listed(sources, 30)} in all {found.rows:,} rows that they share"
        errors.append(redundant(name, heading, what))
    return errors, excused


def _origin_and_unit(variable: Variable) -> tuple[float, float]:
    """What turns the variable's coded values back into the user's numbers, or NaN if nothing linear does."""
    if not variable.discrete:
        return 0.0, 1.0
    if any(isinstance(category, str) for category in variable.categories):
        return (0.0, 1.0) if len(variable.categories) == 2 else (np.nan, np.nan)
    numbers = np.array(variable.categories, dtype=float)
    gaps = np.diff(numbers)
    return (numbers[0], gaps[0]) if np.ptp(gaps) <= 1e-6 * abs(gaps[0]) else (np.nan, np.nan)


def _constant_sum_error(found: ConstantSum, variables: Sequence[Variable]) -> ColumnError:
    parts = [variables[column] for column in found.columns]
    names = [part.name for part in parts]
    if found.total == 1 and all(len(part.categories) == 2 for part in parts):
        remedy = "They are the dummies of one variable. Put one column that names the category in their place."
    else:
        remedy = (
            "Whatever one gains the others must lose, which would make edges among them all, and among any that were "
            "kept. Use the amounts from before they were made shares, or a method for compositional data. "
            f"To fit the other columns, pass {to_exclude(*names)}."
        )
    return ColumnError(
        f"Columns {listed(names, 30)} have a constant sum: they add up to {round(found.total, 6) + 0:.4g} "
        f"in {found.rows:,} rows, but for any rounding. {remedy}"
    )
