"""Where each variable goes. Nothing here is random, so one network always gets one picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from edgewise.data.wording import listed
from edgewise.errors import DataError
from edgewise.kernels.structs import IndexMatrix, Matrix
from edgewise.kernels.threads import one_blas_thread

MOST_LABELLED = 160  # variables
BACKBONE = 600  # the strongest edges, which are all that a larger network shows and is arranged by
LABEL_SHAPE = np.array([1.35, 0.75])  # a label needs more room across than up


@one_blas_thread()
def arrange(networks: list[Matrix], names: list[str]) -> pd.DataFrame:
    """Positions from −1 to 1, with strongly tied variables close and room for every label in all these networks."""
    size, weights = len(names), np.array(networks) / max(np.abs(networks).max(), 1e-300)
    sizes = np.abs(weights).mean(axis=0)
    distances = _distances(sizes if size <= MOST_LABELLED else sizes * (sizes >= _nth_largest(sizes, BACKBONE)))
    positions = _fill(_reduce_stress(_classical_scaling(distances), distances, 300 if size <= 300 else 100))
    if size <= MOST_LABELLED:
        positions = _fill(
            _separate(positions, min(1.45 / np.sqrt(size), 0.42), _main_edges(sizes + 2 * np.ptp(weights, axis=0)))
        )
    return pd.DataFrame(positions, pd.Index(names, name="variable"), ["x", "y"])


def read_layout(layout: Any, names: list[str]) -> Matrix:
    """A layout of the user's: a table like that of `arrange`, or a mapping from names to points."""
    if isinstance(layout, Mapping):
        layout = pd.DataFrame([np.ravel(point) for point in layout.values()], list(layout))
    if not isinstance(layout, pd.DataFrame) or layout.shape[1] != 2 or layout.index.has_duplicates:
        raise DataError("layout must give each variable's name one x and one y, as plot.layout does.")
    layout = layout.rename(index=str).apply(pd.to_numeric, errors="coerce").astype(float)
    layout = layout[np.isfinite(layout).all(axis=1)]
    if unplaced := [name for name in names if name not in layout.index]:
        raise DataError(f"The layout has no position for {listed(unplaced)}.")
    return _fill(layout.to_numpy())[layout.index.get_indexer(names)]


def _distances(sizes: Matrix) -> Matrix:
    """Along the network, where a strong edge is short and a faint one is as good as none."""
    distances = shortest_path(np.where(sizes > 0.03, 1 / (sizes + 0.05), 0), "D", directed=False)
    connected = np.isfinite(distances)
    return np.where(connected, distances, max(1.3 * distances[connected].mean(), 3))


def _classical_scaling(distances: Matrix) -> Matrix:
    squares = distances**2 - (distances**2).mean(axis=0)
    values, vectors = np.linalg.eigh(squares.mean(axis=1, keepdims=True) - squares)
    positions = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 0) / 2)
    positions *= np.where(np.linspace(-1, 1, len(positions)) @ positions < 0, -1, 1)  # an eigenvector has no sign
    angles = 2 * np.pi * np.arange(len(positions)) / len(positions)
    return positions + 0.1 * np.column_stack([np.cos(angles), np.sin(angles)])  # so that no two start together


def _reduce_stress(positions: Matrix, distances: Matrix, rounds: int) -> Matrix:
    """Stress majorisation, with each pair weighted by its inverse squared distance."""
    inverse = np.divide(1, distances, np.zeros_like(distances), where=distances > 0)
    solver = np.linalg.inv(np.diag((inverse**2).sum(axis=1)) - inverse**2 + 1 / len(inverse))
    for _ in range(rounds):
        pushes = inverse / np.maximum(cdist(positions, positions), 1e-9)
        positions = solver @ (pushes.sum(axis=1, keepdims=True) * positions - pushes @ positions)
    return positions


def _main_edges(sizes: Matrix) -> IndexMatrix:
    return np.argwhere(np.triu(sizes >= max(_nth_largest(sizes, 5 * len(sizes) // 2), 0.1)))


def _nth_largest(sizes: Matrix, edges: int) -> float:
    return np.sort(sizes, axis=None)[-min(2 * edges, sizes.size)]


def _separate(positions: Matrix, room: float, edges: IndexMatrix) -> Matrix:
    """Push labels off each other, and off passing edges, which would seem to end there."""
    strangers = (np.arange(len(positions))[:, None, None] != edges).all(axis=2, keepdims=True)
    for fading in np.linspace(1, 0, 150):
        points = positions / LABEL_SHAPE
        offsets, spans = points[:, None] - points[edges[:, 0]], points[edges[:, 1]] - points[edges[:, 0]]
        along = np.clip((offsets * spans).sum(axis=2) / ((spans**2).sum(axis=1) + 1e-12), 0, 1)
        off_edges = _pushes(strangers * (offsets - along[..., None] * spans), 0.45 * room)
        pushes = _pushes(points[:, None] - points, room) + min(3 * fading, 1) * off_edges
        positions = np.clip(positions + 0.3 * pushes * LABEL_SHAPE, -1, 1)
    return positions


def _pushes(gaps: Matrix, room: float) -> Matrix:
    lengths = np.maximum(np.linalg.norm(gaps, axis=2, keepdims=True), 1e-9)
    return (gaps / lengths * np.maximum(room - lengths, 0)).sum(axis=1)


def _fill(positions: Matrix) -> Matrix:
    low, high = positions.min(axis=0), positions.max(axis=0)
    return (2 * positions - low - high) / np.maximum(high - low, 1e-9)
