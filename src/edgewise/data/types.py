"""The types that a user can give a column. What a type leaves open is learned from the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edgewise.errors import DataError, unknown


@dataclass(frozen=True)
class Ordinal:
    """Ordered categories with a free threshold each. Listed `categories` are one step apart, lowest first."""

    categories: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        _freeze_categories(self)


@dataclass(frozen=True)
class Binary(Ordinal):
    """An ordinal variable that must have two categories: what the name "binary" stands for."""


@dataclass(frozen=True)
class Nominal:
    """Categories in no order, such as regions. `categories` lists them, if some may be missing from the data.

    >>> ew.fit(data, types={"region": ew.Nominal(["north", "east", "south"])})  # or just "nominal"
    """

    categories: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        _freeze_categories(self)


@dataclass(frozen=True)
class BlumeCapel:
    """Ordered categories whose thresholds are quadratic around `baseline`, one of the column's own values."""

    baseline: Any
    categories: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        _freeze_categories(self)


@dataclass(frozen=True)
class Continuous:
    """Numbers of any shape, of which only the order counts.

    With `transform=False` they are taken as they are, to be Normal given the rest. So too with `center` or `scale`,
    which stand in for the sample's mean and SD.

    >>> ew.fit(data, types={"dose": ew.Continuous(transform=False)})
    """

    center: float | None = None
    scale: float | None = None
    transform: bool = True

    def __post_init__(self) -> None:
        try:
            sound = math.isfinite(self.center or 0) and (self.scale is None or 0 < self.scale < math.inf)
        except TypeError:
            sound = False
        if not sound:
            raise DataError(f"{self} needs a finite number as its center and a positive one as its scale.")


VariableType = Ordinal | BlumeCapel | Nominal | Continuous


def as_type(given: object) -> VariableType:
    """The type that a name stands for, or the type itself."""
    if isinstance(given, VariableType):
        return given
    named: dict[str, VariableType] = {
        "ordinal": Ordinal(),
        "binary": Binary(),
        "nominal": Nominal(),
        "continuous": Continuous(),
    }
    name = str(given).strip().lower()
    if name in named:
        return named[name]
    if name.startswith("blume"):
        raise DataError("A Blume-Capel variable needs a baseline: pass BlumeCapel(baseline=4) or --baseline NAME=4.")
    raise DataError(unknown("type", given, [*named, "blume-capel"]))


def is_fixed(kind: VariableType | None) -> bool:
    """Whether the type says all that is needed to code a column, however little its values vary."""
    if isinstance(kind, Continuous):
        return kind.center is not None and kind.scale is not None
    return kind is not None and kind.categories is not None


def _freeze_categories(kind: Ordinal | BlumeCapel | Nominal) -> None:
    if kind.categories is None:
        return
    if isinstance(kind.categories, str | set | frozenset) or not hasattr(kind.categories, "__len__"):
        raise DataError(f"The categories must be a list, lowest first, not {kind.categories!r}.")
    object.__setattr__(kind, "categories", tuple(kind.categories))
