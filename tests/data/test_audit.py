"""The audit names real problems, and lets honest data through."""

import numpy as np
import pandas as pd
import pytest

from edgewise.data.load import inspect_table, load_table
from edgewise.data.types import Continuous, Ordinal
from edgewise.errors import DataError

ROWS = 200


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def survey(rng):
    items = pd.DataFrame(rng.integers(1, 6, (ROWS, 4)), columns=["q1", "q2", "q3", "q4"])
    return items.assign(age=rng.integers(18, 81, ROWS)).astype(float)


@pytest.mark.parametrize(
    ("name", "code"), [("q1", 99), ("q1", -9), ("q1", 9999), ("q1", 9), ("q1", -1), ("age", 999), ("age", -99)]
)
def test_a_missing_code_is_refused_until_it_is_settled(survey, name, code):
    survey.loc[:2, name] = code
    with pytest.raises(DataError, match=f"'{name}' has {code} in 3 cells.*--missing-values {name}={code}"):
        load_table(survey)
    for settled in ([code], {name: [str(code)]}, code):
        assert np.isnan(load_table(survey, missing_values=settled).values).sum() == 3
    assert code in load_table(survey, types={name: "continuous"}).values


def test_several_codes_in_a_column_are_named_together(survey):
    survey.loc[:3, "q2"] = [-9, 98, 99, 99]
    with pytest.raises(DataError, match="-9, 98, 99 in 4 cells, while its other values run from 1 to 5"):
        load_table(survey)


HONEST = {
    "skewed": lambda rng, shape: rng.lognormal(0, 3, shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) / rng.normal(size=(shape[0], 1)) ** 2,
    "counts": lambda rng, shape: rng.poisson(2.5, shape),
    "percentages": lambda rng, shape: np.round(100 * rng.beta(5, 1, shape)),
    "ranks": lambda rng, shape: rng.random(shape).argsort(axis=0) + 1,
    "rare top category": lambda rng, shape: rng.binomial(8, 0.5, shape) + 1,
    "bipolar": lambda rng, shape: rng.binomial(6, 0.7, shape) - 3,
    "rare binary": lambda rng, shape: rng.random(shape) < 1.5 / shape[0],
    "alike binary": lambda rng, shape: rng.normal(size=shape) + 3 * rng.normal(size=(shape[0], 1)) > 0,
    "alike continuous": lambda rng, shape: rng.normal(size=shape) + 50 * rng.normal(size=(shape[0], 1)),
}


@pytest.mark.parametrize("shape", [(6, 8), (25, 60), (500, 20)])
@pytest.mark.parametrize("kind", HONEST)
def test_honest_data_pass(kind, shape, rng):
    values = HONEST[kind](rng, shape)
    assert inspect_table(values[:, values.std(axis=0) > 0]).problems == ()


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("id", np.random.default_rng(0).permutation(5000)[:ROWS], "an ID"),
        ("nr", np.arange(ROWS) + 101, "an ID"),
        ("code", [f"P{row}" for row in range(ROWS)], "200 different texts"),
        ("when", pd.date_range("2020-01-01", periods=ROWS), "dates or times"),
        ("day", ["01/03/2024", "02/03/2024", "03/03/2024", "04/03/2024 9:30 AM"] * 50, "dates or times"),
        ("start_time", 1.7e9 + np.arange(ROWS) ** 2, "timestamp"),
        ("same", 3, "is 3 in all 200 rows"),
        ("blank", np.nan, "has no values"),
    ],
)
def test_a_column_that_is_no_variable_is_refused_by_name(survey, name, cells, cause):
    survey[name] = cells
    with pytest.raises(DataError, match=f"'{name}'.*{cause}.*--exclude {name}"):
        load_table(survey)
    assert name not in load_table(survey, exclude=[name]).names


@pytest.mark.parametrize("name", ["Unnamed: 0", "X", "index", "...1"])
def test_leading_row_numbers_are_never_a_node(survey, name):
    survey.insert(0, name, range(1, ROWS + 1))
    table = load_table(survey, types="continuous")
    assert table.names[0] == "q1"
    assert "row names" in table.notes[0]


@pytest.mark.parametrize("copy", [lambda q: q, lambda q: 6 - q, lambda q: q.mask(q.index < 20)])
def test_a_copy_is_refused(survey, copy):
    with pytest.raises(DataError, match=r"'again' is a copy.* of 'q2'"):
        load_table(survey.assign(again=copy(survey.q2)))


@pytest.mark.parametrize("place", [0, 5])
@pytest.mark.parametrize("combine", [lambda items: items.sum(axis=1), lambda items: items.mean(axis=1).round(2)])
def test_a_total_is_refused_with_its_items(survey, combine, place):
    survey.loc[:9, "q1"] = np.nan
    survey.insert(place, "score", combine(survey[["q1", "q2", "q4"]]))
    with pytest.raises(DataError, match=r"'score' is a total.* of 'q1', 'q2', 'q4' in all 190 rows"):
        load_table(survey)


def test_a_total_is_found_with_more_variables_than_rows(rng):
    values = rng.integers(1, 6, (40, 90))
    values[:, 50] = values[:, 45:50].sum(axis=1)
    with pytest.raises(DataError, match=r"'V51' is a total.* of 'V46', 'V47', 'V48', 'V49', 'V50' in"):
        load_table(values)


def test_fixed_types_excuse_what_simulation_can_produce():
    frame = pd.DataFrame({"a": [0, 1, 2] * 9, "b": [0, 1, 2] * 9, "c": 1, "y": 0.5})
    table = load_table(frame, types=dict.fromkeys("abc", Ordinal([0, 1, 2])) | {"y": Continuous(0, 2)})
    assert table.scores()[0].tolist() == [-1, -1, 0, 0.25]
    assert table.variables[2].scale == 1


def test_all_problems_come_at_once(survey):
    survey = survey.astype({"q1": object}).assign(same=1, again=survey.q4)
    survey.loc[6, ["q1", "q2", "age"]] = ["sick", 99, np.inf]
    with pytest.raises(DataError, match="5 problems") as refusal:
        load_table(survey)
    assert "'sick' in data row 7" in str(refusal.value)
    assert "'age' is infinite in 1 cell" in str(refusal.value)
    found = inspect_table(survey)
    assert len(found.problems) == 5
    assert found.columns.loc["q3"].tolist() == ["ordinal", "1, 2, 3, 4, 5", 0, ""]
    assert found.columns.loc["q1", "type"] == "refused"


def test_control_characters_do_not_reach_a_message(survey):
    with pytest.raises(DataError) as refusal:
        load_table(survey.assign(**{"a\x1b[2J\n": [f"x\x07{row}" for row in range(ROWS)]}))
    assert str(refusal.value).isprintable()


def test_rows_given_and_used_are_stated(survey):
    survey.iloc[[1, 2]] = np.nan
    survey.loc[4, "q1"] = np.nan
    assert load_table(survey).rows == 198
    table = load_table(survey, missing="drop")
    assert (table.rows, table.rows_given, table.positions[:3].tolist()) == (197, 200, [0, 3, 5])
    assert "Used 197 of 200 rows: left out 2 empty rows and 1 incomplete row." in table.notes
    survey.loc[4:, "q3"] = np.nan
    with pytest.raises(DataError, match=r"Only 2 of 200 rows.*'q3' \(198\).*--missing impute"):
        load_table(survey, missing="drop")


@pytest.mark.parametrize(
    ("options", "nearest"),
    [
        ({"columns": ["q1", "agee"]}, "age"),
        ({"exclude": "agee"}, "age"),
        ({"types": {"agee": "continuous"}}, "age"),
        ({"missing_values": {"agee": [9]}}, "age"),
        ({"types": {"age": "continous"}}, "continuous"),
        ({"missing": "dorp"}, "drop"),
        ({"missing_value": [9]}, "missing_values"),
    ],
)
def test_a_misspelling_gets_the_nearest_name(survey, options, nearest):
    with pytest.raises(DataError, match=f"Did you mean '{nearest}'"):
        load_table(survey, **options)


@pytest.mark.parametrize(
    "form",
    [
        lambda matrix: matrix,
        lambda matrix: matrix.reset_index(names="variable"),
        lambda matrix: matrix.where(np.tri(5, dtype=bool)),
        lambda matrix: matrix * 4,
    ],
    ids=["full", "named rows", "one triangle", "covariance"],
)
def test_a_correlation_matrix_needs_its_sample_size(survey, form):
    matrix = form(survey.corr())
    with pytest.raises(DataError, match="--n N"):
        load_table(matrix)
    table = load_table(matrix, n=ROWS, exclude=["q2"])
    assert (table.rows, table.values.shape, table.variables[0].kind) == (ROWS, (0, 4), "continuous")
    np.testing.assert_allclose(table.correlation, survey.drop(columns="q2").corr())


def test_an_impossible_matrix_is_refused(survey):
    with pytest.raises(DataError, match="not positive definite"):
        load_table([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], n=50)
    with pytest.raises(DataError, match="two different values for 'V1' and 'V2'"):
        load_table([[1, 0.2, 0.1], [0.3, 1, 0.1], [0.1, 0.1, 1]], n=50)
    with pytest.raises(DataError, match="not such a matrix"):
        load_table(survey, n=50)


@pytest.mark.parametrize("codes", [[7], [9], [7, 9], [7, 8, 9], [77, 99]])
@pytest.mark.parametrize("scale", [(1, 2), (0, 3), (1, 5)])
def test_the_codes_of_health_surveys_are_named(survey, rng, scale, codes):
    survey["q1"] = rng.integers(scale[0], scale[1] + 1, ROWS)
    survey.loc[:5, "q1"] = np.resize(codes, 6)
    with pytest.raises(DataError, match=f"--missing-values q1={','.join(map(str, codes))}\\."):
        load_table(survey)


def test_one_cell_is_enough_where_like_items_show_the_code(survey):
    survey.loc[0, "q3"] = 7
    assert not inspect_table(survey).problems
    survey.loc[:9, ["q1", "q2"]] = 7
    assert "--missing-values q3=7" in inspect_table(survey).problems[0]


@pytest.mark.parametrize("items", [["q1", "q2", "q3", "q4"], ["q2", "q3", "q4"]])
def test_rows_of_zeros_below_a_scale_are_named(survey, items):
    survey.loc[:7, items] = 0
    survey.loc[[50, 60], "q2"] = 0
    with pytest.raises(DataError, match=f"0: {', '.join(map(repr, items))}\\."):
        load_table(survey)


def test_zeros_from_where_people_gave_up_are_named(rng):
    answers = rng.integers(1, 6, (ROWS, 8))
    answers[:15][np.arange(8) >= rng.integers(1, 7, (15, 1))] = 0
    with pytest.raises(DataError, match="--missing-values V8=0"):
        load_table(answers)


@pytest.mark.parametrize("shared", [1, 3, 10])
def test_people_without_any_symptom_are_no_missing_code(rng, shared):
    scores = (rng.normal(size=(ROWS, 4)) + shared * rng.normal(size=(ROWS, 1))) / np.hypot(1, shared)
    assert not inspect_table(np.digitize(scores, [-0.3, 0.4, 1.1])).problems


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", np.random.default_rng(0).integers(0, 60, ROWS)),
        ("subject", np.repeat(np.arange(8), 25)),
        ("Participant", [f"P{row % 10}" for row in range(ROWS)]),
        ("record_id", np.repeat(np.arange(100), 2)),
        ("v1", np.repeat(np.arange(40), 5)),
        ("v1", np.tile(np.arange(100), 2)),
    ],
)
def test_a_repeated_id_is_refused_with_its_remedy(survey, name, cells):
    with pytest.raises(DataError, match=f"'{name}' looks like a repeated ID.*--cluster {name}"):
        load_table(survey.assign(**{name: cells}))


def test_measurements_that_resemble_ids_or_weights_pass(survey, rng):
    survey = survey.sort_values("age").assign(party_id=rng.integers(1, 8, ROWS), school=rng.integers(5, 21, ROWS))
    survey = survey.assign(patient=rng.integers(1, 6, ROWS), weight=rng.normal(70, 9, ROWS), wt=rng.uniform(2, 5, ROWS))
    assert not inspect_table(survey).problems


@pytest.mark.parametrize(("name", "mean"), [("wt", 1), ("weight", 1), ("WTMEC2YR", 4e4), ("sampling_weight", 50)])
def test_a_likely_weight_is_named(survey, rng, name, mean):
    with pytest.raises(DataError, match=f"'{name}' looks like a sampling weight.*--sample-weight {name}"):
        load_table(survey.assign(**{name: rng.gamma(4, mean / 4, ROWS)}))


@pytest.mark.parametrize(("total", "decimals"), [(100, 0), (100, 1), (1, 3), (24, 12)])
@pytest.mark.parametrize(("rows", "parts", "apart"), [(ROWS, 5, False), (ROWS, 5, True), (25, 30, False)])
def test_shares_of_a_whole_are_refused_together(survey, rng, total, decimals, rows, parts, apart):
    shares = pd.DataFrame(total * rng.dirichlet(np.full(parts, 0.7), rows)).round(decimals).add_prefix("s")
    frame = pd.concat([survey.head(rows), shares], axis=1)
    frame.loc[:2, "q1"] = np.nan
    (problem,) = inspect_table(frame[rng.permutation(frame.columns)] if apart else frame).problems
    assert f"add up to {total} " in problem
    assert set(problem.split("--exclude ")[1].rstrip(".").split(",")) == set(shares)


def test_rows_that_skipped_the_question_hide_no_constant_sum(survey, rng):
    shares = pd.DataFrame(100 * rng.dirichlet(np.ones(4), ROWS)).round()
    shares.iloc[::40] = 0
    with pytest.raises(DataError, match="add up to 100 in 195 rows"):
        load_table(survey.join(shares))


def test_all_the_dummies_of_a_variable_are_refused(survey, rng):
    with pytest.raises(DataError, match="dummies of one variable"):
        load_table(survey.join(pd.get_dummies(rng.choice(list("xyz"), ROWS))))
    load_table(survey.join(pd.get_dummies(rng.choice(list("wxyz"), ROWS, p=[0.04, 0.32, 0.32, 0.32]), drop_first=True)))


def test_a_note_names_a_wild_cell(survey):
    assert not any("far from" in note for note in load_table(survey).notes)
    survey.iloc[0] = np.nan
    survey.loc[17, "age"] = 1987
    assert any("'age' is 1987 in data row 18" in note for note in load_table(survey).notes)
