"""A comparison's prior for one pair: which groups share a weight, and what the distinct weights are.

If the pair does not differ, all groups share one weight. If it does, they fall into two or more sets by a Chinese
restaurant process. Either way one of the weights may be exactly zero. Any two distinct weights differ by the slab
`differences`, and where none is zero their mean has the slab `weights`. Nothing depends on the groups' order.
"""

import math

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.layout import first_equal
from edgewise.model.priors.laws import Law, log_density, log_density_slope

# These define the model.
CONCENTRATION = 0.5  # a pair that differs has on average 2.3 sets among 5 groups, and 3.1 among 50
ZERO_PROBABILITY = 0.5  # that one set has no edge, on a pair that differs


def set_count_shares(groups: int) -> Vector:
    """The probability of 0, 1, 2, … sets, given that the pair differs. Each group in turn may open a new one."""
    shares = np.array([0.0, 1.0])
    for earlier in range(1, groups):
        shares = np.convolve(shares, [earlier, CONCENTRATION]) / (earlier + CONCENTRATION)
    shares[1] = 0.0
    return shares / (shares.sum() or 1)


def apart_probability(groups: int) -> float:
    """That two given groups are in different sets, given that the pair differs."""
    return 1.0 if groups == 2 else CONCENTRATION / (1 + CONCENTRATION) / _split_probability(groups)


def edge_probability(groups: int, differs: Vector, shared_probability: float) -> Vector:
    """That one given group has an edge, where the pair has the probability `differs`."""
    in_given_set = set_count_shares(groups)[1:] @ (1 / np.arange(1, groups + 1))
    return (1 - differs) * shared_probability + differs * (1 - ZERO_PROBABILITY * in_given_set)


def _split_probability(groups: int) -> float:
    return 1 - math.prod(earlier / (earlier + CONCENTRATION) for earlier in range(1, groups))


def log_partitions(groups: int, shared_probability: float) -> Matrix:
    """By the number of sets, and whether one is zero: the log probability of one partition, given whether it differs.

    It lacks the factor that depends on the sets' sizes, Π (size − 1)!.
    """
    sets = np.arange(groups + 1).clip(1)
    scale = np.log(np.arange(1, groups) + CONCENTRATION).sum() + math.log(_split_probability(groups) or 1)
    partition = np.where(sets == 1, -math.lgamma(groups), (sets - 1) * math.log(CONCENTRATION) - scale)
    has_zero = np.where(sets == 1, 1 - shared_probability, ZERO_PROBABILITY)
    return np.column_stack([partition + np.log(1 - has_zero), partition + np.log(has_zero / sets)])


@kernel
def log_values(weights: Law, differences: Law, factor: float, shared: float, own: Vector) -> float:
    """The log density of the distinct values among `shared + own`, with both slabs stretched by `factor`.

    Each value is set against the mean of those before it. Those gaps are independent, under a Normal slab in any order.
    """
    count, mean, has_zero, result = 0, 0.0, False, 0.0
    for group in range(len(own)):
        if first_equal(own, group) == group:
            value = shared + own[group]
            if count:
                stretch = math.sqrt(2 * count / (count + 1)) / factor
                result += log_density(differences, (value - mean) * stretch) + math.log(stretch)
            count += 1
            mean += (value - mean) / count
            has_zero |= value == 0
    return result if has_zero else result + log_density(weights, mean / factor) - math.log(factor)


@kernel
def log_values_slope(weights: Law, differences: Law, factor: float, shared: float, own: Vector, place: int) -> float:
    """The slope of `log_values` in `own[place]`, which no other group has, or with a negative `place` in `shared`."""
    count, mean, has_zero = 0, 0.0, False
    for group in range(len(own)):
        if first_equal(own, group) == group:
            count += 1
            mean += (shared + own[group] - mean) / count
            has_zero |= shared + own[group] == 0
    of_mean = 0.0 if has_zero else log_density_slope(weights, mean / factor)
    if place < 0:
        return of_mean / factor
    return (of_mean / count + log_density_slope(differences, 2 * (shared + own[place] - mean) / factor)) / factor
