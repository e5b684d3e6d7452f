"""Births and deaths of single edges, informed by a Newton step.

The quadratic through the current state predicts each edge's odds at the cost of one slope. A flip is tried with a
probability that follows the prediction, a newborn weight comes from the quadratic's Normal, and both are corrected
for exactly.
"""

import math

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Matrix, Struct
from edgewise.kernels.vector import LOG_2PI, sigmoid
from edgewise.model.density import diagonal_curve, flip, move, settle, trial
from edgewise.model.gradient import slope
from edgewise.model.layout import diagonal_slot, pair_index
from edgewise.model.model import Model, in_precision
from edgewise.model.priors.density import slab_density
from edgewise.sampling.adaptation.guide import Guide, prior_curvature, slot_curvature
from edgewise.sampling.gaussian.twins import Twins, close_twins, flip_twins, normaliser_ratio, open_twins
from edgewise.sampling.graph_prior.odds import BOLDNESS, GraphPrior, is_free
from edgewise.sampling.run.record import Record, tally

LEAST_ATTEMPT = 0.02
NEGLIGIBLE = 1e-12
MEAN, PRECISION, VALUE = range(3)


class Flips(Struct):
    saved = ("effort",)

    model: Model
    guide: Guide
    newton: Matrix  # by slot of one pair: the Newton step's Normal, and the value that is born or dies
    eagerness: float  # to try flips for the record's sake
    effort: float = 1.0  # the share of its attempts that are made, where other moves do their work
    predicted: float = 0.0  # log Bayes factor
    accepted: int = 0
    log_proposal: float = 0.0  # log of reverse over forward density, summed over the flips proposed


def make_flips(model: Model, guide: Guide) -> Flips:
    eagerness = 4.0 if model.groups[0].field.full else 40.0  # a trial of the full likelihood costs several times more
    newton = np.zeros((model.layout.lengths.max(), 3))
    return Flips(model=model, guide=guide, eagerness=eagerness, newton=newton)


@kernel
def predict(flips: Flips, u: int, v: int) -> float:
    """The log Bayes factor of a pair, which also stays in `flips.predicted`."""
    model, layout = flips.model, flips.model.layout
    flips.predicted = 0.0
    pair = pair_index(layout, u, v)
    for part, slot in enumerate(range(layout.starts[pair], layout.starts[pair + 1])):
        s, t = layout.first[slot], layout.second[slot]
        curvature, linear = slot_curvature(flips.guide, model, slot), slope(model, slot)
        linear += curvature * model.parameters[slot]
        if in_precision(layout, slot):
            linear += diagonal_curve(model, slot)[0] * slope(model, diagonal_slot(layout, 0, t))
        precision = curvature + prior_curvature(model, slot)
        flips.newton[part, MEAN], flips.newton[part, PRECISION] = linear / precision, precision
        flips.predicted += slab_density(model.prior, s, t, 0.0) + 0.5 * (
            LOG_2PI - math.log(precision) + linear**2 / precision
        )
    return flips.predicted


@kernel
def propose_flip(flips: Flips, u: int, v: int, rng: Generator) -> float:
    """Flip the pair that was predicted last, predict it anew, and return the model's trial."""
    model, pair = flips.model, pair_index(flips.model.layout, u, v)
    first = model.layout.starts[pair]
    newton = flips.newton[: model.layout.starts[pair + 1] - first]
    birth = model.present[u, v] == 0
    flip(model, u, v)
    for part in range(len(newton)):
        newton[part, VALUE] = model.parameters[first + part]
        if birth:
            newton[part, VALUE] = newton[part, MEAN] + rng.standard_normal() / math.sqrt(newton[part, PRECISION])
        move(model, first + part, newton[part, VALUE] if birth else 0.0)
    if birth:
        flips.log_proposal -= log_birth_density(newton)
    log_ratio = trial(model)
    if log_ratio > -math.inf:
        predict(flips, u, v)
        if not birth:
            flips.log_proposal += log_birth_density(newton)
    return log_ratio


@kernel
def log_birth_density(newton: Matrix) -> float:
    result = 0.0
    for part in range(len(newton)):
        precision, distance = newton[part, PRECISION], newton[part, VALUE] - newton[part, MEAN]
        result += 0.5 * (math.log(precision) - LOG_2PI - precision * distance**2)
    return result


@kernel
def edge_sweep(flips: Flips, graph_prior: GraphPrior, twins: Twins, record: Record, rng: Generator) -> None:
    model, discrete = flips.model, flips.model.layout.discrete
    for v in range(len(model.present)):
        if v >= discrete:
            open_twins(twins, v - discrete, model.present)
        for u in range(v):
            odds = graph_prior.odds[u, v]
            if is_free(odds):
                if u >= discrete:
                    odds /= normaliser_ratio(twins, u - discrete, model.present[u, v] != 0, rng)
                pair = pair_index(model.layout, u, v)
                state = int(model.present[u, v])
                tally(record, pair, state, try_flip(flips, u, v, math.log(odds), rng))
                flips.accepted += model.present[u, v] != state
                if model.present[u, v] != state and u >= discrete:
                    flip_twins(twins, u - discrete)
        if v >= discrete:
            close_twins(twins, rng)


@kernel
def try_flip(flips: Flips, u: int, v: int, log_odds: float, rng: Generator) -> float:
    """Returns the probability of a flip that the record should count."""
    model = flips.model
    sign = -1 if model.present[u, v] else 1
    expected = sigmoid(sign * (log_odds + predict(flips, u, v)))
    forward = attempt_probability(flips, expected)
    if rng.random() >= forward:
        return 0.0
    flips.log_proposal = 0.0
    log_ratio = propose_flip(flips, u, v, rng) + flips.log_proposal + sign * log_odds
    acceptance, flipping = 0.0, min(expected, NEGLIGIBLE)
    if log_ratio > -math.inf:
        backward = attempt_probability(flips, sigmoid(-sign * (log_odds + flips.predicted)))
        acceptance, flipping = acceptances(log_ratio, forward, backward)
    settle(model, rng.random() < acceptance)
    return flipping


@kernel
def acceptances(log_ratio: float, forward: float, backward: float) -> tuple[float, float]:
    """For the chain and for the record, given the probabilities of attempting a move and its reverse.

    Metropolis's rule mixes best, and Barker's makes the record that varies least.
    """
    metropolis, barker = min(1.0, math.exp(log_ratio) * backward / forward), sigmoid(log_ratio) / forward
    return min(metropolis, BOLDNESS * barker), min(metropolis, barker)


@kernel
def attempt_probability(flips: Flips, expected: float) -> float:
    """More than mixing needs, most of all near a Bayes factor of 10: every attempt sharpens the record."""
    return flips.effort * min(1.0, LEAST_ATTEMPT + expected * (1.5 + flips.eagerness * expected))
