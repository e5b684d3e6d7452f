"""Tables that say little, or that push an estimate to infinity, still get a finite posterior."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import bridge
from oracles.model import Model
from oracles.simulation import chain, datasets

import edgewise as ew

ESTIMATES = ["weight", "weight_sd", "lower", "upper", "standardized", "inclusion", "inclusion_mcse", "log_bayes_factor"]
CELLS = [st.integers(0, 1), st.integers(1, 5), st.integers(-3, 8), st.floats(-1e3, 1e3), st.floats(-1e12, 1e12)]


def assert_finite(edges):
    assert np.isfinite(edges[ESTIMATES].to_numpy(float)).all()
    assert edges.inclusion.between(0, 1).all()


@pytest.mark.parametrize(
    "options", [{}, {"normaliser": "simulated"}, {"likelihood": "pseudo"}, {"sampler": "metropolis"}], ids=str
)
def test_a_pair_with_an_empty_cell(options, rng):
    first = rng.random(400) < 0.5
    data = pd.DataFrame({"a": first, "b": first & (rng.random(400) < 0.5), "c": rng.integers(3, size=400)})
    fitted = ew.fit(data, seed=1, **options, **bridge.QUIETLY)
    edges = fitted.edges()
    assert_finite(edges)
    assert fitted.problems == []
    assert edges.verdict[0] == "present"
    assert 0 < edges.lower[0] < edges.upper[0] < 6  # only the slab, with an SD of 1, holds this weight back


@pytest.mark.parametrize(
    ("model", "rows"), [(Model(q=60), 30), (Model((2, 3) * 15), 25), (Model((2, 3) * 3, 24), 25)], ids=["y", "x", "xy"]
)
def test_more_variables_than_rows(model, rows, rng):
    shares = []
    for data in islice(datasets(chain(model.categories, model.q, 0.15), rows, rng), 24):  # for an error of 0.1%
        edges = bridge.fit(replace(model, samples=(data,)), likelihood="tempered", chains=1, draws=500).edges()
        assert_finite(edges)
        shares.append(edges.verdict[model.ends[1] > model.ends[0] + 1].eq("present").mean())
    assert np.mean(shares) <= 0.01


@st.composite
def tables(draw, least_rows):
    rows, columns = draw(st.integers(least_rows, 24)), {}
    for name in "abcd"[: draw(st.integers(2, 4))]:
        values = draw(st.lists(draw(st.sampled_from(CELLS)), min_size=rows, max_size=rows))
        columns[name] = pd.Series(values, dtype=float).mask(
            np.isin(range(rows), draw(st.lists(st.integers(0, 40), max_size=4)))
        )
    return pd.DataFrame(columns)


SHORT = {"chains": 2, "draws": 20, "warmup": 40, "seed": 1, **bridge.QUIETLY}


@settings(max_examples=200)
@given(
    tables(least_rows=1),
    st.sampled_from(["auto", "tempered", "pseudo"]),
    st.sampled_from(["auto", "nuts", "metropolis"]),
    st.booleans(),
)
def test_any_small_table_gives_a_finite_fit_or_is_refused(data, likelihood, sampler, standardize):
    try:
        fitted = ew.fit(data, likelihood=likelihood, sampler=sampler, standardize=standardize, **SHORT)
    except ew.DataError:
        return
    assert_finite(fitted.edges())
    assert not fitted.run.failed_chains
    assert "edgewise fit" in repr(fitted)


@settings(max_examples=60)
@given(tables(least_rows=8))
def test_any_small_table_gives_a_finite_comparison_or_is_refused(data):
    try:
        comparison = ew.compare(data.assign(group=data.index % 2), "group", **SHORT)
    except ew.DataError:
        return
    assert np.isfinite(comparison.strength().difference).all()
    assert np.isfinite(comparison.group(1).edges().weight).all()
    assert not comparison.run.failed_chains
