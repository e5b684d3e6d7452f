from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from small_networks import EDGES, FITTED_TYPES, QUICK, joint, mixed_fit, mixed_rows

import edgewise as ew
from edgewise.model.network import network_of
from edgewise.results.predictive import generation
from edgewise.results.predictive.simulation import simulate_network


@pytest.mark.parametrize("most_enumerated", [1, 1000], ids=["gibbs", "enumeration"])
def test_rows_have_the_moments_of_the_joint_density(monkeypatch, rng, most_enumerated):
    posterior = mixed_fit().posterior  # first, since other tests share its rows, which the patch would change
    monkeypatch.setattr(generation, "MOST_ENUMERATED", most_enumerated)
    network = network_of(posterior.mean_network.thresholds, posterior.mean_network.weights, np.full(2, 0.5))
    source = generation.RowSource(posterior.coding, network, rng)
    assert (source.sweeps > 0) == (most_enumerated == 1)
    drawn, (states, chances) = (
        posterior.table.to_values(source.draw(40_000)),
        joint(posterior, network, np.full(5, np.nan)),
    )

    def moments(rows):
        rows = np.column_stack([rows - [v.center for v in posterior.variables], np.ones(len(rows))])
        first, second = np.triu_indices(6)
        return (rows[:, first] * rows[:, second])[:, :-1]

    assert (np.abs(moments(drawn).mean(axis=0) - chances @ moments(states)) < 4.5 * stats.sem(moments(drawn))).all()


def complete_graph(size, weight, threshold, rows):
    names = [f"v{index}" for index in range(size)]
    edges, thresholds = dict.fromkeys(combinations(names, 2), weight), {name: [threshold] for name in names}
    types = dict.fromkeys(names, "binary")
    return simulate_network(types, edges, rows, thresholds=thresholds, standardized=False, seed=1)


def test_a_bimodal_field_gets_each_mode_in_its_true_share():
    size, weight, threshold, rows = 20, 0.16, 0.1, 10_000
    totals = np.arange(size + 1)
    odds = stats.binom.pmf(totals, size, 0.5) * np.exp(threshold * totals + weight * (totals - size / 2) ** 2)
    low = odds[:10].sum() / odds.sum()
    assert odds[10] < odds[2] / 3 and 0.1 < low < 0.2
    share = (complete_graph(size, weight, threshold, rows).sum(axis=1) < 10).mean()
    assert abs(share - low) < 4 * np.sqrt(low * (1 - low) / rows)


@pytest.mark.parametrize("weight", [0.6, 100])
def test_a_field_that_cannot_be_simulated_is_refused(weight):
    with pytest.raises(ew.SamplingError, match="where they started"):
        complete_graph(20, weight, 0.1, 10)


def test_fitting_a_written_network_recovers_it():
    edges = mixed_fit().edges()
    truth = np.array([EDGES.get(pair, 0) for pair in zip(edges.source, edges.target, strict=True)])
    assert list(edges.verdict == "present") == list(truth != 0)
    assert np.abs(edges.standardized - truth).max() < 4 / np.sqrt(len(mixed_rows()))


def test_refitting_simulated_rows_recovers_the_network():
    fit = mixed_fit()
    rows = fit.simulate(2000, seed=2)
    assert rows.dtypes.equals(mixed_rows().dtypes) and set(rows.pain) == {10, 20, 30, 40}
    assert abs(rows.age.mean() - mixed_rows().age.mean()) < 4 * rows.age.sem()
    before, after = fit.edges(), ew.fit(rows, types=FITTED_TYPES, draws=200, **QUICK).edges()
    assert list(after.verdict == "present") == list(before.verdict == "present")
    assert (np.abs(after.weight - before.weight) < 4 * np.hypot(after.weight_sd, before.weight_sd)).all()


def test_standardized_weights_of_continuous_variables_are_partial_correlations():
    rows = simulate_network(dict.fromkeys("abc", "continuous"), {("a", "b"): 0.5, ("c", "b"): -0.4}, 40_000, seed=1)
    precision = np.linalg.inv(rows.cov())
    partial = -precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    np.testing.assert_allclose(partial[np.triu_indices(3, 1)], [0.5, 0, -0.4], atol=4 / np.sqrt(len(rows)))


def test_a_seed_fixes_the_rows():
    fit = mixed_fit()
    pd.testing.assert_frame_equal(fit.simulate(20, seed=3), fit.simulate(20, seed=3))
    assert not fit.simulate(20).equals(fit.simulate(20))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": {("a", "bb"): 0.1}}, "Did you mean 'b'"),
        ({"edges": {("a", "a"): 0.1}}, "two different names"),
        ({"edges": {("a", "b"): np.nan}}, "one finite number"),
        ({"edges": {("a", "b"): 0.1, ("b", "a"): 0.2}}, "one finite number"),
        ({"edges": {("a", "b"): 1.0}}, "positive definite"),
        ({"edges": {("c", "d"): 0.9}}, "out of reach"),
        ({"edges": [("a", "b")]}, "must map"),
        ({"thresholds": {"c": [0, 1]}}, "takes 1 threshold"),
        ({"rows": 0}, "rows must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_a_network_that_is_written_wrongly_is_refused(change, message):
    variables = {"a": "continuous", "b": "continuous", "c": "binary", "d": "binary"}
    with pytest.raises(ew.DataError, match=message):
        simulate_network(variables, **{"edges": {}, "rows": 5} | change)
