"""Laying the patches, and choosing how hard to work on each. All of it affects only speed."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.model.layout import Layout
from edgewise.model.model import Model
from edgewise.sampling.adaptation.candidates import free_slots
from edgewise.sampling.adaptation.curvature import MOST_CORE_EDGES, difference_steps, posed, positive_definite
from edgewise.sampling.adaptation.guide import prior_curvature
from edgewise.sampling.graph_prior.odds import FIXED_COUNT
from edgewise.sampling.moves.collapsed_moves import FOCUS
from edgewise.sampling.moves.patches import WIDEST_SIDE, Patches, slopes_after_steps
from edgewise.sampling.moves.switches import slab_at_zero
from edgewise.sampling.run.iteration import State

FEWEST_VARIABLES = 25  # with fewer, the collapsed moves serve as well
LAYERS = 3  # each cuts the variables into sets at other places, so that what one parts another holds together
ACCEPTANCES, GROWTHS = (0.2, 0.6, 0.9), (0.5, 1, 2)  # the sets shrink where the model is far from a quadratic
NARROWEST_SIDE = 6
SLOW = 2.5  # a pair's slowness, from which every patch is visited in each iteration
SWEEP_EFFORT = 0.3  # that is then left to the edge sweep


def _patched_variables(state: State) -> Indices:
    """The ordered discrete ones, if they are to have patches. Under a pseudolikelihood a visit would cost too much."""
    model, layout = state.model, state.model.layout
    ordered = np.flatnonzero(np.diff(layout.first_score)[: layout.discrete] == 1)
    suits = layout.groups == 1 and model.groups[0].field.full and state.graph_prior.kind != FIXED_COUNT
    suits = suits and bool(free_slots(model, state.graph_prior).any())
    return ordered if suits and len(ordered) >= FEWEST_VARIABLES else ordered[:0]


def lay_patches(state: State, centre: Vector, inclusion: Vector, watch: Callable[[], None]) -> None:
    """After a window of warm-up. `inclusion` is by slot."""
    model, patches, variables = state.model, state.patches, _patched_variables(state)
    if not len(variables):
        return
    listed = list(_slots_by_patch(model.layout, _lined_up(model, variables), patches.side))
    patches.starts, patches.slots = np.cumsum([0, *map(len, listed)]), np.concatenate(listed)
    heights, priors = np.zeros((2, len(centre)))
    for slot in np.unique(patches.slots).tolist():
        heights[slot], priors[slot] = slab_at_zero(model, slot), prior_curvature(model, slot)
    patches.heights, patches.centre = heights[patches.slots], np.zeros(len(patches.slots))
    patches.curvature = np.zeros((len(patches.slots), max(map(len, listed))), np.float32)
    with posed(model, centre):
        for first, slots in zip(patches.starts, listed, strict=False):
            curvature = _curvature(model, slots, state.guide.diagonal[slots], priors[slots])
            patches.curvature[first : first + len(slots), : len(slots)] = curvature
            # A trial at the centre is cheaper if that has only the likely edges, which then make up for the others.
            likely = np.flatnonzero(inclusion[slots] > 0.5)
            pulls = curvature[likely] @ centre[slots]
            patches.centre[first + likely] = np.linalg.solve(curvature[np.ix_(likely, likely)], pulls)
            watch()
    _set_picks(patches, 1 + FOCUS * (inclusion * (1 - inclusion))[patches.slots])
    patches.visits, patches.accepted = len(listed), 0


def relies_on_patches(state: State) -> bool:
    """Whether they are all that moves the field's edges together, as the collapsed moves have no room for those."""
    return len(state.patches.slots) > LAYERS * MOST_CORE_EDGES


def tune_patches(state: State, iterations: int, effort: float) -> None:
    """After their first `iterations`. The new side holds from when they are next laid."""
    patches = state.patches
    if not patches.visits:
        return
    growth = np.interp(patches.accepted / (patches.visits * iterations), ACCEPTANCES, GROWTHS)
    patches.side = int(np.clip(round(growth * patches.side), NARROWEST_SIDE, WIDEST_SIDE))
    patches.visits = math.ceil(effort * patches.visits)


def review_patches(state: State, tries: Vector, slowness: Vector) -> None:
    """Both are by pair."""
    patches = state.patches
    if not patches.visits:
        return
    pairs = np.searchsorted(state.model.layout.starts, patches.slots)
    _set_picks(patches, 1 + tries[pairs])
    if slowness[pairs].max() > SLOW:
        patches.visits = len(patches.starts) - 1
        state.flips.effort = SWEEP_EFFORT if relies_on_patches(state) else 1


def _lined_up(model: Model, variables: Indices) -> Indices:
    """So that those which correlate stand together."""
    products, scores = model.groups[0].data.xx, model.layout.first_score[variables]
    sums = products[-1, scores]
    scatter = products[np.ix_(scores, scores)] - np.outer(sums, sums) / products[-1, -1]
    scales = np.sqrt(np.diag(scatter) + 1)  # a score may be constant
    distances = 1 - np.abs(scatter / np.outer(scales, scales))
    return variables[leaves_list(linkage(distances[np.triu_indices(len(scores), 1)], "average", optimal_ordering=True))]


def _slots_by_patch(layout: Layout, line: Indices, side: int) -> Iterator[Indices]:
    count, pairs = -(-len(line) // side), np.triu_indices(len(layout.order), 1)
    for layer in range(LAYERS):
        set_of = np.full(len(layout.order), -1)
        set_of[np.roll(line, layer * len(line) // (count * LAYERS))] = np.arange(len(line)) * count // len(line)
        lower, upper = np.sort(set_of[np.array(pairs)], axis=0)
        patch_of = np.where(lower >= 0, lower * count + upper, -1)
        for patch in np.unique(patch_of[patch_of >= 0]):
            yield layout.starts[:-1][patch_of == patch]


def _curvature(model: Model, slots: Indices, diagonal: Vector, priors: Vector) -> Matrix:
    """By finite differences. `diagonal` is the likelihood's, as the guide has it."""
    steps, slopes = difference_steps(model, diagonal + priors), np.zeros((len(slots) + 1, len(slots)))
    slopes_after_steps(model, slots, steps, slopes)
    curvature = (slopes[-1] - slopes[:-1]) / steps[:, None]
    return positive_definite((curvature + curvature.T) / 2 + np.diag(priors), diagonal + priors)


def _set_picks(patches: Patches, counts: Vector) -> None:
    """By place."""
    repeats = np.rint(counts).astype(int)
    patches.picks = (np.arange(len(repeats)) - patches.starts[:-1].repeat(np.diff(patches.starts))).repeat(repeats)
    patches.pick_starts = np.append(0, np.cumsum(repeats))[patches.starts]
