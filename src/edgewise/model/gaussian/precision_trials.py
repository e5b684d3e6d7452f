"""Σ through a trial of Θ. A change to one column leaves a step waiting, so that turning it down costs nothing."""

import math

from edgewise.kernels.inverse import drop_steps, invert_anew, replace_column, take_steps, times_without
from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import set_column
from edgewise.kernels.vector import add_scaled, copy_matrix, dot
from edgewise.model.data import Data
from edgewise.model.gaussian.likelihood import Gaussian, residual_scatter
from edgewise.model.network import Network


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
            gaussian.log_likelihood -= change[i] * residual_scatter(gaussian, data, i, j) * (0.5 if i == j else 1.0)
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
