"""Everything that defines a posterior, in the user's terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgewise.data.table import Table, Variable
from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.layout import Layout, make_layout
from edgewise.model.priors.stated import Bernoulli, Priors, Slab


@dataclass(frozen=True, eq=False)
class Spec:
    tables: tuple[Table, ...]  # one for each group
    priors: Priors
    standardize: bool = True
    edge_probabilities: Matrix | None = None  # by data column: a labelled Bernoulli matrix, or a fixed graph
    differences: Slab | None = None  # the slab on differences, where groups are compared
    groups: tuple[str, ...] = ()  # and their names

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.tables[0].variables

    @cached_property
    def layout(self) -> Layout:
        return make_layout(self.variables, [table.rows for table in self.tables])

    @cached_property
    def stated_probabilities(self) -> Matrix | None:
        """Each edge's probability, by variable, if edges are independent."""
        order, edges = self.layout.order, self.priors.edges
        if self.edge_probabilities is not None:
            return self.edge_probabilities[np.ix_(order, order)]
        return np.full((len(order),) * 2, float(edges.probability)) if isinstance(edges, Bernoulli) else None

    @cached_property
    def fixed(self) -> NDArray[np.bool_]:
        """By variable, the pairs whose indicator the prior settles. The diagonal is among them."""
        stated, diagonal = self.stated_probabilities, np.eye(len(self.variables), dtype=bool)
        return diagonal if stated is None else diagonal | (stated == 0) | (stated == 1)

    @property
    def slab(self) -> Slab:
        """The prior on what an indicator gates."""
        return self.differences or self.priors.weights

    @property
    def hierarchical(self) -> bool:
        """Whether each graph's prior on Θ is normalised. A comparison's is cut off at positive definiteness."""
        return self.priors.hierarchical and len(self.tables) == 1

    @cached_property
    def units(self) -> Vector:
        """By variable, the reported units in one unit of score. The model always computes in standard scores."""
        return np.array([1.0 if self.standardize else self.variables[column].unit for column in self.layout.order])

    @cached_property
    def slab_factors(self) -> Vector:
        """By variable, what multiplies the slab's scale on each of its edges."""
        if not self.standardize:
            return self.units
        variances = [[variable.scale**2 for variable in table.variables] for table in self.tables]
        pooled = np.average(variances, axis=0, weights=[max(table.rows - 1, 1) for table in self.tables])
        factors = 1 / np.sqrt(np.maximum(pooled[self.layout.order], 1))
        factors[self.layout.p :] = 1
        return factors

    def shear(self, group: int) -> Vector:
        """By discrete variable, how far its centre lies above the origin from which the priors measure scores."""
        discrete = [self.tables[group].variables[column] for column in self.layout.order[: self.layout.p]]
        return np.array([0.0 if self.standardize else v.center - v.baseline for v in discrete])
