"""The scores that the discrete variables' categories stand for, and a variable's conditional given the rest."""

import numpy as np

from edgewise.data.table import Table
from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Scores, Struct, Vector
from edgewise.kernels.vector import softmax
from edgewise.model.layout import Layout


class Coding(Struct):
    """By score. A variable's scores run from `head` to `stop`, and its head alone tells its category."""

    categories: Indices  # 1 for a score that is not a head
    head: Indices
    stop: Indices
    levels: Matrix  # by category, each exact in float32

    @property
    def heads(self) -> Indices:
        return np.flatnonzero(self.head == np.arange(len(self.head)))

    def scores_of(self, codes: IndexMatrix) -> Scores:
        """From categories, variables × states, to scores × states."""
        by_score = codes.repeat(self.stop[self.heads] - self.heads, axis=0)
        return np.take_along_axis(self.levels, by_score, axis=1).astype(np.float32)

    def codes_of(self, scores: Scores | Matrix) -> IndexMatrix:
        """The inverse of `scores_of`."""
        codes = np.zeros((len(self.heads), scores.shape[1]), np.int64)
        for own, s in zip(codes, self.heads, strict=True):
            ranked = np.argsort(levels := self.levels[s, : self.categories[s]])
            own[:] = ranked[np.searchsorted((levels[ranked[1:]] + levels[ranked[:-1]]) / 2, scores[s])]
        return codes

    def furthest(self, directions: Matrix) -> Scores:
        """For each column of `directions`, the state that lies furthest that way."""
        spans = [slice(head, self.stop[head]) for head in self.heads]
        reach = [self.levels[span, : self.categories[span.start]].T @ directions[span] for span in spans]
        return self.scores_of(np.array([own.argmax(axis=0) for own in reach]))

    def every_state(self) -> IndexMatrix:
        return np.indices(self.categories[self.heads].tolist()).reshape(len(self.heads), -1)


def make_coding(table: Table, layout: Layout) -> Coding:
    levels = np.zeros((layout.p, layout.categories.max(initial=1)))
    for variable, span in zip(table.variables, table.spans, strict=True):
        if variable.discrete:
            # On this grid, ordered scores stay exactly one step apart.
            own = variable.levels if variable.nominal else np.round(variable.levels * 2**16) / 2**16
            levels[span, : own.shape[1]] = own.astype(np.float32)
    owners = layout.variable[: layout.p]
    return Coding(
        categories=layout.categories,
        head=layout.first_score[owners],
        stop=layout.first_score[owners + 1],
        levels=levels,
    )


@inline
def is_ordered(coding: Coding, s: int) -> bool:
    return coding.stop[s] - coding.head[s] == 1


@kernel
def category_of(coding: Coding, head: int, score: float) -> int:
    for c in range(1, coding.categories[head]):
        if coding.levels[head, c] == score:
            return c
    return 0


@kernel
def conditional_shares(coding: Coding, head: int, thresholds: Vector, rests: Vector, shares: Vector) -> None:
    """Fill in a variable's probabilities. `rests` has, by score, its coefficient in the log density given the rest."""
    for c in range(len(shares)):
        shares[c] = thresholds[c]
        for s in range(head, coding.stop[head]):
            shares[c] += coding.levels[s, c] * rests[s]
    softmax(shares)


@kernel
def conditional_shares_by_row(coding: Coding, head: int, thresholds: Vector, rests: Matrix, shares: Matrix) -> None:
    for row in range(len(shares)):
        conditional_shares(coding, head, thresholds, rests[row], shares[row])
