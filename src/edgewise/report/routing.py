"""The path of each line: straight where that is clear, and otherwise bent around labels and off other lines.

Everything is in points, from the middle of the picture. The constants change only how a picture looks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Vector

STEP = 2.5  # between the points of a path
CLEARANCE = 1.5  # between a line and a label that it passes
MOST_COVERED = 0.3  # the share of a line that may lie along others
PARALLEL = 0.3  # the sine of an angle under which two lines run together, and do not just cross
ARCS = np.sinh(np.linspace(-2, 2, 37)) / np.sinh(2)  # heights, as shares of the highest
DETOURS = np.outer([2, 4, 7, 10, 14, 19, 26], [1, -1]).ravel()  # heights
DETOUR_WIDTHS = np.array([12, 24, 48])
SMOOTHNESS = 0.6  # with corners this far apart in summed root turns, a line strays by about a tenth of a point
MOST_DETOURS = 9  # in one line
RESTARTS = 6  # from other arcs, where the best one leads to no clear way


def route(size: Vector, centres: Matrix, halves: Matrix, ends: IndexMatrix, widths: Vector) -> list[Matrix]:
    """The points between each row of `ends`. `halves` are the labels' half sizes, 0 for none. Wide lines go first."""
    canvas = _Canvas(size, centres, halves)
    paths = {line: canvas.add(ends[line], widths[line]) for line in np.argsort(-widths, kind="stable")}
    return [paths[line] for line in range(len(ends))]


class _Way(NamedTuple):
    offsets: Vector  # from the straight line, at each step along it
    faults: float  # the steps that touch a label, plus the excess share that lies along other lines
    blocked: Indices  # those steps


def _find_way(choose: Callable[[Matrix], _Way], steps: int, length: float) -> _Way:
    """Straight, or else an arc with detours. Of several ways, `choose` takes the least faulty, then the least bent."""
    ways, along = [choose(np.zeros((1, steps)))], np.linspace(0, 1, steps)
    if not ways[0].faults:
        return ways[0]
    arch = np.sin(np.pi * along)
    arcs = np.outer(ARCS, arch) * min(0.45 * length, 60 + 0.05 * length)
    for starts in (arcs, *np.array_split(arcs, RESTARTS)):
        way = choose(starts)
        for attempt in range(MOST_DETOURS):
            if not len(way.blocked):
                return way
            place = along[way.blocked[len(way.blocked) * (attempt % 3) // 3]]
            bumps = np.exp(-0.5 * ((along - place) * length / DETOUR_WIDTHS[:, None]) ** 2) * arch
            detours = (DETOURS[:, None, None] * bumps / bumps.max(axis=1, keepdims=True)).reshape(-1, steps)
            way = choose(np.vstack([way.offsets, way.offsets + detours]))
        ways.append(way)
    return min(ways, key=lambda way: way.faults)


def _corners(path: Matrix) -> Matrix:
    """The inner points that it takes to draw a path smoothly, which keeps files small."""
    steps = np.diff(path, axis=0)
    turns = np.abs(np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))))
    return path[1:-1][np.diff(np.append(0, np.cumsum(np.sqrt(turns)) // SMOOTHNESS)) > 0]


class _Canvas:
    """For each square point: the nearest label, the gap to it, and the heading of any line that is there."""

    def __init__(self, size: Vector, centres: Matrix, halves: Matrix) -> None:
        self.size, self.centres = size, centres
        labels = np.full(np.ceil(size).astype(int), -1)
        for node in np.flatnonzero(halves[:, 0]):
            (left, right), (low, high) = self._cells(centres[node] + [-halves[node], halves[node]])
            labels[left : right + 1, low : high + 1] = node
        labels[[0, -1]] = labels[:, [0, -1]] = len(centres)  # the frame is in the way too
        self.gaps, nearest = distance_transform_edt(labels < 0, return_indices=True)
        self.nearest = labels[*nearest]
        self.headings = np.full(labels.shape, np.nan)

    def add(self, ends: Indices, width: float) -> Matrix:
        start, end = self.centres[ends]
        length, heading = np.hypot(*(end - start)), np.arctan2(*(end - start)[::-1])
        straight, across = (
            np.linspace(start, end, 3 + int(length / STEP)),
            np.array([-np.sin(heading), np.cos(heading)]),
        )

        def choose(offsets: Matrix) -> _Way:
            cells = self._cells(straight + offsets[..., None] * across)
            gaps, nearest = self.gaps[cells], self.nearest[cells]
            blocked = (gaps < CLEARANCE + width / 2) & (nearest != ends[0]) & (nearest != ends[1])
            covered = (np.abs(np.sin(self.headings[cells] - heading)) < PARALLEL) & (gaps > 0)
            excess = covered.sum(axis=1) / np.maximum((gaps > 0).sum(axis=1), 1) - MOST_COVERED
            faults = blocked.sum(axis=1) + np.maximum(excess, 0)
            chosen = np.lexsort([(np.diff(offsets) ** 2).sum(axis=1), faults])[0]
            return _Way(offsets[chosen], faults[chosen], np.flatnonzero(blocked[chosen]))

        path = straight + _find_way(choose, len(straight), length).offsets[:, None] * across
        self._mark(path, across, width, heading)
        return _corners(path)

    def _mark(self, path: Matrix, across: Vector, width: float, heading: float) -> None:
        between = path[:-1] + np.linspace(0, 1, 5)[:, None, None] * np.diff(path, axis=0)
        sideways = np.linspace(-1, 1, 4 + int(2 * width)) * (width / 2 + 0.7)
        self.headings[self._cells(between[..., None, :] + sideways[:, None] * across)] = heading

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = np.clip(points + self.size / 2, 0, np.ceil(self.size) - 1).astype(int)
        return cells[..., 0], cells[..., 1]
