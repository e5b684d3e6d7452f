"""R's .rds and .RData files: a data frame or a matrix, with its factors, dates and the labels that haven keeps."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.limits import check_limit, check_shape
from edgewise.data.problems import holds_dates, unusable
from edgewise.data.read.labelled import mark_nominal
from edgewise.data.read.source import RawColumn, Reading, Source, choose_part, from_frame
from edgewise.errors import DataError

DATE_CLASSES = ("Date", "POSIXct", "POSIXlt", "difftime", "yearmon", "yearqtr")
SERIALIZED = (b"X\n", b"A\n", b"A\r", b"B\n", b"RDX", b"RDA", b"RDB")  # how an unpacked file starts
_DATES = object()  # stands for a column of dates, whose values are never needed


def read_r(content: bytes, reading: Reading) -> Source:
    import rdata

    if not content.startswith(SERIALIZED):
        raise ValueError("not a file that R saved")
    classes: dict[Any, Any] = {**rdata.conversion.DEFAULT_CLASS_MAP, **dict.fromkeys(DATE_CLASSES, _dates)}
    classes |= {"data.frame": _frame, "haven_labelled": _labelled, "labelled": _labelled, "integer64": _integer64}
    compact = {
        name: _bounded(expand) if name.startswith(b"compact") else expand
        for name, expand in rdata.parser.DEFAULT_ALTREP_MAP.items()
    }
    convert = rdata.conversion.SimpleConverter(classes, default_encoding=reading.encoding or "utf-8").convert
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # one for each class that the library does not know, such as a tibble's
        parsed = rdata.parser.parse_data(content, altrep_constructor_dict=compact).object
        is_workspace = content.startswith(b"RD")
        objects = {str(convert(tag)): each for tag, each in _pairs(parsed)} if is_workspace else {"": parsed}
        # Only tables are converted: a workspace also holds functions and models, which the library may not know.
        tables = [name for name, each in objects.items() if _is_table(each, convert)]
        name = choose_part("table", tables, reading.sheet)
        table = convert(objects[name])
    return table if isinstance(table, Source) else _matrix(table)


def _pairs(node: Any) -> Iterator[tuple[Any, Any]]:
    """The names and values in one of R's linked lists."""
    while node is not None and node.info.type.name == "LIST":
        yield node.tag, node.value[0]
        node = node.value[1]


def _is_table(parsed: Any, convert: Callable[[Any], Any]) -> bool:
    attributes = {str(convert(tag)): value for tag, value in _pairs(parsed.attributes)}
    if "class" in attributes:
        return "data.frame" in convert(attributes["class"])
    return "dim" in attributes and len(convert(attributes["dim"])) == 2


def _matrix(table: Any) -> Source:
    has_names = hasattr(table, "coords") and table.dims[1] in table.coords  # then it is an xarray
    cells = np.ma.filled(table.astype(float), np.nan) if np.ma.isMaskedArray(table) else np.asarray(table)
    return from_frame(pd.DataFrame(cells, columns=table.coords[table.dims[1]].to_numpy() if has_names else None))


def _bounded(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """R saves 1:n as three numbers, however large n is."""

    def checked(state: Any) -> Any:
        check_limit("rows", int(state.value[0]), "A sequence in the file")
        return expand(state)

    return checked


def _frame(columns: Any, attributes: Mapping[str, Any]) -> Source:
    names = [str(name) for name in attributes.get("names", ())]
    if len(set(names)) < len(names):
        raise DataError("A data frame in the file has two columns with one name. Rename one of them.")
    row_names = attributes["row.names"]
    is_compact = np.ma.is_masked(row_names) and len(row_names) == 2  # NA and the number of rows
    rows = abs(int(row_names[1])) if is_compact else len(row_names)
    check_shape(rows, len(names))
    raw = [_column(name, columns[name], rows) for name in names]
    mark_nominal(raw, {})
    return Source(raw, rows)


def _column(name: str, cells: Any, rows: int) -> RawColumn:
    blank = pd.Series(np.full(rows, np.nan))
    if isinstance(cells, RawColumn):
        cells.name = name
        return cells
    if cells is _DATES:
        return RawColumn(name, blank, fault=holds_dates(name))
    if getattr(cells, "shape", None) not in ((rows,), (rows, 1)):  # scale() leaves a matrix of one column
        return RawColumn(name, blank, fault=unusable(name, "Lists or tables", "holds a list or a table in each row"))
    return RawColumn(name, pd.Series(cells) if isinstance(cells, pd.Categorical) else _series(cells))


def _series(cells: Any) -> pd.Series:
    is_logical = cells.dtype == bool
    series = pd.Series(cells.ravel() if isinstance(cells, np.ndarray) else np.ravel(cells.to_numpy()))
    return series.astype("boolean") if is_logical else series


def _dates(cells: Any, attributes: Mapping[str, Any]) -> object:
    return _DATES


def _integer64(cells: Any, attributes: Mapping[str, Any]) -> Any:
    """Whole numbers that R holds in the bits of its doubles, with the lowest for NA."""
    return np.ma.masked_equal(np.asarray(cells).view(np.int64), np.iinfo(np.int64).min)


def _labelled(cells: Any, attributes: Mapping[str, Any]) -> Any:
    if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "if":
        return NotImplemented  # the next class, such as a factor's, applies
    series = _series(cells)
    low, high = attributes.get("na_range", (np.inf, np.inf))
    declared = set(np.ravel(attributes.get("na_values", ())).tolist())
    labels = attributes.get("labels", ())
    named = labels.to_series() if hasattr(labels, "to_series") else pd.Series()
    value_labels = {
        float(code): str(text)
        for text, code in named.dropna().items()
        if code not in declared and not low <= code <= high
    }
    answers = series.mask(series.isin(declared) | series.between(low, high))
    label, gone = str(attributes.get("label", [""])[0]), declared | set(series[answers.isna()].dropna())
    return RawColumn("", answers, label=label, value_labels=value_labels, missing_codes=set(map(float, gone)))
