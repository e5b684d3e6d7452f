"""The odds of every edge of the open column, in loops that vectorise.

Between strongly correlated variables, an edge cannot come or go unless Θ_ii moves with it. So the flip of such a
*close* pair also stretches i's residual precision 1 / C_ii, by the ratio of its likeliest values with the edge and
without. That ratio depends on neither the edge nor Θ_ii, so a second flip undoes the first, and the move is exact.

In detail, let e = 1 / (w C_ii), where w = S_jj + r_j. The column's other entries give the pair an indirect link of
mean m and variance v, which do not depend on e. With E = e + v, the slab's precision t, b = −S_ij, the total
s = w (S_ii + r_i) and N degrees of freedom, twice the log density of log e is N log e − s e, plus

    − log E − m² / E                                            without the edge
    log(t / (1 + t E)) + (b² E − 2 b m − t m²) / (1 + t E)      with it
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector, aligned_zeros, whole_lines
from edgewise.kernels.vector import exp, log
from edgewise.sampling.gaussian.tableau import Tableau, slab_precision

LARGEST_EXPONENT, LARGEST_ODDS = 600.0, 1e290  # keep odds, and sums of them, finite
# Which pairs are close. These affect only speed.
CLOSE_SQUARE, VERY_CLOSE_SQUARE = 0.06, 0.25  # of their correlation, beyond what chance gives
CHANCE_SQUARE = 6.0  # over the rows
MOST_CLOSE = 32  # to one variable
DIAGONAL, LINEAR, VARIANCE, SLAB, TARGET, TOTAL, FACTOR, EXPONENT, STRETCH = range(0, 9 * MOST_CLOSE, MOST_CLOSE)


class Pairs(Struct):
    """What stays the same while a column is open."""

    close: IndexMatrix  # by column, from the closest on
    close_counts: Indices
    very_close_counts: Indices
    packed: Vector  # the close pairs' numbers side by side, at fixed offsets so that LLVM can tell them apart
    prior: Vector  # by variable, the prior odds over the ratio of normalisers


class Odds(Struct):
    """By variable, for one set of neighbours. The first three are as in a `Tableau`."""

    diagonal: Vector
    linear: Vector
    variances: Vector
    values: Vector
    exponents: Vector  # the part of a value's log that can overflow
    stretches: Vector  # what a birth multiplies 1 / C_ii by, and a death divides it by


def make_pairs(scatter: Matrix, rows: float) -> Pairs:
    sds = np.sqrt(np.maximum(scatter.diagonal(), 1e-100))
    squares = (scatter / sds / sds[:, None]) ** 2
    np.fill_diagonal(squares, 0)
    strongest = np.argsort(-squares, axis=1)[:, :MOST_CLOSE]
    beyond_chance = np.take_along_axis(squares, strongest, 1) - CHANCE_SQUARE / max(rows, 1)
    return Pairs(
        close=np.ascontiguousarray(strongest),
        close_counts=np.sum(beyond_chance > CLOSE_SQUARE, axis=1),
        very_close_counts=np.sum(beyond_chance > VERY_CLOSE_SQUARE, axis=1),
        packed=aligned_zeros((STRETCH + MOST_CLOSE,)),
        prior=aligned_zeros((whole_lines(len(scatter)),)),
    )


def make_odds(q: int, **shared: Vector) -> Odds:
    return Odds(**{name: aligned_zeros((whole_lines(q),)) for name in Odds.fields} | shared)


@kernel
def open_pairs(pairs: Pairs, tableau: Tableau) -> None:
    j, packed = tableau.j, pairs.packed
    for place, i in enumerate(pairs.close[j, : pairs.close_counts[j]]):
        packed[SLAB + place] = tableau.tightness[i] * tableau.tightness[j]
        packed[TARGET + place], packed[TOTAL + place] = tableau.targets[i], tableau.totals[i]


@kernel
def find_odds(odds: Odds, pairs: Pairs, tableau: Tableau, offset: float) -> None:
    """Fill in the odds of each edge given the others, divided by exp(`offset`)."""
    j, prior, tightness, packed = tableau.j, pairs.prior, tableau.tightness, pairs.packed
    diagonal, linear, values, exponents = odds.diagonal, odds.linear, odds.values, odds.exponents
    own_tightness, close = tightness[j], pairs.close[j, : pairs.close_counts[j]]
    for i in range(len(values)):
        inverse = 1 / abs(diagonal[i])
        exponents[i] = 0.5 * linear[i] * linear[i] * inverse
        values[i] = own_tightness * tightness[i] * (inverse if diagonal[i] > 0 else -diagonal[i])
    for place, i in enumerate(close):
        packed[DIAGONAL + place], packed[LINEAR + place] = diagonal[i], linear[i]
        packed[VARIANCE + place] = odds.variances[i]
    _close_factors(packed, len(close), tableau.totals[j], _degrees(tableau))
    odds.stretches[:] = 1.0
    for place, i in enumerate(close):
        values[i], exponents[i] = packed[FACTOR + place], packed[EXPONENT + place]
        odds.stretches[i] = packed[STRETCH + place]
    for i in range(len(values)):
        values[i] = min(prior[i] * math.sqrt(values[i]) * exp(bounded(exponents[i] - offset)), LARGEST_ODDS)


@inline
def bounded(exponent: float) -> float:
    return max(min(exponent, LARGEST_EXPONENT), -LARGEST_EXPONENT)


@kernel
def draw_stretch(tableau: Tableau, i: int, rng: Generator) -> float:
    """A Metropolis step for a neighbour's e, from the Gamma law with the same mode. Returns the factor on e."""
    weight, degrees, slab = tableau.totals[tableau.j], _degrees(tableau), slab_precision(tableau, i)
    now, target, total = 1 / (weight * tableau.covariance.variances[i]), tableau.targets[i], weight * tableau.totals[i]
    mean, variance = _indirect_link(tableau.diagonal[i], tableau.linear[i], slab, target, now)
    mode = _mode_with_edge(degrees, total, target, slab, mean, variance)
    proposed = mode * 2 * rng.standard_gamma(degrees / 2) / degrees
    change = (degrees / mode - total) * (proposed - now)
    for sign, e in ((1.0, proposed), (-1.0, now)):
        shrink = 1 / (1 + slab * (e + variance))
        change += sign * (math.log(shrink) + shrink * _fit_with_edge(e + variance, target, slab, mean))
    return proposed / now if rng.random() < math.exp(change / 2) else 1.0


@kernel
def _close_factors(packed: Vector, count: int, weight: float, degrees: float) -> None:
    """The density with the edge over that without, at the two ends of the stretch, as √FACTOR × exp(EXPONENT)."""
    for place in range(min(count + -count % 8, MOST_CLOSE)):  # in whole vectors
        diagonal, slab, target = packed[DIAGONAL + place], packed[SLAB + place], packed[TARGET + place]
        total, now = weight * packed[TOTAL + place], 1 / (weight * packed[VARIANCE + place])
        mean, variance = _indirect_link(diagonal, packed[LINEAR + place], slab, target, now)
        mode = _nearer_mode(degrees / (total - target * target), degrees, total, mean, 1.0, variance)
        mode = _nearer_mode(mode, degrees, total, mean, 1.0, variance)
        factor = _mode_with_edge(degrees, total, target, slab, mean, variance) / mode
        absent, present = (now / factor, now) if diagonal < 0 else (now, now * factor)
        shrink = 1 / (1 + slab * (present + variance))
        exponent = degrees * log(factor) - total * (present - absent) + mean * mean / (absent + variance)
        packed[EXPONENT + place] = 0.5 * (exponent + shrink * _fit_with_edge(present + variance, target, slab, mean))
        packed[FACTOR + place], packed[STRETCH + place] = slab * shrink * (absent + variance), factor


@inline
def _degrees(tableau: Tableau) -> float:
    return 2 * tableau.det_power + 3


@inline
def _indirect_link(diagonal: float, linear: float, slab: float, target: float, e: float) -> tuple[float, float]:
    """m and v, from the tableau's entries for a neighbour or an outsider."""
    curvature = -1 / diagonal if diagonal < 0 else diagonal
    spread = 1 / max(curvature - slab, 1e-12 * curvature)
    return (target - (linear * curvature if diagonal < 0 else linear)) * spread, max(spread - e, 0.0)


@inline
def _fit_with_edge(spread: float, target: float, slab: float, mean: float) -> float:
    return target * target * spread - mean * (2 * target + slab * mean)


@inline
def _mode_with_edge(degrees: float, total: float, target: float, slab: float, mean: float, variance: float) -> float:
    under_flat_slab = degrees / (total - target * target)
    return _nearer_mode(under_flat_slab, degrees, total, target + slab * mean, slab, 1 + slab * variance)


@inline
def _nearer_mode(e: float, degrees: float, total: float, pull: float, slope: float, offset: float) -> float:
    """A Newton step to the root of degrees / e + (pull / (slope × e + offset))² = total, on the reciprocals."""
    inverse = 1 / (slope * e + offset)
    pulled = e * (pull * inverse) ** 2
    both = degrees + pulled
    step = (both - total * e) * both / (total * (degrees + 2 * pulled * slope * e * inverse))
    return max(e + step, degrees / total)
