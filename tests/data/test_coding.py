"""Types, categories and steps: for one table, for groups, and for new rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from edgewise.data.load import decode, empty_table, encode, load_groups, load_table
from edgewise.data.types import BlumeCapel, Continuous, Ordinal
from edgewise.errors import DataError

EXAMPLES = Path(__file__).parents[2] / "examples"
OFTEN = ["never", "sometimes", "often"]


def load_column(cells, kind=None):
    """The variable, coded values and notes of one column, loaded beside a filler."""
    filler = np.random.default_rng(0).normal(size=len(cells))
    table = load_table(pd.DataFrame({"x": cells, "filler": filler}), types={"x": kind})
    return table.variables[0], table.values[:, 0].tolist(), " ".join(table.notes)


def test_the_examples_are_typed_as_documented():
    anes = pd.read_csv(EXAMPLES / "anes96.csv")
    for data in (EXAMPLES / "anes96.csv", anes.iloc[::5]):
        assert [v.name for v in load_table(data).variables if not v.discrete] == ["age", "income", "logpopul"]
    assert not any(v.discrete for v in load_table(EXAMPLES / "wine.csv").variables)


@pytest.mark.parametrize(("low", "step"), [(0, 1), (1, 1), (-2, 1), (10, 10), (0.1, 0.1), (0, 1e-12), (1e12, 1e12)])
def test_steps_do_not_depend_on_the_codes(low, step):
    steps = [0, 4, 1, 3, 3, 1, 0]
    variable, coded, notes = load_column(low + step * np.array(steps))
    assert coded == steps
    assert variable.categories == pytest.approx(low + step * np.arange(5), abs=0, rel=1e-9)
    assert (variable.center, variable.scale) == pytest.approx((np.mean(steps), np.std(steps, ddof=1)))
    assert "Chosen by nobody" in notes and "Chosen only once" in notes
    json.dumps(variable.categories)


@pytest.mark.parametrize("factor", [1e12, 1e-12])
def test_scores_do_not_depend_on_the_units(factor):
    wine = pd.read_csv(EXAMPLES / "wine.csv")
    np.testing.assert_allclose(load_table(wine * factor).scores(), load_table(wine).scores(), atol=1e-12)


def test_few_uneven_values_are_ordinal_only_on_a_short_grid():
    variable, coded, notes = load_column([0, 1, 2, 5, 10] * 2)
    assert (variable.categories, coded[:5]) == (tuple(range(11)), [0, 1, 2, 5, 10])
    assert "'x' (3, 4, 6, 7, 8, 9)" in notes
    variable, _, notes = load_column([0, 1, 2, 5, 20] * 2)
    assert variable.kind == "continuous"
    assert "unevenly spaced: 'x'" in notes


def test_listed_categories_are_one_step_apart_even_from_a_flag():
    variable, coded, _ = load_column([0, 20, 5, 1], Ordinal(["0", "1", "5", "20"]))
    assert (variable.categories, coded) == ((0, 1, 5, 20), [0, 3, 2, 1])


def test_text_answers_need_their_order():
    answers, order = ["gold", "bronze", "Silver ", "bronze"], ["bronze", "silver", "gold"]
    with pytest.raises(DataError, match="--order x="):
        load_column(answers)
    with pytest.raises(DataError, match="no known order"):
        load_column(pd.Categorical(answers), "ordinal")
    assert load_column(answers, Ordinal(order))[1] == [2, 0, 1, 0]


@pytest.mark.parametrize("order", [OFTEN, [3, 2, 1], [1, 2, 3], ["3", "2", "many"]])
def test_an_ordered_categorical_keeps_its_order_and_unused_categories(order):
    variable, coded, _ = load_column(pd.Categorical.from_codes([1, 0, 1, 0], order, ordered=True))
    assert (list(variable.categories), coded) == (order, [1, 0, 1, 0])


def test_two_labels_are_binary_however_spelt():
    _, coded, notes = load_column(["Yes", "yes ", "NO", "Yes"])
    assert coded == [1, 1, 0, 1]
    assert "'x' ('NO' = 0, 'Yes' = 1)" in notes
    assert load_column(["ja", "nein", "ja"])[1] == [1, 0, 1]
    np.testing.assert_array_equal(load_column(pd.array([True, None, False, True]))[1], [1, np.nan, 0, 1])


def test_a_listed_category_is_never_missing():
    assert load_column(["NA", "EU", "NA"], Ordinal(["EU", "NA"]))[1] == [1, 0, 1]


@pytest.mark.parametrize("baseline", [4, "4", 4.0])
def test_the_baseline_is_in_the_users_codes(baseline):
    variable, *_ = load_column([2, 3, 5, 6], BlumeCapel(baseline))
    assert (variable.kind, variable.baseline) == ("blume-capel", 2)


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        ([1, 2, 3], "blume-capel", "needs a baseline"),
        ([1, 2, 3], BlumeCapel(7), "baseline 7 is not a category of column 'x'"),
        ([1, 2, 3], "binary", "binary but has 3 values"),
        ([1, 2, 3], Ordinal([1, 2]), "has 3 in 1 cell, but its categories are 1, 2"),
        ([1, 2, 2], Ordinal([1, 2, "2"]), "each listed once"),
        ([1, 2, 102], "ordinal", "limit of 101"),
        ([1, 2, 3], Ordinal(range(102)), "limit of 101"),
        (["a", "b", "a"], "continuous", "continuous but holds text"),
        ([1e300, -1e300, 3.3], "continuous", "too large"),
    ],
)
def test_a_type_that_does_not_suit_is_refused(cells, kind, cause):
    with pytest.raises(DataError, match=cause):
        load_column(cells, kind)


def test_a_scale_must_be_positive():
    with pytest.raises(DataError, match="positive"):
        Continuous(scale=0)


def test_an_empty_table_takes_its_coding_from_the_types():
    table = empty_table({"a": "binary", "b": BlumeCapel("often", OFTEN), "y": "continuous", "z": Continuous(3, 2)})
    assert [(v.center, v.scale, v.baseline) for v in table.variables] == [(0.5, 1, 0), (1, 1, 2), (0, 1, 0), (3, 2, 0)]
    assert table.scores().shape == (0, 4)
    with pytest.raises(DataError, match="'a' needs its categories"):
        empty_table({"a": "ordinal"})


@pytest.fixture
def sites():
    return pd.DataFrame(
        {"site": [10, 2] * 4, "q": [1, 1, 2, 1, 3, 1, 2, 1], "y": [0.31, 5.2, 1.7, 6.9, 2.3, 4.4, 0.9, 8.1]}
    )


def test_groups_share_a_coding_and_keep_their_own_moments(sites):
    groups = load_groups(sites, "site")
    assert list(groups) == ["2", "10"]
    q, y = groups["2"].variables
    assert (q.categories, q.center, y.center) == ((1, 2, 3), 0, pytest.approx(6.15))
    assert q.scale > 0
    assert groups["2"].positions.tolist() == [1, 3, 5, 7]
    assert "Group '2': Chosen by nobody, and kept as a step: 'q' (2, 3)." in groups["2"].notes


def test_groups_are_alphabetical_unless_ordered(sites):
    labels = ["treated", "control", "Treated ", "control", *["treated", "control"] * 2]
    assert list(load_groups(sites.assign(site=labels), "site")) == ["control", "treated"]
    ordered = pd.Categorical(labels[:2] * 4, ["treated", "control"], ordered=True)
    assert list(load_groups(sites.assign(site=ordered), "site")) == ["treated", "control"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"site": [10, 2, None, 2, 10, 2, 10, 2]}, r"'site' has no group label in 1 row \(data row 3\)"),
        ({"site": "a"}, "only the group 'a'"),
        ({"site": list("aaaaaabb")}, "Group 'b' of column 'site' has only 2 usable rows"),
        ({"y": [0.31, 5, 1.7, 5, 2.3, 5, 0.9, 5]}, "'y' is constant in group '2'"),
        ({"y": [0.31, None, 1.7, None, 2.3, None, 0.9, None]}, "'y' is empty in group '2'"),
    ],
)
def test_unusable_groups_are_named(sites, change, cause):
    with pytest.raises(DataError, match=cause):
        load_groups(sites.assign(**change), "site")


@pytest.fixture
def declared():
    return empty_table({"often": Ordinal(OFTEN), "q": Ordinal([10, 20, 30]), "y": "continuous"})


def test_decoding_and_encoding_are_inverse(declared):
    values = np.array([[2, 0, 1.5], [np.nan, 2, np.nan], [0, np.nan, -3]])
    frame = decode(values, declared.variables)
    assert (frame.often[0], frame.often.cat.ordered, frame.q[1]) == ("often", True, 30)
    np.testing.assert_array_equal(encode(frame.iloc[:, ::-1].assign(other="x"), declared), values)


@pytest.mark.parametrize("wrap", [dict, pd.Series, lambda row: [row], lambda row: list(row.values())])
def test_a_single_row_is_encoded(declared, wrap):
    encoded = encode(wrap({"often": "Often", "q": 20, "y": None}), declared)
    np.testing.assert_array_equal(encoded, [[2, 1, np.nan]])


def test_new_rows_must_use_the_known_columns_and_labels(declared):
    with pytest.raises(DataError, match=r"(?s)'often' has 'always'.*'q' has 15.*no columns named 'y'"):
        encode({"often": "always", "q": 15}, declared)


def test_the_key_none_covers_the_other_columns():
    frame = pd.DataFrame(
        {"a": [1, 2, 3, 7, 0, 2], "b": [True, False, False, True, True, True], "c": [3, 1, 7, 0, 2, 2]}
    )
    table = load_table(frame, types={None: "continuous", "a": "ordinal"}, missing_values={None: [7], "a": [0]})
    assert [v.kind for v in table.variables] == ["ordinal", "continuous", "continuous"]
    np.testing.assert_array_equal(table.values[2:5], [[2, 0, np.nan], [np.nan, 1, 0], [np.nan, 1, 2]])


def test_a_missing_code_matches_in_single_precision():
    values = np.array([[1.5, 2], [99.9, 1], [2.71, 1], [0.3, 2]], dtype=np.float32)
    assert np.isnan(load_table(values, missing_values=[99.9]).values[1, 0])
