"""The prior over graphs, as the odds of each edge given whatever that prior learns."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Bytes, Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import sigmoid, softplus
from edgewise.model.priors.stated import BetaBernoulli, FixedCount, StochasticBlock
from edgewise.model.spec import Spec
from edgewise.sampling.graph_prior.blocks import Blocks, draw_odds, make_blocks, update_blocks

STATED, LEARNED, BLOCKS, FIXED_COUNT = range(4)
BOLDNESS = 1.6  # caps a flip's probability at this times Gibbs's, or edges with even odds would flip in lockstep
STARTING_NEIGHBOURS = 10  # that a learned prior expects in the first sweep; affects only speed
LOGITS = np.linspace(-20, 20, 2001)  # where the joint prior's correction is tabulated


class GraphPrior(Struct):
    saved = ("odds", "logit", "blocks", "log_correction")

    kind: int
    odds: Matrix  # 0 and ∞ fix an edge
    nodes: Indices  # the variables that are not covariates
    a: float
    b: float
    logit: float  # of the learned probability
    log_correction: Vector  # log C on `LOGITS`, or empty
    blocks: Blocks
    handicap: float = 0.0  # taken from the log odds of every edge


def make_graph_prior(spec: Spec, present: Bytes, log_correction: Vector, rng: Generator) -> GraphPrior:
    """Also puts into `present` the edges that the prior insists on."""
    edges, stated, size = spec.priors.edges, spec.stated_probabilities, len(present)
    kinds = {BetaBernoulli: LEARNED, StochasticBlock: BLOCKS, FixedCount: FIXED_COUNT}
    kind = STATED if stated is not None else kinds[type(edges)]
    # A first sweep at even odds would fill a wide graph with edges that take many slow sweeps to clear.
    odds = np.full((size, size), min(STARTING_NEIGHBOURS / size, 1.0) if spec.tables[0].rows else 1.0)
    odds[spec.held], nodes = np.inf, np.flatnonzero(~spec.held.diagonal())
    present[:] = spec.held & ~np.eye(size, dtype=bool)
    if stated is not None:
        present[:] = (stated == 1) & ~np.eye(size, dtype=bool)
        odds = np.divide(stated, 1 - stated, out=np.full_like(odds, np.inf), where=stated < 1)
    elif isinstance(edges, FixedCount):
        s, t = nodes[rng.permutation(np.transpose(np.triu_indices(len(nodes), 1)))[: edges.k].T]
        present[s, t] = present[t, s] = 1
    beta = edges if isinstance(edges, BetaBernoulli) else BetaBernoulli()
    return GraphPrior(
        kind=kind,
        odds=odds,
        nodes=nodes,
        a=beta.a,
        b=beta.b,
        logit=0.0,
        log_correction=log_correction,
        blocks=make_blocks(
            edges if isinstance(edges, StochasticBlock) else StochasticBlock(), nodes, size * (kind == BLOCKS)
        ),
    )


def set_handicap(prior: GraphPrior, handicap: float) -> None:
    prior.odds *= math.exp(prior.handicap - handicap)
    prior.handicap = handicap


@kernel
def is_free(odds: float) -> bool:
    return 0 < odds < math.inf


@kernel
def update_graph_prior(prior: GraphPrior, present: Bytes, rng: Generator) -> None:
    if prior.kind == BLOCKS:
        update_blocks(prior.blocks, present, prior.odds, math.exp(-prior.handicap), rng)
    elif prior.kind == LEARNED:
        size, pairs = len(present), len(prior.nodes) * (len(prior.nodes) - 1) // 2
        edges = pairs - size * (size - 1) // 2  # less those with a covariate
        for s in range(size):
            for t in range(s):
                edges += present[s, t]
        a, b = prior.a + edges, prior.b + pairs - edges
        if len(prior.log_correction) == 0:
            prior.logit = math.log(draw_odds(a, b, rng))
        else:
            _walk_logit(prior, a, b, rng)
        learned = math.exp(prior.logit - prior.handicap)
        for s in prior.nodes:
            odds = prior.odds[s]
            for t in range(size):
                odds[t] = learned if odds[t] < math.inf else math.inf


@kernel
def edge_probability(prior: GraphPrior) -> float:
    return sigmoid(prior.logit)


@kernel
def _walk_logit(prior: GraphPrior, a: float, b: float, rng: Generator) -> None:
    """Metropolis steps on Beta(a, b) / C, which can lie far from the Beta itself."""
    step, current = 2.4 * math.sqrt(1 / a + 1 / b), _log_corrected_beta(prior, a, b, prior.logit)
    for _ in range(20):
        logit = prior.logit + step * rng.standard_normal()
        proposed = _log_corrected_beta(prior, a, b, logit)
        if abs(logit) < 200 and math.log(rng.random()) < proposed - current:
            prior.logit, current = logit, proposed


@kernel
def _log_corrected_beta(prior: GraphPrior, a: float, b: float, logit: float) -> float:
    table = prior.log_correction
    place = min(max((logit - LOGITS[0]) / (LOGITS[1] - LOGITS[0]), 0.0), len(table) - 1.001)
    below = int(place)
    return a * logit - (a + b) * softplus(logit) - table[below] - (place - below) * (table[below + 1] - table[below])
