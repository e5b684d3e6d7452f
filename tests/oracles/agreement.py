"""Agreement within Monte Carlo error."""

import numpy as np

from .enumeration import mean_and_error

# A correct sampler passes 4.5 standard errors once in 150,000 comparisons, or once in 4,000 where that
# error is itself estimated from twenty batches.
MOST_ERRORS = 4.5
HIERARCHICAL_BIAS = 0.01  # what the approximate ratio of normalisers may add to a probability
# A tolerance that is a multiple of a chain's own error would widen to fit a broken sampler, so that error has a cap.
MOST_INCLUSION_ERROR = 0.025
FEWEST_EFFECTIVE_DRAWS = 100


def assert_within(estimate, truth, error, allowance=0.0):
    gap, limit = np.broadcast_arrays(np.abs(np.asarray(estimate) - truth), MOST_ERRORS * np.asarray(error) + allowance)
    worst = np.argmax(gap - limit)
    assert (gap <= limit).all(), f"entry {worst} is off by {gap.flat[worst]:.4f}, past {limit.flat[worst]:.4f}"


def chain_mean(draws, batches=40):
    """The mean of correlated draws, and its error by batch means."""
    draws = np.asarray(draws, float)
    mean, error = mean_and_error([batch.mean(axis=0) for batch in np.array_split(draws, batches)])
    assert np.all(error <= draws.std(axis=0) / np.sqrt(FEWEST_EFFECTIVE_DRAWS) + 1e-12), "the chain hardly mixes"
    return mean, error


def inclusion_error(edges):
    assert edges.inclusion_mcse.max() <= MOST_INCLUSION_ERROR
    return edges.inclusion_mcse.to_numpy()


def weight_error(edges):
    assert edges.ess.min() >= FEWEST_EFFECTIVE_DRAWS
    return (edges.weight_sd / np.sqrt(edges.ess)).to_numpy()


def assert_matches_oracle(edges, exact, allowance=0.0):
    """`exact` is from `Enumeration.edges`, and `allowance` is a bias in inclusion."""
    inclusion, oracle_error = mean_and_error(exact["inclusion"])
    assert_within(edges.inclusion, inclusion, np.hypot(inclusion_error(edges), oracle_error), allowance + 1e-3)
    weight, error = mean_and_error(exact["weight"])
    assert_within(edges.weight, weight, np.hypot(weight_error(edges), error), allowance * np.abs(weight / inclusion))
    assert abs(np.median(edges.weight_sd / exact["weight_sd"].mean(axis=0)) - 1) < 0.05


def assert_same_posterior(first, second, allowance=0.0):
    """Two tables of edges, with the pairs in the same order.

    A chain can miss a state of probability 1 / 500 altogether, and then its own error knows nothing of it.
    """
    first, second = first.reset_index(drop=True), second.reset_index(drop=True)
    error, bias = np.hypot(inclusion_error(first), inclusion_error(second)), allowance + 0.002
    assert_within(first.inclusion, second.inclusion, error, bias)
    if_present = np.abs(first.weight) / np.maximum(first.inclusion, 0.01) + first.weight_sd
    assert_within(first.weight, second.weight, np.hypot(weight_error(first), weight_error(second)), bias * if_present)
