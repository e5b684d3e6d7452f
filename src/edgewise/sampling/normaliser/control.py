"""A control variate for simulated means, which takes out 90% or more of their variance.

The pseudolikelihood's slope has mean zero at the parameters that gave the states. So one Newton step on it estimates
how far chance has moved the states' own parameters, with no bias. The normaliser tells what that does to the means.
"""

import numpy as np

from edgewise.kernels.structs import Indices, Matrix, Stack
from edgewise.model.discrete.coding import conditional_shares_by_row
from edgewise.sampling.normaliser.pool import Point, Pool

MOST_STATES = 8192  # for the curvature, which affects only the variance


class Control:
    def __init__(self, pool: Pool, rows: float) -> None:
        """Finds the curvature of each variable's conditional, in its thresholds and then its couplings."""
        pool = pool.thinned(MOST_STATES)
        coding, scores, roots = pool.coding, pool.scores, np.sqrt(pool.weights)
        rests = np.ascontiguousarray(2 * scores.T @ pool.centre.coupling)
        self.coding, self.curvatures, self.inverses = coding, [], []
        for head, codes in zip(coding.heads, coding.codes_of(scores), strict=True):
            size, (own, others) = coding.categories[head], self._scores_of(head)
            shares = np.zeros((len(codes), size))
            conditional_shares_by_row(coding, head, pool.centre.thresholds[head], rests, shares)
            misses = (np.eye(size)[codes] - shares).T * roots
            residuals = (coding.levels[own[:, 0], :size] @ misses).astype(np.float32)
            slopes = np.vstack([misses[1:], *(residuals[:, None] * scores[others])], dtype=np.float32)
            curvature = (slopes @ slopes.T).astype(float)
            self.curvatures.append(curvature + np.diag(0.5 / rows + 1e-5 * np.diag(curvature)))
            self.inverses.append(np.linalg.inv(self.curvatures[-1]))

    def steps(self, misses: Stack, residual_products: Stack) -> list[Point]:
        """For each run, from its mean of [x_s = c] − P(c | rest) and of (x_s − E[x_s | rest]) x_t."""
        runs, heads = len(misses), self.coding.heads
        thresholds, sums = np.zeros(misses.shape), np.zeros(residual_products.shape)
        precisions = np.full(residual_products.shape[1:], 1e-300)
        for head, inverse in zip(heads, self.inverses, strict=True):
            free, (own, others) = self.coding.categories[head] - 1, self._scores_of(head)
            slopes = np.hstack([misses[:, head, 1 : free + 1], residual_products[:, own, others].reshape(runs, -1)])
            precision: Matrix = 1 / np.diag(inverse)[free:].reshape(len(own), -1)
            precisions[own, others] = precision
            sums[:, own, others] = (slopes @ inverse[:, free:]).reshape(runs, len(own), -1) * precision
        steps = (sums + sums.transpose(0, 2, 1)) / (precisions + precisions.T)  # each end has estimated the pair
        for head, curvature in zip(heads, self.curvatures, strict=True):
            free, (own, others) = self.coding.categories[head] - 1, self._scores_of(head)
            left = misses[:, head, 1 : free + 1] - steps[:, own, others].reshape(runs, -1) @ curvature[free:, :free]
            thresholds[:, head, 1 : free + 1] = np.linalg.solve(curvature[:free, :free], left.T).T
        return [Point(own_thresholds, step / 2) for own_thresholds, step in zip(thresholds, steps, strict=True)]

    def _scores_of(self, head: int) -> tuple[Indices, Indices]:
        """A variable's scores as a column, and all the others as a row, so that together they index a block."""
        is_own = self.coding.head == head
        return np.flatnonzero(is_own)[:, None], np.flatnonzero(~is_own)
