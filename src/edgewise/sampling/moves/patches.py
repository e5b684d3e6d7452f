"""Drawing the field anew one patch at a time, where it has too many edges to be integrated out all together.

The edge between s and t competes with those that join a variable like s to one like t. A patch is all the pairs between
two small sets of variables that are alike, so it holds nearly all that an edge competes with. A visit runs a reversible
chain over the patch's graph on a quadratic, with its weights integrated out. It then draws those weights, and accepts
or rejects the whole on one trial of the model.

The quadratic's curvature is fixed. Its slopes are measured with the patch at its centre, so they depend only on what
the visit holds still.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.active_set import ActiveSet, clear, make_active_set, probe_row, toggle
from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky
from edgewise.kernels.structs import Indices, Matrix, Scores, Struct, Vector
from edgewise.kernels.vector import LOG_2PI, add_scaled, dot
from edgewise.model.density import change, flip, settle, trial
from edgewise.model.gradient import slope
from edgewise.model.layout import pair_ends
from edgewise.model.model import Model
from edgewise.sampling.adaptation.guide import prior_curvature
from edgewise.sampling.graph_prior.odds import GraphPrior

# These affect only speed.
WIDEST_SIDE = 14  # variables in a set
PICKS_A_TRY = 2


class Patches(Struct):
    """Each pair in them has one weight. It may lie in several patches, and has a *place* in each."""

    saved = ("side", "starts", "slots", "centre", "heights", "curvature", "pick_starts", "picks", "visits")

    side: int = WIDEST_SIDE
    starts: Indices  # of each patch's places, with the end of the last
    # By place:
    slots: Indices
    centre: Vector
    heights: Vector  # the slab's log density at zero
    curvature: Scores  # with each pair of its patch, slabs included
    pick_starts: Indices
    picks: Indices  # within its patch, each pair as often as it should be tried
    visits: int = 0  # in an iteration, to one patch after another
    accepted: int = 0
    # Of the visit under way:
    first: int = 0  # place
    size: int = 0
    linear: Vector
    odds: Vector  # what multiplies a pair's integrated likelihood ratio
    weights: Vector
    active: ActiveSet
    lower: Matrix


def make_patches(pairs: int) -> Patches:
    """There are none until warm-up lays them."""
    capacity = min(pairs, WIDEST_SIDE**2)
    return Patches(
        **{name: np.zeros(0, np.int64) for name in ("starts", "slots", "pick_starts", "picks")},
        **{name: np.zeros(0) for name in ("centre", "heights")},
        curvature=np.zeros((0, 0), np.float32),
        **{name: np.zeros(capacity) for name in ("linear", "odds", "weights")},
        active=make_active_set(capacity),
        lower=np.zeros((capacity, capacity)),
    )


@kernel
def visit_patches(state: Patches, model: Model, prior: GraphPrior, iteration: int, rng: Generator) -> None:
    for step in range(iteration * state.visits, (iteration + 1) * state.visits):
        patch = step % (len(state.starts) - 1)
        state.first, state.size = state.starts[patch], state.starts[patch + 1] - state.starts[patch]
        _measure_slopes(state, model)
        _open(state, model, prior)
        before = _log_density(state)
        _flip_edges(state, state.picks[state.pick_starts[patch] : state.pick_starts[patch + 1]], rng)
        if _draw_weights(state, rng):
            _apply_to_model(state, model)
            accepted = math.log(rng.random()) < trial(model) - _log_density(state) + before
            settle(model, accepted)
            state.accepted += accepted


@kernel
def _measure_slopes(state: Patches, model: Model) -> None:
    slots, centre = state.slots[state.first :][: state.size], state.centre[state.first :]
    for i, slot in enumerate(slots):
        if model.parameters[slot] != centre[i]:
            change(model, slot, centre[i])
    trial(model)
    for i, slot in enumerate(slots):
        state.linear[i] = slope(model, slot)
    settle(model, False)
    for i, slot in enumerate(slots):
        if centre[i] != 0:
            add_scaled(state.linear[: state.size], centre[i], state.curvature[state.first + i])
            state.linear[i] -= prior_curvature(model, slot) * centre[i]


@kernel
def _open(state: Patches, model: Model, prior: GraphPrior) -> None:
    clear(state.active)
    for i, slot in enumerate(state.slots[state.first :][: state.size]):
        ends = pair_ends(model.layout, slot)
        state.odds[i] = prior.odds[ends] * math.exp(state.heights[state.first + i] + LOG_2PI / 2)
        state.weights[i] = model.parameters[slot]
        if model.present[ends]:
            _probe(state, i)
            toggle(state.active, i)


@kernel
def _probe(state: Patches, i: int) -> None:
    probe_row(state.active, i, state.curvature[state.first + i], state.linear[i])


@kernel
def _flip_edges(state: Patches, picks: Indices, rng: Generator) -> None:
    """By Metropolis steps."""
    active = state.active
    for _ in range(len(picks) // PICKS_A_TRY + 1):
        i = picks[int(rng.random() * len(picks))]
        _probe(state, i)
        odds = state.odds[i] * math.exp(0.5 * active.linear**2 / active.curvature) / math.sqrt(active.curvature)
        if rng.random() < (odds if active.place[i] < 0 else 1 / odds):
            toggle(active, i)


@kernel
def _draw_weights(state: Patches, rng: Generator) -> bool:
    """False if rounding has spoilt their covariance."""
    active, noise = state.active, state.active.link
    state.weights[: state.size] = 0.0
    if not cholesky(active.inverse, state.lower, active.size):
        return False
    for a in range(active.size):
        noise[a] = rng.standard_normal()
        state.weights[active.members[a]] = active.mean[a] + dot(noise[: a + 1], state.lower[a])
    return True


@kernel
def _log_density(state: Patches) -> float:
    """The quadratic's, at `weights`."""
    members, weights, result = state.active.members[: state.active.size], state.weights, 0.0
    for i in members:
        pull = dot(weights[: state.size], state.curvature[state.first + i])
        result += state.heights[state.first + i] + weights[i] * (state.linear[i] - 0.5 * pull)
    return result


@kernel
def _apply_to_model(state: Patches, model: Model) -> None:
    for i, slot in enumerate(state.slots[state.first :][: state.size]):
        u, v = pair_ends(model.layout, slot)
        if model.present[u, v] != (state.active.place[i] >= 0):
            flip(model, u, v)
        if model.parameters[slot] != state.weights[i]:
            change(model, slot, state.weights[i])


@kernel
def slopes_after_steps(model: Model, slots: Indices, steps: Vector, slopes: Matrix) -> None:
    """Row i of `slopes` is after slot i has taken its step, and the last row after none."""
    for i in range(len(slopes)):
        if i < len(slots):
            change(model, slots[i], model.parameters[slots[i]] + steps[i])
        trial(model)
        for k, slot in enumerate(slots):
            slopes[i, k] = slope(model, slot)
        settle(model, False)
