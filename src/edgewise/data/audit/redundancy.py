"""What to tell the user about columns that others determine."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.data.audit.dependence import find_dependences
from edgewise.data.problems import ColumnError, redundant
from edgewise.data.table import Variable
from edgewise.data.wording import listed


def find_redundant(
    variables: Sequence[Variable], values: NDArray[np.float64], fixed: Collection[str]
) -> tuple[list[ColumnError], list[tuple[str, str]]]:
    """An error for each redundant column; and a remark where chance, or types that are all `fixed`, explain it."""
    if len(variables) < 2:
        return [], []
    errors, excused = [], []
    for found in find_dependences(values, [v.center for v in variables], [v.scale for v in variables]):
        name, sources = variables[found.column].name, [variables[source].name for source in found.sources]
        if found.by_chance or all(involved in fixed for involved in (name, *sources)):
            excused.append(("Kept, though one repeats the other in these rows: {}.", f"{name!r} ({listed(sources)})"))
            continue
        relation = "a copy, perhaps recoded," if len(sources) == 1 else "a total, a mean or another weighted sum"
        heading = f"{relation.capitalize()} of {listed(sources, 4)}"
        what = f"is {relation} of {listed(sources, 30)} in all {found.rows:,} rows that they share"
        errors.append(redundant(name, heading, what))
    return errors, excused
