"""Whether things predicted with probability p happen in a share p of the rows."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from edgewise.data.table import Variable
from edgewise.kernels.structs import Matrix, Vector
from edgewise.results.prediction import Predictive

BINS = 10
DECILES = np.arange(1, 10) / 10
FEWEST_ROWS = 10  # in a bin that is reported


def calibration_table(predictive: Predictive, values: Matrix) -> pd.DataFrame:
    """A row for each variable and bin of predicted probability. Only cells that were observed count."""
    rows = []
    for column, variable in enumerate(predictive.variables):
        seen = ~np.isnan(values[:, column])
        if seen.sum() >= FEWEST_ROWS:
            bins = _bins(*_events(variable, predictive.law(column)[seen], values[seen, column]))
            rows += [(variable.name, *own) for own in bins]
    return pd.DataFrame(rows, columns=["variable", "rows", "observed", "expected", "sd"])


def _events(variable: Variable, law: Matrix, values: Vector) -> tuple[Matrix, Matrix]:
    """By row and cut: the chance of a value above the cut, and whether it was. Cuts are categories, or deciles."""
    if variable.discrete:
        cuts, below = np.arange(law.shape[1] - 1), law.cumsum(axis=1)[:, :-1]
    else:
        cuts = np.quantile(values, DECILES)
        below = ndtr((cuts - law[:, :1]) / law[:, 1:])
    return np.clip(1 - below, 0, 1), values[:, None] > cuts


def _bins(chances: Matrix, happened: Matrix) -> list[tuple[int, float, float, float]]:
    rows = len(chances)
    cells = (np.minimum(chances * BINS, BINS - 1).astype(int) * rows + np.arange(rows)[:, None]).ravel()

    def sums(terms: Matrix) -> Matrix:
        return np.bincount(cells, terms.ravel(), BINS * rows).reshape(BINS, rows)

    events = sums(np.ones(chances.shape))
    totals, counts = np.maximum(events.sum(axis=1), 1), np.count_nonzero(events, axis=1)
    # A row's events in one bin mostly happen together, so their SDs add. The 1 allows for counts being whole.
    sds = np.sqrt(1 + (sums(np.sqrt(chances * (1 - chances))) ** 2).sum(axis=1))
    columns = counts, sums(happened).sum(axis=1) / totals, sums(chances).sum(axis=1) / totals, sds / totals
    return [own for own in zip(*columns, strict=True) if own[0] >= FEWEST_ROWS]
