"""Each variable given the rest of its row, under one network. Scores are in the model's order."""

import numpy as np

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.discrete.coding import Coding, conditional_shares_by_row
from edgewise.model.network import Network


def rest_scores(network: Network, scores: Matrix) -> Matrix:
    """By row and score, its coefficient in its variable's log conditional density."""
    weights = network.weights
    np.fill_diagonal(weights, 0.0)
    return 2 * (scores @ weights + np.append(np.zeros(len(network.coupling)), network.cross[-1]))


def category_shares(coding: Coding, network: Network, head: int, rests: Matrix) -> Matrix:
    """Rows × categories: the probabilities of the discrete variable whose first score is `head`."""
    shares = np.empty((len(rests), coding.categories[head]))
    conditional_shares_by_row(coding, head, network.thresholds[head], np.ascontiguousarray(rests), shares)
    return shares


def conditional_moments(coding: Coding, network: Network, scores: Matrix) -> tuple[Matrix, Vector]:
    """The mean of each score in each row, and its variance averaged over the rows."""
    rests = rest_scores(network, scores)
    variances = np.append(np.zeros(len(coding.head)), 1 / np.diag(network.precision))
    means = rests * variances
    for head in coding.heads.tolist():
        span, shares = slice(head, coding.stop[head]), category_shares(coding, network, head, rests)
        levels = coding.levels[span, : shares.shape[1]].T
        means[:, span] = shares @ levels
        variances[span] = np.mean(shares @ levels**2 - means[:, span] ** 2, axis=0)
    return means, np.maximum(variances, 0)
