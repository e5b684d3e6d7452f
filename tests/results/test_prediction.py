import numpy as np
import pandas as pd
import pytest
from small_networks import FITTED_TYPES, QUICK, joint, mixed_fit, mixed_rows

import edgewise as ew
from edgewise.data.convert import encode
from edgewise.results.predictive import prediction


def enumerated(fit, values, column, draws):
    """A variable's category probabilities, or its mean and SD, given the other cells that are known."""
    hidden = np.where(np.arange(len(values)) == column, np.nan, values)
    laws = [joint(fit.posterior, network, hidden) for network in fit.posterior.networks(draws)]
    outcomes, chances = laws[0][0][:, column], np.mean([chances for _, chances in laws], axis=0)
    if fit.posterior.variables[column].discrete:
        return np.bincount(outcomes.astype(int), chances)
    return np.array([chances @ outcomes, np.sqrt(chances @ (outcomes - chances @ outcomes) ** 2)])


def test_predictions_are_the_enumerated_conditionals():
    fit, rows = mixed_fit(), mixed_rows()[:3]
    predicted = fit.predict(rows, "distribution", draws=20)
    for row, values in enumerate(encode(rows, fit.posterior.table)):
        for column, name in enumerate(rows):
            np.testing.assert_allclose(predicted[name].loc[row], enumerated(fit, values, column, 20), rtol=1e-8)


def test_missing_neighbours_are_summed_out_without_the_value_itself_leaking():
    fit = mixed_fit()
    row = {"age": 55.0, "mood": "high", "smokes": 1, "sleep": np.nan, "pain": np.nan}
    predicted = fit.predict(pd.DataFrame([row] * 400), "distribution", draws=20)
    values = encode(row, fit.posterior.table)[0]
    for column, name in enumerate(row):
        error = predicted[name].mean() - enumerated(fit, values, column, 20)
        # Each row's SD is of 20 imputations about their own mean, so it is low by up to 1/40.
        allowed = 4.5 * predicted[name].sem() + predicted[name].mean() / 40 * (predicted[name].columns == "sd")
        assert (error.abs() <= allowed + 1e-9).all(), name


def test_predictions_keep_the_labels_units_and_index(monkeypatch):
    fit, rows = mixed_fit(), mixed_rows()[:6].set_axis(list("abcdef"))
    law, values, means = (fit.predict(rows.iloc[:, ::-1], kind) for kind in ("distribution", "value", "mean"))
    assert list(values.index) == list("abcdef") and list(values) == list(rows)
    assert list(values.mood) == list(law.mood.idxmax(axis=1))
    np.testing.assert_allclose(means.pain, law.pain @ [10, 20, 30, 40])
    np.testing.assert_allclose(means.mood, law.mood @ [0, 1, 2])
    np.testing.assert_allclose(values.age, law.age["mean"])
    monkeypatch.setattr(prediction, "CELLS_AT_ONCE", 12)
    pd.testing.assert_frame_equal(fit.predict(rows, "distribution"), law)


def test_bad_rows_are_refused():
    fit, rows = mixed_fit(), mixed_rows()[:2]
    with pytest.raises(ew.DataError, match="'elated'"):
        fit.predict(rows.assign(mood="elated"))
    with pytest.raises(ew.DataError, match="named 'age'"):
        fit.predict(rows.drop(columns="age"))
    with pytest.raises(ew.DataError, match="Did you mean 'mean'"):
        fit.predict(rows, "means")


def test_completed_rows_keep_what_was_seen_and_follow_the_conditionals():
    rows = mixed_rows()[:600].copy()
    rows.loc[:199] = pd.DataFrame([{"age": 60.0, "mood": np.nan, "smokes": 1, "sleep": np.nan, "pain": 40}] * 200)
    fit = ew.fit(rows, types=FITTED_TYPES, draws=50, **QUICK)
    tables = fit.completed(10, seed=1)
    for table in tables:
        assert table.notna().all(axis=None)
        pd.testing.assert_frame_equal(table[200:], rows[200:], check_index_type=False)

    filled = encode(pd.concat([table[:200] for table in tables]), fit.posterior.table)
    for column in (1, 3):
        law = enumerated(fit, fit.posterior.table.values[0], column, 10)
        expected, drawn = law @ [0, 1, 2] if column == 1 else law[0], filled[:, column]
        assert abs(drawn.mean() - expected) < 4 * drawn.std() / np.sqrt(len(drawn))
    assert abs(drawn.std() / law[1] - 1) < 4 / np.sqrt(2 * len(drawn))
