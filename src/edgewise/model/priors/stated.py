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
    """A Normal law around 0: a slab, or a prior on thresholds or means.

    Args:
        scale: Its SD.

    Example:
        >>> ew.Priors(weights=ew.Normal(0.5))
    """

    scale: float = 1.0


@dataclass(frozen=True)
class Cauchy(_Positive):
    """A Cauchy law around 0: a slab with heavy tails, or a prior on means.

    Args:
        scale: Half of its mass lies within this of 0.

    Example:
        >>> ew.Priors(weights=ew.Cauchy(2.5))
    """

    scale: float = 1.0


@dataclass(frozen=True)
class BetaPrime(_Positive):
    """The law of t where exp(t) is beta-prime: log density a·t − (a + b) log(1 + eᵗ) − log B(a, b).

    Args:
        a, b: How fast the lower and the upper tail fall.

    Example:
        >>> ew.Priors(thresholds=ew.BetaPrime(0.5, 0.5))
    """

    a: float = 0.5
    b: float = 0.5

    @property
    def scale(self) -> float:
        return 1.0


@dataclass(frozen=True)
class Dirichlet(_Positive):
    """A symmetric Dirichlet on softmax(thresholds), the same whichever end of the scale comes first.

    Args:
        a: Acts like this many rows in each category.

    Example:
        >>> ew.Priors(thresholds=ew.Dirichlet(1))
    """

    a: float = 0.5


@dataclass(frozen=True)
class Gamma(_Positive):
    """A Gamma law for half of each diagonal entry of the precision matrix.

    Args:
        shape: Of that law.
        eta: The rate times the slab's scale. By default 1.
        rate: The rate itself, in place of `eta`.

    Example:
        >>> ew.Priors(diagonal=ew.Gamma(shape=2, eta=1))
    """

    shape: float = 1.0
    eta: float | None = None
    rate: float | None = None


@dataclass(frozen=True)
class Exponential(_Positive):
    """`Gamma` with shape 1.

    Args:
        eta: The rate times the slab's scale. By default 1.
        rate: The rate itself, in place of `eta`.

    Example:
        >>> ew.Priors(diagonal=ew.Exponential(rate=1))
    """

    eta: float | None = None
    rate: float | None = None

    @property
    def shape(self) -> float:
        return 1.0


@dataclass(frozen=True)
class Bernoulli:
    """Independent edges.

    Args:
        probability: Of each edge: one number, or a data frame labelled by variable on both axes. 0 and 1 force an edge
            out or in.

    Example:
        >>> ew.Priors(edges=ew.Bernoulli(0.2))
    """

    probability: Any = 0.5

    def __post_init__(self) -> None:
        given = self.probability
        if not (hasattr(given, "columns") or (isinstance(given, Real) and 0 <= float(given) <= 1)):
            raise DataError("Bernoulli takes a probability from 0 to 1, or a data frame of them labelled by variable.")


@dataclass(frozen=True)
class BetaBernoulli(_Positive):
    """Edges share one probability, which is learned under a Beta(a, b) prior.

    Args:
        a, b: Act like this many present and absent edges.

    Example:
        >>> ew.Priors(edges=ew.BetaBernoulli(1, 4))
    """

    a: float = 1.0
    b: float = 1.0


@dataclass(frozen=True)
class StochasticBlock(_Positive):
    """Variables fall into 1 + Poisson(rate) blocks, and each pair of blocks has its own edge probability.

    Args:
        within_a, within_b: The Beta prior on the edge probability inside a block.
        between_a, between_b: That between two blocks.
        concentration: Of the Dirichlet prior on the blocks' shares.
        rate: The expected number of blocks past the first.

    Example:
        >>> ew.Priors(edges=ew.StochasticBlock(within_a=4, between_b=4))
    """

    within_a: float = 1.0
    within_b: float = 1.0
    between_a: float = 1.0
    between_b: float = 1.0
    concentration: float = 1.0
    rate: float = 1.0


@dataclass(frozen=True)
class FixedCount:
    """Every graph with exactly k edges is equally likely.

    Args:
        k: The number of edges.

    Example:
        >>> ew.Priors(edges=ew.FixedCount(10))
    """

    k: int

    def __post_init__(self) -> None:
        if not isinstance(self.k, Integral) or self.k < 0:
            raise DataError(f"FixedCount takes a whole number of edges, not {self.k!r}.")


DEFAULT_EDGES = Bernoulli(0.5)  # known by its identity: with very few rows it gives way, and a stated one does not
Slab = Normal | Cauchy | BetaPrime
EdgePrior = Bernoulli | BetaBernoulli | StochasticBlock | FixedCount


@dataclass(frozen=True)
class Priors:
    """All the priors of a fit. docs/model.md defines each.

    Args:
        weights: The slab, which is the prior of a present edge's weight: `Normal`, `Cauchy` or `BetaPrime`.
        thresholds: Of a discrete variable's categories: `Dirichlet`, `BetaPrime` or `Normal`.
        means: Of the continuous variables in a mixed model: `Normal`, `Cauchy` or `BetaPrime`.
        diagonal: Of their precision matrix: `Exponential` or `Gamma`.
        tilt: The power of that matrix's determinant. By default half the log of its size.
        edges: Over graphs: `Bernoulli` or its argument, `BetaBernoulli`, `StochasticBlock` or `FixedCount`.
        hierarchical: Whether each graph's prior on the precision matrix is normalised, so that the prior over graphs is
            the one stated.
        spread: The SDs that the priors are scaled by: "conditional", each variable's given the rest, or "marginal".

    Example:
        >>> priors = ew.Priors(weights=ew.Cauchy(1), edges=0.2)  # for ew.fit(data, priors=priors)
    """

    weights: Slab = Normal(1.0)
    thresholds: Dirichlet | BetaPrime | Normal = Dirichlet(0.5)
    means: Normal | Cauchy | BetaPrime = Normal(1.0)
    diagonal: Exponential | Gamma = Exponential(eta=1.0)
    tilt: float | None = None
    edges: EdgePrior = DEFAULT_EDGES
    hierarchical: bool = True
    spread: str = "conditional"

    def __post_init__(self) -> None:
        if not isinstance(self.edges, EdgePrior):
            object.__setattr__(self, "edges", Bernoulli(self.edges))
        for field in fields(self):
            value, allowed = getattr(self, field.name), getattr(field.type, "__args__", (field.type,))
            if field.name != "tilt" and not isinstance(value, allowed):  # type: ignore[arg-type]
                choices = " or ".join(kind.__name__ for kind in allowed)  # type: ignore[union-attr]
                raise DataError(f"Priors: {field.name} must be {choices}, not {value!r}.")
        if self.spread not in ("conditional", "marginal"):
            raise DataError(f'Priors: spread must be "conditional" or "marginal", not {self.spread!r}.')
        if self.tilt is not None and not (isinstance(self.tilt, Real) and 0 <= self.tilt < math.inf):
            raise DataError(f"Priors: tilt must be a number of at least 0, not {self.tilt!r}.")

    @property
    def diagonal_rate(self) -> float:
        return self.diagonal.rate or (self.diagonal.eta or 1.0) / self.weights.scale

    def tilt_for(self, continuous: int) -> float:
        return 0.5 * math.log(max(continuous, 1)) if self.tilt is None else self.tilt
