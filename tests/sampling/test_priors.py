"""With no data, every sampler must give back the prior that was stated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from oracles import bridge
from oracles.agreement import HIERARCHICAL_BIAS, assert_within, chain_mean, inclusion_error
from oracles.enumeration import all_graphs, mean_and_error, normalisers
from oracles.model import Model
from oracles.simulation import acceptance, propose
from scipy import stats

import edgewise as ew
from edgewise.sampling.run import runner

SAMPLERS = ("gibbs", "nuts", "metropolis")
PRIORS = {
    "default": ew.Priors(),
    "cauchy": ew.Priors(ew.Cauchy(0.5), ew.Normal(2.0), ew.Normal(0.5)),
    "beta-prime": ew.Priors(ew.BetaPrime(2, 1), ew.BetaPrime(1, 3), ew.BetaPrime(1, 2), ew.Exponential(rate=0.5)),
    "gamma-3": ew.Priors(diagonal=ew.Gamma(3.0, eta=2.0)),
    "gamma-half": ew.Priors(diagonal=ew.Gamma(0.5), tilt=1.0),
    "eta-5-untilted": ew.Priors(diagonal=ew.Exponential(eta=5.0), tilt=0),
}
MIXED = Model((2, 4), 3, baselines={1: 1})
EDGE_PRIORS = {
    "bernoulli": (ew.Bernoulli(0.2), 0.2),
    "beta-bernoulli": (ew.BetaBernoulli(2, 3), 0.4),
    "fixed-count": (ew.FixedCount(3), 0.3),
    # Two variables share one of k equally weighted blocks with probability 2 / (k + 1), whose mean is 2 / e.
    "blocks": (ew.StochasticBlock(within_a=3, between_b=3), 2 / np.e * 0.75 + (1 - 2 / np.e) * 0.25),
}


def statistic(fitted, name):
    return np.concatenate([chain.draws.statistic(name) for chain in fitted.run.chains])


def density(fitted):
    """The share of pairs that are edges, and its error."""
    return chain_mean(np.concatenate([chain.draws.counts for chain in fitted.run.chains]) / len(fitted.edges()))


def assert_follows(draws, quartiles, error=0.0):
    """`quartiles` holds the three of the law that each column of `draws` should follow."""
    shares, own_error = chain_mean(draws[:, None] < quartiles)
    assert_within(shares.T, [0.25, 0.5, 0.75], np.hypot(own_error.T, error))


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(
    ("model", "sampler"),
    [(Model(q=3), "gibbs"), (Model(q=3), "nuts"), (MIXED, "metropolis"), (MIXED, "nuts")],
    ids=["gaussian-gibbs", "gaussian-nuts", "mixed-metropolis", "mixed-nuts"],
)
def test_every_parameter_follows_its_prior(model, sampler, name, rng):
    model = replace(model, priors=PRIORS[name])
    graph = np.arange(model.pairs) != model.pairs - 2  # the continuous variables form a chain
    vectors = propose(model, 60_000, rng) * model.active(graph)
    exact = model.network(vectors[rng.random(len(vectors)) < acceptance(model, vectors)]).parameters
    # A Cauchy's tails hold NUTS for long, and shorter batches would understate the error.
    draws = 5000 if sampler == "metropolis" or (sampler, name) == ("nuts", "cauchy") else 1000
    fitted = bridge.fit(model, graph=bridge.named_edges(model, graph), sampler=sampler, draws=draws)
    drawn, moves = bridge.drawn_networks(fitted, 2000).parameters, exact.any(axis=0)
    assert not drawn[:, ~moves].any()
    assert_follows(drawn[:, moves], np.quantile(exact[:, moves], [0.25, 0.5, 0.75], axis=0), 0.5 / len(exact) ** 0.5)


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize(("q", "sampler"), [(2, "gibbs"), (5, "gibbs"), (20, "gibbs"), (2, "nuts"), (5, "metropolis")])
def test_the_hierarchical_prior_keeps_its_edge_probability(q, sampler, name):
    fitted = bridge.fit(Model(q=q, priors=PRIORS[name]), sampler=sampler, chains=1, draws=40_000 // q**2 + 400)
    share, error = density(fitted)
    assert_within(share, 0.5, error, HIERARCHICAL_BIAS)


@pytest.mark.parametrize("hierarchical", [True, False])
@pytest.mark.parametrize("name", EDGE_PRIORS)
@pytest.mark.parametrize(
    ("model", "sampler"),
    [(Model(q=5), "gibbs"), (Model((2, 3, 2, 2, 3)), "nuts"), (MIXED, "metropolis")],
    ids=["gaussian", "ordinal", "mixed"],
)
def test_every_edge_prior_comes_back_with_bayes_factors_of_one(model, sampler, name, hierarchical):
    edges, probability = EDGE_PRIORS[name]
    model = replace(model, priors=ew.Priors(edges=edges, hierarchical=hierarchical))
    if name == "blocks" and model.q and not hierarchical:
        with pytest.raises(ew.DataError, match="hierarchical=True"):
            bridge.fit(model)
        return
    table = bridge.fit(model, sampler="auto" if name == "fixed-count" else sampler, draws=2500).edges()
    if hierarchical or not model.q:
        assert_within(table.inclusion, probability, inclusion_error(table), HIERARCHICAL_BIAS * (model.q > 0))
    gaps = table.log_bayes_factor * table.inclusion * (1 - table.inclusion)  # as a probability
    assert_within(gaps, 0, inclusion_error(table), HIERARCHICAL_BIAS)


@pytest.mark.parametrize(
    ("model", "sampler"), [(Model(q=4), "gibbs"), (Model((2, 2, 3, 2)), "nuts"), (Model((2, 3), 2), "metropolis")]
)
def test_edges_are_independent(model, sampler):
    """At even odds, flips that are always accepted would keep every pair in step."""
    counts = np.concatenate([chain.draws.counts for chain in bridge.fit(model, sampler=sampler, draws=2000).run.chains])
    shares, error = chain_mean(counts[:, None] == np.arange(7))
    assert_within(shares, stats.binom.pmf(range(7), 6, 0.5), error, HIERARCHICAL_BIAS * (model.q > 0))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_joint_prior_is_sparser_by_its_normalisers(sampler, rng):
    model = Model(q=4, priors=ew.Priors(hierarchical=False))
    masses = normalisers(model, rng, draws=300)
    truth, truth_error = mean_and_error(masses @ all_graphs(6).mean(axis=1) / masses.sum(axis=1))
    share, error = density(bridge.fit(model, sampler=sampler, draws=2000))
    assert truth < 0.45
    assert_within(share, truth, np.hypot(error, truth_error))


@pytest.mark.parametrize("hierarchical", [True, False])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_labelled_matrix_gives_each_pair_its_own_probability(sampler, hierarchical):
    names, stated = ["y2", "y0", "y3", "y1"], np.zeros((4, 4))
    stated[np.triu_indices(4, 1)] = [0, 1, 0.1, 0.9, 0.5, 0.3]
    matrix = pd.DataFrame(stated + stated.T, names, names)
    priors = ew.Priors(edges=ew.Bernoulli(matrix), hierarchical=hierarchical)
    table = bridge.fit(Model(q=4, priors=priors), sampler=sampler, draws=2500).edges()
    wanted = np.array([matrix.at[source, target] for source, target in zip(table.source, table.target, strict=True)])
    fixed, free = table[wanted % 1 == 0], table[wanted % 1 != 0]
    assert fixed.inclusion.tolist() == wanted[fixed.index].tolist()
    assert fixed.log_bayes_factor.isna().all()
    gaps = free.log_bayes_factor * free.inclusion * (1 - free.inclusion)
    assert_within(gaps, 0, inclusion_error(free), HIERARCHICAL_BIAS)
    if hierarchical:
        assert_within(free.inclusion, wanted[free.index], inclusion_error(free), HIERARCHICAL_BIAS)


@pytest.mark.parametrize("hierarchical", [True, False])
@pytest.mark.parametrize(("model", "sampler"), [(Model(q=6), "gibbs"), (Model(q=6), "nuts"), (MIXED, "metropolis")])
def test_a_learned_probability_keeps_its_beta_law(model, sampler, hierarchical):
    priors = ew.Priors(edges=ew.BetaBernoulli(2, 3), hierarchical=hierarchical)
    drawn = statistic(bridge.fit(model, priors=priors, sampler=sampler, draws=2500), "edge_probability")
    shares, error = chain_mean(drawn[:, None] < stats.beta.ppf([0.1, 0.5, 0.9], 2, 3))
    assert_within(shares, [0.1, 0.5, 0.9], error, HIERARCHICAL_BIAS)


def test_without_its_correction_the_joint_prior_loses_that_law(monkeypatch):
    monkeypatch.setattr(runner, "log_correction", lambda spec: np.zeros(0))
    priors = ew.Priors(edges=ew.BetaBernoulli(2, 3), hierarchical=False)
    drawn = statistic(bridge.fit(Model(q=6), priors=priors, draws=2500), "edge_probability")
    assert np.mean(drawn < stats.beta.median(2, 3)) > 0.65


@pytest.mark.parametrize(("rate", "concentration"), [(1.0, 1.0), (3.0, 0.5)])
@pytest.mark.parametrize("model", [Model(q=6), Model((2,) * 6)], ids=["gaussian", "binary"])
def test_the_number_of_blocks_keeps_its_law(model, rate, concentration, rng):
    totals = 1 + rng.poisson(rate, 10_000)
    occupied = [np.count_nonzero(rng.multinomial(6, rng.dirichlet([concentration] * total))) for total in totals]
    priors = ew.Priors(edges=ew.StochasticBlock(rate=rate, concentration=concentration))
    fitted = bridge.fit(model, priors=priors, draws=4000)
    drawn = np.concatenate([chain.draws.labels.max(axis=1) + 1 for chain in fitted.run.chains])
    shares, error = chain_mean(drawn[:, None] == [1, 2, 3])
    truth, truth_error = chain_mean(np.array(occupied)[:, None] == [1, 2, 3])
    assert_within(shares, truth, np.hypot(error, truth_error))
    clusters = fitted.clusters()
    assert_within(clusters.blocks.iloc[:4], stats.poisson.pmf(range(4), rate), error.max())
    assert_within(clusters.log_bayes_factor, 0, error[0] / (shares[0] * (1 - np.exp(-rate))))
