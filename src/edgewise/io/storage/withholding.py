"""A run without its data: no cell, row weight or cluster, and of a column's values only a coarse summary."""

from dataclasses import replace
from typing import Any

import numpy as np

from edgewise.data.audit.notes import without_cells
from edgewise.data.table import Table
from edgewise.data.variable import Array, Margin, Variable
from edgewise.io import schema
from edgewise.sampling.run.state import Run

# A transformed column keeps only the means of bins. These affect what such a fit predicts and simulates, not its edges.
FEWEST_ROWS_A_BIN = 10
MOST_BINS = 50


def without_data(run: Run) -> Run:
    chains = tuple(replace(chain, snapshot=None) for chain in run.chains)
    return replace(run, spec=replace(run.spec, tables=tuple(map(_without_rows, run.spec.tables))), chains=chains)


def _without_rows(table: Table) -> Table:
    withheld: dict[str, Any] = {own.field: None for own in schema.TABLE if own.is_data}
    withheld |= {"values": table.values[:0], "positions": table.positions[:0]}
    variables = tuple(map(_coarsened, table.variables, table.values.T, strict=True))
    return replace(table, variables=variables, notes=without_cells(table.notes), **withheld)


def _coarsened(variable: Variable, cells: Array) -> Variable:
    margin, cells = variable.margin, np.sort(cells[~np.isnan(cells)])
    if margin is None or not len(cells):
        return variable
    least, starts = max(FEWEST_ROWS_A_BIN, len(cells) // MOST_BINS), [0]
    for start in (np.flatnonzero(np.diff(cells)) + 1).tolist():  # a bin never parts equal cells
        if min(start - starts[-1], len(cells) - start) >= least:
            starts.append(start)
    ends = np.array([*starts[1:], len(cells)])
    places = np.searchsorted(margin.values, cells[starts])
    values, scores = (
        np.add.reduceat(own, starts) / (ends - starts) for own in (cells, variable.to_scores(cells)[:, 0])
    )
    cuts = np.concatenate([[-np.inf], margin.cuts[places[1:]], [np.inf]])
    is_one_value = cells[starts] == cells[ends - 1]
    values[is_one_value] = cells[starts][is_one_value]  # which many rows share; their mean may be off by rounding
    return replace(variable, margin=Margin(values, scores, cuts, is_one_value & margin.redrawn[places]))
