"""Continuous columns of any shape."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.agreement import assert_within
from scipy import stats
from small_networks import QUICK

import edgewise as ew
from edgewise.data.load import load_table
from edgewise.data.margins import with_margins
from edgewise.data.regressions import slice_moments
from edgewise.sampling.moves.imputation import truncated_normal

BOUNDS = [(-np.inf, np.inf), (-np.inf, -3), (0.2, np.inf), (-0.3, 0.4), (-1, 5), (8, 8.1), (4, 7), (-40, -39)]


def scores_of(frame, **options):
    return with_margins([load_table(frame, **options)])[0].scores()


def linked(rng, correlation, rows):
    return rng.multivariate_normal([0, 0, 0], correlation ** np.abs(np.subtract.outer(range(3), range(3))), rows)


@pytest.mark.parametrize(("lower", "upper"), BOUNDS)
def test_truncated_normals_have_the_right_law(lower, upper, rng):
    law = stats.truncnorm(lower, upper)
    assert stats.kstest([truncated_normal(float(lower), float(upper), rng) for _ in range(2000)], law.cdf).pvalue > 1e-4
    np.testing.assert_allclose(np.ravel(slice_moments(np.array([lower]), np.array([upper]))), law.stats(), atol=1e-7)


@given(st.lists(st.integers(-30, 30), min_size=12, max_size=60).filter(lambda cells: len(set(cells)) > 2))
def test_scores_keep_the_order_and_lead_back_to_the_values(cells):
    frame = pd.DataFrame({"y": np.array(cells) + 0.5, "x": np.random.default_rng(0).permutation(len(cells)) % 2})
    (table,) = with_margins([load_table(frame, types={"y": "continuous", "x": ew.Ordinal([0, 1])})])
    assert (np.diff(table.variables[0].margin.scores) > 0).all()
    np.testing.assert_array_equal(table.to_values(table.scores()), table.values)


def test_an_increasing_recoding_and_a_wild_value_change_no_digit(anes):
    rows = anes[::4].assign(age=anes.age.mask(anes.index % 40 == 0))[["age", "income", "vote", "educ"]]
    recoded = rows.assign(age=np.exp(rows.age / 9), income=rows.income.replace(24, 2400))
    one, other = (ew.fit(own, types={"income": "continuous"}, draws=40, **QUICK).edges() for own in (rows, recoded))
    pd.testing.assert_frame_equal(one, other)


def test_a_column_with_two_humps_gets_them_back(rng):
    x = rng.integers(2, size=2000)
    y = 4 * x + rng.normal(size=2000)
    found = scores_of(pd.DataFrame({"x": x, "y": np.exp(y)}))[:, 1]
    plain = stats.norm.ppf(stats.rankdata(y) / 2001)
    assert np.std(found - stats.zscore(y)) < 3 / np.sqrt(2000) < np.std(plain - stats.zscore(y)) / 3


def test_high_values_that_went_missing_do_not_bend_the_scores(rng):
    y = linked(rng, 0.8, 4000)
    seen = y[:, 0] < 0
    found = scores_of(pd.DataFrame(np.exp(y)).assign(hidden=lambda rows: rows[1].where(seen)).drop(columns=1))[:, 2]
    assert np.sqrt(np.mean((found - y[:, 1])[seen] ** 2)) < 3 / np.sqrt(seen.sum()) < abs(y[seen, 1].mean())


def test_a_pile_of_zeros_does_not_shrink_the_weights(rng):
    counts = pd.DataFrame(np.ceil(20 * np.maximum(linked(rng, 0.7, 3000) - 0.25, 0)), columns=list("abc"))
    fit = ew.fit(counts.mask(rng.random(counts.shape) < 0.05), draws=300, **QUICK)
    edges = fit.edges()
    assert list(edges.verdict == "present") == [True, False, True]
    partial = 0.7 / np.sqrt(1.49)
    assert_within(edges.standardized[[0, 2]], partial, (1 - partial**2) / np.sqrt(3000 / 2))  # half the information
    for rows in (fit.completed(1, seed=1)[0], fit.simulate(3000, seed=1), fit.predict(counts[:50], draws=10)):
        assert all(rows[name].isin(counts[name]).all() for name in counts)
    zeros = (fit.simulate(3000, seed=1) == 0).mean()
    assert_within(zeros, (counts == 0).mean(), np.sqrt(2 * 0.24 / 3000))
    means = fit.predict(kind="mean", draws=20).mean()
    assert_within(means, counts.mean(), counts.sem())


@pytest.mark.parametrize(
    "options",
    [
        {"transform": False},
        {"standardize": False},
        {"types": ew.Continuous(transform=False)},
        {"types": ew.Continuous(scale=2)},
    ],
)
def test_the_stated_model_has_no_transform(wine, options):
    fit = ew.fit(wine.iloc[:, :3], draws=5, **options, **QUICK)
    assert all(variable.margin is None for variable in fit.posterior.variables)


def test_new_rows_are_read_with_the_missing_codes_of_the_fit(anes):
    fit = ew.fit(anes[["age", "vote", "income"]], missing_values=[-999], draws=20, **QUICK)
    coded, blank = (fit.predict({"age": age, "vote": 1, "income": 10}, "mean") for age in (-999, np.nan))
    pd.testing.assert_frame_equal(coded, blank)
