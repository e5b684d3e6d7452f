"""What each option for real data adds to a default fit, through Python and through the command."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew
from studies.bench.timings import seconds


def _variants(table):
    """By name, a table and the arguments that go with it."""
    rng, rows = np.random.default_rng(0), len(table)
    floored = table.loc[:, table.nunique() > 12].iloc[:, :3]
    return {
        "no option": (table, {}),
        "three columns with 60% zeros": (table.assign(**(floored - floored.quantile(0.6)).clip(lower=0)), {}),
        "a nominal column": (table.assign(region=rng.choice(["north", "south", "east", "west"], rows)), {}),
        "adjust": (table.assign(age=rng.gamma(9, 5, rows)), {"adjust": "age"}),
        "sample_weight": (table.assign(weight=rng.lognormal(0, 0.5, rows)), {"sample_weight": "weight"}),
        "cluster": (table.assign(school=rng.integers(100, size=rows)), {"cluster": "school"}),
    }


def _both_ways(table, options, file):
    table.to_csv(file, index=False)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "edgewise", "fit", file, "--seed=1", *flags]
    return {
        "Python": seconds(lambda: repr(ew.fit(table, seed=1, **options))),
        "command": seconds(subprocess.run, command, check=True, capture_output=True),
    }


def real_data_options(material, cases, rscript):
    """Seconds to the summary. Python has loaded its kernels, and the command has yet to."""
    columns = {}
    ew.fit(material.table("anes96"), draws=5, chains=1).edges()
    for case in cases or ["survey_20", "continuous_100"]:
        with tempfile.TemporaryDirectory() as folder:
            variants = _variants(material.table(case)).items()
            times = {name: _both_ways(*variant, Path(folder) / "table.csv") for name, variant in variants}
        columns[case] = pd.DataFrame(times).T
        print(case, times, flush=True)
    return pd.concat(columns, axis=1)
