"""The normaliser by expectation propagation, against a plain one and against the exact sum."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import edgewise as ew
from edgewise.data.load import load_table
from edgewise.model.discrete.normaliser import log_normaliser, make_states, measure_all_moments, settle_states
from edgewise.model.discrete.terms import list_field
from edgewise.model.model import make_model
from edgewise.model.spec import Spec

CATEGORIES = [2, 3, 5, 2, 4, 6]


def make(rng, tolerance=1e-7):
    frame = pd.DataFrame({f"x{s}": rng.integers(size, size=300) for s, size in enumerate(CATEGORIES)})
    table = load_table(frame, types=dict.fromkeys(frame, "ordinal"))
    coding = make_model(Spec((table,), ew.Priors()), None).groups[0].data.coding
    states = make_states(np.zeros((len(CATEGORIES), 0)), np.zeros(0), np.ones(0), coding)
    states.bulk.propagation.guess, states.bulk.propagation.tolerance = np.eye(len(CATEGORIES)), tolerance
    states.bulk.size = 1.0
    return states, [own[:size] for own, size in zip(coding.levels, CATEGORIES, strict=True)]


def random_field(rng, strength):
    """On a grid that float32 holds exactly."""
    lower = np.tril(rng.normal(0, strength, (len(CATEGORIES),) * 2) * (rng.random((len(CATEGORIES),) * 2) < 0.6), -1)
    thresholds = rng.normal(0, 0.5, (len(CATEGORIES), max(CATEGORIES)))
    return np.round(thresholds * 1024) / 1024, np.round((lower + lower.T) * 1024) / 1024


def log_sum(states, thresholds, coupling, fresh=True, keep=True):
    list_field(states.terms, thresholds.copy(), coupling.copy())
    value = log_normaliser(states, fresh)
    settle_states(states, keep)
    return value


def plain(levels, thresholds, coupling):
    """By damped updates of all sites at once."""
    tightness, pulls = 1 + 2 * np.abs(coupling).sum(axis=1), np.zeros(len(levels))
    for _ in range(500):
        covariance = np.linalg.inv(np.diag(tightness) - 2 * coupling)
        means, variances = covariance @ pulls, np.diag(covariance)
        cavities = zip(levels, thresholds, means / variances - pulls, 1 / variances - tightness, strict=True)
        logits = [own[: len(x)] + pull * x - tight * x**2 / 2 for x, own, pull, tight in cavities]
        first, second = np.array([softmax(own) @ np.c_[x, x**2] for x, own in zip(levels, logits, strict=True)]).T
        tightness = tightness + 0.2 * (1 / (second - first**2) - 1 / variances)
        pulls = pulls + 0.2 * (first / (second - first**2) - means / variances)
    of_normal = (
        np.linalg.slogdet(covariance)[1] + pulls @ means - np.sum(np.log(variances) + means**2 / variances)
    ) / 2
    return of_normal + sum(map(logsumexp, logits))


@pytest.mark.parametrize("seed", range(5))
def test_a_fresh_sum_and_a_trial_agree_with_a_plain_solution(seed):
    rng = np.random.default_rng(seed)
    (states, levels), first, second, rejected = make(rng), *(random_field(rng, 0.06) for _ in range(3))
    assert log_sum(states, *first) == pytest.approx(plain(levels, *first), abs=1e-8)
    log_sum(states, rejected[0] - first[0], rejected[1] - first[1], fresh=False, keep=False)
    tried = log_sum(states, second[0] - first[0], second[1] - first[1], fresh=False)
    assert tried == pytest.approx(plain(levels, *second), abs=1e-8)


def test_the_means_are_its_slopes(rng):
    (states, _), (thresholds, coupling), direction = make(rng), random_field(rng, 0.06), random_field(rng, 0.06)
    step, used = 2.0**-10, np.arange(max(CATEGORIES)) < np.c_[CATEGORIES]
    above, below = (log_sum(states, thresholds + h * direction[0], coupling + h * direction[1]) for h in (step, -step))
    log_sum(states, thresholds, coupling)
    measure_all_moments(states)
    slope = np.sum((states.counts * direction[0])[used]) + 2 * np.sum(np.tril(states.products, -1) * direction[1])
    assert slope == pytest.approx((above - below) / (2 * step), abs=1e-5)


def test_its_error_against_the_exact_sum_is_of_third_order_in_the_couplings(rng):
    (states, levels), (thresholds, coupling), errors = make(rng), random_field(rng, 0.06), []
    codes = np.array(list(itertools.product(*map(range, CATEGORIES))))
    scores = np.column_stack([own[codes[:, s]] for s, own in enumerate(levels)])
    for scale in (0, 1 / 16, 1 / 4):
        energy = thresholds[np.arange(len(levels)), codes].sum(axis=1) + scale * np.sum(scores @ coupling * scores, 1)
        errors.append(abs(log_sum(states, thresholds, scale * coupling) - logsumexp(energy)))
    assert_allclose(errors[0], 0, atol=1e-10)
    assert 4**2.5 * errors[1] < errors[2] < 1e-3


def test_a_guess_that_is_far_off_changes_nothing(rng):
    (states, _), field = make(rng), random_field(rng, 0.1)
    near = log_sum(states, *field)
    states.bulk.propagation.guess[:] *= 50  # so that the first K is not positive definite
    assert log_sum(states, *field) == pytest.approx(near, abs=1e-8)


def test_a_field_with_no_solution_has_no_density_and_spoils_no_later_trial(rng):
    (states, _), (thresholds, coupling) = make(rng), random_field(rng, 0.06)
    kept = log_sum(states, thresholds, coupling)
    assert log_sum(states, thresholds, coupling * np.nan, fresh=False, keep=False) == np.inf
    assert log_sum(states, 0 * thresholds, 0 * coupling, fresh=False) == pytest.approx(kept, abs=1e-10)
