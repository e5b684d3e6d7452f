"""A run lasts until its slowest pair is precise, so the pairs that have proved slow are tried more."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.sampling.adaptation.candidates import review_candidates
from edgewise.sampling.adaptation.guide import LARGEST_CORE
from edgewise.sampling.adaptation.patching import SLOW, relies_on_patches, review_patches
from edgewise.sampling.moves.collapsed_moves import FOCUS
from edgewise.sampling.run.draws import long_run_variances
from edgewise.sampling.run.iteration import State

# These affect only speed.
EASY_VARIANCE = 0.3  # in the long run, of one draw's inclusion: such a pair is precise after the first round
MOST_TRIES = 100
SLOW_DEPTH = 3  # of NUTS in a wide field with slow pairs, which longer trajectories do not speed up
FEWEST_DRAWS = 64  # that know the undecided pairs better than warm-up did


def review_moves(state: State, batches: Sequence[NDArray[np.float32]], drawn: int) -> None:
    inclusion = np.mean(batches, axis=0, dtype=float)
    slowness = np.maximum(long_run_variances(batches, drawn) / EASY_VARIANCE, 1)
    tries = np.minimum(FOCUS * inclusion * (1 - inclusion) * slowness**2, MOST_TRIES)
    review_patches(state, tries, slowness)
    if relies_on_patches(state) and state.dynamics.size > LARGEST_CORE and slowness.max() > SLOW:
        state.nuts.max_depth = min(state.nuts.max_depth, SLOW_DEPTH)
    if drawn >= FEWEST_DRAWS and not state.model.layout.partitioned:
        for collapsed in state.collapsed:
            review_candidates(collapsed, state.model, tries)
