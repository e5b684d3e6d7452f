"""Survey tools' exports give the table of a clean file, and the hints in a refusal work as they stand."""

import json
import re
import shlex
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from edgewise.cli.commands import app
from edgewise.data import wording
from edgewise.data.answers import means_no_answer, natural_order
from edgewise.data.load import encode, inspect_table, load_table
from edgewise.data.scales import high_label, with_high_labels
from edgewise.data.types import Ordinal
from edgewise.errors import DataError

ROWS = 40
ITEMS = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (ROWS, 3)), columns=["Q1", "Q2", "Q3"])
QUESTIONS = ["I sleep well,\nmostly", 'I feel "low"', "I worry"]
AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


@pytest.fixture
def save(tmp_path):
    def save(header_rows, body, name="export.csv"):
        frame = pd.DataFrame([*header_rows, *np.asarray(body, dtype=object).tolist()])
        (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(tmp_path / name, header=False, index=False)
        return tmp_path / name

    return save


def follow_hint(path, flag):
    """Paste the first hint with this flag into the command, and return the columns that it then shows."""
    problems = " ".join(inspect_table(path).problems)
    hint = re.search(rf"or ({flag} .*?)\.( |$)", problems)[1]
    result = CliRunner().invoke(app, ["inspect", str(path), "--format", "json", *shlex.split(hint)])
    assert result.exit_code == 0, result.output
    return {row["column"]: row["coding"] for row in json.loads(result.stdout)}


@pytest.mark.parametrize(("name", "id_row"), [("export.csv", True), ("export.xlsx", False)])
def test_qualtrics(save, name, id_row):
    names = ["StartDate", "Duration (in seconds)", "ResponseId", *ITEMS]
    header = [names, ["Start Date", "Duration (in seconds)", "Response ID", *QUESTIONS]]
    header += [[json.dumps({"ImportId": name}) for name in names]] * id_row
    body = [["2024-03-01 10:00", 90 + row * 37 % 50, f"R_{row}", *answers] for row, answers in enumerate(ITEMS.values)]
    table = load_table(save(header, body, name))
    assert [(v.name, v.label) for v in table.variables] == list(zip(ITEMS, QUESTIONS, strict=True))
    np.testing.assert_array_equal(table.values, ITEMS - 1)
    assert load_table(save(header, body, name), types={names[1]: "continuous"}).names == [names[1], *ITEMS]


@pytest.mark.parametrize("name", ["export.csv", "export.xlsx"])
def test_surveymonkey(save, name):
    header = [
        ["Respondent ID", "Collector ID", "Your age", "At home", None, "At work", "Pets", None],
        [None, None, "Open-Ended Response", "calm", "tense", "calm", "Dog", "Cat"],
    ]
    body = [
        [900 + row, 7, 20 + row * 7 % 45, *answers, "Dog" if row % 2 else None, "Cat" if row % 3 else None]
        for row, answers in enumerate(ITEMS.values)
    ]
    table = load_table(save(header, body, name), types={pet: Ordinal(["", pet]) for pet in ("Dog", "Cat")})
    assert table.names == ["Your age", "At home: calm", "tense", "At work: calm", "Dog", "Cat"]
    assert table.variables[2].label == "At home: tense"
    np.testing.assert_array_equal(table.values[:, 1:5], np.column_stack([ITEMS - 1, np.arange(ROWS) % 2]))


@pytest.mark.parametrize(
    "records", [{"redcap_survey_identifier": None, "form_complete": 2}, {"lastpage": 3, "startlanguage": "en"}]
)
def test_the_records_of_redcap_and_limesurvey_are_left_out(records):
    assert load_table(ITEMS.assign(**records)).names == list(ITEMS)


@pytest.mark.parametrize("labels", [QUESTIONS, ["Sleep", "Mood", "Worry"]])
@pytest.mark.parametrize("answers", [ITEMS, ITEMS.map(lambda answer: "Yes" if answer > 3 else "No")])
def test_a_second_header_row_gives_the_labels(save, labels, answers):
    table = load_table(save([list(ITEMS), labels], answers))
    assert ([v.label for v in table.variables], table.rows) == (labels, ROWS)


@pytest.mark.parametrize("first", [["refused", "Don't know", "NA"], ["ill", "ill", "ill"], ["absent", 2, 3]])
def test_an_odd_first_answer_is_not_taken_for_labels(save, first):
    assert inspect_table(save([list(ITEMS), first], ITEMS)).rows_given == ROWS + 1


@pytest.mark.parametrize("name", ["export.csv", "export.xlsx"])
@pytest.mark.parametrize("tick", ["Y", 1])
def test_blank_tick_boxes_can_be_read_as_not_ticked(save, name, tick):
    ticked = ITEMS > 3
    ticked.iloc[-1] = True  # a sheet ends at its last filled row
    path = save([list(ITEMS)], ticked.map(lambda is_ticked: tick if is_ticked else None), name)
    (problem,) = inspect_table(path).problems
    assert "read a blank as not ticked" in problem
    assert follow_hint(path, "--order") == dict.fromkeys(ITEMS, f"'', '{tick}'")
    table = load_table(path, types=Ordinal(["", tick]))
    np.testing.assert_array_equal(table.values, ticked)
    np.testing.assert_array_equal(encode(path, table), ticked)


def test_empty_rows_below_a_table_are_not_people_who_ticked_nothing(save):
    body = [[20 + row * 7 % 45, "Y" if row % 3 else None] for row in range(ROWS)] + [[None, None]] * 9
    assert load_table(save([["age", "smokes"]], body), types={"smokes": Ordinal(["", "Y"])}).rows == ROWS


def test_one_exclude_serves_all_the_columns_that_are_no_variables(save):
    others = {
        "user id": range(ROWS),
        "why, then?": [f"{row} words" + "!" * row for row in range(ROWS)],
        "$": 1,
        "x": None,
    }
    frame = ITEMS.assign(**others)
    path = save([list(frame)], frame)
    assert len(inspect_table(path).problems) == 1
    assert list(follow_hint(path, "--exclude")) == list(ITEMS)


def test_one_hint_marks_the_codes_of_all_columns(save):
    frame = ITEMS.astype(object)
    frame.iloc[5] = [99, "Don't know", -9]
    assert set(follow_hint(save([list(frame)], frame), "--missing-values").values()) == {"1, 2, 3, 4, 5"}


@pytest.mark.parametrize(
    ("name", "expected"), [("a b", '"a b"'), ("don't", '"don\'t"'), ("a&$b", '"a&$b"'), ("é", "é")]
)
def test_hints_suit_a_windows_shell(name, expected, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert wording.to_exclude(name).endswith(f"--exclude {expected}")


@settings(derandomize=True, max_examples=200)
@given(st.text("ab '\"$\\!,é=&", min_size=1))
def test_hints_suit_a_posix_shell(name):
    assert shlex.split(wording.to_pass("cluster", name).split(" or --cluster ")[1]) == [name]


def test_a_space_before_a_quote(tmp_path):
    (tmp_path / "t.csv").write_text('n, "how often"\n1, "yes, often"\n2, "no, ""never"""\n5, "yes, often" \n')
    assert load_table(tmp_path / "t.csv").variables[1].categories == ('no, "never"', "yes, often")


def test_another_encoding(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes("сон;боль\nда;нет\nнет;нет\nда;да\n".encode("cp1251"))
    assert "--encoding" in load_table(path).notes[0]
    assert [(v.name, v.categories) for v in load_table(path, encoding="cp1251").variables[:1]] == [
        ("сон", ("нет", "да"))
    ]
    with pytest.raises(DataError, match="not text in 'utf-8'"):
        load_table(path, encoding="utf-8")


@pytest.mark.parametrize("name", ["€", "≥5", "µg/l −"])
def test_utf_8_is_never_taken_for_another_encoding(name, save):
    assert load_table(save([[name, "b", "c"]], ITEMS)).names[0] == name


def test_numeric_names_are_read_where_they_cannot_be_values(save):
    assert load_table(save([[3267, 9753, 1810]], ITEMS)).names == ["3267", "9753", "1810"]
    with pytest.raises(DataError, match="--header 1"):
        load_table(save([[1, 2, 3]], ITEMS))
    table = load_table(save([[1, 2, 3]], ITEMS), header=1)
    assert (table.names, table.rows) == (["1", "2", "3"], ROWS)


@pytest.mark.parametrize(
    "scale",
    [
        ["Unchecked", "Checked"],
        ["Not selected", "Selected"],
        ["low", "high"],
        ["negative", "positive"],
        ["Non-smoker", "Smoker"],
        ["nein", "ja"],
        ["Very unlikely", "Unlikely"],
        ["Somewhat difficult", "Very difficult"],
        ["No, never", "Yes, sometimes", "Yes, often"],
        ["low", "mid", "high"],
        AGREEMENT,
        ["Disagree strongly", "Disagree a little", "Neutral", "Agree a little", "Agree strongly"],
        ["Extremely unlikely", "Somewhat unlikely", "Somewhat likely", "Extremely likely"],
        ["Not at all important", "Slightly important", "Moderately important", "Very important"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Not at all", "Several days", "More than half the days", "Nearly every day"],
        ["Very poor", "Poor", "Fair", "Good"],
        ["Very poor", "Poor", "Good"],
        ["Under 18", "18-24", "25 to 34", "100+"],
        ["1 - Calm", "2", "3", "4 - Very tense"],
        ["0", "1", "2", "3+"],
    ],
    ids=" < ".join,
)
def test_common_wordings_get_their_natural_order(scale):
    steps = np.random.default_rng(0).permutation(np.arange(ROWS) % len(scale))
    table = load_table(ITEMS.assign(x=np.array(scale)[steps]))
    assert (list(map(str, table.variables[3].categories)), table.values[:, 3].tolist()) == (scale, steps.tolist())
    assert not high_label(table.variables[3])


@pytest.mark.parametrize(
    "names",
    [
        ["north", "south", "east"],
        ["1. North", "2. South", "3. East"],
        ["Agree", "Often", "Good"],
        ["1-5", "3-9", "8-12"],
    ],
)
def test_no_order_is_made_up(names):
    assert natural_order(names) is None


def test_the_high_one_of_two_names_is_exposed():
    assert high_label(load_table(ITEMS.assign(sex=["male", "female"] * 20)).variables[3]) == "male"


@pytest.mark.parametrize("label", ["8. Don't know", "(9) Refused", "DK/NA", "Don’t know (spontaneous)", "-1 = Missing"])
def test_labels_for_no_answer(label):
    assert means_no_answer(label)
    with pytest.raises(DataError, match="likely a missing-value code"):
        load_table(ITEMS.assign(x=[*AGREEMENT[:3], label] * 10))


@pytest.mark.parametrize("label", ["No", "None", "Inappropriate", "Missing teeth", "Not at all"])
def test_labels_that_are_answers(label):
    assert not means_no_answer(label)


def load_spss(tmp_path, codes, labels, measure="nominal"):
    frame = ITEMS.assign(x=np.array(codes)[np.arange(ROWS) % len(codes)])
    pyreadstat.write_sav(
        frame, tmp_path / "t.sav", variable_value_labels={"x": labels}, variable_measure={"x": measure}
    )
    return load_table(tmp_path / "t.sav").variables[3]


@pytest.mark.parametrize(
    "codes", [(1, 2, 6, 7, 8), (1, 13, 14, 15, 16), (1, 2, 3, 4, 9), (1, 2, 6, 3, 4), (5, 4, 3, 2, 1)]
)
def test_labelled_answers_are_one_step_apart(codes, tmp_path):
    variable = load_spss(tmp_path, codes, dict(zip(codes, AGREEMENT, strict=True)))
    assert (variable.kind, variable.categories) == ("ordinal", codes if codes[0] == 1 else codes[::-1])


@pytest.mark.parametrize(
    ("labels", "measure", "kind"),
    [
        ({1: "north", 2: "south", 3: "east"}, "nominal", "nominal"),
        ({1: "north", 2: "south", 3: "east"}, "ordinal", "ordinal"),
        ({1: "never", 2: "now and then", 3: "all day"}, "nominal", "ordinal"),
        ({1: "trifft nicht zu", 2: "teils", 3: "trifft zu"}, "nominal", "ordinal"),
        ({1: "Married", 2: "Widowed", 3: "Divorced", 4: "Never married"}, "nominal", "nominal"),
        ({1: "cold", 3: "warm"}, "nominal", "ordinal"),
        ({}, "nominal", "ordinal"),
    ],
)
def test_spss_names_are_nominal_and_its_ratings_are_not(labels, measure, kind, tmp_path):
    assert load_spss(tmp_path, [1, 2, 3], labels, measure).kind == kind


@pytest.mark.parametrize(("code", "label"), [(4, {4: "8. Don't know"}), (0, {})])
def test_value_labels_show_a_code_next_to_the_scale(code, label, tmp_path):
    with pytest.raises(DataError, match=f"'x' has {code} in 10 cells"):
        load_spss(tmp_path, [1, 2, 3, code], {1: "low", 2: "medium", 3: "high"} | label)


def test_new_rows_may_hold_a_files_codes_or_its_labels(tmp_path):
    regions, path = {1: "north", 2: "south", 3: "east"}, tmp_path / "t.sav"
    frame = pd.DataFrame({"region": [2, 2, 2, 1, 1, 3, 99] * 3, "votes": [1, 2, 1] * 7})
    labels = {"region": regions, "votes": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"region": [98, 99]})
    table = load_table(path, missing_values={"votes": [9]})
    assert (table.variables[0].categories, high_label(table.variables[1])) == (("south", "north", "east"), "No")
    np.testing.assert_array_equal(encode(path, table), table.values)
    new = encode({"region": [1, "east", 98], "votes": ["no", 1, 9]}, table)
    np.testing.assert_array_equal(new, [[1, 1], [2, 0], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["Never", "Sometimes", "Often"] * 13 + ["Oftn"], "'Oftn' in data row 40"),
        (["Yes", "No", "No"] * 13 + ["Yse"], "'Yse' in data row 40"),
        (["$1", "$2", "$5", "$10"] * 10, "numbers with a unit"),
        (["1 day", "2 days", "5 days", "9 days"] * 10, "numbers with a unit"),
    ],
)
def test_a_slip_or_a_unit_does_not_make_a_column_nominal(cells, cause):
    with pytest.raises(DataError, match=cause):
        load_table(ITEMS.assign(x=cells))
    assert load_table(ITEMS.assign(x=cells), types={"x": "nominal"}).variables[3].nominal


def test_a_full_stop_makes_no_new_answer():
    assert load_table(ITEMS.assign(x=["Yes", "No", "No", "Yes."] * 10)).values[:4, 3].tolist() == [1, 0, 0, 1]


def test_tables_say_which_label_is_high():
    variables = load_table(ITEMS.assign(sex=["male", "female"] * 20)).variables
    pairs = pd.DataFrame({"source": ["Q1", "Q1"], "target": ["Q2", "sex"]})
    assert with_high_labels(pairs, variables).iloc[:, 2:].to_dict("list") == {
        "source_high": ["", ""],
        "target_high": ["", "male"],
    }
    assert list(with_high_labels(pairs[:1], variables[:2])) == ["source", "target"]
