"""How much more the weights vary between samples than the model says: each pair's design effect, and their mean.

Response styles, heavy tails, sampling weights and clusters all show here. docs/model.md has the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from edgewise.data.sampling_variance import ProductVariances, cluster_variances, row_variances, standardised
from edgewise.data.table import Table
from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.sampling.misfit.rough_fit import RoughFit

# All of these affect answers.
LEAST_DISPERSION = 1.04  # below this, or within `SURE` errors of 1, independent rows keep their exact posterior
SURE = 2.0
FALSE_ALARM = 0.05  # of the same for single pairs, over all of them
MOST_DILUTION = 2.5
MOST_SHRINKING = 1.5  # of one pair's ratio, in its standard errors
HARMLESS_LEFTOVER = 1.5  # while no pair of independent rows is further than this above the mean, one power serves
FEWEST_FOR_FACTORS = 6  # variables, to tell which of them the design effects follow
T_WIDENING = 1.2  # a 95% t interval's variance exceeds the Normal's by about this times its estimate's squared error


@dataclass(frozen=True, eq=False)
class DesignEffects:
    mean: float
    by_pair: Vector | None = None  # None where the mean serves all

    def leftovers(self, power: float) -> Vector | None:
        """What raising the likelihood to 1 / `power` leaves over, by pair."""
        return None if self.by_pair is None else self.by_pair / power


class Influence:
    """One group's residuals, and how much the model says that their products vary."""

    def __init__(self, rough: RoughFit) -> None:
        table = self.table = rough.table
        spans = table.spans[: len(table.nodes)]
        scores = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        self.firsts = np.cumsum([0, *(variable.width for variable in table.nodes[:-1])])
        plain, weights = rough.regressions.residuals(rough.scores)[:, scores], table.row_weights
        self.plain = standardised(plain, weights)  # tells whether there is dispersion, and the jackknife's how much
        self.residuals = standardised(rough.regressions.jackknife_residuals(table.clusters)[:, scores], weights, plain)
        self.levels = standardised(rough.scores[:, scores], weights)
        self.noise: Vector | float = 0.0  # the squared relative error of `expected`
        if len(rough.coding.head) == 0:  # Isserlis's theorem
            expected = 1 + (self.plain.T @ (self.plain * weights[:, None]) / table.rows) ** 2
        else:
            simulated = rough.regressions.residuals(rough.simulate())[:, scores]
            ones = np.ones(len(simulated))
            variances = row_variances(standardised(simulated, ones), ones)
            expected, self.noise = variances.by_pair, self.by_pair(variances.noise)
        self.known = self.by_pair(np.outer(rough.known[scores], rough.known[scores]))
        self.expected = np.maximum(self.by_pair(expected), 1e-3)

    def by_pair(self, by_scores: Matrix) -> Vector:
        """The mean over each pair's scores."""
        sums = np.add.reduceat(np.add.reduceat(by_scores, self.firsts, axis=0), self.firsts, axis=1)
        widths = np.diff(self.firsts, append=len(by_scores))
        return (sums / np.outer(widths, widths))[np.triu_indices(len(widths), 1)]

    def undiluted(self, effects: Vector) -> Vector:
        """Redrawn cells follow the model. That dilutes the excess here, and again in the sampler, whose redrawing is
        not tempered. Unequal weights alone make no such excess.
        """
        dilution = np.minimum((2 - self.known) / np.maximum(self.known, 0.1), MOST_DILUTION)
        return effects + (dilution - 1) * np.maximum(effects - np.mean(self.table.row_weights**2), 0)


def design_effects(influence: Influence) -> DesignEffects:
    table, residuals = influence.table, influence.residuals
    is_plain = table.weights is None and table.clusters is None
    if is_plain and not _is_dispersed(influence, row_variances(influence.plain, table.row_weights)):
        return DesignEffects(1.0)
    if table.clusters is None and table.strata is None:
        variances = row_variances(residuals, table.row_weights)
    else:
        variances = cluster_variances(
            residuals, table.row_weights, *sampling_units([table]), np.zeros(table.rows, np.int64)
        )
    effects = influence.undiluted(smoothed(influence, variances, influence.expected))
    mean = max(float(effects.mean()), 1.0)
    if not is_plain:
        return DesignEffects(mean, effects)
    return DesignEffects(mean, np.maximum(effects, 1) if effects.max() > HARMLESS_LEFTOVER * mean else None)


def _is_dispersed(influence: Influence, variances: ProductVariances) -> bool:
    """Whether the pairs on average, or any one of them, vary more than chance explains."""
    observed, expected = influence.by_pair(variances.by_pair), influence.expected
    mean, errors = observed.sum() / expected.sum(), np.sqrt(influence.by_pair(variances.noise) + influence.noise)
    if mean > LEAST_DISPERSION and np.log(mean) > SURE * variances.relative_error:
        return True
    least = np.maximum(np.exp(-ndtri(FALSE_ALARM / len(observed)) * errors), HARMLESS_LEFTOVER)
    return bool((observed > least * expected).any())


def sampling_units(tables: Sequence[Table]) -> tuple[Indices, Indices]:
    """Each row's cluster and stratum, where by default it is a cluster of its own in the one stratum."""
    clusters = [table.positions if table.clusters is None else table.clusters for table in tables]
    strata = [np.zeros(table.rows, np.int64) if table.strata is None else table.strata for table in tables]
    return np.concatenate(clusters), np.concatenate(strata)


def smoothed(influence: Influence, variances: ProductVariances, expected: Vector) -> Vector:
    """One pair's ratio is noisy, so it is shrunk towards what its two variables show with all the others."""
    raw, noise = influence.by_pair(variances.by_pair) / expected, float(np.mean(influence.by_pair(variances.noise)))
    size, overall = len(influence.firsts), max(float(raw @ expected / expected.sum()), 1e-3)
    pattern, fitted_share = np.full(len(raw), overall), 1 / len(raw)
    if size >= FEWEST_FOR_FACTORS:
        factored = np.maximum(_constant_plus_product(raw, size), 0.25 * min(overall, 1))
        chance = noise * 2 * size / len(raw)  # the variance that noise alone would give such a pattern
        trust = max(1 - chance / max(np.var(factored / overall), 1e-12), 0)
        pattern, fitted_share = overall + trust * (factored - overall), 1 / len(raw) + trust**2 * size / len(raw)
    real = max(np.mean((raw / pattern - 1) ** 2) - noise, 0)
    kept = real / (real + noise)
    squared_error = max(noise * (kept + (1 - kept) ** 2 * fitted_share), variances.relative_error**2)
    least = np.maximum(raw * np.exp(-MOST_SHRINKING * np.sqrt(influence.by_pair(variances.noise))), 0.1 * overall)
    return np.maximum(pattern + kept * (raw - pattern), least) * (1 + T_WIDENING * squared_error)


def _constant_plus_product(by_pair: Vector, size: int) -> Vector:
    """The least-squares c + a_u a_v. Clusters give that form: 1 + (rows in each − 1) × two intraclass correlations."""
    u, v = np.triu_indices(size, 1)
    matrix, constant, factors = np.zeros((size, size)), float(np.quantile(by_pair, 0.1)), np.ones(size)
    matrix[u, v] = matrix[v, u] = by_pair
    for _ in range(50):
        along = matrix @ factors - constant * (factors.sum() - factors)
        factors = (factors + np.maximum(along, 0) / (factors @ factors - factors**2 + 1e-12)) / 2
        constant = float(2 * by_pair.sum() - factors.sum() ** 2 + factors @ factors) / (2 * len(by_pair))
    return constant + factors[u] * factors[v]
