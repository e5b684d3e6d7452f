"""Files as people save them give the clean file's table, or a message that names the cause."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from edgewise.data.limits import LIMITS
from edgewise.data.load import load_table
from edgewise.errors import DataError

FRAME = pd.read_csv(Path(__file__).parents[2] / "examples" / "anes96.csv").iloc[::10].rename(columns={"age": "Größe"})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def load_text(tmp_path):
    def load(content, **options):
        path = tmp_path / "survey.CSV"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_table(path, **options)

    return load


def assert_is_clean_table(table):
    expected = load_table(FRAME)
    assert [(v.name, v.categories) for v in table.variables] == [(v.name, v.categories) for v in expected.variables]
    np.testing.assert_array_equal(table.values, expected.values)


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "aligned with spaces": FRAME.to_string(index=False),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Survey, 1996\n\n" + CLEAN,
    "padded title": "Survey,,,,,,,,,\nRows,95,,,,,,,,\n,,,,,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": f"{HEADER}\n\n  \n{BODY},,,,,,,,,\n\n",
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "pandas index": FRAME.to_csv(),
    "title above a pandas index": "Survey,of 1996\n" + FRAME.to_csv(),
    "R's write.table": FRAME.to_csv(sep=" ", index_label=False),
    "row numbers read back by R": FRAME.to_csv(index_label="X"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_table(form, load_text):
    assert_is_clean_table(load_text(SAVED_FORMS[form]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no data rows"),
        (BODY, "Add a header row"),
        ("Survey\n" + BODY, "Add a header row"),
        ("Yes,No\nNo,No\nNo,Yes\nYes,Yes\n" * 3, "Add a header row"),
        ("a,b,c\n1,2,3\n\n2,1\n3,1,2\n1,1,1\n", "Line 4 has 2 fields where the header has 3"),
        ("a,b\n1,2\n2,1,5\n3,1\n1,1\n", "Line 3 has 3 fields"),
        ("a,b\n1,2,3\n1,3,1\n2,1,2\n", "Line 2 has 3 fields"),
        ('a,b,c\n1,2,x\n2,1,y\n3,3,x\n1,1,"y\n2,2,x\n', "Line 5 has a quotation mark"),
        ("a,a,b\n1,2,3\n2,1,1\n3,3,1\n", "Columns 1, 2 are all named 'a'"),
        ("a,,b\n1,2,3\n2,1,1\n3,3,1\n", "Column 2 has values but no name"),
        ("pay;b\n1.250;1\n980;2\n2.400;1\n", "'pay'.*'1.250'.*decimals or thousands"),
        ("a,b\nkg,cm\n1,2\n2,1\n3,3\n", "'kg' in data row 1. If that row holds units"),
        (CLEAN + FRAME.sum().to_frame().T.to_csv(index=False, header=False), "row 96 holds the totals"),
        (b"PK\x03\x04\0\0\x08\0binary", "not text"),
    ],
    ids=lambda value: value[-20:],
)
def test_doubtful_files_are_refused_with_the_cause(content, cause, load_text):
    with pytest.raises(DataError, match=cause):
        load_text(content)


def test_other_columns_show_which_mark_separates_thousands(load_text):
    table = load_text("pay;height\n1.250;1,8\n980;1,65\n2.411;1,931\n")
    assert table.values.T.tolist() == [[1250, 980, 2411], [1.8, 1.65, 1.931]]


@pytest.mark.parametrize("blank", ["NA", "N/A", ".", "#NULL!", "", " ", "n/a"])
def test_usual_blanks_are_missing(blank, load_text):
    table = load_text(f"a,b\n1,2\n{blank},1\n2,1\n3,3\n")
    np.testing.assert_array_equal(table.values[:, 0], [0, np.nan, 1, 2])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_names_stay_as_written(encoding, load_text):
    names = ["<script>", "=1+1", "Größe €", "é\x1b[0m"]
    assert load_text((",".join(names) + "\n1,2,1,5\n2,2,3,5\n3,1,1,4\n").encode(encoding)).names == names


def test_a_file_of_labels_alone_finds_its_header(load_text):
    table = load_text("My survey\nsmokes,drinks\n" + "Yes,No\nNo,No\nNo,Yes\nYes,Yes\n" * 3)
    assert (table.names, table.rows) == (["smokes", "drinks"], 12)


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pd.DataFrame.convert_dtypes, lambda f: f.astype(object), lambda f: f.astype(str), dict],
    ids=["polars", "nullable", "objects", "text", "mapping"],
)
def test_tables_in_memory(convert):
    assert_is_clean_table(load_table(convert(FRAME)))


def test_an_array_gets_names_and_is_left_alone():
    array = FRAME.to_numpy()
    table = load_table(array, missing_values={"V1": [7]})
    assert table.names[:2] == ["V1", "V2"]
    np.testing.assert_array_equal(array, FRAME.to_numpy())


def test_a_polars_enum_keeps_its_order():
    often = pl.Series(["often", "never", "rarely", None], dtype=pl.Enum(["never", "rarely", "often"]))
    table = load_table(pl.DataFrame({"often": often, "b": [True, False, True, False]}))
    assert [v.categories for v in table.variables] == [("never", "rarely", "often"), (False, True)]


def test_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "survey.parquet")
    assert_is_clean_table(load_table(tmp_path / "survey.parquet"))


def test_excel_with_a_cover_sheet_and_a_title(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Answers")
    for row in [["Survey"], [], list(FRAME), *FRAME.to_numpy().tolist()]:
        sheet.append([None, *row])
    workbook.save(tmp_path / "survey.xlsx")
    table = load_table(tmp_path / "survey.xlsx")
    assert_is_clean_table(table)
    assert "Read the sheet 'Answers', and not 'Sheet'." in table.notes


def test_excel_numbers_are_not_reread_by_the_marks_of_its_text(tmp_path):
    frame = pd.DataFrame({"a": [1.234, "NA", 2.511, 7], "b": ["1,5", "2,25", "0,1", "7,33"]})
    frame.to_excel(tmp_path / "mixed.xlsx", index=False)
    values = load_table(tmp_path / "mixed.xlsx").values
    np.testing.assert_array_equal(values.T, [[1.234, np.nan, 2.511, 7], [1.5, 2.25, 0.1, 7.33]])


def test_spss_missing_codes_and_labels(tmp_path):
    frame = pd.DataFrame({"trust": [2, 3, 98, 5, 99, 6, 4], "mood": [1, 2, 3, 2, 1, 3, 3]})
    pyreadstat.write_sav(
        frame,
        tmp_path / "survey.sav",
        column_labels={"trust": "Trust in others"},
        variable_value_labels={"trust": {1: "none", 7: "full", 98: "?"}, "mood": {1: "a", 2: "b", 3: "c", 9: "k.A."}},
        missing_ranges={"trust": [98, 99]},
    )
    table = load_table(tmp_path / "survey.sav")
    trust, mood = table.variables
    assert (trust.categories, trust.label, mood.categories) == ((1, 2, 3, 4, 5, 6, 7), "Trust in others", (1, 2, 3))
    np.testing.assert_array_equal(table.values[:, 0], [1, 2, np.nan, 4, np.nan, 5, 3])
    assert "as the file declares: 'trust' 98 (1 cell), 'trust' 99 (1 cell)" in table.notes[0]


def test_stata_labels_reveal_an_undeclared_missing_code(tmp_path):
    path = tmp_path / "survey.dta"
    pd.DataFrame({"a": [1, 2, 3, 4, 1], "b": [2, 1, 1, 2, 2]}).to_stata(
        path, write_index=False, variable_labels={"b": "Votes"}, value_labels={"a": {1: "low", 4: "Don't know"}}
    )
    with pytest.raises(DataError, match=r"'a' has 4 in 1 cell.*missing-value code"):
        load_table(path)
    a, b = load_table(path, missing_values=[4]).variables
    assert (a.categories, b.label) == ((1, 2, 3), "Votes")


@pytest.mark.parametrize("name", ["a.xlsx", "a.sav", "a.dta", "a.parquet", "a.xls"])
def test_a_damaged_file_is_named(name, tmp_path):
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(DataError, match=f"Cannot read.*{name}"):
        load_table(tmp_path / name)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv"):
        load_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("what", ["bytes", "rows", "columns", "cells", "variables"])
def test_limits_say_which_was_passed(what, load_text, monkeypatch):
    monkeypatch.setitem(LIMITS, what, 9)
    with pytest.raises(DataError, match=f"{what}, past the limit of 9"):
        load_text(CLEAN)


def test_a_huge_array_is_refused_before_it_is_copied():
    with pytest.raises(DataError, match="1,000,000,000 rows"):
        load_table(np.broadcast_to(1.0, (10**9, 1000)))
