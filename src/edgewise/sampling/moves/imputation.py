"""Missing cells, each redrawn from its full conditional."""

import math

from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky
from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.kernels.vector import add_scaled, dot, draw_index, softmax
from edgewise.model.network import Data, Network


@kernel
def impute(network: Network, data: Data, categories: Indices, work: Vector, rng: Generator) -> None:
    """Redraw every missing cell, and keep the sufficient statistics up to date."""
    p = len(categories)
    for cell in range(len(data.missing)):
        row, variable = data.missing[cell, 0], data.missing[cell, 1]
        x, y = data.x[row], data.y[row]
        if variable < p:
            s, center, logits = variable, data.centers[variable], work[: categories[variable]]
            rest = 2 * (dot(network.coupling[s], x) + dot(network.cross[s], y))
            for c in range(len(logits)):
                logits[c] = network.thresholds[s, c] + c * rest
            softmax(logits)
            old, new = round(x[s] + center), draw_index(logits, rng.random())
            data.counts[s, old] -= 1
            data.counts[s, new] += 1
            add_scaled(data.xy[s], float(new - old), y)
            _shift(data.xx, x, s, float(new - old))
        else:
            j, rest = variable - p, 0.0
            for s in range(p + 1):
                rest += 2 * network.cross[s, j] * x[s]
            precision = network.precision[j, j]
            step = (rest - dot(network.precision[j], y)) / precision + rng.standard_normal() / math.sqrt(precision)
            for s in range(p + 1):
                data.xy[s, j] += step * x[s]
            _shift(data.yy, y, j, step)


@kernel
def _shift(products: Matrix, values: Vector, i: int, step: float) -> None:
    """Move one entry of a row, and with it the sum of outer products that holds the row."""
    add_scaled(products[i], step, values)
    values[i] += step
    products[i, i] += step * values[i]
    for k in range(len(values)):
        products[k, i] = products[i, k]


@kernel
def draw_means(network: Network, data: Data, lower: Matrix, noise: Vector, rng: Generator) -> None:
    """Where means are integrated out, draw μ ~ Normal(ȳ, Σ / n) for imputing with: the observed means are biased."""
    q = len(network.means)
    cholesky(network.precision, lower, q)
    for j in range(q):  # Θμ has covariance Θ / n
        noise[j] = rng.standard_normal() / math.sqrt(data.rows)
        network.cross[0, j] = 0.5 * (dot(network.precision[j], data.xy[0]) / data.rows + dot(noise[: j + 1], lower[j]))
