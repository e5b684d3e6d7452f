"""A table as the model sees it: typed variables and their coded values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Category = str | int | float | bool


@dataclass(frozen=True)
class Variable:
    """One column. A discrete value is coded as its step: its position in `categories`."""

    name: str
    kind: Literal["ordinal", "blume-capel", "continuous"]
    categories: tuple[Category, ...] = ()  # the user's own values, one per step, those nobody chose included
    baseline: int = 0  # the step that Blume-Capel thresholds are measured from
    center: float = 0.0  # mean and SD (n − 1) of the steps or of the values, unless the user fixed them
    scale: float = 1.0
    label: str = ""

    @property
    def discrete(self) -> bool:
        return self.kind != "continuous"

    @property
    def type_name(self) -> str:
        return "binary" if self.kind == "ordinal" and len(self.categories) == 2 else self.kind

    @property
    def unit(self) -> float:
        """The coded length of one unit of score: a step, or a continuous variable's scale."""
        return 1.0 if self.discrete else self.scale


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that passed the audit, with the columns in the data's own order."""

    variables: tuple[Variable, ...]
    values: NDArray[np.float64]  # rows × variables: steps or values, NaN where missing; no rows if left out
    rows: int  # rows used
    rows_given: int
    positions: NDArray[np.int64]  # of each row of `values` among the rows given, from 0
    correlation: NDArray[np.float64] | None = None  # stands in for `values` when only a matrix was given
    notes: tuple[str, ...] = ()  # what was assumed or done on the way in, a sentence each

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    def scores(self) -> NDArray[np.float64]:
        """The values centred, and the continuous ones scaled: the units that the model computes in."""
        return (self.values - [v.center for v in self.variables]) / [v.unit for v in self.variables]
