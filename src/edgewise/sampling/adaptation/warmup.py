"""Warm-up: windows that double, with the guide fitted again after each and the step size tuned last."""

import math
from typing import NamedTuple

import numpy as np

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.layout import Layout
from edgewise.model.model import Model
from edgewise.sampling.adaptation.candidates import DOUBT, may_stick, needed_effort, set_candidates
from edgewise.sampling.adaptation.curvature import fit_guide
from edgewise.sampling.adaptation.guide import LARGEST_CORE
from edgewise.sampling.adaptation.patching import lay_patches, relies_on_patches, tune_patches
from edgewise.sampling.graph_prior.blocks import scatter_blocks
from edgewise.sampling.moves.gappy_columns import gappy_columns
from edgewise.sampling.moves.nuts import MAX_DEPTH
from edgewise.sampling.moves.swaps import set_contested
from edgewise.sampling.run.chain import Chain, Watch
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.iteration import State, show_imputed_scores

# These affect only speed.
WINDOWS = (0.05, 0.1, 0.2, 0.35, 0.3)  # shares of the warm-up
EARLY_DEPTH = 5  # long trajectories are wasted while the guide is poor
CROWDED_DEPTH = 4  # where the guide cannot hold the field's edges. It is the graph that is slow to mix there
SHORTEST_PATH = 1.9  # of a trajectory that is cut short, in posterior SDs
MOST_QUICK_SCORES = 80  # past which fitting the guide takes longer than a window
SHARED_EFFORT = 0.35  # the most of the collapsed moves, beside patches or where several take turns


class Window(NamedTuple):
    """What a stretch of warm-up found."""

    centre: Vector
    inclusion: Vector
    parameters: Matrix  # at a few of its draws


def warm_up(chain: Chain, iterations: int, watch: Watch, windows: tuple[float, ...] = WINDOWS, kept: int = 0) -> Window:
    """Returns its last window, with `kept` of the draws."""
    model, lengths = chain.state.model, [math.ceil(share * iterations) for share in windows]
    inclusion = (np.arange(len(model.parameters)) < model.layout.first_switched).astype(float)
    held = Window(model.parameters.copy(), inclusion, np.zeros((0, 0)))._asdict()
    watch.begin("tuning", sum(lengths))
    for index in watch.resumable("windows", len(windows), chain, held):
        if index == 2:
            scatter_blocks(chain.state.graph_prior.blocks, chain.state.rng)
        depth = EARLY_DEPTH if index < 2 else MAX_DEPTH
        draws = run_window(chain, held["centre"], held["inclusion"], lengths[index], watch, depth)
        if len(draws):
            held["centre"], held["inclusion"] = summarise_window(chain, draws)
        if kept:
            held["parameters"] = spread_draws(draws, model, kept)
    return Window(**held)


def spread_draws(draws: Draws, model: Model, count: int) -> Matrix:
    """The parameters at `count` of the draws. The first few are left out, as the chain may still have been moving."""
    return draws.parameters(np.linspace(min(4, len(draws) - 1), len(draws) - 1, count).astype(int), model.layout)


def run_window(
    chain: Chain,
    centre: Vector,
    inclusion: Vector,
    length: int,
    watch: Watch,
    depth: int = MAX_DEPTH,
    refit: bool = True,
) -> Draws:
    state = chain.state
    if not isinstance(state, State):
        return chain.run(length, watch)
    layout = state.model.layout
    if refit:
        show_imputed_scores(state.model)
        sticky = may_stick(state.model, state.graph_prior, gappy_columns(state.model))
        quadratic = fit_guide(state.guide, state.model, centre, np.maximum(inclusion, DOUBT * sticky), watch)
        lay_patches(state, centre, inclusion, watch)
        left_out = state.patches.slots if relies_on_patches(state) else state.patches.slots[:0]
        for collapsed in state.collapsed:
            set_candidates(collapsed, quadratic, state.model, state.graph_prior, centre, inclusion, left_out)
    is_crowded = layout.groups == 1 and np.sum(inclusion[layout.second < layout.p]) > LARGEST_CORE
    if is_crowded:
        depth = min(depth, CROWDED_DEPTH)
    set_contested(state.swaps, inclusion[layout.starts[:-1]])
    state.tuning, state.nuts.tuned_steps, state.nuts.max_depth = True, 0, depth
    state.flips.accepted = 0
    draws = chain.run(length, watch)
    state.tuning = False
    if length:
        shares = _shares_in_use(layout, draws) if layout.partitioned else state.record.masses[:, 1] / length
        effort = needed_effort(state.flips.accepted / length, shares)
        for collapsed in state.collapsed:
            collapsed.effort = _collapsed_effort(state, effort)
        if refit:
            tune_patches(state, length, effort)
    if state.nuts.tuned_steps:
        state.nuts.step_size = math.exp(state.nuts.log_average)
        if not is_crowded:
            state.nuts.max_depth = _useful_depth(draws.statistic("tree_depth"), state.nuts.step_size)
    return draws


def _collapsed_effort(state: State, needed: float) -> float:
    """In a mixed network these moves are a small part of an iteration, and so are always worth their time."""
    layout = state.model.layout
    if len(state.patches.slots) or state.turns > 1:
        return min(needed, SHARED_EFFORT)
    return 1.0 if layout.p and layout.q and layout.groups == 1 else needed


def is_quick_to_refit(model: Model) -> bool:
    return model.layout.p <= MOST_QUICK_SCORES


def _useful_depth(depths: Vector, step_size: float) -> int:
    """Under a good guide a trajectory turns after π, but its draw is already independent about half way there."""
    enough = max(math.ceil(math.log2(SHORTEST_PATH / step_size + 1)), 2)
    return enough if np.quantile(depths, 0.8) <= enough + 1 <= MAX_DEPTH else MAX_DEPTH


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
