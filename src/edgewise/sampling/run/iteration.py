"""One iteration for any model: NUTS or Metropolis given the graph, then moves on the graph, then imputation."""

import math

from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Struct
from edgewise.kernels.vector import add_scaled
from edgewise.model.density import evaluate
from edgewise.model.gradient import start_screening
from edgewise.model.model import Model, assign
from edgewise.sampling.adaptation.guide import Guide, follow_graph, make_guide
from edgewise.sampling.gaussian.twins import Twins
from edgewise.sampling.graph_prior.odds import FIXED_COUNT, GraphPrior, update_graph_prior
from edgewise.sampling.moves.collapsed_moves import Collapsed, collapsed_moves, make_collapsed, measure_slopes
from edgewise.sampling.moves.dynamics import Dynamics, make_dynamics, write_position
from edgewise.sampling.moves.edge_moves import Flips, edge_sweep, make_flips
from edgewise.sampling.moves.gappy_columns import gappy_columns
from edgewise.sampling.moves.imputation import draw_means, impute
from edgewise.sampling.moves.metropolis import Metropolis, make_metropolis, metropolis_sweep
from edgewise.sampling.moves.nuts import POSITION, PUSH, Nuts, make_nuts, nuts_step, tune_step_size
from edgewise.sampling.moves.patches import Patches, make_patches, visit_patches
from edgewise.sampling.moves.regrouping import Regrouping, make_regrouping, regrouping_sweep
from edgewise.sampling.moves.swaps import Swaps, make_swaps, swap_sweep
from edgewise.sampling.run.record import (
    ACCEPTANCE,
    DEPTH,
    DIVERGING,
    EFFECTIVE_STATES,
    ENERGY,
    LP,
    Record,
    has_room,
    record_draw,
)

TURNS_AN_ITERATION = 2  # where gappy columns take turns. It affects only speed
REBUILD_EVERY = 128  # iterations between fresh inverses of the guide's active block


class State(Struct):
    saved = (
        "model",
        "graph_prior",
        "twins",
        "record",
        "guide",
        "nuts",
        "metropolis",
        "flips",
        "patches",
        "collapsed",
        "swaps",
        "iterations",
    )

    model: Model
    graph_prior: GraphPrior
    twins: Twins
    record: Record
    rng: Generator
    guide: Guide
    use_nuts: bool
    dynamics: Dynamics
    nuts: Nuts
    metropolis: Metropolis
    flips: Flips
    patches: Patches
    collapsed: tuple[Collapsed, ...]  # which take turns
    turns: int
    swaps: Swaps
    regrouping: Regrouping
    tuning: bool = False
    iterations: int = 0


def make_state(
    model: Model, graph_prior: GraphPrior, twins: Twins, record: Record, rng: Generator, nuts: bool
) -> State:
    slots = len(model.parameters)
    guide = make_guide(slots)
    flips = make_flips(model, guide)
    collapsed = tuple(make_collapsed(guide, model, column) for column in gappy_columns(model) or [-1])
    return State(
        model=model,
        graph_prior=graph_prior,
        twins=twins,
        record=record,
        rng=rng,
        guide=guide,
        use_nuts=nuts,
        dynamics=make_dynamics(model, guide),
        nuts=make_nuts(slots),
        metropolis=make_metropolis(slots),
        flips=flips,
        patches=make_patches(len(record.masses)),
        collapsed=collapsed,
        turns=len(collapsed),
        swaps=make_swaps(len(record.masses)),
        regrouping=make_regrouping(flips),
    )


@kernel
def advance(state: State, iterations: int) -> None:
    """Record up to `iterations` draws. Each starts from the saved fields alone, so a run can stop anywhere."""
    model, record, rng = state.model, state.record, state.rng
    while record.count < iterations and has_room(record):
        statistics = record.statistics[record.count]
        show_imputed_scores(model)
        follow_graph(state.guide, model, state.iterations % REBUILD_EVERY == 0)
        if state.use_nuts:
            nuts = state.nuts
            nuts_step(nuts, state.dynamics, rng)
            write_position(state.dynamics, nuts.chosen[POSITION])
            statistics[ACCEPTANCE], statistics[ENERGY] = nuts.acceptance, nuts.energy
            statistics[DIVERGING], statistics[DEPTH] = nuts.diverged, nuts.depth
            if state.tuning:
                tune_step_size(nuts)
        statistics[LP] = evaluate(model)
        if not state.use_nuts:
            statistics[ACCEPTANCE] = metropolis_sweep(state.metropolis, model, state.guide, state.tuning != 0, rng)
        statistics[EFFECTIVE_STATES] = math.inf
        for index in range(model.layout.groups):
            statistics[EFFECTIVE_STATES] = min(statistics[EFFECTIVE_STATES], model.groups[index].field.states.effective)
        _tally_weights(state)

        if state.graph_prior.kind != FIXED_COUNT:
            _take_turns(state)
        start_screening(model)
        if model.layout.partitioned:
            regrouping_sweep(state.regrouping, state.graph_prior, record, rng)
        elif state.graph_prior.kind == FIXED_COUNT:
            swap_sweep(state.swaps, state.flips, state.twins, record, rng)
        else:
            visit_patches(state.patches, model, state.graph_prior, state.iterations, rng)
            edge_sweep(state.flips, state.graph_prior, state.twins, record, rng)
        update_graph_prior(state.graph_prior, model.present, rng)
        record_draw(record, model, state.graph_prior)
        impute_groups(model, rng)
        state.iterations += 1


@kernel
def _take_turns(state: State) -> None:
    """Of the collapsed moves."""
    model, count = state.model, min(state.turns, TURNS_AN_ITERATION)
    for turn in range(count * state.iterations, count * (state.iterations + 1)):
        collapsed = state.collapsed[turn % state.turns]
        follow_graph(collapsed.guide, model, turn % REBUILD_EVERY < state.turns)
        if measure_slopes(collapsed, model):
            collapsed_moves(collapsed, model, state.graph_prior, state.tuning != 0, state.rng)


@kernel
def _tally_weights(state: State) -> None:
    """A weight plus its Newton step has the weight's mean, and almost none of its variance within a graph.

    The step has mean zero by integration by parts, which a boundary in reach would upset: so only in one network.
    """
    model, dynamics, sums, first = state.model, state.dynamics, state.record.weight_sums, state.model.layout.first_gated
    add_scaled(sums, 1.0, model.parameters[first:])
    if state.use_nuts and model.layout.groups == 1:
        for i, slot in enumerate(dynamics.slots[: dynamics.ordinary]):
            if slot >= first:
                sums[slot - first] += state.nuts.chosen[PUSH, i]


@kernel
def impute_groups(model: Model, rng: Generator) -> None:
    layout = model.layout
    for index in range(layout.groups):
        group = model.groups[index]
        if len(group.data.missing) == 0:
            continue
        if layout.p == 0:
            draw_means(group.network, group.data, group.gaussian.lower, group.gaussian.work[0], rng)
        impute(group.network, group.data, rng)
        if layout.p == 0:
            for j in range(layout.q):
                assign(model, index * layout.per_group + j, group.data.xy[0, j] / group.data.rows)


@kernel
def show_imputed_scores(model: Model) -> None:
    """Copy imputed discrete cells to the pseudolikelihood's rows."""
    for index in range(model.layout.groups):
        data, field = model.groups[index].data, model.groups[index].field
        if field.full:
            continue
        for cell in range(len(data.missing)):
            row, head = data.missing[cell, 0], data.missing[cell, 1]
            if head < model.layout.p:
                for s in range(head, data.coding.stop[head]):
                    field.rows.scores[s, row] = data.x[row, s]
