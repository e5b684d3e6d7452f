"""How time and memory grow with ten times the rows, the draws or the chains."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from joblib.externals import loky

import edgewise as ew
from studies.bench.timings import peak_gigabytes

BASE = {"rows": 2000, "draws": 500, "chains": 2}


def _steps(table, draws, chains):
    """CPU seconds for each step of a whole analysis."""
    seconds = {}

    def timed(name, job, *arguments, **options):
        started = time.process_time()
        result = job(*arguments, **options)
        seconds[name] = time.process_time() - started
        return result

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.to_csv(folder / "table.csv", index=False)
        fit = timed("fit", ew.fit, folder / "table.csv", draws=draws, chains=chains, seed=1, jobs=1)
        timed("summaries", lambda: (repr(fit), fit.nodes()))
        timed("predict", fit.predict)
        timed("save and load", lambda: (fit.save(folder / "fit.nc"), ew.load(folder / "fit.nc")))
        timed("report", fit.report, folder / "report.html")
    return seconds


def _measure(table, draws, chains):
    _steps(table.iloc[:300, [0, 1, 2, -1]], 5, 1)  # loads the kernels and the libraries
    return _steps(table, draws, chains) | {"peak GB": peak_gigabytes()}


def _table(material, case, rows):
    """Rows simulated from a fit to the case, with a twentieth of the cells missing if the name asks for gaps."""
    table = ew.fit(material.table(case.split()[0]), chains=1, draws=100, seed=1).simulate(rows, seed=material.seed)
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.05 * case.endswith("with gaps"))


def growth(material, cases, rscript):
    """The first row of each case is in CPU seconds and GB, and the others are ratios to it."""
    rows = {}
    for case in cases or ["continuous_50", "items_30", "survey_20 with gaps"]:
        for grown in ("base", *BASE):
            sizes = {name: size * (10 if name == grown else 1) for name, size in BASE.items()}
            table = _table(material, case, sizes.pop("rows"))
            with loky.ProcessPoolExecutor(1) as process:
                figures = pd.Series(process.submit(_measure, table, **sizes).result())
            rows[case, grown] = figures / rows.get((case, "base"), 1)
            print(case, grown, rows[case, grown].round(2).to_dict(), flush=True)
    return pd.DataFrame(rows).T
