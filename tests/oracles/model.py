"""The posterior density of one network or of a comparison, in the units in which the priors are stated.

A parameter vector holds each group's threshold coefficients, means and precision diagonal; then, in a comparison,
a shared weight per pair; then what the indicators gate. Pairs are in the order of `np.triu_indices`.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import linalg, special, stats

import edgewise as ew

from .network import Network, log_likelihood


def log_pdf(law, x):
    match law:
        case ew.Normal(scale):
            return stats.norm.logpdf(x, scale=scale)
        case ew.Cauchy(scale):
            return stats.cauchy.logpdf(x, scale=scale)
        case ew.BetaPrime(a, b):
            return a * x - (a + b) * np.logaddexp(0, x) - special.betaln(a, b)
    return log_pdf(ew.BetaPrime(law.a, law.a), x)  # what `Dirichlet` means for a Blume-Capel coefficient


@dataclass(frozen=True, eq=False)
class Model:
    categories: tuple = ()  # of each discrete variable; those come first
    q: int = 0
    samples: tuple = (None,)  # each group's rows, or None for no data
    baselines: dict = field(default_factory=dict)  # of the Blume-Capel variables
    priors: ew.Priors = field(default_factory=ew.Priors)
    differences: object = field(default_factory=lambda: ew.Normal(0.5))
    standardize: bool = True
    likelihood: str = "full"

    def __post_init__(self):
        p, groups, size = len(self.categories), len(self.samples), len(self.categories) + self.q
        coefficients = [2 if s in self.baselines else count - 1 for s, count in enumerate(self.categories)]
        pairs, width, per_group = size * (size - 1) // 2, max(groups - 1, 1), sum(coefficients) + 2 * self.q
        first_gated = groups * per_group + pairs * (groups > 1)
        vars(self).update(p=p, size=size, groups=groups, pairs=pairs, width=width, coefficients=coefficients)
        vars(self).update(per_group=per_group, first_gated=first_gated, slots=first_gated + pairs * width)
        vars(self)["ends"] = np.triu_indices(size, 1)
        vars(self)["rows"] = [np.zeros((0, size)) if rows is None else rows for rows in self.samples]

    @property
    def tilt(self):
        return 0.5 * np.log(max(self.q, 1)) if self.priors.tilt is None else self.priors.tilt

    @property
    def rate(self):
        return self.priors.diagonal.rate or (self.priors.diagonal.eta or 1) / self.priors.weights.scale

    @property
    def slab(self):
        return self.priors.weights if self.groups == 1 else self.differences

    @cached_property
    def contrasts(self):
        """Groups × width. They sum to zero, and any two groups are one unit apart."""
        return -linalg.helmert(self.groups).T / np.sqrt(2) if self.groups > 1 else np.ones((1, 1))

    @cached_property
    def slab_scales(self):
        """By pair. A discrete score whose SD within groups is above 1 divides the slab's scale by it."""
        shrink = np.ones(self.size)
        if self.standardize and len(self.rows[0]):
            squares = sum(len(rows) * rows.var(axis=0) for rows in self.rows)
            shrink[: self.p] = np.sqrt(np.maximum(squares / sum(len(rows) - 1 for rows in self.rows), 1))[: self.p]
        return 1 / (shrink[self.ends[0]] * shrink[self.ends[1]])

    def origins(self, group):
        if self.standardize and len(self.rows[group]):
            return self.rows[group][:, : self.p].mean(axis=0)
        return np.array([self.baselines.get(s, 0.0) for s in range(self.p)])

    def scores(self, group):
        """Under `standardize`, continuous columns get mean 0 and SD 1. Otherwise they are taken as centred already."""
        rows = self.rows[group].copy()
        if self.standardize and len(rows):
            rows[:, self.p :] = stats.zscore(rows[:, self.p :], ddof=1)
        return rows

    def own(self, vector, group):
        """A group's coefficients for each discrete variable, its means, and its diagonal."""
        own = vector[..., group * self.per_group : (group + 1) * self.per_group]
        *coefficients, means, diagonal = np.split(own, np.cumsum([*self.coefficients, self.q]), axis=-1)
        return coefficients, means, diagonal

    def shared(self, vector):
        return vector[..., self.groups * self.per_group : self.first_gated]

    def gated(self, vector):
        return vector[..., self.first_gated :].reshape(*vector.shape[:-1], self.pairs, self.width)

    def active(self, graph):
        """By slot, whether it is a parameter under this graph."""
        own = np.repeat([True, self.p > 0, True], [sum(self.coefficients), self.q, self.q])
        shared = np.ones(self.pairs * (self.groups > 1), bool)
        return np.concatenate([np.tile(own, self.groups), shared, np.repeat(graph, self.width)]).astype(bool)

    def network(self, vector, group=0):
        (coefficients, means, diagonal), (s, t) = self.own(vector, group), self.ends
        values = self.gated(vector) @ self.contrasts[group]
        if self.groups > 1:
            spread = np.concatenate([np.ones((*diagonal.shape[:-1], self.p)), np.sqrt(np.abs(diagonal))], axis=-1)
            values = (self.shared(vector) + values) * spread[..., s] * spread[..., t]
        weights, continuous = np.zeros((*vector.shape[:-1], self.size, self.size)), np.arange(self.p, self.size)
        weights[..., s, t] = weights[..., t, s] = values
        weights[..., continuous, continuous] = -diagonal / 2
        thresholds = [own @ self._basis(variable) for variable, own in enumerate(coefficients)]
        return Network(thresholds, weights, means, self.origins(group))

    def _basis(self, s):
        if s not in self.baselines:
            return np.eye(self.categories[s])[1:]
        return (np.arange(self.categories[s]) - self.baselines[s]) ** np.array([[1], [2]])

    def log_density(self, vector, graph):
        """Likelihood times prior, without the graph's prior or Z(G), up to a constant that no graph changes."""
        slabs = log_pdf(self.slab, self.gated(vector) / self.slab_scales[:, None]) - np.log(self.slab_scales[:, None])
        value = slabs.sum(axis=-1) @ np.asarray(graph, float)
        if self.groups > 1:
            value += log_pdf(self.priors.weights, self.shared(vector) / self.slab_scales).sum(axis=-1)
        return value + self.log_groups(vector)

    def log_groups(self, vector):
        """Each group's likelihood, and the prior of what is its own."""
        value = 0.0
        for group in range(self.groups):
            network = self.network(vector, group)
            value += self._log_own_prior(vector, group, network)
            value += log_likelihood(network, self.scores(group), self.likelihood)
            value = np.where((np.linalg.eigvalsh(network.precision) > 0).all(axis=-1), value, -np.inf)
        return value

    def _log_own_prior(self, vector, group, network):
        priors, (coefficients, means, diagonal) = self.priors, self.own(vector, group)
        value = stats.gamma.logpdf(diagonal / 2, priors.diagonal.shape, scale=1 / self.rate).sum(axis=-1)
        value += self.tilt / self.groups * np.linalg.slogdet(network.precision)[1]
        if self.p:
            value += log_pdf(priors.means, means).sum(axis=-1)
        for s, own in enumerate(coefficients):
            if isinstance(priors.thresholds, ew.Dirichlet) and s not in self.baselines:
                value += priors.thresholds.a * special.log_softmax(network.thresholds[s], axis=-1).sum(axis=-1)
            else:
                value += log_pdf(priors.thresholds, own).sum(axis=-1)
        return value
