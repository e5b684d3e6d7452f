"""From a pool of simulated states to a normaliser: a Normal bulk, and one by one the states that it would misjudge."""

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from edgewise.kernels.structs import Indices, Matrix, Vector, aligned, aligned_zeros, whole_lines
from edgewise.model.discrete.bulk import Bulk, read_means, update_bulk
from edgewise.model.discrete.normaliser import States, make_states
from edgewise.model.discrete.pseudolikelihood import distinct_rows
from edgewise.model.discrete.terms import list_field
from edgewise.model.discrete.wide import settle_wide
from edgewise.sampling.normaliser.pool import Pool, energies, is_category
from edgewise.sampling.normaliser.recipes import MOST_STATES, Recipe

# All of these affect the error, which is measured afterwards.
FEWEST_ROWS = 10  # a statistic that rests on fewer is too skewed for the bulk
STATES_A_RARITY = 64  # kept for each such statistic
SITE_ERROR = 0.025  # that propagation leaves in a slope, in posterior SDs
LEAST_BULK = 0.02  # of the pool's states: fewer would not give a covariance


def approximate(pool: Pool, rows: float, recipe: Recipe, rng: Generator) -> States:
    """The states that have most leverage are thinned, and the rest become the bulk."""
    if recipe.form == "propagated":
        return _propagated(pool, rows)
    rarity = _rarity(pool, rows)
    rare = rarity > 1 / FEWEST_ROWS
    apart = rare | (pool.leverage >= np.quantile(pool.leverage, 1 - recipe.share))
    if np.mean(~apart) < LEAST_BULK:
        apart[:] = True
    states, copies = _thinned(pool, np.flatnonzero(apart), recipe.states, rows * rarity, rng)
    if not apart.all():
        # The bulk is all that the kept states leave over, so it also makes up for the luck of their choice.
        # It could not do so for a rare statistic without giving it a negative mean.
        _fill_bulk(states, pool, np.where(rare, 0, 1 - copies), recipe.form == "wide", recipe.damping / rows)
    return states


def _propagated(pool: Pool, rows: float) -> States:
    states = make_states(pool.scores[:, :0], np.zeros(0), np.ones(0), pool.coding)
    propagation, states.bulk.size = states.bulk.propagation, 1 / pool.size
    propagation.guess = np.cov(pool.scores, aweights=pool.mean_weights) + 1e-4 * np.eye(len(pool.scores))
    propagation.tolerance = SITE_ERROR / np.sqrt(rows)
    return states


def _rarity(pool: Pool, rows: float) -> Vector:
    """For each state, the largest share that one such row would have in the variance of any statistic."""
    coding, weights = pool.coding, pool.weights
    rarity = np.zeros(pool.size, np.float32)
    for s, c in np.argwhere(is_category(coding)):
        chosen = pool.scores[s] == np.float32(coding.levels[s, c])
        expected = rows * weights.sum(where=chosen)
        if 0 < expected < FEWEST_ROWS and coding.head[s] == s:
            rarity = np.maximum(rarity, chosen / np.float32(max(expected, 1)))
    squares = pool.scores**2
    sums, peaks = rows * (squares * weights.astype(np.float32)) @ squares.T, squares.max(axis=1)
    for s, t in np.argwhere(np.outer(peaks, peaks) * FEWEST_ROWS > sums):
        if t < coding.head[s]:
            rarity = np.maximum(rarity, squares[s] * squares[t] / np.float32(max(sums[s, t], peaks[s] * peaks[t])))
    return rarity.astype(float)


def _thinned(pool: Pool, apart: Indices, count: float, rarity: Vector, rng: Generator) -> tuple[States, Vector]:
    """Also returns, for each state of the pool, how many like it the result makes it stand for."""
    first, kind = distinct_rows(pool.scores.T[apart])
    example, repeats = apart[first], np.bincount(kind)
    weights, mean_weights = (np.bincount(kind, own[apart]) for own in (pool.weights, pool.mean_weights))
    # Errors come from the few states of high leverage, so those are the likeliest to be kept.
    sway = mean_weights * pool.leverage[example] ** 1.5
    wanted = count * sway / (sway.sum() + 1e-300) + STATES_A_RARITY * mean_weights * rarity[example]
    while np.minimum(wanted, 1).sum() > MOST_STATES:
        wanted *= 0.9
    chances = np.minimum(wanted, 1)
    kept = np.diff(np.floor(np.cumsum([rng.random(), *chances]))) > 0
    scores, copies = pool.scores[:, example[kept]], np.zeros(pool.size)
    copies[apart] = (kept / np.maximum(chances, 1e-300))[kind]
    base = np.log(weights[kept] / chances[kept] + 1e-300) - energies(pool.terms, scores, [pool.centre])[0]
    return make_states(scores, base, np.where(chances < 1, 1.0, repeats)[kept], pool.coding), copies


def _fill_bulk(states: States, pool: Pool, parts: Vector, wide: bool, ridge: float) -> None:
    """From these `parts` of the pool's states. Its curvature is right on average over the posterior."""
    bulk, coding, shares = states.bulk, pool.coding, parts * pool.mean_weights / (parts @ pool.mean_weights)
    if wide:
        bulk.means, covariance = _wide_moments(bulk, pool, shares)
    else:
        bulk.means, covariance = pool.moments(shares, *np.tril_indices(len(coding.head), -1))
        covariance = _without_negative_variance(covariance)
    size, categories = len(covariance), np.arange(coding.categories.sum())
    covariance[categories, categories] += ridge
    symmetric = np.pad((covariance + covariance.T) / 2, ((0, 0), (0, whole_lines(size) - size)))
    bulk.covariance = aligned(symmetric.astype(np.float32))
    owns = bulk.wide.left.shape[1]
    bulk.pulls, bulk.owns, bulk.steps = aligned_zeros((2, whole_lines(size))), np.zeros((2, owns)), np.zeros(owns)
    bulk.commonest[:] = [own.argmax() for own in np.split(bulk.means, bulk.first_category[1:])[:-1]]
    bulk.level, bulk.size = float(np.log(parts @ pool.weights)), 1 / pool.size

    # So far its parameters count from the centre. From zero, an absent edge costs nothing.
    list_field(states.terms, -pool.centre.thresholds, -pool.centre.coupling)
    update_bulk(bulk, states.terms, 0, True)
    settle_wide(bulk.wide, True)
    at_zero, states.terms.count = np.empty_like(bulk.means), 0
    read_means(bulk, 0, at_zero)
    bulk.level, bulk.means = bulk.log_masses[0], at_zero


def _without_negative_variance(covariance: Matrix) -> Matrix:
    """Negative parts can leave some. The likelihood would then rise without end in that direction."""
    scales = np.sqrt(np.abs(np.diag(covariance))) + 1e-4
    correlation = covariance / np.outer(scales, scales)
    try:
        np.linalg.cholesky(correlation + 1e-4 * np.eye(len(scales)))  # a variable's categories are collinear
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlation)
        return (vectors * np.maximum(values, 0)) @ vectors.T * np.outer(scales, scales)
    return covariance


def _wide_moments(bulk: Bulk, pool: Pool, shares: Vector) -> tuple[Vector, Matrix]:
    """The means of all statistics, and the matrix over the categories and own products that `wide.py` describes."""
    coding, p, none = pool.coding, len(pool.scores), np.zeros(0, np.int64)
    category_means, of_categories = pool.moments(shares, none, none)
    weighted = pool.scores * shares
    means, products = weighted.sum(axis=1), weighted @ pool.scores.T
    sigma = products - np.outer(means, means) + 1e-4 * np.eye(p)  # a score may be constant in the bulk
    a, b = np.nonzero(np.tril(coding.head[:, None] == coding.head))
    # With no nominal variable all three are one matrix, which then stays in the cache.
    left, right = (sigma, sigma) if len(a) == p else (sigma[:, a].copy(), sigma[:, b].copy())
    bulk.wide.covariance, bulk.wide.left, bulk.wide.right = sigma, left, right
    bulk.wide.owns = np.array([a, b])

    # The energy's regression on the own products is a function of the categories, and so adds to their thresholds.
    own_precision = np.linalg.inv(sigma[a][:, a] * sigma[b][:, b] + sigma[a][:, b] * sigma[b][:, a])
    s, c = np.nonzero(is_category(coding))
    own_values = (s[:, None] == coding.head[a]) * (coding.levels[a] * coding.levels[b]).T[c]
    to_thresholds = np.hstack([np.eye(len(s)), own_values @ own_precision])
    matrix = to_thresholds.T @ of_categories @ to_thresholds - block_diag(0 * of_categories, own_precision)
    return np.concatenate([category_means, products[np.tril_indices(p, -1)]]), matrix
