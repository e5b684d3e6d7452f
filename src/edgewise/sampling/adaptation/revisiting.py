"""Which edges are flipped with their rivals, and which are revisited. All of it affects only speed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.structs import Vector
from edgewise.sampling.adaptation.candidates import free_slots
from edgewise.sampling.adaptation.curvature import MOST_CORE_EDGES
from edgewise.sampling.run.draws import long_run_variances
from edgewise.sampling.run.iteration import State

# Of a pair's variables with any other. Rivals come to matter over the first range, and exchanges over the second:
RIVALLED, EXCHANGED = (0.25, 0.5), (0.4, 0.7)
MOST_STATES = 2000  # of the normaliser. Each rival costs a pass over them, so past this only slow pairs get any
LEAST_RATE, OPEN = 0.1, 0.06  # a pair whose indicator has that variance is always flipped with its rivals
CHEAP_SHARE, MOST_BOOST = 0.5, 6  # revisits for each open pair that add little to an iteration
EASY_VARIANCE = 0.4  # in the long run, of one draw's inclusion: such a pair is precise after the first round
WORTH = 3  # revisits, which do about as much for a pair as the rest of an iteration does
MOST_REVISITS, MOST_A_DOUBT = 45, 12  # of one pair; and of all, over the sum of their indicators' variances


def plan_rivals(state: State, inclusion: Vector) -> None:
    """After a window of warm-up, for the pairs that the collapsed moves leave out. `inclusion` is by slot.

    Where those moves have no room for all pairs, an edge that they hold may have a rival that they do not.
    """
    layout, rivals = state.model.layout, state.flips.rivals
    slots, closeness = layout.starts[:-1], np.zeros(layout.p + layout.q)
    is_held = np.isin(slots, state.collapsed[0].guide.core) & (layout.pairs <= MOST_CORE_EDGES)
    left_out = _can_have_rivals(state) & ~is_held
    if not left_out.any() or len(state.model.groups[0].field.states.base) > MOST_STATES:
        rivals.rates = np.zeros(0)
        _set_counts(state, np.zeros(len(slots)))
        return
    other_variable = layout.variable[: layout.p, None] != layout.variable[: layout.p]
    closeness[: layout.p] = np.abs(rivals.correlation * other_variable).max(axis=1)
    closest = np.maximum(closeness[layout.first[slots]], closeness[layout.second[slots]]) * left_out
    openness = np.minimum(inclusion[slots] * (1 - inclusion[slots]) / OPEN, 1)
    rivals.rates = np.interp(closest, RIVALLED, (0, 1)) * np.maximum(openness, LEAST_RATE)
    counts = np.interp(closest, EXCHANGED, (0, 2)) * np.sqrt(openness)
    # Where few pairs are that close, each can have more. The normaliser needs them to mix before any review.
    _set_counts(state, counts * np.clip(CHEAP_SHARE * openness.sum() / (counts.sum() + 1e-9), 1, MOST_BOOST))


def review_revisits(state: State, batches: Sequence[NDArray[np.float32]], drawn: int) -> None:
    """A run lasts until its slowest pair is precise, so those that have proved slow are revisited more."""
    counts, inclusion = state.revisits.counts, np.mean(batches, axis=0)
    unaided = long_run_variances(batches, drawn) * (1 + counts / WORTH)
    wanted = np.minimum(WORTH * (unaided / EASY_VARIANCE - 1), MOST_REVISITS)
    added = np.maximum(wanted - counts, 0) * _can_have_rivals(state) / 2  # half way, as the variances are noisy
    room = max(MOST_A_DOUBT * np.sum(inclusion * (1 - inclusion)) - counts.sum(), 0)
    _set_counts(state, counts + added * min(room / (added.sum() + 1e-9), 1))


def _can_have_rivals(state: State) -> NDArray[np.bool_]:
    """Free pairs with one weight between discrete variables. Under a pseudolikelihood their trial costs too much."""
    model, layout = state.model, state.model.layout
    free_discrete = free_slots(model, state.graph_prior) & (layout.second < layout.p)
    is_cheap = bool(layout.groups == 1 and model.groups[0].field.full)
    return free_discrete[layout.starts[:-1]] & (layout.lengths == 1) & is_cheap


def _set_counts(state: State, counts: Vector) -> None:
    state.revisits.counts[:] = np.rint(counts)
    state.revisits.picks = np.arange(len(counts)).repeat(state.revisits.counts)
