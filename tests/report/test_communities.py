from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from planted import fit_of, large_fit
from small_networks import mixed_fit

import edgewise as ew
from edgewise.cli.communities import read_communities
from edgewise.results.summaries.centrality import path_centralities
from edgewise.results.summaries.communities import _modularity


@pytest.fixture(scope="module")
def blocks():
    """Three blocks of four, a bridge between the first two, and two variables on their own."""
    adjacency = np.pad(np.kron(np.eye(3), np.ones((4, 4))), (0, 2))
    adjacency[3, 4] = 0.7
    return fit_of(adjacency)


def graph_of(fit, draw):
    posterior = fit.posterior
    sizes = np.abs(posterior.weight_draws[[draw]].toarray()[0] * posterior.standardizing)
    graph = nx.from_numpy_array(posterior.pairs.square(sizes))
    nx.set_edge_attributes(graph, {(s, t): 1 / size for s, t, size in graph.edges(data="weight")}, "distance")
    return graph


def test_planted_blocks_come_back_and_loners_belong_to_none(blocks):
    found = blocks.communities()
    assert found.partition.fillna(0).tolist() == [1] * 4 + [2] * 4 + [3] * 4 + [0] * 2
    assert (found.probability[:12] > 0.9).all() and found.probability[12:].isna().all()
    assert found.coclustering.loc["item0", "item1"] > 0.9 > 0.1 > found.coclustering.loc["item0", "item9"]
    assert "3 communities" in repr(found) and "In none: 2 variables" in repr(found)
    pd.testing.assert_frame_equal(blocks.nodes(found), blocks.nodes(found.partition.astype(float).to_dict()))


def test_twelve_communities_come_back():
    assert large_fit().communities().partition.tolist() == list(np.arange(135) % 12 + 1)


@pytest.mark.parametrize(
    "adjacency",
    [np.zeros((12, 12)), np.ones((8, 8)), nx.to_numpy_array(nx.gnp_random_graph(20, 0.2, seed=0))],
    ids=["no edges", "one factor", "random edges"],
)
def test_a_network_without_structure_has_no_communities(adjacency):
    found = fit_of(adjacency).communities()
    assert found.partition.isna().all() and found.probability.isna().all() and "No communities" in found.finding


def test_modularity_and_path_measures_are_those_of_networkx(blocks, rng):
    measures = path_centralities(blocks.posterior)
    for draw in range(0, 60, 7):
        graph, labels = graph_of(blocks, draw), rng.integers(3, size=14)
        closeness = nx.closeness_centrality(graph, distance="distance")
        np.testing.assert_allclose(measures["closeness"][draw], list(closeness.values()))
        betweenness = nx.betweenness_centrality(graph, weight="distance")
        np.testing.assert_allclose(measures["betweenness"][draw], list(betweenness.values()), atol=1e-12)
        *ends, sizes = zip(*graph.edges(data="weight"), strict=True)
        expected = nx.community.modularity(graph, [np.flatnonzero(labels == label) for label in set(labels)])
        assert _modularity(np.array(ends), np.array(sizes), labels) == pytest.approx(expected)


def test_bridges_join_two_communities_and_keep_their_signs():
    fit = mixed_fit()
    nodes = fit.nodes({"a": ["age", "mood"], "b": ["sleep", "pain"]}).set_index("variable")
    posterior, names = fit.posterior, list(nodes.index)
    draws = pd.DataFrame(posterior.weight_draws.toarray() * posterior.standardizing).set_axis(
        pd.MultiIndex.from_tuples(combinations(names, 2)), axis=1
    )
    influence = draws["age", "pain"] + draws["mood", "pain"]  # and not its edge to smokes, which is in none
    expected = [influence.mean(), *influence.quantile([0.025, 0.975])]
    np.testing.assert_allclose(nodes.filter(like="bridge_expected_influence").loc["pain"], expected)
    assert expected[2] < 0 and pd.isna(nodes.community["smokes"]) and nodes.bridge_strength["smokes"] == 0


def test_networkx_can_use_the_graph():
    graph = mixed_fit().to_networkx()
    assert graph.edges["age", "sleep"]["weight"] < 0
    length = nx.shortest_path_length(graph, "age", "sleep", weight="distance")
    assert length == pytest.approx(-1 / mixed_fit().matrix("standardized").loc["age", "sleep"])
    assert {"age", "sleep"} in nx.community.louvain_communities(graph, weight="strength", seed=0)


@pytest.mark.parametrize(
    "content",
    [
        b"variable,community\na,1\n07,1\n=b,2\n",
        b"a,1\n07,1\n=b,2\nc,\n",
        b"\xef\xbb\xbfItem; Scale\r\n a ;1\r\n07;1\r\n'=b;2\r\n;\r\n",
        b"variable\tlabel\tCommunity\na\tx\t1\n07\ty\t1\n=b\tz\t2\nc\tw\t\n",
    ],
)
def test_a_file_of_communities_is_read_however_it_was_saved(content, tmp_path):
    (tmp_path / "own.csv").write_bytes(content)
    assert read_communities(tmp_path / "own.csv", ["a", "07", "=b", "c"]).tolist() == ["1", "1", "2", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [("v,c\nagee,1\n", "Did you mean 'age'"), ("age,1\nage,2\n", "two communities"), ("v\nage\n", "two columns")],
)
def test_a_bad_file_of_communities_is_refused(text, message, tmp_path):
    (tmp_path / "own.csv").write_text(text)
    with pytest.raises(ew.DataError, match=message):
        read_communities(tmp_path / "own.csv", ["age", "mood"])
