"""A table as it arrives: named columns of cells that nobody has interpreted yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.limits import check_shape
from edgewise.errors import DataError


@dataclass(frozen=True)
class Reading:
    """What the user says about how to read a file."""

    sheet: str | None = None  # a workbook's sheet, an archive's file or an R workspace's data frame
    encoding: str | None = None
    header: int | None = None  # the row of names, from 1


AS_FOUND = Reading()


@dataclass
class RawColumn:
    name: str
    cells: Any  # a NumPy array of numbers, or a pandas Series of anything
    decimal: str | None = None  # what `decimal_mark` found in the whole file; None leaves it to the column
    label: str = ""
    value_labels: Mapping[float, str] = field(default_factory=dict)
    bookkeeping: bool = False  # a survey tool's own record, such as when the respondent started


@dataclass
class Source:
    columns: list[RawColumn]
    rows: int
    notes: list[str] = field(default_factory=list)


def from_frame(frame: pd.DataFrame) -> Source:
    check_shape(*frame.shape)
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    names = [f"V{name + 1}" if unnamed else str(name).strip() for name in frame.columns]
    dtypes = set(frame.dtypes)
    if dtypes <= {np.dtype(float), np.dtype(int)}:  # one conversion is far quicker than a Series per column
        cells = list(frame.to_numpy(dtype=float).T)
    else:
        cells = [series for _, series in frame.items()]
    return Source([RawColumn(*pair) for pair in zip(names, cells, strict=True)], len(frame))


def from_memory(data: Any) -> Source:
    """A pandas, Polars or Arrow table, a 2-D array, a mapping of columns or a list of rows."""
    if len(shape := getattr(data, "shape", ())) == 2:
        check_shape(*shape)
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame):
        return from_frame(data)
    if not isinstance(data, np.ndarray | Mapping | list | tuple):
        raise DataError(f"The data must be a data frame, a 2-D array or a file's path, not a {type(data).__name__}.")
    try:
        frame = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise DataError(f"The data do not form a table of rows and columns: {error}") from error
    return from_frame(frame)
