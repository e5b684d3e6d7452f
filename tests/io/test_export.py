import networkx as nx
import numpy as np
import pytest
from running import CASES, mixed

import edgewise as ew


@pytest.fixture(scope="module")
def fit():
    data = mixed().rename(columns={"educ": "a/b", "age": "a – b"})
    types = {"selfLR": ew.BlumeCapel(4)}
    priors = ew.Priors(edges=ew.BetaBernoulli())
    return ew.fit(
        data, types=types, standardize=False, priors=priors, likelihood="tempered", draws=80, chains=2, seed=1
    )


@pytest.fixture(scope="module")
def comparison():
    return CASES["nuts comparison"](draws=80, chains=2, seed=1)


def test_the_draws_are_those_behind_the_tables(fit):
    posterior, edges = fit.to_datatree().posterior, fit.edges()
    assert posterior.weight.sizes == {"chain": 2, "draw": 80, "pair": 10}
    assert list(posterior.pair.values[:2]) == ["selfLR – 'a – b'", "selfLR – a/b"]
    np.testing.assert_allclose(
        posterior.weight.quantile([0.025, 0.975], ["chain", "draw"]).T, edges[["lower", "upper"]]
    )
    np.testing.assert_array_equal(posterior.indicator, posterior.weight != 0)
    np.testing.assert_array_equal(posterior.indicator.sum("pair"), [chain.draws.counts for chain in fit.run.chains])
    assert "a/b: 2" in posterior.category and list(posterior.blume_capel) == ["selfLR"]
    means = posterior["mean"].sel(continuous="a – b")
    assert abs(means.mean() - mixed().age.mean()) < 3 * means.std()


def test_a_comparison_has_each_group_and_their_difference(comparison):
    posterior = comparison.to_datatree().posterior
    ends = posterior.difference.sel(contrast="1 - 0").quantile([0.025, 0.975], ["chain", "draw"])
    np.testing.assert_allclose(ends.T, comparison.differences()[["lower", "upper"]])
    means = posterior.weight.sel(group="1").mean(["chain", "draw"])
    np.testing.assert_allclose(means, comparison.group(1).edges().weight)


@pytest.mark.filterwarnings("ignore")  # an indicator that never flips has no R-hat
def test_arviz_summarises_and_plots_them_as_they_are(fit, comparison, tmp_path):
    arviz = pytest.importorskip("arviz")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    for tree in (fit.to_datatree(), comparison.to_datatree()):
        summary = arviz.summary(tree)
        assert len(summary) == sum(variable[0, 0].size for variable in tree.posterior.data_vars.values())
        assert any("selfLR – income" in label for label in summary.index)
        arviz.plot_trace(tree, var_names=["weight"])
        arviz.plot_forest(tree, var_names=["weight"])
        arviz.plot_energy(tree)
        pyplot.close("all")
        tree.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")


def test_the_graph_keeps_every_variable_and_can_be_written(fit, tmp_path):
    edges = fit.edges().query("verdict == 'present'")
    nx.write_graphml(fit.to_networkx(), tmp_path / "graph.xml")
    graph, first = nx.read_graphml(tmp_path / "graph.xml"), edges.iloc[0]
    assert list(graph) == fit.posterior.names and graph.number_of_edges() == len(edges)
    assert graph.edges[first.source, first.target]["weight"] == first.weight
    assert graph.nodes["selfLR"]["type"] == "blume-capel"
