"""A comparison's posterior, summed over every way in which the groups can share each pair's weight.

A pattern gives each group a label: groups with one label share a weight, and label 0 is a weight of exactly zero.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy import linalg
from scipy.special import logit, logsumexp, softmax

import edgewise as ew
from edgewise.api.arguments import make_settings, make_spec
from edgewise.api.functions import DEFAULT_DIFFERENCES, DEFAULT_PRIORS
from edgewise.data.load import empty_table
from edgewise.sampling.run.runner import RunOptions, sample

from .enumeration import BATCHES, _importance_sample, _laplace
from .model import Model, log_pdf

CONCENTRATION, ZERO_PROBABILITY = 0.5, 0.5


@cache
def patterns(groups):
    """Each pattern with its probability, given whether it differs. Groups are seated one by one."""
    seatings = {(1,): 1.0}
    for seated in range(1, groups):
        seatings = {
            (*labels, label): share * (labels.count(label) or CONCENTRATION) / (seated + CONCENTRATION)
            for labels, share in seatings.items()
            for label in range(1, max(labels) + 2)
        }
    alike, found = seatings[(1,) * groups], {}
    for labels, share in seatings.items():
        given = 1.0 if max(labels) == 1 else share / (1 - alike)
        found[labels] = given * (1 - ZERO_PROBABILITY)
        for zero in set(labels):
            found[tuple(0 if label == zero else label for label in labels)] = given * ZERO_PROBABILITY / max(labels)
    return found


@dataclass(frozen=True, eq=False)
class Partitioned(Model):
    """Its vector is that of `Model` with a gated slot for each group, which is added to the shared one."""

    def __post_init__(self):
        super().__post_init__()
        vars(self).update(width=self.groups, slots=self.first_gated + self.pairs * self.groups)
        vars(self)["contrasts"] = np.eye(self.groups)

    @property
    def tilt(self):
        return 0.0

    @cached_property
    def slab_scales(self):
        """By pair. A score whose SD within groups is above 0.6 narrows the slabs to those of one with that SD."""
        squares = sum(len(rows) * rows.var(axis=0) for rows in self.rows)
        sds = np.sqrt(squares / sum(len(rows) - 1 for rows in self.rows))
        factors = np.append(np.minimum(0.6 / sds[: self.p], 1), [0.6] * self.q)
        return factors[self.ends[0]] * factors[self.ends[1]]

    def weights(self, vector):
        """… × pairs × groups."""
        return self.shared(vector)[..., None] + self.gated(vector)

    def log_density(self, vector, structure):
        """Likelihood times prior, without that of `structure`, which is a pattern for each pair."""
        value, weights = 0.0, self.weights(vector)
        for pair, labels in enumerate(structure):
            distinct, firsts = np.unique(labels, return_index=True)
            scale, count = self.slab_scales[pair], len(distinct)
            values = weights[..., pair, firsts] / scale
            gaps = np.sqrt(2) * values @ linalg.helmert(count).T  # each as wide as a difference of two values
            value += (log_pdf(self.differences, gaps) + np.log(np.sqrt(2) / scale)).sum(axis=-1) - np.log(count) / 2
            if 0 not in distinct:
                value += log_pdf(self.priors.weights, values.mean(axis=-1)) - np.log(scale)
        return value + self.log_groups(vector)


@dataclass(frozen=True)
class Structures:
    labels: np.ndarray  # structures × pairs × groups
    log_evidence: np.ndarray  # batches × structures, with the patterns' priors given which pairs differ
    log_patterns: np.ndarray
    moments: np.ndarray  # 2 × batches × structures × pairs × quantities: each group's weight, and last less first

    @property
    def differs(self):
        return (self.labels != self.labels[..., :1]).any(axis=-1)

    def prior(self, stated):
        """`stated` is the prior of each structure's `differs`, up to a constant."""
        return stated * np.exp(self.log_patterns) / (stated @ np.exp(self.log_patterns))

    def posterior(self, stated):
        masses = stated * softmax(self.log_evidence, axis=1)
        return masses / masses.sum(axis=1, keepdims=True)

    def edges(self, stated, quantity):
        """Columns of a table, in batches: of the group numbered `quantity`, or with −1 of the last less the first."""
        held = self.labels[..., quantity] != (self.labels[..., 0] if quantity < 0 else 0)
        posterior = self.posterior(stated)
        mean, square = np.einsum("bs,mbsp->mbp", posterior, self.moments[..., quantity])
        sds = np.sqrt(square - mean**2)
        return {"inclusion": posterior @ held, "prior": self.prior(stated) @ held, "weight": mean, "weight_sd": sds}

    def log_any_difference(self, stated):
        none = ~self.differs.any(axis=1)
        return logit(self.prior(stated) @ none) - logit(self.posterior(stated) @ none)


def enumerate_structures(model, open_pairs, rng, draws=100):
    """Only `open_pairs` can differ."""
    every = patterns(model.groups)
    alike = [labels for labels in every if len(set(labels)) == 1]
    structures = list(product(*(every if pair in open_pairs else alike for pair in range(model.pairs))))
    log_patterns = np.log([[every[labels] for labels in structure] for structure in structures]).sum(axis=1)
    log_evidence, moments = [], []
    for structure in structures:
        integrand = _Integrand(model, structure)
        mode, covariance = _laplace(integrand, np.zeros(len(integrand.loadings)))
        points, log_weights = _importance_sample(integrand, mode, covariance, BATCHES * draws, rng)
        log_weights, weights = log_weights.reshape(BATCHES, draws), model.weights(integrand.vectors(points))
        values = np.append(weights, weights[..., -1:] - weights[..., :1], -1).reshape(BATCHES, draws, model.pairs, -1)
        log_evidence.append(logsumexp(log_weights, axis=1))
        moments.append(np.einsum("bd,mbdpq->mbpq", softmax(log_weights, axis=1), [values, values**2]))
    return Structures(
        np.array(structures), np.transpose(log_evidence) + log_patterns, log_patterns, np.stack(moments, 2)
    )


class _Integrand:
    """The density over each group's own parameters, with the diagonals on the log scale, and each distinct weight."""

    def __init__(self, model, structure):
        self.model, self.structure, slots = model, structure, np.arange(model.slots)
        own = np.flatnonzero(
            np.tile(np.repeat([1, model.p, 1], [sum(model.coefficients), model.q, model.q]), model.groups)
        )
        sets = [
            model.gated(slots)[pair, np.equal(labels, label)]
            for pair, labels in enumerate(structure)
            for label in set(labels) - {0}
        ]
        self.loadings = np.array([np.isin(slots, members) for members in [*own, *sets]], float)
        diagonals = np.concatenate([model.own(slots, group)[2] for group in range(model.groups)])
        self.is_log = self.loadings[:, diagonals].any(axis=1)

    def vectors(self, points):
        return np.where(self.is_log, np.exp(points), points) @ self.loadings

    def __call__(self, points):
        return self.model.log_density(self.vectors(points), self.structure) + points @ self.is_log


def compared_without_data(
    types, count, draws, priors=DEFAULT_PRIORS, differences=DEFAULT_DIFFERENCES, chains=1, shared_probability=0.5
):
    """The package's own comparison of `count` groups with no rows."""
    names = tuple(map(str, range(count)))
    spec = make_spec([empty_table(types)] * count, priors, True, differences=differences, groups=names)
    spec = replace(spec, shared_probability=shared_probability)
    settings = make_settings(spec, "auto", "auto", "auto", chains=chains, warmup=None, seed=1)
    return ew.Comparison(sample(spec, settings, draws, RunOptions(jobs=1, progress=False)))
