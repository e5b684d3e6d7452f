"""Whether default fits of real questionnaires settle, and whether their stated Monte Carlo errors are the real ones."""

import time

import numpy as np
import pandas as pd

import edgewise as ew
from studies.bench.efficiency import UNDECIDED

SUBSETS = 30
ITEMS, FEWEST_ROWS = (8, 40), 200  # both are drawn evenly on a log scale, up to what the table has
SEEDS = 3


def _log_uniform(least, most, rng):
    return round(np.exp(rng.uniform(np.log(min(least, most)), np.log(most))))


def subsets(material, cases, rscript):
    """Random columns and rows of each table in turn."""
    names, rows = cases or material.among("spi", "feelings") or ["items_30", "symptoms_60"], {}
    tables = {name: material.table(name) for name in names}
    for number in range(SUBSETS):
        name, rng = names[number % len(names)], np.random.default_rng([material.seed, number])
        count, size = tables[name].shape
        table = tables[name].sample(_log_uniform(ITEMS[0], min(ITEMS[1], size), rng), axis=1, random_state=rng)
        table, started = table.sample(_log_uniform(FEWEST_ROWS, count, rng), random_state=rng), time.process_time()
        fit = ew.fit(table, seed=number, progress=False)
        rows[number] = {
            "table": name,
            "rows × columns": "{} × {}".format(*table.shape),
            "likelihood": fit.likelihood,
            "full and settled": fit.likelihood == "full" and not any("Not settled" in own for own in fit.problems),
            "draws a chain": fit.run.draws,
            "effort": fit.diagnostics().get("effort", pd.Series([0])).max(),
            "CPU seconds": round(time.process_time() - started, 1),
        }
        print(number, *rows[number].values(), *fit.problems, flush=True)
    table = pd.DataFrame(rows).T
    print(f"{table['full and settled'].sum()} of {SUBSETS} ended full and settled.")
    return table


def between_seeds(material, cases, rscript):
    """Root mean squares over the undecided pairs: of the inclusion's SD between seeds, and of its stated error."""
    rows = {}
    for case in cases or material.among("bfi", "epi") or ["items_15"]:
        edges = [ew.fit(material.table(case), seed=seed, progress=False).edges() for seed in range(1, SEEDS + 1)]
        rows[case] = spread_and_error(edges)
        print(case, rows[case], flush=True)
    return pd.DataFrame(rows).T


def spread_and_error(edges):
    inclusions, errors = (pd.DataFrame([own[name] for own in edges]) for name in ("inclusion", "inclusion_mcse"))
    undecided = inclusions.mean().between(*UNDECIDED)
    spread, stated = (np.sqrt(own[undecided].mean()) for own in (inclusions.var(), (errors**2).mean()))
    return {"pairs": undecided.sum(), "spread, %": 100 * spread, "stated, %": 100 * stated, "ratio": spread / stated}
