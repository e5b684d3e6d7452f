"""Simulation-based calibration: where the truth is drawn from the prior, its rank among the draws is uniform."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

import edgewise as ew

from . import bridge
from .model import Model
from .network import log_likelihood
from .simulation import draw_from_prior, hide_at_random, simulate

RANKED_DRAWS = 39
# The default slab, with scores from the lowest category, puts nearly every row in one corner of the table.
MILD = ew.Priors(weights=ew.Normal(0.25), thresholds=ew.Dirichlet(3.0), diagonal=ew.Exponential(rate=1.0))
MODELS = {
    "Gaussian": Model(q=5, standardize=False),
    "ordinal": Model((2, 3, 3, 4, 2), baselines={3: 1}, priors=MILD, standardize=False),
    "mixed": Model((2, 3, 3), 2, baselines={2: 1}, priors=replace(MILD, tilt=2.0), standardize=False),
}


@dataclass(frozen=True)
class Replicate:
    ranks: np.ndarray  # from 0 to 1: of each parameter, and last of the log likelihood
    inclusion: np.ndarray
    graph: np.ndarray
    likelihood: str


def replicate(model, rng, rows=40, missing=False, **options):
    """Data that the audit refuses are drawn again. That depends on the data alone, so the ranks stay uniform."""
    while True:
        graph = rng.integers(2, size=model.pairs)
        truth = model.network(draw_from_prior(model, graph, rng))
        data = hide_at_random(simulate(truth, rows, rng), [1, 4] * missing, rng)
        try:
            fitted = bridge.fit(replace(model, samples=(data,)), chains=1, seed=int(rng.integers(2**32)), **options)
        except ew.DataError:
            continue
        complete = data[~np.isnan(data).any(axis=1)]
        drawn = _quantities(bridge.drawn_networks(fitted, RANKED_DRAWS), complete)
        true = _quantities(bridge.in_scores_of(fitted, truth), complete)
        ranks = (drawn < true).sum(axis=0) + rng.random(len(true)) * (1 + (drawn == true).sum(axis=0))
        return Replicate(ranks / (RANKED_DRAWS + 1), fitted.edges().inclusion.to_numpy(), graph, fitted.likelihood)


def _quantities(network, rows):
    return np.concatenate([network.parameters, log_likelihood(network, rows, "full")[..., None]], axis=-1)


def uniformity(replicates):
    """A p-value for all ranks together, by Bonferroni. Folding the ranks shows a posterior of the wrong width."""
    ranks = np.array([own.ranks for own in replicates])
    tested = np.hstack([ranks, np.abs(2 * ranks - 1)])
    return min(1.0, tested.shape[1] * stats.kstest(tested, "uniform").pvalue.min())


def reliability(replicates, low, high):
    """Among edges given a probability in this range: their number, its mean, the share that are real, and its error."""
    inclusion, real = np.hstack([(own.inclusion, own.graph) for own in replicates])
    chosen = (inclusion >= low) & (inclusion <= high)
    stated = inclusion[chosen]
    return len(stated), stated.mean(), real[chosen].mean(), np.sqrt(np.sum(stated * (1 - stated))) / len(stated)
