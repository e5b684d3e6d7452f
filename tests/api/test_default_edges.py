"""The edge prior that a fit takes when none is stated, and what the priors over graphs do with covariates."""

import numpy as np
import pandas as pd
import pytest
from oracles import bridge
from oracles.agreement import assert_within, chain_mean

import edgewise as ew
from edgewise.api.default_edges import default_edges
from edgewise.data.load import load_table


def default_for(rows, continuous, items=0):
    rng = np.random.default_rng(0)
    table = load_table(pd.DataFrame({"y": rng.standard_normal(20), "x": [0, 1] * 10}))
    variables = (table.variables[0],) * continuous + (table.variables[1],) * items
    return default_edges(type(table)(variables, np.zeros((0, len(variables))), rows, rows, np.zeros(0, np.int64)))


@pytest.mark.parametrize(("rows", "continuous", "items"), [(178, 13, 0), (100, 30, 0), (400, 0, 135), (500, 20, 40)])
def test_small_networks_and_questionnaires_keep_even_odds(rows, continuous, items):
    default = default_for(rows, continuous, items)
    assert (default.prior, default.least_inclusion, default.table.notes) == (ew.Bernoulli(0.5), 0, ())


def test_more_variables_lower_the_probability_and_more_rows_raise_it():
    grid = [[default_for(rows, size).prior.probability for size in (31, 60, 300, 2000)] for rows in (50, 500, 5000)]
    assert (np.diff(grid, axis=0) >= 0).all()
    assert (np.diff(grid, axis=1) < 0).all()


def test_a_sparse_default_is_stated_in_a_note():
    assert "499,500 pairs, each edge's prior probability is 0.005" in default_for(400, 1000).table.notes[0]
    assert "so few rows" in default_for(24, 20).table.notes[0]


def test_wide_noise_has_no_edge_present_unless_the_prior_is_stated(rng):
    noise, run = pd.DataFrame(rng.standard_normal((100, 150))), {"chains": 1, "draws": 60, "seed": 1, **bridge.QUIETLY}
    fitted = ew.fit(noise, **run)
    stated = ew.fit(noise, priors=ew.Priors(edges=ew.Bernoulli(fitted.run.spec.priors.edges.probability)), **run)
    assert fitted.edges().verdict.eq("present").sum() <= 1
    assert stated.edges().verdict.eq("present").sum() >= 10


@pytest.mark.parametrize("edges", [ew.BetaBernoulli(), ew.StochasticBlock()])
def test_a_learned_prior_holds_a_covariates_edges_and_does_not_count_them(edges, rng):
    noise = pd.DataFrame(rng.standard_normal((90, 6)), columns=list("abcdez"))
    fitted = ew.fit(noise, adjust="z", priors=ew.Priors(edges=edges), chains=1, draws=2000, seed=1, **bridge.QUIETLY)
    draws, held = fitted.run.chains[0].draws, fitted.run.spec.held
    held_pairs = np.flatnonzero(held[np.triu_indices(len(held), 1)])
    assert np.isin(draws.pairs, held_pairs).sum() == len(held_pairs) * len(draws)
    if isinstance(edges, ew.BetaBernoulli):  # given the graph, its mean is (1 + edges) / (2 + pairs)
        gap, error = chain_mean(draws.statistic("edge_probability") - (1 + draws.counts - len(held_pairs)) / 12)
        assert_within(gap, 0, error)
    else:
        assert list(fitted.clusters().partition.index) == list("abcde")


def test_unstandardized_data_keep_the_even_odds_of_bgms(rng):
    noise = pd.DataFrame(rng.standard_normal((200, 40)))
    fits = [ew.fit(noise, standardize=own, chains=1, draws=5, **bridge.QUIETLY) for own in (True, False)]
    assert [fit.run.spec.priors.edges.probability == 0.5 for fit in fits] == [False, True]
