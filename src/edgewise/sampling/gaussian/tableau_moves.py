"""The moves within an open column: flips of single edges, swaps of one neighbour for another, and stretches."""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import Bytes, Indices, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import draw_index, total
from edgewise.sampling.gaussian.pair_odds import Odds, Pairs, bounded, draw_stretch, find_odds, make_odds
from edgewise.sampling.gaussian.tableau import Tableau, enter, leave, stretch, without
from edgewise.sampling.graph_prior.odds import BOLDNESS, is_free

VARIABLES_A_SWAP = 10  # a column tries one more swap for each this many variables; affects only speed


class Moves(Struct):
    tableau: Tableau
    pairs: Pairs
    present: Bytes
    odds: Odds  # given the present neighbours; each move leaves them up to date
    trial: Odds
    order: Indices
    chances: Vector  # of a flip
    most_swaps: int


def make_moves(tableau: Tableau, pairs: Pairs, present: Bytes) -> Moves:
    q, variances = len(present), tableau.covariance.variances
    return Moves(
        tableau=tableau,
        pairs=pairs,
        present=present,
        odds=make_odds(q, diagonal=tableau.diagonal, linear=tableau.linear, variances=variances),
        trial=make_odds(q),
        order=np.zeros(q, np.int64),
        chances=aligned_zeros((q,)),
        most_swaps=1 + q // VARIABLES_A_SWAP,
    )


@kernel
def stretch_neighbours(moves: Moves, rng: Generator) -> None:
    """Redraw Θ_ii of each very close neighbour, which would otherwise hold the edge's weight nearly still.

    It leaves `odds` out of date.
    """
    tableau, pairs = moves.tableau, moves.pairs
    for i in pairs.close[tableau.j, : pairs.very_close_counts[tableau.j]]:
        if i < tableau.j and moves.present[tableau.j, i]:  # one end of an edge is enough
            stretch(tableau, i, draw_stretch(tableau, i, rng))


@kernel
def swap_neighbours(moves: Moves, rng: Generator) -> None:
    """Offer each neighbour's place to all outsiders, in proportion to their odds were it gone.

    Two correlated variables often explain the same thing, and both or neither is far less likely than either.
    """
    tableau, pairs, odds, trial, order = moves.tableau, moves.pairs, moves.odds, moves.trial, moves.order
    size, rivals = tableau.size, trial.values[: len(order)]
    for place in range(size):  # the order must be random, or it would favour some variables
        other = int(rng.random() * (place + 1))
        order[place] = order[other]
        order[other] = tableau.members[place]
    for i in order[: min(size, moves.most_swaps)]:
        if not is_free(pairs.prior[i]):
            continue
        without(tableau, i, 1 / odds.stretches[i], trial.diagonal, trial.linear, trial.variances)
        find_odds(trial, pairs, tableau, odds.exponents[i])
        for member in tableau.members[:size]:
            rivals[member] = 0.0
        own, others, bar = odds.values[i] * math.exp(-bounded(odds.exponents[i])), total(rivals), rng.random()
        if bar * (others + own) < BOLDNESS * others:
            k = draw_index(rivals, rng.random())
            if bar * (others - rivals[k] + own) < others and rivals[k] > 0:
                _flip(moves, i, odds.stretches[i])
                _flip(moves, k, trial.stretches[k])
                find_odds(odds, pairs, tableau, 0.0)


@kernel
def flip_edges(moves: Moves, rng: Generator) -> None:
    """Try each pair in turn. One random number finds the next that flips."""
    first = 0
    while True:
        i = _first_flip(_flip_chances(moves, first), moves.chances, first, rng.random())
        if i == len(moves.chances):
            return
        _flip(moves, i, moves.odds.stretches[i])
        find_odds(moves.odds, moves.pairs, moves.tableau, 0.0)
        first = i + 1


@inline
def _flip_chances(moves: Moves, first: int) -> float:
    """Fill `chances` from `first` on, and return the probability that none of those flips."""
    chances, odds, diagonal, none = moves.chances[first:], moves.odds.values[first:], moves.odds.diagonal[first:], 1.0
    for i in range(len(chances)):
        own = odds[i]
        chances[i] = (own if diagonal[i] > 0 else 1.0) / max((1 + own) / BOLDNESS, 1.0 if diagonal[i] > 0 else own)
        none *= 1 - chances[i]
    return none


@inline
def _first_flip(none: float, chances: Vector, first: int, bar: float) -> int:
    if none > bar:
        return len(chances)
    unflipped = 1.0
    for i in range(first, len(chances)):
        unflipped *= 1 - chances[i]
        if unflipped <= bar:
            return i
    return len(chances)


@kernel
def _flip(moves: Moves, i: int, factor: float) -> None:
    tableau, present, j = moves.tableau, moves.present, moves.tableau.j
    present[i, j] = present[j, i] = not present[j, i]
    if present[j, i]:
        enter(tableau, i)
        stretch(tableau, i, factor)
    else:
        stretch(tableau, i, 1 / factor)
        leave(tableau, i)
