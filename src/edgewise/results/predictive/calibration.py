"""Whether things predicted with probability p happen in a share p of the rows.

Each draw is scored by itself, and the scores are averaged. Given the data, a draw is as good as the true network;
predictions that are averaged first fit their own rows better than that, and would be flagged for it.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.conditionals import category_shares, rest_scores
from edgewise.model.network import Network
from edgewise.results.posterior import Posterior

BINS = 10
DECILES = np.arange(1, 10) / 10
FEWEST_ROWS = 10  # in a bin that is reported


class Calibration:
    """The events are that an observed value exceeds each of its categories, or each of its deciles."""

    def __init__(self, posterior: Posterior, values: Matrix) -> None:
        self.posterior, self.values, self.seen = posterior, values, ~np.isnan(values[:, : len(posterior.variables)])
        self.count, self.sums = 0, np.zeros((len(posterior.variables), 5, BINS))

    def add(self, network: Network, completed: Matrix) -> None:
        posterior, all_rests = self.posterior, rest_scores(network, completed)
        for column in np.flatnonzero(self.seen.any(axis=0)).tolist():
            seen, s = self.seen[:, column], posterior.table.spans[column].start
            if posterior.variables[column].discrete:
                below = category_shares(posterior.coding, network, s, all_rests)[seen].cumsum(axis=1)[:, :-1]
                observed, cuts = self.values[seen, column], np.arange(below.shape[1]) + 0.5
            else:
                observed, sd = completed[seen, s], np.diag(network.precision)[s - posterior.layout.p] ** -0.5
                cuts = between_values(observed, np.quantile(observed, DECILES))
                below = ndtr(cuts / sd - all_rests[seen, s, None] * sd)
            self.sums[column] += _tally(np.clip(1 - below, 0, 1), observed[:, None] > cuts)
        self.count += 1

    def table(self, names: list[str]) -> pd.DataFrame:
        """A row for each variable and bin of predicted probability."""
        rows, events, happened, expected, variance = np.hstack(list(self.sums / self.count))
        events = np.maximum(events, 1)
        table = pd.DataFrame(
            {
                "variable": np.repeat(names, BINS),
                "rows": np.rint(rows).astype(int),
                "observed": happened / events,
                "expected": expected / events,
                "sd": np.sqrt(variance + 1) / events,  # the 1 allows for counts being whole
            }
        )
        return table[table.rows >= FEWEST_ROWS].reset_index(drop=True)


def between_values(values: Vector, cuts: Vector) -> Vector:
    """Each cut moved halfway between the values on either side, so that rounding does not pass for a misfit."""
    distinct = np.unique(values)
    halfway = np.concatenate([[np.nan], (distinct[:-1] + distinct[1:]) / 2, [np.nan]])
    moved = halfway[np.searchsorted(distinct, cuts, side="right")]
    return np.unique(np.where(np.isnan(moved), cuts, moved))


def _tally(chances: Matrix, happened: np.ndarray) -> Matrix:
    """By bin: rows, events, those that happened, those expected to, and the variance of that number."""
    rows = len(chances)
    cells = (np.minimum(chances * BINS, BINS - 1).astype(int) * rows + np.arange(rows)[:, None]).ravel()
    events, observed, expected, sds = (
        np.bincount(cells, terms.ravel(), BINS * rows).reshape(BINS, rows)
        for terms in (np.ones(chances.shape), happened, chances, np.sqrt(chances * (1 - chances)))
    )
    # A row's events in one bin mostly happen together, so their SDs add.
    return np.array([own.sum(axis=1) for own in (events > 0, events, observed, expected, sds**2)])
