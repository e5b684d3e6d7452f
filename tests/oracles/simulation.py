"""Exact draws from the prior, and rows from a network."""

import math

import numpy as np
from scipy.special import softmax

import edgewise as ew

from .network import Network

MOST_LISTED_STATES = 50_000


def draw(law, shape, rng):
    match law:
        case ew.Normal(scale):
            return rng.normal(0, scale, shape)
        case ew.Cauchy(scale):
            return scale * rng.standard_cauchy(shape)
    return np.log(rng.gamma(law.a, size=shape) / rng.gamma(getattr(law, "b", law.a), size=shape))


def propose(model, count, rng):
    """Vectors from the prior as it would be if each Θ's determinant were the product of its diagonal."""
    priors, parts = model.priors, []
    for _ in range(model.groups):
        for s, size in enumerate(model.coefficients):
            if isinstance(priors.thresholds, ew.Dirichlet) and s not in model.baselines:
                logs = np.log(rng.gamma(priors.thresholds.a, size=(count, size + 1)))
                parts.append(logs[:, 1:] - logs[:, :1])
            else:
                parts.append(draw(priors.thresholds, (count, size), rng))
        parts.append(draw(priors.means, (count, model.q), rng) * (model.p > 0))
        parts.append(rng.gamma(priors.diagonal.shape + model.tilt / model.groups, 2 / model.rate, (count, model.q)))
    if model.groups > 1:
        parts.append(draw(priors.weights, (count, model.pairs), rng) * model.slab_scales)
    parts.append(draw(model.slab, (count, model.pairs * model.width), rng) * model.slab_scales.repeat(model.width))
    return np.hstack(parts)


def acceptance(model, vectors):
    """What makes those proposals exact. Hadamard's inequality keeps it under 1, and its mean is Z(G) / Z(no edges)."""
    result = np.ones(len(vectors))
    for group in range(model.groups):
        values = np.linalg.eigvalsh(model.network(vectors, group).precision)
        ratio = np.abs(values.prod(axis=-1)) / model.own(vectors, group)[2].prod(axis=-1)
        result *= (values > 0).all(axis=-1) * ratio ** (model.tilt / model.groups)
    return result


def draw_from_prior(model, graph, rng):
    while True:
        vectors = propose(model, 100, rng) * model.active(graph)
        accepted = rng.random(len(vectors)) < acceptance(model, vectors)
        if accepted.any():
            return vectors[accepted][0]


def datasets(network, rows, rng, burn_in=500, spacing=50):
    """Endless tables of independent rows. In a field too large to list, each row is a Gibbs chain of its own."""
    if math.prod(map(len, network.thresholds)) <= MOST_LISTED_STATES:
        states = network.states().astype(int)
        shares = softmax(network.energy(states)) if network.p else [1.0]
        while True:
            yield _add_continuous(network, states[rng.choice(len(states), rows, p=shares)], rng)
    codes = np.array([rng.integers(len(own), size=rows) for own in network.thresholds])
    _gibbs(network, codes, burn_in, rng)
    while True:
        _gibbs(network, codes, spacing, rng)
        yield _add_continuous(network, codes.T, rng)


def simulate(network, rows, rng):
    return next(datasets(network, rows, rng))


def _gibbs(network, codes, sweeps, rng):
    thresholds, couplings = network.field()
    scores = codes - network.origins[:, None]
    for _ in range(sweeps):
        for s, own in enumerate(thresholds):
            logits = own[:, None] + np.outer(np.arange(len(own)), 2 * couplings[s] @ scores)
            cumulative = np.exp(logits - logits.max(axis=0)).cumsum(axis=0)
            codes[s] = (cumulative < rng.random(codes.shape[1]) * cumulative[-1]).sum(axis=0)
            scores[s] = codes[s] - network.origins[s]


def _add_continuous(network, codes, rng):
    noise = rng.standard_normal((len(codes), len(network.means)))
    residuals = noise @ np.linalg.cholesky(np.linalg.inv(network.precision)).T
    return np.hstack([codes, network.means + (codes - network.origins) @ network.regression + residuals])


def planted(categories, q, edges):
    """A network with flat thresholds, a unit precision diagonal, and the weights in `edges`, by pair."""
    weights = np.diag(np.repeat([0, -0.5], [len(categories), q]))
    for (s, t), weight in edges.items():
        weights[s, t] = weights[t, s] = weight
    return Network([np.zeros(count) for count in categories], weights, np.zeros(q), (np.array(categories) - 1) / 2)


def chain(categories, q, weight):
    """Each variable is joined to the next."""
    return planted(categories, q, {(s, s + 1): weight for s in range(len(categories) + q - 1)})


def hide_at_random(rows, columns, rng):
    """Each of `columns` loses about half of its cells, mostly where the column before it is high."""
    hidden = rows.copy()
    for column in columns:
        cause = rows[:, column - 1]
        hidden[rng.random(len(rows)) < np.where(cause > cause.mean(), 0.95, 0.05), column] = np.nan
    return hidden
