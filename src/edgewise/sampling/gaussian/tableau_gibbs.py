"""The collapsed column Gibbs sampler under the usual priors, which weighs all of a column's edges at once."""

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Struct
from edgewise.kernels.vector import copy, dot, largest
from edgewise.model.layout import diagonal_slot, pair_index
from edgewise.model.model import Model
from edgewise.model.priors.stated import Normal
from edgewise.model.spec import Spec
from edgewise.sampling.gaussian.covariance import end_sweep, make_covariance, restart, start_sweep
from edgewise.sampling.gaussian.focus import Focus, make_focus
from edgewise.sampling.gaussian.newton import Newton, follow_covariance, make_newton, takes_step, tally_weights
from edgewise.sampling.gaussian.pair_odds import MOST_CLOSE, find_odds, make_pairs, open_pairs
from edgewise.sampling.gaussian.ratio_table import RatioTable, make_ratio_table, update_ratios
from edgewise.sampling.gaussian.tableau import Tableau, close_tableau, make_tableau, open_tableau
from edgewise.sampling.gaussian.tableau_moves import Moves, flip_edges, make_moves, stretch_neighbours, swap_neighbours
from edgewise.sampling.gaussian.twins import is_usual, needs_ratios
from edgewise.sampling.graph_prior.odds import GraphPrior, update_graph_prior
from edgewise.sampling.moves.imputation import draw_means, impute
from edgewise.sampling.run.record import LP, Record, has_room, record_draw

MOST_TERMS = 2 + 4 * MOST_CLOSE  # that a column adds to Σ: a close pair may stretch, be swapped out and in, and flip


class TableauState(Struct):
    saved = ("model", "graph_prior", "ratios", "record", "tableau", "focus", "newton", "sweeps")

    model: Model
    graph_prior: GraphPrior
    ratios: RatioTable
    record: Record
    rng: Generator
    tableau: Tableau  # moves the model's own precision matrix
    moves: Moves
    focus: Focus
    newton: Newton
    sweeps: int = 0


def suits_tableau(spec: Spec) -> bool:
    """Other priors go to `column_gibbs.py`, which weighs one edge at a time."""
    is_conjugate = isinstance(spec.slab, Normal) and spec.priors.diagonal.shape == 1
    return is_conjugate and (is_usual(spec) or not needs_ratios(spec))


def make_tableau_state(
    spec: Spec, model: Model, graph_prior: GraphPrior, record: Record, rng: Generator
) -> TableauState:
    group, data = model.groups[0], model.groups[0].data
    tableau = make_tableau(model.prior, make_covariance(group.network.precision, MOST_TERMS), group.gaussian.det_power)
    pairs = make_pairs(data.yy - data.xy.T @ data.xy / max(data.rows, 1), data.rows)
    return TableauState(
        model=model,
        graph_prior=graph_prior,
        ratios=make_ratio_table(spec, tableau),
        record=record,
        rng=rng,
        tableau=tableau,
        moves=make_moves(tableau, pairs, model.present),
        focus=make_focus(spec.layout.q),
        newton=make_newton(spec.layout.q, data.rows),
    )


@kernel
def advance_tableau(state: TableauState, sweeps: int) -> None:
    """Record up to `sweeps` draws."""
    model, tableau, record, rng, visits = state.model, state.tableau, state.record, state.rng, state.focus.visits
    network, data = model.groups[0].network, model.groups[0].data
    while record.count < sweeps and has_room(record):
        if state.sweeps % state.ratios.lag == 0:
            update_ratios(state.ratios, model.present, rng)
            restart(tableau.covariance)
        else:
            start_sweep(tableau.covariance)
        for j in range(len(visits)):
            model.parameters[j] = data.xy[0, j] / max(data.rows, 1)
            tableau.totals[j] = data.yy[j, j] - data.xy[0, j] * model.parameters[j] + model.prior.rates[j]
        for visit in range(int(largest(visits))):
            for j in range(len(visits)):
                if visits[j] > visit:
                    _visit_column(state, j)
        end_sweep(tableau.covariance)
        update_graph_prior(state.graph_prior, model.present, rng)
        _record(state)
        state.sweeps += 1
        follow_covariance(state.newton, tableau.covariance.matrix, state.sweeps)
        if len(data.missing):
            draw_means(network, data, tableau.block, tableau.work, rng)
            impute(network, data, rng)


@kernel
def _visit_column(state: TableauState, j: int) -> None:
    model, tableau, moves, rng, visits = state.model, state.tableau, state.moves, state.rng, state.focus.visits
    _load_column(state, j)
    open_tableau(tableau, j, model.present)
    open_pairs(moves.pairs, tableau)
    for i in tableau.members[: tableau.size]:
        model.parameters[model.layout.first_gated + pair_index(model.layout, i, j)] = 0.0
    stretch_neighbours(moves, rng)
    find_odds(moves.odds, moves.pairs, tableau, 0.0)
    swap_neighbours(moves, rng)
    _tally(state, j)
    flip_edges(moves, rng)
    close_tableau(tableau, rng)
    for i in tableau.members[: tableau.size]:  # a weight is −Θ / 2
        pair = pair_index(model.layout, i, j)
        model.parameters[model.layout.first_gated + pair] = -0.5 * tableau.covariance.precision[j, i]
        if not takes_step(state.newton, state.sweeps):  # then its mean given the other columns is tallied
            state.record.weight_sums[pair] -= 0.5 * tableau.linear[i] / (visits[i] + visits[j])


@kernel
def _load_column(state: TableauState, j: int) -> None:
    """Its centred products with the other variables, and its edges' prior odds."""
    data, targets, prior = state.model.groups[0].data, state.tableau.targets, state.moves.pairs.prior
    sums, products, mean = data.xy[0], data.yy[j], state.model.parameters[j]
    for i in range(len(sums)):
        targets[i] = mean * sums[i] - products[i]
    stated = state.graph_prior.odds[j]
    if state.ratios.needed:
        ratios = state.ratios.inverse_ratios[j]
        for i in range(len(stated)):
            prior[i] = stated[i] * ratios[i]
    else:
        copy(prior[: len(stated)], stated)
    prior[j] = targets[j] = 0.0


@kernel
def _tally(state: TableauState, j: int) -> None:
    """Add each edge's probability given the others. A sweep's visits to a pair's two columns count for one draw."""
    layout, masses, visits = state.model.layout, state.record.masses, state.focus.visits
    odds, against, own_visits = state.moves.odds.values, state.moves.chances, visits[j]
    for i in range(len(visits)):
        against[i] = 1 / ((1 + odds[i]) * (visits[i] + own_visits))
    pair = j - 1
    for i in range(j):
        masses[np.uint64(pair), 0] += against[i]
        masses[np.uint64(pair), 1] += against[i] * odds[i]
        pair += layout.q - i - 2
    later, odds, against = masses[pair + 1 :], odds[j + 1 :], against[j + 1 :]
    for i in range(len(against)):
        later[i, 0] += against[i]
        later[i, 1] += against[i] * odds[i]


@kernel
def _record(state: TableauState) -> None:
    model, covariance, record, data = state.model, state.tableau.covariance, state.record, state.model.groups[0].data
    misfit = 0.0
    for j, row in enumerate(covariance.precision):
        model.parameters[diagonal_slot(model.layout, 0, j)] = row[j]
        misfit += dot(row, data.yy[j]) - model.parameters[j] * dot(row, data.xy[0])
    record.statistics[record.count, LP] = state.tableau.det_power * covariance.log_det - 0.5 * misfit
    if takes_step(state.newton, state.sweeps):
        tally_weights(state.newton, model, state.tableau, record.weight_sums)
    record_draw(record, model, state.graph_prior)
