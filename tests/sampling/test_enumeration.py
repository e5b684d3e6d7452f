"""Whole posteriors of small models, against a sum over every graph."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from oracles import bridge
from oracles.agreement import HIERARCHICAL_BIAS, assert_matches_oracle, assert_within, chain_mean, weight_error
from oracles.enumeration import enumerate_graphs, mean_and_error
from oracles.model import Model
from oracles.simulation import chain, simulate
from scipy.special import beta, expit, logit

import edgewise as ew

UNUSUAL = ew.Priors(ew.Cauchy(0.5), ew.Normal(2.0), diagonal=ew.Gamma(2.0, eta=2.0))
MODELS = {
    "gaussian": Model(q=4),
    "gaussian-cauchy": Model(q=3, priors=UNUSUAL),
    "gaussian-skewed-raw": Model(q=3, priors=ew.Priors(ew.BetaPrime(3, 1)), standardize=False),
    "ordinal": Model((2, 3, 3, 2)),
    "blume-capel-raw": Model((5, 4, 2), baselines={0: 2, 1: 0}, standardize=False, priors=UNUSUAL),
    "tempered": Model((4, 2, 3), likelihood="tempered"),
    "mixed": Model((2, 4), 2),
}
DRAWS = {"gibbs": 10_000, "nuts": 4000, "metropolis": 8000}


@cache
def solved(name):
    model, rng = MODELS[name], np.random.default_rng(0)
    model = replace(model, samples=(simulate(chain(model.categories, model.q, 0.17), 50, rng),))
    return model, enumerate_graphs(model, rng)


def fit(name, sampler, edges=0.5, hierarchical=True, **options):
    model = solved(name)[0]
    priors = replace(model.priors, edges=edges, hierarchical=hierarchical)
    return bridge.fit(model, priors=priors, sampler=sampler, draws=DRAWS[sampler], **options)


def bias(name, hierarchical=True):
    return HIERARCHICAL_BIAS * (hierarchical and MODELS[name].q > 1)


@pytest.mark.parametrize("hierarchical", [True, False])
@pytest.mark.parametrize("sampler", DRAWS)
def test_all_64_gaussian_graphs(sampler, hierarchical):
    exact, fitted = solved("gaussian")[1], fit("gaussian", sampler, hierarchical=hierarchical)
    drawn = (fitted.posterior.weight_draws.toarray() != 0) @ 2 ** np.arange(5, -1, -1)
    shares, error = chain_mean(drawn[:, None] == np.arange(64))
    truth, truth_error = mean_and_error(exact.posterior(1, hierarchical))
    error = np.maximum(error, np.sqrt(truth / len(drawn)))  # a graph that was never drawn has no batch error
    assert_within(shares, truth, np.hypot(error, truth_error), bias("gaussian", hierarchical))
    edges, columns = fitted.edges(), exact.edges(1, hierarchical)
    assert_matches_oracle(edges, columns, bias("gaussian", hierarchical))
    implied_prior = expit(logit(edges.inclusion) - edges.log_bayes_factor)
    assert_within(implied_prior, columns["prior"].mean(), 0.003)


@pytest.mark.parametrize(
    ("name", "sampler"),
    [(name, sampler) for name in list(MODELS)[1:] for sampler in DRAWS if sampler != "gibbs" or not MODELS[name].p],
)
def test_every_kind_of_model(name, sampler):
    assert_matches_oracle(fit(name, sampler).edges(), solved(name)[1].edges(1, True), bias(name))


@pytest.mark.parametrize("sampler", ["nuts", "metropolis"])
def test_a_mixed_model_under_the_joint_prior(sampler):
    assert_matches_oracle(fit("mixed", sampler, hierarchical=False).edges(), solved("mixed")[1].edges(1, False))


@pytest.mark.parametrize("sampler", ["nuts", "metropolis"])
@pytest.mark.parametrize("name", ["ordinal", "blume-capel-raw", "mixed"])
def test_the_simulated_normaliser(name, sampler):
    fitted = fit(name, sampler, normaliser="simulated")
    assert "simulated" in fitted.run.reason
    edges, exact = fitted.edges(), solved(name)[1].edges(1, True)
    errors = np.abs(edges.inclusion - exact["inclusion"].mean(axis=0))
    assert errors.mean() < 0.015
    assert_matches_oracle(edges, exact, HIERARCHICAL_BIAS)


@pytest.mark.parametrize("sampler", ["nuts", "metropolis"])
@pytest.mark.parametrize(
    ("name", "count", "hierarchical"),
    [("gaussian", 2, True), ("gaussian", 4, False), ("ordinal", 1, True), ("ordinal", 5, True), ("mixed", 3, True)],
)
def test_a_fixed_count_of_edges(name, count, hierarchical, sampler):
    exact, fitted = solved(name)[1], fit(name, sampler, ew.FixedCount(count), hierarchical)
    assert (np.count_nonzero(fitted.posterior.weight_draws.toarray(), axis=1) == count).all()
    assert fitted.edges().inclusion.sum() == pytest.approx(count)
    columns = exact.edges(exact.graphs.sum(axis=1) == count, hierarchical)
    assert_matches_oracle(fitted.edges(), columns, bias(name, hierarchical))


@pytest.mark.parametrize(("name", "sampler"), [("gaussian", "gibbs"), ("ordinal", "nuts"), ("mixed", "metropolis")])
def test_a_learned_edge_probability(name, sampler):
    exact = solved(name)[1]
    counts = exact.graphs.sum(axis=1)
    columns = exact.edges(beta(2 + counts, 3 + 6 - counts), True)
    assert_matches_oracle(fit(name, sampler, ew.BetaBernoulli(2, 3)).edges(), columns, bias(name))


@pytest.mark.parametrize("sampler", DRAWS)
def test_a_fixed_graph(sampler):
    (model, exact), cycle = solved("gaussian"), [1, 0, 1, 1, 0, 1]
    edges = fit("gaussian", sampler, graph=bridge.named_edges(model, cycle)).edges()
    weight, error = mean_and_error(exact.edges((exact.graphs == cycle).all(axis=1), True)["weight"])
    assert edges.inclusion.tolist() == cycle
    assert_within(edges.weight, weight, np.hypot(weight_error(edges), error))
