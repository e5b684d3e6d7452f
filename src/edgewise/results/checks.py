"""Whether the model describes the data: calibration, and margins and correlations against simulated data sets."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import stdtrit

from edgewise.data.table import Variable
from edgewise.data.wording import counted, joined
from edgewise.kernels.structs import Matrix, Vector
from edgewise.results.budget import FEWEST_DRAWS, affordable_draws, require_rows, some_rows
from edgewise.results.calibration import calibration_table
from edgewise.results.completion import Completer
from edgewise.results.generation import MOST_SWEEPS, RowSource
from edgewise.results.posterior import Posterior
from edgewise.results.prediction import Predictive
from edgewise.results.summary import printable
from edgewise.sampling.field_gibbs import LANES

REPLICATES = 100
FALSE_ALARM = 0.02  # the chance of any flag in one table, were the model right
UPDATES = 1.5e8  # of one discrete cell each, over all replicates: a few seconds
SHAPE = ("mean", "sd", "skewness", "tail weight")


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """Each table has `observed`, what the model `expected` with its `sd`, their distance `z`, and `flagged`."""

    calibration: pd.DataFrame
    margins: pd.DataFrame
    correlations: pd.DataFrame
    rows: int  # that were checked
    replicates: int

    @property
    def findings(self) -> list[str]:
        """A sentence for each kind of misfit, naming the worst cases first. None, if the model fits."""
        calibration, margins, pairs = (
            table[table.flagged].sort_values("z", key=abs, ascending=False)
            for table in (self.calibration, self.margins, self.correlations)
        )
        cases = {
            "The model does not reproduce the distribution of {}": (
                "variable",
                [
                    f"{m.variable} ({m.statistic} {m.observed:.2f}, expected {m.expected:z.2f})"
                    for m in margins.drop_duplicates("variable").itertuples()
                ],
            ),
            "Predictions are miscalibrated for {}": ("variable", list(calibration.variable.unique())),
            "The model does not reproduce the correlation of {}": (
                "pair",
                [f"{p.source} – {p.target} ({p.observed:.2f}, expected {p.expected:z.2f})" for p in pairs.itertuples()],
            ),
        }
        return [
            f"{sentence.format(counted(len(named), noun))}: {joined(named, 5)}."
            for sentence, (noun, named) in cases.items()
            if named
        ]

    def __repr__(self) -> str:
        heading = f"Model check of {self.rows:,} rows against {self.replicates} simulated data sets."
        return "\n".join([heading, *map(printable, self.findings or ["No misfit was found."])])


def check(posterior: Posterior, replicates: int | None, rng: Generator) -> Check:
    """Gaps are filled under each draw, so that observed and simulated rows are alike if the model is right."""
    values = some_rows(require_rows(posterior, "A model check"))
    variables, rows, pairs = posterior.variables, len(values), posterior.pairs
    count, most_sweeps = (replicates, MOST_SWEEPS) if replicates else _plan(posterior, rows, rng)
    completer, predictive, sums = Completer(posterior, values, rng), Predictive(variables, rows), np.zeros((3, 1))
    for network in posterior.networks(count):
        scores = completer.draw(network)
        predictive.add(network, network.pulls(scores))
        if predictive.count == 1 or completer.incomplete.any():
            observed = _statistics(variables, scores)
        gaps = _statistics(variables, RowSource(network, rng, most_sweeps).draw(rows)) - observed
        sums = sums + np.array([observed, gaps, gaps**2])
    count = predictive.count
    observed, gaps, squares = sums / count
    sds = np.sqrt(np.maximum(squares - gaps**2, 0) * (count + 1) / max(count - 1, 1) + 1 / rows**2)
    compared = pd.DataFrame({"observed": observed, "expected": observed + gaps, "sd": sds})

    names, cut = pd.array(posterior.names, dtype="str"), len(compared) - len(pairs)
    ends = pd.DataFrame({"source": names.take(pairs.source), "target": names.take(pairs.target)})
    return Check(
        calibration=_flag(calibration_table(predictive, values), math.inf),
        margins=_flag(_name_margins(variables, compared[:cut]), count - 1),
        correlations=_flag(ends.join(compared[cut:].reset_index(drop=True)), count - 1),
        rows=rows,
        replicates=count,
    )


def _plan(posterior: Posterior, rows: int, rng: Generator) -> tuple[int, int]:
    """How many replicates there is time for, and the most sweeps that one may take."""
    updates = max(posterior.spec.layout.p, 1) * (rows + 2 * LANES)
    most_sweeps = int(np.clip(20 * UPDATES / FEWEST_DRAWS / updates, 200, MOST_SWEEPS))
    sweeps = RowSource(posterior.mean_network, rng, most_sweeps // 4).sweeps
    most = np.clip(UPDATES / updates / max(sweeps, 1), FEWEST_DRAWS, REPLICATES)
    return affordable_draws(posterior, 3 * rows, int(most)), most_sweeps


def _statistics(variables: tuple[Variable, ...], scores: Matrix) -> Vector:
    """Each variable's category shares or `SHAPE`, and then each pair's correlation."""
    means, sds = scores.mean(axis=0), scores.std(axis=0) + 1e-12
    standard = (scores - means) / sds
    tails = 1 / np.maximum(np.abs(standard).mean(axis=0), 1e-12)  # √(π / 2) for a Normal, and steadier than kurtosis
    shapes = np.column_stack([means, sds, (standard * standard * standard).mean(axis=0), tails])
    margins = [
        np.bincount(np.rint(own + v.center).astype(int), minlength=len(v.categories)) / len(own)
        if v.discrete
        else shape
        for v, own, shape in zip(variables, scores.T, shapes, strict=True)
    ]
    return np.concatenate([*margins, (standard.T @ standard)[np.triu_indices(len(variables), 1)] / len(scores)])


def _name_margins(variables: tuple[Variable, ...], compared: pd.DataFrame) -> pd.DataFrame:
    """Label the rows, and put means and SDs in the data's units."""
    rows = [
        (v.name, statistic, v.scale if statistic in SHAPE[:2] else 1, v.center if statistic == "mean" else 0)
        for v in variables
        for statistic in [f"share of {category}" for category in v.categories] or SHAPE
    ]
    table = pd.DataFrame(rows, columns=["variable", "statistic", "unit", "origin"])
    compared = compared.mul(table.pop("unit"), axis=0)
    compared[["observed", "expected"]] += table.pop("origin").to_numpy()[:, None]
    return table.join(compared)


def _flag(table: pd.DataFrame, freedom: float) -> pd.DataFrame:
    z = (table.observed - table.expected) / table.sd
    return table.assign(z=z, flagged=z.abs() > -stdtrit(freedom, FALSE_ALARM / 2 / max(len(table), 1)))
