"""The user's choices of columns, types and missing codes, checked against the names in the data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from edgewise.data.cells import Key, key
from edgewise.data.column import Column, read_column
from edgewise.data.limits import check_limit
from edgewise.data.source import RawColumn, Source
from edgewise.data.suspicions import NO_NAME, ROW_NUMBER_NAME, is_row_numbers
from edgewise.data.types import Continuous, VariableType, as_type
from edgewise.data.wording import refuse
from edgewise.errors import DataError, unknown


@dataclass(frozen=True)
class Options:
    columns: Any = None
    exclude: Any = None
    types: Any = None
    missing: str = "impute"
    missing_values: Any = None
    n: Any = None
    by: Any = None

    def __post_init__(self) -> None:
        if self.missing not in ("impute", "drop"):
            raise DataError(unknown("way to treat missing values", self.missing, ["impute", "drop"]))

    @property
    def group_column(self) -> str | None:
        return None if self.by is None else str(self.by).strip()

    def type_of(self, name: str) -> VariableType | None:
        given = _for_column(self.types, name)
        return None if given is None or name == self.group_column else as_type(given)

    def read(self, raw: RawColumn) -> Column:
        kind = self.type_of(raw.name)
        answers = () if kind is None or isinstance(kind, Continuous) else kind.categories or ()
        return read_column(raw, missing_codes(self.missing_values, raw.name), {key(answer) for answer in answers})


def missing_codes(missing_values: Any, name: str) -> set[Key]:
    return {key(code) for code in _several(_for_column(missing_values, name))}


def choose_columns(source: Source, options: Options) -> tuple[list[RawColumn], list[str]]:
    """The columns to analyse, in the data's order, and notes on those that were left out unasked."""
    names = [raw.name for raw in source.columns]
    wanted, unwanted = _names(options.columns), _names(options.exclude) + _names(options.by)
    typed, coded = (_names(o) if isinstance(o, Mapping) else [] for o in (options.types, options.missing_values))
    present = set(names)
    mistakes = [
        unknown("column", n, names) for n in dict.fromkeys(wanted + unwanted + typed + coded) if n not in present
    ]
    for given in options.types.values() if isinstance(options.types, Mapping) else [options.types]:
        try:
            if given is not None:
                as_type(given)
        except DataError as error:
            mistakes.append(str(error))
    refuse(list(dict.fromkeys(mistakes)))

    allowed = (present if options.columns is None else set(wanted)) - set(unwanted)
    chosen, notes, leading = [], [], True
    for position, raw in enumerate(source.columns):
        unnamed, asked = NO_NAME.fullmatch(raw.name), raw.name in wanted or raw.name in typed
        if unnamed and _is_blank(raw):
            continue
        if leading and not asked and (unnamed or _counts_rows(raw)):
            notes.append(f"Column {position + 1} ({raw.name or 'unnamed'}) holds row names and is left out.")
            continue
        leading = False
        if raw.name in allowed:
            chosen.append(raw)
    check_limit("variables", len(chosen), "The table", "Choose some with columns= or --columns.")
    return chosen, notes


def name_problems(source: Source, chosen: list[RawColumn]) -> list[str]:
    """Each column that is used needs a name of its own."""
    problems = []
    for name, count in Counter(raw.name for raw in chosen).items():
        if count > 1 or not name:
            used = {id(raw) for raw in chosen if raw.name == name}
            places = ", ".join(str(place + 1) for place, raw in enumerate(source.columns) if id(raw) in used)
            problems.append(
                f"Columns {places} are all named {name!r}. Rename or delete all but one."
                if name
                else f"Column {places} has values but no name. Name it, or choose others with columns= or --columns."
            )
    return problems


def _is_blank(raw: RawColumn) -> bool:
    return not pd.Series(raw.cells).dropna().astype("str").str.strip().any()


def _counts_rows(raw: RawColumn) -> bool:
    try:
        return ROW_NUMBER_NAME.fullmatch(raw.name) is not None and is_row_numbers(read_column(raw))
    except DataError:
        return False


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _names(given: Any) -> list[str]:
    return [str(name).strip() for name in _several(given)]


def _for_column(option: Any, name: str) -> Any:
    """An option is one value for all columns, or a mapping from names to values."""
    if not isinstance(option, Mapping):
        return option
    if name in option:
        return option[name]
    return next((value for column, value in option.items() if str(column).strip() == name), None)
