"""What the graph's prior really is: each edge's prior probability, and the joint prior's correction C(t)."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgewise.data.table import Table, Variable
from edgewise.kernels.structs import Indices, Vector
from edgewise.model.priors.stated import Bernoulli, BetaBernoulli, FixedCount, Priors, StochasticBlock
from edgewise.model.spec import Scales, Spec
from edgewise.sampling.adaptation.warmup import warm_up
from edgewise.sampling.graph_prior.blocks import log_block_prior
from edgewise.sampling.graph_prior.odds import LOGITS
from edgewise.sampling.run.chain import Chain, unwatched

KNOTS = np.array([-8, -5, -3.5, -2.5, -1.75, -1, -0.25, 0.5, 1.25, 2, 3, 4.5, 7])  # logits at which the prior is run


class Effort(NamedTuple):
    """How long a sampler runs on the prior. It trades Monte Carlo error for time."""

    pair_visits: int  # sweeps × the pairs that are pooled
    fewest_sweeps: int
    fewest_warm_up: int


EFFORTS = {"gibbs": Effort(40_000, 30, 15), "metropolis": Effort(400_000, 300, 200)}
LONE_PAIR_COST, PAIRS_A_FURTHER_COST = 5, 40  # a sweep's cost in those visits, where each pair stands alone
SWEEPS_A_WARM_UP = 10


def prior_inclusion(spec: Spec) -> Vector:
    """By pair. Unless the prior is hierarchical, positive definiteness moves it away from what was stated."""
    layout, edges = spec.layout, spec.priors.edges
    first, second = np.triu_indices(len(layout.order), 1)
    inclusion, continuous = _stated_inclusion(spec, first, second), first >= layout.discrete
    if spec.hierarchical or spec.partitioned or spec.fixed[layout.discrete :, layout.discrete :].all():
        return inclusion
    if layout.groups == 1 and spec.edge_probabilities is None and isinstance(edges, Bernoulli):
        inclusion[continuous] = _joint_density(spec.priors, layout.q)
    elif layout.groups == 1 and spec.edge_probabilities is None and isinstance(edges, BetaBernoulli):
        from scipy.special import betaincinv, expit, logit

        logits = logit(betaincinv(edges.a, edges.b, (np.arange(4000) + 0.5) / 4000))
        inclusion[continuous] = expit(logits + np.interp(logits, LOGITS, _logit_shifts(spec.priors, layout.q))).mean()
    elif spec.stated_probabilities is not None:  # the other pairs are independent of these
        simulated = _simulate(
            without_data(spec, layout.order[layout.discrete :]), pooled=spec.edge_probabilities is None
        )
        inclusion[continuous] = np.where(spec.fixed[first, second], inclusion, np.nan)[continuous]
        inclusion[np.isnan(inclusion)] = simulated[np.isnan(inclusion[continuous])]
    else:
        inclusion = _simulate(without_data(spec, layout.order), pooled=True)
    return inclusion


def log_correction(spec: Spec) -> Vector:
    """log C on `LOGITS`, which lets a learned edge probability keep its stated prior under the joint prior."""
    q, learned = spec.layout.q, spec.stated_probabilities is None and isinstance(spec.priors.edges, BetaBernoulli)
    if not learned or spec.priors.hierarchical or spec.layout.groups > 1 or q < 2:
        return np.zeros(0)
    from scipy.integrate import cumulative_trapezoid
    from scipy.special import expit

    slopes = q * (q - 1) / 2 * (expit(LOGITS + _logit_shifts(spec.priors, q)) - expit(LOGITS))
    return cumulative_trapezoid(slopes, LOGITS, initial=0)


def without_data(spec: Spec, columns: Indices) -> Spec:
    probabilities = None if spec.edge_probabilities is None else spec.edge_probabilities[np.ix_(columns, columns)]
    tables = (_no_rows([spec.variables[column] for column in columns]),) * len(spec.tables)
    kept = np.isin(spec.score_columns, columns)
    # A continuous variable's factor rescales its slab and its diagonal together, which moves no prior odds.
    factors = np.where(np.arange(len(kept)) < spec.layout.p, spec.slab_factors / spec.units, 1.0)
    scales = Scales(factors[kept], spec.scales.thresholds[kept[: spec.layout.p]])
    return replace(
        spec, tables=tables, standardize=True, edge_probabilities=probabilities, fitted_scales=scales, dispersions=()
    )


def _no_rows(variables: list[Variable]) -> Table:
    return Table(tuple(variables), np.zeros((0, len(variables))), 0, 0, np.zeros(0, np.int64))


def _stated_inclusion(spec: Spec, first: Indices, second: Indices) -> Vector:
    if spec.stated_probabilities is not None:
        return spec.stated_probabilities[first, second]
    return np.where(spec.held[first, second], 1.0, _shared_inclusion(spec))


def _shared_inclusion(spec: Spec) -> float:
    """Of any pair of the network, under a prior that ties the pairs together."""
    edges, size = spec.priors.edges, len(spec.tables[0].nodes)
    if isinstance(edges, StochasticBlock):
        weights = np.exp(log_block_prior(edges, 0))
        together = weights @ ((edges.concentration + 1) / (edges.concentration * np.arange(1, len(weights) + 1) + 1))
        within, between = (
            edges.within_a / (edges.within_a + edges.within_b),
            edges.between_a / (edges.between_a + edges.between_b),
        )
        return float(together * within + (1 - together) * between)
    assert isinstance(edges, FixedCount | BetaBernoulli)
    return edges.k / math.comb(size, 2) if isinstance(edges, FixedCount) else edges.a / (edges.a + edges.b)


@lru_cache(maxsize=256)
def _joint_density(priors: Priors, q: int) -> float:
    """The share of pairs that are edges under the joint prior with one stated probability."""
    spec = Spec((_no_rows([Variable(str(j), "continuous") for j in range(q)]),), priors)
    return float(_simulate(spec, pooled=True)[0])


def _logit_shifts(priors: Priors, q: int) -> Vector:
    """On `LOGITS`: how far the joint prior moves the logit of an edge from the one stated."""
    from scipy.interpolate import CubicSpline
    from scipy.special import expit, logit

    densities = [_joint_density(replace(priors, edges=Bernoulli(t)), q) for t in expit(KNOTS)]
    return CubicSpline(KNOTS, logit(densities) - KNOTS)(np.clip(LOGITS, KNOTS[0], KNOTS[-1]))


def _simulate(spec: Spec, pooled: bool) -> Vector:
    """Each pair's inclusion with no data, to about 0.003. Pairs of one kind are exchangeable, so can be `pooled`."""
    sampler = "gibbs" if spec.layout.groups == 1 and spec.stated_probabilities is not None else "metropolis"
    chain, effort = Chain(spec, sampler, "pseudo", np.zeros(0), np.random.default_rng(0)), EFFORTS[sampler]
    pairs = len(chain.evidence.masses)
    cost = pairs if pooled else LONE_PAIR_COST + pairs / PAIRS_A_FURTHER_COST
    sweeps = max(int(effort.pair_visits / cost), effort.fewest_sweeps)
    warm_up(chain, max(sweeps // SWEEPS_A_WARM_UP, effort.fewest_warm_up), unwatched)
    chain.run(sweeps)
    inclusion = chain.forget()
    if not pooled:
        return inclusion
    kinds = np.sum(np.triu_indices(len(spec.variables), 1) >= np.int64(spec.layout.discrete), axis=0)
    return (np.bincount(kinds, inclusion) / np.maximum(np.bincount(kinds), 1))[kinds]
