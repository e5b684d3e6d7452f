"""The edge prior where none is stated: even odds, unless there are too many pairs or too few rows for that.

docs/model.md gives the reasons. docs/validation.md measures few rows, and docs/speed.md many pairs. Every constant here
affects answers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgewise.data.table import Table
from edgewise.model.priors.stated import DEFAULT_EDGES, Bernoulli

SMALL_NETWORK = 30  # variables
LONGEST_QUESTIONNAIRE = 150  # mostly discrete items, whose networks are dense
NEIGHBOURS_A_ROOT_ROW = 0.25  # an absent edge's Bayes factor falls as 1 / √rows, so this keeps stray edges as rare
FEW_ROWS, TINY_NETWORK = 1.5, 10  # for each variable, unless there are no more variables than this
ROWS_A_NEIGHBOUR = 8  # with few rows
LEAST_INCLUSION = 0.85


@dataclass(frozen=True)
class DefaultEdges:
    table: Table  # with a note, unless the odds are even
    prior: Bernoulli = DEFAULT_EDGES
    least_inclusion: float = 0.0  # that the verdict `present` needs, as well as its Bayes factor


def default_edges(
    table: Table, noun: str = "edge", found: str = "present", rows: int | None = None, by_width: bool = True
) -> DefaultEdges:
    """`noun` and `found` are for the note. `rows` are those that bear on an edge, if not the table's own.

    Without `by_width` the number of pairs does not count, as the posterior of bgms needs.
    """
    size, counted = len(table.nodes), replace(table, rows=rows or table.rows)
    for_pairs = _neighbours_among_many_pairs(counted) if by_width else math.inf
    for_rows = _neighbours_with_few_rows(counted)
    probability = float(f"{min(for_pairs, for_rows) / max(size - 1, 1):.2g}")
    if probability >= 0.5 or table.rows == 0:
        return DefaultEdges(table)
    cause = "so few rows for the variables" if for_rows < for_pairs else f"{size * (size - 1) // 2:,} pairs"
    note, least = f"With {cause}, each {noun}'s prior probability is {probability}, not 0.5", 0.0
    if for_pairs < math.inf and found:
        note, least = f"{note}, and `{found}` also needs an inclusion of {LEAST_INCLUSION}", LEAST_INCLUSION
    return DefaultEdges(replace(table, notes=(f"{note}.", *table.notes)), Bernoulli(probability), least)


def default_differences(tables: Sequence[Table]) -> DefaultEdges:
    """A difference is only as clear as the smallest group makes it."""
    return default_edges(tables[0], "difference", "different", min(table.rows for table in tables))


def default_shared_edges(tables: Sequence[Table]) -> DefaultEdges:
    return default_edges(tables[0], "shared edge", "", sum(table.rows for table in tables))


def _neighbours_among_many_pairs(table: Table) -> float:
    """That a variable is expected to have. At even odds, each draw of a wide graph holds thousands of stray edges."""
    size, discrete = len(table.nodes), sum(variable.discrete for variable in table.nodes)
    if size <= (LONGEST_QUESTIONNAIRE if 2 * discrete >= size else SMALL_NETWORK):
        return math.inf
    fading_half = size / 2 * (SMALL_NETWORK / size) ** 3  # so that one more variable changes little
    return max(NEIGHBOURS_A_ROOT_ROW * math.sqrt(table.rows), fading_half, 1)


def _neighbours_with_few_rows(table: Table) -> float:
    """Where half of all pairs could fit the rows exactly, a graph that dense would find edges in the noise."""
    size = len(table.nodes)
    return max(table.rows / ROWS_A_NEIGHBOUR, 1) if size > TINY_NETWORK and table.rows <= FEW_ROWS * size else math.inf
