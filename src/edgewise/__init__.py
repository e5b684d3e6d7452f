"""Bayesian graphical models for binary, ordinal, continuous and mixed data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgewise.data.types import BlumeCapel, Continuous, Nominal, Ordinal
from edgewise.errors import DataError, SamplingError
from edgewise.model.priors.stated import (
    Bernoulli,
    BetaBernoulli,
    BetaPrime,
    Cauchy,
    Dirichlet,
    Exponential,
    FixedCount,
    Gamma,
    Normal,
    Priors,
    StochasticBlock,
)

if TYPE_CHECKING:
    from edgewise.api.functions import (
        Comparison,
        Fit,
        SubsetSelection,
        compare,
        fit,
        load,
        sample_prior,
        select_subset,
        simulate,
    )

__version__ = "0.2.0"
__all__ = [
    "Bernoulli",
    "BetaBernoulli",
    "BetaPrime",
    "BlumeCapel",
    "Cauchy",
    "Comparison",
    "Continuous",
    "DataError",
    "Dirichlet",
    "Exponential",
    "Fit",
    "FixedCount",
    "Gamma",
    "Nominal",
    "Normal",
    "Ordinal",
    "Priors",
    "SamplingError",
    "StochasticBlock",
    "SubsetSelection",
    "compare",
    "fit",
    "load",
    "sample_prior",
    "select_subset",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """The rest comes from `api` on first use, since Numba and pandas take a second to import."""
    if name not in __all__:
        raise AttributeError(f"module 'edgewise' has no attribute {name!r}")
    return getattr(import_module("edgewise.api.functions"), name)


def __dir__() -> list[str]:
    return __all__
