"""A correlation or covariance matrix that was passed in place of the rows."""

from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgewise.data.options import DataOptions, choose_columns
from edgewise.data.read.column import read_column
from edgewise.data.read.source import RawColumn, Source
from edgewise.data.table import Table, Variable
from edgewise.data.types import Continuous
from edgewise.errors import DataError


def find_matrix(source: Source) -> pd.DataFrame | None:
    """The source as a labelled square matrix if it has that look, with a blank triangle filled from the other."""
    if not 2 <= source.rows <= len(source.columns) <= source.rows + 2:
        return None
    columns, _ = choose_columns(source, DataOptions())
    if len(columns) == source.rows + 1 and _names_the_rows(columns[0], columns[1:]):
        columns = columns[1:]
    if len(columns) != source.rows:
        return None
    try:
        read = [read_column(raw) for raw in columns]
    except DataError:
        return None
    cells = np.column_stack([column.values for column in read])
    cells = np.where(np.isnan(cells), cells.T, cells)
    diagonal = np.diag(cells)
    if any(column.labels for column in read) or not (diagonal > 0).all():
        return None
    looks_standardized = (diagonal == 1).all() and (np.abs(cells) <= 1).all() and (cells % 1).any()
    if not (looks_standardized or np.allclose(cells, cells.T, rtol=1e-6, atol=0, equal_nan=True)):
        return None
    names = [raw.name for raw in columns]
    return pd.DataFrame(cells, index=names, columns=names)


def matrix_table(matrix: pd.DataFrame, chosen: list[str], options: DataOptions) -> Table:
    """The table that a matrix of `options.n` rows stands for."""
    what = "correlation" if np.allclose(np.diag(matrix), 1) else "covariance"
    n = options.n
    if n is None:
        raise DataError(f"The data are a {what} matrix, not rows. Give its sample size with n= or --n N.")
    if not isinstance(n, Real) or not 3 <= float(n) < 1e15 or float(n) % 1:
        raise DataError(f"The sample size (n= or --n) must be a whole number of at least 3, not {n!r}.")
    names = [name for name in chosen if name in matrix.columns]
    for name in names:
        if options.type_of(name) not in (None, Continuous()):
            raise DataError(f"A {what} matrix fits only as plain continuous data. Remove the type of {name!r}.")
    if len(names) < 2:
        raise DataError("A network needs at least two columns.")
    cells = matrix.loc[names, names].to_numpy()
    scales = np.sqrt(np.diag(cells))
    rows = int(float(n))
    correlation = _checked(cells / scales / scales[:, None], names, what, rows)
    variables = tuple(Variable(name, "continuous", scale=float(s)) for name, s in zip(names, scales, strict=True))
    note = f"The data are a {what} matrix of {rows:,} rows, so every variable is taken as continuous."
    return Table(variables, np.empty((0, len(names))), rows, rows, np.empty(0, dtype=np.int64), correlation, (note,))


def _names_the_rows(first: RawColumn, others: list[RawColumn]) -> bool:
    return [str(cell).strip() for cell in first.cells] == [raw.name for raw in others]


def _checked(correlation: NDArray[np.float64], names: list[str], what: str, rows: int) -> NDArray[np.float64]:
    for fault, cells in (
        ("no value", np.isnan(correlation)),
        ("two different values", np.abs(correlation - correlation.T) > 1e-6),
        ("a correlation of 1 or more in size", np.abs(np.tril(correlation, -1)) >= 1),
    ):
        if cells.any():
            row, column = np.argwhere(cells)[0]
            raise DataError(f"The {what} matrix has {fault} for {names[row]!r} and {names[column]!r}.")
    correlation = (correlation + correlation.T) / 2
    np.fill_diagonal(correlation, 1.0)
    smallest = np.linalg.eigvalsh(correlation)[0]
    if smallest < (1e-10 if rows > len(names) else -1e-8):  # a matrix of fewer rows than variables is singular
        raise DataError(
            f"The {what} matrix is not positive definite (smallest eigenvalue {smallest:.2g}), as happens with "
            "rounding, pairwise deletion or a total beside its items. Pass the rows themselves, or fewer columns."
        )
    return correlation
