import numpy as np
import pandas as pd
import pytest
from small_networks import QUICK, by_column, joint, mixed_fit, mixed_rows

import edgewise as ew
from edgewise.results.predictive.simulation import simulate_network

COMMUNITIES = {"body": ["age", "sleep"], "mind": ["mood", "smokes", "pain"]}


@pytest.fixture(scope="module")
def chain():
    types = {"a": "continuous", "b": ew.Continuous(5, 10), "c": "continuous"}
    return simulate_network(types, {("a", "b"): 0.5, ("b", "c"): -0.3}, 3000, seed=1)


def standardized_draws(fit):
    sds = fit.posterior.conditional_sds[np.argsort(fit.posterior.table.order)]
    return np.array(
        [
            2 * by_column(fit.posterior, n) * np.outer(sds, sds) * (1 - np.eye(len(sds)))
            for n in fit.posterior.networks()
        ]
    )


def test_centralities_are_sums_over_each_draws_edges():
    fit = mixed_fit()
    nodes, draws = fit.nodes(COMMUNITIES, level=0.8), standardized_draws(fit)
    assert list(nodes.variable) == list(mixed_rows())
    assert list(nodes.type) == ["continuous", "ordinal", "binary", "continuous", "blume-capel"]
    crossing = nodes.community.to_numpy() != nodes.community.to_numpy()[:, None]
    terms = {"strength": abs(draws), "expected_influence": draws, "bridge_strength": abs(draws) * crossing}
    for measure, own in terms.items():
        expected = [own.sum(axis=2).mean(axis=0), *np.quantile(own.sum(axis=2), [0.1, 0.9], axis=0)]
        np.testing.assert_allclose(nodes[[measure, f"{measure}_lower", f"{measure}_upper"]].T, expected, atol=1e-12)
    pd.testing.assert_frame_equal(fit.nodes(nodes.set_index("variable").community, level=0.8), nodes)


def test_predictability_is_the_variance_explained_in_the_joint_density():
    fit = mixed_fit()
    states, chances = joint(fit.posterior, fit.posterior.mean_network, np.full(5, np.nan))
    for column, node in enumerate(fit.nodes().itertuples()):
        rest = np.unique(np.delete(states, column, axis=1), axis=0, return_inverse=True)[1]
        centred = states[:, column] - chances @ states[:, column]
        explained = (np.bincount(rest, chances * centred) ** 2 / np.bincount(rest, chances)).sum()
        assert node.predictability_lower < explained / (chances @ centred**2) < node.predictability_upper


@pytest.mark.parametrize("as_matrix", [False, True])
def test_gaussian_summaries_match_the_sample_when_rows_are_many(chain, as_matrix):
    given = {"data": chain.cov(), "n": len(chain)} if as_matrix else {"data": chain}
    fit = ew.fit(**given, graph="full", standardize=False, draws=500, **QUICK)
    precision = np.linalg.inv(chain.cov())
    scales, near = np.sqrt(np.outer(np.diag(precision), np.diag(precision))), 0.5 / np.sqrt(len(chain))  # half an SE
    np.testing.assert_allclose(fit.precision() / scales, precision / scales, atol=near)
    np.testing.assert_allclose(fit.partial_correlations(), 2 * np.eye(3) - precision / scales, atol=near)
    np.testing.assert_allclose(fit.nodes().predictability, 1 - 1 / np.diag(precision) / chain.var(), atol=near)
    if not as_matrix:
        effects = fit.nodes(main_effects=True).set_index(["variable", "parameter"])
        assert effects.estimate["b", "mean"] == pytest.approx(chain.b.mean(), abs=chain.b.sem() / 2)
        assert effects.sd["b", "mean"] == pytest.approx(chain.b.sem(), rel=4 / np.sqrt(2000))
        assert effects.estimate["b", "conditional sd"] == pytest.approx(precision[1, 1] ** -0.5, rel=near)


def test_matrices_of_a_mixed_fit_cover_its_continuous_variables():
    fit = mixed_fit()
    drawn = [-n.precision[0, 1] / np.sqrt(np.diag(n.precision).prod()) for n in fit.posterior.networks()]
    assert list(fit.precision()) == ["age", "sleep"]
    assert fit.partial_correlations().age.sleep == pytest.approx(np.mean(drawn))
    assert fit.precision().age.sleep == pytest.approx(-2 * fit.matrix().age.sleep)


def test_thresholds_are_log_odds_against_the_lowest_category():
    fit = mixed_fit()
    effects = fit.nodes(main_effects=True).set_index(["variable", "parameter"]).estimate
    centre = [np.nan if v.name == "smokes" else v.center for v in fit.posterior.variables]
    chances = joint(fit.posterior, fit.posterior.mean_network, np.array(centre))[1]
    assert effects["smokes", "threshold 1"] == pytest.approx(np.log(chances[1] / chances[0]))
    assert list(effects["mood"].index) == ["threshold mid", "threshold high"]
    assert effects["pain", "threshold 20"] == pytest.approx(effects["pain", "linear"] - effects["pain", "quadratic"])


def test_stronger_counts_draws():
    fit = mixed_fit()
    sizes = abs(standardized_draws(fit))
    assert fit.stronger("mood", "sleep") == np.mean(sizes[:, 1].sum(axis=1) > sizes[:, 3].sum(axis=1))
    assert fit.stronger(("sleep", "age"), ("mood", "pain")) == np.mean(sizes[:, 0, 3] > sizes[:, 1, 4])
    assert fit.stronger("mood", "smokes", "bridge_strength", communities=COMMUNITIES) == 1


def test_graphs_and_edge_counts_tally_the_draws():
    fit = mixed_fit()
    present = standardized_draws(fit) != 0
    graphs, counts = fit.graphs(top=1000), fit.edge_count()
    assert graphs.edges[0] == [("age", "sleep"), ("mood", "sleep"), ("mood", "pain"), ("smokes", "pain")]
    assert list(graphs.draws) == sorted(np.unique(present, axis=0, return_counts=True)[1], reverse=True)
    np.testing.assert_allclose(counts, graphs.groupby("size").probability.sum())
    assert counts @ counts.index == pytest.approx(present.sum() / 2 / len(present))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.nodes(COMMUNITIES | {"other": ["age"]}), "two communities"),
        (lambda fit: fit.nodes([1, 1, 2, 2, 2]), "maps each variable"),
        (lambda fit: fit.nodes(level=95), "probability"),
        (lambda fit: fit.stronger("mod", "age"), "Did you mean 'mood'"),
        (lambda fit: fit.stronger("mood", ("age", "sleep")), "not one of each"),
        (lambda fit: fit.stronger("mood", "age", "bridge_strength"), "needs communities"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(ew.DataError, match=message):
        call(mixed_fit())


def test_the_standardized_interval_of_a_strong_edge_is_that_of_its_partial_correlation(rng):
    """Fisher's z has an SD of 1 / √(n − 3), and a 2.5% quantile of 4,000 draws errs by about 0.05 of that."""
    rows = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 300))
    edge = ew.fit(rows, transform=False, likelihood="full", chains=1, draws=4000, seed=1).edges().iloc[0]
    lower, upper = np.arctanh([edge.standardized_lower, edge.standardized_upper]) * np.sqrt(297)
    assert upper - lower == pytest.approx(2 * 1.96, abs=4.5 * 0.05 * np.sqrt(2))
    assert edge.standardized_lower < edge.standardized < edge.standardized_upper
