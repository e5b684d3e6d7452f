"""When a run has done enough: more draws while they help, and finer normalisers where they do not."""

import math

import numpy as np
from numpy.typing import NDArray

from edgewise.model.layout import make_layout
from edgewise.sampling.diagnostics.estimates import MOST_MCSE, Estimates, estimate, estimate_network, least_settled
from edgewise.sampling.run.group_draws import group_draws
from edgewise.sampling.run.state import Run

MOST_DRAWS = 20_000  # a chain, unless more are asked for
FIRST_GOALS = {  # draws a chain, by the most variables that get them
    "gibbs": {50: 1000, math.inf: 150},
    "metropolis": {100: 1000, 300: 500, math.inf: 150},
    "nuts": {10: 1000, 24: 500, 300: 250, math.inf: 150},
}
MOST_EFFORT = 2
# Until the sampling error is this small, chains that differ by chance cannot be told from normalisers that do.
SMALL_SAMPLING_ERROR = MOST_MCSE / 2.5
PATIENCE = 2000  # draws, until which chains that differ are put down to slow mixing, and not to their normalisers


def first_goal(size: int, sampler: str) -> int:
    """Draws a chain in the first round: enough for the ends of an interval, and more where they are cheap."""
    return next(draws for most, draws in FIRST_GOALS[sampler].items() if size <= most)


def next_goal(run: Run) -> int:
    """The draws a chain after the next round, or those it has if more would not help."""
    estimates = _least_settled(run)
    helped = helped_by_draws(run, estimates)
    if not helped.any() or run.draws >= MOST_DRAWS:
        return run.draws
    room = np.maximum(MOST_MCSE**2 - estimates.normaliser_error**2, SMALL_SAMPLING_ERROR**2)
    needed = np.max((estimates.sampling_error**2 / room)[helped])
    return min(math.ceil(run.draws * np.clip(needed, 1.2, 1.6)), MOST_DRAWS)


def needs_finer_normalisers(run: Run) -> bool:
    """Whether a finished run should begin again."""
    checks = run.chains[0].checks
    if not (run.adaptive and run.complete and checks and checks.effort < MOST_EFFORT):
        return False
    estimates = _least_settled(run)
    return bool(np.any(estimates.unsettled & ~helped_by_draws(run, estimates)))


def helped_by_draws(run: Run, estimates: Estimates) -> NDArray[np.bool_]:
    """Which of the unsettled pairs more draws may settle."""
    if not run.chains[0].checks or run.draws < PATIENCE:
        return estimates.unsettled
    return estimates.unsettled & (estimates.sampling_error > SMALL_SAMPLING_ERROR)


def _least_settled(run: Run) -> Estimates:
    estimates, spec = estimate(run), run.spec
    if not spec.partitioned:
        return estimates
    layout = make_layout(spec.tables[0], [spec.tables[0].rows])
    by_group = group_draws(spec.layout, [chain.draws for chain in run.chains])
    return least_settled([estimates, *(estimate_network(run, layout, chains) for chains in by_group)])
