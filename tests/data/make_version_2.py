"""How the version 2 files beside this one were written, under release 0.2.0. It replaces no file.

Each case has the saved fit, and as JSON the tables that the release made of it.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew

FOLDER = Path(__file__).with_name("version_2")
SHORT = {"chains": 1, "draws": 20, "seed": 1}

anes = pd.read_csv(Path(__file__).parents[2] / "examples" / "anes96.csv").iloc[::8]
survey = anes[["selfLR", "vote", "income"]].assign(
    party=np.array(["left", "centre", "right"])[(anes.PID + 1) // 3],
    population=np.exp(anes.logpopul).where(anes.index != 24),
    age=anes.age,
    weight=1 + anes.TVnews / 7,
    town=np.arange(len(anes)) // 6,
)
design = {"adjust": "age", "sample_weight": "weight", "cluster": "town"}

fit = ew.fit(survey, **design, **SHORT)
waves = survey.assign(wave=np.resize(["a", "b", "c"], len(survey)))
comparison = ew.compare(waves, "wave", columns=["vote", "party", "population"], cluster="town", **SHORT)
CASES = {
    "survey": (fit, {"edges": fit.edges(), "nodes": fit.nodes()}),
    "comparison": (comparison, {"differences": comparison.differences(), "edges of b": comparison.group("b").edges()}),
}

assert ew.__version__ == "0.2.0"
FOLDER.mkdir()
for case, (result, tables) in CASES.items():
    result.save(FOLDER / f"{case}.nc")
    described = {"summary": repr(result)} | {name: table.to_dict("list") for name, table in tables.items()}
    (FOLDER / f"{case}.json").write_text(json.dumps(described) + "\n")
