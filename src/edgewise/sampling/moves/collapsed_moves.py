"""Edge flips that shift the other parameters to make up for them.

Where items are strongly correlated an edge can hardly flip alone. These moves run a short reversible chain on the
guide, where the other slots are integrated out, and then accept or reject all of it on one trial of the model.

The slots that are nearly always active, the followers, are integrated out once, beforehand. So a step costs only the
square of the undecided edges that are present, and the followers move once for each trial. Edges of Θ only follow.

The guide's slopes depend on what these moves hold still: imputed cells, and the slots outside its core. Where the
moves matter, those slopes are measured anew in each iteration. With gappy columns, each has a guide of its own, and
they take turns to have their redrawn cells integrated out.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.active_set import ActiveSet, copy_active_set, make_active_set, toggle
from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import LOG_2PI, add_scaled, dot
from edgewise.model.density import change, evaluate, flip, settle, trial
from edgewise.model.gradient import gradient
from edgewise.model.layout import GATED, pair_ends
from edgewise.model.model import Model, assign, is_active
from edgewise.sampling.adaptation.guide import Guide, make_guide, probe
from edgewise.sampling.graph_prior.odds import GraphPrior, is_free
from edgewise.sampling.moves.gappy_columns import integration_gain
from edgewise.sampling.moves.imputation import impute_column
from edgewise.sampling.moves.switches import draw_turn, slab_at_zero, switch_length, switch_odds

# These affect only speed.
MOST_TRIALS, MOST_TRIES = 18, 6  # in an iteration: of the model, and on the guide of an edge at even odds
LONGEST_TRIAL = 1.5  # in such tries. More would only flip the same edges back
TARGET_ACCEPTANCE = 0.4  # it falls slowly as trials lengthen, so long ones move the most edges
LEAST_MEASURED = 0.3  # the effort from which the slopes are worth measuring
FOCUS = 60
EVEN_SHARE = 1 + FOCUS // 4  # an edge at even odds is tried this many times as often as a settled one


class Collapsed(Struct):
    saved = ("guide", "followers", "regression", "candidates", "length", "effort", "slots", "centre", "fixed_linear")

    guide: Guide  # whose core is the undecided slots
    followers: Indices
    regression: Matrix  # by place in that core: how far the followers move as it moves by one
    candidates: Indices  # the first place of each indicator, as often as it should be tried
    length: float = 12.0  # steps on the guide for each trial
    effort: float = 0.5  # the share of the most trials and steps that are worth their time
    slots: Indices  # that core, and then the followers
    centre: Vector  # of those
    fixed_linear: Vector  # the guide's linear term, less the likelihood's slopes at the centre
    column: int  # the gappy one, or −1
    work: Matrix
    slopes: Vector
    position: Vector
    shifts: Vector  # of the followers
    block: Matrix  # over the slots of one indicator
    pulls: Vector
    kept: ActiveSet


def make_collapsed(guide: Guide, model: Model, column: int) -> Collapsed:
    capacity = len(guide.active.members)
    return Collapsed(
        guide=make_guide(capacity),
        regression=np.zeros((0, 0)),
        column=column,
        work=np.zeros((2, model.layout.p + 1 + model.layout.q)),
        block=np.zeros((model.layout.lengths.max(),) * 2),
        kept=make_active_set(capacity),
        **{name: np.zeros(0, np.int64) for name in ("followers", "candidates", "slots")},
        **{name: np.zeros(0) for name in ("centre", "fixed_linear")},
        **{name: np.zeros(capacity) for name in ("slopes", "position", "shifts", "pulls")},
    )


@kernel
def measure_slopes(state: Collapsed, model: Model) -> bool:
    """Renew the guide's linear term, at a point that the moves cannot change. False if they must be left out."""
    guide, active, slots, count = state.guide, state.guide.active, state.slots, len(state.guide.core)
    if len(state.candidates) == 0 or (state.effort < LEAST_MEASURED and state.column < 0):
        return True
    for i, slot in enumerate(slots):
        state.position[i] = model.parameters[slot]
        assign(model, slot, state.centre[i])
    value = gradient(model, slots, state.slopes, False)
    if state.column >= 0:
        integration_gain(model, state.column, slots, state.slopes, state.work)
    for i, slot in enumerate(slots):
        assign(model, slot, state.position[i])
    evaluate(model)
    if value == -math.inf:
        return False
    for i in range(count):
        guide.linear[i] = state.fixed_linear[i] + state.slopes[i] + dot(state.regression[i], state.slopes[count:])
    for a in range(active.size):
        active.link[a] = guide.linear[active.members[a]]
    for a in range(active.size):
        active.mean[a] = dot(active.link[: active.size], active.inverse[a])
    return True


@kernel
def collapsed_moves(state: Collapsed, model: Model, prior: GraphPrior, tuning: bool, rng: Generator) -> None:
    guide, candidates = state.guide, state.candidates
    kept_gain, has_moved = _gain(state, model), False
    most_steps = state.effort * MOST_TRIES * len(candidates) / EVEN_SHARE
    for _ in range(math.ceil(min(state.effort * MOST_TRIALS, most_steps / state.length))):
        copy_active_set(state.kept, guide.active)
        for i, slot in enumerate(guide.core):
            state.position[i] = model.parameters[slot]
        foreseen, turn = 0.0, draw_turn(model.layout, rng)
        for _ in range(round(state.length)):
            first = candidates[int(rng.random() * len(candidates))]
            odds = switch_odds(prior, model, guide.core[first], turn)
            if is_free(odds):
                foreseen += _step_on_guide(state, model, odds, first, rng)
        if foreseen == 0:
            continue
        _apply_to_model(state, model)
        gain = _gain(state, model)
        acceptance = math.exp(min(trial(model) + gain - kept_gain - foreseen, 0.0))
        accepted = rng.random() < acceptance
        settle(model, accepted)
        if accepted:
            kept_gain, has_moved = gain, True
        else:
            copy_active_set(guide.active, state.kept)
        if tuning:
            state.length *= math.exp(0.1 * (acceptance - TARGET_ACCEPTANCE))
            state.length = max(min(state.length, most_steps, LONGEST_TRIAL * len(candidates) / EVEN_SHARE), 2.0)
    if has_moved and state.column >= 0:
        impute_column(model.groups[0].network, model.groups[0].data, state.column, rng)
        evaluate(model)


@kernel
def _gain(state: Collapsed, model: Model) -> float:
    return (
        integration_gain(model, state.column, state.slots[:0], state.slopes, state.work) if state.column >= 0 else 0.0
    )


@kernel
def _step_on_guide(state: Collapsed, model: Model, odds: float, first: int, rng: Generator) -> float:
    """Try to flip the indicator whose slots start at this place. Returns the change in the guide's log density.

    Its slots are added in turn, or removed in the opposite order.
    """
    guide, active = state.guide, state.guide.active
    count, sign = switch_length(model.layout, guide.core[first]), 1 if active.place[first] < 0 else -1
    at_zero = 0.0
    for i in range(first, first + count):
        at_zero += slab_at_zero(model, guide.core[i])
    if not math.log(rng.random()) < sign * (math.log(odds) + at_zero + _log_integral(state, first, count)):
        return 0.0
    foreseen = at_zero
    for done in range(count):
        i = first + done if sign > 0 else first + count - 1 - done
        if count > 1:  # or it has just been probed
            probe(guide, i)
        linear, curvature = active.linear, active.curvature
        weight = linear / curvature + rng.standard_normal() / math.sqrt(curvature) if sign > 0 else state.position[i]
        _toggle_slot(state, i, weight)
        foreseen += weight * (linear - 0.5 * curvature * weight)
    return sign * foreseen


@kernel
def _log_integral(state: Collapsed, first: int, count: int) -> float:
    """Of the guide over these slots, against its value where they are zero, with the other active ones integrated out.

    Where they are off, `block` is their curvature and `pulls` their slopes. Where on, their covariance and means.
    """
    guide, active, block, pulls = state.guide, state.guide.active, state.block, state.pulls
    is_on = active.place[first] >= 0
    for a in range(count):
        probe(guide, first + a)
        pulls[a] = active.linear / active.curvature if is_on else active.linear
        block[a, a] = 1 / active.curvature if is_on else active.curvature
        for b in range(a):
            row = guide.curvature[first + b]
            block[a, b] = active.inverse[active.place[first + a], active.place[first + b]] if is_on else row[first + a]
            if not is_on:
                for k, member in enumerate(active.members[: active.size]):
                    block[a, b] += row[member] * active.direction[k]
    if not cholesky(block, block, count):
        return math.nan
    result = 0.5 * count * LOG_2PI
    for a in range(count):
        pulls[a] = (pulls[a] - dot(pulls[:a], block[a])) / block[a, a]
        result += 0.5 * pulls[a] ** 2 + math.log(block[a, a] if is_on else 1 / block[a, a])
    return result


@kernel
def _toggle_slot(state: Collapsed, i: int, weight: float) -> None:
    """Add or remove the slot that was probed last, and shift the active ones to make up for its weight."""
    active = state.guide.active
    birth = active.place[i] < 0
    for a in range(active.size):
        state.position[active.members[a]] += (weight if birth else -weight) * active.direction[a]
    state.position[i] = weight if birth else 0.0
    toggle(active, i)


@kernel
def _apply_to_model(state: Collapsed, model: Model) -> None:
    guide, shifts = state.guide, state.shifts[: len(state.followers)]
    shifts[:] = 0.0
    for i, slot in enumerate(guide.core):
        if model.layout.kind[slot] == GATED and is_active(model, slot) != (guide.active.place[i] >= 0):
            u, v = pair_ends(model.layout, slot)
            flip(model, u, v)
        if state.position[i] != model.parameters[slot]:
            add_scaled(shifts, state.position[i] - model.parameters[slot], state.regression[i])
            change(model, slot, state.position[i])
    for a, slot in enumerate(state.followers):
        if is_active(model, slot):
            change(model, slot, model.parameters[slot] + shifts[a])
