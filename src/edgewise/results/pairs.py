"""The pairs of a network's variables, between the data's order and the model's."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.spec import Spec
from edgewise.sampling.run.draws import Draws


class Pairs:
    """In the `np.triu_indices` order of the table's columns. Those with a covariate are left out."""

    def __init__(self, spec: Spec) -> None:
        layout, size = spec.layout, len(spec.variables)
        self.layout, self.size = layout, len(spec.tables[0].nodes)
        rank = np.argsort(layout.order)  # each column's number in the layout
        self.source, self.target = np.triu_indices(self.size, 1)
        low, high = np.sort([rank[self.source], rank[self.target]], axis=0)
        self.place = low * (2 * size - low - 3) // 2 + high - 1  # of its indicator
        self.signed = layout.lengths[self.place] == layout.width  # a pair with a nominal variable has only a size
        units = spec.units[layout.first_score[rank]]
        self.reported = 1 / (units[self.source] * units[self.target])  # times a weight in standard scores

    def __len__(self) -> int:
        return len(self.place)

    def square(self, values: Vector, diagonal: object = 0) -> Matrix:
        matrix = np.full((self.size,) * 2, diagonal, values.dtype)
        matrix[self.source, self.target] = matrix[self.target, self.source] = values
        return matrix

    def weight_draws(self, chains: Sequence[Draws], loading: Vector) -> sparse.csr_array:
        """Draws (chain after chain) × pairs, in standard scores. A draw stores exactly the edges that it holds."""
        draws = sparse.vstack([chain.weights(self.layout, loading) for chain in chains], format="csr")
        if len(self) < self.layout.pairs:
            return draws[:, self.place]
        columns = np.argsort(self.place).astype(np.int32)[draws.indices]
        return sparse.csr_array((draws.data, columns, draws.indptr), shape=draws.shape)
