"""Where the simulated normaliser has most trouble, and where the data say least."""

from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from studies.validation.recovery import fitted_network, model_of, recovery, selected
from studies.validation.references import describe, discrepancy
from studies.validation.study import Study, Table, percent, used_full
from tests.oracles import bridge
from tests.oracles.network import Network
from tests.oracles.simulation import chain, datasets, planted


def ring(size: int, reach: int, weight: float) -> Network:
    """Binary variables, each joined to `reach` on either side. Strong weights make all-0 and all-1 two modes."""
    near = [(s, t) for s, t in combinations(range(size), 2) if min(t - s, size + s - t) <= reach]
    return planted((2,) * size, 0, dict.fromkeys(near, weight))


def rare_categories() -> Network:
    """Six four-point items, whose top category about one row in 300 chooses."""
    return replace(chain((4,) * 6, 0, 0.2), thresholds=[np.array([0, 0.3, -0.3, -4.3])] * 6, origins=np.ones(6))


def against_the_truth(study: Study) -> Table:
    for name, truth, rows, count, selections in [
        *(
            (f"{name}, 60 rows", fitted_network(study.read(name)), 60, 8, 4)
            for name in study.cases.among("items_15", "wenchuan")
        ),
        ("binary, 300 × 60", ring(60, 1, 0.5), 300, 8, 2),
        ("two modes, 500 × 15", ring(15, 3, 0.45), 500, 16, 6),
        ("rare categories, 300 × 6", rare_categories(), 300, 300, 20),
    ]:
        tables = list(islice(datasets(truth, rows, np.random.default_rng(0)), study.replicates or count))
        yield {"Case": name} | recovery(study, truth, tables, selections, normaliser="simulated")


def against_the_exact_sum(study: Study) -> Table:
    """The same troubles in fields small enough to sum over."""
    for name, truth, rows in [
        *(
            (f"{name}, 40 × 11", fitted_network(study.read(name).iloc[:, :11]), 40)
            for name in study.cases.among("symptoms_18", "adhd")
        ),
        ("two modes, 500 × 11", ring(11, 3, 0.45), 500),
        ("rare categories, 300 × 6", rare_categories(), 300),
    ]:
        results = pd.DataFrame(
            study.repeat(partial(_both_ways, truth), datasets(truth, rows, np.random.default_rng(0)), 3)
        )
        yield {"Case": name, "Used `full`": used_full(results.likelihood)} | describe(results)


def _both_ways(truth: Network, rows: np.ndarray, seed: int) -> dict[str, Any]:
    simulated, exact = (bridge.fit(model_of(truth, rows), normaliser=way, seed=seed) for way in ("simulated", "exact"))
    return discrepancy(simulated.edges(), exact.edges()) | {"likelihood": simulated.likelihood}


def more_variables_than_rows(study: Study) -> Table:
    for name, categories, q, rows in [
        ("Gaussian", (), 60, 30),
        ("Gaussian", (), 100, 50),
        ("ordinal", (2, 3) * 15, 0, 25),
        ("mixed", (2, 3) * 8, 14, 25),
    ]:
        truth = chain(categories, q, 0.2)
        results = pd.DataFrame(
            study.repeat(partial(selected, truth), datasets(truth, rows, np.random.default_rng(0)), 4)
        )
        yield {"Case": f"{name}, {rows} × {len(categories) + q}", "Absent called present, %": percent(results.false, 2)}
