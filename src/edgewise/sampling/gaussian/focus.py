"""How often a sweep visits each column: more often where the inclusion of one of its edges is slow to settle.

A run lasts until its slowest pair is precise, and a few columns hold all the slow ones. None of this affects the
posterior.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.structs import Struct, Vector
from edgewise.sampling.run.draws import FIRST_REVIEW, long_run_variances

MOST_VISITS = 12
# A pair with this long-run variance of one draw is precise after the first round, which is longer for a small network.
EASY_VARIANCE, SMALL_NETWORK = 0.08, 150


class Focus(Struct):
    saved = ("visits", "variances")

    visits: Vector  # by column
    variances: Vector  # of its slowest pair's inclusion, for a draw with one visit


def make_focus(q: int) -> Focus:
    return Focus(visits=np.ones(q), variances=np.zeros(q))


def review_visits(focus: Focus, batches: Sequence[NDArray[np.float32]], drawn: int) -> None:
    """`batches` holds each pair's inclusion in each."""
    easy, variances = EASY_VARIANCE * max(SMALL_NETWORK / len(focus.visits), 1), long_run_variances(batches, drawn)
    slow, slowest = np.flatnonzero(variances > easy / MOST_VISITS), np.zeros(len(focus.visits))
    ends = np.array([end[slow] for end in np.triu_indices(len(focus.visits), 1)])
    np.maximum.at(slowest, ends.ravel(), np.tile(variances[slow] * focus.visits[ends].mean(axis=0), 2))
    focus.variances[:] = (focus.variances + slowest) / 2 if drawn > FIRST_REVIEW else slowest
    # The work to the end of the run is that of a sweep, times the variance of the slowest pair.
    levels = np.geomspace(easy, max(focus.variances.max(), easy), 30)[:, None]
    plans = np.clip(np.ceil(focus.variances / levels), 1, MOST_VISITS)
    work = plans.sum(axis=1) * np.maximum((focus.variances / plans).max(axis=1), easy)
    focus.visits[:] = plans[work.argmin()]
