"""Nominal variables, against a sum over every graph and through every call that reads a fit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.agreement import assert_within
from oracles.enumeration import mean_and_error
from oracles.nominal import Trio, calibration_ranks, pair_tables
from scipy import stats
from small_networks import QUICK

import edgewise as ew
from edgewise.data.variable import Variable

DISCRETE = Trio((("nominal", 3), ("nominal", 4), ("ordinal", 3)))
MIXED = Trio((("ordinal", 2), ("nominal", 3), ("continuous", 0)))
TRIOS = {
    "discrete": DISCRETE,
    "mixed": MIXED,
    "tempered": replace(DISCRETE, power=0.5),
    "mixed pseudo": replace(MIXED, power=1.0),
}
REGIONS = ["north", "east", "south", "west"]
SHIFTS = [0.3, -0.3, 0.1, -0.1]


@cache
def solved(name):
    trio, rng = TRIOS[name], np.random.default_rng(0)
    rows = trio.simulate(0.6 * trio.from_prior((1, 1, 1), rng), (1, 1, 1), 60, rng)
    return rows, trio.enumerate(rows, rng)


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in TRIOS), ("discrete", {"normaliser": "simulated"}), ("mixed", {"sampler": "metropolis"})],
)
def test_every_kind_of_pair_matches_enumeration(name, options):
    rows, (inclusion, weights) = solved(name)
    fitted = TRIOS[name].fit(rows, draws=2000, seed=1, **options)
    edges, table = fitted.edges(), pair_tables(fitted)
    assert edges.inclusion_mcse.max() < 0.02 and edges.inclusion.between(0.05, 0.95).any()
    truth, error = mean_and_error(inclusion)
    assert_within(edges.inclusion, truth, np.hypot(edges.inclusion_mcse, error), 1e-3)
    truth, error = mean_and_error(weights)
    assert_within(table.weight, truth, np.hypot(table.weight_sd / np.sqrt(edges.ess[table.pair].to_numpy()), error))


@pytest.mark.parametrize("trio", [DISCRETE, MIXED], ids=["discrete", "mixed"])
def test_true_sizes_rank_uniformly_among_the_draws(trio, rng):
    ranks = np.array([calibration_ranks(trio, rng) for _ in range(60)])
    assert stats.kstest(ranks, "uniform").pvalue.min() > 1e-3 / 3


@given(st.lists(st.integers(0, 10**6), min_size=3, max_size=40).filter(sum))
def test_any_two_categories_lie_one_unit_apart_with_scores_of_their_own(counts):
    shares = np.sort(counts)[::-1] / sum(counts)
    levels = Variable("v", "nominal", tuple(range(len(counts))), shares=tuple(shares)).levels
    distances = np.linalg.norm(levels[:, :, None] - levels[:, None], axis=0)
    np.testing.assert_allclose(distances, 1 - np.eye(len(counts)), atol=1e-7)
    np.testing.assert_allclose(levels @ shares, 0, atol=1e-12)
    assert len(np.unique(levels[0].astype(np.float32))) == len(counts)


@cache
def survey():
    types = {"region": ew.Nominal(REGIONS), "income": "continuous", "smokes": "binary"}
    rows = ew.simulate(types, {("region", "income"): SHIFTS}, 1500, standardized=False, seed=1)
    return rows.assign(region=rows.region.astype(object).mask(rows.index < 100))


@cache
def survey_fit():
    return ew.fit(survey(), types={"income": ew.Continuous(0, 1)}, draws=400, **QUICK)


def test_text_is_nominal_with_one_verdict_and_a_size():
    fit = survey_fit()
    edges = fit.edges()
    assert list(edges.verdict) == ["present", "absent", "absent"] and list(edges.signed) == [False, False, True]
    assert any("nominal" in note and "--order" in note for note in fit.notes)
    table = fit.pair("income", "region").set_index("target_category").loc[REGIONS]
    assert_within(table.weight, SHIFTS, table.weight_sd)
    assert table.weight.sum() == pytest.approx(0, abs=1e-9)
    assert_within(edges.weight[0], np.std(SHIFTS, ddof=1) * np.sqrt(2), edges.weight_sd[0])
    assert fit.nodes().expected_influence[0] == 0 < fit.nodes().strength[0]


def test_renaming_and_reordering_categories_changes_nothing():
    renamed = survey().assign(region=survey().region.map(dict(zip(REGIONS, "zyxw", strict=True))))
    types = {"income": ew.Continuous(0, 1), "region": ew.Nominal(list("xzwy"))}
    pd.testing.assert_frame_equal(ew.fit(renamed, types=types, draws=400, **QUICK).edges(), survey_fit().edges())


def test_two_categories_give_the_binary_result():
    one, other = (ew.fit(survey(), types={"smokes": kind}, draws=30, **QUICK).edges() for kind in ("nominal", "binary"))
    pd.testing.assert_frame_equal(one, other)


def test_a_category_of_one_row_and_one_of_none_do_no_harm():
    rows = survey().assign(region=survey().region.mask(survey().index == 200, "abroad"))
    fit = ew.fit(rows, types={"region": ew.Nominal([*REGIONS, "abroad", "sea"])}, **QUICK | {"chains": 4})
    assert fit.problems == [] and list(fit.edges().verdict[:2]) == ["present", "absent"]


def test_prediction_imputation_and_simulation_follow_the_categories(tmp_path):
    fit = survey_fit()
    law = fit.predict({"region": None, "income": 2.0, "smokes": 0}, "distribution").region.iloc[0]
    assert law.sum() == pytest.approx(1) and list(law.sort_values().index) == ["east", "west", "south", "north"]
    filled = pd.concat(own[:100] for own in fit.completed(20, seed=1))
    simulated = fit.simulate(4000, seed=1)
    for rows, count in ((filled, 100), (simulated, 1400)):
        means = rows.groupby("region", observed=True).income.mean()[REGIONS]
        assert_within(means, 2 * np.array(SHIFTS), np.sqrt(2 * 4 / count))
    assert fit.check().findings == []
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(ew.load(tmp_path / "fit.nc").pair("region", "income"), fit.pair("region", "income"))
