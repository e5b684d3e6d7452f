"""Design effects across compared groups, and of the variables' levels.

A cluster that spans groups, such as a person seen twice, moves their weights together. That cancels in a difference,
and adds up in a weight that the groups share.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.data.sampling_variance import ProductVariances, cluster_variances
from edgewise.kernels.structs import Matrix, Vector
from edgewise.sampling.misfit.dispersion import T_WIDENING, Influence, sampling_units, smoothed


@dataclass(frozen=True, eq=False)
class JointAllowance:
    powers: Vector  # by group. The rest is what they leave over
    of_differences: Vector  # by pair
    of_shared: Vector
    of_levels: Vector | None  # by variable


def joint_allowance(influences: Sequence[Influence], alone: Vector) -> JointAllowance:
    """`alone` is each group's own dispersion. The powers suit the differences, which are what is asked for."""
    contrasts = list(_contrasts(influences))
    effects = [contrast.pair_effects() for contrast in contrasts]
    cancelling = np.mean([own / contrast.mean_of(alone) for own, contrast in zip(effects, contrasts, strict=True)])
    powers = np.maximum(alone * min(float(cancelling), 1), 1)
    of_differences = np.mean([own / c.mean_of(powers) for own, c in zip(effects, contrasts, strict=True)], axis=0)
    shared = _Combination(influences, np.array([own.table.rows for own in influences]) / powers)
    of_levels = _level_leftovers(contrasts, powers) if influences[0].table.design else None
    return JointAllowance(powers, of_differences, shared.pair_effects() / shared.mean_of(powers), of_levels)


def own_level_leftovers(influences: Sequence[Influence], powers: Vector) -> Matrix:
    """Groups × variables. Clusters move a mean far more than they move a weight."""
    return np.array([_level_leftovers([_Combination(influences, own)], powers) for own in np.eye(len(influences))])


def _level_leftovers(combinations: Sequence[_Combination], powers: Vector) -> Vector:
    """Intervals are only ever widened, since a threshold follows its variable's mean only in part."""
    return np.maximum(np.mean([own.level_effects() / own.mean_of(powers) for own in combinations], axis=0), 1)


def _contrasts(influences: Sequence[Influence]) -> Iterator[_Combination]:
    """Each group against the one after it. Their mean stands for any two."""
    count = len(influences)
    for index in range(count if count > 2 else 1):
        loadings = np.zeros(count)
        loadings[index], loadings[(index + 1) % count] = 1, -1
        yield _Combination(influences, loadings)


class _Combination:
    """The sum of the groups' estimates, each times its loading."""

    def __init__(self, influences: Sequence[Influence], loadings: Vector) -> None:
        self.members = np.flatnonzero(loadings).tolist()
        self.influences, loadings = [influences[group] for group in self.members], loadings[self.members]
        self.tables = [own.table for own in self.influences]
        rows = np.array([table.rows for table in self.tables])
        self.groups, variances = np.arange(len(rows)).repeat(rows), loadings**2 / rows
        self.shares = variances / variances.sum()  # of the variance under the model
        # Scaled so that independent rows of variance 1 give a variance of 1.
        by_group = loadings / rows * np.sqrt(rows.sum() / variances.sum())
        self.weights = np.concatenate([table.row_weights for table in self.tables]) * by_group[self.groups]

    def mean_of(self, by_group: Vector) -> float:
        return float(self.shares @ by_group[self.members])

    def pair_effects(self) -> Vector:
        variances = self._variances(np.vstack([own.residuals for own in self.influences]))
        effects = smoothed(self.influences[0], variances, self.shares @ [own.expected for own in self.influences])
        return self.shares @ [own.undiluted(effects) for own in self.influences]

    def level_effects(self) -> Vector:
        """By variable, for its mean: that of the product of its score with 1."""
        levels, firsts = np.vstack([own.levels for own in self.influences]), self.influences[0].firsts
        of_scores = (self._variances(np.column_stack([score, np.ones(len(score))])) for score in levels.T)
        effects = [own.by_pair[0, 1] * (1 + T_WIDENING * own.noise[0, 1]) for own in of_scores]
        return np.maximum.reduceat(effects, firsts)

    def _variances(self, columns: Matrix) -> ProductVariances:
        return cluster_variances(columns, self.weights, *sampling_units(self.tables), self.groups)
