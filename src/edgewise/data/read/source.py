"""A table as it arrives: named columns of cells that nobody has interpreted yet."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgewise.data.limits import check_shape
from edgewise.data.problems import ColumnError
from edgewise.data.wording import listed, to_pass
from edgewise.errors import DataError, whole

NEARLY_EVERYONE = 0.9


@dataclass(frozen=True)
class Reading:
    """What the user says about how to read a file."""

    sheet: str | None = None  # a workbook's sheet, an archive's file or an R workspace's data frame
    encoding: str | None = None
    header: int | None = None  # the row of names, from 1

    def __post_init__(self) -> None:
        if self.header is not None:
            whole("header (the row of names, from 1)", self.header, 1, 10_000)
        try:
            b"\n\0\0\0".decode("ascii" if self.encoding is None else self.encoding, "ignore")
        except LookupError, TypeError, ValueError:
            raise DataError(f"Unknown encoding {self.encoding!r}. Examples are cp1251, latin2 and shift_jis.") from None


AS_FOUND = Reading()


@dataclass
class RawColumn:
    name: str
    cells: Any  # a NumPy array of numbers, or a pandas Series of anything
    decimal: str | None = None  # what `decimal_mark` found in the whole file; None leaves it to the column
    label: str = ""
    value_labels: Mapping[float, str] = field(default_factory=dict)
    missing_codes: Collection[float] = ()  # that the file declares, and that `cells` no longer hold
    bookkeeping: bool = False  # a survey tool's own record, such as when the respondent started
    is_weight: bool = False  # the file says that its rows are weighted by this column
    nominal: bool = False  # the file's value labels name categories in no order
    fault: ColumnError | None = None  # why the cells cannot be used, which matters only if the column is chosen
    nobody: NDArray[np.bool_] | None = None  # the rows in which a blank is no answer, since they are no person's


@dataclass
class Source:
    columns: list[RawColumn]
    rows: int
    notes: list[str] = field(default_factory=list)


def choose_part(what: str, names: list[str], wanted: str | None) -> str:
    """Which of a file's sheets, files or tables to read: the only one, or the one that the user named."""
    if not names:
        raise DataError(f"The file holds no {what}.")
    if wanted is None and len(names) > 1:
        raise DataError(
            f"The file holds several {what}s: {listed(names, 20)}. Choose one, as in {to_pass('sheet', names[0])}."
        )
    alike = [name for name in names if wanted is None or name.strip().casefold() == str(wanted).strip().casefold()]
    if not alike:
        raise DataError(f"The file has no {what} named {wanted!r}, only {listed(names, 20)}.")
    return wanted if wanted in alike else alike[0]


def with_blanks(cells: Any) -> pd.Series:
    """The cells, with empty text in place of each missing one."""
    series = pd.Series(cells).astype(object)
    return series.where(series.notna(), "")


def mark_empty_rows(source: Source) -> None:
    """Tell a spreadsheet's empty rows from people who ticked nothing, by a column that nearly everyone answered."""
    texts = [with_blanks(raw.cells).astype(str).str.strip() for raw in source.columns]
    filled = np.array([text != "" for text in texts])
    someone = filled.sum(axis=0) > 0
    shares = filled.sum(axis=1) / max(someone.sum(), 1)
    if any(share > NEARLY_EVERYONE and text[someone].nunique() > 2 for share, text in zip(shares, texts, strict=True)):
        for raw in source.columns:
            raw.nobody = ~someone


def from_frame(frame: pd.DataFrame) -> Source:
    check_shape(*frame.shape)
    unnamed = isinstance(frame.columns, pd.RangeIndex)
    names = [f"V{name + 1}" if unnamed else str(name).strip() for name in frame.columns]
    dtypes = set(frame.dtypes)
    if dtypes <= {np.dtype(float), np.dtype(int)}:  # one conversion is far quicker than a Series per column
        cells = list(frame.to_numpy(dtype=float).T)
    else:
        cells = [_keep_order(series) for _, series in frame.items()]
    return Source([RawColumn(*pair) for pair in zip(names, cells, strict=True)], len(frame))


def _keep_order(series: pd.Series) -> pd.Series:
    """Arrow's ordered dictionary as the ordered categorical that it stands for."""
    if isinstance(series.dtype, pd.ArrowDtype) and getattr(series.dtype.pyarrow_dtype, "ordered", False):
        return series.array.__arrow_array__().to_pandas()
    return series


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
