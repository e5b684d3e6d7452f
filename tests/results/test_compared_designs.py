"""Comparisons whose rows are clustered or weighted, against variances that are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from oracles.agreement import assert_within
from oracles.bridge import QUIETLY

import edgewise as ew
from edgewise.api.arguments import make_spec
from edgewise.data.load import load_groups

SIZE = 6


def people(rng, count, visits, stable):
    """Independent columns, with the share `stable` of each one's variance between people."""
    lasting = rng.normal(size=(count, SIZE)).repeat(visits, axis=0)
    values = np.sqrt(stable) * lasting + np.sqrt(1 - stable) * rng.normal(size=lasting.shape)
    person, visit = np.divmod(np.arange(len(values)), visits)
    return pd.DataFrame(values).add_prefix("y").assign(person=person, visit=visit)


def effects_of(rows, by, **design):
    """The mean design effects of a difference, a shared weight and a difference in level."""
    tables = load_groups(rows, by, columns=[f"y{column}" for column in range(SIZE)], **design)
    spec = make_spec(tables.values(), ew.Priors(), True, None, ew.Normal(1.0), tuple(tables), disperse=True)
    leftovers = spec.difference_leftovers, spec.tables[0].leftovers, spec.level_difference_leftovers
    return spec.dispersion * np.array([own.mean() for own in leftovers])


@pytest.mark.parametrize("visits", [2, 4])
def test_people_seen_in_every_group_sharpen_differences_and_count_less_in_shared_weights(visits, rng):
    """A product of two columns correlates at 0.7² between one person's rows."""
    found = effects_of(people(rng, 3000, visits, 0.7), "visit", cluster="person")
    assert_within(found / [1 - 0.49, 1 + (visits - 1) * 0.49, 1], 1, 0.03)


def test_people_seen_often_in_one_group_count_less_in_everything(rng):
    rows = people(rng, 1000, 10, 0.5)
    found = effects_of(rows.assign(half=rows.person % 2), "half", cluster="person")
    assert_within(found / [1 + 9 * 0.25, 1 + 9 * 0.25, 1 + 9 * 0.5], 1, 0.03)


def test_weights_and_strata_give_the_effect_of_unequal_weights(rng):
    rows = people(rng, 3000, 2, 0).assign(weight=rng.choice([1, 4], 6000), stratum=rng.integers(5, size=6000))
    assert_within(effects_of(rows, "visit", sample_weight="weight", strata="stratum") / (8.5 / 2.5**2), 1, 0.03)


def test_intervals_and_the_overall_factor_allow_for_clusters(rng, tmp_path):
    """Only the first two columns follow the clusters, so one power cannot serve their pair."""
    rows = people(rng, 100, 40, 0.8)
    rows.iloc[:, 2:SIZE] = rng.normal(size=(4000, SIZE - 2))
    rows = rows.assign(half=rows.person % 2).drop(columns="visit")
    ew.compare(rows, "half", cluster="person", draws=200, chains=2, seed=1, **QUIETLY).save(tmp_path / "kept.nc")
    comparison = ew.load(tmp_path / "kept.nc")
    assert not comparison.differences().verdict.eq("different").any() and comparison.log_bayes_factor < 0
    means = comparison.main_differences().query("parameter == 'mean'")[:2]
    assert_within(means.sd / np.sqrt((1 + 39 * 0.8) * 2 / 2000), 1, np.sqrt(1 / 100))
    assert_within(means.difference, 0, means.sd)
    alone = ew.fit(rows[rows.half == 0].drop(columns="half"), cluster="person", draws=200, seed=1, **QUIETLY)
    for own in (comparison.group(0), alone):
        sds = own.nodes(main_effects=True).query("parameter == 'mean'").sd[:2]
        assert_within(sds / np.sqrt((1 + 39 * 0.8) / 2000), 1, np.sqrt(1 / 100))


def test_a_change_in_the_same_people_is_found(rng):
    rows = people(rng, 500, 2, 0.7)
    rows.loc[rows.visit == 1, "y1"] += 0.3 * rows.y0
    comparison = ew.compare(rows, "visit", cluster="person", draws=200, chains=2, seed=1, **QUIETLY)
    changed = comparison.differences().query("verdict == 'different'")
    assert changed[["source", "target"]].to_numpy().tolist() == [["y0", "y1"]]
    assert changed.reading.item() in ("present only in 1", "stronger in 1")


def test_a_nominal_pair_that_changes_its_pattern_and_keeps_its_size_is_different(rng):
    """That pair alone is fixed for each person, so its design effect is far above the mean."""
    group, kind = np.arange(1000) % 2, rng.integers(3, size=1000)
    y = np.array([[0.5, 0, -0.5], [-0.5, 0, 0.5]])[group, kind] + rng.normal(size=1000)
    lasting = pd.DataFrame({"kind": np.array(list("abc"))[kind], "y0": y, "group": group})
    rows = people(rng, 1000, 5, 0).drop(columns="y0").join(lasting, on="person")
    options = {"columns": ["kind", "y0", "y1", "y2"], "cluster": "person", "draws": 100, "chains": 2}
    comparison = ew.compare(rows, "group", seed=1, **options, **QUIETLY)
    pair = comparison.differences().query("source == 'y0' and target == 'kind' or source == 'kind' and target == 'y0'")
    assert comparison.run.spec.difference_leftovers[pair.index[0]] > 2
    assert pair.bound.item() and pair.reading.item() == "of another pattern in 1"
