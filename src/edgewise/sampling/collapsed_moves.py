"""Edge flips that shift the other parameters to make up for them.

Where items are strongly correlated an edge can hardly flip alone. These moves run a short reversible chain on the
guide, where the other slots are integrated out, and then accept or reject all of it on one trial of the model.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel, merged
from edgewise.kernels.structs import Struct, Vector
from edgewise.kernels.vector import LOG_2PI
from edgewise.model.density import change, flip, settle, trial
from edgewise.model.model import Model
from edgewise.model.prior_density import slab_density
from edgewise.sampling.active_set import ActiveSet, copy_active_set, make_active_set, toggle
from edgewise.sampling.graph_prior import GraphPrior, is_free
from edgewise.sampling.guide import Guide, probe

MOST_TRIALS, MOST_STEPS_AN_EDGE = 18, 3  # in an iteration
TARGET_ACCEPTANCE = 0.6


class Collapsed(Struct):
    saved = ("length", "effort")

    length: float = 4.0  # steps on the guide for each trial
    effort: float = 0.5  # the share of the most trials and steps that are worth their time
    position: Vector
    kept: ActiveSet


def make_collapsed(guide: Guide) -> Collapsed:
    capacity = len(guide.active.members)
    return Collapsed(position=np.zeros(capacity), kept=make_active_set(capacity))


def set_effort(state: Collapsed, flips: float, inclusion: Vector) -> None:
    """Work hardest where the edge sweep's `flips` an iteration fall short of those between independent draws."""
    mobility = flips / (2 * np.sum(inclusion * (1 - inclusion)) + 1e-9)
    state.effort = np.interp(mobility, [0.5, 0.85], [1, 0.15])


@merged
def collapsed_moves(
    state: Collapsed, model: Model, guide: Guide, prior: GraphPrior, tuning: bool, rng: Generator
) -> None:
    layout, first = model.layout, len(guide.core)
    while first > 0 and guide.core[first - 1] >= layout.first_gated:
        first -= 1
    edges = len(guide.core) - first
    for _ in range(math.ceil(state.effort * min(MOST_TRIALS, MOST_STEPS_AN_EDGE * edges / state.length))):
        copy_active_set(state.kept, guide.active)
        for i, slot in enumerate(guide.core):
            state.position[i] = model.parameters[slot]
        foreseen = 0.0
        for _ in range(round(state.length)):
            foreseen += _step_on_guide(state, model, guide, prior, first + int(rng.random() * edges), rng)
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
            state.length = min(max(state.length * math.exp(0.1 * (acceptance - TARGET_ACCEPTANCE)), 2.0), edges + 1.0)


@kernel
def _step_on_guide(state: Collapsed, model: Model, guide: Guide, prior: GraphPrior, i: int, rng: Generator) -> float:
    """Try to flip core slot number i. Returns the change in the guide's log density."""
    active, position = guide.active, state.position
    s, t = model.layout.first[guide.core[i]], model.layout.second[guide.core[i]]
    if not is_free(prior.odds[s, t]):
        return 0.0
    probe(guide, i)
    pull, curvature, at_zero = active.pull, active.curvature, slab_density(model.prior, s, t, 0.0)
    log_odds = math.log(prior.odds[s, t]) + at_zero + 0.5 * (LOG_2PI - math.log(curvature) + pull**2 / curvature)
    sign = 1.0 if active.place[i] < 0 else -1.0
    if not math.log(rng.random()) < sign * log_odds:
        return 0.0
    weight = pull / curvature + rng.standard_normal() / math.sqrt(curvature) if sign > 0 else position[i]
    for a in range(active.size):
        position[active.members[a]] += sign * weight * active.direction[a]
    position[i] = weight if sign > 0 else 0.0
    toggle(active, i)
    flip(model, s, t)
    return sign * (at_zero + weight * (pull - 0.5 * curvature * weight))
