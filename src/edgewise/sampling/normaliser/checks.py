"""What is known of a simulated normaliser's error, and the limits within which it can be trusted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from edgewise.sampling.run.draws import Draws

FLOOR_EFFECTIVE = 20.0  # states; the chain cannot go where there are fewer
MOST_PARAMETERS_A_ROW = 3.0
LEAST_EFFECTIVE = 300  # at the median draw
MOST_NEAR_FLOOR = 0.02  # share of draws with under twice the floor
MOST_DISTORTION = 0.5


class CheckFailed(Exception):
    """The simulated normaliser cannot be trusted here. The message says why."""


class Strayed(CheckFailed):
    """A chain has gone where its normaliser has no value, or is far off. Another recipe may keep it from there."""


@dataclass(frozen=True)
class Checks:
    states: int  # that are summed one by one
    mixing_sweeps: int
    distortion: float  # error of the log likelihood's slope at a typical draw, in posterior SDs
    shift: float  # of the posterior, in SDs, by what the correction gets wrong at any one time
    lasting: float  # the shift that would err as much as all that more draws do not average out
    effort: int = 0  # how often the run began again, for a finer normaliser


@contextmanager
def checking_numbers() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # a NaN has reached NumPy
        raise CheckFailed("the simulated states lay too far from the posterior") from error


def check_distortion(distortion: float) -> None:
    if not distortion <= MOST_DISTORTION:
        raise CheckFailed(f"the simulated normaliser was off by over {MOST_DISTORTION} SDs at a typical draw")


def covers(draws: Draws) -> bool:
    """A chain that strays to where the states say little shows in their effective number, or has no density at all."""
    effective = np.where(np.isfinite(draws.statistic("lp")), draws.statistic("effective_states"), 0)
    return bool(np.median(effective) >= LEAST_EFFECTIVE and np.mean(effective < 2 * FLOOR_EFFECTIVE) <= MOST_NEAR_FLOOR)


def check_draws(draws: Draws) -> None:
    if not covers(draws):
        raise CheckFailed("the posterior is too wide for the simulated states to cover")
