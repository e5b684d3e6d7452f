"""log f(x, y) = Σ τ_s(x_s) + xᵀAx + 2xᵀBy − ½(y − μ)ᵀΘ(y − μ), and its likelihoods.

A row holds the category numbers of the p discrete variables, and then the q continuous values.
Parameters may carry leading axes, which evaluates many networks at once.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import log_softmax, logsumexp


@dataclass(frozen=True)
class Network:
    thresholds: list  # τ_s by category
    weights: np.ndarray  # A, B and −Θ / 2 in one symmetric matrix
    means: np.ndarray
    origins: np.ndarray  # a score is its category number less this

    @property
    def p(self):
        return len(self.thresholds)

    @property
    def precision(self):
        return -2 * self.weights[..., self.p :, self.p :]

    @property
    def cross(self):
        return self.weights[..., : self.p, self.p :]

    @property
    def regression(self):
        """y | x has mean μ + xᵀ · this."""
        return 2 * self.cross @ np.linalg.inv(self.precision)

    def field(self):
        """The thresholds and couplings of x alone, with M's diagonal and the linear term among the thresholds."""
        interactions = self.weights[..., : self.p, : self.p] + self.regression @ self.cross.mT
        linear = 2 * self.cross @ self.means[..., None]
        thresholds = []
        for s, own in enumerate(self.thresholds):
            scores = np.arange(own.shape[-1]) - self.origins[s]
            thresholds.append(own + scores**2 * interactions[..., s, s, None] + scores * linear[..., s, :])
        return thresholds, interactions * (1 - np.eye(self.p))

    def rescored(self, centers, scales):
        """The same distribution, with each variable measured from `centers` in units of `scales`."""
        p, shift = self.p, centers[: self.p] - self.origins
        slopes = 2 * self.weights[..., :p, :] @ np.append(shift, centers[p:])
        thresholds = [own + slopes[..., s, None] * np.arange(own.shape[-1]) for s, own in enumerate(self.thresholds)]
        means = (self.means + shift @ self.regression - centers[p:]) / scales[p:]
        return Network(thresholds, self.weights * np.outer(scales, scales), means, centers[:p])

    @property
    def edge_weights(self):
        return self.weights[..., *np.triu_indices(self.weights.shape[-1], 1)]

    @property
    def rises(self):
        """Every threshold above its variable's lowest."""
        return np.concatenate([self.means[..., :0], *(own[..., 1:] - own[..., :1] for own in self.thresholds)], axis=-1)

    @property
    def parameters(self):
        """Side by side, without the means where there is no discrete variable to give them a prior."""
        means, diagonal = self.means[..., : None if self.p else 0], np.diagonal(self.precision, 0, -1, -2)
        return np.concatenate([self.edge_weights, self.rises, means, diagonal], axis=-1)

    def states(self):
        return np.array(list(product(*(range(own.shape[-1]) for own in self.thresholds))))

    def energy(self, codes):
        """The unnormalised log probability of each row of category numbers."""
        (thresholds, couplings), x = self.field(), codes - self.origins
        pairwise = np.tensordot(couplings, x.T[:, None] * x.T, 2)
        return pairwise + sum(own[..., codes[:, s]] for s, own in enumerate(thresholds))


def log_likelihood(network, rows, likelihood):
    """Up to a constant."""
    codes, y = rows[:, : network.p].astype(int), rows[:, network.p :]
    if len(rows) == 0:
        return np.zeros(network.weights.shape[:-2])
    if network.p == 0:  # the means are integrated out
        centred = y - y.mean(axis=0)
        return _gaussian(network.precision, centred.T @ centred, len(y) - 1)
    residuals = y - network.means[..., None, :] - (codes - network.origins) @ network.regression
    value = _gaussian(network.precision, residuals.mT @ residuals, len(y))
    if likelihood == "full" or network.p == 1:
        return value + network.energy(codes).sum(axis=-1) - len(y) * logsumexp(network.energy(network.states()), -1)
    return value + {"pseudo": 1.0, "tempered": 0.5}[likelihood] * _conditionals(network, codes)


def _gaussian(precision, scatter, rows):
    return rows / 2 * np.linalg.slogdet(precision)[1] - np.sum(precision * scatter, axis=(-1, -2)) / 2


def _conditionals(network, codes):
    thresholds, couplings = network.field()
    rest, value = 2 * (codes - network.origins) @ couplings, 0.0
    for s, own in enumerate(thresholds):
        logits = own[..., None, :] + rest[..., s, None] * np.arange(own.shape[-1])
        value += log_softmax(logits, axis=-1)[..., np.arange(len(codes)), codes[:, s]].sum(axis=-1)
    return value
