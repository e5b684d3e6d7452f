"""Everything that defines a posterior, in the user's terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgewise.data.table import Table, Variable
from edgewise.kernels.structs import Indices, Matrix, Vector
from edgewise.model.layout import Layout, make_layout
from edgewise.model.priors.stated import Bernoulli, Priors, Slab


@dataclass(frozen=True, eq=False)
class Scales:
    """What fits the stated priors to the data's own spread, by score. docs/model.md says how they are found."""

    slab: Vector  # multiplies the slab's scale on each of its weights
    thresholds: Vector  # stretches the prior on a discrete variable's thresholds
    diagonal: Vector | None = None  # by continuous variable: its square divides the rate. None follows `slab`


@dataclass(frozen=True, eq=False)
class Spec:
    tables: tuple[Table, ...]  # one for each group
    priors: Priors
    standardize: bool = True
    edge_probabilities: Matrix | None = None  # by data column: a labelled Bernoulli matrix, or a fixed graph
    differences: Slab | None = None  # the slab on differences, where groups are compared
    groups: tuple[str, ...] = ()  # and their names
    fitted_scales: Scales | None = None  # None leaves the priors as stated
    dispersions: tuple[float, ...] = ()  # by group: its likelihood is raised to one over this. Empty means 1
    difference_leftovers: Vector | None = None  # as `Table.leftovers`, for the differences between groups
    level_leftovers: Matrix | None = None  # groups × variables: the same for a variable's thresholds or mean
    level_difference_leftovers: Vector | None = None  # and for the differences in those
    bounds_factors: bool = False  # whether a Bayes factor too large to measure is given as the bound that it passes
    least_inclusion: float = 0.0  # that the verdict `present` needs, where the default prior allows for many pairs
    shared_probability: float = 0.5  # of an edge, on a pair where compared groups are all the same
    partitioned: bool = False  # True of every comparison, but for one from a file of format version 1

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.tables[0].variables

    @cached_property
    def layout(self) -> Layout:
        return make_layout(self.tables[0], [table.rows for table in self.tables], self.partitioned)

    @cached_property
    def stated_probabilities(self) -> Matrix | None:
        """Each edge's probability, by variable, if edges are independent."""
        order, edges = self.layout.order, self.priors.edges
        if self.edge_probabilities is not None:
            return np.where(self.held, 1.0, self.edge_probabilities[np.ix_(order, order)])
        return np.where(self.held, 1.0, float(edges.probability)) if isinstance(edges, Bernoulli) else None

    @cached_property
    def held(self) -> NDArray[np.bool_]:
        """By variable, the pairs with a covariate. Their edges are always present, and belong to no graph's prior."""
        is_covariate = self.layout.order >= len(self.tables[0].nodes)
        return is_covariate | is_covariate[:, None]

    @cached_property
    def fixed(self) -> NDArray[np.bool_]:
        """By variable, the pairs whose indicator the prior settles. The diagonal is among them."""
        stated, diagonal = self.stated_probabilities, np.eye(len(self.variables), dtype=bool)
        return diagonal | self.held if stated is None else diagonal | (stated == 0) | (stated == 1)

    @property
    def slab(self) -> Slab:
        """The prior on what an indicator gates."""
        return self.differences or self.priors.weights

    @property
    def hierarchical(self) -> bool:
        """Whether each graph's prior on Θ is normalised. A comparison's has no such choice."""
        return self.priors.hierarchical and len(self.tables) == 1

    @cached_property
    def units(self) -> Vector:
        """By score, the reported units in one unit of it. The model always computes in standard scores."""
        return np.array([1.0 if self.standardize else self.variables[column].unit for column in self.score_columns])

    @cached_property
    def score_columns(self) -> Indices:
        """The data's column behind each score."""
        return self.layout.order[self.layout.variable]

    @cached_property
    def scales(self) -> Scales:
        return self.fitted_scales or Scales(self.units, np.ones(self.layout.p))

    @property
    def slab_factors(self) -> Vector:
        return self.scales.slab

    @property
    def diagonal_factors(self) -> Vector:
        return self.slab_factors[self.layout.p :] if self.scales.diagonal is None else self.scales.diagonal

    @property
    def effective_rows(self) -> float:
        return sum(table.rows / self.dispersion_of(group) for group, table in enumerate(self.tables))

    @property
    def dispersion(self) -> float:
        """Of all the groups together."""
        return sum(table.rows for table in self.tables) / self.effective_rows if self.effective_rows else 1.0

    def dispersion_of(self, group: int) -> float:
        return self.dispersions[group] if self.dispersions else 1.0

    def shear(self, group: int) -> Vector:
        """By discrete score, how far its centre lies above the origin from which the priors measure it."""
        discrete = [self.tables[group].variables[column] for column in self.score_columns[: self.layout.p]]
        return np.array([0.0 if self.standardize or v.nominal else v.center - v.baseline for v in discrete])
