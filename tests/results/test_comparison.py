"""`compare`, against a sum over every way to share the weights, and on groups whose differences are known."""

from dataclasses import replace
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import bridge
from oracles.agreement import assert_matches_oracle, assert_same_posterior, assert_within, inclusion_error
from oracles.enumeration import mean_and_error
from oracles.model import Model
from oracles.partitions import Partitioned, compared_without_data, enumerate_structures
from oracles.simulation import chain, planted, simulate
from scipy.special import beta, expit, logit

import edgewise as ew
from edgewise.api.functions import DEFAULT_DIFFERENCES
from edgewise.sampling.graph_prior import empty_graph

SIX = {"ordinal": Model((2, 3, 4, 3, 2, 3)), "gaussian": Model(q=6), "mixed": Model((2, 3, 4), 3)}


def groups(model, rng, weights, rows):
    """Chains with one weight throughout, which each group has of its own."""
    networks = [chain(model.categories, model.q, weight) for weight in weights]
    return replace(model, samples=tuple(simulate(*own, rng) for own in zip(networks, rows, strict=True)))


def prior_of(table):
    return expit(logit(table.inclusion) - table.log_bayes_factor)


def assert_comparison_matches(comparison, exact, stated):
    table = comparison.differences()
    last = table[table.contrast == f"{comparison.groups[-1]} - {comparison.groups[0]}"]
    for quantity, own in [(-1, last), *enumerate(comparison.group(name).edges() for name in comparison.groups)]:
        columns = exact.edges(stated, quantity)
        is_open = columns["prior"] > 0
        assert (own.inclusion[~is_open] == 0).all()
        own, columns = own[is_open], {name: values[..., is_open] for name, values in columns.items()}
        assert_matches_oracle(own, columns)
        # A count has half a draw added to each side, which moves the odds a little.
        assert_within(
            prior_of(own).where(own.inclusion.between(0.02, 0.98), columns["prior"]), columns["prior"], 0, 0.003
        )


def assert_overall_factor_matches(comparison, exact, stated, monkeypatch):
    """`stated` is the prior of each structure. Stated odds are scaled by a factor that is uniform from 0 to 1."""
    if comparison.run.spec.stated_probabilities is not None:
        scaled = stated * (np.arange(0.5, 1000)[:, None] / 1000) ** exact.differs.sum(axis=1)
        stated = np.mean(scaled / (scaled @ np.exp(exact.log_patterns))[:, None], axis=0)
    truth, error = mean_and_error(exact.log_any_difference(stated))
    # The integral over handicaps has an SD of 0.2 over seeds, and a count of 200 visits a smaller one.
    assert_within(comparison.log_bayes_factor, truth, np.hypot(error, 0.2))
    if comparison.run.spec.stated_probabilities is None:
        monkeypatch.setattr(empty_graph, "ENOUGH_VISITS", np.inf)
        assert_within(empty_graph.log_any_difference(comparison.run), truth, np.hypot(error, 0.2))


@pytest.mark.parametrize("model", [Partitioned((2, 3, 2)), Partitioned(q=3), Partitioned((3,), 2)], ids=list(SIX))
def test_two_tiny_groups_match_enumeration(model, rng, monkeypatch):
    model = groups(model, rng, (0.2, -0.1), (70, 30))
    exact, names = enumerate_structures(model, (0, 2), rng), list(bridge.types(model))
    priors = ew.Priors(edges=pd.DataFrame([[0, 0.5, 0], [0.5, 0, 0.2], [0, 0.2, 0]], names, names))
    stated = np.where(exact.differs, [0.5, 0, 0.2], [0.5, 1, 0.8]).prod(axis=1)
    assert_comparison_matches(bridge.fit(model, draws=4000, priors=priors, sampler="metropolis"), exact, stated)
    comparison = bridge.fit(model, draws=2000, priors=priors)
    assert_comparison_matches(comparison, exact, stated)
    assert_overall_factor_matches(comparison, exact, stated, monkeypatch)


def test_priors_that_tie_the_pairs_together_match_enumeration(rng, monkeypatch):
    model = groups(Partitioned(q=3, differences=ew.Cauchy(0.7)), rng, (0.2, -0.1), (30, 60))
    exact = enumerate_structures(model, range(3), rng)
    counts = exact.differs.sum(axis=1)
    learned = bridge.fit(model, draws=2000, priors=ew.Priors(edges=ew.BetaBernoulli(1, 2)))
    assert_comparison_matches(learned, exact, beta(1 + counts, 5 - counts))
    assert_overall_factor_matches(learned, exact, beta(1 + counts, 5 - counts), monkeypatch)
    assert_comparison_matches(
        bridge.fit(model, draws=2000, priors=ew.Priors(edges=ew.FixedCount(1))), exact, counts == 1
    )


@pytest.mark.parametrize("model", [Partitioned((3, 2)), Partitioned(q=2)], ids=["ordinal", "gaussian"])
def test_four_tiny_groups_match_enumeration(model, rng, monkeypatch):
    model = groups(model, rng, (0.25, 0.25, 0, -0.1), (60, 30, 40, 20))
    exact, comparison = enumerate_structures(model, [0], rng), bridge.fit(model, draws=3000)
    assert_comparison_matches(comparison, exact, np.ones(len(exact.labels)))
    assert_overall_factor_matches(comparison, exact, np.ones(len(exact.labels)), monkeypatch)


def without_data(count, priors, draws):
    types = {"x": ew.Ordinal(range(2)), "n": ew.Nominal(["a", "b", "c"]), "y": "continuous", "z": "continuous"}
    return compared_without_data(types, count, draws, priors, ew.Normal(0.5), chains=4, shared_probability=0.2)


@pytest.mark.parametrize("count", [2, 5, 20])
def test_with_no_data_the_prior_comes_back(count):
    comparison = without_data(count, ew.Priors(edges=0.3), 1000)
    pairs, contrasts = comparison.departures(), comparison.contrasts
    differences = contrasts.contrast(count - 1, 0, contrasts.edge_tables(10, 0.95), 10, 0.95)
    assert_within(pairs.inclusion, 0.3, inclusion_error(pairs))
    for table in (differences, comparison.group(0).edges(), comparison.group(count - 1).edges()):
        assert_within(table.inclusion, prior_of(table), table.inclusion_mcse)
    # Two groups that differ do so by the slab. A spike and slab has kurtosis 3 / inclusion, whence the SD's error.
    last = differences[(differences.source == "y") & (differences.target == "z")]
    error = np.sqrt((3 / last.inclusion - 1) / 4 / last.ess)
    assert_within(last.weight_sd / (0.5 * 0.6**2 * np.sqrt(prior_of(last))), 1, error)


def test_with_no_data_the_block_model_finds_no_evidence_of_any_difference():
    comparison = without_data(2, ew.Priors(edges=ew.StochasticBlock(within_b=3, between_a=2)), 1000)
    visits = sum(np.count_nonzero(chain.draws.counts == 0) for chain in comparison.run.chains)
    assert_within(comparison.log_bayes_factor, 0, np.sqrt(5 / visits))  # about five visits come at a time


def test_renaming_and_reordering_groups_changes_only_signs(rng):
    data = bridge.frame(groups(SIX["mixed"], rng, (0.2, 0.05, 0.2), (150, 80, 80)))
    renamed = data.assign(group=data.group.map({"g0": "z", "g1": "a", "g2": "m"}))[::-1]
    first, second = (ew.compare(own, "group", draws=500, seed=1, **bridge.QUIETLY) for own in (data, renamed))
    assert (first.groups, second.groups) == (("g0", "g1", "g2"), ("a", "m", "z"))
    turned = second.differences().query("contrast == 'z - a'").assign(weight=lambda table: -table.weight)
    assert_same_posterior(first.differences().query("contrast == 'g1 - g0'"), turned)
    assert_same_posterior(first.group("g0").edges(), second.group("z").edges())


@pytest.fixture(scope="module")
def six_groups():
    """On x0 – y0 one group has the opposite sign. On y0 – y1 two lack the edge. On y1 – y2 one alone has it."""
    rng, samples = np.random.default_rng(0), []
    for group in range(6):
        edges = {
            (0, 1): -0.25 if group == 2 else 0.25,
            (1, 2): 0.2 * (group < 4),
            (2, 3): 0.25 * (group == 1),
            (0, 3): 0.2,
        }
        samples.append(simulate(planted((3,), 3, edges), 1500, rng))
    return bridge.fit(Model((3,), 3, tuple(samples)), draws=200)


def test_the_groups_that_depart_are_named(six_groups):
    named = six_groups.departures().query("verdict == 'different'")
    assert named[["source", "target", "groups", "reading"]].to_numpy().tolist() == [
        ["x0", "y0", "g2", "of the opposite sign in g2"],
        ["y0", "y1", "g4, g5", "absent in g4, g5"],
        ["y1", "y2", "g1", "present only in g1"],
    ]
    assert six_groups.log_bayes_factor == empty_graph.LOG_FACTOR_BOUND and six_groups.contrasts.is_bound


def test_only_groups_with_unequal_weights_are_different(six_groups):
    table = six_groups.differences().query("source == 'y0' and target == 'y1'").set_index("contrast")
    apart = [f"g{later} - g{earlier}" for earlier in range(4) for later in (4, 5)]
    assert len(table) == comb(6, 2) and table.index[table.verdict == "different"].tolist() == apart
    assert_within(table.standardized[apart], -0.4, 2 * table.weight_sd[apart])


def test_each_group_has_a_network_with_verdicts(six_groups):
    present = {
        name: {tuple(pair) for pair in six_groups.group(name).edges().query("verdict == 'present'").to_numpy()[:, :2]}
        for name in ("g1", "g5")
    }
    assert present["g5"] == {("x0", "y0"), ("x0", "y2")}
    assert present["g1"] == present["g5"] | {("y0", "y1"), ("y1", "y2")}
    group = six_groups.group("g1")
    precision, partial = group.precision(), group.partial_correlations()
    assert partial.loc["y1", "y2"] == pytest.approx(group.matrix("standardized").loc["y1", "y2"])
    assert partial.loc["y1", "y2"] == pytest.approx(-precision.iloc[1, 2] / np.sqrt(np.diag(precision)[1:].prod()))


def test_every_difference_is_that_of_the_groups_own_figures(rng):
    data = bridge.frame(groups(SIX["mixed"], rng, (0.2, 0.05, -0.1), (300, 100, 100)))
    data.loc[::7, "y1"] = data.loc[::9, "x0"] = np.nan
    data["y2"] += data.y0 * (data.group == "g1")
    comparison = ew.compare(data, "group", types={"x2": "nominal"}, draws=100, seed=1, **bridge.QUIETLY)
    earlier, later = comparison.group("g0"), comparison.group("g2")
    differences, strength, main = (
        table[table.contrast == "g2 - g0"]
        for table in (comparison.differences(), comparison.strength(), comparison.main_differences())
    )
    for column in ("weight", "standardized"):
        assert_allclose(differences[column], later.edges()[column] - earlier.edges()[column])
    drawn = comparison.to_datatree().posterior["difference"].sel(contrast="g2 - g0").mean(["chain", "draw"])
    assert_allclose(differences.weight, drawn, atol=1e-12)
    assert_allclose(strength.difference, (later.nodes().strength - earlier.nodes().strength).sum() / 2)
    assert_allclose(
        main.difference, later.nodes(main_effects=True).estimate - earlier.nodes(main_effects=True).estimate
    )
    assert strength.reading.item().endswith("weaker in g2")


def test_a_covariate_may_act_otherwise_in_each_group(rng):
    data = bridge.frame(groups(Model(q=3), rng, (0.15,) * 3, (500,) * 3)).assign(age=rng.normal(size=1500))
    data[["y0", "y2"]] += (data.age * data.group.map({"g0": 1, "g1": -1, "g2": 0})).to_numpy()[:, None]
    comparison = ew.compare(data, "group", adjust=["age"], draws=200, seed=1, **bridge.QUIETLY)
    assert len(comparison.departures()) == 3 and not comparison.departures().verdict.eq("different").any()
    assert comparison.log_bayes_factor < 0


@pytest.mark.parametrize("kind", SIX)
def test_groups_that_differ_only_in_level_and_scale_are_the_same(kind, rng):
    model = SIX[kind]
    network = chain(model.categories, model.q, 0.15)
    raised = replace(
        network, thresholds=[0.5 * np.arange(count) for count in model.categories], means=network.means + 0.3
    )
    other = simulate(raised, 1500, rng)
    other[:, model.p :] = other[:, model.p :] * rng.uniform(0.2, 20, model.q) + 100
    samples = simulate(network, 1500, rng), other
    comparison = bridge.fit(replace(model, samples=samples, differences=DEFAULT_DIFFERENCES), draws=300)
    table = comparison.differences()
    assert not table.verdict.eq("different").any()
    # A slab of about 0.6 against an error of √(2 / 1500), and the median of fifteen z² / 2, which is 0.23 ± 0.14.
    assert_within(table.log_bayes_factor.median(), 0.23 - np.log(0.6 / np.sqrt(2 / 1500)), 0.14)
    assert comparison.log_bayes_factor < 0


@pytest.mark.parametrize(("size", "count", "draws"), [(24, 2, 100), (4, 15, 6000)])
def test_small_groups_from_one_population_are_not_said_to_differ(size, count, draws, rng):
    """Of the 15 groups the log factor is −0.9. It has an SD of 0.45 between seeds at 1,000 draws, so 0.18 at these."""
    comparison = bridge.fit(groups(Model(q=size), rng, [0.1] * count, [50] * count), draws=draws, chains=2)
    assert comparison.log_bayes_factor < 0


@pytest.mark.parametrize("kind", SIX)
def test_9000_rows_against_50(kind, rng):
    model = SIX[kind]
    comparison = bridge.fit(groups(model, rng, (0.15, 0.15), (9000, 50)))
    assert comparison.problems == []
    assert not comparison.differences().verdict.eq("different").any()
    large = comparison.group("g0").edges()  # the network's precision diagonal is 1, so its weights are as shared
    assert_within(large.weight, chain(model.categories, model.q, 0.15).edge_weights, large.weight_sd, 1e-4)


def test_one_plain_difference_among_many_equal_pairs_shows_that_the_networks_differ(rng):
    samples = [simulate(planted((), 15, {(0, 1): weight}), 800, rng) for weight in (0, 0.17)]
    comparison = bridge.fit(Model(q=15, samples=tuple(samples), differences=DEFAULT_DIFFERENCES), draws=100, chains=2)
    assert comparison.differences().verdict[0] == "different" and comparison.log_bayes_factor > np.log(10)


def test_many_pairs_lower_the_default_priors(rng, tmp_path):
    data = bridge.frame(groups(Model(q=60), rng, (0.2, 0.2), (400, 100)))
    ew.compare(data, "group", chains=1, warmup=10, draws=10, seed=1).save(tmp_path / "wide.nc")
    comparison = ew.load(tmp_path / "wide.nc")
    spec = comparison.run.spec
    assert (spec.priors.edges.probability, spec.shared_probability) == (0.064, 0.095)  # 3.75 and √500 / 4 neighbours
    assert any("each difference's prior probability is 0.064" in note for note in comparison.notes)


def test_a_difference_in_level_is_as_uncertain_as_it_is_variable_between_samples():
    """The others explain most of each item, so the groups' own means move its thresholds more than anything else."""
    samples, rng = 40, np.random.default_rng(0)
    tables = []
    for seed in range(samples):
        scores = 2 * rng.standard_normal((800, 1)) + rng.standard_normal((800, 4))
        data = pd.DataFrame(np.digitize(scores, [-1, 1])).add_prefix("x").assign(group=np.arange(800) % 2)
        tables.append(ew.compare(data, "group", chains=1, warmup=60, draws=150, seed=seed).main_differences())
    steepest = pd.concat(tables).query("parameter == 'threshold 2'")
    # The four items of a sample share their errors, so only the samples count as independent.
    assert np.mean((steepest.difference / steepest.sd) ** 2) == pytest.approx(1, abs=3 * np.sqrt(2 / samples))
