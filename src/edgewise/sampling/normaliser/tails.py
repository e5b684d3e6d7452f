"""The part of the normaliser that lies beyond the fences: states from surveys, which are summed one by one."""

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from edgewise.model.data import Data
from edgewise.model.discrete.normaliser import States, make_states
from edgewise.sampling.normaliser.pool import Point, energies
from edgewise.sampling.normaliser.sums import log_sum
from edgewise.sampling.normaliser.survey import Survey

# A band gets states by this power of the rows that it is expected to hold, since at other draws it may hold far more.
POWER, MOST_ROWS = 0.4, 10.0
WORTH = 1e4  # in the effective size, which is to tell where the states within the fences say too little


def with_tails(
    within: States, data: Data, points: list[Point], surveys: list[Survey], count: float, rng: Generator
) -> States:
    """`within` is the normaliser within the fences. The result shares its bulk and its correction.

    Each state is weighted against the chance that any of the `surveys` gave it.
    """
    if not surveys:
        return within
    log_masses = np.array([own.log_masses for own in surveys])
    sums = np.array([log_sum(within, point) for point in points])[:, None]
    wanted = np.minimum(data.rows * np.exp(log_masses), MOST_ROWS) ** POWER * np.isfinite(sums)
    wanted *= count / wanted.sum()
    chosen = [(own, own.choose(numbers, rng)) for own, numbers in zip(surveys, wanted, strict=True)]
    scores = np.hstack([own.scores[:, places] for own, places in chosen])
    bands = np.concatenate([own.bands[places] for own, places in chosen])
    log_shares = energies(within.terms, scores, points) - (log_masses + np.nan_to_num(sums))[:, bands]
    base = -logsumexp(log_shares, b=wanted[:, bands], axis=0)
    # The sum is taken at thresholds that are corrected for the states within alone.
    base -= energies(within.terms, scores, [Point(within.correction.thresholds, 0 * points[0].coupling)])[0]
    worth = np.append(1 / within.sizes, np.full(len(base), WORTH))
    whole = make_states(np.hstack([within.scores, scores]), np.append(within.base, base), worth, data.coding, len(base))
    whole.bulk, whole.correction = within.bulk, within.correction
    return whole
