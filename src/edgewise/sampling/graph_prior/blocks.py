"""The stochastic block model: a mixture of finite mixtures (Geng, Bhattacharya and Pati 2019)."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Bytes, Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import draw_index, softmax
from edgewise.model.priors.stated import StochasticBlock

STARTING_BLOCKS = 8


class Blocks(Struct):
    saved = ("labels", "count")

    labels: Indices  # by variable; a covariate's means nothing
    nodes: Indices  # the other variables
    count: int = 1  # blocks that hold a variable
    beta: Matrix  # (between, within) × (a, b)
    concentration: float
    log_new_block: Vector  # the prior weight of opening a block, by the number in use
    sizes: Vector
    edges: Matrix  # between each pair of blocks
    links: Vector  # from one variable to each block
    weights: Vector


def make_blocks(prior: StochasticBlock, nodes: Indices, size: int) -> Blocks:
    """With `size` 0, a placeholder for other edge priors."""
    log_v = np.logaddexp.reduce(log_partition_terms(prior, len(nodes)), axis=1) if size else np.zeros(1)
    return Blocks(
        labels=np.zeros(size, np.int64),
        nodes=nodes[:size],
        beta=np.array([[prior.between_a, prior.between_b], [prior.within_a, prior.within_b]], float),
        concentration=prior.concentration,
        log_new_block=np.diff(log_v) + math.log(prior.concentration),
        **{name: np.zeros(size) for name in ("sizes", "links", "weights")},
        edges=np.zeros((size, size)),
    )


def log_block_prior(prior: StochasticBlock, size: int) -> Vector:
    """The log prior of 1, 2, … blocks, as far as any has weight."""
    from scipy.stats import poisson

    return poisson.logpmf(np.arange(size + 50 + int(5 * prior.rate)), prior.rate)


def log_partition_terms(prior: StochasticBlock, size: int) -> Matrix:
    """By blocks in use (0 to `size`) and blocks in all (from 1): the log of their part in a partition's probability."""
    from scipy.special import gammaln

    log_prior = log_block_prior(prior, size)
    blocks, used = np.arange(1, len(log_prior) + 1), np.arange(size + 1)[:, None]
    rising = gammaln(prior.concentration * blocks + size) - gammaln(prior.concentration * blocks)
    return log_prior + gammaln(blocks + 1) - gammaln(np.maximum(blocks - used + 1, 0)) - rising


def scatter_blocks(blocks: Blocks, rng: Generator) -> None:
    """Start again from many blocks: moving one variable at a time merges blocks far more readily than it splits one."""
    blocks.count = min(STARTING_BLOCKS, len(blocks.nodes))
    blocks.labels[blocks.nodes] = rng.permutation(len(blocks.nodes)) % STARTING_BLOCKS


@kernel
def update_blocks(blocks: Blocks, present: Bytes, odds: Matrix, factor: float, rng: Generator) -> None:
    """Draw each label with the edge probabilities integrated out, and then those probabilities' `odds` × `factor`."""
    labels, edges, nodes = blocks.labels, blocks.edges, blocks.nodes
    blocks.sizes[:] = 0.0
    for b in range(blocks.count):
        edges[b, :] = 0.0
    for place, s in enumerate(nodes):
        _count_links(blocks, present, s, place)
        _join(blocks, labels[s], 1.0)
    for s in nodes:
        _count_links(blocks, present, s, len(nodes))
        _join(blocks, labels[s], -1.0)
        if blocks.sizes[labels[s]] == 0:
            _close_block(blocks, labels[s])
        labels[s] = _draw_label(blocks, rng)
        blocks.count = max(blocks.count, labels[s] + 1)
        _join(blocks, labels[s], 1.0)
    for b in range(blocks.count):
        for c in range(b + 1):
            shape_for, shape_against = _beta_shapes(blocks, b, c)
            edges[b, c] = edges[c, b] = factor * draw_odds(shape_for, shape_against, rng)
    for s in nodes:
        for t in nodes:
            odds[s, t] = edges[labels[s], labels[t]]


@kernel
def draw_odds(a: float, b: float, rng: Generator) -> float:
    """The odds of a Beta(a, b) probability, kept from 0 and ∞, which would fix an edge."""
    return (rng.standard_gamma(a) + 1e-100) / (rng.standard_gamma(b) + 1e-100)


@kernel
def _draw_label(blocks: Blocks, rng: Generator) -> int:
    count, weights = blocks.count, blocks.weights[: blocks.count + 1]
    blocks.sizes[count] = blocks.links[count] = 0.0
    for c in range(count + 1):
        blocks.edges[count, c] = blocks.edges[c, count] = 0.0
    for b in range(count + 1):
        weights[b] = math.log(blocks.sizes[b] + blocks.concentration) if b < count else blocks.log_new_block[count]
        for c in range(count):
            a, against = _beta_shapes(blocks, b, c)
            weights[b] += _log_beta(a + blocks.links[c], against + blocks.sizes[c] - blocks.links[c])
            weights[b] -= _log_beta(a, against)
    softmax(weights)
    return draw_index(weights, rng.random())


@kernel
def _beta_shapes(blocks: Blocks, b: int, c: int) -> tuple[float, float]:
    pairs = blocks.sizes[b] * (blocks.sizes[c] if b != c else (blocks.sizes[b] - 1) / 2)
    beta = blocks.beta[1 if b == c else 0]
    return beta[0] + blocks.edges[b, c], beta[1] + pairs - blocks.edges[b, c]


@kernel
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@kernel
def _count_links(blocks: Blocks, present: Bytes, s: int, before: int) -> None:
    blocks.links[:] = 0.0
    for t in blocks.nodes[:before]:
        blocks.links[blocks.labels[t]] += present[s, t]


@kernel
def _join(blocks: Blocks, b: int, sign: float) -> None:
    blocks.sizes[b] += sign
    for c in range(blocks.count):
        blocks.edges[b, c] = blocks.edges[c, b] = blocks.edges[b, c] + sign * blocks.links[c]


@kernel
def _close_block(blocks: Blocks, b: int) -> None:
    """Give an empty block's label to the last block."""
    last = blocks.count = blocks.count - 1
    blocks.sizes[b], blocks.links[b] = blocks.sizes[last], blocks.links[last]
    for c in range(last):
        blocks.edges[b, c] = blocks.edges[c, b] = blocks.edges[last, last if c == b else c]
    for s in blocks.nodes:
        if blocks.labels[s] == last:
            blocks.labels[s] = b
