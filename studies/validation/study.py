"""What every part shares: the data, replicates in parallel, and figures with their Monte Carlo errors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from studies.cases import Cases
from tests.oracles.enumeration import mean_and_error

Table = Iterator[dict[str, object]]  # a row at a time, so that each is printed when it is ready
LIKELIHOODS = {"pseudo (bgms)": "pseudo", "tempered": "tempered", "default": "auto"}
GROUPING = ["group", "language"]


@dataclass(frozen=True)
class Study:
    cases: Cases
    replicates: int | None
    jobs: int

    def read(self, name: str) -> pd.DataFrame:
        return self.cases.table(name).drop(columns=GROUPING, errors="ignore")

    def repeat(self, task: Callable[[Any, int], Any], inputs: Iterable[Any], count: int) -> list[Any]:
        """`task(input, seed)` for the first `count` inputs."""
        numbered = enumerate(islice(inputs, self.replicates or count))
        return joblib.Parallel(self.jobs)(joblib.delayed(task)(own, seed) for seed, own in numbered)


def percent(replicates: ArrayLike, digits: int = 1) -> str:
    """The mean, with its error from the spread between replicates: the pairs of one data set are not independent."""
    mean, error = mean_and_error(100 * np.asarray(replicates, float))
    return f"{mean:.{digits}f} ± {error:.{digits}f}"


def figure(replicates: ArrayLike, digits: int = 3) -> str:
    return percent(np.divide(replicates, 100), digits)


def used_full(likelihoods: pd.Series) -> str:
    return f"{likelihoods.eq('full').sum()} of {len(likelihoods)}"
