"""Random-walk updates of one slot at a time, with Robbins-Monro scales."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Struct, Vector
from edgewise.model.density import move, settle, trial
from edgewise.model.model import Model, is_active
from edgewise.sampling.adaptation.guide import Guide, prior_curvature, slot_curvature

TARGET_ACCEPTANCE = 0.44


class Metropolis(Struct):
    saved = ("scales",)

    scales: Vector  # in SDs of the guide's conditional, so a slot that warm-up never moved has a fair one too
    updates: Vector
    first_slot: int = 0  # those before it are held still


def make_metropolis(slots: int) -> Metropolis:
    return Metropolis(scales=np.full(slots, 2.4), updates=np.zeros(slots))


@kernel
def metropolis_sweep(state: Metropolis, model: Model, guide: Guide, tuning: bool, rng: Generator) -> float:
    """Returns the mean probability of acceptance."""
    accepted, tried = 0.0, 0
    for slot in range(state.first_slot, len(model.parameters)):
        if not is_active(model, slot):
            continue
        width = state.scales[slot] / math.sqrt(slot_curvature(guide, model, slot) + prior_curvature(model, slot))
        move(model, slot, model.parameters[slot] + width * rng.standard_normal())
        acceptance = math.exp(min(trial(model), 0.0))
        settle(model, rng.random() < acceptance)
        accepted, tried = accepted + acceptance, tried + 1
        if tuning:
            state.updates[slot] += 1
            state.scales[slot] *= math.exp((acceptance - TARGET_ACCEPTANCE) / (state.updates[slot] + 3) ** 0.6)
    return accepted / max(tried, 1)
