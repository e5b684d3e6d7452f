"""A chain's draws, which hold only the present edges, and the running evidence for each edge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from edgewise.kernels.structs import Matrix, Vector
from edgewise.sampling.run.record import STATISTICS, Record

MOST_BATCHES = 16


@dataclass(frozen=True, eq=False)
class Draws:
    dense: Matrix  # draws × the slots that no indicator gates
    counts: NDArray[np.int64]  # of present edges in each draw
    pairs: NDArray[np.int32]  # those edges, draw after draw
    values: Matrix  # edges × the slots behind an indicator
    statistics: Matrix
    labels: NDArray[np.int16]  # draws × variables, under the block model

    @staticmethod
    def take(record: Record) -> "Draws":
        """Empty the record of its draws."""
        count, record.count = record.count, 0
        return Draws(
            record.dense[:count].copy(),
            np.diff(record.ends[: count + 1]),
            record.pairs[: record.ends[count]].astype(np.int32),
            record.values[: record.ends[count]].copy(),
            record.statistics[:count].copy(),
            record.labels[:count].astype(np.int16),
        )

    @staticmethod
    def join(parts: Sequence["Draws"]) -> "Draws":
        return Draws(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Draws)))

    def __len__(self) -> int:
        return len(self.counts)

    def statistic(self, name: str) -> Vector:
        return self.statistics[:, STATISTICS.index(name)]

    def parameters(self, draws: Sequence[int] | NDArray[np.int64], pairs: int) -> Matrix:
        """Whole parameter vectors."""
        ends, gated = np.cumsum(self.counts), np.zeros((len(draws), pairs, self.values.shape[1]))
        for row, draw in enumerate(draws):
            entries = slice(ends[draw] - self.counts[draw], ends[draw])
            gated[row, self.pairs[entries]] = self.values[entries]
        return np.hstack([self.dense[draws], gated.reshape(len(draws), -1)])

    def weights(self, pairs: int, loading: Vector) -> sparse.csr_array:
        """Draws × pairs. `loading` combines the slots behind an indicator. A single network's arrays are not copied."""
        values = self.values[:, 0] if loading.tolist() == [1] else self.values @ loading
        ends = np.append(0, np.cumsum(self.counts)).astype(np.int32)  # or SciPy widens `pairs`
        return sparse.csr_array((values, self.pairs, ends), shape=(len(self), pairs))

    def mean(self, pairs: int) -> Vector:
        gated = np.column_stack([np.bincount(self.pairs, column, pairs) for column in self.values.T])
        return np.concatenate([self.dense.mean(axis=0), gated.ravel() / len(self)])


@dataclass(eq=False)
class Evidence:
    """Tallies over whole batches of draws, whose inclusion is kept for the Monte Carlo error.

    Batches are merged in pairs as they pile up, so memory does not grow with the run.
    """

    masses: Matrix
    batch_size: int = 4
    batches: list[NDArray[np.float32]] = field(default_factory=list)

    def close_batch(self, record: Record) -> None:
        self.batches.append((record.masses[:, 1] / self.batch_size).astype(np.float32))
        self.masses += record.masses
        record.masses[:] = 0
        if len(self.batches) == MOST_BATCHES:
            self.batches = [(a + b) / 2 for a, b in zip(self.batches[::2], self.batches[1::2], strict=True)]
            self.batch_size *= 2
