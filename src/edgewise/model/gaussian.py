"""The continuous variables given the discrete ones: y | x ~ Normal(Uᵀx, Σ), with U = 2BΣ."""

import math

import numpy as np

from edgewise.kernels.inverse import (
    Inverse,
    drop_steps,
    entry,
    invert_anew,
    make_inverse,
    replace_column,
    take_steps,
    times_without,
)
from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import set_column
from edgewise.kernels.structs import Matrix, Struct
from edgewise.kernels.vector import add_scaled, copy_matrix, dot
from edgewise.model.network import Data, Network


class Gaussian(Struct):
    det_power: float  # of det Θ: half the rows, one fewer where the means are integrated out, plus the prior's tilt
    covariance: Inverse  # Σ
    followed: Matrix  # the Θ that it is the inverse of
    regression: Matrix  # U, whose last row is μ
    induced: Matrix  # UBᵀ: what y adds to the interactions of x alone
    pull: Matrix  # N, where −N is the slope of the log likelihood in `induced`
    pulled: Matrix  # NU
    log_likelihood: float = 0.0
    # To undo a trial:
    column: int = 0  # that was tried last
    overwritten: bool = False  # whether more than a waiting step must be undone
    kept_covariance: Matrix
    kept_log_det: float = 0.0
    kept_log_likelihood: float = 0.0
    lower: Matrix  # room to work in
    work: Matrix


def make_gaussian(p: int, q: int, rows: int, tilt: float) -> Gaussian:
    covariance = make_inverse(q, 1)
    return Gaussian(
        det_power=(rows if p else max(rows - 1, 0)) / 2 + tilt,
        covariance=covariance,
        kept_covariance=np.zeros(covariance.matrix.shape),
        **{name: np.zeros((q, q)) for name in ("followed", "lower")},
        **{name: np.zeros((p + 1, q)) for name in ("regression", "pulled")},
        **{name: np.zeros((p + 1, p + 1)) for name in ("induced", "pull")},
        work=np.zeros((2, q)),
    )


@kernel
def try_precision(gaussian: Gaussian, network: Network) -> None:
    """Follow any change to Θ."""
    overwrite(gaussian)
    invert_anew(gaussian.covariance, network.precision, gaussian.lower)
    copy_matrix(gaussian.followed, network.precision)


@kernel
def try_column(gaussian: Gaussian, network: Network, data: Data, j: int) -> None:
    """Follow a change to one column of Θ, in O(q) an entry. With no discrete variables, nothing else need follow."""
    covariance, column, change, product = gaussian.covariance, network.precision[j], gaussian.work[0], gaussian.work[1]
    if covariance.count:
        overwrite(gaussian)
    gaussian.column = j
    for i in range(len(column)):
        change[i] = column[i] - gaussian.followed[j, i]
        if change[i] != 0:
            gaussian.log_likelihood -= change[i] * _scatter(gaussian, data, i, j) * (0.5 if i == j else 1.0)
    set_column(gaussian.followed, j, column)
    times_without(covariance, j, change, product)
    old = covariance.matrix[j]
    add_scaled(product, -1 / old[j], old)  # C times the old column
    product[j] = 0.0
    gap, log_det = column[j] - dot(product, column), covariance.log_det
    if gap > 0:
        replace_column(covariance, j, product, gap)
    else:
        covariance.log_det = -math.inf
    gaussian.log_likelihood += gaussian.det_power * (covariance.log_det - log_det)


@kernel
def overwrite(gaussian: Gaussian) -> None:
    """Set the kept Σ aside, and let the trial's take its place."""
    if not gaussian.overwritten:
        copy_matrix(gaussian.kept_covariance, gaussian.covariance.matrix)
        gaussian.overwritten = True
    take_steps(gaussian.covariance)


@kernel
def settle_gaussian(gaussian: Gaussian, network: Network, keep: bool) -> bool:
    """Keep a trial, or undo it once `network` is as it was. True if `update_gaussian` must then run again."""
    covariance, j, overwritten = gaussian.covariance, gaussian.column, gaussian.overwritten != 0
    gaussian.overwritten = False
    if keep:
        take_steps(covariance)
        gaussian.kept_log_det, gaussian.kept_log_likelihood = covariance.log_det, gaussian.log_likelihood
        return False
    drop_steps(covariance)
    covariance.log_det, gaussian.log_likelihood = gaussian.kept_log_det, gaussian.kept_log_likelihood
    if overwritten:
        copy_matrix(covariance.matrix, gaussian.kept_covariance)
        copy_matrix(gaussian.followed, network.precision)
    elif len(gaussian.followed):
        set_column(gaussian.followed, j, network.precision[j])
    return overwritten


@kernel
def update_gaussian(gaussian: Gaussian, network: Network, data: Data) -> None:
    """Derive the rest from Σ, which must have no steps waiting."""
    cross, precision, regression, induced = network.cross, network.precision, gaussian.regression, gaussian.induced
    p, q = len(cross) - 1, len(precision)
    value = gaussian.det_power * gaussian.covariance.log_det
    for j in range(q):
        regression[p, j] = network.means[j]
        cross[p, j] = 0.5 * dot(precision[j], network.means)
        value -= 0.5 * dot(precision[j], data.yy[j])
    for s in range(p):
        regression[s, :] = 0.0
        for j in range(q):
            if cross[s, j] != 0:
                add_scaled(regression[s], 2 * cross[s, j], gaussian.covariance.matrix[j])
    for s in range(p + 1):
        for t in range(s + 1):
            induced[s, t] = induced[t, s] = dot(regression[s], cross[t])
    for s in range(p + 1):
        value += 2 * dot(cross[s], data.xy[s]) - dot(induced[s], data.xx[s])
    gaussian.log_likelihood = value
    set_pull(gaussian, data.xx)


@kernel
def set_pull(gaussian: Gaussian, pull: Matrix) -> None:
    """Prepare the slopes below. `pull` is xᵀx for this part alone, less the field's slope for the whole model."""
    for s in range(len(pull)):
        gaussian.pulled[s, :] = 0.0
        for t in range(len(pull)):
            add_scaled(gaussian.pulled[s], pull[s, t], gaussian.regression[t])


@kernel
def cross_slope(gaussian: Gaussian, data: Data, s: int, j: int) -> float:
    return 2 * (data.xy[s, j] - gaussian.pulled[s, j])


@kernel
def mean_slope(gaussian: Gaussian, network: Network, data: Data, j: int) -> float:
    p = len(network.coupling)
    return dot(network.precision[j], data.xy[p]) - dot(network.precision[j], gaussian.pulled[p])


@kernel
def precision_slope(gaussian: Gaussian, data: Data, j: int, k: int) -> float:
    """The slope in Θ_jk and Θ_kj together, or twice that in Θ_jj."""
    return 2 * gaussian.det_power * entry(gaussian.covariance, j, k) - _scatter(gaussian, data, j, k)


@kernel
def _scatter(gaussian: Gaussian, data: Data, j: int, k: int) -> float:
    """With no discrete variables, the sum of products about the means."""
    regression, p = gaussian.regression, len(gaussian.regression) - 1
    scatter = data.yy[j, k]
    for s in range(p + 1):
        scatter -= regression[s, j] * gaussian.pulled[s, k]
    through_means = cross_slope(gaussian, data, p, j) * regression[p, k]
    return scatter - 0.5 * (through_means + cross_slope(gaussian, data, p, k) * regression[p, j])
