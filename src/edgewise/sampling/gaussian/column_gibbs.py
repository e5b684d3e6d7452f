"""The collapsed column Gibbs sampler under any prior, which weighs one edge at a time."""

from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Struct
from edgewise.kernels.vector import add_scaled, copy, dot
from edgewise.model.layout import diagonal_slot, gated_slot, pair_index
from edgewise.model.model import Model
from edgewise.model.spec import Spec
from edgewise.sampling.gaussian.column import (
    Columns,
    close_column,
    edge_factor,
    flip_edge,
    make_columns,
    open_column,
    start_sweep,
)
from edgewise.sampling.gaussian.twins import Twins, close_twins, flip_twins, make_twins, normaliser_ratio, open_twins
from edgewise.sampling.graph_prior.odds import BOLDNESS, GraphPrior, is_free, update_graph_prior
from edgewise.sampling.moves.imputation import draw_means, impute
from edgewise.sampling.run.record import LP, Record, has_room, record_draw

MOST_TRIED_TWICE = 30  # variables. With more, a sweep tries each pair from only one of its columns, in turn


class GibbsState(Struct):
    saved = ("model", "graph_prior", "twins", "record", "columns")

    model: Model
    graph_prior: GraphPrior
    twins: Twins
    record: Record
    rng: Generator
    columns: Columns  # moves the model's own precision matrix


def make_gibbs_state(spec: Spec, model: Model, graph_prior: GraphPrior, record: Record, rng: Generator) -> GibbsState:
    group, twins = model.groups[0], make_twins(spec, model.prior)
    columns = make_columns(spec, model.prior, group.network.precision, group.gaussian.det_power)
    return GibbsState(model=model, graph_prior=graph_prior, twins=twins, record=record, rng=rng, columns=columns)


@kernel
def advance_gibbs(state: GibbsState, sweeps: int) -> None:
    """Record up to `sweeps` draws."""
    model, columns, record, rng = state.model, state.columns, state.record, state.rng
    network, data = model.groups[0].network, model.groups[0].data
    _centre_scatter(state)
    while record.count < sweeps and has_room(record):
        start_sweep(columns)
        for j in range(model.layout.q):
            _update_column(state, j)
        update_graph_prior(state.graph_prior, model.present, rng)
        record.statistics[record.count, LP] = columns.det_power * columns.covariance.log_det
        for j in range(model.layout.q):
            record.statistics[record.count, LP] -= 0.5 * dot(columns.precision[j], columns.scatter[j])
            model.parameters[j] = data.xy[0, j] / max(data.rows, 1)
        record_draw(record, model, state.graph_prior)
        if len(data.missing):
            draw_means(network, data, columns.lower, columns.moved, rng)
            impute(network, data, rng)
            _centre_scatter(state)


@kernel
def _update_column(state: GibbsState, j: int) -> None:
    model, columns, twins, record, rng = state.model, state.columns, state.twins, state.record, state.rng
    layout, present, active = model.layout, model.present, columns.active
    share = 1.0 if layout.q > MOST_TRIED_TWICE else 0.5
    open_column(columns, j, present)
    open_twins(twins, j, present)
    for i in range(layout.q):
        odds, is_present = state.graph_prior.odds[j, i], present[j, i] != 0
        others_turn = (i + j + columns.sweeps + (i < j)) % 2 == 1
        if i == j or (others_turn and layout.q > MOST_TRIED_TWICE) or not is_free(odds):
            continue
        odds *= edge_factor(columns, i, rng) / normaliser_ratio(twins, i, is_present, rng)
        if not is_free(odds):
            odds = 1e300 if odds > 0 else 0.0
        masses = record.masses[pair_index(layout, i, j)]
        masses[0] += share / (1 + odds)
        masses[1] += share * odds / (1 + odds)
        ratio = 1 / odds if is_present else odds
        if rng.random() < min(ratio, BOLDNESS / (1 + 1 / ratio)):
            present[i, j] = present[j, i] = not is_present
            flip_edge(columns, i)
            flip_twins(twins, i)
            model.parameters[gated_slot(layout, i, j)] = 0.0
    close_column(columns, rng)
    close_twins(twins, rng)
    model.parameters[diagonal_slot(layout, 0, j)] = columns.precision[j, j]
    for a, i in enumerate(active.members[: active.size]):
        model.parameters[gated_slot(layout, i, j)] = -0.5 * columns.precision[j, i]
        expected = active.mean[a] if columns.shape == 1 else columns.precision[j, i]
        record.weight_sums[pair_index(layout, i, j)] -= 0.25 * expected  # a weight is −Θ / 2, and has two columns


@kernel
def _centre_scatter(state: GibbsState) -> None:
    data, scatter = state.model.groups[0].data, state.columns.scatter
    for j in range(len(scatter)):
        copy(scatter[j], data.yy[j])
        add_scaled(scatter[j], -data.xy[0, j] / max(data.rows, 1), data.xy[0])
