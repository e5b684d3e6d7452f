"""Warm-up: windows that double, with the guide fitted again after each and the step size tuned last."""

import math

import numpy as np

from edgewise.kernels.structs import Vector
from edgewise.sampling.adaptation.curvature import fit_guide
from edgewise.sampling.graph_prior.blocks import scatter_blocks
from edgewise.sampling.moves.collapsed_moves import set_candidates, set_effort
from edgewise.sampling.moves.nuts import MAX_DEPTH
from edgewise.sampling.moves.swaps import set_contested
from edgewise.sampling.run.chain import Chain, Watch
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.iteration import State

WINDOWS = (0.05, 0.1, 0.2, 0.35, 0.3)  # shares of the warm-up
EARLY_DEPTH = 5  # long trajectories are wasted while the guide is poor


def warm_up(
    chain: Chain, iterations: int, watch: Watch, windows: tuple[float, ...] = WINDOWS
) -> tuple[Draws, Vector, Vector]:
    """Returns the draws of the last window, and their centre and inclusion."""
    centre, inclusion = chain.state.model.parameters.copy(), np.zeros(len(chain.evidence.masses))
    for index, share in enumerate(windows):
        if index == 2:
            scatter_blocks(chain.state.graph_prior.blocks, chain.state.rng)
        length = math.ceil(share * iterations)
        draws = run_window(chain, centre, inclusion, length, watch, EARLY_DEPTH if index < 2 else MAX_DEPTH)
        if length:
            centre, inclusion = summarise_window(chain, draws)
    return draws, centre, inclusion


def run_window(
    chain: Chain, centre: Vector, inclusion: Vector, length: int, watch: Watch, depth: int = MAX_DEPTH
) -> Draws:
    state = chain.state
    if not isinstance(state, State):
        return chain.run(length, watch)
    fit_guide(state.guide, state.model, centre, inclusion, watch)
    set_candidates(state.collapsed, state.guide, state.model, inclusion)
    set_contested(state.swaps, inclusion)
    state.tuning, state.nuts.tuned_steps, state.nuts.max_depth = True, 0, depth
    state.flips.accepted = 0
    draws = chain.run(length, watch)
    state.tuning = False
    if length:
        set_effort(state.collapsed, state.flips.accepted / length, state.record.masses[:, 1] / length)
    if state.nuts.tuned_steps:
        state.nuts.step_size = math.exp(state.nuts.log_average)
    return draws


def summarise_window(chain: Chain, draws: Draws) -> tuple[Vector, Vector]:
    """The mean parameters, and each pair's inclusion."""
    inclusion = chain.forget()
    pairs = len(inclusion)
    return draws.mean(chain.state.model.layout), np.maximum(
        inclusion, np.bincount(draws.pairs, minlength=pairs) / len(draws)
    )
