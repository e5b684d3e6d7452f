"""`compare`, against a sum over every pattern of differences and on groups whose differences are known."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import bridge
from oracles.agreement import assert_matches_oracle, assert_same_posterior, assert_within
from oracles.enumeration import enumerate_graphs, mean_and_error
from oracles.model import Model
from oracles.simulation import chain, simulate
from scipy.special import beta, expit, logit

import edgewise as ew
from edgewise.api.arguments import make_settings, make_spec
from edgewise.data.load import empty_table
from edgewise.sampling.run.runner import RunOptions, sample

KINDS = {"ordinal": Model((2, 3, 2)), "gaussian": Model(q=3), "mixed": Model((3,), 2)}
SIX = {"ordinal": Model((2, 3, 4, 3, 2, 3)), "gaussian": Model(q=6), "mixed": Model((2, 3, 4), 3)}


def groups(model, rng, weights, rows):
    """Chains with one weight throughout, which each group has of its own."""
    networks = [chain(model.categories, model.q, weight) for weight in weights]
    return replace(model, samples=tuple(simulate(*own, rng) for own in zip(networks, rows, strict=True)))


def assert_comparison_matches(comparison, model, exact, stated, rng):
    table, columns = comparison.differences(), exact.edges(stated, False)
    table = table[table.contrast == f"{comparison.groups[-1]} - {comparison.groups[0]}"]
    assert_matches_oracle(table, columns)
    prior, error = mean_and_error(columns["prior"])
    assert_within(expit(logit(table.inclusion) - table.log_bayes_factor), prior, np.hypot(error, 0.003))
    factors = exact.log_any_difference(model, stated, rng)
    truth, error = mean_and_error(-np.log(np.exp(-factors).mean(axis=1)))
    error = np.hypot(error, factors.mean(axis=0).std() * (1 / 4 + 1 / 8) ** 0.5)  # each side draws a few networks
    # "No difference" is counted where it was drawn 200 times. Elsewhere it is integrated, with an SD of 0.4 over seeds.
    visits = sum(np.count_nonzero(own.draws.counts == 0) for own in comparison.run.chains)
    assert_within(comparison.log_bayes_factor, truth, np.hypot(error, 200**-0.5 if visits >= 200 else 0.4))


@pytest.mark.parametrize("second_weight", [0.15, -0.25], ids=["alike", "unlike"])
@pytest.mark.parametrize("kind", KINDS)
def test_two_tiny_groups_match_enumeration(kind, second_weight, rng):
    model = groups(KINDS[kind], rng, (0.15, second_weight), (70, 30))
    exact = enumerate_graphs(model, rng)
    assert_comparison_matches(bridge.fit(model, draws=2000), model, exact, 1, rng)
    assert_comparison_matches(bridge.fit(model, draws=5000, sampler="metropolis"), model, exact, 1, rng)
    counts, priors = exact.graphs.sum(axis=1), ew.Priors(edges=ew.BetaBernoulli(1, 2))
    learned = bridge.fit(model, draws=2000, priors=priors)
    assert_comparison_matches(learned, model, exact, beta(1 + counts, 5 - counts), rng)


@pytest.mark.parametrize("kind", ["ordinal", "gaussian"])
def test_three_tiny_groups_match_enumeration(kind, rng):
    model = groups(KINDS[kind], rng, (0.2, 0.2, -0.1), (60, 30, 40))
    assert_comparison_matches(bridge.fit(model, draws=2000), model, enumerate_graphs(model, rng, draws=600), 1, rng)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_with_no_data_the_prior_comes_back(kind, count):
    tables, names = [empty_table(bridge.types(KINDS[kind]))] * count, tuple("abc"[:count])
    spec = make_spec(tables, ew.Priors(edges=0.3), True, differences=ew.Normal(0.5), groups=names)
    settings = make_settings(spec, "auto", "auto", "auto", chains=4, warmup=None, seed=1)
    table = ew.Comparison(sample(spec, settings, 1000, RunOptions(jobs=1, progress=False))).differences()
    gaps = table.log_bayes_factor * table.inclusion * (1 - table.inclusion)
    assert_within(gaps, 0, np.hypot(table.inclusion_mcse, 0.003))
    uncut = table[table.source.str.startswith("x")]  # positive definiteness does not reach these pairs
    if len(uncut):
        assert_within(uncut.inclusion, 0.3, uncut.inclusion_mcse, 1e-3)
        # A spike and slab of these proportions has kurtosis 10, so an SD has a relative error of 1.5 / √draws.
        assert_within(uncut.weight_sd / (0.5 * 0.3**0.5), 1, 1.5 / np.sqrt(uncut.ess))


def test_renaming_and_reordering_groups_changes_only_signs(rng):
    data = bridge.frame(groups(SIX["mixed"], rng, (0.2, 0.05), (150, 80)))
    renamed = data.assign(group=data.group.map({"g0": "z", "g1": "a"}))[::-1]
    first, second = (ew.compare(own, "group", draws=1000, seed=1, **bridge.QUIETLY) for own in (data, renamed))
    assert (first.groups, second.groups) == (("g0", "g1"), ("a", "z"))
    assert_same_posterior(first.differences(), second.differences().assign(weight=lambda table: -table.weight))
    assert_same_posterior(first.group("g0").edges(), second.group("z").edges())


def test_among_three_groups_the_odd_one_is_found(rng):
    comparison = bridge.fit(groups(KINDS["mixed"], rng, (0.2, -0.2, 0.2), (500, 500, 500)), draws=300)
    table = comparison.differences().set_index(["source", "target", "contrast"]).sort_index()
    assert table.verdict["x0", "y0"].eq("different").all()
    assert not table.verdict["x0", "y1"].eq("different").any()
    weights = table.loc[[("x0", "y0", contrast) for contrast in ("g1 - g0", "g2 - g0", "g2 - g1")]]
    assert_within(weights.weight, [-0.4, 0, 0.4], weights.weight_sd)


@pytest.mark.parametrize("kind", SIX)
def test_groups_that_differ_only_in_level_and_scale_are_the_same(kind, rng):
    model = SIX[kind]
    network = chain(model.categories, model.q, 0.15)
    raised = replace(
        network, thresholds=[0.5 * np.arange(count) for count in model.categories], means=network.means + 0.3
    )
    other = simulate(raised, 1500, rng)
    other[:, model.p :] = other[:, model.p :] * rng.uniform(0.2, 20, model.q) + 100
    comparison = bridge.fit(replace(model, samples=(simulate(network, 1500, rng), other)), draws=300)
    verdicts = comparison.differences().verdict
    assert not verdicts.eq("different").any()
    assert verdicts.eq("same").mean() > 0.5
    assert comparison.log_bayes_factor < 0


def test_small_groups_of_many_continuous_variables_are_not_said_to_differ(rng):
    comparison = bridge.fit(groups(Model(q=24), rng, (0.1, 0.1), (50, 50)), draws=100)
    assert comparison.log_bayes_factor < 0


@pytest.mark.parametrize("kind", SIX)
def test_9000_rows_against_50(kind, rng):
    comparison = bridge.fit(groups(SIX[kind], rng, (0.15, 0.15), (9000, 50)), draws=500)
    assert comparison.problems == []
    assert not comparison.differences().verdict.eq("different").any()
    large = comparison.group("g0")
    truth = bridge.in_scores_of(large, chain(SIX[kind].categories, SIX[kind].q, 0.15)).edge_weights
    assert_within(large.edges().weight, truth, large.edges().weight_sd)
