from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import edgewise as ew
from edgewise.subset.selection import inverse_factor


def problem(n, k, rng):
    loadings = rng.normal(size=(n, 3))
    covariance = 0.3 * loadings @ loadings.T + np.diag(rng.uniform(0.4, 1, n))
    return rng.multivariate_normal(rng.permutation(n) < k, covariance), covariance


def enumerated(x, k, covariance):
    subsets = list(combinations(range(len(x)), k))
    shifts = np.array([np.isin(range(len(x)), subset) for subset in subsets], float)
    probabilities = softmax(stats.multivariate_normal(x, covariance).logpdf(shifts))
    return probabilities @ shifts, dict(zip(subsets, probabilities, strict=True))


@pytest.mark.parametrize(("n", "k"), [(2, 1), (3, 2), (6, 3), (9, 2), (14, 1), (14, 7), (14, 13)])
def test_it_matches_enumeration(n, k, rng):
    x, covariance = problem(n, k, rng)
    inclusion, probabilities = enumerated(x, k, covariance)
    found = ew.select_subset(x, k, covariance, seed=1)
    assert found.inclusion.sum() == pytest.approx(k) and found.inclusion_mcse.max() < 0.005
    assert (np.abs(found.inclusion - inclusion) < 4.5 * found.inclusion_mcse).all()
    exact = found.subsets.members.map(probabilities.get)
    assert found.subsets.probability_mcse.max() < 0.01
    assert ((found.subsets.probability - exact).abs() < 4.5 * found.subsets.probability_mcse).all()
    assert max(probabilities, key=probabilities.get) in list(found.subsets.members)


def test_the_monte_carlo_error_is_the_error(rng):
    x, covariance = problem(10, 4, rng)
    inclusion, _ = enumerated(x, 4, covariance)
    runs = [ew.select_subset(x, 4, covariance, draws=10_000, chains=1, seed=seed) for seed in range(100)]
    errors, stated = np.array([(run.inclusion - inclusion, run.inclusion_mcse) for run in runs]).swapaxes(0, 1)
    assert np.sqrt(np.mean(errors**2) / np.mean(stated**2)) == pytest.approx(1, abs=3 / np.sqrt(2 * len(runs)))


def test_a_short_run_averages_the_state_after_every_step():
    found = ew.select_subset([9, -9, -9], 1, np.eye(3) / 10, draws=100, warmup=0, chains=1, seed=0)
    assert found.inclusion.sum() == pytest.approx(1) and found.inclusion[0] > 0.8 and found.acceptance < 0.2
    np.testing.assert_allclose(found.inclusion * 100, np.round(found.inclusion * 100))
    always_swapping = ew.select_subset([0, 0], 1, np.eye(2), draws=101, warmup=0, chains=1)
    assert sorted(always_swapping.inclusion * 101) == pytest.approx([50, 51])


def test_labels_are_matched_and_jobs_change_nothing(rng):
    x, covariance = problem(4, 2, rng)
    names, shuffled = list("abcd"), list("cadb")
    frame = pd.DataFrame(covariance, names, names).loc[shuffled, shuffled[::-1]]
    labelled = ew.select_subset(pd.Series(x, names), 2, frame, draws=500, seed=1, jobs=2)
    np.testing.assert_array_equal(
        labelled.inclusion, ew.select_subset(x, 2, covariance, draws=500, seed=1, jobs=1).inclusion
    )
    assert list(labelled.table().name) == names and set(labelled.subsets.members[0]) < set(names)


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_the_inverse_factor_follows_the_schur_and_bordered_recursions(size, rng):
    _, covariance = problem(size, 0, rng)
    lower, rest, inverse = np.zeros((size, size)), covariance, np.zeros((size, size))
    for j in range(size):
        lower[j:, j] = rest[:, 0] / np.sqrt(rest[0, 0])
        rest = rest[1:, 1:] - np.outer(lower[j + 1 :, j], lower[j + 1 :, j])
        inverse[j, : j + 1] = np.append(-lower[j, :j] @ inverse[:j, :j], 1) / lower[j, j]
    np.testing.assert_allclose(inverse_factor(covariance), inverse, atol=1e-12)


@pytest.mark.parametrize(
    ("x", "k", "covariance", "message"),
    [
        ([0, 1, 2], 0, np.eye(3), "from 1 to 2"),
        ([0, 1, 2], 3, np.eye(3), "from 1 to 2"),
        ([0, 1, 2], 1.5, np.eye(3), "whole number"),
        ([0], 1, np.eye(1), "2 to 10,000"),
        ([0, 1], 1, np.eye(3), "shape"),
        ([0, np.nan], 1, np.eye(2), "missing"),
        ([0, "a"], 1, np.eye(2), "only numbers"),
        ([0, 1], 1, [[1, 0.5], [0.2, 1]], "symmetric"),
        ([0, 1], 1, [[1, 2], [2, 1]], "positive definite"),
        ([0, 1], 1, np.outer([0.1, 0.7], [0.1, 0.7]), "positive definite"),
        ([0, 1e300], 1, np.eye(2) * 1e-20, "too large"),
        (pd.Series({"a": 0, "b": 1}), 1, pd.DataFrame(np.eye(2), ["a", "c"], ["a", "c"]), "same names"),
    ],
)
def test_bad_input_is_refused(x, k, covariance, message):
    with pytest.raises(ew.DataError, match=message):
        ew.select_subset(x, k, covariance)
