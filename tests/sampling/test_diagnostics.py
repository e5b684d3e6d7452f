"""R-hat, effective draws and Monte Carlo errors, on made-up chains whose true errors are known."""

from dataclasses import replace
from types import SimpleNamespace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from running import WINE
from scipy import signal, stats

import edgewise as ew
from edgewise.sampling.diagnostics.estimates import estimate
from edgewise.sampling.diagnostics.stopping import next_goal
from edgewise.sampling.run.draws import Draws, Evidence

CHAINS, DRAWS, PAIRS = 4, 1920, 78  # 15 batches of 128 draws, for wine's 13 columns
# A variance from about 60 batches is off by √(2 / 59), and its mean over the pairs by 2%. Batches that are 20 times
# the autocorrelation time leave a bias of up to 5%.
MEAN_TOLERANCE = 4.5 * np.sqrt(2 / 59 / PAIRS) + 0.05


@pytest.fixture(scope="module")
def template():
    return ew.fit(pd.read_csv(WINE), draws=1, warmup=0, chains=1, seed=1).run


def autoregressive(rng, correlation):
    """Chains × draws × pairs, each standard Normal."""
    noise = rng.standard_normal((CHAINS, DRAWS + 100, PAIRS)) * np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)[:, 100:]


def run_of(template, weights):
    """With plain tallies. An edge is absent where its weight is 0."""
    chains, first = [], template.chains[0]
    for own in weights:
        present, evidence = own != 0, Evidence(np.zeros((PAIRS, 2)))
        while (start := len(evidence.batches) * evidence.batch_size) + evidence.batch_size <= DRAWS:
            held = present[start : start + evidence.batch_size]
            evidence.close_batch(SimpleNamespace(masses=np.column_stack([(~held).sum(0), held.sum(0)]) * 1.0))
        others = {name: getattr(first.draws, name).repeat(DRAWS, axis=0) for name in ("dense", "statistics", "labels")}
        draws = Draws(counts=present.sum(1), pairs=present.nonzero()[1].astype(np.int32), values=own[present], **others)
        chains.append(replace(first, draws=draws, evidence=evidence, masses=evidence.masses, weight_sums=own.sum(0)))
    return replace(template, chains=tuple(chains), goal=DRAWS, adaptive=True)


def by_arviz(measure, draws, method):
    return np.array([measure(draws[:, :, pair], method=method) for pair in range(PAIRS)], float).ravel()


@pytest.mark.parametrize("correlation", [0, 0.4, 0.7])
def test_weights_have_the_effective_draws_of_theory_and_of_arviz(correlation, template, rng):
    weights = 3 + autoregressive(rng, correlation)
    found = estimate(run_of(template, weights))
    exact = CHAINS * DRAWS * (1 - correlation) / (1 + correlation)
    assert np.mean(exact / found.ess) == pytest.approx(1, abs=MEAN_TOLERANCE)
    assert np.mean(by_arviz(az.ess, weights, "mean") / found.ess) == pytest.approx(1, abs=MEAN_TOLERANCE)
    np.testing.assert_allclose(found.weight_sd, weights.std(axis=(0, 1), ddof=1))
    assert not found.unsettled.any()


def test_rhat_is_the_split_rhat_of_arviz(template, rng):
    drift = np.linspace(0, 1, DRAWS)[:, None] * rng.uniform(0, 3, (CHAINS, 1, PAIRS))
    weights = (autoregressive(rng, 0.9) + drift) * (autoregressive(rng, 0.5) > 0)
    found = estimate(run_of(template, weights)).rhat
    np.testing.assert_allclose(found, by_arviz(az.rhat, weights, "split"))
    assert found.max() > 1.05 > found.min()


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_error_of_an_inclusion_is_that_of_arviz_and_the_real_one(correlation, template, rng):
    truth = rng.uniform(0.1, 0.9, PAIRS)
    present = 1.0 * (autoregressive(rng, correlation) < stats.norm.ppf(truth))
    found = estimate(run_of(template, present * rng.standard_normal(present.shape)))
    assert np.mean((found.mcse / by_arviz(az.mcse, present, "mean")) ** 2) == pytest.approx(1, abs=MEAN_TOLERANCE)
    assert 1e-4 < stats.chi2.cdf(np.sum(((found.inclusion - truth) / found.mcse) ** 2), PAIRS) < 1 - 1e-4


@pytest.mark.parametrize("stuck_at", [0.0, 5.0], ids=["absent", "present"])
def test_a_stuck_chain_unsettles_its_pair_alone_and_the_run_goes_on(stuck_at, template, rng):
    weights = (3 + autoregressive(rng, 0.3)) * (autoregressive(rng, 0.3) > 0)
    assert next_goal(run_of(template, weights)) == DRAWS
    weights[2, :, 7] = stuck_at
    run = run_of(template, weights)
    found = estimate(run)
    assert np.flatnonzero(found.unsettled).tolist() == [7] and next_goal(run) > DRAWS
    assert found.rhat[7] > 1.05 and found.ess[7] < 0.05 * CHAINS * DRAWS
    assert abs(found.inclusion[7] - 0.5) < 2 * found.mcse[7]
