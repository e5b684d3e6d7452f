"""One-dimensional priors inside kernels, and each slab as a mixture of Normals."""

import math
from functools import cache

import numpy as np

from edgewise.errors import DataError
from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Struct
from edgewise.kernels.vector import LOG_2PI, sigmoid, softplus
from edgewise.model.priors.stated import BetaPrime, Cauchy, Normal, Slab

NORMAL, CAUCHY, BETA_PRIME = range(3)
MIXTURE_TOLERANCE = 1e-3


class Law(Struct):
    family: int
    a: float  # the scale of a Normal or a Cauchy
    b: float = 0.0
    constant: float  # of the log density
    variance: float  # of a Normal that is about as wide, for proposals


def law(prior: Slab) -> Law:
    match prior:
        case Normal(scale):
            return Law(family=NORMAL, a=scale, constant=-math.log(scale) - LOG_2PI / 2, variance=scale**2)
        case Cauchy(scale):
            return Law(family=CAUCHY, a=scale, constant=-math.log(math.pi * scale), variance=4 * scale**2)
        case BetaPrime(a, b):
            constant = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
            return Law(family=BETA_PRIME, a=a, b=b, constant=constant, variance=sum((1 + 0.5 / c) / c for c in (a, b)))


@kernel
def log_density(law: Law, x: float) -> float:
    if law.family == NORMAL:
        return law.constant - 0.5 * (x / law.a) ** 2
    if law.family == CAUCHY:
        return law.constant - math.log1p((x / law.a) ** 2)
    return law.constant + law.a * x - (law.a + law.b) * softplus(x)


@kernel
def log_density_slope(law: Law, x: float) -> float:
    if law.family == NORMAL:
        return -x / law.a**2
    if law.family == CAUCHY:
        return -2 * x / (law.a**2 + x**2)
    return law.a - (law.a + law.b) * sigmoid(x)


@cache
def normal_mixture(slab: Slab) -> Matrix:
    """Rows of weights, means and variances whose mixture has the slab's density to within 0.1%.

    Both other slabs are exact mixtures of Normal(κv, v) over v, so a grid of variances needs only its weights.
    """
    if isinstance(slab, Normal):
        return np.array([[1.0], [0.0], [slab.scale**2]])
    from scipy import optimize, stats

    if isinstance(slab, Cauchy):
        drift, variances = 0.0, slab.scale**2 * np.exp(np.arange(-3.0, 30.0, 1.0))
        points = slab.scale * np.geomspace(1e-2, 1e6, 400)
        target = stats.cauchy.logpdf(points, scale=slab.scale)
    else:
        a, b = slab.a, slab.b
        low, high = np.log(stats.betaprime.ppf(1e-9, a, b)), -np.log(stats.betaprime.ppf(1e-9, b, a))
        points = np.sinh(np.linspace(np.arcsinh(max(low, -700)), np.arcsinh(min(high, 700)), 400))
        drift, variances = (a - b) / 2, np.geomspace(0.3 / (a + b), 20 * law(slab).variance, 150)
        target = stats.betaprime.logpdf(np.exp(points), a, b) + points
    shares = np.exp(stats.norm.logpdf(points[:, None], drift * variances, np.sqrt(variances)) - target[:, None])
    peaks = shares.max(axis=0) + 1e-300
    weights = optimize.nnls(shares / peaks, np.ones(len(points)), maxiter=100_000)[0] / peaks
    if np.abs(shares @ weights - 1).max() > MIXTURE_TOLERANCE:
        raise DataError(f"{slab} is too extreme a slab for continuous variables.")
    return np.ascontiguousarray(np.array([weights, drift * variances, variances])[:, weights > 0])
