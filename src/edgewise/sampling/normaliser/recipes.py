"""The forms that a simulated normaliser can take, from the cheapest to the most faithful.

A chain takes the first whose measured distortion is small enough. A distortion d changes posterior SDs by about
d² / 2. It is a mean over the statistics, so one strong pair's inclusion can move by more: see docs/validation.md.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edgewise.model.data import Data
from edgewise.model.discrete.coding import Coding

FEWEST_WIDE, MOST_STATISTICS = 300, 3000  # between these, the bulk's covariance may be either wide or a full matrix
MOST_STATES = 2**16
LEAST_POOL, MOST_POOL = 2**15, 2**17
PROPAGATED_POOL = 2**14  # which serves only to correct and check it
LEAST_A_PARAMETER, MOST_A_PARAMETER = 100, 400  # states of the pool, whose luck then leaves a distortion of 0.1 to 0.05
CHEAP_WORK, POOL_WORK = 1e10, 1e11  # multiplications for a full covariance: hardly noticed, and the most
# The distortion that is accepted grows with the next recipe's work, in states × parameters:
WORKS, ACCEPTED = (1e5, 5e5, 3e7), (0.12, 0.16, 0.35)
ACCEPTED_WIDE, ACCEPTED_WIDEST = 0.16, 0.3  # where a full matrix could take its place, and where not
ACCEPTED_PROPAGATED = 0.26  # past which the field tends to have a second mode, which propagation cannot see
LEAST_PROPAGATED, MOST_WIDE = 0.6, 1.4  # effective parameters for each row: between these, both are tried


@dataclass(frozen=True)
class Recipe:
    pool: int  # states to simulate
    form: Literal["matrix", "wide", "propagated"]  # of the bulk
    share: float = 0.0  # of the pool, by leverage, that stays out of the bulk
    states: float = 0.0  # that stand for that share
    accepted: float = np.inf  # distortion
    damping: float = 0.0  # rows' worth of curvature that the bulk adds to each threshold


def statistic_count(coding: Coding) -> int:
    p = len(coding.head)
    return int(coding.categories.sum()) + p * (p - 1) // 2


def recipes(data: Data, parameters: float, effort: int) -> list[Recipe]:
    """Each step of `effort` leaves out the roughest recipe, and doubles the states of the others."""
    statistics, scale = statistic_count(data.coding), 2**effort
    wanted = np.clip(CHEAP_WORK / statistics**2, LEAST_A_PARAMETER * parameters, MOST_A_PARAMETER * parameters)
    pool = scale * int(np.clip(wanted, LEAST_POOL, MOST_POOL))
    half, whole = (min(scale * max(least, each * parameters), MOST_STATES) for least, each in ((2e3, 30), (1e4, 120)))
    listed = _without_matrix(data, parameters, pool, _accepted(half * parameters))
    if statistics > MOST_STATISTICS:
        return listed
    pool = min(pool, scale * int(POOL_WORK / statistics**2))
    listed += [
        Recipe(pool, "matrix", 0.01, scale * 150, _accepted(half * parameters)),
        Recipe(max(pool, int(8 * half)), "matrix", 0.5, half, max(_accepted(whole * parameters), 0.25)),
        Recipe(max(pool, int(4 * whole)), "matrix", 1.0, whole),
    ]
    if effort:  # it cannot be made finer
        listed = [recipe for recipe in listed if recipe.form != "propagated"]
    return listed[min(effort, len(listed) - 2) :]


def _without_matrix(data: Data, parameters: float, pool: int, accepted: float) -> list[Recipe]:
    """The recipes that need no covariance of all statistics. `accepted` is what one with it would have to meet."""
    coding, statistics = data.coding, statistic_count(data.coding)
    if statistics < FEWEST_WIDE:
        return []
    is_widest, has_nominal = statistics > MOST_STATISTICS, len(coding.heads) < len(coding.head)
    # The wide form needs fewer states, but where a matrix may follow, they share one pool.
    wide = Recipe(pool // 2 if is_widest else pool, "wide", 0.002, 60, ACCEPTED_WIDEST if is_widest else ACCEPTED_WIDE)
    propagated = Recipe(PROPAGATED_POOL, "propagated", accepted=min(accepted, ACCEPTED_PROPAGATED))
    if has_nominal or parameters <= LEAST_PROPAGATED * data.rows:
        return [wide]
    if parameters <= MOST_WIDE * data.rows:
        return [wide, propagated]
    return [propagated, wide] if is_widest else [propagated]


def _accepted(work: float) -> float:
    return float(np.interp(np.log(work + 1), np.log(WORKS), ACCEPTED))
