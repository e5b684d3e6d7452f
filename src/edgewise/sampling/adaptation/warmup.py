"""Warm-up: windows that double, with the guide fitted again after each and the step size tuned last."""

import math

import numpy as np

from edgewise.kernels.structs import Vector
from edgewise.model.layout import Layout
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
    centre = chain.state.model.parameters.copy()
    inclusion = 1.0 * (np.arange(len(centre)) < chain.state.model.layout.first_switched)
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
    layout = state.model.layout
    fit_guide(state.guide, state.model, centre, inclusion, watch)
    set_candidates(state.collapsed, state.guide, state.model, inclusion)
    set_contested(state.swaps, inclusion[layout.starts[:-1]])
    state.tuning, state.nuts.tuned_steps, state.nuts.max_depth = True, 0, depth
    state.flips.accepted = 0
    draws = chain.run(length, watch)
    state.tuning = False
    if length:
        shares = _shares_in_use(layout, draws) if layout.partitioned else state.record.masses[:, 1] / length
        set_effort(state.collapsed, state.flips.accepted / length, shares)
    if state.nuts.tuned_steps:
        state.nuts.step_size = math.exp(state.nuts.log_average)
    return draws


def summarise_window(chain: Chain, draws: Draws) -> tuple[Vector, Vector]:
    """The mean parameters, and how often each slot was on."""
    layout, tallied = chain.state.model.layout, chain.forget()
    if layout.partitioned:
        return draws.mean(layout), _shares_in_use(layout, draws)
    inclusion = np.maximum(tallied, np.bincount(draws.pairs, minlength=layout.pairs) / len(draws))
    return draws.mean(layout), np.append(np.ones(layout.first_gated), inclusion.repeat(layout.lengths))


def _shares_in_use(layout: Layout, draws: Draws) -> Vector:
    """Of a comparison's slots, which are off where they are zero. Any shared weight may yet come on."""
    gated, shared = draws.gated(layout), draws.dense[:, layout.first_switched :]
    of_gated = np.bincount(gated.indices, gated.data != 0, gated.shape[1]) / len(draws)
    of_shared = np.maximum(np.count_nonzero(shared, axis=0), 0.5) / len(draws)
    return np.concatenate([np.ones(layout.first_switched), of_shared, of_gated])
