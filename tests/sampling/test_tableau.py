"""The Gibbs sampler for the usual priors: its algebra against plain NumPy, and its moves against enumeration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from oracles import bridge
from oracles.agreement import HIERARCHICAL_BIAS, assert_matches_oracle, assert_same_posterior, assert_within, chain_mean
from oracles.enumeration import enumerate_graphs
from oracles.model import Model
from running import WINE, assert_same_draws

import edgewise as ew
from edgewise.sampling.gaussian import covariance, focus, newton
from edgewise.sampling.run import chain as chains

QUICK = {"chains": 1, "seed": 1, **bridge.QUIETLY}


def rivals(rng, rows=40):
    """Two close variables, either of which could explain the other two."""
    common, *noise = rng.standard_normal((5, rows))
    return np.transpose([common + scale * own for scale, own in zip([0.35, 0.35, 0.9, 1.3], noise, strict=True)])


def sparse_table(rng, size, rows):
    """Each variable follows an earlier one, and some follow two."""
    values = rng.standard_normal((rows, size))
    for j in range(1, size):
        parents = rng.integers(j, size=rng.integers(1, 3))
        values[:, j] += values[:, parents] @ rng.uniform(-1, 1, len(parents))
        values[:, j] /= values[:, j].std()
    return pd.DataFrame(values).add_prefix("y")


@pytest.fixture(scope="module")
def close_model():
    rng = np.random.default_rng(0)
    model = Model(q=4, samples=(rivals(rng),))
    return model, enumerate_graphs(model, rng)


@pytest.mark.parametrize("hierarchical", [True, False])
@pytest.mark.parametrize("visits", [[1, 1, 1, 1], [3, 1, 2, 1]])
def test_stretches_swaps_and_uneven_visits_keep_the_posterior(close_model, hierarchical, visits, monkeypatch):
    model, exact = close_model
    monkeypatch.setattr(chains, "review_visits", lambda own, *_: np.copyto(own.visits, visits))
    fitted = bridge.fit(model, priors=replace(model.priors, hierarchical=hierarchical), draws=10_000)
    assert_matches_oracle(fitted.edges(), exact.edges(1, hierarchical), HIERARCHICAL_BIAS * hierarchical)


def test_it_agrees_with_the_sampler_that_weighs_one_edge_at_a_time(monkeypatch):
    wine, run = pd.read_csv(WINE), {"draws": 2000, "seed": 1, **bridge.QUIETLY}
    edges = ew.fit(wine, **run).edges()
    monkeypatch.setattr(chains, "suits_tableau", lambda spec: False)
    assert_same_posterior(edges, ew.fit(wine, **run | {"draws": 8000}).edges(), HIERARCHICAL_BIAS)


@pytest.mark.parametrize("probability", [0.03, 0.5])  # the second outgrows the sparse factor in mid-sweep
def test_a_sparse_inverse_gives_the_draws_of_a_dense_one(probability, monkeypatch, rng):
    table, priors = sparse_table(rng, 70, 60), ew.Priors(edges=ew.Bernoulli(probability))
    dense = ew.fit(table, priors=priors, warmup=0, draws=5, **QUICK).run.chains[0]
    monkeypatch.setattr(covariance, "CACHED_VARIABLES", 0)
    monkeypatch.setattr(covariance, "LARGEST_CORE", 0.2)
    sparse = ew.fit(table, priors=priors, warmup=0, draws=5, **QUICK).run.chains[0]
    assert sparse.snapshot["tableau.covariance.is_sparse"] == (probability < 0.5)
    np.testing.assert_array_equal(sparse.draws.pairs, dense.draws.pairs)
    np.testing.assert_allclose(sparse.draws.values, dense.draws.values, atol=1e-6)
    np.testing.assert_allclose(sparse.draws.statistic("lp"), dense.draws.statistic("lp"), rtol=1e-8)


@pytest.mark.parametrize("cached", [0, 250])
def test_the_running_inverse_stays_that_of_the_draw(cached, monkeypatch, rng):
    monkeypatch.setattr(covariance, "CACHED_VARIABLES", cached)
    fitted = ew.fit(sparse_table(rng, 60, 200), warmup=0, draws=31, **QUICK)  # just before it is found afresh
    precision, snapshot = list(fitted.posterior.networks())[-1].precision, fitted.run.chains[0].snapshot
    np.testing.assert_allclose(snapshot["tableau.covariance.variances"][:60], np.linalg.inv(precision).diagonal())
    assert snapshot["tableau.covariance.log_det"] == pytest.approx(np.linalg.slogdet(precision)[1])


def test_a_sparse_run_with_uneven_visits_resumes_to_the_last_bit(monkeypatch, rng, tmp_path):
    monkeypatch.setattr(covariance, "CACHED_VARIABLES", 0)
    monkeypatch.setattr(focus, "EASY_VARIANCE", 0.002)
    table = sparse_table(rng, 60, 80)
    ew.fit(table, draws=21, **QUICK).save(tmp_path / "fit.nc")
    whole = ew.fit(table, draws=70, **QUICK)
    assert whole.run.chains[0].snapshot["focus.visits"].max() > 1
    assert_same_draws(ew.load(tmp_path / "fit.nc").extend(49), whole)


def test_visits_go_to_the_columns_of_a_slow_pair(rng):
    own, batches = focus.make_focus(200), rng.normal(0.5, 0.01, (8, 200 * 199 // 2)).astype(np.float32)
    batches[:, 2] = [0, 1] * 4
    focus.review_visits(own, list(batches), 32)
    assert np.flatnonzero(own.visits > 1).tolist() == [0, 3]


def test_the_newton_step_keeps_the_weights_and_steadies_them(monkeypatch):
    wine = pd.read_csv(WINE).iloc[:, :7]

    def weights():
        fits = [ew.fit(wine, graph="full", draws=100, **QUICK | {"seed": seed}) for seed in range(12)]
        return np.array([fitted.edges().weight for fitted in fits])

    stepped = weights()
    monkeypatch.setattr(newton, "MOST_VARIABLES", 0)
    plain = weights()
    error = np.sqrt((stepped.var(axis=0, ddof=1) + plain.var(axis=0, ddof=1)) / 12)
    assert_within(stepped.mean(axis=0), plain.mean(axis=0), error)
    assert stepped.var(axis=0).sum() < plain.var(axis=0).sum() / 2


@pytest.mark.parametrize("probability", [0.05, 0.3])
def test_a_twin_that_lags_keeps_the_stated_edge_probability(probability):
    priors = ew.Priors(edges=ew.Bernoulli(probability))
    counts = bridge.fit(Model(q=48, priors=priors), chains=1, draws=320).run.chains[0].draws.counts
    share, error = chain_mean(counts / (48 * 47 / 2))
    assert_within(share, probability, error, HIERARCHICAL_BIAS * 4 * probability * (1 - probability))
