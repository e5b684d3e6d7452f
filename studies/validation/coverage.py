"""Do 95% intervals hold the truth 95% of the time, and are absent edges left alone?"""

from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from studies.validation.recovery import covered, fitted_network, recovery
from studies.validation.study import LIKELIHOODS, Study, Table, figure, percent
from tests.oracles.network import Network
from tests.oracles.simulation import datasets, hide_at_random, planted

# Data sets with the graph known, and with edges selected. A small network needs more for the same error.
REPLICATES = {"anes96": (30, 16), "wenchuan": (16, 8), "adhd": (24, 8), "boredom": (30, 16)}
HIDDEN = [1, 3, 5]


def on_fitted_networks(study: Study) -> Table:
    for name in study.cases.among(*REPLICATES):
        data, (count, selections) = study.read(name), REPLICATES[name]
        truth = fitted_network(data)
        tables = list(islice(datasets(truth, len(data), np.random.default_rng(len(data))), study.replicates or count))
        for label, likelihood in LIKELIHOODS.items():
            figures = recovery(study, truth, tables, selections, likelihood=likelihood)
            yield {"Network": name, "Rows": len(data), "Likelihood": label} | figures


def with_missing_cells(study: Study) -> Table:
    """A chain of six variables. Every second one goes missing where the one before it, a close neighbour, is high."""
    for name, categories, strong, count in [
        ("Gaussian", (), [0.35] * 3, 200),
        ("ordinal", (4,) * 6, [0.55] * 3, 100),
        ("mixed", (4,) * 3, [0.55, 0.35, 0.35], 100),
    ]:
        edges = {(0, 1): strong[0], (2, 3): strong[1], (4, 5): strong[2], (1, 2): 0.06, (3, 4): -0.06}
        truth = planted(categories, 6 - len(categories), edges)
        tables = datasets(truth, 400, np.random.default_rng(0))
        results = pd.DataFrame(study.repeat(partial(_hide_and_fit, truth), tables, count))
        yield {
            "Model": name,
            "Data sets": len(results),
            "Shift of observed means, SDs": figure(results.bias, 2),
            "Weights covered, %": percent(results.weights),
            "Thresholds covered, %": percent(results.thresholds) if truth.p else "",
        }


def _hide_and_fit(truth: Network, rows: np.ndarray, seed: int) -> dict[str, float]:
    hidden = hide_at_random(rows, HIDDEN, np.random.default_rng([seed, 1]))
    shifts = (rows.mean(axis=0) - np.nanmean(hidden, axis=0)) / rows.std(axis=0)
    return covered(truth, hidden, seed) | {"bias": shifts[HIDDEN].mean()}
