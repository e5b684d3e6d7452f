"""A table as the model sees it: typed variables, their coded values, and how the rows were sampled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgewise.data.variable import Array, Category, Variable

__all__ = ["Category", "Table", "Variable"]

NEVER_VARY, SHAPE = 1, 2  # the kinds of blind spot


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that passed the audit. The network's variables come first, in the data's own order, and then covariates."""

    variables: tuple[Variable, ...]
    values: Array  # rows × variables: steps or values, NaN where missing; no rows if left out
    rows: int  # rows used
    rows_given: int
    positions: NDArray[np.int64]  # of each row of `values` among the rows given, from 0
    correlation: Array | None = None  # stands in for `values` when only a matrix was given
    notes: tuple[str, ...] = ()  # what was assumed or done on the way in, a sentence each
    weights: Array | None = None  # the rows' sampling weights, which average 1
    clusters: NDArray[np.int64] | None = None  # each row's, numbered
    strata: NDArray[np.int64] | None = None
    design: str = ""  # those three in words, as in "weighted by 'wt', in 40 clusters ('school')"
    warnings: tuple[str, ...] = ()  # signs that the rows are not independent
    # By pair of the network, from the study of misfit before sampling:
    leftovers: Array | None = None  # its design effect, over the dispersion that the likelihood allows for
    blind_spots: NDArray[np.int8] | None = None  # why a weight of zero would not show independence; 0 if it would

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @cached_property
    def nodes(self) -> tuple[Variable, ...]:
        """The variables of the network."""
        return tuple(variable for variable in self.variables if variable.role == "node")

    @property
    def covariates(self) -> list[str]:
        return [variable.name for variable in self.variables if variable.role == "covariate"]

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @cached_property
    def order(self) -> NDArray[np.int64]:
        """The columns in the model's order, which has the discrete ones first."""
        return np.argsort([not variable.discrete for variable in self.variables], kind="stable")

    @cached_property
    def spans(self) -> list[slice]:
        """By column, where its scores lie among those of a row."""
        ends = np.cumsum([0, *(self.variables[column].width for column in self.order)]).tolist()
        return [slice(ends[place], ends[place + 1]) for place in np.argsort(self.order)]

    def scores(self) -> Array:
        """What the model computes with, in its order."""
        scores = np.empty((len(self.values), sum(variable.width for variable in self.variables)), order="F")
        for variable, span, values in zip(self.variables, self.spans, self.values.T, strict=True):
            scores[:, span] = variable.to_scores(values)
        return scores

    def to_values(self, scores: Array) -> Array:
        """The inverse of `scores`, for any rows."""
        return np.column_stack(
            [v.to_values(scores[:, span]) for v, span in zip(self.variables, self.spans, strict=True)]
        )

    def holding(self, values: Array) -> Table:
        """Other rows of the same variables, each of weight 1."""
        return Table(self.variables, values, len(values), len(values), np.arange(len(values)))

    def typical(self, most: int) -> Array:
        """Up to `most` rows that stand for the population, always the same ones.

        They are drawn at random, since every k-th row could be one wave of a panel.
        """
        rng, count = np.random.default_rng(0), len(self.values)
        if self.weights is not None and count:
            points = (np.arange(min(count, most)) + 0.5) / min(count, most)
            shuffled = rng.permutation(count)
            return self.values[shuffled[np.searchsorted(np.cumsum(self.weights[shuffled]) / count, points)]]
        return self.values if count <= most else self.values[rng.choice(count, most, replace=False)]

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> Table:
        values, weights = self.values[rows], None if self.weights is None else self.weights[rows]
        if weights is not None and len(weights):
            weights = weights / weights.mean()
        clusters, strata = (None if codes is None else codes[rows] for codes in (self.clusters, self.strata))
        return replace(
            self,
            values=values,
            rows=len(values),
            positions=self.positions[rows],
            weights=weights,
            clusters=clusters,
            strata=strata,
        )
