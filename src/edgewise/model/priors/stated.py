"""The priors as users state them. docs/model.md defines each."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from edgewise.errors import DataError


class _Positive:
    """A prior whose every parameter is a positive number."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is None and name in ("eta", "rate"):
                continue
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise DataError(f"{type(self).__name__}: {name} must be a positive number, not {value!r}.")
        if None not in (vars(self).get("eta"), vars(self).get("rate")):
            raise DataError(f"{type(self).__name__}: give eta or rate, not both.")


@dataclass(frozen=True)
class Normal(_Positive):
    scale: float = 1.0


@dataclass(frozen=True)
class Cauchy(_Positive):
    scale: float = 1.0


@dataclass(frozen=True)
class BetaPrime(_Positive):
    """The law of t where exp(t) is beta-prime: log density a·t − (a + b) log(1 + eᵗ) − log B(a, b)."""

    a: float = 0.5
    b: float = 0.5

    @property
    def scale(self) -> float:
        return 1.0


@dataclass(frozen=True)
class Dirichlet(_Positive):
    """A symmetric Dirichlet on softmax(thresholds), the same whichever end of the scale comes first."""

    a: float = 0.5


@dataclass(frozen=True)
class Gamma(_Positive):
    """Half of each precision diagonal is Gamma(shape, rate). The rate is eta (default 1) over the slab's scale."""

    shape: float = 1.0
    eta: float | None = None
    rate: float | None = None


@dataclass(frozen=True)
class Exponential(_Positive):
    """`Gamma` with shape 1."""

    eta: float | None = None
    rate: float | None = None

    @property
    def shape(self) -> float:
        return 1.0


@dataclass(frozen=True)
class Bernoulli:
    """Independent edges, with one probability or a data frame of them labelled by variable on both axes."""

    probability: Any = 0.5

    def __post_init__(self) -> None:
        given = self.probability
        if not (hasattr(given, "columns") or (isinstance(given, Real) and 0 <= float(given) <= 1)):
            raise DataError("Bernoulli takes a probability from 0 to 1, or a data frame of them labelled by variable.")


@dataclass(frozen=True)
class BetaBernoulli(_Positive):
    """Edges share one probability, which is learned under a Beta(a, b) prior."""

    a: float = 1.0
    b: float = 1.0


@dataclass(frozen=True)
class StochasticBlock(_Positive):
    """Variables fall into 1 + Poisson(rate) blocks, and each pair of blocks has its own edge probability."""

    within_a: float = 1.0
    within_b: float = 1.0
    between_a: float = 1.0
    between_b: float = 1.0
    concentration: float = 1.0
    rate: float = 1.0


@dataclass(frozen=True)
class FixedCount:
    """Every graph with exactly k edges is equally likely."""

    k: int

    def __post_init__(self) -> None:
        if not isinstance(self.k, Integral) or self.k < 0:
            raise DataError(f"FixedCount takes a whole number of edges, not {self.k!r}.")


DEFAULT_EDGES = Bernoulli(0.5)  # known by its identity: with very few rows it gives way, and a stated one does not
Slab = Normal | Cauchy | BetaPrime
EdgePrior = Bernoulli | BetaBernoulli | StochasticBlock | FixedCount


@dataclass(frozen=True)
class Priors:
    weights: Slab = Normal(1.0)
    thresholds: Dirichlet | BetaPrime | Normal = Dirichlet(0.5)
    means: Normal | Cauchy | BetaPrime = Normal(1.0)
    diagonal: Exponential | Gamma = Exponential(eta=1.0)
    tilt: float | None = None  # None: half the log of the number of continuous variables
    edges: EdgePrior = DEFAULT_EDGES
    hierarchical: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.edges, EdgePrior):
            object.__setattr__(self, "edges", Bernoulli(self.edges))
        for field in fields(self):
            value, allowed = getattr(self, field.name), getattr(field.type, "__args__", (field.type,))
            if field.name != "tilt" and not isinstance(value, allowed):  # type: ignore[arg-type]
                choices = " or ".join(kind.__name__ for kind in allowed)  # type: ignore[union-attr]
                raise DataError(f"Priors: {field.name} must be {choices}, not {value!r}.")
        if self.tilt is not None and not (isinstance(self.tilt, Real) and 0 <= self.tilt < math.inf):
            raise DataError(f"Priors: tilt must be a number of at least 0, not {self.tilt!r}.")

    @property
    def diagonal_rate(self) -> float:
        return self.diagonal.rate or (self.diagonal.eta or 1.0) / self.weights.scale

    def tilt_for(self, continuous: int) -> float:
        return 0.5 * math.log(max(continuous, 1)) if self.tilt is None else self.tilt
