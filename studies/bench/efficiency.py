"""Effective draws per CPU second, and their ratios to bgms where an outside folder has its figures."""

import json
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew

MEASURES = ["inclusion", "weights"]
OWN_CASES = ["wine", "continuous_50", "symptoms_18", "items_15", "anes96", "survey_20"]
UNDECIDED = (0.1, 0.9)  # inclusion probabilities. Above that an edge counts as present
BGMS_POSTERIOR = {
    "likelihood": "pseudo",
    "standardize": False,
    "priors": ew.Priors(thresholds=ew.BetaPrime(0.5, 0.5), hierarchical=False),
}


def per_second(chains):
    """A mean of n independent draws has 1 / n of the posterior's variance, so the spread of chains' means gives n.

    That share is averaged over the undecided edges' inclusions, and over the present edges' weights.
    """
    by_chain = pd.DataFrame(chains)
    inclusions, weights = (pd.DataFrame(list(by_chain[name])) for name in ("inclusion", "weight_mean"))
    inclusion, weight_variance = inclusions.mean(), pd.DataFrame(list(by_chain.weight_variance)).mean()
    shares = pd.Series(
        {
            "inclusion": (inclusions.var() / (inclusion - inclusion**2))[
                inclusion.between(*UNDECIDED, "neither")
            ].mean(),
            "weights": (weights.var() / weight_variance)[inclusion >= UNDECIDED[1]].mean(),
        }
    )
    return pd.Series({"seconds a chain": by_chain.seconds.mean(), **(1 / (shares * by_chain.seconds.mean()))})


def as_for_bgms(table):
    """Complete rows without grouping columns, and the continuous columns standardised."""
    table = table.dropna().drop(columns=["group", "language"], errors="ignore")
    continuous = table.loc[:, table.nunique() > 12]
    return table.assign(**(continuous - continuous.mean()) / continuous.std())


def recorded_runs(material):
    file = material.outside("bench", "baseline.csv")
    return pd.read_csv(file) if file else pd.DataFrame(columns=["case", *MEASURES])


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
    table = as_for_bgms(material.table(case))
    ew.fit(table.iloc[:, [0, 1, -2, -1]], chains=1, draws=5, normaliser="simulated").edges()  # loads the kernels
    chains = [one_chain(table, seed, options) for seed in range(8)]
    if chains[0]["seconds"] < 1:
        chains += [one_chain(table, seed, options) for seed in range(8, 64)]
    return per_second(chains)


def bgms_efficiency(material, recorded, rscript):
    """Run bgms as for a row of the baseline."""
    with tempfile.TemporaryDirectory() as folder:
        table, run = Path(folder) / "table.csv", Path(folder) / "run.json"
        material.table(recorded.case).to_csv(table, index=False)
        arguments = [material.folder / "bench" / "run_bgms.R", table, run, recorded.sampler]
        arguments += map(str, [recorded.draws, recorded.draws, recorded.chains])
        subprocess.run([*shlex.split(rscript), *arguments], check=True)
        return per_second(json.loads(run.read_text()))


def ratios(material, options, cases):
    runs, rows = recorded_runs(material), {}
    recorded = runs.groupby("case")[MEASURES].max()
    if len(runs):
        speedup = material.speedup(runs.yardstick.iloc[0])
        recorded *= speedup
        print(f"This machine is {speedup:.2f} times as fast as the one of the recorded baseline.")
    for case in cases or dict.fromkeys([*OWN_CASES, *recorded.index]):
        rows[case] = figures = dict(own_efficiency(material, case, options))
        if case in recorded.index:
            figures |= {f"{name} ratio": figures[name] / recorded.loc[case, name] for name in MEASURES}
        print(case, {name: round(float(value), 2) for name, value in figures.items()}, flush=True)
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
        runs = recorded_runs(material).query("case == @case").itertuples()
        theirs = pd.DataFrame(bgms_efficiency(material, run, rscript) for run in runs)[MEASURES].max()
        ours = own_efficiency(material, case, BGMS_POSTERIOR)[MEASURES]
        rows[case] = {**theirs.add_prefix("bgms "), **ours, **(ours / theirs).add_suffix(" ratio")}
        print(case, {name: round(float(value), 2) for name, value in rows[case].items()}, flush=True)
    return pd.DataFrame(rows).T
