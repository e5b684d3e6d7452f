"""Effective draws per CPU second, as ratios to bgms."""

import json
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew
from studies.bench.cases import BGMS_POSTERIOR

MEASURES = ["inclusion", "weights"]


def one_chain(table, seed, options):
    """The time runs from the data frame to the table of edges."""
    started = time.process_time()
    edges = ew.fit(table, chains=1, draws=2000, seed=seed, **options).edges()
    return {
        "seconds": time.process_time() - started,
        "inclusion": edges.inclusion,
        "weight_mean": edges.weight,
        "weight_variance": edges.weight_sd**2,
    }


def own_efficiency(material, case, options):
    table = material.table_as_for_bgms(case)
    ew.fit(table.iloc[:, [0, 1, -2, -1]], chains=1, draws=5, normaliser="simulated").edges()  # loads the kernels
    chains = [one_chain(table, seed, options) for seed in range(8)]
    if chains[0]["seconds"] < 1:
        chains += [one_chain(table, seed, options) for seed in range(8, 64)]
    return pd.Series(material.measure.efficiency(chains))


def bgms_efficiency(material, recorded, rscript):
    """Run bgms as for a row of the baseline."""
    with tempfile.TemporaryDirectory() as folder:
        table, run = Path(folder) / "table.csv", Path(folder) / "run.json"
        material.table(recorded.case).to_csv(table, index=False)
        arguments = [material.folder / "bench" / "run_bgms.R", table, run, recorded.sampler]
        arguments += map(str, [recorded.draws, recorded.draws, recorded.chains])
        subprocess.run([*shlex.split(rscript), *arguments], check=True)
        return pd.Series(material.measure.efficiency(json.loads(run.read_text())))


def ratios(material, options, cases):
    speedup = material.baseline.yardstick.iloc[0] / material.measure.yardstick()
    recorded = material.baseline.groupby("case")[MEASURES].max() * speedup
    print(f"This machine is {speedup:.2f} times as fast as the one of the recorded baseline.")
    rows = {}
    for case in cases or recorded.index:
        figures = own_efficiency(material, case, options)
        rows[case] = {**figures, **(figures[MEASURES] / recorded.loc[case]).add_suffix(" ratio")}
        print(case, {name: round(float(value), 2) for name, value in rows[case].items()}, flush=True)
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    return table


def same_posterior(material, cases, rscript):
    return ratios(material, BGMS_POSTERIOR, cases)


def default_settings(material, cases, rscript):
    return ratios(material, {}, cases)


def side_by_side(material, cases, rscript):
    """Each sampler of bgms that the baseline lists for a case, and then edgewise on the same posterior."""
    rows = {}
    for case in (cases or ["wine", "adhd", "anes96"]) if rscript else []:
        runs = material.baseline[material.baseline.case == case].itertuples()
        theirs = pd.DataFrame(bgms_efficiency(material, run, rscript) for run in runs)[MEASURES].max()
        ours = own_efficiency(material, case, BGMS_POSTERIOR)[MEASURES]
        rows[case] = {**theirs.add_prefix("bgms "), **ours, **(ours / theirs).add_suffix(" ratio")}
        print(case, {name: round(float(value), 2) for name, value in rows[case].items()}, flush=True)
    return pd.DataFrame(rows).T
