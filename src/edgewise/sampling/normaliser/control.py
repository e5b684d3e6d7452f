"""A control variate for simulated means, which takes out most of their variance.

The pseudolikelihood's slope has mean zero at the parameters that gave the states. So one Newton step on it estimates
how far chance has moved the states' own parameters, with no bias. The normaliser tells what that does to the means.
"""

import numpy as np

from edgewise.kernels.structs import Matrix, Scores
from edgewise.model.discrete.coding import Coding, conditional_shares_by_row
from edgewise.sampling.normaliser.pool import Point, Pool

MOST_STATES = 8192  # for the curvature, which affects only the variance
# By variable: from its slopes to its couplings' steps, and from those to its thresholds'.
Control = list[tuple[Scores, Scores]]


def make_control(pool: Pool, rows: float) -> Control:
    """A variable's slopes are in its free thresholds, and then in each of its scores' couplings with every score."""
    pool = pool.thinned(MOST_STATES)
    coding, p = pool.coding, len(pool.scores)
    rests = np.ascontiguousarray(2 * pool.scores.T @ pool.centre.coupling)
    precisions, parts = np.zeros((p, p)), []
    for head, codes in zip(coding.heads, coding.codes_of(pool.scores), strict=True):
        free, curvature = coding.categories[head] - 1, _curvature(pool, head, codes, rests)
        curvature += np.diag(0.5 / rows + 1e-5 * np.diag(curvature))
        inverse = np.linalg.inv(curvature)
        precisions[head : coding.stop[head]] = 1 / np.diag(inverse)[free:].reshape(-1, p)
        to_thresholds = np.linalg.solve(curvature[:free, :free], np.hstack([np.eye(free), -curvature[:free, free:]]))
        parts.append((inverse[free:], to_thresholds))
    # Both ends estimate a pair.
    shares = precisions / (precisions + precisions.T) * (coding.head[:, None] != coding.head)
    return [
        ((inverse * shares[head : coding.stop[head]].reshape(-1, 1)).astype("f4"), to_thresholds.astype("f4"))
        for head, (inverse, to_thresholds) in zip(coding.heads, parts, strict=True)
    ]


def _curvature(pool: Pool, head: int, codes: Matrix, rests: Matrix) -> Matrix:
    """Of one variable's conditional."""
    coding, size = pool.coding, pool.coding.categories[head]
    shares = np.zeros((len(codes), size))
    conditional_shares_by_row(coding, head, pool.centre.thresholds[head], rests, shares)
    misses = ((codes == np.arange(size)[:, None]) - shares.T) * np.sqrt(pool.weights)
    residuals = (coding.levels[head : coding.stop[head], :size] @ misses).astype(np.float32)
    slopes = np.vstack([misses[1:], *(residuals[:, None] * pool.scores)], dtype=np.float32)
    used = np.append(np.ones(size - 1), np.tile(coding.head != head, len(residuals)))
    return (slopes @ slopes.T) * np.outer(used, used)


def chance_step(control: Control, coding: Coding, misses: Matrix, residual_products: Matrix) -> Point:
    """From a run's mean of [x_s = c] − P(c | rest), and of (x_s − E[x_s | rest]) x_t."""
    thresholds, steps = np.zeros(misses.shape), np.zeros(residual_products.shape)
    variables = [(s, slice(s, coding.stop[s]), slice(1, coding.categories[s])) for s in coding.heads.tolist()]
    for (head, scores, free), (to_couplings, _) in zip(variables, control, strict=True):
        slopes = np.append(misses[head, free], residual_products[scores])
        steps[scores] = (to_couplings @ slopes).reshape(-1, len(steps))
    steps = steps + steps.T
    for (head, scores, free), (_, to_thresholds) in zip(variables, control, strict=True):
        thresholds[head, free] = to_thresholds @ np.append(misses[head, free], steps[scores])
    return Point(thresholds, steps / 2)
