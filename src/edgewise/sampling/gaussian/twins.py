"""The ratio Z(G + e) / Z(G) that the hierarchical graph prior needs, without tables.

It is the prior mean of the Bayes factor of e with no data. So a few twins of Θ follow the current graph under the
prior alone, and their factors are averaged. The bias in the log odds is about the variance of that average's log.
"""

import numpy as np
from numpy.random import Generator

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Bytes, Struct
from edgewise.model.priors.density import Prior
from edgewise.model.spec import Spec
from edgewise.sampling.gaussian.column import (
    Columns,
    close_column,
    edge_factor,
    flip_edge,
    make_columns,
    open_column,
    start_sweep,
)


class Twins(Struct):
    saved = ("members",)

    count: int
    members: tuple[Columns, ...]


def make_twins(spec: Spec, prior: Prior) -> Twins:
    tilt = spec.priors.tilt_for(spec.layout.q)
    count = twin_count(spec) if needs_ratios(spec) else 0
    members = tuple(
        make_columns(spec, prior, np.diag(2 * (tilt + prior.shape) / prior.rates), tilt) for _ in range(count)
    )
    return Twins(count=count, members=members)


def twin_count(spec: Spec) -> int:
    """The factor varies most with few variables, a weak tilt, or a diagonal that the slab can overwhelm."""
    q = spec.layout.q
    return (8 if q <= 4 else 3 if q <= 12 else 1) * (1 if is_usual(spec) else 4)


def is_usual(spec: Spec) -> bool:
    """Whether the priors are such that an edge's ratio depends little on the rest of the graph."""
    priors = spec.priors
    return priors.tilt is None and priors.diagonal.shape == 1 and priors.diagonal_rate * spec.slab.scale <= 1


def needs_ratios(spec: Spec) -> bool:
    discrete = spec.layout.discrete
    return spec.hierarchical and not spec.fixed[discrete:, discrete:].all()


@kernel
def open_twins(twins: Twins, j: int, present: Bytes) -> None:
    for index in range(twins.count):
        if j == 0:
            start_sweep(twins.members[index])
        open_column(twins.members[index], j, present)


@kernel
def normaliser_ratio(twins: Twins, i: int, is_present: bool, rng: Generator) -> float:
    """Z with the edge from i to the open column, over Z without it."""
    if twins.count == 0:
        return 1.0
    mean = 0.0
    for index in range(twins.count):
        factor = edge_factor(twins.members[index], i, rng)
        mean += (1 / factor if is_present else factor) / twins.count
    return 1 / mean if is_present else mean


@kernel
def flip_twins(twins: Twins, i: int) -> None:
    for index in range(twins.count):
        flip_edge(twins.members[index], i)


@kernel
def close_twins(twins: Twins, rng: Generator) -> None:
    for index in range(twins.count):
        close_column(twins.members[index], rng)
