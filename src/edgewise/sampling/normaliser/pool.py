"""States simulated at several posterior draws, and weighted so that together they stand for the field at the centre.

Simulating at the draws, and not at their centre alone, finds the states that matter only in part of the posterior,
such as a second mode that some draws favour.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from edgewise.kernels.lanes import padded
from edgewise.kernels.structs import Indices, Matrix, Scores, Vector, aligned_zeros
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.terms import Terms, add_energy, list_field, make_terms

CHUNK = 2048  # states whose statistics are held at once; it affects only speed
BALANCING_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Point:
    """The parameters of one field."""

    thresholds: Matrix
    coupling: Matrix

    def moved(self, step: Point, share: float) -> Point:
        return Point(self.thresholds + share * step.thresholds, self.coupling + share * step.coupling)

    @staticmethod
    def mean(points: list[Point]) -> Point:
        return Point(np.mean([p.thresholds for p in points], axis=0), np.mean([p.coupling for p in points], axis=0))


@dataclass(frozen=True, eq=False)
class Pool:
    coding: Coding
    terms: Terms  # to work in
    centre: Point
    scores: Scores  # scores × states
    # By state:
    weights: Vector  # at the centre; they sum to 1
    mean_weights: Vector  # on average over the posterior
    leverage: Vector  # the posterior variance of its log probability

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def mean_leverage(self) -> float:
        """About the number of parameters over that of the rows."""
        return float(self.weights @ self.leverage)

    def thinned(self, most: int) -> Pool:
        """Evenly, to at most this many states."""
        every = slice(None, None, -(-self.size // most))
        weights = self.weights[every] / self.weights[every].sum()
        kept = {name: getattr(self, name)[..., every].copy() for name in ("scores", "mean_weights", "leverage")}
        return replace(self, weights=weights, **kept)

    def distance(self, point: Point) -> float:
        """The variance of a state's log probability ratio: about twice the divergence of one row from the centre."""
        (shifts,) = energies(self.terms, self.scores, [point.moved(self.centre, -1)])
        return float(self.weights @ (shifts - self.weights @ shifts) ** 2)

    def moments(self, weights: Vector, first: Indices, second: Indices) -> tuple[Vector, Matrix]:
        """The mean and covariance of the categories' indicators, and then of the `first` scores times the `second`."""
        size = self.coding.categories.sum() + len(first)
        mean, squares = np.zeros(size), np.zeros((size, size))
        for sign in (1, -1):  # weights may be negative, and a matrix times itself costs half
            for roots, statistics in self._statistics(sign * weights, first, second):
                mean += sign * (statistics @ roots)
                squares += sign * (statistics @ statistics.T)
        return mean, squares - np.outer(mean, mean)

    def _statistics(self, weights: Vector, first: Indices, second: Indices) -> Iterator[tuple[Scores, Scores]]:
        """Chunk by chunk, the roots of the positive weights, and their statistics times those."""
        s, c = np.nonzero(is_category(self.coding))
        levels, held = self.coding.levels[s, c, None].astype(np.float32), np.empty((len(s) + len(first), CHUNK), "f4")
        used = np.flatnonzero(weights > 0)
        for start in range(0, len(used), CHUNK):
            chunk = used[start : start + CHUNK]
            scores, roots = self.scores.take(chunk, axis=1), np.sqrt(weights[chunk], dtype="f4")
            statistics, weighted = held[:, : len(roots)], scores * roots
            np.multiply(scores[s] == levels, roots, out=statistics[: len(s)])
            for own in range(0, len(first), 32):  # a few at a time stay in the cache
                pairs = slice(own, own + 32)
                np.multiply(scores[first[pairs]], weighted[second[pairs]], out=statistics[len(s) :][pairs])
            yield roots, statistics


def make_pool(coding: Coding, scores: Scores, points: list[Point], boost: Matrix) -> Pool:
    """Each of `points` gave equally many of the states, with `boost` added to its thresholds."""
    centre, terms = Point.mean(points), make_terms(coding)
    steps = [Point(boost, np.zeros_like(centre.coupling)), *(point.moved(centre, -1) for point in points)]
    boosts, *by_point = energies(terms, scores, steps)
    shifts = np.array([own - own.mean() for own in by_point], np.float32)
    weights = softmax(-_log_mixture(shifts) - boosts)
    leverage = np.var(shifts - (shifts @ weights.astype(np.float32))[:, None], axis=0).astype(float)
    return Pool(coding, terms, centre, scores, weights, softmax(-boosts), leverage)


def energies(terms: Terms, scores: Scores, points: list[Point]) -> Matrix:
    """Points × states."""
    count = scores.shape[1]
    held, result = aligned_zeros((len(scores), padded(count)), np.float32), aligned_zeros((len(points), padded(count)))
    held[:, :count] = scores
    for point, energy in zip(points, result, strict=True):
        list_field(terms, point.thresholds.copy(), point.coupling.copy())
        add_energy(terms, held, energy, energy)
    return result[:, :count]


def is_category(coding: Coding) -> NDArray[np.bool_]:
    """Which entries of a table by score and category are used."""
    return np.arange(coding.levels.shape[1]) < coding.categories[:, None]


def _log_mixture(shifts: Scores) -> Vector:
    """The log of the draws' mean probability of each state, over the centre's, up to a constant.

    Each draw's normaliser is the one under which it would account for its share of the pool (reverse logistic
    regression).
    """
    peaks = shifts.max(axis=0)
    ratios, scales = np.exp(np.maximum(shifts - peaks, -60)), np.ones(len(shifts), np.float32)
    for _ in range(BALANCING_ROUNDS):
        scales = 1 / (ratios @ (1 / (scales @ ratios)))
        scales /= scales.mean()
    return np.log(scales @ ratios, dtype=float) + peaks
