"""Known networks whose rows are then skewed, tied, mistyped, heavy-tailed, confounded or clustered."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import edgewise as ew
from studies.validation.study import Study, Table, figure, percent
from tests.oracles.bridge import QUIETLY

SIZE, ROWS, CLUSTERS = 20, 1000, 40
PAIRS = np.triu_indices(SIZE, 1)
Rng = np.random.Generator


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    precision: np.ndarray
    further: dict[str, Any] = field(default_factory=dict)  # columns
    options: dict[str, Any] = field(default_factory=dict)


def sparse_precision(rng: Rng, least: float = 0.15, most: float = 0.25) -> np.ndarray:
    """A ring with ten chords, and partial correlations from `least` to `most` in size."""
    adjacent = np.roll(np.eye(SIZE), 1, axis=1)
    ends = rng.permutation(SIZE).reshape(2, -1)
    adjacent[ends[0], ends[1]] = 1
    upper = np.triu(
        (adjacent + adjacent.T > 0) * rng.uniform(least, most, (SIZE, SIZE)) * rng.choice([-1, 1, 1], (SIZE, SIZE))
    )
    return np.eye(SIZE) - upper - upper.T


def _draw(precision: np.ndarray, rng: Rng, rows: int = ROWS) -> np.ndarray:
    return rng.multivariate_normal(np.zeros(len(precision)), np.linalg.inv(precision), rows)


def _distorted(change: Callable[[np.ndarray, Rng], np.ndarray], rng: Rng) -> Sample:
    precision = sparse_precision(rng)
    return Sample(change(_draw(precision, rng), rng), precision, options={"types": "continuous"})


def _mistyped(rows: np.ndarray, rng: Rng) -> np.ndarray:
    rows = rows + 5
    rows[0, rng.choice(SIZE, 3, replace=False)] *= 10
    return rows


def _chain(correlation: float, rng: Rng) -> Sample:
    precision = np.linalg.inv(correlation ** np.abs(np.subtract.outer(np.arange(SIZE), np.arange(SIZE))))
    return Sample(_draw(precision, rng), precision)


def _two_humps(rng: Rng) -> Sample:
    """The first variable becomes binary, and shifts its neighbours by up to 4 conditional SDs."""
    precision, binary = sparse_precision(rng), rng.integers(2, size=ROWS)
    pulls = -precision[0, 1:] * 4 / np.abs(precision[0, 1:]).max()
    rest = _draw(precision[1:, 1:], rng) + np.outer(binary, np.linalg.solve(precision[1:, 1:], pulls))
    return Sample(np.column_stack([binary, np.exp(rest / 2)]), precision)


def _confounded(adjusted: bool, rng: Rng) -> Sample:
    """A log-normal covariate and one of five unordered categories each shift every variable."""
    precision, skewed, site = sparse_precision(rng), rng.lognormal(0, 0.8, ROWS), rng.integers(5, size=ROWS)
    shifts = np.outer(stats.zscore(skewed), rng.normal(0, 0.5, SIZE)) + rng.normal(0, 0.5, (5, SIZE))[site]
    further = {"income": np.where(rng.random(ROWS) < 0.02, np.nan, skewed), "site": np.array(list("abcde"))[site]}
    if not adjusted:
        return Sample(_draw(precision, rng) + shifts, precision)
    return Sample(_draw(precision, rng) + shifts, precision, further, {"adjust": list(further)})


def _clustered(following: int, rng: Rng) -> Sample:
    """40% of the variance of the first `following` variables lies between clusters. The network stays as it is."""
    precision, cluster = sparse_precision(rng, 0.27, 0.33), np.arange(ROWS) % CLUSTERS
    between = np.sqrt(0.4) * (np.arange(SIZE) < following)
    noise = between * rng.standard_normal((CLUSTERS, SIZE))[cluster] + np.sqrt(1 - between**2) * rng.standard_normal(
        (ROWS, SIZE)
    )
    values, axes = np.linalg.eigh(precision)
    return Sample(noise @ (axes / np.sqrt(values)) @ axes.T, precision, {"school": cluster}, {"cluster": "school"})


CASES: dict[str, Callable[[Rng], Sample]] = {
    "Normal": partial(_distorted, lambda rows, rng: rows),
    "log-normal": partial(_distorted, lambda rows, rng: np.exp(rows)),
    "60% zeros": partial(_distorted, lambda rows, rng: np.maximum(rows - np.quantile(rows, 0.6, axis=0), 0)),
    "counts, of mean 2": partial(
        _distorted, lambda rows, rng: stats.nbinom.ppf(stats.norm.cdf(stats.zscore(rows)), 2, 0.5)
    ),
    "three cells of one row × 10": partial(_distorted, _mistyped),
    "multivariate t, 4 degrees of freedom": partial(
        _distorted, lambda rows, rng: rows / np.sqrt(rng.chisquare(4, (ROWS, 1)))
    ),
    "two humps, in a mixed model": _two_humps,
    "chain, r = 0.9": partial(_chain, 0.9),
    "chain, r = 0.98": partial(_chain, 0.98),
    "chain, r = 0.99": partial(_chain, 0.99),
    "two confounders, ignored": partial(_confounded, False),
    "two confounders, adjusted for": partial(_confounded, True),
}


def _fit(sample: Sample, seed: int, **options: Any) -> ew.Fit:
    data = pd.DataFrame(sample.rows).add_prefix("y").assign(**sample.further)
    return ew.fit(data, chains=1, draws=1000, seed=seed, **QUIETLY, **sample.options, **options)


def verdicts(make: Callable[[Rng], Sample], seed: int) -> dict[str, float]:
    sample = make(np.random.default_rng(seed))
    fitted, real = _fit(sample, seed), np.abs(sample.precision[PAIRS]) > 1e-8
    edges = fitted.edges()
    return {
        "false": edges.verdict[~real].eq("present").mean(),
        "lost": edges.verdict[real].eq("absent").mean(),
        "found": edges.verdict[real].eq("present").mean(),
        "reasons": edges.reason.ne("").mean(),
        "dispersion": fitted.dispersion,
    }


def _row(study: Study, name: str, make: Callable[[Rng], Sample]) -> dict[str, object]:
    results = pd.DataFrame(study.repeat(verdicts, repeat(make), 20))
    return {
        "Data": name,
        "Absent called present, %": percent(results.false, 2),
        "Real called absent, %": percent(results.lost, 2),
        "Real called present, %": percent(results.found),
        "Given a `reason`, %": percent(results.reasons, 2),
        "Dispersion": figure(results.dispersion, 2),
        "Exactly 1": f"{results.dispersion.eq(1).sum()} of {len(results)}",
    }


def independent_rows(study: Study) -> Table:
    for name, make in CASES.items():
        yield _row(study, name, make)


def _covered_by_class(following: int, seed: int) -> pd.Series:
    """By how many of a pair's variables follow the clusters."""
    sample = _clustered(following, np.random.default_rng(seed))
    edges, truth = _fit(sample, seed, graph="full").edges(), -sample.precision[PAIRS]
    covered = (edges.standardized_lower <= truth) & (truth <= edges.standardized_upper)
    return covered.groupby(np.sum(np.array(PAIRS) < following, axis=0)).mean()


def clustered_rows(study: Study) -> Table:
    for name, following in {"40 clusters": SIZE, "40 clusters, followed by half": SIZE // 2}.items():
        classes = pd.DataFrame(study.repeat(_covered_by_class, repeat(following), 20))
        by_class = ", ".join(percent(classes[own]) for own in classes)
        yield _row(study, name, partial(_clustered, following)) | {"Covered, by clustered ends, %": by_class}
