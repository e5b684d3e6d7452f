"""The statistics of each variable's own distribution that a model check compares."""

from itertools import pairwise

import numpy as np
import pandas as pd

from edgewise.data.table import Table, Variable
from edgewise.kernels.structs import Matrix, Vector
from edgewise.results.predictive.calibration import between_values

SHAPE = ("mean", "sd", "skewness", "tail weight")
BIN_ENDS = np.linspace(-2, 2, 9)  # in SDs from the mean


class Margins:
    """For a discrete variable, its categories' shares. For a continuous one, its `SHAPE` and a histogram."""

    def __init__(self, table: Table, scores: Matrix) -> None:
        self.variables, self.spans = table.nodes, table.spans[: len(table.nodes)]
        self.cuts = [_cuts(v, own) for v, own in zip(self.variables, self._by_variable(scores).T, strict=True)]

    def _by_variable(self, scores: Matrix) -> Matrix:
        """Steps, and the scores of continuous variables."""
        columns = zip(self.variables, self.spans, strict=True)
        return np.column_stack([v.to_values(scores[:, span]) if v.discrete else scores[:, span] for v, span in columns])

    def measure(self, scores: Matrix) -> Vector:
        scores = self._by_variable(scores)
        means, sds = scores.mean(axis=0), scores.std(axis=0) + 1e-12
        standard = (scores - means) / sds
        tails = 1 / (np.abs(standard).mean(axis=0) + 1e-12)  # √(π / 2) for a Normal, and steadier than kurtosis
        shapes = np.column_stack([means, sds, (standard * standard * standard).mean(axis=0), tails])
        parts: list[Vector] = []
        for variable, cuts, own, shape in zip(self.variables, self.cuts, scores.T, shapes, strict=True):
            shares = np.bincount(np.searchsorted(cuts, own), minlength=len(cuts) + 1) / len(own)
            parts += [shares] if variable.discrete else [shape, shares]
        return np.concatenate(parts)

    def label(self, compared: pd.DataFrame) -> pd.DataFrame:
        """Name the rows of a table of measures, and put means and SDs in the data's units."""
        rows = [
            (v.name, statistic, v.scale if statistic in SHAPE[:2] else 1, v.center if statistic == "mean" else 0)
            for v, cuts in zip(self.variables, self.cuts, strict=True)
            for statistic in _statistics(v, cuts)
        ]
        table = pd.DataFrame(rows, columns=["variable", "statistic", "unit", "origin"])
        compared = compared.mul(table.pop("unit"), axis=0)
        compared[["observed", "expected"]] += table.pop("origin").to_numpy()[:, None]
        return table.join(compared)


def _cuts(variable: Variable, scores: Vector) -> Vector:
    if variable.discrete:
        return np.arange(0.5, len(variable.categories) - 1, dtype=np.float64)
    cuts = between_values(scores, scores.mean() + scores.std() * BIN_ENDS)
    if variable.margin is None:
        return cuts
    borders = variable.margin.cuts[1:-1]  # a bin holds whole blocks of ties
    return np.unique(borders[np.minimum(np.searchsorted(borders, cuts), len(borders) - 1)])


def _statistics(variable: Variable, cuts: Vector) -> list[str]:
    if variable.discrete:
        return [f"share of {category}" for category in variable.categories]
    decimals = max(1 - int(np.floor(np.log10(variable.scale))), 0)
    ends = [f"{value:z.{decimals}f}" for value in variable.to_values(cuts[:, None])]
    bins = [f"below {ends[0]}", *(f"from {low} to {high}" for low, high in pairwise(ends)), f"above {ends[-1]}"]
    return [*SHAPE, *(f"share {span}" for span in bins)]
