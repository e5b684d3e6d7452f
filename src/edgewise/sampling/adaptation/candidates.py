"""Preparing the collapsed moves after a window of warm-up: which edges they try, and how hard."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.structs import Indices, Vector
from edgewise.model.layout import GATED
from edgewise.model.model import Model
from edgewise.sampling.adaptation.curvature import Quadratic
from edgewise.sampling.adaptation.guide import follow_graph, prior_curvature
from edgewise.sampling.graph_prior.odds import GraphPrior
from edgewise.sampling.moves.collapsed_moves import FOCUS, Collapsed
from edgewise.sampling.moves.gappy_columns import gappy_columns, lost_curvature
from edgewise.sampling.moves.switches import switch_numbers

# These affect only speed.
SURE = 0.998  # the inclusion of an edge whose slots are followers
# An edge that a short window always saw present may yet give way to rivals, unless its z-score beside them is large.
SURE_Z, RIVALLED = 4.0, 0.03
DOUBT = 0.1  # the least that is allowed to an edge that may stick


def set_candidates(
    state: Collapsed,
    quadratic: Quadratic,
    model: Model,
    prior: GraphPrior,
    centre: Vector,
    inclusion: Vector,
    left_out: Indices,
) -> None:
    """A trial can take only so many flips, which are best spent on the edges that are least decided.

    The slots that are `left_out` only shift along.
    """
    slots, curvature, linear = quadratic
    numbers, own = switch_numbers(model.layout), inclusion[slots]
    own = np.where(may_stick(model, prior, [state.column])[slots], np.clip(own, DOUBT, 1 - DOUBT), own)
    has_rivals = centre[slots] ** 2 < SURE_Z**2 * np.diag(np.linalg.inv(curvature))
    own = np.where(has_rivals & free_slots(model, prior)[slots], np.minimum(own, 1 - RIVALLED), own)
    if state.column >= 0:
        left = curvature - 0.98 * lost_curvature(model, state.column, slots, centre)
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(left)
            curvature = left
    in_theta = (model.layout.first[slots] >= model.layout.p) & (model.layout.groups == 1)
    switches, follows = numbers[slots], (own > SURE) | in_theta
    flips = ~follows & (switches >= 0) & ~np.isin(switches, np.delete(numbers, slots))  # wholly in the core
    links = curvature[np.ix_(follows, flips)]
    state.followers = slots[follows]
    state.regression = np.ascontiguousarray(-np.linalg.solve(curvature[np.ix_(follows, follows)], links).T)
    state.guide.core, state.guide.curvature = (
        slots[flips],
        curvature[np.ix_(flips, flips)] + state.regression @ links,
    )
    state.guide.linear = linear[flips] + state.regression @ linear[follows]
    follow_graph(state.guide, model, True)
    state.slots = np.append(state.guide.core, state.followers)
    state.centre = centre[state.slots]
    slabs = np.array([prior_curvature(model, slot) for slot in state.slots.tolist()]) * state.centre
    of_core, of_followers = np.split(slabs, [flips.sum()])
    state.fixed_linear = state.guide.curvature @ centre[state.guide.core] - of_core - state.regression @ of_followers
    firsts = np.unique(switches[flips], return_index=True)[1]
    tries = FOCUS * own * (1 - own) * _turn_shares(state, model)[slots]
    state.candidates = firsts.repeat(1 + np.rint(tries).astype(int)[flips][firsts])
    state.candidates = state.candidates[~np.isin(state.guide.core[state.candidates], left_out)]


def review_candidates(state: Collapsed, model: Model, tries: Vector) -> None:
    """Try the same indicators as before, each by the `tries` of its pair."""
    places = np.unique(state.candidates)
    slots = state.guide.core[places]
    own = tries[np.searchsorted(model.layout.starts, slots)] * _turn_shares(state, model)[slots]
    state.candidates = places.repeat(1 + np.rint(own).astype(int))


def _turn_shares(state: Collapsed, model: Model) -> Vector:
    """By slot. An edge of a gappy column flips freely only in that column's turn, so that is when it is tried."""
    columns, gappy = model.layout.second - model.layout.p, gappy_columns(model)
    return np.where(np.isin(columns, gappy), len(gappy) * (columns == state.column), 1.0)


def may_stick(model: Model, prior: GraphPrior, columns: list[int]) -> NDArray[np.bool_]:
    """The slots of a block or of these gappy columns, which a short warm-up may never have seen flip."""
    layout = model.layout
    if layout.partitioned:
        return np.zeros(len(layout.kind), bool)
    in_block = np.append(np.zeros(layout.first_gated, bool), (layout.lengths > 1).repeat(layout.lengths))
    in_column = (layout.second >= layout.p) & np.isin(layout.second - layout.p, columns)
    return free_slots(model, prior) & (in_block | in_column)


def free_slots(model: Model, prior: GraphPrior) -> NDArray[np.bool_]:
    """The slots of edges that can come and go."""
    layout = model.layout
    odds = prior.odds[layout.variable[layout.first], layout.variable[layout.second]]
    return (layout.kind == GATED) & (odds > 0) & (odds < np.inf) & (not layout.partitioned)


def needed_effort(flips: float, inclusion: Vector) -> float:
    """Work hardest where the edge sweep's `flips` an iteration fall short of those between independent draws."""
    mobility = flips / (2 * np.sum(inclusion * (1 - inclusion)) + 1e-9)
    return float(np.interp(mobility, [0.5, 0.85], [1, 0.15]))
