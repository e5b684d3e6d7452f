"""Workbooks, archives and the files of statistics programs give the table that was saved in them."""

import bz2
import gzip
import lzma
import struct
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import rdata

from edgewise.data.limits import LIMITS
from edgewise.data.load import inspect_table, load_table
from edgewise.errors import DataError

SAVED = Path(__file__).parent / "saved"
FRAME = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (30, 3)), columns=["a", "b", "c"]).astype(float)
FRAME.loc[3, "b"] = np.nan
CSV = FRAME.to_csv(index=False).encode()
TWO_ROW_BODY = [[31, 1, 2], [45.5, 3, 1], [28, 2, 2], [60, 1, 3], [52, 3, 3]]


def assert_is_frame(table):
    assert table.names == list(FRAME)
    np.testing.assert_array_equal(table.values, FRAME)


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def ods_row(cells, attributes=""):
    def cell(value):
        if isinstance(value, str):
            return (
                value
                if value.startswith("<")
                else f'<t:table-cell o:value-type="string"><x:p>{value}</x:p></t:table-cell>'
            )
        return "<t:table-cell/>" if np.isnan(value) else f'<t:table-cell o:value-type="float" o:value="{value}"/>'

    return f"<t:table-row {attributes}>{''.join(map(cell, cells))}</t:table-row>"


def write_ods(path, rows):
    names = {"o": "office", "t": "table", "x": "text"}
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names.values())
    body = f'<o:body><o:spreadsheet><t:table t:name="One">{"".join(rows)}</t:table></o:spreadsheet></o:body>'
    content = f"<o:document-content {spaces}>{body}</o:document-content>"
    for short, name in names.items():
        for before in "</ ":
            content = content.replace(f"{before}{short}:", f"{before}{name}:")
    files = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<manifest/>"}
    return write_zip(path, files | {"content.xml": content})


WRITERS = {
    "t.xpt": lambda path: pyreadstat.write_xport(FRAME, path),
    "t.sas7bdat": lambda path: pyreadstat.write_sas7bdat(FRAME, path),
    "t.rds": lambda path: rdata.write_rds(path, FRAME),
    "t.RData": lambda path: rdata.write_rda(path, {"survey": FRAME, "seed": 1}),
    "t.ods": lambda path: write_ods(path, map(ods_row, [list(FRAME), *FRAME.to_numpy()])),
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "t.bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "t.parquet.xz": lambda path: path.write_bytes(lzma.compress(FRAME.to_parquet())),
    "t.zip": lambda path: write_zip(path, {"x/t.csv": CSV, "README.txt": "Hi", "__MACOSX/x/._t.csv": "\0"}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_its_table(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_is_frame(load_table(tmp_path / name))


def test_an_archive_of_several_tables_needs_a_choice(tmp_path):
    path = write_zip(tmp_path / "t.zip", {"first.csv": "x,y\n1,2\n", "second.csv": CSV})
    with pytest.raises(DataError, match=r"several files.*--sheet first\.csv"):
        load_table(path)
    assert_is_frame(load_table(path, sheet="second.csv"))


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.rds"])
def test_the_limit_applies_to_what_a_file_unpacks_to(name, tmp_path, monkeypatch):
    content, path = CSV * 100, tmp_path / name
    write_zip(path, {"t.csv": content}) if name == "t.zip" else path.write_bytes(gzip.compress(content))
    monkeypatch.setitem(LIMITS, "bytes", 2 * path.stat().st_size)
    with pytest.raises(DataError, match=r"unpacked file.*past the limit"):
        load_table(path)


def test_a_small_ods_that_spans_a_vast_sheet_is_refused(tmp_path):
    far = '<t:table-cell t:number-columns-repeated="16000"/>'
    rows = [ods_row("ab"), ods_row([np.nan], 't:number-rows-repeated="1000000"'), ods_row([far, 1.0])]
    with pytest.raises(DataError, match=r"Cannot read|past the limit"):
        load_table(write_ods(tmp_path / "t.ods", rows))


def test_an_r_workspace_keeps_orders_labels_and_missing_values():
    path = SAVED / "workspace.RData"
    with pytest.raises(DataError, match="several tables: 'survey', 'counts'"):
        load_table(path)
    with pytest.raises(DataError, match="'day' holds dates"):
        load_table(path, sheet="survey")
    table = load_table(path, sheet="survey", exclude="day")
    assert [v.categories for v in table.variables] == [(1, 2, 3), ("S", "M", "XL"), (False, True), (1, 2, 6)]
    assert (table.variables[3].label, np.isnan(table.values).sum(axis=0).tolist()) == ("Trust", [1, 1, 1, 1])
    counts = load_table(path, sheet="counts")
    assert counts.names == ["a", "b"]
    np.testing.assert_array_equal(counts.values[:, 0], [0, 3, np.nan, 1])


def test_a_sheet_is_chosen_by_name_and_a_codebook_is_passed_over(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"item": list("abc"), "text": list("xyz")}).to_excel(writer, sheet_name="Codebook", index=False)
        FRAME.add_prefix("old_").to_excel(writer, sheet_name="Wave 1", index=False)
        FRAME.to_excel(writer, sheet_name="Wave 2", index=False)
    assert load_table(path).names[0] == "old_a"
    assert any('--sheet "Wave 2"' in note for note in load_table(path).notes)
    assert_is_frame(load_table(path, sheet="Wave 2"))
    with pytest.raises(DataError, match="no sheet named 'Wave 3', only 'Codebook', 'Wave 1'"):
        load_table(path, sheet="Wave 3")


def write_xlsx(path, rows, change=lambda sheet: None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    change(workbook.active)
    workbook.save(path)
    return path


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods", "csv"])
def test_a_header_cell_merged_over_two_rows_names_its_column(kind, tmp_path):
    path = tmp_path / f"t.{kind}"
    if kind == "xlsx":
        write_xlsx(path, [["age"], [None, "q1", "q2"], *TWO_ROW_BODY], lambda sheet: sheet.merge_cells("A1:A2"))
    elif kind == "ods":
        merged = '<t:table-cell t:number-rows-spanned="2" o:value-type="string"><x:p>age</x:p></t:table-cell>'
        write_ods(path, map(ods_row, [[merged], ["<t:covered-table-cell/>", "q1", "q2"], *TWO_ROW_BODY]))
    elif kind == "csv":
        path.write_text("age,Mood,\n,q1,q2\n" + "\n".join(",".join(map(str, row)) for row in TWO_ROW_BODY))
    table = load_table(SAVED / "two_row_header.xls" if kind == "xls" else path)
    assert (table.names, table.values[:, 0].tolist()) == (["age", "q1", "q2"], [31, 45.5, 28, 60, 52])


def test_formulas_without_a_saved_value_are_not_imputed(tmp_path):
    path = write_xlsx(tmp_path / "t.xlsx", [["age", "q1", "q2"], *TWO_ROW_BODY, [40, "=1+1", 1]])
    with pytest.raises(DataError, match="formulas with no saved value in column 'q1'"):
        load_table(path)
    assert load_table(path, exclude="q1").rows == 6


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_hidden_rows_and_columns_are_noted(kind, tmp_path):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True

    rows, path = [["age", "q1", "q2"], *TWO_ROW_BODY], tmp_path / f"t.{kind}"
    if kind == "xlsx":
        write_xlsx(path, rows, hide)
    else:
        marked = [ods_row(row, 't:visibility="filter"' * (position == 2)) for position, row in enumerate(rows)]
        write_ods(path, ['<t:table-column/><t:table-column t:visibility="collapse"/>', *marked])
    notes = " ".join(load_table(path).notes)
    assert "1 row that the sheet hides" in notes
    assert "The sheet hides 'q1'." in notes


@pytest.mark.parametrize(
    ("name", "write", "display"),
    [
        *(("t.sav", pyreadstat.write_sav, display) for display in ("MOYR8", "QYR8", "DATE11", "ADATE10")),
        *(("t.dta", pyreadstat.write_dta, display) for display in ("%tm", "%tq", "%tdDD/NN/CCYY", "%td")),
        ("t.xpt", pyreadstat.write_xport, "YYQ6"),
    ],
)
def test_any_date_format_is_a_date_and_harms_no_other_column(name, write, display, tmp_path):
    write(FRAME.assign(when=[1e15, *range(29)]), tmp_path / name, variable_format={"when": display})
    with pytest.raises(DataError, match="'when' holds dates"):
        load_table(tmp_path / name)
    assert_is_frame(load_table(tmp_path / name, exclude="when"))


def test_a_bad_byte_costs_only_its_column(tmp_path):
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(FRAME.assign(remark=["cafX ok", "fine"] * 15), path)
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert_is_frame(load_table(path, exclude="remark"))
    with pytest.raises(DataError, match=r"'remark' has bytes.*--exclude remark"):
        load_table(path)
    assert load_table(path, encoding="cp1252").variables[3].categories == ("café ok", "fine")


@pytest.mark.parametrize(("text_width", "slots"), [(3, 1), (20, 3), (300, 38)])
def test_the_weight_that_spss_declares_is_named(text_width, slots, tmp_path):
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(pd.concat([pd.DataFrame({"text": ["x" * text_width] * 30}), FRAME + 1], axis=1), path)
    content = bytearray(path.read_bytes())
    assert struct.unpack_from("<i", content, 68)[0] == slots + 3  # the header's own count of a row's slots
    struct.pack_into("<i", content, 76, slots + 3)
    path.write_bytes(content)
    (problem,) = inspect_table(path, exclude="text").problems
    assert "'c' is the weight that the file declares" in problem
    assert "--sample-weight c" in problem
    assert "--sample-weight c" in load_table(path, columns=["a", "b"]).notes[0]


def test_an_arrow_backed_categorical_keeps_its_order():
    sizes = pd.Categorical.from_codes([2, 0, 1, 0], ["S", "M", "XL", "XXL"], ordered=True)
    frame = pa.table({"size": pa.array(sizes), "y": [0.5, 0.1, 2.7, 0.3]}).to_pandas(types_mapper=pd.ArrowDtype)
    assert load_table(frame).variables[0].categories == ("S", "M", "XL", "XXL")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sheet": "One"}, "holds one table"),
        ({"encoding": "nope"}, "Unknown encoding 'nope'"),
        ({"encoding": "hex"}, "Unknown encoding 'hex'"),
        ({"header": 0}, "from 1"),
        ({"header": 99}, "Row 99 is empty"),
    ],
)
def test_a_way_of_reading_that_does_not_suit_is_refused(options, cause, tmp_path):
    (tmp_path / "t.csv").write_bytes(CSV)
    with pytest.raises(DataError, match=cause):
        load_table(tmp_path / "t.csv", **options)
