"""Whether the model describes the data: calibration, and margins and correlations against simulated data sets."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import stdtrit

from edgewise.data.wording import counted, joined, printable
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.threads import one_blas_thread
from edgewise.results.budget import FEWEST_DRAWS, MOST_ROWS, affordable_draws, require_rows
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.calibration import Calibration
from edgewise.results.predictive.completion import Completer
from edgewise.results.predictive.generation import MOST_SWEEPS, RowSource
from edgewise.results.predictive.margins import SHAPE, Margins
from edgewise.sampling.normaliser.field_gibbs import LANES
from edgewise.sampling.run.draws import pair_weights

REPLICATES = 100
MOST_SCORED, SCORED_CELLS = 20, 2e6  # draws whose calibration is scored, and their cells in all
FALSE_ALARM = 0.02  # the chance of any flag in one table, were the model right
UPDATES = 1.5e8  # of one discrete cell each, over all replicates: a few seconds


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
        margins = margins.sort_values("statistic", key=lambda names: ~names.isin(SHAPE), kind="stable")
        shapes = [
            f"{m.variable} ({m.statistic}: {_versus(m)})" for m in margins.drop_duplicates("variable").itertuples()
        ]
        ties = [f"{pair.source} – {pair.target} ({_versus(pair)})" for pair in pairs.itertuples()]
        cases = (
            ("The model misses the distribution of", "variable", shapes),
            ("The model misses the correlation of", "pair", ties),
            ("Predictions are miscalibrated for", "variable", list(calibration.variable.unique())),
        )
        return [f"{start} {counted(len(named), noun)}: {joined(named, 5)}." for start, noun, named in cases if named]

    def __repr__(self) -> str:
        heading = f"Model check of {self.rows:,} rows against {self.replicates} simulated data sets."
        return "\n".join([heading, *map(printable, self.findings or ["No misfit was found."])])


@one_blas_thread()
def check(posterior: Posterior, replicates: int | None, rng: Generator) -> Check:
    """Gaps are filled under each draw, so that observed and simulated rows are alike if the model is right."""
    require_rows(posterior, "A model check")
    values = posterior.table.typical(MOST_ROWS)
    rows, pairs = len(values), posterior.pairs
    count, most_sweeps = (replicates, MOST_SWEEPS) if replicates else _plan(posterior, rows, rng)
    count, completer, sums = (
        len(posterior.spread(count)),
        Completer(posterior, values, rng, ties=True),
        np.zeros((3, 1)),
    )
    margins, calibration = (
        Margins(posterior.table, completer.draw(posterior.mean_network)),
        Calibration(posterior, values),
    )
    scored_every = math.ceil(count / np.clip(SCORED_CELLS / values.size, 2, MOST_SCORED))
    for draw, network in enumerate(posterior.networks(count)):
        completed = completer.draw(network)
        if draw % scored_every == 0:
            calibration.add(network, completed)
        if draw == 0 or len(completer.changing):
            observed = _statistics(posterior, margins, completed)
        gaps = (
            _statistics(posterior, margins, RowSource(posterior.coding, network, rng, most_sweeps).draw(rows))
            - observed
        )
        sums = sums + np.array([observed, gaps, gaps**2])
    observed, gaps, squares = sums / count
    sds = np.sqrt(np.maximum(squares - gaps**2, 0) * (count + 1) / max(count - 1, 1) + 1 / rows**2)
    compared = pd.DataFrame({"observed": observed, "expected": observed + gaps, "sd": sds})

    names, cut = pd.array(posterior.names, dtype="str"), len(compared) - len(pairs)
    ends = pd.DataFrame({"source": names.take(pairs.source), "target": names.take(pairs.target)})
    widening = math.sqrt(_design_effect(posterior, rows))
    return Check(
        calibration=_flag(calibration.table(posterior.names), math.inf, widening),
        margins=_flag(margins.label(compared[:cut]), count - 1, widening),
        correlations=_flag(ends.join(compared[cut:].reset_index(drop=True)), count - 1, widening),
        rows=rows,
        replicates=count,
    )


def _design_effect(posterior: Posterior, rows: int) -> float:
    """Weighted or clustered rows vary more than the simulated ones, which is no misfit. A part of them, less so."""
    table = posterior.table
    return 1 + (posterior.spec.dispersion - 1) * rows / table.rows if table.design else 1.0


def _plan(posterior: Posterior, rows: int, rng: Generator) -> tuple[int, int]:
    """How many replicates there is time for, and the most sweeps that one may take."""
    updates = max(posterior.spec.layout.p, 1) * (rows + 2 * LANES)
    most_sweeps = int(np.clip(20 * UPDATES / FEWEST_DRAWS / updates, 200, MOST_SWEEPS))
    sweeps = RowSource(posterior.coding, posterior.mean_network, rng, most_sweeps // 4).sweeps
    most = np.clip(UPDATES / updates / max(sweeps, 1), FEWEST_DRAWS, REPLICATES)
    return affordable_draws(posterior, 3 * rows, int(most)), most_sweeps


def _statistics(posterior: Posterior, margins: Margins, scores: Matrix) -> Vector:
    """The margins' measures, and then each pair's correlation: with a nominal variable, its multiple correlation."""
    layout, pairs, gated = posterior.layout, posterior.pairs, slice(posterior.layout.first_gated, None)
    standard = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-12)
    of_scores = (standard.T @ standard)[layout.first[gated], layout.second[gated]] / len(scores)
    correlations = pair_weights(of_scores, layout, np.ones(1), slice(None)) * np.sqrt(layout.lengths)
    return np.append(margins.measure(scores), correlations[pairs.place])


def _versus(row: Any) -> str:
    return f"{row.observed:z.2f}, expected {row.expected:z.2f}"


def _flag(table: pd.DataFrame, freedom: float, widening: float) -> pd.DataFrame:
    table = table.assign(sd=table.sd * widening)
    z = (table.observed - table.expected) / table.sd
    return table.assign(z=z, flagged=z.abs() > -stdtrit(freedom, FALSE_ALARM / 2 / max(len(table), 1)))
