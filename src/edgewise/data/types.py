"""The types that a user can give a column. What a type leaves open is learned from the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edgewise.errors import DataError, unknown


@dataclass(frozen=True)
class Ordinal:
    """Ordered categories with a free threshold each.

    Args:
        categories: Their values, lowest first and one step apart. By default those in the data.

    Example:
        >>> types = {"sleep": ew.Ordinal(["never", "sometimes", "often"])}  # for ew.fit(data, types=types)
    """

    categories: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        _freeze_categories(self)


@dataclass(frozen=True)
class Binary(Ordinal):
    """An ordinal variable that must have two categories: what the name "binary" stands for."""


@dataclass(frozen=True)
class Nominal:
    """Categories in no order, such as regions.

    Args:
        categories: All of them, if some may be missing from the data.

    Example:
        >>> types = {"region": ew.Nominal(["north", "east", "south"])}  # for ew.fit(data, types=types)
    """

    categories: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        _freeze_categories(self)


@dataclass(frozen=True)
class BlumeCapel:
    """Ordered categories whose thresholds are quadratic around a baseline.

    Args:
        baseline: One of the column's own values, such as the neutral answer.
        categories: As for `Ordinal`.

    Example:
        >>> types = {"selfLR": ew.BlumeCapel(baseline=4)}  # for ew.fit(data, types=types)
    """

    baseline: Any
    categories: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        _freeze_categories(self)


@dataclass(frozen=True)
class Continuous:
    """Numbers of any shape, of which only the order counts.

    Args:
        center, scale: Stand in for the sample's mean and SD. Giving either turns the transform off.
        transform: False takes the numbers as they are, to be Normal given the rest.

    Example:
        >>> types = {"dose": ew.Continuous(transform=False)}  # for ew.fit(data, types=types)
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
