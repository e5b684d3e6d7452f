"""SPSS, Stata and SAS files. Codes stay numbers, since labels often cover only a scale's ends."""

import io
import math
import re
import struct
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from edgewise.data.answers import looks_graded, means_no_answer
from edgewise.data.limits import check_shape
from edgewise.data.problems import holds_dates, unusable
from edgewise.data.read.cells import plain
from edgewise.data.read.source import RawColumn, Source
from edgewise.data.wording import counted, joined, listed, to_pass
from edgewise.errors import DataError


class Format(NamedTuple):
    reader: str  # pyreadstat's function
    dates: str  # a pattern for the display formats that make a number a date or a time


_SPSS = Format("read_sav", r"([AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS|[DM]?TIME)[\d.]*")
_SAS_DATES = (
    r"(DATE|DATETIME|DATEAMPM|TIME|TIMEAMPM|TOD|HHMM|MMSS|HOUR|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY"
    r"|YYMON|YEAR|QTRR?|MONTH|MONNAME|DAY|DOWNAME|WEEKDAY|WEEK[UVW]|(WEEK|WORD)DAT[EX]|JUL(IAN|DAY)|DT(DATE|MONYY|YEAR)"
    r"|(E|B|IS)8601[A-Z]+|NL(DAT|TIM)[A-Z]*|EURDF[A-Z]+)[\d.]*"
)
FORMATS = {
    ".sav": _SPSS,
    ".zsav": _SPSS,
    ".dta": Format("read_dta", r"%-?(t[cCdwmqhb]|d).*"),  # %ty is the year itself, and %tg any count
    ".xpt": Format("read_xport", _SAS_DATES),
    ".sas7bdat": Format("read_sas7bdat", _SAS_DATES),
}
NOMINAL_NAME = re.compile(
    r"(?i)(?<![a-z])(region|race|ethnic|marital|religio(n|us affiliation)|party|country|nationality|occupation"
    r"|employment|language|site|province|industry)"
)
FEWEST_IN_BATTERY = 3  # so many items with the same labels are ratings, in whatever language


def read_labelled(content: bytes, suffix: str, encoding: str | None) -> Source:
    import pyreadstat

    form = FORMATS[suffix]

    def read(**options: Any) -> Any:
        # Dates stay numbers: none is a variable, and one out of range would make the whole file unreadable.
        options |= {"encoding": encoding, "disable_datetime_conversion": True}
        options |= {"user_missing": True} if form is _SPSS else {}
        return getattr(pyreadstat, form.reader)(io.BytesIO(content), **options)

    try:
        _, about = read(metadataonly=True)
    except (pyreadstat.ReadstatError, UnicodeDecodeError) as error:
        if not _is_about_text(error):
            raise
        raise DataError(
            f"The file's names or labels are not text in {repr(encoding) if encoding else 'its stated encoding'}. "
            "Name the right one, as in encoding='cp1252' or --encoding cp1252."
        ) from error
    check_shape(about.number_rows or 0, about.number_columns)
    cells = _read_cells(read, about.column_names)
    rows = max(map(len, cells.values()), default=0)
    check_shape(rows, about.number_columns)  # a transport file does not state its rows

    weight = _weight_name(content, about) if form is _SPSS else None
    columns, declared = [], []
    for name in about.column_names:
        column = RawColumn(name, cells.get(name, pd.Series(np.full(rows, np.nan))), is_weight=name == weight)
        column.label = about.column_names_to_labels.get(name) or ""
        if name not in cells:
            column.fault = unusable(name, "Damaged text", "has bytes that are not text in the file's encoding")
        elif re.fullmatch(form.dates, about.original_variable_types.get(name) or ""):
            column.fault = holds_dates(name)
        declared += _apply_codes(column, about)
        columns.append(column)
    notes = [f"Treated as missing, as the file declares: {joined(declared, 20)}."] if declared else []
    if weight:
        notes.append(f"The file declares a weight, which counts only with {to_pass('sample_weight', weight)}.")
    mark_nominal(columns, about.variable_measure)
    return Source(columns, rows, notes)


def _is_about_text(error: Exception) -> bool:
    return isinstance(error, UnicodeDecodeError) or bool(re.search("encoding|character set", str(error)))


def _read_cells(read: Callable[..., Any], names: list[str]) -> dict[str, pd.Series]:
    """The columns that can be read. SPSS cuts long text in mid-letter, which should cost only that column."""
    import pyreadstat

    try:
        return dict(read(usecols=names)[0].items())
    except (pyreadstat.ReadstatError, UnicodeDecodeError) as error:
        if not _is_about_text(error):
            raise
    half = len(names) // 2
    return _read_cells(read, names[:half]) | _read_cells(read, names[half:]) if half else {}


def _apply_codes(column: RawColumn, about: Any) -> list[str]:
    """Blank the column's declared missing values, and give it the labels of the rest. Returns what was blanked."""
    gone, declared = about.missing_ranges.get(column.name, []), []
    if column.fault:
        return []
    for codes in gone:
        found = column.cells.between(codes["lo"], codes["hi"])
        if not isinstance(codes["lo"], str):  # of a range, the ends and what occurs stand for the whole
            ends = filter(math.isfinite, (codes["lo"], codes["hi"]))
            column.missing_codes = {*column.missing_codes, *ends, *column.cells[found].tolist()}
        if found.any():
            values = listed(map(plain, sorted(column.cells[found].unique())))
            declared.append(f"{column.name!r} {values} ({counted(found.sum(), 'cell')})")
            column.cells = column.cells.mask(found)
    column.value_labels = {
        float(code): label
        for code, label in about.variable_value_labels.get(column.name, {}).items()
        if not isinstance(code, str) and not any(codes["lo"] <= code <= codes["hi"] for codes in gone)
    }
    return declared


def mark_nominal(columns: list[RawColumn], measures: dict[str, str]) -> None:
    """Mark the columns whose labels are names. SPSS calls most new variables nominal, so its word is not enough."""
    wordings = [tuple(text for text in c.value_labels.values() if not means_no_answer(text)) for c in columns]
    uses = Counter(wordings)
    for column, labels in zip(columns, wordings, strict=True):
        measure = measures.get(column.name)
        title = column.label if len(column.label.split()) <= 3 else ""  # a whole question may only mention a party
        is_named = bool(NOMINAL_NAME.search(f"{column.name} {title}"))
        if len(labels) > 2 and measure != "ordinal" and (measure == "nominal" or is_named):
            in_battery = uses[labels] >= FEWEST_IN_BATTERY and not is_named
            column.nominal = not (in_battery or looks_graded(labels, 0.5 if is_named else 0.3))


def _weight_name(content: bytes, about: Any) -> str | None:
    """SPSS's WEIGHT BY, which pyreadstat does not report: a position among the 8-byte slots of a row, from 1."""
    order = "<" if struct.unpack_from("<i", content, 64)[0] in (2, 3) else ">"  # the layout code shows the byte order
    (position,), slot = struct.unpack_from(f"{order}i", content, 76), 1
    for name in about.column_names:
        is_text = about.readstat_variable_types[name] == "string"
        if slot == position and not is_text:
            return str(name)
        found = re.search(r"\d+", about.original_variable_types.get(name) or "") if is_text else None
        width = int(found[0]) if found else about.variable_storage_width[name]
        segments = (width - 1) // 252 if width > 255 else 0  # longer text is stored in full segments, and a rest
        slot += 32 * segments + -(-(width - 252 * segments) // 8)
    return None
