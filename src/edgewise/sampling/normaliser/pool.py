"""States simulated at several posterior draws, and weighted so that together they stand for the field at the centre.

Simulating at the draws, and not at their centre alone, finds the states that matter only in part of the posterior,
such as a second mode that some draws favour.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgewise.kernels.lanes import padded
from edgewise.kernels.structs import Indices, Matrix, Scores, Vector, aligned_zeros
from edgewise.model.discrete.coding import Coding
from edgewise.model.discrete.terms import add_energy, list_field, make_terms

CHUNK = 2048  # states whose statistics are held at once; it affects only speed
BALANCING_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Point:
    """The parameters of one field."""

    thresholds: Matrix
    coupling: Matrix

    def moved(self, step: "Point", share: float) -> "Point":
        return Point(self.thresholds + share * step.thresholds, self.coupling + share * step.coupling)

    @staticmethod
    def mean(points: list["Point"]) -> "Point":
        return Point(np.mean([p.thresholds for p in points], axis=0), np.mean([p.coupling for p in points], axis=0))


class Pool:
    def __init__(self, coding: Coding, tiles: list[Scores], points: list[Point], boost: Matrix) -> None:
        """Each of `points` gave equally many of the `tiles`, with `boost` added to its thresholds."""
        self.coding, self.centre, self._terms = coding, Point.mean(points), make_terms(coding)
        self.size = sum(tile.shape[1] for tile in tiles)
        self._padded = aligned_zeros((len(coding.head), padded(self.size)), np.float32)
        self.scores = np.concatenate(tiles, axis=1, out=self._padded[:, : self.size])
        self.energy = self.energy_at(self.centre)
        shifts = np.array([self.energy_at(point) - self.energy for point in points], np.float32)
        shifts -= shifts.mean(axis=1, keepdims=True)
        log_weights = -_log_mixture(shifts) - self.energy_at(Point(boost, np.zeros_like(self.centre.coupling)))
        self.weights = _normalised(log_weights)
        # The posterior variance of a state's log probability. Its mean is the parameters over the rows.
        self.leverage = np.var(shifts - (shifts @ self.weights.astype(np.float32))[:, None], axis=0, dtype=float)

    def energy_at(self, point: Point) -> Vector:
        energy = aligned_zeros((self._padded.shape[1],))
        list_field(self._terms, point.thresholds.copy(), point.coupling.copy())
        add_energy(self._terms, self._padded, energy, energy)
        return energy[: self.size]

    def weights_at(self, point: Point) -> Vector:
        return _normalised(np.log(self.weights + 1e-300) + self.energy_at(point) - self.energy)

    def distance(self, point: Point) -> float:
        """The variance of a state's log probability ratio: about twice the divergence of one row from the centre."""
        shifts = self.energy_at(point) - self.energy
        return self.weights @ (shifts - self.weights @ shifts) ** 2

    def moments(self, weights: Vector, first: Indices, second: Indices) -> tuple[Vector, Matrix]:
        """The mean and covariance of the categories' indicators, and then of the `first` scores times the `second`."""
        size = self.coding.categories.sum() + len(first)
        mean, squares = np.zeros(size), np.zeros((size, size))
        for roots, statistics in self._statistics(weights / weights.sum(), first, second):
            mean += statistics @ roots
            squares += statistics @ statistics.T
        return mean, squares - np.outer(mean, mean)

    def _statistics(self, weights: Vector, first: Indices, second: Indices) -> Iterator[tuple[Scores, Scores]]:
        """Chunk by chunk, the roots of the states' weights, and their statistics times those."""
        s, c = np.nonzero(is_category(self.coding))
        levels, held = self.coding.levels[s, c, None].astype(np.float32), np.empty((len(s) + len(first), CHUNK), "f4")
        for start in range(0, self.size, CHUNK):
            scores, roots = self.scores[:, start : start + CHUNK], np.sqrt(weights[start : start + CHUNK], dtype="f4")
            statistics, weighted = held[:, : len(roots)], scores * roots
            np.multiply(scores[s] == levels, roots, out=statistics[: len(s)])
            for own in np.array_split(np.arange(len(first)), len(first) // 64 + 1):  # so as to stay in the cache
                statistics[len(s) + own] = scores[first[own]] * weighted[second[own]]
            yield roots, statistics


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


def _normalised(log_weights: Vector) -> Vector:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()
