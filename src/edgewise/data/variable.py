"""One column as the model sees it, with its map from values to scores and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Category = str | int | float | bool
Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Margin:
    """An increasing map from a continuous column's values to the model's Normal scores."""

    values: Array  # the distinct ones, ascending
    scores: Array  # the mean score of each
    cuts: Array  # the scores at which one value gives way to the next, between −∞ and ∞
    redrawn: NDArray[np.bool_]  # the values that so many rows share that their scores are redrawn between their cuts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Margin) and all(
            map(np.array_equal, vars(self).values(), vars(other).values(), strict=True)
        )

    def __hash__(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Variable:
    """A discrete value is coded as its step: its position in `categories`."""

    name: str
    kind: Literal["ordinal", "blume-capel", "nominal", "continuous"]
    categories: tuple[Category, ...] = ()  # the user's own values, one per step, those nobody chose included
    baseline: int = 0  # the step that Blume-Capel thresholds are measured from
    center: float = 0.0  # mean and SD (n − 1) of the steps or of the values, unless the user fixed them
    scale: float = 1.0
    label: str = ""
    value_labels: tuple[tuple[float, str], ...] = ()  # codes and their words, from a statistics program's file
    missing_codes: tuple[float | str, ...] = ()  # that stood for no answer, and so will in new rows
    shares: tuple[float, ...] = ()  # of a nominal variable's categories, the commonest first
    ranked: bool = False  # whether only the order of a continuous column's values is to count
    margin: Margin | None = None  # of a continuous variable that is transformed
    # A covariate is held fixed, and so is each curve: a further function of the continuous covariate before it.
    role: Literal["node", "covariate", "curve"] = "node"

    @property
    def discrete(self) -> bool:
        return self.kind != "continuous"

    @property
    def nominal(self) -> bool:
        return self.kind == "nominal"

    @property
    def type_name(self) -> str:
        return "binary" if self.kind == "ordinal" and len(self.categories) == 2 else self.kind

    @property
    def unit(self) -> float:
        """The coded length of one unit of score: a step, or a continuous variable's scale."""
        return 1.0 if self.discrete else self.scale

    @property
    def width(self) -> int:
        """How many scores it has."""
        return len(self.categories) - 1 if self.nominal else 1

    @cached_property
    def levels(self) -> Array:
        """Scores × categories, centred on the data's mean."""
        if not self.nominal:
            return np.subtract(np.arange(len(self.categories))[None], self.center)
        return self.contrasts - (self.contrasts @ self.shares)[:, None]

    @cached_property
    def contrasts(self) -> Array:
        """A nominal variable's `levels` before they are centred: each sums to zero over the categories."""
        return _contrasts(np.array(self.shares))

    @property
    def threshold_basis(self) -> Array:
        """Coefficients × categories: what each coefficient adds to each threshold."""
        if self.kind == "blume-capel":
            return (np.arange(len(self.categories), dtype=float) - self.baseline) ** [[1], [2]]
        return np.eye(len(self.categories))[1:]

    def to_scores(self, values: Array) -> Array:
        """Rows × scores, NaN where a value is missing."""
        if self.discrete:
            with_gap = np.vstack([self.levels.T, np.full(self.width, np.nan)])
            return with_gap[np.nan_to_num(values, nan=-1).astype(np.int64)]
        if self.margin is None:
            return ((values - self.center) / self.scale)[:, None]
        return np.interp(values, self.margin.values, self.margin.scores)[:, None]

    def to_values(self, scores: Array) -> Array:
        """From scores along the last axis. Through a margin, they are values that the column holds."""
        if self.nominal:
            return np.argmax(scores @ self.levels - 0.5 * (self.levels**2).sum(axis=0), axis=-1).astype(float)
        if self.discrete:
            return np.rint(scores[..., 0] + self.center)
        if self.margin is None:
            return self.center + self.scale * scores[..., 0]
        return self.margin.values[np.searchsorted(self.margin.cuts[1:-1], scores[..., 0])]


def _contrasts(shares: Array) -> Array:
    """Orthogonal contrasts under which any two categories lie one unit apart, as those of a binary variable do.

    All such sets give the same posterior under a Normal slab. This one has nearly uncorrelated scores, which sample
    best. Tilting the shares a little makes it unique, and gives each category a score of its own.
    """
    count = len(shares)
    tilted = shares + 0.01 * np.arange(count, 0, -1) / count**2
    covariance = np.diag(tilted) - np.outer(tilted, tilted) / tilted.sum()
    axes = np.linalg.eigh(covariance)[1].T[:0:-1]  # all but the constant, which has no variance
    largest = np.take_along_axis(axes, np.abs(axes + 1e-9).argmax(axis=1)[:, None], axis=1)
    return axes * np.sign(largest) / np.sqrt(2)
