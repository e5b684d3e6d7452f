"""How much the products of two variables' residuals vary, given how the rows were sampled.

That product is about a row's influence on the pair's weight, so its variance is what the weight's would be.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from edgewise.data.variable import Array


@dataclass(frozen=True, eq=False)
class ProductVariances:
    by_pair: Array  # scores × scores: rows × the variance of a weighted mean product
    by_unit: Array  # each independent row's or cluster's part in the mean of those over the pairs
    noise: Array  # scores × scores: the squared relative error of `by_pair`

    @property
    def relative_error(self) -> float:
        """Of the mean over the pairs."""
        return float(self.by_unit.std() / self.by_unit.mean() / np.sqrt(len(self.by_unit)))


def standardised(residuals: Array, weights: Array, like: Array | None = None) -> Array:
    """In units of their own SDs, or those of `like`."""
    centred = residuals - np.average(residuals, axis=0, weights=weights)
    return centred / np.sqrt(np.average((centred if like is None else like) ** 2, axis=0, weights=weights) + 1e-300)


def row_variances(residuals: Array, weights: Array) -> ProductVariances:
    """For independent rows. The residuals are `standardised`, and the weights average 1."""
    rows, weighted = len(weights), residuals * weights[:, None]
    squares, means = weighted * residuals, weighted.T @ residuals / rows
    fourth = squares.T @ squares
    variances = (fourth - 2 * means * (weighted.T @ weighted) + means**2 * (weights @ weights)) / rows
    by_row = squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)
    eighth = (squares**2).T @ squares**2
    return ProductVariances(variances, by_row + 1e-300, eighth / (fourth**2 + 1e-300))


def cluster_variances(
    residuals: Array, weights: Array, clusters: NDArray[np.int64], strata: NDArray[np.int64], groups: NDArray[np.int64]
) -> ProductVariances:
    """From the clusters' sums, each taken about its stratum's mean. Products are centred within `groups`."""
    size, rows = residuals.shape[1], len(weights)
    _, first_rows, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    summing = sparse.csr_array((weights, (clusters, np.arange(rows))))
    averaging = sparse.csr_array((weights / np.bincount(groups, weights)[groups], (groups, np.arange(rows))))
    own_stratum = np.unique(strata[first_rows], return_inverse=True)[1]
    counts = np.bincount(own_stratum)[own_stratum]
    # A cluster that is alone in its stratum is taken about the grand mean, which errs on the safe side.
    centring = sparse.csr_array(((counts > 1) / counts, (own_stratum, np.arange(len(counts)))))
    unbiasing = np.sqrt(counts / np.maximum(counts - 1, 1))[:, None]

    variances, fourth, by_cluster = np.zeros((size, size)), np.zeros((size, size)), np.zeros(len(counts))
    for s in range(1, size):
        products = residuals[:, :s] * residuals[:, s, None]
        sums = summing @ (products - (averaging @ products)[groups])
        squares = ((sums - (centring @ sums)[own_stratum]) * unbiasing) ** 2
        variances[s, :s], fourth[s, :s] = squares.sum(axis=0), (squares**2).sum(axis=0)
        by_cluster += squares.sum(axis=1)
    variances, fourth = variances + variances.T, fourth + fourth.T
    freedom = max(len(counts) - len(np.unique(own_stratum[counts > 1])), 1)
    noise = np.maximum(fourth / (variances**2 + 1e-300) - 1 / len(counts), 2 / freedom)
    return ProductVariances(variances / rows, by_cluster + 1e-300, noise)
