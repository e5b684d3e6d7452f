"""`help()` on any public call explains each argument and shows an example, which runs."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pytest

import edgewise as ew
from edgewise.report.plots import ComparisonPlots, FitPlots

EXAMPLES = Path(__file__).parents[2] / "examples"
RETURNED = (ew.Fit, ew.Comparison, ew.SubsetSelection, FitPlots, ComparisonPlots)  # users call only their methods
EXPORTED = (getattr(ew, name) for name in ew.__all__)
CALLS = {
    call.__qualname__: call
    for call in (
        *(own for own in EXPORTED if own not in (*RETURNED, ew.DataError, ew.SamplingError)),
        *(own for kind in RETURNED for name, own in inspect.getmembers(kind, inspect.isfunction) if name[0] != "_"),
    )
}


@pytest.fixture(scope="module")
def results():
    """What the examples of methods are called on."""
    short = {"chains": 1, "draws": 100, "seed": 1}
    return {
        "fit": ew.fit(EXAMPLES / "anes96.csv", columns=["age", "educ", "selfLR", "vote"], **short),
        "comparison": ew.compare(EXAMPLES / "anes96.csv", "vote", columns=["age", "educ", "selfLR"], **short),
    }


@pytest.mark.parametrize("name", CALLS)
def test_each_argument_is_explained(name):
    arguments = inspect.getdoc(CALLS[name]).partition("Args:\n")[2].partition("\n\n")[0]
    explained = [own for names in re.findall(r"^    \**(\w[\w, ]*): \S", arguments, re.M) for own in names.split(", ")]
    parameters = dict(inspect.signature(CALLS[name]).parameters)
    parameters.pop("self", None)
    if any(own.kind == own.VAR_KEYWORD for own in parameters.values()):  # its keywords are explained in its place
        assert {key for key, own in parameters.items() if own.kind != own.VAR_KEYWORD} < set(explained)
    else:
        assert sorted(explained) == sorted(parameters)


@pytest.mark.parametrize("name", CALLS)
def test_the_example_runs(name, results, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    code = "".join(own.source for own in doctest.DocTestParser().get_examples(inspect.getdoc(CALLS[name])))
    assert CALLS[name].__name__.removesuffix("_network") in code
    exec(code, {"ew": ew, **results})
