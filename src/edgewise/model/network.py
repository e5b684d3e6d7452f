"""One network, in the blocks that the likelihood reads.

    log f(x, y) = Σ τ_s(x_s) + xᵀAx + 2xᵀBy − ½(y − μ)ᵀΘ(y − μ) + constant

Scores x and y are centred. A constant 1 follows x as score number p, so that Θμ / 2 is one more row of B.
"""

import numpy as np

from edgewise.kernels.structs import Matrix, Struct, Vector
from edgewise.model.layout import Layout


class Network(Struct):
    thresholds: Matrix  # τ, by score and category
    coupling: Matrix  # A
    cross: Matrix  # B, and then Θμ / 2
    precision: Matrix  # Θ
    means: Vector  # μ
    # Compared groups share weights in units of a continuous variable's conditional SD, so that its spread can differ.
    scales: Vector  # by score: √Θ_jj there, and otherwise 1

    @property
    def weights(self) -> Matrix:
        """A, B and −Θ / 2 as one symmetric matrix."""
        return np.block([[self.coupling, self.cross[:-1]], [self.cross[:-1].T, -0.5 * self.precision]])


def network_of(thresholds: Matrix, weights: Matrix, means: Vector) -> Network:
    p = len(thresholds)
    precision = -2 * weights[p:, p:]
    return Network(
        thresholds=thresholds,
        coupling=weights[:p, :p].copy(),
        cross=np.vstack([weights[:p, p:], precision @ means / 2]),
        precision=precision,
        means=means,
        scales=np.ones(len(weights)),
    )


def make_network(layout: Layout) -> Network:
    """With every parameter zero."""
    thresholds = np.zeros((layout.p, layout.categories.max(initial=1)))
    return network_of(thresholds, np.zeros((layout.p + layout.q,) * 2), np.zeros(layout.q))


def network_at(layout: Layout, parameters: Vector) -> Network:
    """What the parameter vector of a single network stands for."""
    coefficients, means, diagonal, gated = np.split(parameters, layout.first_threshold[-1] + layout.q * np.arange(3))
    heads = layout.first[: len(coefficients)]
    by_head = np.zeros(layout.steps.shape)
    by_head[heads, np.arange(len(heads)) - layout.first_threshold[heads]] = coefficients
    weights = np.diag(np.append(np.zeros(layout.p), -0.5 * diagonal))
    s, t = layout.first[layout.first_gated :], layout.second[layout.first_gated :]
    weights[s, t] = weights[t, s] = gated
    return network_of(np.einsum("sk,skc->sc", by_head, layout.bases), weights, means.copy())
