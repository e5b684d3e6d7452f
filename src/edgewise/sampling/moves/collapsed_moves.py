"""Edge flips that shift the other parameters to make up for them.

Where items are strongly correlated an edge can hardly flip alone. These moves run a short reversible chain on the
guide, where the other slots are integrated out, and then accept or reject all of it on one trial of the model.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.active_set import ActiveSet, copy_active_set, make_active_set, toggle
from edgewise.kernels.jit import kernel, merged
from edgewise.kernels.structs import Indices, Struct, Vector
from edgewise.kernels.vector import LOG_2PI
from edgewise.model.density import change, flip, settle, trial
from edgewise.model.layout import Layout, pair_ends
from edgewise.model.model import Model
from edgewise.model.priors.density import slab_density
from edgewise.sampling.adaptation.guide import Guide, probe
from edgewise.sampling.graph_prior.odds import GraphPrior, is_free

MOST_TRIALS, MOST_STEPS_AN_EDGE = 18, 3  # in an iteration; twice the steps beside the full likelihood's dearer trials
TARGET_ACCEPTANCE = 0.4  # it falls slowly as trials lengthen, so long ones move the most edges
FOCUS = 60  # an edge at even odds is tried 16 times as often as a settled one


class Collapsed(Struct):
    saved = ("candidates", "length", "effort")

    candidates: Indices  # places in the core, each as often as it should be tried
    length: float = 12.0  # steps on the guide for each trial
    effort: float = 0.5  # the share of the most trials and steps that are worth their time
    position: Vector
    kept: ActiveSet


def make_collapsed(guide: Guide) -> Collapsed:
    capacity = len(guide.active.members)
    return Collapsed(candidates=np.zeros(0, np.int64), position=np.zeros(capacity), kept=make_active_set(capacity))


def set_candidates(state: Collapsed, guide: Guide, layout: Layout, inclusion: Vector) -> None:
    """A trial can take only so many flips, which are best spent on the edges that are least decided."""
    places = np.flatnonzero(guide.core >= layout.first_gated)
    pairs = np.searchsorted(layout.starts, guide.core[places], side="right") - 1
    alone = layout.lengths[pairs] == 1  # a block of weights is left to the edge sweep
    places, own = places[alone], inclusion[pairs[alone]]
    state.candidates = places.repeat(1 + np.rint(FOCUS * own * (1 - own)).astype(int))


def set_effort(state: Collapsed, flips: float, inclusion: Vector) -> None:
    """Work hardest where the edge sweep's `flips` an iteration fall short of those between independent draws."""
    mobility = flips / (2 * np.sum(inclusion * (1 - inclusion)) + 1e-9)
    state.effort = np.interp(mobility, [0.5, 0.85], [1, 0.15])


@merged
def collapsed_moves(
    state: Collapsed, model: Model, guide: Guide, prior: GraphPrior, tuning: bool, rng: Generator
) -> None:
    candidates = state.candidates
    edges = candidates[-1] - candidates[0] + 1 if len(candidates) else 0  # they are last in the core
    most_steps = MOST_STEPS_AN_EDGE * edges * (2 if model.groups[0].field.full else 1)
    for _ in range(math.ceil(state.effort * min(MOST_TRIALS, most_steps / state.length))):
        copy_active_set(state.kept, guide.active)
        for i, slot in enumerate(guide.core):
            state.position[i] = model.parameters[slot]
        foreseen = 0.0
        for _ in range(round(state.length)):
            foreseen += _step_on_guide(state, model, guide, prior, candidates[int(rng.random() * len(candidates))], rng)
        if model.journal.flip_count == 0:
            continue
        for i, slot in enumerate(guide.core):
            if state.position[i] != model.parameters[slot]:
                change(model, slot, state.position[i])
        acceptance = math.exp(min(trial(model) - foreseen, 0.0))
        accepted = rng.random() < acceptance
        settle(model, accepted)
        if not accepted:
            copy_active_set(guide.active, state.kept)
        if tuning:
            state.length *= math.exp(0.05 * (acceptance - TARGET_ACCEPTANCE))
            state.length = min(max(state.length, 2.0), edges + 1.0)


@kernel
def _step_on_guide(state: Collapsed, model: Model, guide: Guide, prior: GraphPrior, i: int, rng: Generator) -> float:
    """Try to flip core slot number i. Returns the change in the guide's log density."""
    active, position = guide.active, state.position
    s, t = model.layout.first[guide.core[i]], model.layout.second[guide.core[i]]
    u, v = pair_ends(model.layout, guide.core[i])
    if not is_free(prior.odds[u, v]):
        return 0.0
    probe(guide, i)
    linear, curvature, at_zero = active.linear, active.curvature, slab_density(model.prior, s, t, 0.0)
    log_odds = math.log(prior.odds[u, v]) + at_zero + 0.5 * (LOG_2PI - math.log(curvature) + linear**2 / curvature)
    sign = 1.0 if active.place[i] < 0 else -1.0
    if not math.log(rng.random()) < sign * log_odds:
        return 0.0
    weight = linear / curvature + rng.standard_normal() / math.sqrt(curvature) if sign > 0 else position[i]
    for a in range(active.size):
        position[active.members[a]] += sign * weight * active.direction[a]
    position[i] = weight if sign > 0 else 0.0
    toggle(active, i)
    flip(model, u, v)
    return sign * (at_zero + weight * (linear - 0.5 * curvature * weight))
