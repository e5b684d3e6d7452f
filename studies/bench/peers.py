"""Gaussian graphs with known edges, against BDgraph's fastest sampler: CPU time, ranking and false edges."""

import shlex
import subprocess
import time

import numpy as np
import pandas as pd

import edgewise as ew
from studies.cases import generate

SEEDS = 3
PEER = """
arguments <- commandArgs(TRUE); rows <- as.matrix(read.csv(arguments[1]))
prior <- if (ncol(rows) >= 1000) list(g.prior = 0.002)
settings <- c(list(rows, iter = 30000, cores = 1, verbose = FALSE), prior)
seconds <- system.time(fitted <- do.call(BDgraph::bdgraph.mpl, settings))
links <- t(BDgraph::plinks(fitted, round = 6))
cat(seconds[1] + seconds[2], links[lower.tri(links)])
"""


def average_precision(scores, real):
    """The mean, over the real edges, of the share that are real among pairs that score at least as high."""
    at_least = len(scores) - np.searchsorted(np.sort(scores), scores[real])
    real_at_least = real.sum() - np.searchsorted(np.sort(scores[real]), scores[real])
    return np.mean(real_at_least / at_least)


def _are_real(table, true_edges):
    adjacent, places = np.zeros((table.shape[1],) * 2, bool), table.columns.get_indexer
    adjacent[places([a for a, _ in true_edges]), places([b for _, b in true_edges])] = True
    return (adjacent | adjacent.T)[np.triu_indices(table.shape[1], 1)]


def _own(table, real, seed, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    fitted = ew.fit(table, seed=seed, **options)
    edges = fitted.edges()
    return {
        "seconds": time.perf_counter() - wall,
        "CPU s": time.process_time() - cpu,
        "average precision": average_precision(edges.inclusion.to_numpy(), real),
        "false among present, %": 100 * np.mean(~real[edges.verdict == "present"]),
        "draws a chain": fitted.run.draws,
        "problems": len(fitted.problems),
    }


def _peer(material, case, real, rscript):
    """Run here if there is an R that has it, and otherwise from its recorded figures."""
    if rscript:
        command = [*shlex.split(rscript), "-e", PEER, material.outside("bench", "peers", f"{case}.csv.gz")]
        seconds, *links = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
        return {"peer CPU s": seconds, "peer's average precision": average_precision(np.array(links), real)}
    runs = pd.read_csv(material.outside("bench", "peers", "results.csv"))
    run = runs[(runs.case == case) & (runs.method == "bdgraph.mpl")].iloc[0]
    seconds = run.cpu_seconds / material.speedup(run.yardstick)
    return {"peer CPU s": seconds, "peer's average precision": run.average_precision}


def gaussian_peers(material, cases, rscript):
    """Default fits. The figures of 100 variables are means over seeds."""
    folder, rows = material.outside("bench", "peers"), {}
    outside = sorted(file.name.removesuffix(".csv.gz") for file in folder.glob("*.csv.gz")) if folder else []
    ew.fit(generate(100, [], 5, 0)[0], draws=20).edges()  # loads the kernels
    for case in cases or ["generated", *outside]:
        table, true_edges = generate(700, [], 100, material.seed)
        if case in outside:
            table = pd.read_csv(folder / f"{case}.csv.gz")
            true_edges = pd.read_csv(folder / f"{case}_edges.csv").to_numpy()
        real, is_small = _are_real(table, true_edges), table.shape[1] <= 100
        rows[case] = dict(pd.DataFrame(_own(table, real, seed) for seed in range(SEEDS if is_small else 1)).mean())
        if is_small:
            learned = _own(table, real, 0, priors=ew.Priors(edges=ew.BetaBernoulli()))
            rows[case]["CPU s, BetaBernoulli"] = learned["CPU s"]
        if case in outside:
            rows[case] |= _peer(material, case, real, rscript)
        print(case, {name: round(float(value), 3) for name, value in rows[case].items()}, flush=True)
    return pd.DataFrame(rows).T
