"""Between the user's units and labels and the coded values, for prediction and simulation."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgewise.data.coding import code_values
from edgewise.data.read.cells import key
from edgewise.data.read.column import read_column
from edgewise.data.read.files import open_source
from edgewise.data.read.source import AS_FOUND, Reading
from edgewise.data.table import Table, Variable
from edgewise.data.wording import refuse
from edgewise.errors import DataError


def encode(data: Any, table: Table, reading: Reading = AS_FOUND) -> NDArray[np.float64]:
    """New rows as steps and values, NaN where missing. Columns are found by name, and an array's by position."""
    variables = table.variables
    source = open_source(_as_rows(data, list(dict.fromkeys(table.names))), reading)
    values = np.empty((source.rows, len(variables)))
    problems = []
    for position, variable in enumerate(variables):
        named = [raw for raw in source.columns if raw.name == variable.name]
        try:
            if len(named) != 1:
                raise DataError(
                    f"The new rows have {len(named) or 'no'} columns named {variable.name!r}, and need one."
                )
            answers = {key(category) for category in (*variable.categories, *dict(variable.value_labels).values())}
            column = read_column(named[0], variable.missing_codes, answers)
            values[:, position] = code_values(column, variable)
        except DataError as error:
            problems.append(str(error))
    refuse(problems)
    return values


def decode(values: NDArray[np.float64], variables: Sequence[Variable]) -> pd.DataFrame:
    """Steps and values as the user's own numbers, or as ordered categoricals of the user's labels."""
    columns = zip(variables, np.atleast_2d(values).T, strict=True)
    return pd.DataFrame(
        {variable.name: _decode_column(variable, coded) for variable, coded in columns if variable.role != "curve"}
    )


def _decode_column(variable: Variable, coded: NDArray[np.float64]) -> Any:
    if not variable.discrete:
        return coded
    steps = np.nan_to_num(coded, nan=-1).astype(int)
    answers = pd.Categorical.from_codes(steps, list(variable.categories), ordered=not variable.nominal)
    return answers if any(isinstance(c, str | bool) for c in variable.categories) else np.asarray(answers)


def _as_rows(data: Any, names: list[str]) -> Any:
    """Wrap a single row, and name the columns of an array."""
    if isinstance(data, pd.Series) or (isinstance(data, Mapping) and not any(map(np.ndim, data.values()))):
        return [dict(data)]
    if isinstance(data, np.ndarray | list | tuple) and len(data) and not isinstance(data[0], Mapping | np.void):
        with suppress(ValueError):
            return pd.DataFrame(data if np.ndim(data[0]) else [data], columns=names)
        raise DataError(f"Rows without column names need {len(names)} values each, in the order of the fit.")
    return data
