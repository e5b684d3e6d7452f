"""The posterior over every graph of a small model, with each graph's evidence by importance sampling.

Everything is computed in independent batches, along the first axis, whose spread gives the Monte Carlo error.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import logsumexp, softmax

from .simulation import acceptance, propose

BATCHES = 20


def all_graphs(pairs):
    return np.array(list(product((0, 1), repeat=pairs)))


def mean_and_error(batches):
    return np.mean(batches, axis=0), np.std(batches, axis=0, ddof=1) / np.sqrt(len(batches))


def normalisers(model, rng, draws=2000):
    """Batches × graphs: Z(G), up to a constant."""
    vectors, continuous = propose(model, BATCHES * draws, rng), model.ends[0] >= model.p
    distinct, inverse = np.unique(all_graphs(model.pairs) * continuous, axis=0, return_inverse=True)
    masses = [acceptance(model, vectors * model.active(graph)).reshape(BATCHES, -1).mean(axis=1) for graph in distinct]
    return np.transpose(masses)[:, inverse.ravel()]


@dataclass(frozen=True)
class Enumeration:
    graphs: np.ndarray
    normalisers: np.ndarray
    log_evidence: np.ndarray  # batches × graphs, not yet divided by Z(G)
    moments: np.ndarray  # 2 × batches × graphs × pairs: of each weight, or of the last group's less the first's

    def prior(self, stated, hierarchical):
        """`stated` is π(G), up to a constant."""
        masses = stated * (np.ones_like(self.normalisers) if hierarchical else self.normalisers)
        return masses / masses.sum(axis=1, keepdims=True)

    def posterior(self, stated, hierarchical):
        masses = self.prior(stated, hierarchical) / self.normalisers * softmax(self.log_evidence, axis=1)
        return masses / masses.sum(axis=1, keepdims=True)

    def edges(self, stated, hierarchical):
        """Columns of `Fit.edges`, in batches."""
        posterior = self.posterior(stated, hierarchical)
        mean, square = np.einsum("bg,mbgp->mbp", posterior, self.moments)
        inclusion, prior = posterior @ self.graphs, self.prior(stated, hierarchical) @ self.graphs
        return {"inclusion": inclusion, "prior": prior, "weight": mean, "weight_sd": np.sqrt(square - mean**2)}


def enumerate_graphs(model, rng, draws=300):
    graphs = all_graphs(model.pairs)
    loading = model.contrasts[-1] - model.contrasts[0] * (model.groups > 1)
    log_evidence, moments = [], []
    for graph in graphs:
        integrand = _Integrand(model, graph)
        mode, covariance = _laplace(integrand, np.zeros(integrand.active.sum()))
        points, log_weights = _importance_sample(integrand, mode, covariance, BATCHES * draws, rng)
        log_weights = log_weights.reshape(BATCHES, draws)
        values = (model.gated(integrand.vectors(points)) @ loading).reshape(BATCHES, draws, -1)
        log_evidence.append(logsumexp(log_weights, axis=1))
        moments.append(np.einsum("bd,mbdp->mbp", softmax(log_weights, axis=1), [values, values**2]))
    return Enumeration(graphs, normalisers(model, rng), np.transpose(log_evidence), np.stack(moments, axis=2))


class _Integrand:
    """The density over one graph's parameters, with each diagonal on the log scale."""

    def __init__(self, model, graph):
        self.model, self.graph, self.active = model, graph, model.active(graph)
        slots = np.arange(model.slots)
        diagonals = np.concatenate([model.own(slots, group)[2] for group in range(model.groups)])
        self.is_log = np.isin(slots, diagonals)[self.active]

    def vectors(self, points):
        vectors = np.zeros((*points.shape[:-1], self.model.slots))
        vectors[..., self.active] = np.where(self.is_log, np.exp(points), points)
        return vectors

    def __call__(self, points):
        return self.model.log_density(self.vectors(points), self.graph) + points @ self.is_log


def _laplace(density, point, step=1e-3):
    """The mode, and the inverse curvature there, by damped Newton steps on finite differences."""
    steps, lengths = step * np.eye(len(point)), 0.5 ** np.arange(12)
    for _ in range(50):
        ahead, behind = density(point + np.array([steps, -steps]))
        curvature = (ahead + ahead[:, None] - density(point + steps + steps[:, None]) - density(point)) / step**2
        values, axes = np.linalg.eigh(curvature)
        covariance, slopes = axes / np.maximum(np.abs(values), 0.1) @ axes.T, (ahead - behind) / (2 * step)
        if slopes @ covariance @ slopes < 0.01:
            return point, covariance
        candidates = point + np.outer(lengths, covariance @ slopes)
        point = candidates[np.argmax(density(candidates))]
    raise ArithmeticError("Newton's method found no mode")


def _importance_sample(density, mean, covariance, count, rng):
    """From a Student t, fitted once more to a first sample."""
    for size in (count // 3, count):
        proposal = stats.multivariate_t(mean, covariance, df=10)
        points = proposal.rvs(size, random_state=rng)
        log_weights = density(points) - proposal.logpdf(points)
        mean, covariance = softmax(log_weights) @ points, np.cov(points.T, aweights=softmax(log_weights))
    return points, log_weights
