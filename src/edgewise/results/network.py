"""One network as plain arrays, in the data's column order."""

from dataclasses import dataclass

import numpy as np

from edgewise.data.table import Variable
from edgewise.kernels.structs import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Network:
    """With z the scores of `Table.scores`: log f(z) = Σ_s τ_s(category of s) + zᵀWz + μᵀΘy + constant."""

    variables: tuple[Variable, ...]
    weights: Matrix  # W: symmetric. Its continuous block is −Θ / 2, diagonal included; the rest of the diagonal is 0
    thresholds: Matrix  # τ, by variable and category: −∞ past a variable's last category, 0 for a continuous one
    means: Vector  # μ, by variable: 0 for a discrete one

    @property
    def discrete(self) -> np.ndarray:
        return np.array([variable.discrete for variable in self.variables])

    @property
    def precision(self) -> Matrix:
        """Θ, over the continuous variables."""
        return -2 * self.weights[np.ix_(~self.discrete, ~self.discrete)]

    def rest_scores(self, scores: Matrix) -> Matrix:
        """By row and variable, the coefficient of its score in its log conditional density."""
        linear = -2 * self.weights @ self.means * ~self.discrete
        return 2 * scores @ (self.weights - np.diag(np.diag(self.weights))) + linear

    def category_probabilities(self, column: int, rest: Vector) -> Matrix:
        """Of a discrete variable given the rest, by row and category."""
        size = len(self.variables[column].categories)
        logits = self.thresholds[column, :size] + np.outer(rest, np.arange(size))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def conditional_sds(self, scores: Matrix) -> Vector:
        """Of each variable given the rest. A discrete one's variance is averaged over the rows of `scores`."""
        rest_scores, variances = self.rest_scores(scores), np.zeros(len(self.variables))
        variances[~self.discrete] = 1 / np.diag(self.precision)
        for column in np.flatnonzero(self.discrete).tolist():
            probabilities = self.category_probabilities(column, rest_scores[:, column])
            steps = np.arange(probabilities.shape[1])
            variances[column] = np.mean(probabilities @ steps**2 - (probabilities @ steps) ** 2)
        return np.sqrt(np.maximum(variances, 0))
