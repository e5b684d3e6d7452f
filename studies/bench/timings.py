"""Wall-clock times of whole jobs, and of the kernels whose cost is promised."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from joblib.externals import loky

import edgewise as ew
from edgewise.data.load import load_table
from edgewise.model.spec import Spec
from edgewise.sampling.adaptation.warmup import warm_up
from edgewise.sampling.moves.dynamics import log_density, read_position
from edgewise.sampling.run.chain import Chain, unwatched
from studies.cases import EXAMPLES, generate

NHANES_DESIGN = {"adjust": ["Age", "Sex"], "sample_weight": "WTMEC2YR", "cluster": "SDMVPSU", "strata": "SDMVSTRA"}


def seconds(job, *arguments, **options):
    started = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - started


def peak_gigabytes():
    """Of this process alone, on Linux. `getrusage` would count what its parent held."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def _default_job(table, by):
    started, design = time.perf_counter(), NHANES_DESIGN if NHANES_DESIGN["sample_weight"] in table else {}
    result = ew.compare(table, by, seed=1) if by else ew.fit(table, seed=1, **design)
    repr(result)
    return {
        "seconds": time.perf_counter() - started,
        "peak GB": peak_gigabytes(),
        "draws a chain": result.run.draws,
        "likelihood": result.likelihood,
        "problems": " ".join(result.problems),
    }


def _in_new_processes(jobs):
    """Each default fit and its summary, in a process of its own that has to load the compiled kernels."""
    rows = {}
    for name, (table, by) in jobs:
        with loky.ProcessPoolExecutor(1) as process:
            rows[name] = process.submit(_default_job, table, by).result()
        print(name, rows[name], flush=True)
    return pd.DataFrame(rows).T


def default_fits(material, cases, rscript):
    own = ["wine", "anes96", "continuous_200", "items_30", "symptoms_60", "survey_50", "anes96 by vote"]
    questionnaires = ["wenchuan", "adhd", "boredom", "bfi", "epi", "feelings", "nhanes", "spi"]
    others = [
        "gaussian_200",
        "ordinal_30",
        "binary_60",
        "mixed_50",
        "adhd by group",
        "boredom by language",
        "bfi by gender",
    ]
    names = cases or material.among(*own, *questionnaires, *others)
    return _in_new_processes((name, (material.table(name.split()[0]), name.partition(" by ")[2])) for name in names)


def large_fits(material, cases, rscript):
    """A number stands for that many rows of 30 five-point items."""
    names = cases or [*material.among("continuous_1000", "continuous_2000", "gaussian_1000"), "100000", "1000000"]
    tables = (
        generate(int(name), [5] * 30, 0, material.seed)[0] if name.isdigit() else material.table(name) for name in names
    )
    return _in_new_processes((name, (table, "")) for name, table in zip(names, tables, strict=True))


def _chain(table, sampler, **spec):
    chain = Chain(
        Spec((load_table(table),), ew.Priors(hierarchical=False), **spec),
        sampler,
        "full",
        np.zeros(0),
        np.random.default_rng(0),
    )
    warm_up(chain, 20, unwatched)
    return chain


def kernels(material, cases, rscript):
    rows = {
        "a Gibbs sweep, continuous_200": 1000
        * seconds(_chain(material.table("continuous_200"), "gibbs").run, 300)
        / 300
    }
    for q in (50, 100, 200):
        table, edges = generate(1000, [], q, material.seed)
        graph = nx.to_numpy_array(nx.compose(nx.empty_graph(table.columns), nx.Graph(edges)))
        dynamics = _chain(table, "nuts", edge_probabilities=graph).state.dynamics
        position, slopes = np.zeros((2, len(dynamics.slots)))
        read_position(dynamics, position)
        rows[f"a NUTS gradient, q = {q}"] = 1000 * min(
            seconds(log_density, dynamics, position, slopes) for _ in range(200)
        )
    return pd.Series(rows, name="ms").to_frame()


def _features(table, folder):
    """Each feature's time, for one chain of 500 draws unless it says otherwise."""
    quick = {"chains": 1, "draws": 500, "seed": 1}
    gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    halves = table.copy().assign(half=table.index % 2)
    priors = {
        "Cauchy slab": {"weights": ew.Cauchy()},
        "beta-prime slab": {"weights": ew.BetaPrime()},
        "Gamma diagonal": {"diagonal": ew.Gamma(2)},
        "beta-Bernoulli": {"edges": ew.BetaBernoulli()},
        "beta-Bernoulli, joint": {"edges": ew.BetaBernoulli(), "hierarchical": False},
        "block model": {"edges": ew.StochasticBlock()},
        "fixed count": {"edges": ew.FixedCount(table.shape[1])},
    }
    fits = {"default": {}, "tempered": {"likelihood": "tempered"}} | {
        name: {"sampler": name} for name in ("nuts", "metropolis")
    }
    fits |= {name: {"priors": ew.Priors(**own)} for name, own in priors.items()}
    fit = ew.fit(table, **quick)
    table.to_csv(folder / "table.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "edgewise",
        "fit",
        folder / "table.csv",
        "--chains=1",
        "--draws=500",
        "--out",
        folder / "out",
    ]
    jobs = {name: lambda own=own: ew.fit(table, **quick, **own).edges() for name, own in fits.items()} | {
        "a tenth missing": lambda: ew.fit(gappy, **quick).edges(),
        "compare halves": lambda: repr(ew.compare(halves, "half", **quick)),
        "edges": fit.edges,
        "nodes": fit.nodes,
        "save": lambda: fit.save(folder / "fit.nc"),
        "load": lambda: ew.load(folder / "fit.nc"),
        "predict": fit.predict,
        "simulate": lambda: fit.simulate(len(table)),
        "check": fit.check,
        "sensitivity": fit.sensitivity,
        "network plot": lambda: fit.plot.network().savefig(folder / "network.png"),
        "report": lambda: fit.report(folder / "report.html"),
        "`edgewise fit --out`": lambda: subprocess.run(command, check=True, capture_output=True),
    }
    return {name: seconds(job) for name, job in jobs.items()}


def features(material, cases, rscript):
    columns = {}
    for case in cases or ["continuous_30", "continuous_100", "survey_20"]:
        with tempfile.TemporaryDirectory() as folder:
            columns[case] = _features(material.table(case), Path(folder))
        print(case, {name: round(value, 2) for name, value in columns[case].items()}, flush=True)
    return pd.DataFrame(columns)


def start_up(material, cases, rscript):
    first_draw = f"ew.fit({str(EXAMPLES / 'anes96.csv')!r}, chains=1, warmup=0, draws=1, likelihood='pseudo')"
    commands = {
        "import edgewise": ["-c", "import edgewise"],
        "edgewise --help": ["-m", "edgewise", "--help"],
        "a new process to its first draw": ["-c", f"import edgewise as ew; {first_draw}"],
    }
    rows = {
        name: np.median(
            [seconds(subprocess.run, [sys.executable, *words], check=True, capture_output=True) for _ in range(5)]
        )
        for name, words in commands.items()
    }
    return pd.Series(rows, name="seconds").to_frame()
