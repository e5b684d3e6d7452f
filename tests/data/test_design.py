"""Covariates, sampling weights, clusters and strata, and rows that are dependent without saying so."""

import numpy as np
import pandas as pd
import pytest
from oracles.agreement import assert_within
from scipy import sparse
from small_networks import QUICK

import edgewise as ew
from edgewise.api.arguments import make_spec
from edgewise.data.load import load_groups, load_table
from edgewise.data.sampling_variance import cluster_variances, row_variances, standardised
from edgewise.model.density import evaluate
from edgewise.model.model import assign_all, make_model
from edgewise.model.spec import Spec
from edgewise.results.summaries.intervals import intervals


def people(rng, count=60, times=10, alike=0.5, size=4):
    shared = np.sqrt(alike) * rng.normal(size=(count, size)).repeat(times, axis=0)
    rows = pd.DataFrame(shared + np.sqrt(1 - alike) * rng.normal(size=shared.shape)).add_prefix("y")
    return rows.assign(person=np.arange(count).repeat(times))


def spec_of(frame, **options):
    return make_spec([load_table(frame, **options)], ew.Priors(), True)


def test_a_weight_counts_as_that_many_copies_of_its_row(anes, rng):
    rows = anes[:90][["vote", "educ", "age"]].assign(copies=np.tile([1, 2, 3], 30))
    weighted = load_table(rows, sample_weight="copies", types={"age": ew.Continuous(50, 15)})
    copied = weighted.holding(weighted.values.repeat(rows.copies, axis=0))
    models = [
        make_model(Spec((table,), ew.Priors(), dispersions=(d,)), 0.5) for table, d in ((weighted, 1), (copied, 2))
    ]
    start = models[0].parameters.copy()
    for _ in range(3):
        point = start + rng.normal(0, 0.05, len(start))
        for model in models:
            assign_all(model, point)
        assert evaluate(models[0]) == pytest.approx(evaluate(models[1]), abs=1e-4)  # weights are kept to 7 digits


def test_weights_give_the_network_of_the_population(rng):
    rows = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
    chances = np.where(rows.a * rows.b > 0, 0.6, 0.2)
    sample = rows.assign(w=1 / chances)[rng.random(6000) < chances]
    fit = ew.fit(sample, sample_weight="w", draws=300, **QUICK)
    assert (
        fit.edges().verdict[0] != "present"
        and ew.fit(sample, exclude="w", draws=300, **QUICK).edges().verdict[0] == "present"
    )
    kish = len(sample) * (sample.w**2).sum() / sample.w.sum() ** 2
    assert_within(fit.dispersion, kish, kish * 3 / np.sqrt(len(sample)))
    assert f"{fit.effective_rows:,.0f} effective rows" in repr(fit)
    rescaled = ew.fit(sample.assign(w=sample.w * 1234.5), sample_weight="w", draws=300, **QUICK)
    pd.testing.assert_frame_equal(rescaled.edges(), fit.edges())


def test_weights_stay_with_their_rows_through_every_deletion(rng):
    rows = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"]).assign(w=np.arange(60.0), g=np.arange(60) % 2)
    rows.loc[5, ["a", "b", "w"]] = rows.loc[8, "a"] = np.nan
    groups = load_groups(rows, "g", sample_weight="w", missing="drop")
    assert not {0, 5, 8} & {*groups["0"].positions, *groups["1"].positions}
    for table in groups.values():
        np.testing.assert_allclose(table.weights, table.positions / table.positions.mean(), rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": -1.0}, {"sample_weight": "w"}, "'w' is negative in 1 row .data row 4"),
        ({"w": np.nan}, {"sample_weight": "w"}, "'w' is missing in 1 row"),
        ({"person": np.nan}, {"cluster": "person"}, "'person' names no cluster in 1 row"),
        ({"site": np.nan}, {"cluster": "person", "strata": "site"}, "'site' names no stratum"),
        ({}, {"cluster": "site"}, "3 clusters, which is too few"),
        ({}, {"cluster": "persn"}, "Did you mean 'person'"),
        ({}, {"adjust": ["y0", "y1", "y2"]}, "at least two columns"),
    ],
)
def test_a_faulty_design_is_named(change, options, message, rng):
    rows = people(rng).astype(float).assign(w=1.0, site=lambda own: own.person % 3)
    rows.loc[3, list(change)] = list(change.values())
    with pytest.raises(ew.DataError, match=message):
        load_table(rows, columns=["y0", "y1", "y2", "y3"], **options)


def test_variances_are_those_of_the_survey_formula(rng):
    weights, clusters = rng.uniform(0.5, 1.5, 120), np.arange(120) // 5
    weights /= weights.mean()
    residuals, zeros = standardised(rng.normal(size=(120, 2)), weights), np.zeros(120, np.int64)
    products = residuals.prod(axis=1)
    influence = pd.Series(weights * (products - np.average(products, weights=weights)))
    sums = influence.groupby([clusters % 3, clusters]).sum().groupby(level=0)
    found = cluster_variances(residuals, weights, clusters, clusters % 3, zeros).by_pair[0, 1]
    assert found == pytest.approx((sums.var() * sums.size()).sum() / 120)
    assert row_variances(residuals, weights).by_pair[0, 1] == pytest.approx((influence**2).mean())


def test_clusters_give_their_design_effect(rng):
    """With 10 rows a person and half the variance between people, it is 1 + 9 × ½ × ½."""
    found = [spec_of(people(rng, 200), cluster="person").dispersion for _ in range(10)]
    assert_within(np.mean(found), 3.25, 3.25 * np.sqrt(3 / 200 / 6 / 10))


def test_pairs_that_follow_the_clusters_get_the_wider_intervals(rng):
    rows = people(rng, 100, size=8).assign(**{f"y{number}": rng.normal(size=1000) for number in range(4)})
    edges = ew.fit(rows, cluster="person", graph="full", draws=500, **QUICK).edges()
    variances, clustered = (
        1000 * ((edges.standardized_upper - edges.standardized_lower) / 3.92) ** 2,
        edges.source >= "y4",
    )
    assert_within(variances[clustered].mean(), 3.25, 3.25 * np.sqrt(3 / 100 / 6))
    assert_within(variances[~clustered].mean(), 1, np.sqrt(3 / 100 / 22 + 3 / 1000))


@pytest.mark.parametrize(("inclusion", "leftover"), [(0.6, 1), (0.6, 4), (0.99, 0.5), (0.04, 2)])
def test_a_stretched_interval_is_that_of_the_stretched_mixture(inclusion, leftover, rng):
    noise = rng.normal(size=200_000)
    draws = sparse.csr_array(((rng.random(200_000) < 0.6) * (1 + noise))[:, None])
    stretched = (rng.random(200_000) < inclusion) * (1 + np.sqrt(leftover) * noise)
    found = intervals([draws], np.array([0]), 0.95, np.array([inclusion]), np.array([leftover]))
    assert_within(
        found[:, 0], np.quantile(stretched, [0.025, 0.975]), 0.02
    )  # the error of the rarest of these quantiles


def test_a_cluster_that_spans_groups_cancels_in_their_difference(rng):
    rows = people(rng, 150, alike=0.8).assign(time=np.arange(1500) % 2)
    tables = load_groups(rows, "time", cluster="person")
    spec = make_spec(tables.values(), ew.Priors(), True, differences=ew.Normal(1), groups=tuple(tables))
    assert spec.dispersion < 1.2 and all(table.leftovers.mean() > 2.5 for table in spec.tables)


def test_covariates_are_held_fixed_and_stay_out_of_the_network(rng, tmp_path):
    age, site = rng.lognormal(size=1500), rng.integers(4, size=1500)
    shift = 0.4 * age + np.array([1, -1, -1, 1])[site]
    rows = pd.DataFrame({"age": np.where(rng.random(1500) < 0.01, np.nan, age), "site": site + 1})
    rows = rows.assign(a=shift + rng.normal(size=1500), b=shift + rng.normal(size=1500))
    rows["c"] = (rows.b - shift + rng.logistic(size=1500) > 0).astype(int)
    assert ew.fit(rows[["a", "b"]], draws=100, **QUICK).edges().verdict[0] == "present"
    fit = ew.fit(rows, adjust=["age", "site"], draws=300, **QUICK)
    assert list(fit.edges().verdict == "present") == [False, False, True]
    assert (
        list(fit.nodes().variable)
        == list(fit.matrix())
        == list(fit.to_networkx())
        == list(fit.predict(rows[:2]))
        == list("abc")
    )
    assert fit.to_datatree().posterior.sizes["pair"] == 3 and "Adjusted for: age, site" in repr(fit)
    assert set(fit.completed(1)[0]) == set(fit.simulate(5)) == set(rows)
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(ew.load(tmp_path / "fit.nc").edges(), fit.edges())


def test_an_excluded_id_whose_rows_are_alike_is_refused_unless_the_user_insists(rng):
    with pytest.raises(ew.DataError, match=r"cluster='person'.*cluster=False or --independent"):
        load_table(people(rng), exclude="person")
    assert load_table(people(rng), exclude="person", cluster=False).warnings == ()
    assert load_table(people(rng, alike=0), exclude="person").warnings == ()


def test_neighbours_and_copies_that_are_plainly_dependent_are_problems(rng):
    rows = people(rng).drop(columns="person")
    assert "Neighbouring rows" in ew.fit(rows, draws=20, **QUICK).problems[0]
    doubled = pd.concat([people(rng, alike=0).drop(columns="person")] * 2).sample(frac=1, random_state=0)
    assert "600 of 1,200 rows are copies" in load_table(doubled).warnings[0]


@pytest.mark.parametrize("columns", [None, ["vote", "educ"], ["PID", "selfLR", "vote"], ["age", "income", "educ"]])
def test_a_file_that_is_merely_sorted_is_not(anes, columns):
    rows = anes.sample(frac=1, random_state=0)[columns or list(anes)]
    for order in (
        rows.sort_values(list(rows)),
        rows.sort_values(rows.columns[-1]),
        rows.iloc[np.argsort(rows.sum(axis=1))],
    ):
        assert load_table(order).warnings == ()


def test_a_fixed_count_is_of_the_networks_own_edges(rng):
    noise = pd.DataFrame(rng.standard_normal((90, 5)), columns=list("abcdz"))
    fit = ew.fit(noise, adjust="z", priors=ew.Priors(edges=ew.FixedCount(2)), draws=100, **QUICK)
    assert fit.edge_count()[2] == 1 and fit.edges().inclusion.sum() == pytest.approx(2)
    assert fit.edges().inclusion.between(0, 1, "neither").all()


def test_the_joint_prior_refuses_a_continuous_covariate(wine):
    with pytest.raises(ew.DataError, match="needs hierarchical=True"):
        ew.fit(wine, adjust="proline", priors=ew.Priors(hierarchical=False))
