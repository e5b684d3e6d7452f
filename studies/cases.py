"""The tables that studies run on: generated, bundled in examples/, and any that an outside folder adds."""

import runpy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import edgewise as ew

EXAMPLES = Path(__file__).parents[1] / "examples"
NEIGHBOURS = 3  # at most. With WEIGHTS under 1 / 3, every precision matrix is positive definite
WEIGHTS = (0.08, 0.3)  # about standardized: from those that stay undecided in 1,000 rows to the plainly present
NEGATIVE_SHARE = 0.2

# Rows, the number of categories of each discrete variable, and how many variables are continuous.
GENERATED = {
    "continuous_30": (500, [], 30),
    "continuous_50": (1000, [], 50),
    "continuous_100": (1000, [], 100),
    "continuous_200": (1000, [], 200),
    "continuous_1000": (2000, [], 1000),
    "continuous_2000": (500, [], 2000),
    "items_15": (400, [5] * 15, 0),
    "items_30": (2000, [5] * 30, 0),
    "symptoms_18": (400, [2] * 18, 0),
    "symptoms_60": (1000, [2] * 60, 0),
    "survey_20": (1000, [2, 3, 4, 5, 7] * 2, 10),
    "survey_50": (2000, [2, 3, 4, 5, 7] * 5, 25),
}


def random_edges(names: list[str], rng: np.random.Generator) -> dict[tuple[str, str], float]:
    """The variables are paired off at random, once for each neighbour."""
    edges = {}
    for _ in range(NEIGHBOURS):
        shuffled = rng.permutation(names).tolist()
        for pair in zip(shuffled[::2], shuffled[1::2], strict=False):
            edges[min(pair), max(pair)] = rng.uniform(*WEIGHTS) * (-1 if rng.random() < NEGATIVE_SHARE else 1)
    return edges


def generate(rows: int, categories: list[int], continuous: int, seed: int) -> tuple[pd.DataFrame, list]:
    """A table and its true edges. Each item leans some way towards its low end, as symptoms do."""
    rng = np.random.default_rng([seed, len(categories), continuous])
    items = {f"x{number}": count for number, count in enumerate(categories)}
    types = {name: ew.Ordinal(list(range(count))) for name, count in items.items()}
    types |= {f"y{number}": "continuous" for number in range(continuous)}
    thresholds = {name: list(-rng.uniform(0, 1.5) * np.linspace(0, 1, count)[1:]) for name, count in items.items()}
    # A weight per step, from the SD that each item would have if its categories were equally likely.
    sds = dict.fromkeys(types, 1.0) | {name: np.arange(count).std() for name, count in items.items()}
    edges = {(a, b): weight / (2 * sds[a] * sds[b]) for (a, b), weight in random_edges(list(types), rng).items()}
    return ew.simulate(types, edges, rows, thresholds=thresholds, standardized=False, seed=seed), list(edges)


@dataclass(frozen=True)
class Cases:
    """`folder` may hold `data/NAME.csv`, and `bench/simulate.py` with a generator by name in its `CASES`."""

    folder: Path | None = None
    seed: int = 0

    def outside(self, *parts: str) -> Path | None:
        path = self.folder.joinpath(*parts) if self.folder else None
        return path if path and path.exists() else None

    @cached_property
    def _generators(self) -> dict:
        script = self.outside("bench", "simulate.py")
        return runpy.run_path(str(script))["CASES"] if script else {}

    def _file(self, name: str) -> Path | None:
        bundled = EXAMPLES / f"{name}.csv"
        return bundled if bundled.exists() else self.outside("data", f"{name}.csv") or self.outside(f"{name}.csv")

    def speedup(self, yardstick: float) -> float:
        """How much faster this machine is than one that took `yardstick` seconds over the folder's fixed work."""
        return yardstick / runpy.run_path(str(self.outside("bench", "efficiency.py")))["yardstick"]()

    def among(self, *names: str) -> list[str]:
        """Those that are at hand. A name may go on to say more, as in "adhd by group"."""
        tables = {name: name.split()[0] for name in names}
        return [name for name, own in tables.items() if own in GENERATED or self._file(own) or own in self._generators]

    def table(self, name: str) -> pd.DataFrame:
        if name in GENERATED:
            return generate(*GENERATED[name], self.seed)[0]
        if file := self._file(name):
            return pd.read_csv(file, keep_default_na=False, na_values=["", "NA"])  # "None" can be an answer
        if name not in self._generators:
            raise SystemExit(f"There is no case {name!r}. Pass the folder that holds it.")
        return self._generators[name](np.random.default_rng([self.seed, list(self._generators).index(name)]))
