"""The report away from a laptop's screen: downloaded, on paper, on a phone, and by keyboard."""

import io
import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from planted import large_fit, rows_of
from pypdf import PdfReader
from small_networks import QUICK, mixed_fit

import edgewise as ew
from edgewise.report.look import FILLS
from edgewise.report.style import BLUE

LONG = "How_often_did_you_feel_that_everything_was_an_effort"
SHOWN = ".panel:not([hidden])"


def three_groups():
    graphs = {"north": np.ones((3, 3)), "south": np.eye(3, k=1), "Ürümqi": np.eye(3, k=2)}
    rows = pd.concat(rows_of(graph, 150).assign(place=name) for name, graph in graphs.items())
    return ew.compare(rows.rename(columns={"item0": LONG, "item1": "=1+1"}), "place", draws=20, warmup=40, **QUICK)


@pytest.fixture(scope="module", params=[mixed_fit, three_groups, large_fit])
def written(request, chromium, tmp_path_factory):
    result, path = request.param(), tmp_path_factory.mktemp("leaving") / "report.html"
    names = list(result.plot.layout.index)
    result.report(path, communities=None if request.param is large_fit else {"first": names[:1], "next": names[1:2]})
    return result, path


@pytest.fixture
def page(chromium, written):
    chromium.open(written[1])
    yield chromium
    assert chromium.console() == []


def test_figures_and_tables_download_whole(page, written, tmp_path):
    lacking = "return [...document.querySelectorAll('figure, .grid')].filter(e => !e.querySelector('[data-save]'))"
    assert page.run(lacking) == []

    if page.texts(".tabs button")[0] == "Evidence":  # on to a network with weights
        page.click(".tabs button + button")
    svg = page.download(f"{SHOWN} [data-save=svg]", tmp_path).read_text("utf-8")
    texts = " ".join(ElementTree.fromstring(svg).itertext())
    assert all(text in texts for text in page.texts(f"{SHOWN} :is(.node text, .key)"))
    assert "Width: standardized" in texts and BLUE.lower() in svg and FILLS[1] in svg
    with Image.open(page.download(f"{SHOWN} [data-save=png]", tmp_path)) as image:
        colours = {"#{:02x}{:02x}{:02x}".format(*rgb) for _, rgb in image.convert("RGB").getcolors(2**24)}
        assert image.width > 1000 and {*FILLS[:2]} <= colours

    def downloaded(name):
        return pd.read_csv(page.download(f"[data-name^={name}] [data-save=csv]", tmp_path))

    result, table = written[0], downloaded("pairs")
    pairs = result.edges() if isinstance(result, ew.Fit) else result.differences()[:3]
    assert list(table) == list(pairs) and not table.target.str.startswith("=").any()
    np.testing.assert_allclose(np.sort(table.standardized), np.sort(pairs.standardized), rtol=1e-5)
    if isinstance(result, ew.Comparison):
        assert sorted(downloaded("departures").reading.fillna("")) == sorted(result.departures().reading)
        for name, own in downloaded("group").groupby("group"):
            assert sorted(own.verdict) == sorted(result.group(name).edges().verdict)


def test_every_column_and_row_reaches_the_paper(page, written):
    def bare(text):
        return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))  # which parts ligatures

    page.run("for (const row of document.querySelectorAll('tbody tr:nth-child(n + 81)')) row.remove()")  # for speed
    rows, headings = page.texts("tbody tr"), page.texts("#pairs [data-name^=pairs] thead")[0]
    edge_rows = page.texts("#pairs [data-name^=pairs] tbody tr")
    if page.texts("#pairs input"):
        page.type("#pairs input", "no such name")
    sheets = [bare(sheet.extract_text()) for sheet in PdfReader(io.BytesIO(page.pdf())).pages]
    paper = "".join(sheets)
    assert [row for row in rows if bare(row) not in paper] == []
    assert all(bare(headings) in sheet for sheet in sheets if any(bare(row) in sheet for row in edge_rows))
    labels = bare(page.texts(".node")[0])
    assert all(bare(title) + labels in paper for title in page.texts(".tabs button"))

    # Text that runs off the sheet is still in the file, so see that none does.
    page.devtools("Emulation.setEmulatedMedia", media="print")
    page.run("document.body.style.width = '18cm'")
    try:
        assert page.run("return document.body.scrollWidth <= document.body.clientWidth")
        ink = "return getComputedStyle(document.querySelector(arguments[0])).color.match(/\\d+/g).map(Number)"
        assert sum(page.run(ink, ".for")) < sum(page.run(ink, ".against"))
    finally:
        page.devtools("Emulation.setEmulatedMedia", media="")


def test_a_phone_can_read_it(page):
    with page.as_phone():
        assert page.run("return document.documentElement.scrollWidth") == 375
        pixels = "text => text.getScreenCTM().a * parseFloat(getComputedStyle(text).fontSize)"
        assert min(page.run(f"return [...document.querySelectorAll('{SHOWN} text')].map({pixels})")) >= 10
        assert min(page.run("return [...document.images].map(image => image.width / image.naturalWidth)")) > 0.89

        page.run("document.querySelector('.node').scrollIntoView({inline: 'center'})")
        for leave in (lambda: page.run("scrollBy(0, 200)"), lambda: page.tap(f"{SHOWN} figcaption")):
            page.tap(".node")
            box = page.run("return document.getElementById('tip').getBoundingClientRect()")
            assert box["width"] > 0 and box["left"] >= 0 and box["right"] <= 375
            leave()
            page.settle()
            assert page.texts("#tip") == []

        page.run("document.querySelector('#pairs .scroll').scrollLeft = 2000")
        cells = "[...document.querySelector('#pairs tbody tr').cells].map(cell => cell.getBoundingClientRect())"
        first, second, *_, last = page.run(f"return {cells}")
        assert 0 < first["left"] < first["right"] <= second["left"] + 1 < second["right"] < last["left"] < 375


def test_the_keyboard_reaches_variables_and_tables(page):
    page.run("document.querySelector('.skip').focus()")
    for node in "01":
        while page.press("Tab") or not page.run("return document.activeElement.matches('.node')"):
            assert page.run("return document.activeElement.matches('.pan')")  # a box that scrolls is a stop too
        page.settle()
        assert page.run("return document.activeElement.dataset.node") == node
        assert page.texts("#tip") == [page.run("return document.activeElement.ariaLabel")]
    page.press("Escape")
    assert page.texts("#tip") == []

    strengths = "return [...document.querySelectorAll('#centrality td:not(.n) + .n')].map(cell => +cell.dataset.n)"
    groups = max(len(page.texts("#checks h3")), 1)
    assert (np.diff(np.reshape(page.run(strengths), (-1, groups)).mean(axis=1)) <= 0).all()
    assert page.run("return arguments[0].scrollHeight == arguments[0].clientHeight", page.find("#centrality .scroll"))
    page.run("document.querySelector('#centrality th.n button').focus()")
    page.press("Enter")
    page.press("Enter")
    assert page.run(strengths) == sorted(page.run(strengths))
    assert {*page.texts("#convergence th")} == {term.rstrip(".") for term in page.texts("#convergence dt")}
