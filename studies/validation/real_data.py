"""Real tables as populations: do intervals from samples of their rows hold the whole table's weights?"""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import Study, Table, figure, percent
from tests.oracles.bridge import QUIETLY

NHANES = ["Age", "Poverty", "BMI", "BPSysAve", "DirectChol", "TotChol", "DaysPhysHlthBad", "DaysMentHlthBad"]
# The columns, and the rows of a sample.
POPULATIONS: dict[str, tuple[Any, int]] = {
    "schools": (slice(2, 11), 500),
    "sachs": (slice(0, 11), 500),
    "nhanes": ([*NHANES, "SleepHrsNight", "AlcoholYear"], 700),
    "wine": (slice(0, 13), 178),
    "boredom": (slice(0, 5), 500),
    "wenchuan": (slice(0, 6), 350),
    "bfi": (slice(15, 20), 700),
}
SAMPLES = {"auto": 80, "full": 20, "pseudo": 20}  # by likelihood
EVERY_EDGE = {"graph": "full", "chains": 1, **QUIETLY}


def declared_types(population: ew.Fit) -> dict[str, Any]:
    """So that a sample which lacks a rare category keeps the population's steps."""
    return {v.name: ew.Ordinal(v.categories) if v.discrete else "continuous" for v in population.posterior.variables}


def covered(truth: pd.DataFrame, sample: pd.DataFrame, seed: int, **options: Any) -> dict[str, float]:
    fitted = ew.fit(sample, draws=500, seed=seed, **EVERY_EDGE, **options)
    edges, weights = fitted.edges(), truth.weight
    return {"covered": np.mean((edges.lower <= weights) & (weights <= edges.upper)), "dispersion": fitted.dispersion}


def resampled_tables(study: Study) -> Table:
    for name in study.cases.among(*POPULATIONS):
        columns, rows = POPULATIONS[name]
        data = study.read(name)
        data = data[columns] if isinstance(columns, list) else data.iloc[:, columns]
        population = ew.fit(data, draws=2000, seed=0, cluster=False, **EVERY_EDGE)
        options = {"types": declared_types(population), "cluster": False}
        row: dict[str, object] = {"Population": f"{name}, {data.shape[1]} columns", "Rows": rows}
        for label, likelihood in {"Default": "auto", "`full`": "full", "`pseudo`": "pseudo"}.items():
            if likelihood == "pseudo" and population.posterior.layout.discrete < 2:
                row[f"{label}, %"] = "as `full`"
                continue
            task = partial(covered, population.edges(), likelihood=likelihood, **options)
            samples = (data.sample(rows, replace=True, random_state=seed) for seed in count())
            results = pd.DataFrame(study.repeat(task, samples, SAMPLES[likelihood]))
            if likelihood == "auto":
                row |= {"Dispersion": figure(results.dispersion, 2)}
            row[f"{label}, %"] = percent(results.covered)
        yield row


def _unequal_chances(schools: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Large schools, and those that do better than their intake suggests, are drawn more often."""
    ranks = schools[["enroll", "api00", "meals"]].rank(pct=True).fillna(0.5)
    chances = np.exp(1.2 * ranks.enroll + 2 * (ranks.api00 + ranks.meals - 1))
    for seed in count():
        yield schools.assign(weight=1 / chances).sample(800, replace=True, weights=chances, random_state=seed)


def _districts(schools: pd.DataFrame, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """150 districts, with chances in proportion to the root of their size, and up to 10 schools in each."""
    districts = [own for _, own in schools.groupby("dnum")]
    chances = np.sqrt([len(own) for own in districts])
    while True:
        drawn = rng.choice(len(districts), 150, p=chances / chances.sum())
        parts = [districts[d].sample(min(len(districts[d]), 10), random_state=rng) for d in drawn]
        yield pd.concat(
            part.assign(dnum=number, weight=len(districts[d]) / len(part) / chances[d])
            for number, (d, part) in enumerate(zip(drawn, parts, strict=True))
        )


def survey_samples(study: Study) -> Table:
    for name in study.cases.among("schools"):
        schools = study.read(name).drop(columns="stype")
        columns = list(schools.columns.drop("dnum"))
        truth = ew.fit(schools[columns], draws=2000, seed=0, cluster=False, **EVERY_EDGE).edges()
        for label, samples, design in [
            ("unequal chances", partial(_unequal_chances, schools), {"sample_weight": "weight"}),
            (
                "by district",
                partial(_districts, schools, np.random.default_rng(0)),
                {"sample_weight": "weight", "cluster": "dnum"},
            ),
        ]:
            task = partial(covered, truth, columns=columns, types="continuous")
            stated = pd.DataFrame(study.repeat(partial(task, **design), samples(), 100))
            ignored = pd.DataFrame(study.repeat(partial(task, cluster=False), samples(), 30))
            yield {
                "Sample of schools": label,
                "Samples": len(stated),
                "Dispersion": figure(stated.dispersion, 2),
                "Covered, %": percent(stated.covered),
                "With the design ignored, %": percent(ignored.covered),
            }


def recoded_tables(study: Study) -> Table:
    """What should change no verdict, and what should leave no edge."""
    for name in study.cases.among("sachs"):
        raw, logged = (
            ew.fit(own, seed=1, cluster=False).edges() for own in (study.read(name), np.log(study.read(name)))
        )
        yield {"Data": "sachs, raw and logged", "Result": "the same table" if raw.equals(logged) else "tables differ"}
    for name in study.cases.among("gut"):
        gut, found = study.read(name), []
        for seed in range(3):
            shuffled = pd.DataFrame(np.random.default_rng(seed).permuted(gut.to_numpy(), axis=0), columns=gut.columns)
            found.append(int(ew.fit(shuffled, types="continuous", seed=seed).edges().verdict.eq("present").sum()))
        yield {"Data": "gut, each column shuffled, three times", "Result": f"{found} edges"}
    wine = study.read("wine")
    mistyped = wine.assign(flavanoids=wine.flavanoids.mask(wine.index == 0, 306))
    before, after = (ew.fit(own, seed=1, draws=10_000).edges() for own in (wine, mistyped))
    moved = before.verdict != after.verdict
    factors = np.exp([before.log_bayes_factor[moved], after.log_bayes_factor[moved]]).T
    changes = "; ".join(f"{old:.2g} to {new:.2g}" for old, new in factors)
    yield {"Data": "wine, 3.06 typed as 306", "Result": f"{moved.sum()} verdicts move. Their Bayes factors: {changes}"}
