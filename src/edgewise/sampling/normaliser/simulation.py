"""Simulating one group's field: how long it takes to mix, a pool of its states, and its mean statistics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgewise.kernels.structs import Matrix, Scores, Vector, aligned, aligned_zeros
from edgewise.model.data import Data
from edgewise.sampling.normaliser.field_gibbs import (
    LANES,
    Simulator,
    aim_simulator,
    make_simulator,
    record_sweeps,
    set_fences,
    sweep_field,
    sweep_together,
)
from edgewise.sampling.normaliser.pool import Point, Pool, make_pool
from edgewise.sampling.run.watch import Watch

MOST_SWEEPS = 2000  # that the field may take to forget where it started
AXES = 4  # of the data, along which a second mode is looked for
RAREST_COUNT = 200  # states of a pool in each category, so that even one chosen once has some
UPDATES_A_CALL, HELD_SWEEPS = 30_000_000, 3  # they affect only speed


Fence = tuple[Vector, float]  # an axis, and the most that a state may reach along it


class Tally(NamedTuple):
    """Means over the lanes and the sweeps."""

    means: Vector  # the categories' shares, and then x_s x_t below the diagonal
    misses: Matrix  # the shares, less the probabilities given the other variables
    residual_products: Matrix  # (x_s − E[x_s | rest]) x_t


class FieldSimulation:
    def __init__(
        self, data: Data, rows: Scores, weights: Vector, rng: Generator, watch: Watch, fences: Sequence[Fence] = ()
    ) -> None:
        """Simulations start from the data's `rows`, which are scores × rows."""
        self.data, self.rng, self.watch = data, rng, watch
        self.rows, self.row_shares = rows, weights / weights.sum()
        self.fences = list(fences)  # that all its runs stay within
        self._simulator = make_simulator(data.coding, data.counts * 0, np.zeros((len(rows), len(rows))), 0)
        self._held = aligned_zeros((2 * len(rows) * LANES * HELD_SWEEPS,), np.float32)

    def main_axes(self) -> Matrix:
        """Of the data, each scaled to give them an SD of 1. A small field repeats some."""
        variances, axes = np.linalg.eigh(self.data.xx[:-1, :-1] / self.data.rows)
        return (axes / np.sqrt(np.maximum(variances, 1e-9))).T[-1 - np.arange(AXES) % len(axes)]

    def mixing_sweeps(self, point: Point, most: int = MOST_SWEEPS) -> int:
        """Until states from opposite ends of the data's main axes, given the same random numbers, agree; or `most`."""
        axis = np.arange(LANES) % AXES
        directions = self.main_axes()[axis].T
        high, low = (self.corners(sign * directions) for sign in (1, -1))
        simulator, sweeps = self.aimed(point), 0
        while sweeps < most and np.bincount(axis, (directions * (high - low)).sum(axis=0)).max() > 0.05 * LANES / AXES:
            step = 1 + sweeps // 10
            self.watch()
            sweep_together(simulator, high, low, step)
            sweeps += step
        return min(sweeps, most)

    def pool(self, points: list[Point], size: int, burn_in: int) -> Pool:
        """About `size` states, with rare categories made less rare."""
        data, visits, tiles = self.data, math.ceil(size / LANES / len(points)), []
        shares = (data.counts + 0.5) / data.rows
        # The weights of a binary variable that almost nobody has rest on those few rows, and need more states still.
        scarce = (data.coding.categories[:, None] == 2) & (data.counts < 10) & (np.arange(shares.shape[1]) < 2)
        boosted = np.maximum(shares, np.maximum(RAREST_COUNT / size, scarce * 0.25 / max(scarce.sum(), 8)))
        boost = np.log(boosted / shares) * (data.coding.categories[:, None] > 1)
        for point in points:
            simulator, tile = self.aimed(Point(point.thresholds + boost, point.coupling)), self.some_rows()
            self._sweep(simulator, tile, burn_in)
            for _ in range(visits):
                self._sweep(simulator, tile, burn_in // 12 + 2)
                tiles.append(tile.copy())
        return make_pool(data.coding, np.hstack(tiles), points, boost)

    def tally(self, point: Point, tile: Scores, burn_in: int, sweeps: int) -> Tally:
        simulator, (p, lanes) = self.aimed(point), tile.shape
        self._sweep(simulator, tile, burn_in)
        products = np.zeros((2 * p, p))
        for start in range(0, sweeps, HELD_SWEEPS):
            self.watch()
            held = self._held[: 2 * p * lanes * min(HELD_SWEEPS, sweeps - start)].reshape(2 * p, -1)
            record_sweeps(simulator, tile, held[:p], held[p:])
            products += held @ held[:p].T
        means = np.append(simulator.counts, np.tril(products[:p], -1))
        return Tally(*(own / (lanes * sweeps) for own in (means, simulator.counts - simulator.expected, products[p:])))

    def swept(self, point: Point, tile: Scores, sweeps: int) -> Scores:
        self._sweep(self.aimed(point), tile, sweeps)
        return tile

    def corners(self, directions: Matrix) -> Scores:
        """For each lane's direction the furthest state, with as much of a row as keeps it within the fences."""
        coding = self.data.coding
        tile = aligned(coding.furthest(directions))
        if self.fences:
            rows = self.some_rows()
            for head in self.rng.permutation(coding.heads):
                span = slice(head, coding.stop[head])
                np.copyto(tile[span], rows[span], where=~self._is_within(tile))
        return tile

    def highest(self, axis: Vector) -> float:
        """That any state reaches along it."""
        return (axis @ self.data.coding.furthest(axis[:, None])).item()

    def some_rows(self) -> Scores:
        """Of the data within the fences, one for each lane."""
        shares = self.row_shares * self._is_within(self.rows)
        return self.resample(self.rows, shares / shares.sum())

    def _is_within(self, scores: Scores) -> NDArray[np.bool_]:
        return np.all([axis @ scores <= limit for axis, limit in self.fences], axis=0)

    def resample(self, scores: Scores, shares: Vector) -> Scores:
        """Systematically, which repeats fewer states than independent draws would."""
        places = (np.arange(LANES) + self.rng.random()) / LANES
        return aligned(scores[:, np.searchsorted(np.cumsum(shares)[:-1], places)])

    def aimed(self, point: Point) -> Simulator:
        aim_simulator(self._simulator, point.thresholds, point.coupling, int(self.rng.integers(2**62)))
        set_fences(self._simulator, self.fences)
        return self._simulator

    def _sweep(self, simulator: Simulator, tile: Scores, sweeps: int) -> None:
        most = UPDATES_A_CALL // tile.size // (1 + len(tile) // 50) + 1
        for start in range(0, sweeps, most):
            self.watch()
            sweep_field(simulator, tile, min(most, sweeps - start))
