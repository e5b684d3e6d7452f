"""The continuous variables given the discrete ones: y | x ~ Normal(Uᵀx, Σ), with U = 2BΣ."""

import numpy as np

from edgewise.kernels.inverse import Inverse, entry, make_inverse
from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Struct
from edgewise.kernels.vector import add_scaled, dot
from edgewise.model.data import Data
from edgewise.model.network import Network


class Gaussian(Struct):
    det_power: float  # of det Θ: half the rows, one fewer where the means are integrated out, plus the prior's tilt
    covariance: Inverse  # Σ
    followed: Matrix  # the Θ that it is the inverse of
    regression: Matrix  # U, whose last row is μ
    induced: Matrix  # UBᵀ: what y adds to the interactions of x alone
    moments: Matrix  # N, where −N is the slope of the log likelihood in `induced`
    fitted_products: Matrix  # NU
    log_likelihood: float = 0.0
    # To undo a trial:
    column: int = 0  # that was tried last
    overwritten: bool = False  # whether more than a waiting step must be undone
    kept_covariance: Matrix
    kept_log_det: float = 0.0
    kept_log_likelihood: float = 0.0
    lower: Matrix  # room to work in
    work: Matrix


def make_gaussian(p: int, q: int, rows: float, tilt: float) -> Gaussian:
    covariance = make_inverse(q, 1)
    return Gaussian(
        det_power=(rows if p else max(rows - 1, 0)) / 2 + tilt,
        covariance=covariance,
        kept_covariance=np.zeros(covariance.matrix.shape),
        **{name: np.zeros((q, q)) for name in ("followed", "lower")},
        **{name: np.zeros((p + 1, q)) for name in ("regression", "fitted_products")},
        **{name: np.zeros((p + 1, p + 1)) for name in ("induced", "moments")},
        work=np.zeros((2, q)),
    )


@kernel
def update_gaussian(gaussian: Gaussian, network: Network, data: Data) -> None:
    """Derive the rest from Σ, which must have no steps waiting."""
    cross, precision, induced = network.cross, network.precision, gaussian.induced
    p, value = len(cross) - 1, gaussian.det_power * gaussian.covariance.log_det
    for j in range(len(precision)):
        value -= 0.5 * dot(precision[j], data.yy[j])
    integrate_out(network, gaussian.covariance.matrix, gaussian.regression, induced)
    for s in range(p + 1):
        value += 2 * dot(cross[s], data.xy[s]) - dot(induced[s], data.xx[s])
    gaussian.log_likelihood = value
    set_moments(gaussian, data.xx)


@kernel
def integrate_out(network: Network, covariance: Matrix, regression: Matrix, induced: Matrix) -> None:
    """Fill in U and UBᵀ, given Σ."""
    cross, p = network.cross, len(network.coupling)
    for j in range(len(network.means)):
        regression[p, j] = network.means[j]
        cross[p, j] = 0.5 * dot(network.precision[j], network.means)
    for s in range(p):
        regression[s, :] = 0.0
        for j in range(len(network.means)):
            if cross[s, j] != 0:
                add_scaled(regression[s], 2 * cross[s, j], covariance[j])
    for s in range(p + 1):
        for t in range(s + 1):
            induced[s, t] = induced[t, s] = dot(regression[s], cross[t])


@kernel
def set_moments(gaussian: Gaussian, moments: Matrix) -> None:
    """Prepare the slopes below. `moments` is xᵀx for this part alone, less the field's slope for the whole model."""
    for s in range(len(moments)):
        gaussian.fitted_products[s, :] = 0.0
        for t in range(len(moments)):
            add_scaled(gaussian.fitted_products[s], moments[s, t], gaussian.regression[t])


@kernel
def cross_slope(gaussian: Gaussian, data: Data, s: int, j: int) -> float:
    return 2 * (data.xy[s, j] - gaussian.fitted_products[s, j])


@kernel
def mean_slope(gaussian: Gaussian, network: Network, data: Data, j: int) -> float:
    p = len(network.coupling)
    return dot(network.precision[j], data.xy[p]) - dot(network.precision[j], gaussian.fitted_products[p])


@kernel
def precision_slope(gaussian: Gaussian, data: Data, j: int, k: int) -> float:
    """The slope in Θ_jk and Θ_kj together, or twice that in Θ_jj."""
    return 2 * gaussian.det_power * entry(gaussian.covariance, j, k) - residual_scatter(gaussian, data, j, k)


@kernel
def residual_scatter(gaussian: Gaussian, data: Data, j: int, k: int) -> float:
    """What the data set against Θ_jk. With no discrete variables, it is the sum of products about the means."""
    regression, p = gaussian.regression, len(gaussian.regression) - 1
    scatter = data.yy[j, k]
    for s in range(p + 1):
        scatter -= regression[s, j] * gaussian.fitted_products[s, k]
    through_means = cross_slope(gaussian, data, p, j) * regression[p, k]
    return scatter - 0.5 * (through_means + cross_slope(gaussian, data, p, k) * regression[p, j])
