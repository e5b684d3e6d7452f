import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import rows_of
from small_networks import QUICK, mixed_fit, mixed_rows

import edgewise as ew
from edgewise.report import tables

NAMES = ["<script>alert(1)</script>", "=1+1", "$x_1$", "a/b", "a-b", "Größe", '"><img src=x>']
ROWS = "#pairs tbody tr"


def words(result, path, **options):
    result.report(path / "report.html", overwrite=True, **options)
    page = re.sub(r"<(style|script)>.*?</\1>", "", (path / "report.html").read_text("utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def awkward_rows():
    noise = np.random.default_rng(0).normal(size=(2, 400))
    rows = mixed_rows()[:400].assign(first=noise[0], second=noise[1]).set_axis(NAMES, axis=1)
    return rows.assign(**{"=1+1": rows["=1+1"].cat.rename_categories(["<b>", "</td>", "&amp;"])})


@pytest.fixture(scope="module")
def awkward(awkward_rows, tmp_path_factory):
    fit, path = ew.fit(awkward_rows, draws=200, **QUICK), tmp_path_factory.mktemp("report") / "report.html"
    fit.report(path, communities=dict(zip(NAMES, ["<i>", "x"] * 4, strict=False)))
    return fit, path


@pytest.fixture
def page(chromium, awkward):
    chromium.open(awkward[1])
    yield chromium
    assert chromium.console() == []


def test_the_page_is_whole_offline_and_names_stay_text(page):
    assert page.run("return performance.getEntriesByType('resource').length") == 0
    assert page.run("return [...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert page.run("return document.scripts.length") == 1
    assert page.texts("#variables td:first-child") == NAMES
    assert "<b>, </td>, &amp;" in page.texts("#variables td")
    assert page.run("return document.documentElement.scrollWidth <= innerWidth")


def test_a_heading_sorts_by_number_both_ways(page, awkward):
    expected = [f"{value:.3f}" for value in np.sort(awkward[0].edges().inclusion)]
    for order in (expected[::-1], expected):
        page.click("#pairs th:nth-child(5) button")
        assert page.texts(f"{ROWS} td:nth-child(5)") == order


def test_search_keeps_the_rows_with_every_word(page, awkward):
    page.type("#pairs input", "größe")
    assert len(page.texts(ROWS)) == 6 and page.texts("#pairs output") == ["6 of 21 rows"]
    page.type("#pairs input", " absent")
    edges = awkward[0].edges().query("verdict == 'absent' and (source == 'Größe' or target == 'Größe')")
    assert len(page.texts(ROWS)) == len(edges)


@pytest.mark.parametrize("typed", ["=1+1 – a/b", "a/b–=1+1", " A/B  -  =1+1 "])
def test_search_finds_a_pair_as_the_headline_writes_it(page, typed):
    page.type("#pairs input", typed)
    assert page.texts(f"{ROWS} td:nth-child(-n + 2)") == ["=1+1", "a/b"]


def test_the_methods_can_be_copied(page):
    page.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    page.click("#copy")
    copied = page.send("/execute/async", script="navigator.clipboard.readText().then(arguments[0])", args=[])
    assert [copied] == page.texts("blockquote") and "Posterior predictive checks" in copied


def test_hovering_gives_the_numbers(page, awkward):
    fit = awkward[0]
    assert page.texts("#tip") == []
    page.hover('.node[data-node="0"]')
    assert page.texts("#tip")[0].startswith(f"{NAMES[0]}\nCommunity: <i>\nStrength: {fit.nodes().strength[0]:.2f}")
    page.hover('.edge[data-ends="0 3"]')
    weight = f"{fit.matrix('standardized').iloc[0, 3]:.2f}".replace("-", "−")
    assert f"{NAMES[0]} – a/b\nVerdict: present" in page.texts("#tip")[0] and weight in page.texts("#tip")[0]
    page.click(".tabs button:nth-child(2)")
    assert page.texts("#tip") == [] and len(page.texts(".edge")) == 21


def test_a_comparison_has_its_own_page(chromium, awkward_rows, tmp_path):
    comparison = ew.compare(awkward_rows.assign(g=["<u>", "v"] * 200), "g", draws=50, **QUICK)
    text = words(comparison, tmp_path)
    for phrase in ("Undecided does not mean the same", "v - <u>", "Bayes factor for any difference", "SD 1) prior"):
        assert phrase in text
    chromium.open(tmp_path / "report.html")
    assert chromium.texts(".tabs button") == ["Differences: v - <u>", "Evidence", "Group <u>", "Group v"]
    assert chromium.texts(".tally b")[2] == str((comparison.differences().verdict == "undecided").sum())
    assert chromium.console() == []


def test_a_page_of_many_groups_names_the_odd_one_and_shows_it(chromium, tmp_path):
    graphs = {name: np.eye(3, k=1 + (name == "h")) for name in "abcdefgh"}
    rows = pd.concat(rows_of(own, 600, seed).assign(g=name) for seed, (name, own) in enumerate(graphs.items()))
    text = words(ew.compare(rows, "g", draws=100, **QUICK), tmp_path)
    for phrase in ("The networks differ", "item0 – item2 : present only in h", "Chinese restaurant", "6 of 28"):
        assert phrase in text
    chromium.open(tmp_path / "report.html")
    tabs = chromium.texts(".tabs button")
    assert chromium.texts(".tally b") == ["3", "0", "0"] and tabs[0] == "Evidence" and "Group h" in tabs
    assert all(tab.startswith("Differences: h - ") for tab in tabs[7:]) and len(tabs) == 13
    assert chromium.texts("[data-name^=group] th")[-1] == "In h" and chromium.console() == []


def test_the_report_opens_with_the_finding_and_states_the_true_settings(wine, tmp_path):
    priors = ew.Priors(weights=ew.Cauchy(0.5), edges=ew.BetaBernoulli(1, 3), diagonal=ew.Gamma(2, eta=3))
    wine = wine.iloc[:, :5].mask(np.eye(178, 5, dtype=bool))
    fit = ew.fit(wine, transform=False, priors=priors, warmup=70, chains=3, seed=42, jobs=1)
    text = words(fit, tmp_path, sensitivity=fit.sensitivity([2], jobs=1))
    opening, methods = text.split("Network Edges")[0], text.split("We estimated")[1]
    assert f"direct link for {(fit.edges().verdict == 'present').sum()}." in opening
    assert "Undecided does not mean absent" in opening and "can be trusted" in opening
    assert ("found misfit. The model misses" in methods) == bool(fit.check().findings)
    assert "magnesium (skewness" in opening and "From 1 to 2 times the slab's scale" in text
    for phrase in (
        "5 continuous) from 178 rows",
        "5 missing cells",
        "Cauchy(0, scale 0.5)",
        "Beta(1, 3)",
        "Gamma(shape 2, rate 6)",
        f"3 chains of collapsed Gibbs with 70 warm-up iterations and {fit.run.draws:,} draws each (seed 42)",
        f"edgewise {ew.__version__}",
    ):
        assert phrase in methods


def test_the_report_states_the_design_and_quotes_no_cell(tmp_path):
    rng = np.random.default_rng(0)
    dose, site = np.outer([1, -1], rng.normal(size=500)).ravel(), rng.choice(["x", "y", "z"], 1000)
    # Mirrored doses share their harm and their weight, so that no straight line fits at all.
    harm, weights = dose**2 + np.tile(rng.normal(0, 0.3, 500), 2), np.tile(rng.uniform(0.2, 3, 500), 2)
    rows = {"dose": dose, "harm": harm, "site": site, "age": rng.normal(40, 9, 1000), "wt": weights}
    rows |= {"pulse": rng.normal(70, 9, 1000) + 20 * (site == "y")}
    rows["pulse"][17] = 98765
    fit = ew.fit(rows, types={"site": "nominal"}, adjust=["age"], sample_weight="wt", draws=30, warmup=50, **QUICK)
    opening, _, rest = (text := words(fit, tmp_path)).partition("Network Edges")
    assert "98765" in " ".join(fit.notes) and "98765" not in text
    assert "not part of the network: age" in opening and f"Dispersion {fit.dispersion:.2f}" in opening
    assert f"dose – harm. {fit.edges().reason[0]}" in opening and "no sign" in opening and "by category" in rest
    for phrase in ("of 4 variables", "We adjusted for age", "weighted by 'wt'", "effective rows", "K − 1 contrasts"):
        assert phrase in text.split("We estimated")[1]


def test_an_incomplete_run_is_not_trusted(tmp_path):
    text = words(ew.Fit(replace(mixed_fit().run, goal=5000)), tmp_path)
    assert "Do not rely on this run" in text and "can be trusted" not in text and "short of its goal of 5,000" in text


def test_the_methods_name_the_versions_that_made_the_fit(tmp_path):
    text = words(ew.Fit(replace(mixed_fit().run, versions={"edgewise": "0.0.1"})), tmp_path)
    assert text.endswith("The software was edgewise 0.0.1.")


def test_a_fixed_graph_claims_no_evidence(wine, tmp_path):
    text = words(ew.fit(wine.iloc[:, :3], graph="full", draws=20, **QUICK), tmp_path)
    assert "The graph was fixed" in text and "Bayes factor" not in text


@pytest.mark.parametrize("reason", ["of the prior alone", "made from a correlation matrix", "saved without its data"])
def test_a_fit_without_rows_reports_what_it_can_and_says_why_not_more(wine, tmp_path, reason):
    if "prior" in reason:
        fit = ew.sample_prior({"a": "binary", "b": "continuous"}, draws=20, **QUICK)
    elif "matrix" in reason:
        fit = ew.fit(wine.iloc[:, :3].corr(), n=178, draws=20, **QUICK)
    else:
        mixed_fit().save(tmp_path / "fit.nc", data=False)
        fit = ew.load(tmp_path / "fit.nc")
    text = words(fit, tmp_path)
    assert "was not checked" in text and reason in text and " nan" not in text
    assert fit.predict(fit.simulate(3, seed=1)).shape == (3, len(fit.nodes()))
    for call in (fit.check, fit.predict, fit.completed):
        with pytest.raises(ew.DataError, match=reason):
            call()


def test_a_long_table_keeps_the_strongest_pairs():
    grid = tables.pair_grid(mixed_fit().plot.view, 4)
    assert grid.total == 10 and [row[2].text for row in grid.rows] == ["present"] * 4


def test_bayes_factors_past_what_is_measured_are_bounds():
    texts = [tables.bayes_factor(log).text for log in (700, 5, np.log(25), 0, -np.log(4), -5, np.nan)]
    assert texts == ["> 148", "> 148", "25.0", "1.0", "1/4.0", "< 1/148", "fixed"]


def test_a_report_replaces_nothing_unasked(tmp_path):
    (path := tmp_path / "data.csv").write_text("precious")
    with pytest.raises(ew.DataError, match="overwrite=True"):
        mixed_fit().report(path)
    with pytest.raises(ew.DataError, match="Did you mean"):
        mixed_fit().report(path, communities={"aeg": 1}, overwrite=True)
    assert path.read_text() == "precious" and list(tmp_path.iterdir()) == [path]


def test_the_notebook_view_is_one_screen_of_text(awkward):
    view = awkward[0]._repr_html_()
    assert view.count("\n") < 30 and "<script" not in view and "&lt;script&gt;" in view


def test_importing_a_fit_loads_nothing_for_drawing():
    script = (
        "import sys, edgewise.api.functions; print({'matplotlib', 'jinja2', 'networkx', 'xarray'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_the_code_in_the_manual_runs(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    first, planning = re.findall(r"```python\n(.*?)```", (root / "docs/results.md").read_text("utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ew, "fit", partial(ew.fit, likelihood="tempered", draws=50, chains=2), raising=False)
    shutil.copytree(root / "examples", "examples")
    exec(first + planning, names := {})
    assert (tmp_path / "network.png").exists() and (tmp_path / "report.html").exists() and any(names["found"])
