"""A chain's draws, which hold only the present edges, and the running evidence for each edge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.layout import Layout, places_in_runs
from edgewise.sampling.run.record import STATISTICS, Record

MOST_BATCHES = 16
FIRST_REVIEW = 16  # draws


@dataclass(frozen=True, eq=False)
class Draws:
    dense: Matrix  # draws × the slots that no indicator gates
    counts: NDArray[np.int64]  # of present edges in each draw
    pairs: NDArray[np.int32]  # those edges, draw after draw
    values: Vector  # the slots that they gate
    statistics: Matrix
    labels: NDArray[np.int16]  # draws × variables, under the block model

    @staticmethod
    def take(record: Record) -> Draws:
        """Empty the record of its draws."""
        count, filled, record.count, record.filled = record.count, record.filled, 0, 0
        return Draws(
            record.dense[:count].copy(),
            np.diff(record.ends[: count + 1]),
            record.pairs[: record.ends[count]].astype(np.int32),
            record.values[:filled].copy(),
            record.statistics[:count].copy(),
            record.labels[:count].astype(np.int16),
        )

    @staticmethod
    def join(parts: Sequence[Draws]) -> Draws:
        return Draws(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Draws)))

    def __len__(self) -> int:
        return len(self.counts)

    def statistic(self, name: str) -> Vector:
        return self.statistics[:, STATISTICS.index(name)]

    def gated(self, layout: Layout) -> sparse.csr_array:
        """Draws × gated slots. Where each edge has one slot, the arrays are not copied."""
        ends, slots = np.append(0, np.cumsum(self.counts)), self.pairs
        if len(layout.kind) - layout.first_gated > layout.pairs:
            lengths = layout.lengths[self.pairs]
            slots = (layout.starts[self.pairs] - layout.first_gated).repeat(lengths) + places_in_runs(lengths)
            ends = np.append(0, np.cumsum(lengths))[ends]
        shape = len(self), len(layout.kind) - layout.first_gated
        return sparse.csr_array((self.values, slots, ends.astype(np.int32)), shape=shape)  # or SciPy widens `pairs`

    def parameters(self, draws: Sequence[int] | NDArray[np.int64], layout: Layout) -> Matrix:
        """Whole parameter vectors."""
        return np.hstack([self.dense[draws], self.gated(layout)[draws].toarray()])

    def weights(self, layout: Layout, loading: Vector) -> sparse.csr_array:
        """Draws × pairs: see `pair_weights`."""
        values = pair_weights(self.values, layout, loading, self.pairs)
        ends = np.append(0, np.cumsum(self.counts)).astype(np.int32)
        return sparse.csr_array((values, self.pairs, ends), shape=(len(self), layout.pairs))

    def mean(self, layout: Layout) -> Vector:
        return np.concatenate([self.dense.mean(axis=0), self.gated(layout).sum(axis=0) / len(self)])


def pair_weights(slots: Vector, layout: Layout, loading: Vector, pairs: NDArray[np.integer] | slice) -> Vector:
    """One number for each of `pairs`, from their gated `slots`, end to end. `loading` combines a weight's contrasts.

    The several weights of a pair with a nominal variable give their root mean square, which has no sign.
    """
    weights = slots if loading.tolist() == [1] else slots.reshape(-1, layout.width) @ loading
    if layout.p == layout.discrete or len(weights) == 0:
        return weights
    counts = layout.lengths[pairs] // layout.width
    firsts = np.cumsum(counts) - counts
    return np.where(counts == 1, weights[firsts], np.sqrt(np.add.reduceat(weights**2, firsts) / counts))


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


def is_time_to_review(drawn: int) -> bool:
    """A sampler adapts only when its draws have doubled, so the adaptation dies out."""
    return drawn >= FIRST_REVIEW and drawn.bit_count() == 1


def long_run_variances(batches: Sequence[NDArray[np.float32]], drawn: int) -> Vector:
    """Of each pair's inclusion in one draw, over the later half of the batches."""
    mean, recent = sum(batches) / len(batches), batches[len(batches) // 2 :]
    return np.asarray(sum((batch - mean) ** 2 for batch in recent)) / len(recent) * drawn / (len(batches) - 1)
