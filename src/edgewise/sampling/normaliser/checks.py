"""What is known of a simulated normaliser's error, and the limits within which it can be trusted."""

import math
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
MOST_SHIFT = 0.15


class CheckFailed(Exception):
    """The simulated normaliser cannot be trusted here. The message says why."""


@dataclass(frozen=True)
class Checks:
    states: int  # that are summed one by one
    mixing_sweeps: int
    distortion: float  # error of the log likelihood's slope at a typical draw, in posterior SDs
    shift: float  # error of this chain's posterior mean, in posterior SDs
    effort: int = 0  # how often the run began again, for a finer normaliser

    @property
    def error(self) -> float:
        """The shift that would err as much as both do. Chains with normalisers of their own bear out the sixth."""
        return math.hypot(self.shift, self.distortion / 6)


@contextmanager
def checking_numbers() -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # a NaN has reached NumPy
        raise CheckFailed("the simulated states lay too far from the posterior") from error


def check_errors(checks: Checks) -> None:
    if not checks.distortion <= MOST_DISTORTION:
        raise CheckFailed(f"the simulated normaliser was off by over {MOST_DISTORTION} SDs at a typical draw")
    if not checks.shift <= MOST_SHIFT:
        raise CheckFailed(f"the longest simulation allowed left an error of {checks.shift:.2f} SDs")


def covers(draws: Draws) -> bool:
    """A chain that strays to where the states say little shows in their effective number, or has no density at all."""
    effective = np.where(np.isfinite(draws.statistic("lp")), draws.statistic("effective_states"), 0)
    return bool(np.median(effective) >= LEAST_EFFECTIVE and np.mean(effective < 2 * FLOOR_EFFECTIVE) <= MOST_NEAR_FLOOR)


def check_draws(draws: Draws) -> None:
    if not covers(draws):
        raise CheckFailed("the posterior is too wide for the simulated states to cover")
