"""One pass over the data that codes what it can and collects every problem that it meets."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from edgewise.data.audit import notes
from edgewise.data.audit.dependent_rows import dependence_warnings, repeated_ids
from edgewise.data.audit.redundancy import find_redundant
from edgewise.data.audit.suspicions import find_doubts
from edgewise.data.coding import as_covariate, code_column, measure
from edgewise.data.correlation import find_matrix, matrix_table
from edgewise.data.design import check_enough_clusters, read_design
from edgewise.data.options import DataOptions, choose_columns, name_problems
from edgewise.data.problems import ColumnError, said_once, unusable
from edgewise.data.read.column import Column
from edgewise.data.read.source import RawColumn, Source
from edgewise.data.table import Table, Variable
from edgewise.data.types import is_fixed
from edgewise.data.wording import counted, joined, shown
from edgewise.errors import DataError
from edgewise.kernels.threads import one_blas_thread

FEWEST_ROWS = 3


@dataclass
class Audit:
    names: list[str]  # of the chosen columns, those with problems included
    notes: list[str]  # on the source and the coding; those on rows and categories are added to the table's
    problems: list[str]
    missing_shares: dict[str, float] = field(default_factory=dict)
    table: Table | None = None  # of the columns that could be coded
    column_errors: list[ColumnError] = field(default_factory=list)  # the problems that several columns may share

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self.problems.append(str(error))
            if isinstance(error, ColumnError):
                self.column_errors.append(error)


def run_audit(source: Source, options: DataOptions) -> Audit:
    chosen, left_out = choose_columns(source, options)
    audit = Audit([raw.name for raw in chosen], source.notes + left_out, name_problems(source, chosen))
    matrix = None if audit.problems or options.by is not None else find_matrix(source)
    with audit.collecting():
        if matrix is not None and (options.covariates or options.design_columns):
            raise DataError("Covariates, weights, clusters and strata need the rows, not a correlation matrix.")
        if matrix is not None:
            audit.table = matrix_table(matrix, audit.names, options)
        elif options.n is not None:
            raise DataError("n= or --n is the sample size of a correlation matrix, but the data are not such a matrix.")
        elif not source.rows:
            raise DataError("The table has no data rows.")
        else:
            if len(nodes := [name for name in audit.names if name not in options.covariates]) < 2:
                audit.problems.append(f"A network needs at least two columns, but the data give {nodes!r}.")
            _audit_rows(audit, chosen, source, options)
            _check_independence(audit, source, options)
    audit.problems = said_once(audit.problems, audit.column_errors)
    return audit


def _audit_rows(audit: Audit, chosen: list[RawColumn], source: Source, options: DataOptions) -> None:
    columns, design, rows_given = _read_columns(audit, chosen, options), read_design(source, options), source.rows
    if not columns:
        return
    fewest = 1 if all(is_fixed(options.type_of(column.name)) for column in columns) else FEWEST_ROWS
    positions, reasons = _usable_rows(columns, options.missing, fewest, design.counted_rows)
    _check_last_row(audit, columns, positions)
    columns = [column.take(positions) for column in columns]
    doubts = find_doubts(columns)

    variables: list[Variable] = []
    values = np.empty((len(positions), len(columns)), order="F")
    coding: list[notes.Remark] = []
    rare: list[notes.Remark] = []
    while columns:  # each column's working copies are freed before the next is coded
        column = columns.pop(0)
        kind = options.type_of(column.name)
        with audit.collecting():
            if doubt := doubts.get(column.name):
                if kind is None:
                    raise doubt
                if not is_fixed(kind):
                    coding.append(
                        ("Kept as typed, though they look like missing codes, IDs or weights: {}.", shown(column.name))
                    )
            variable, coded = code_column(column, kind)
            variable = replace(variable, ranked=variable.ranked and bool(options.transform))
            if column.name in options.covariates:
                variable, coded = as_covariate(variable, coded, inferred=kind is None)
            values[:, len(variables)] = coded
            variables.append(variable)
            coding += notes.coding_remarks(column, variable, inferred=kind is None and variable.role == "node")
            rare += notes.category_remarks(variable, coded)
    values = values[:, : len(variables)]
    audit.notes += notes.gather(coding) + _check_dependences(audit, variables, values, options)
    said = (*audit.notes, *notes.row_notes(values, rows_given, reasons), *notes.gather(rare))
    table = design.applied_to(Table(tuple(variables), values, len(positions), rows_given, positions, notes=said))
    check_enough_clusters(table)
    if table.weights is not None:
        measured = (
            measure(v, own, options.type_of(v.name), table.weights) for v, own in zip(variables, values.T, strict=True)
        )
        table = replace(table, variables=tuple(measured))
    audit.table = table


def _check_independence(audit: Audit, source: Source, options: DataOptions) -> None:
    if audit.table is None or audit.problems or options.cluster is False or options.cluster_columns:
        return
    with one_blas_thread():
        audit.problems += repeated_ids(
            source, audit.table, {*options.covariates, *options.design_columns, options.group_column}
        )
        audit.table = replace(audit.table, warnings=tuple(dependence_warnings(audit.table)))


def _read_columns(audit: Audit, chosen: list[RawColumn], options: DataOptions) -> list[Column]:
    columns = []
    for raw in chosen:
        with audit.collecting():
            column = options.read(raw)
            audit.missing_shares[raw.name] = 1 - len(column.observed) / len(column.values)
            if not len(column.observed):
                raise unusable(raw.name, "No values", "has no values")
            columns.append(column)
    return columns


def _usable_rows(
    columns: list[Column], missing: str, fewest: int, weighed: NDArray[np.bool_] | bool
) -> tuple[NDArray[np.int64], list[str]]:
    """The positions of the rows to use, and why the others are left out."""
    given = len(columns[0].values)
    gaps = np.zeros(given, dtype=np.int64)
    patchy = sorted((column for column in columns if len(column.observed) < given), key=lambda c: len(c.observed))
    for column in patchy:
        gaps += np.isnan(column.values)
    positions = np.flatnonzero((gaps == 0 if missing == "drop" else gaps < len(columns)) & weighed)
    weightless = given - int(np.count_nonzero(np.broadcast_to(weighed, given)))
    empty = int(np.count_nonzero((gaps == len(columns)) & weighed))
    left_out = {"empty row": empty, "zero-weight row": weightless}
    left_out["incomplete row"] = given - len(positions) - empty - weightless
    if len(positions) < fewest:
        message = f"Only {len(positions)} of {counted(given, 'row')} can be used, and a fit needs at least {fewest}."
        if left_out["incomplete row"]:
            worst = joined([f"{shown(column.name)} ({given - len(column.observed):,})" for column in patchy], 5)
            message += f" Most values are missing in {worst}. Pass missing='impute' or --missing impute."
        raise DataError(message)
    return positions, [counted(count, kind) for kind, count in left_out.items() if count]


def _check_last_row(audit: Audit, columns: list[Column], positions: NDArray[np.int64]) -> None:
    """A spreadsheet's row of totals would pass for one more person."""
    last, totals = positions[-1], 0
    numeric = [column.values for column in columns if column.labels is None and not np.isnan(column.values[last])]
    for values in numeric:
        if not math.isclose(np.nansum(values[:last]), values[last], rel_tol=1e-4):
            return
        totals += values[last] not in values[:last]
    if totals >= 2 and len(positions) > 5:
        audit.problems.append(f"Data row {last + 1} holds the totals of the rows above it. Delete it.")


def _check_dependences(
    audit: Audit, variables: list[Variable], values: NDArray[np.float64], options: DataOptions
) -> list[str]:
    """Add a problem for each redundant column, and return notes on those that are excused."""
    fixed = {variable.name for variable in variables if is_fixed(options.type_of(variable.name))}
    with one_blas_thread():  # on a busy machine, waking BLAS threads costs more than the whole audit
        errors, excused = find_redundant(variables, values, fixed)
    audit.problems += map(str, errors)
    audit.column_errors += errors
    return notes.gather(excused)
