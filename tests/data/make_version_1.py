"""How the version 1 files beside this one were written. It runs only under commit 08a88c8, and replaces no file.

`version_1.nc` and `version_1.csv` are older: 60 rows of anes96, tempered, with two chains of 20 draws.
Each case in `version_1/` has the saved fit, and as JSON what that release made of it: its tables, and the posterior
from a long extension. The data are skewed, collinear or short of rows, so that another model would give other weights.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew
from edgewise.results import checkpoint, storage
from edgewise.sampling import runner

FOLDER = Path(__file__).with_name("version_1")
EXAMPLES = Path(__file__).parents[2] / "examples"
SHORT = {"chains": 2, "draws": 20, "seed": 1}
LONG_DRAWS = 10_000

anes, wine = pd.read_csv(EXAMPLES / "anes96.csv"), pd.read_csv(EXAMPLES / "wine.csv")
survey = anes.iloc[::12].assign(population=np.exp(anes.logpopul), age=anes.age.mask(anes.index == 24))
skewed = wine.iloc[::3, [0, 1, 5, 6]].assign(near_copy=wine.iloc[:, 6] + 0.1 * wine.iloc[:, 2])
skewed.iloc[:, :2] = np.exp(1.5 * skewed.iloc[:, :2])
skewed.iloc[3, 1] = np.nan


def comparison():
    frame = survey[["selfLR", "age", "population", "TVnews"]].assign(wave=np.resize(["a", "b", "c"], len(survey)))
    return ew.compare(frame, "wave", types={"TVnews": ew.BlumeCapel(3)}, likelihood="tempered", **SHORT)


def simulated():
    frame = (anes.iloc[::4][["selfLR", "PID", "educ", "vote"]] > [4, 3, 4, 0]).assign(age=np.exp(anes.age / 15))
    return ew.fit(frame, likelihood="full", normaliser="simulated", **SHORT | {"chains": 1})


def gibbs():
    return ew.fit(skewed, **SHORT)


def stated():
    priors = ew.Priors(weights=ew.Cauchy(0.5), thresholds=ew.BetaPrime(0.5, 0.5), edges=ew.StochasticBlock())
    frame = survey[["selfLR", "vote", "PID", "logpopul"]]
    return ew.fit(frame, types={"PID": ew.BlumeCapel(3)}, priors=priors, standardize=False, **SHORT)


def correlation():
    names = wine.columns[:4]
    edges = pd.DataFrame([[0, 1, 0, 0.2], [1, 0, 0.5, 0.5], [0, 0.5, 0, 0.7], [0.2, 0.5, 0.7, 0]], names, names)
    return ew.fit(wine[names].corr(), n=60, priors=ew.Priors(edges=edges, hierarchical=False), **SHORT)


def unfinished(path):
    """The checkpoint of a run of 200 draws that died after its thirtieth."""

    def save_then_die(saver, run_so_far):
        if (run := run_so_far()).draws == 30:
            saver.save(run)
            raise SystemExit

    runner.LOCAL_SECONDS, seconds = 0, runner.LOCAL_SECONDS
    checkpoint._Saver.save_if_due = save_then_die
    try:
        ew.fit(survey[["selfLR", "vote", "age", "population"]], checkpoint=path, **SHORT | {"draws": 200})
    except SystemExit:
        runner.LOCAL_SECONDS = seconds


def describe(path):
    result = ew.load(path)
    if isinstance(result, ew.Fit):
        tables = {"edges": result.edges(), "nodes": result.nodes(), "main_effects": result.nodes(main_effects=True)}
    else:
        tables = {name: getattr(result, name)() for name in ("differences", "strength", "main_differences")}
        tables |= {f"edges of {name}": result.group(name).edges() for name in result.groups}
    summary = repr(result)
    if result.run.chains[0].snapshot:
        result.extend(LONG_DRAWS)
        tables["long run"] = result.edges() if isinstance(result, ew.Fit) else result.differences()
    lines = [f"{json.dumps(name)}: {json.dumps(table.to_dict('list'))}" for name, table in tables.items()]
    path.with_suffix(".json").write_text("{" + ",\n".join([f'"summary": {json.dumps(summary)}', *lines]) + "}\n")


assert storage.FORMAT_VERSION == 1
FOLDER.mkdir()
for case in (comparison, simulated, gibbs, stated, correlation):
    case().save(FOLDER / f"{case.__name__}.nc")
ew.fit(survey[["selfLR", "vote", "age", "population"]], **SHORT).save(FOLDER / "without_data.nc", data=False)
unfinished(FOLDER / "unfinished.nc")
for saved in sorted(FOLDER.glob("*.nc")):
    describe(saved)
