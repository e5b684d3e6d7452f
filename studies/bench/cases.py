"""The benchmark's inputs and its measure, which come from a folder outside the project."""

import importlib.util
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew

BGMS_POSTERIOR = {
    "likelihood": "pseudo",
    "standardize": False,
    "priors": ew.Priors(thresholds=ew.BetaPrime(0.5, 0.5), hierarchical=False),
}


class Material:
    """A folder with `data/` and with `bench/`: efficiency.py, simulate.py and baseline.csv."""

    def __init__(self, folder, seed):
        self.folder, self.seed = Path(folder), seed
        self.measure, self.simulate = self._module("efficiency"), self._module("simulate")
        self.baseline = pd.read_csv(self.folder / "bench" / "baseline.csv")

    def _module(self, name):
        sys.dont_write_bytecode = True
        spec = importlib.util.spec_from_file_location(name, self.folder / "bench" / f"{name}.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def table(self, case):
        if case not in self.simulate.CASES:
            return pd.read_csv(self.folder / "data" / f"{case}.csv")
        return self.simulate.CASES[case](np.random.default_rng([self.seed, list(self.simulate.CASES).index(case)]))

    def table_as_for_bgms(self, case):
        """Complete rows without grouping columns, and the continuous columns standardised."""
        table = self.table(case).dropna().drop(columns=["group", "language"], errors="ignore")
        continuous = table.loc[:, table.nunique() > 12]
        return table.assign(**(continuous - continuous.mean()) / continuous.std())

    def questionnaire(self, rows, items=30):
        """Five-point items on a sparse graph, simulated quickly enough for a million rows."""
        weights = self.simulate.sparse_weights(np.random.default_rng(self.seed), items, 4, 0.04, 0.14, 0.8)
        names = [f"x{item}" for item in range(items)]
        return ew.simulate(
            dict.fromkeys(names, ew.Ordinal([0, 1, 2, 3, 4])),
            {(names[s], names[t]): weights[s, t] for s, t in np.argwhere(np.triu(weights))},
            rows,
            thresholds={name: [0.9, 1.2, 0.9, 0] for name in names},
            standardized=False,
            seed=self.seed,
        )
