"""Files that releases wrote must open with their results, and go on towards the posterior they were fitted under."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles.agreement import assert_same_posterior
from running import ANES, assert_same_draws

import edgewise as ew

DATA = Path(__file__).parents[1] / "data"
WITH_DATA = ["comparison", "correlation", "gibbs", "simulated", "stated", "unfinished"]


def released(case, version=1):
    """The fit, and the tables that its release gave."""
    folder = DATA / f"version_{version}"
    tables = json.loads((folder / f"{case}.json").read_text())
    summary = tables.pop("summary")
    return ew.load(folder / f"{case}.nc"), {k: pd.DataFrame(v) for k, v in tables.items()}, summary


def table_of(result, name):
    if name.startswith("edges of "):
        return result.group(name.removeprefix("edges of ")).edges()
    return result.nodes(main_effects=True) if name == "main_effects" else getattr(result, name)()


def test_the_first_version_1_file_opens_and_goes_on():
    fit, expected = ew.load(DATA / "version_1.nc"), pd.read_csv(DATA / "version_1.csv")
    pd.testing.assert_frame_equal(fit.edges()[expected.columns], expected, check_dtype=False)
    assert fit.run.spec.tables[0].values.shape == (60, 4) and fit.run.settings.seed == 1
    with pytest.warns(UserWarning, match="warmed up again"):
        assert fit.extend(5).run.draws == 25


@pytest.mark.parametrize(
    ("case", "version"), [*((case, 1) for case in [*WITH_DATA, "without_data"]), ("survey", 2), ("comparison", 2)]
)
def test_a_released_file_has_the_tables_that_its_release_gave(case, version, tmp_path):
    result, tables, summary = released(case, version)
    result.save(tmp_path / "again.nc")
    again = ew.load(tmp_path / "again.nc")
    assert_same_draws(again, result)
    for name in tables.keys() - {"long run"}:
        for opened in (result, again):
            found = table_of(opened, name)[tables[name].columns]
            pd.testing.assert_frame_equal(found, tables[name], check_dtype=False, obj=name)
    assert repr(result).splitlines()[0] == summary.splitlines()[0] and result.complete == (case != "unfinished")


@pytest.mark.parametrize("case", WITH_DATA)
def test_a_version_1_file_extends_towards_its_own_posterior(case):
    result, tables, _ = released(case)
    likelihood = result.likelihood
    with pytest.warns(UserWarning, match="warmed up again"):
        result.extend(4000 // len(result.run.chains))
    assert result.likelihood == likelihood
    assert_same_posterior(result.differences() if case == "comparison" else result.edges(), tables["long run"])


def test_a_version_1_file_gives_a_report(tmp_path):
    fit, tables, _ = released("without_data")
    fit.report(tmp_path / "report.html")
    assert f"{tables['edges'].weight[0]:.2f}" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.fixture
def the_unfinished_call(tmp_path):
    anes = pd.read_csv(ANES)
    survey = anes.iloc[::12].assign(population=np.exp(anes.logpopul), age=anes.age.mask(anes.index == 24))
    checkpoint = shutil.copy(DATA / "version_1" / "unfinished.nc", tmp_path)
    data = survey[["selfLR", "vote", "age", "population"]]
    return {"data": data, "chains": 2, "draws": 200, "seed": 1, "checkpoint": checkpoint}


def test_the_same_call_finishes_a_version_1_checkpoint(the_unfinished_call):
    with pytest.warns(UserWarning, match="warmed up again"), pytest.warns(UserWarning, match="keeps the model"):
        fit = ew.fit(**the_unfinished_call)
    begun = released("unfinished")[0].run
    assert fit.complete and fit.run.spec.variables == begun.spec.variables
    np.testing.assert_array_equal(fit.run.chains[1].draws.dense[:30], begun.chains[1].draws.dense)


def test_overwrite_starts_again_in_place_of_a_stale_checkpoint(the_unfinished_call):
    fit = ew.fit(**the_unfinished_call, overwrite=True)
    assert_same_draws(fit, ew.fit(**the_unfinished_call | {"checkpoint": None}))
