import numpy as np
import pandas as pd
import pytest
from small_networks import FITTED_TYPES, QUICK, mixed_fit, mixed_rows

import edgewise as ew
from edgewise.results.predictive import checks


def flagged(table, *columns):
    return set(table.loc[table.flagged, list(columns)].itertuples(index=False, name=None))


def test_a_true_model_passes_and_reports_the_datas_own_statistics():
    check, rows = mixed_fit().check(), mixed_rows()
    assert check.findings == [] and "No misfit" in repr(check)
    observed = check.margins.set_index(["variable", "statistic"]).observed
    assert observed["age", "mean"] == pytest.approx(rows.age.mean())
    assert observed["sleep", "sd"] == pytest.approx(rows.sleep.std(ddof=0))
    assert observed["mood", "share of high"] == pytest.approx((rows.mood == "high").mean())
    correlations = check.correlations.set_index(["source", "target"]).observed
    assert correlations["age", "pain"] == pytest.approx(rows.age.corr(rows.pain))


def test_rounding_and_gaps_that_depend_on_other_columns_are_no_misfit():
    rows = mixed_rows().assign(age=lambda d: (d.age / 2).round(), sleep=lambda d: d.sleep.where(d.mood != "high"))
    assert ew.fit(rows, types=FITTED_TYPES, draws=100, **QUICK).check().findings == []


def test_a_skewed_gaussian_column_is_caught():
    rows = mixed_rows()[:500].assign(sleep=lambda d: np.exp(d.sleep))
    check = ew.fit(rows, types=FITTED_TYPES, draws=100, **QUICK).check()
    assert ("sleep", "skewness") in flagged(check.margins, "variable", "statistic")
    assert flagged(check.margins, "variable") == flagged(check.calibration, "variable") == {("sleep",)}
    assert "sleep (skewness" in check.findings[0]


def test_a_missing_edge_shows_in_the_correlations():
    graph = [("mood", "sleep"), ("mood", "pain"), ("smokes", "pain")]
    check = ew.fit(mixed_rows(), types=FITTED_TYPES, graph=graph, draws=100, **QUICK).check()
    assert ("age", "sleep") in flagged(check.correlations, "source", "target")
    assert all(source == "age" for (source,) in flagged(check.correlations, "source"))


def test_many_rows_are_sampled(monkeypatch):
    monkeypatch.setattr(checks, "MOST_ROWS", 300)
    check = mixed_fit().check(20)
    assert (check.rows, check.replicates) == (300, 20)


def test_sensitivity_is_what_refitting_by_hand_gives(wine):
    wine = wine.iloc[:, :7]
    result = ew.fit(wine, priors=ew.Priors(weights=ew.Cauchy(0.5)), draws=300, **QUICK).sensitivity(jobs=1)
    assert list(result.curves.factor.unique()) == [0.4, 0.63, 1, 1.6, 2.5]
    verdicts = []
    for factor, curve in result.curves.groupby("factor"):
        refit = ew.fit(wine, priors=ew.Priors(weights=ew.Cauchy(0.5 * factor)), draws=300, **QUICK).edges()
        np.testing.assert_array_equal(curve.log_bayes_factor, refit.log_bayes_factor)
        verdicts.append(refit.set_index(["source", "target"]).verdict)
    changed = pd.concat(verdicts, axis=1).nunique(axis=1) > 1
    assert changed.any() and set(result.changes.index) == set(changed.index[changed])
    assert f"changes for {changed.sum()} of 21 pairs" in repr(result)


@pytest.mark.parametrize(
    ("options", "factors", "message"),
    [
        ({"graph": "full"}, [2], "fixed"),
        ({"priors": ew.Priors(weights=ew.BetaPrime(1, 1))}, [2], "no scale"),
        ({}, [0], "positive numbers"),
        ({}, 2, "positive numbers"),
    ],
)
def test_sensitivity_is_refused_where_it_means_nothing(options, factors, message):
    fit = ew.fit(mixed_rows()[["mood", "smokes"]], draws=10, **options, **QUICK)
    with pytest.raises(ew.DataError, match=message):
        fit.sensitivity(factors)
