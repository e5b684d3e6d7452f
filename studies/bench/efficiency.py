"""Effective draws per CPU second, as ratios to bgms."""

import json
import time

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


def ratios(material, options, cases, peer):
    """`peer` is a folder of bgms runs made on this machine, named CASE-anything.json."""
    speedup = material.baseline.yardstick.iloc[0] / material.measure.yardstick()
    recorded = material.baseline.groupby("case")[MEASURES].max() * speedup
    print(f"This machine is {speedup:.2f} times as fast as the one of the recorded baseline.")
    rows = {}
    for case in cases or recorded.index:
        table = material.table_as_for_bgms(case)
        ew.fit(table.iloc[:, [0, 1, -2, -1]], chains=1, draws=5, normaliser="simulated").edges()  # loads the kernels
        chains = [one_chain(table, seed, options) for seed in range(8)]
        if chains[0]["seconds"] < 0.5:
            chains += [one_chain(table, seed, options) for seed in range(8, 32)]
        figures = pd.Series(material.measure.efficiency(chains))
        rows[case] = {**figures, **(figures[MEASURES] / recorded.loc[case]).add_suffix(" ratio")}
        runs = (
            [material.measure.efficiency(json.loads(path.read_text())) for path in peer.glob(f"{case}-*.json")]
            if peer
            else []
        )
        if runs:
            rows[case] |= (figures[MEASURES] / pd.DataFrame(runs)[MEASURES].max()).add_suffix(" ratio, side by side")
        print(case, {name: round(float(value), 2) for name, value in rows[case].items()}, flush=True)
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    return table


def same_posterior(material, cases, peer):
    return ratios(material, BGMS_POSTERIOR, cases, peer)


def default_settings(material, cases, peer):
    return ratios(material, {}, cases, peer)
