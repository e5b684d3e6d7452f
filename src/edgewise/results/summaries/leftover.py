"""Pairs that vary more, or less, than the one power on the likelihood allows for.

Were a pair's own likelihood raised to a further power 1 / r, its weight given an edge would keep its mean and have r
times the variance. Its log Bayes factor, which is z² / 2 less an Occam factor, would have z² / r in place of z².
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from edgewise.kernels.structs import Indices, Vector
from edgewise.model.spec import Spec
from edgewise.results.pairs import Pairs

WELL_MEASURED = 4.0  # log odds, past which z comes from the weight's draws
CONTINUOUS_SLAB = 0.35  # about the SD of a partial correlation, once positive definiteness has narrowed the slab


@dataclass(frozen=True, eq=False)
class PairEstimates:
    """By pair of the network, in standard scores."""

    log_odds: Vector
    prior_log_odds: Vector  # NaN where the prior fixes the edge
    inclusion: Vector
    mcse: Vector
    weight: Vector
    weight_sd: Vector
    ess: Vector

    @property
    def given_an_edge(self) -> tuple[Vector, Vector]:
        """The weight's mean and variance."""
        inclusion = np.maximum(self.inclusion, 1e-12)
        mean = self.weight / inclusion
        return mean, np.maximum((self.weight_sd**2 + self.weight**2) / inclusion - mean**2, 0)


def with_leftovers(
    own: PairEstimates, leftovers: Vector, spec: Spec, pairs: Pairs, standardizing: Vector
) -> PairEstimates:
    """Evidence is only ever discounted: sharpening it would multiply its Monte Carlo error too."""
    (mean, variance), excess = own.given_an_edge, np.maximum(leftovers, 1)
    half_z_squared, occam, is_drawn = _evidence_parts(own, spec, pairs, standardizing)
    start = np.where(own.log_odds > WELL_MEASURED, own.prior_log_odds + half_z_squared - occam, own.log_odds)
    discounted = start + discounts(own, leftovers, spec, pairs, standardizing)
    applies = (excess > 1) & ~np.isnan(own.prior_log_odds)
    log_odds = np.where(applies, discounted, own.log_odds)
    inclusion = np.where(applies, expit(log_odds), own.inclusion)

    counted_error = own.mcse / np.maximum(own.inclusion * (1 - own.inclusion), expit(-WELL_MEASURED))
    error = np.where(is_drawn, np.minimum(half_z_squared, 1e6) * np.sqrt(2 / own.ess), counted_error) / excess
    return replace(
        own,
        log_odds=log_odds,
        inclusion=inclusion,
        mcse=np.where(applies, inclusion * (1 - inclusion) * error, own.mcse),
        weight=inclusion * mean,
        weight_sd=np.sqrt(inclusion * (leftovers * variance + (1 - inclusion) * mean**2)),
    )


def discounts(own: PairEstimates, leftovers: Vector, spec: Spec, pairs: Pairs, standardizing: Vector) -> Vector:
    """What the leftovers add to each pair's log odds."""
    half_z_squared, excess = _evidence_parts(own, spec, pairs, standardizing)[0], np.maximum(leftovers, 1)
    return np.nan_to_num(0.5 * _weight_counts(pairs) * np.log(excess) - half_z_squared * (1 - 1 / excess))


def _evidence_parts(
    own: PairEstimates, spec: Spec, pairs: Pairs, standardizing: Vector
) -> tuple[Vector, Vector, NDArray[np.bool_]]:
    """z² / 2, the Occam factor, and whether z comes from the weight's draws and not from the odds."""
    (mean, variance), counts = own.given_an_edge, _weight_counts(pairs)
    occam = counts * _log_widths(spec, pairs, standardizing / np.sqrt(counts))
    from_odds = np.maximum(np.minimum(own.log_odds, WELL_MEASURED) - own.prior_log_odds + occam, 0)
    from_draws = np.where(own.log_odds > WELL_MEASURED, 0.5 * mean**2 / np.maximum(variance, 1e-300), 0)
    return np.maximum(from_odds, from_draws), occam, from_draws > from_odds


def _weight_counts(pairs: Pairs) -> Indices:
    """By pair, in one network. A comparison has a slot for each in every group, but a difference is of one set."""
    return pairs.layout.lengths[pairs.place] // pairs.layout.width


def _log_widths(spec: Spec, pairs: Pairs, standardizing: Vector) -> Vector:
    """By pair: the log of the slab's width over a weight's standard error, both as standardized weights."""
    layout, slots = pairs.layout, pairs.layout.starts[pairs.place]
    slab = (
        standardizing
        * spec.slab.scale
        * spec.slab_factors[layout.first[slots]]
        * spec.slab_factors[layout.second[slots]]
    )
    slab = np.where(layout.first[slots] >= layout.p, np.minimum(slab, CONTINUOUS_SLAB), slab)
    variances = [spec.dispersion_of(group) / table.rows for group, table in enumerate(spec.tables)]
    return 0.5 * np.log1p(slab**2 / (np.mean(variances) * min(len(variances), 2)))
