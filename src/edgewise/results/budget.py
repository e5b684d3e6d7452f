"""How many draws and rows a summary reads, so that its time is bounded however large the fit."""

from edgewise.errors import DataError
from edgewise.kernels.structs import Matrix
from edgewise.results.posterior import Posterior

MOST_ROWS = 2000
FEWEST_DRAWS = 40
OPERATIONS = 1e10  # multiply-adds: a second or two
CATEGORY_COST = 300  # of one category's probability in one row, in multiply-adds


def require_rows(posterior: Posterior, purpose: str) -> Matrix:
    """The coded rows, or a refusal that says why there are none."""
    table = posterior.table
    if len(table.values):
        return table.values
    reason = "was saved without its data" if table.rows else "is of the prior alone"
    reason = reason if table.correlation is None else "was made from a correlation matrix"
    raise DataError(f"{purpose} needs the rows, and this fit {reason}.")


def affordable_draws(posterior: Posterior, rows: int, most: int) -> int:
    """For a summary that factors each draw's network and applies it to `rows` rows."""
    size, categories = len(posterior.spec.units), posterior.layout.categories.sum()
    cost = size**2 * (size + rows) + CATEGORY_COST * rows * (categories + size)
    return len(posterior.spread(min(max(int(OPERATIONS / cost), FEWEST_DRAWS), most)))
