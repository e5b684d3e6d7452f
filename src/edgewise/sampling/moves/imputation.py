"""Missing cells and tied ones, each redrawn from its full conditional."""

import math

from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.vector import add_scaled, dot, draw_index
from edgewise.model.data import Data
from edgewise.model.discrete.coding import category_of, conditional_shares
from edgewise.model.network import Network


@kernel
def impute(network: Network, data: Data, rng: Generator) -> None:
    """Redraw every cell in `data.missing`, and keep the sufficient statistics up to date."""
    p = len(network.coupling)
    for cell in range(len(data.missing)):
        row, s = data.missing[cell, 0], data.missing[cell, 1]
        if s < p:
            _redraw_discrete(network, data, row, s, rng)
        else:
            _redraw_continuous(network, data, cell, rng)
    _symmetrise(data.xx)
    _symmetrise(data.yy)


@kernel
def impute_column(network: Network, data: Data, j: int, rng: Generator) -> None:
    """Those of one continuous column alone."""
    for cell in range(len(data.missing)):
        if data.missing[cell, 1] == len(network.coupling) + j:
            _redraw_continuous(network, data, cell, rng)
    _symmetrise(data.yy)


@kernel
def _redraw_continuous(network: Network, data: Data, cell: int, rng: Generator) -> None:
    row, p = data.missing[cell, 0], len(network.coupling)
    x, y, j, rest = data.x[row], data.y[row], data.missing[cell, 1] - p, 0.0
    for t in range(p + 1):
        rest += 2 * network.cross[t, j] * x[t]
    root = math.sqrt(network.precision[j, j])
    mean = y[j] + (rest - dot(network.precision[j], y)) / network.precision[j, j]
    lower, upper = (data.bounds[cell, 0] - mean) * root, (data.bounds[cell, 1] - mean) * root
    step = mean + truncated_normal(lower, upper, rng) / root - y[j]
    for t in range(p + 1):
        data.xy[t, j] += data.weights[row] * step * x[t]
    _shift(data.yy, y, j, step, data.weights[row])


@kernel
def _redraw_discrete(network: Network, data: Data, row: int, head: int, rng: Generator) -> None:
    coding, x, y, weight = data.coding, data.x[row], data.y[row], data.weights[row]
    rests, shares = data.work[0], data.work[1, : coding.categories[head]]
    for s in range(head, coding.stop[head]):
        rests[s] = 2 * (dot(network.coupling[s], x) + dot(network.cross[s], y))
    conditional_shares(coding, head, network.thresholds[head], rests, shares)
    old, new = category_of(coding, head, x[head]), draw_index(shares, rng.random())
    if new == old:
        return
    data.counts[head, old] -= weight
    data.counts[head, new] += weight
    for s in range(head, coding.stop[head]):
        step = coding.levels[s, new] - x[s]
        add_scaled(data.xy[s], weight * step, y)
        _shift(data.xx, x, s, step, weight)
        x[s] = coding.levels[s, new]  # to the last bit


@kernel
def _shift(products: Matrix, values: Vector, i: int, step: float, weight: float) -> None:
    """Move one entry of a row. Its sum of outer products takes the whole change in row i, until `_symmetrise`."""
    add_scaled(products[i], 2 * weight * step, values)
    products[i, i] += weight * step * step
    values[i] += step


@kernel
def _symmetrise(products: Matrix) -> None:
    for i in range(len(products)):
        for k in range(i):
            products[i, k] = products[k, i] = 0.5 * (products[i, k] + products[k, i])


@kernel
def truncated_normal(lower: float, upper: float, rng: Generator) -> float:
    """A standard Normal between two bounds, by rejection from whichever envelope suits them (Robert 1995)."""
    sign = -1.0 if upper < -lower else 1.0
    if sign < 0:
        lower, upper = -upper, -lower
    if not lower < upper:  # the arithmetic has failed, which the chain's density will show
        return math.nan
    peak = max(lower, 0.0)
    while True:
        if (upper - lower) * (1 + peak) < 2:
            z = lower + (upper - lower) * rng.random()
            accepted = rng.standard_exponential() > 0.5 * (z - peak) * (z + peak)
        elif lower < 0:
            z = rng.standard_normal()
            accepted = lower < z < upper
        else:
            rate = 0.5 * (lower + math.sqrt(lower * lower + 4))
            z = lower + rng.standard_exponential() / rate
            accepted = z < upper and rng.standard_exponential() > 0.5 * (z - rate) ** 2
        if accepted:
            return sign * z


@kernel
def draw_means(network: Network, data: Data, lower: Matrix, noise: Vector, rng: Generator) -> None:
    """Where means are integrated out, draw μ ~ Normal(ȳ, Σ / n) for imputing with: the observed means are biased."""
    q = len(network.means)
    cholesky(network.precision, lower, q)
    for j in range(q):  # Θμ has covariance Θ / n
        noise[j] = rng.standard_normal() / math.sqrt(data.rows)
        network.cross[0, j] = 0.5 * (dot(network.precision[j], data.xy[0]) / data.rows + dot(noise[: j + 1], lower[j]))
