import io
import json
import logging
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from running import AWKWARD, WINE, assert_same_draws, mixed

import edgewise as ew
from edgewise.cli import main
from edgewise.io.spreadsheet import as_csv

QUICK = ["--draws", 30, "--chains", 2, "--seed", 1]
FIGURES = [f"{name}_plot.{form}" for name in ("network", "evidence", "edges", "centrality") for form in ("pdf", "png")]
FEW = ["--columns", "alcohol,ash", "--columns", "hue"]


@pytest.fixture
def edgewise(monkeypatch, capsys, tmp_path):
    """Run the command in this process, and give its standard output and error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    monkeypatch.setattr(logging.getLogger("edgewise"), "handlers", [])

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["edgewise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        shown = capsys.readouterr()
        assert ended.value.code == status, shown.err
        return shown

    return run


def read(text):
    return pd.read_csv(io.StringIO(text))


def assert_same_table(text, table):
    pd.testing.assert_frame_equal(read(text), table.mask(table == ""), check_dtype=False, rtol=1e-12)


def test_help_imports_nothing_heavy():
    shown = subprocess.run([sys.executable, "-X", "importtime", "-m", "edgewise", "fit", "--help"], capture_output=True)
    imported = {line.rpartition(b"|")[2].strip() for line in shown.stderr.splitlines()}
    assert b"--missing-values" in shown.stdout and b"typer" in imported
    assert not imported & {b"numpy", b"pandas", b"numba"}


def test_fit_prints_every_pair_and_says_the_rest_on_standard_error(edgewise):
    fit, shown = ew.fit(WINE, draws=30, chains=2, seed=1), edgewise("fit", WINE, *QUICK)
    assert_same_table(shown.out, fit.edges())
    assert shown.err.strip() == repr(fit)


def test_a_terminal_gets_a_table(edgewise, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = edgewise("fit", WINE, *FEW, *QUICK).out.splitlines()
    assert lines[0].split()[:3] == ["source", "target", "weight"] and len(lines) == 4


def test_json_has_null_for_what_is_not_a_number(edgewise):
    shown = edgewise("fit", WINE, *FEW, *QUICK, "--graph", "full", "--format", "json")
    rows = json.loads(shown.out, parse_constant=pytest.fail)
    assert [row["log_bayes_factor"] for row in rows] == [None] * 3 and rows[0]["fragile"] is False


def test_data_flags_mean_their_arguments(edgewise):
    data = mixed("vote").assign(mood=lambda frame: frame.educ.mod(3).map({0: "<=low", 1: "mid, or so", 2: "high"}))
    data.fillna({"TVnews": 99, "age": -9}).rename(columns={"selfLR": "=a=b"}).to_csv("data.csv", index=False)
    flags = ["--exclude", "educ,vote", "--type", "TVnews=continuous", "--order", 'mood=<=low,"mid, or so",high']
    flags += ["--baseline", "=a=b=4", "--missing-values", "-9,-8", "--missing-values", "TVnews=99", "--missing", "drop"]
    shown = edgewise("fit", "data.csv", *flags, "--no-standardize", "--likelihood", "pseudo", "--warmup", 20, *QUICK)
    fit = ew.fit(
        data.drop(columns=["educ", "vote"]).dropna(),
        types={"TVnews": "continuous", "mood": ew.Ordinal(["<=low", "mid, or so", "high"]), "selfLR": ew.BlumeCapel(4)},
        **{"standardize": False, "likelihood": "pseudo", "warmup": 20, "draws": 30, "chains": 2, "seed": 1},
    )
    np.testing.assert_allclose(read(shown.out).weight, fit.edges().weight, rtol=1e-12)


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        (
            "--prior-weights cauchy:2.5 --prior-diagonal gamma:2,rate=3 --prior-tilt 0 --prior-edges 0.2 --joint",
            {"priors": ew.Priors(ew.Cauchy(2.5), diagonal=ew.Gamma(2, rate=3), tilt=0, edges=0.2, hierarchical=False)},
        ),
        ("--prior-edges fixed-count:2", {"priors": ew.Priors(edges=ew.FixedCount(2))}),
        ("--prior-edges stochastic-block:rate=2", {"priors": ew.Priors(edges=ew.StochasticBlock(rate=2))}),
        ("--prior-edges matrix.csv", {"graph": [("ash", "hue")]}),
        ("--graph graph.csv", {"graph": [("ash", "hue")]}),
        ("--edge ash,hue --edge hue,alcohol", {"graph": [("ash", "hue"), ("alcohol", "hue")]}),
    ],
)
def test_prior_and_graph_flags_mean_their_arguments(flags, arguments, edgewise, tmp_path):
    (tmp_path / "matrix.csv").write_text(",hue,ash,alcohol\nhue,0,1,0\nash,1,0,0\nalcohol,0,0,0\n")
    (tmp_path / "graph.csv").write_text("source,target\nash,hue\n")
    fit = ew.fit(WINE, columns=["alcohol", "ash", "hue"], draws=30, chains=2, seed=1, **arguments)
    assert_same_table(edgewise("fit", WINE, *FEW, *QUICK, *flags.split()).out, fit.edges())


def test_out_writes_everything_and_overwrites_only_when_asked(edgewise, tmp_path):
    out = tmp_path / "new" / "results"
    shown = edgewise("fit", WINE, *FEW, *QUICK, "--out", out)
    written = {path.name: path.read_bytes() for path in out.iterdir()}
    assert set(written) == {"fit.nc", "edges.csv", "nodes.csv", "report.html", *FIGURES}
    assert "holds your data" in shown.err and "--no-data" in shown.err and written["edges.csv"].decode() == shown.out
    assert_same_table(shown.out, ew.load(out / "fit.nc").edges())
    assert list(pd.read_csv(out / "nodes.csv").variable) == ["alcohol", "ash", "hue"]

    assert "--overwrite" in edgewise("fit", WINE, *FEW, *QUICK, "--out", out, status=2).err
    ew.fit(WINE, columns=["alcohol", "ash", "hue"], draws=30, chains=2, seed=2, checkpoint=out / "checkpoint.nc")
    assert "--overwrite" in edgewise("fit", WINE, *FEW, *QUICK[:-1], 2, "--out", out, status=2).err
    assert all((out / name).read_bytes() == content for name, content in written.items())

    edgewise("fit", WINE, *FEW, "--draws", 20, "--out", out, "--overwrite", "--no-data")
    fit = ew.load(out / "fit.nc")
    assert fit.run.draws == 20 and not len(fit.run.spec.tables[0].values) and not (out / "checkpoint.nc").exists()
    edgewise("report", out / "fit.nc")
    assert "alcohol" in (out / "fit.html").read_text(encoding="utf-8")
    assert "--overwrite" in edgewise("report", out / "fit.nc", status=2).err
    assert "the fit itself" in edgewise("report", out / "fit.nc", "--out", out / "fit.nc", "--overwrite", status=2).err


def test_compare_writes_its_own_tables(edgewise, tmp_path):
    mixed("vote").to_csv("data.csv", index=False)
    flags = ["--by", "vote", "--likelihood", "tempered", "--warmup", 40, "--prior-differences", "normal:0.3"]
    shown = edgewise("compare", "data.csv", *flags, *QUICK, "--out", "out")
    run = {"likelihood": "tempered", "warmup": 40, "draws": 30, "chains": 2, "seed": 1}
    comparison = ew.compare("data.csv", "vote", differences=ew.Normal(0.3), **run)
    assert_same_table(shown.out, comparison.differences())
    assert_same_draws(ew.load("out/fit.nc"), comparison)
    tables = {
        "differences.csv",
        "edges.csv",
        "main_differences.csv",
        "strength.csv",
        "differences_plot.pdf",
        "differences_plot.png",
    }
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"fit.nc", "report.html", *tables, *FIGURES}
    edges = pd.read_csv("out/edges.csv")
    assert list(edges.group) == [0] * 10 + [1] * 10
    assert list(edges.verdict[10:]) == list(comparison.group(1).edges().verdict)


def test_names_stay_text_everywhere(edgewise, wine):
    wine.iloc[:, :8].set_axis(AWKWARD, axis=1).to_csv("data.csv", index=False)
    shown = edgewise("fit", "data.csv", *QUICK, "--out", "out", "--format", "table")
    listing, mistake = edgewise("inspect", "data.csv"), edgewise("fit", "data.csv", "--exclude", "bell\a", status=2)
    for text in (*shown, listing.out, mistake.err):
        assert text.replace("\n", "").isprintable()
    assert all(name in shown.out for name in AWKWARD if name.isprintable())
    inert = ["'=1+1", *AWKWARD[1:5], r"bell\x07\x1b[31m", "'-x", "$x_1$"]
    assert list(pd.read_csv("out/nodes.csv").variable) == list(read(listing.out).column) == inert
    edges = pd.read_csv("out/edges.csv")
    assert list(edges.source.unique()) == inert[:-1] and edges.weight.min() < 0
    assert ew.load("out/fit.nc").posterior.names == AWKWARD
    assert [row["column"] for row in json.loads(edgewise("inspect", "data.csv", "--format", "json").out)] == AWKWARD


def test_a_spreadsheet_runs_no_cell():
    table = pd.DataFrame({"=name": ["+a", "@b", " =c", "\t=d", "-1.5", "-1 - -2"], "number": -1e-7})
    assert read(as_csv(table)).to_dict("list") == {
        "'=name": ["'+a", "'@b", "' =c", r"\t=d", "-1.5", "'-1 - -2"],
        "number": [-1e-7] * 6,
    }


def test_inspect_lists_the_columns_even_when_it_finds_problems(edgewise, wine):
    wine.assign(constant=1).to_csv("data.csv", index=False)
    shown = edgewise("inspect", "data.csv", status=2)
    assert list(read(shown.out).column) == [*wine, "constant"] and "--exclude constant" in shown.err
    assert "178 rows" in edgewise("inspect", "data.csv", "--exclude", "constant").err


def test_subset_reads_labelled_files(edgewise):
    x = pd.Series({"01": 1.2, "NA": -0.3, "=c": 0.8})
    covariance = pd.DataFrame(0.2 + np.eye(3), x.index, x.index).iloc[::-1]
    x.to_csv("x.csv")
    covariance.to_csv("covariance.csv")
    shown = edgewise("subset", "x.csv", "covariance.csv", "--k", 2, *QUICK, "--format", "json")
    expected = ew.select_subset(x, 2, covariance, draws=30, chains=2, seed=1)
    assert json.loads(shown.out) == expected.table().to_dict("records") and "01, =c" in shown.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "nowhere.csv"], "No such file"),
        (["fit", WINE, "--columns", "alcohl,ash"], "Did you mean 'alcohol'"),
        (["fit", WINE, "--columns", "a\nb"], "line break"),
        (["fit", WINE, "--type", "ash=interval"], "Unknown type"),
        (["fit", WINE, "--type", "ash=nominal"], "79 different values in 178 rows"),
        (["fit", WINE, "--type", "ash=continuous", "--order", "ash=1,2"], "continuous and ordered"),
        (["fit", WINE, "--draws", "many"], "--draws"),
        (["fit", WINE, "--draws", 0], "draws must be"),
        (["fit", WINE, "--format", "xml"], "--format"),
        (["fit", WINE, "--sampler", "nut"], "Did you mean 'nuts'"),
        (["fit", WINE, "--prior-weights", "cauchy(2)"], "cauchy:2.5"),
        (["fit", WINE, "--prior-weights", "normal:sd=2"], "takes are: scale"),
        (["fit", WINE, "--prior-weights", "normal:-1"], "positive number"),
        (["fit", WINE, "--prior-weights", "dirichlet"], "weights must be"),
        (["fit", WINE, "--prior-edges", "1.5"], "from 0 to 1"),
        (["fit", WINE, "--prior-edges", WINE], "one row and one column"),
        (["fit", WINE, "--graph", "ful"], "No such file"),
        (["fit", WINE, "--edge", "ash"], "pairs"),
        (["fit", WINE, "--out", WINE], "Cannot make the folder"),
        (["compare", WINE], "--by"),
        (["compare", WINE, "--by", "hew"], "Did you mean 'hue'"),
        (["report", WINE], "not a fit"),
        (["subset", WINE, WINE, "--k", 1], "two columns"),
    ],
)
def test_bad_input_exits_with_2_and_a_reason(arguments, message, edgewise):
    shown = edgewise(*arguments, status=2)
    assert message in shown.err and not shown.out


def test_given_communities_reach_the_outputs_and_a_misspelt_one_stops_the_run(edgewise, tmp_path):
    (tmp_path / "own.csv").write_text("item;scale\nalcohol;taste\nash;minerals\nmagnesium;minerals\n")
    shown = edgewise("fit", WINE, *FEW, *QUICK, "--out", "out", "--communities", "own.csv", "--format", "summary")
    assert shown.out == "" and "edgewise fit of 3" in shown.err and "report.html" in shown.err.splitlines()[-1]
    nodes = pd.read_csv("out/nodes.csv")
    assert list(nodes.community.fillna("")) == ["taste", "minerals", ""] and "bridge_expected_influence" in nodes
    assert "minerals" in (tmp_path / "out/report.html").read_text("utf-8")
    assert (tmp_path / "out/network_plot.pdf").read_bytes().startswith(b"%PDF")

    (tmp_path / "own.csv").write_text("item,scale\nalcool,taste\n")
    assert "'alcohol'" in edgewise("fit", WINE, "--out", "new", "--communities", "own.csv", status=2).err
    assert "would replace" in edgewise("fit", WINE, "--out", "out", "--communities", "out/nodes.csv", status=2).err
    assert not (tmp_path / "new").exists()
