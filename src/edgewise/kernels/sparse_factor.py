"""Single rows of the inverse of a sparse positive-definite matrix.

Variables with few neighbours are eliminated one at a time, as in a Cholesky factorisation by minimum degree. The
few that are left, the core, are nearly all linked by then, and their block is inverted as a dense matrix.
"""

import numpy as np

from edgewise.kernels.inverse import Inverse, invert_negated, make_inverse
from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector, aligned_zeros
from edgewise.kernels.vector import add_scaled

# These affect only speed.
DEGREES = (1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10, 12, 14, 16)  # the most neighbours that each pass eliminates
MOST_ENTRIES = 12  # above the diagonal, for each variable
CORE_STEPS = 8


class SparseFactor(Struct):
    entries: IndexMatrix  # the row and column of every entry above the diagonal that may not be zero
    entry_count: int = 0  # past the length of `entries` if they did not fit
    # What is left of the matrix during an elimination:
    remainder: Matrix  # above the diagonal; all zero afterwards
    degrees: Indices
    last_links: Indices  # by variable, the end of its list in `links`, or −1
    links: IndexMatrix  # a neighbour, and the link before it
    link_count: int = 0
    # The factor:
    order: Indices  # the variables that were eliminated, and then the core
    eliminated: int = 0
    pivots: Vector
    starts: Indices  # by place in `order`, of its multipliers
    owners: Indices  # by multiplier
    neighbours: Indices
    multipliers: Vector
    core: Inverse
    work: Vector


def make_sparse_factor(size: int, largest_core: int) -> SparseFactor:
    most = max(DEGREES)
    return SparseFactor(
        entries=np.zeros((MOST_ENTRIES * size, 2), np.int64),
        remainder=np.zeros((size, size)),
        links=np.zeros(((2 * MOST_ENTRIES + most * (most - 1)) * size, 2), np.int64),
        **{name: np.zeros(size + 1, np.int64) for name in ("degrees", "last_links", "order", "starts")},
        **{name: np.zeros(most * size, np.int64) for name in ("owners", "neighbours")},
        pivots=np.zeros(size),
        multipliers=np.zeros(most * size),
        core=make_inverse(largest_core, CORE_STEPS),
        work=aligned_zeros((size,)),
    )


@kernel
def list_entries(factor: SparseFactor, matrix: Matrix) -> None:
    factor.entry_count = 0
    for a in range(len(matrix)):
        for offset, value in enumerate(matrix[a, a + 1 :]):
            if value != 0:
                add_entry(factor, a, a + 1 + offset)


@inline
def add_entry(factor: SparseFactor, a: int, b: int) -> None:
    """Say that an entry may no longer be zero. It may be on the list already."""
    if factor.entry_count < len(factor.entries):
        factor.entries[factor.entry_count, 0], factor.entries[factor.entry_count, 1] = min(a, b), max(a, b)
    factor.entry_count += 1


@kernel
def factorise(factor: SparseFactor, matrix: Matrix) -> bool:
    """False if the matrix has too many entries, or too large a core."""
    size, order, listed = len(matrix), factor.order, factor.entry_count
    if listed > len(factor.entries):
        return False
    factor.entry_count = factor.link_count = factor.eliminated = 0
    for a in range(size):
        factor.pivots[a], factor.degrees[a], factor.last_links[a], order[a] = matrix[a, a], 0, -1, a
    for entry in range(listed):
        a, b = factor.entries[entry, 0], factor.entries[entry, 1]
        if matrix[a, b] != 0 and factor.remainder[a, b] == 0:
            _add_to_remainder(factor, a, b, matrix[a, b])
            add_entry(factor, a, b)
    for most in DEGREES:
        for place in range(factor.eliminated, size):
            if factor.degrees[order[place]] <= most:
                order[place], order[factor.eliminated] = order[factor.eliminated], order[place]
                _eliminate(factor, order[factor.eliminated])
    if size - factor.eliminated > len(factor.core.matrix):
        factor.remainder[:] = 0.0
        return False
    _invert_core(factor, order[factor.eliminated : size])
    return True


@kernel
def log_determinant(factor: SparseFactor) -> float:
    result = factor.core.log_det
    for a in factor.order[: factor.eliminated]:
        result += np.log(factor.pivots[a])
    return result


@kernel
def inverse_row(factor: SparseFactor, i: int, row: Vector) -> None:
    """Fill `row` with row i of the inverse."""
    owners, neighbours, multipliers, starts = factor.owners, factor.neighbours, factor.multipliers, factor.starts
    row[:] = 0.0
    row[i] = 1.0
    for place, a in enumerate(factor.order[: factor.eliminated]):
        value = row[np.uint64(a)]
        if value != 0:
            for entry in range(starts[place], starts[place + 1]):
                row[neighbours[entry]] -= multipliers[entry] * value
            row[a] = value / factor.pivots[a]
    core, solved = factor.order[factor.eliminated : len(factor.pivots)], factor.work[: factor.core.size]
    solved[:] = 0.0
    for place, a in enumerate(core):
        if row[a] != 0:
            add_scaled(solved, row[a], factor.core.matrix[place])
    for place, a in enumerate(core):
        row[a] = solved[place]
    for later in range(starts[factor.eliminated] - 1, -1, -1):
        at = np.uint64(later)  # unsigned, or each index is checked for counting from the end
        row[np.uint64(owners[at])] -= multipliers[at] * row[np.uint64(neighbours[at])]


@kernel
def _eliminate(factor: SparseFactor, a: int) -> None:
    neighbours, multipliers, pivot = factor.neighbours, factor.multipliers, factor.pivots[a]
    first = stop = factor.starts[factor.eliminated]
    link = factor.last_links[a]
    while link >= 0:
        b, link = factor.links[link, 0], factor.links[link, 1]
        value = _take_from_remainder(factor, a, b)
        if value != 0:  # or b has been eliminated
            factor.owners[stop], neighbours[stop], multipliers[stop] = a, b, value / pivot
            factor.pivots[b] -= value * multipliers[stop]
            factor.degrees[b] -= 1
            for earlier in range(first, stop):
                _add_to_remainder(factor, b, neighbours[earlier], -value * multipliers[earlier])
            stop += 1
    factor.eliminated += 1
    factor.starts[factor.eliminated] = stop


@kernel
def _invert_core(factor: SparseFactor, core: Indices) -> None:
    matrix = factor.core.matrix
    for place, a in enumerate(core):
        matrix[place, place] = -factor.pivots[a]
        for earlier in range(place):
            matrix[place, earlier] = matrix[earlier, place] = -_take_from_remainder(factor, a, core[earlier])
    factor.core.size = len(core)
    invert_negated(factor.core)


@inline
def _add_to_remainder(factor: SparseFactor, a: int, b: int, value: float) -> None:
    if factor.remainder[min(a, b), max(a, b)] == 0:
        for own, other in ((a, b), (b, a)):
            factor.links[factor.link_count, 0], factor.links[factor.link_count, 1] = other, factor.last_links[own]
            factor.last_links[own] = factor.link_count
            factor.link_count += 1
            factor.degrees[own] += 1
    factor.remainder[min(a, b), max(a, b)] += value


@inline
def _take_from_remainder(factor: SparseFactor, a: int, b: int) -> float:
    value, factor.remainder[min(a, b), max(a, b)] = factor.remainder[min(a, b), max(a, b)], 0.0
    return value
