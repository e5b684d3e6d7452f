"""Three variables, some nominal and at most one continuous, written from the model's definition.

Nominal scores are Helmert contrasts here, which the package does not use: a Normal slab makes all such sets alike.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import linalg, stats
from scipy.special import log_softmax, logsumexp, softmax

import edgewise as ew

from .enumeration import BATCHES, _importance_sample, _laplace

PAIRS = list(combinations(range(3), 2))
NAMES = ["a", "b", "c"]
SLAB, DIRICHLET = 0.5, 2.0
PRIORS = ew.Priors(weights=ew.Normal(SLAB), thresholds=ew.Dirichlet(DIRICHLET), spread="marginal")


@dataclass(frozen=True)
class Trio:
    kinds: tuple  # ("nominal", K) or ("ordinal", K); the last may be ("continuous", 0)
    power: float | None = None  # of the pseudolikelihood

    @property
    def discrete(self):
        return [count for _, count in self.kinds if count]

    @property
    def types(self):
        made = {"nominal": ew.Nominal, "ordinal": ew.Ordinal}
        kinds = [made[kind](range(count)) if count else ew.Continuous(0, 1) for kind, count in self.kinds]
        return dict(zip(NAMES, kinds, strict=True))

    def contrasts(self, variable):
        kind, count = self.kinds[variable]
        return linalg.helmert(count).T / np.sqrt(2) if kind == "nominal" else np.arange(count or 1.0)[:, None]

    def sizes(self, graph):
        """Thresholds, then a continuous variable's mean and log precision, then each present pair's block."""
        blocks = [
            self.contrasts(s).shape[1] * self.contrasts(t).shape[1] * on
            for (s, t), on in zip(PAIRS, graph, strict=True)
        ]
        return [*(count - 1 for count in self.discrete), 2 * (len(self.discrete) < 3), *blocks]

    def split(self, points, graph):
        *thresholds, own, ab, ac, bc = np.split(points, np.cumsum(self.sizes(graph))[:-1], axis=-1)
        blocks = []
        for (s, t), block in zip(PAIRS, (ab, ac, bc), strict=True):
            shape = (*points.shape[:-1], self.contrasts(s).shape[1], self.contrasts(t).shape[1])
            blocks.append(block.reshape(shape) if block.size else np.zeros(shape))
        return [np.concatenate([0 * part[..., :1], part], axis=-1) for part in thresholds], own, blocks

    def by_category(self, points, graph):
        """Every pair's weights as `Fit.pair` gives them, end to end."""
        sides = [self.contrasts(s) if kind == "nominal" else np.ones((1, 1)) for s, (kind, _) in enumerate(self.kinds)]
        tables = [
            sides[s] @ block @ sides[t].T for (s, t), block in zip(PAIRS, self.split(points, graph)[2], strict=True)
        ]
        return np.concatenate([table.reshape(*points.shape[:-1], -1) for table in tables], axis=-1)

    def field(self, points, graph, origins):
        """Each state's log probability, and a continuous variable's mean there."""
        thresholds, own, blocks = self.split(points, graph)
        states = np.array(list(product(*map(range, self.discrete))))
        scores = [self.contrasts(s)[codes] - origins[s] for s, codes in enumerate(states.T)]
        energy, pull = sum(part[..., codes] for part, codes in zip(thresholds, states.T, strict=True)), 0.0
        for (s, t), block in zip(PAIRS, blocks, strict=True):
            if t < len(scores):
                energy = energy + 2 * np.einsum("ia,...ab,ib->...i", scores[s], block, scores[t])
            else:
                pull = pull + 2 * block[..., 0] @ scores[s].T
        if not own.size:
            return log_softmax(energy, axis=-1), None
        mean, precision = own[..., :1], np.exp(own[..., 1:])
        return log_softmax(energy + pull * mean + pull**2 / precision / 2, axis=-1), mean + pull / precision

    def log_density(self, points, graph, rows):
        codes = rows[:, : len(self.discrete)].astype(int)
        origins = [self.contrasts(s)[own].mean(axis=0) for s, own in enumerate(codes.T)]
        (thresholds, own, blocks), (logs, means) = self.split(points, graph), self.field(points, graph, origins)
        states, grid = np.ravel_multi_index(codes.T, self.discrete), logs.reshape(*logs.shape[:-1], *self.discrete)
        if self.power:
            axes = range(-len(self.discrete), 0)
            logs = self.power * sum(log_softmax(grid, axis=axis) for axis in axes).reshape(logs.shape)
        value = logs @ np.bincount(states, minlength=logs.shape[-1])
        value += sum(DIRICHLET * log_softmax(part, axis=-1).sum(axis=-1) for part in thresholds)
        value += sum(
            on * stats.norm.logpdf(block, 0, SLAB).sum(axis=(-1, -2)) for on, block in zip(graph, blocks, strict=True)
        )
        if own.size:
            mean, log_precision = own[..., 0], own[..., 1]
            squares = ((rows[:, -1] - means[..., states]) ** 2).sum(axis=-1)
            value += (
                (len(rows) / 2 + 1) * log_precision - np.exp(log_precision) * (squares + 1 / SLAB) / 2 - mean**2 / 2
            )
        return value

    def from_prior(self, graph, rng):
        logs = [np.log(rng.gamma(DIRICHLET, size=count)) for count in self.discrete]
        own = [rng.normal(), np.log(2 * rng.exponential(SLAB))] if len(self.discrete) < 3 else []
        return np.concatenate(
            [*(part[1:] - part[0] for part in logs), own, rng.normal(0, SLAB, sum(self.sizes(graph)[-3:]))]
        )

    def simulate(self, point, graph, count, rng):
        logs, means = self.field(point, graph, [self.contrasts(s).mean(axis=0) for s in range(len(self.discrete))])
        states = rng.choice(len(logs), count, p=np.exp(logs))
        columns = list(np.unravel_index(states, self.discrete))
        if means is not None:
            columns.append(rng.normal(means[states], np.exp(-self.split(point, graph)[1][1] / 2)))
        return np.column_stack(columns).astype(float)

    def enumerate(self, rows, rng, draws=400):
        """By batch: each pair's inclusion, and the mean of `by_category`."""
        graphs, evidence, means = list(product((0, 1), repeat=3)), [], []
        for graph in graphs:

            def density(points, graph=graph):
                return self.log_density(points, graph, rows)

            points, logs = _importance_sample(
                density, *_laplace(density, np.zeros(sum(self.sizes(graph)))), BATCHES * draws, rng
            )
            logs, values = logs.reshape(BATCHES, draws), self.by_category(points, graph).reshape(BATCHES, draws, -1)
            evidence.append(logsumexp(logs, axis=1))
            means.append(np.einsum("bd,bdw->bw", softmax(logs, axis=1), values))
        shares = softmax(np.transpose(evidence), axis=1)
        return shares @ graphs, np.einsum("bg,gbw->bw", shares, means)

    def fit(self, rows, **options):
        likelihood = {None: "full", 0.5: "tempered", 1.0: "pseudo"}[self.power]
        frame = pd.DataFrame(rows, columns=NAMES)
        return ew.fit(frame, types=self.types, priors=PRIORS, likelihood=likelihood, jobs=1, progress=False, **options)


def pair_tables(fitted):
    """In the order of `Trio.by_category`."""
    tables = [fitted.pair(NAMES[s], NAMES[t]).sort_values(["source_category", "target_category"]) for s, t in PAIRS]
    return pd.concat([table.assign(pair=pair) for pair, table in enumerate(tables)], ignore_index=True)


def calibration_ranks(trio, rng, rows=60, ranked=39):
    """Where each pair's true size ranks among the draws, from 0 to 1, for a truth that is drawn from the prior."""
    graph = rng.integers(2, size=3)
    point = trio.from_prior(graph, rng)
    fitted = trio.fit(
        trio.simulate(point, graph, rows, rng), chains=1, warmup=100, draws=5 * ranked, seed=int(rng.integers(2**32))
    )
    true = np.array([np.sqrt(np.mean(block**2)) for block in trio.split(point, graph)[2]])
    drawn = np.abs(fitted.posterior.weight_draws.toarray()[::5])
    return ((drawn < true).sum(axis=0) + rng.random(3) * (1 + (drawn == true).sum(axis=0))) / (ranked + 1)
