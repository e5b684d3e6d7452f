"""Each score's linear regression on all the others: a quick stand-in for the model, before any sampling."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from edgewise.data.table import Table
from edgewise.data.variable import Array

FILLING_ROUNDS = 6
SLIGHT_LEVERAGE = 0.02  # a cluster with less is not worth correcting for
LEAST_LEFT = 0.25  # of the information in any direction, as far as that correction goes


class Regressions:
    """A gap holds its conditional mean, and the variance that this hides is added back to its column's."""

    def __init__(self, scores: Array, weights: Array) -> None:
        self.gaps, self.shares = np.isnan(scores), weights / weights.sum()
        self.scores = np.asfortranarray(np.where(self.gaps, 0.0, scores))
        self.hidden = np.zeros(scores.shape[1])
        self.refit()

    def refit(self) -> None:
        self.means = self.shares @ self.scores
        centred = (self.scores - self.means) * np.sqrt(self.shares)[:, None]
        covariance = centred.T @ centred + np.diag(self.hidden)
        self.sds = np.sqrt(np.where(np.diag(covariance) > 1e-20, np.diag(covariance), 1.0))
        self.precision = ridge_precision(covariance / np.outer(self.sds, self.sds), 1 / (self.shares**2).sum())

    @property
    def unexplained(self) -> Array:
        return unexplained(self.precision)

    def predict(self, s: int) -> tuple[Array, float]:
        """One score's mean in each row given the rest, and its SD about that."""
        slopes = -self.precision[s] / self.precision[s, s] * self.sds[s] / self.sds
        slopes[s] = 0.0
        sd = self.sds[s] * min(self.precision[s, s] ** -0.5, 1.0)
        return self.scores @ slopes + (self.means[s] - self.means @ slopes), sd

    def fill_gaps(self, s: int) -> None:
        means, sd = self.predict(s)
        self.scores[self.gaps[:, s], s] = means[self.gaps[:, s]]
        self.hidden[s] = sd**2 * self.shares[self.gaps[:, s]].sum()

    def residuals(self, scores: Array) -> Array:
        """Of any rows, in arbitrary units."""
        return (scores - self.means) / self.sds @ self.precision

    def jackknife_residuals(self, clusters: NDArray[np.int64] | None) -> Array:
        """Residuals whose products, summed over a cluster, give the change from leaving that cluster out.

        The regressions bend towards a large cluster, so its plain residuals understate how much it moves them.
        """
        root = np.linalg.cholesky(self.precision)
        white = (self.scores - self.means) / self.sds @ root
        leverages = self.shares * (white**2).sum(axis=1)
        if clusters is None:  # each row is its own
            return (white * np.sqrt((1 - leverages.mean()) / np.maximum(1 - leverages, LEAST_LEFT))[:, None]) @ root.T
        for cluster in np.flatnonzero(np.bincount(clusters, leverages) > SLIGHT_LEVERAGE):
            rows = clusters == cluster
            _, spreads, axes = np.linalg.svd(white[rows] * np.sqrt(self.shares[rows, None]), full_matrices=False)
            growth = np.maximum(1 - spreads**2, LEAST_LEFT) ** -0.5
            growth *= np.sqrt(1 - self.shares[rows].sum())  # that much comes from dropping any rows at all
            white[rows] += (white[rows] @ axes.T * (growth - 1)) @ axes
        return white @ root.T


def regress(scores: Array, weights: Array) -> Regressions:
    regressions = Regressions(scores, weights)
    patchy = np.flatnonzero(regressions.gaps.any(axis=0)).tolist()
    if patchy:
        for _ in range(FILLING_ROUNDS):
            for s in patchy:
                regressions.fill_gaps(s)
            regressions.refit()
    return regressions


def unexplained_shares(table: Table, regressions: Regressions | None) -> Array:
    """By score, the share of its variance that the others leave."""
    if table.correlation is not None:
        return unexplained(ridge_precision(table.correlation, table.rows))
    return np.ones(sum(v.width for v in table.variables)) if regressions is None else regressions.unexplained


def ridge_precision(correlation: Array, rows: float) -> Array:
    """The ridge is slight with many rows for each column, and with fewer rows than columns leaves little explained."""
    size = len(correlation)
    ridged = correlation.copy()
    np.fill_diagonal(ridged, 1 + (size / rows) ** 2 + 0.5 / rows)
    return np.asarray(np.linalg.inv(ridged), np.float64)


def unexplained(precision: Array) -> Array:
    return np.minimum(1 / np.diag(precision), 1.0)


def slice_moments(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The mean and variance of a standard Normal between two bounds."""
    flipped: NDArray[np.bool_] = lower > -upper  # the lower tail keeps its digits
    low, high = np.clip(np.where(flipped, [-upper, -lower], [lower, upper]), -1e3, 1e3)
    below_high = log_ndtr(high)
    log_mass = below_high + np.log(np.maximum(-np.expm1(log_ndtr(low) - below_high), 1e-300))
    at_low, at_high = np.exp(-0.5 * np.array([low, high]) ** 2 - log_mass) / np.sqrt(2 * np.pi)
    mean = np.clip(at_low - at_high, low, high)
    variance = np.clip(1 + low * at_low - high * at_high - mean**2, 0, np.minimum((high - low) ** 2 / 12, 1))
    return np.where(flipped, -mean, mean), variance
