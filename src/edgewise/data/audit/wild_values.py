"""A few cells far outside the rest of their column, as a year of birth is among ages."""

import numpy as np
from numpy.typing import NDArray

from edgewise.data.read.cells import plain
from edgewise.data.read.column import Column
from edgewise.data.wording import shown

# These affect only which cells a note names.
MOST_WILD = 3  # different values at each end
FEWEST_ROWS = 20
GAP = 2.0  # before a wild value, in ranges of the others
LOG_GAP = 0.6  # the same for logarithms, since a skewed column has wide gaps in its tail


def wild_cells(column: Column) -> list[str]:
    """Each wild value with its column and first row."""
    if column.labels is not None or len(column.observed) < FEWEST_ROWS:
        return []
    wild = [*_beyond_gap(column.distinct), *(-value for value in _beyond_gap(-column.distinct[::-1]))]
    if not wild or np.isin(column.observed, wild).sum() > max(MOST_WILD, len(column.observed) / 50):
        return []
    return [f"{shown(column.name)} is {plain(value)} in data row {column.row_of(value)}" for value in wild]


def _beyond_gap(distinct: NDArray[np.float64]) -> list[float]:
    for cut in range(max(len(distinct) - MOST_WILD, 4), len(distinct)):
        low, edge, value = distinct[0], distinct[cut - 1], distinct[cut]
        if value - edge > GAP * (edge - low):
            smallest = distinct[1] if low == 0 else low
            if smallest <= 0 or np.log(value / edge) > LOG_GAP * np.log(edge / smallest):
                return distinct[cut:].tolist()
    return []
