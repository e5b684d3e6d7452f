"""The user's choices of columns, types and missing codes, checked against the names in the data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.audit.suspicions import NO_NAME, ROW_NUMBER_NAME, is_row_numbers
from edgewise.data.limits import check_limit
from edgewise.data.read.cells import Key, key
from edgewise.data.read.column import Column, read_column
from edgewise.data.read.files import open_source
from edgewise.data.read.source import RawColumn, Reading, Source, mark_empty_rows
from edgewise.data.types import Continuous, VariableType, as_type
from edgewise.data.wording import listed, refuse
from edgewise.errors import DataError, unknown


@dataclass(frozen=True)
class DataOptions:
    columns: Any = None
    exclude: Any = None
    types: Any = None
    missing: str = "impute"
    missing_values: Any = None
    transform: bool = True
    adjust: Any = None
    sample_weight: Any = None
    cluster: Any = None  # False insists that the rows are independent
    strata: Any = None
    sheet: str | None = None
    encoding: str | None = None
    header: int | None = None
    n: Any = None
    by: Any = None

    def __post_init__(self) -> None:
        if self.missing not in ("impute", "drop"):
            raise DataError(unknown("way to treat missing values", self.missing, ["impute", "drop"]))
        if not isinstance(self.transform, bool | np.bool_):
            raise DataError(f"transform must be True or False, not {self.transform!r}.")

    @property
    def group_column(self) -> str | None:
        return None if self.by is None else str(self.by).strip()

    @property
    def covariates(self) -> list[str]:
        return _names(self.adjust)

    @property
    def weight_columns(self) -> list[str]:
        return _names(self.sample_weight)

    @property
    def cluster_columns(self) -> list[str]:
        return [] if self.cluster is False else _names(self.cluster)

    @property
    def strata_columns(self) -> list[str]:
        return _names(self.strata)

    @property
    def design_columns(self) -> list[str]:
        return [*self.weight_columns, *self.cluster_columns, *self.strata_columns]

    @cached_property
    def named_types(self) -> dict[str | None, Any]:
        return _by_column(self.types)

    @cached_property
    def named_codes(self) -> dict[str | None, Any]:
        return _by_column(self.missing_values)

    def missing_codes(self, name: str) -> set[Key]:
        return {key(code) for column in (name, None) for code in _several(self.named_codes.get(column))}

    def own_missing_codes(self, name: str) -> set[Key]:
        """Without those given for every column, since 99 may well be a cluster or a weight."""
        return {key(code) for code in _several(self.named_codes.get(name))}

    def type_of(self, name: str) -> VariableType | None:
        given = self.named_types.get(name, self.named_types.get(None))
        return None if given is None or name == self.group_column else as_type(given)

    def open(self, data: Any) -> Source:
        source = open_source(data, Reading(self.sheet, self.encoding, self.header))
        if any("" in (getattr(kind, "categories", None) or ()) for kind in self.named_types.values()):
            mark_empty_rows(source)
        return source

    def read(self, raw: RawColumn) -> Column:
        kind = self.type_of(raw.name)
        answers = () if kind is None or isinstance(kind, Continuous) else kind.categories or ()
        return read_column(raw, self.missing_codes(raw.name), {key(answer) for answer in answers})


def choose_columns(source: Source, options: DataOptions) -> tuple[list[RawColumn], list[str]]:
    """The columns to analyse, in the data's order with covariates last, and notes on any left out unasked."""
    names = [raw.name for raw in source.columns]
    _check_spelling(names, options)
    wanted = set(_names(options.columns))
    allowed = (set(names) if options.columns is None else wanted) - {*_names(options.exclude), options.group_column}
    allowed -= set(options.design_columns)
    allowed, wanted = allowed | set(options.covariates), wanted | set(options.covariates)
    chosen, notes, records, leading = [], [], [], True
    for position, raw in enumerate(source.columns):
        unnamed, asked = (
            NO_NAME.fullmatch(raw.name),
            raw.name in {*wanted, *options.design_columns} or raw.name in options.named_types,
        )
        if unnamed and _is_blank(raw):
            continue
        if leading and not asked and (unnamed or _counts_rows(raw)):
            notes.append(f"Column {position + 1} ({raw.name or 'unnamed'}) holds row names and is left out.")
            continue
        leading = False
        if raw.name in allowed and raw.bookkeeping and not asked:
            records.append(raw.name)
        elif raw.name in allowed:
            chosen.append(raw)
    if records:
        notes.append(f"Left out the survey tool's own records, which a type would keep: {listed(records, 20)}.")
    check_limit("variables", len(chosen), "The table", "Choose some with columns= or --columns.")
    return sorted(chosen, key=lambda raw: raw.name in options.covariates), notes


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


def _check_spelling(names: list[str], options: DataOptions) -> None:
    mentioned = [*_names(options.columns), *_names(options.exclude), *options.named_types, *options.named_codes]
    mentioned += [*options.covariates, *options.design_columns]
    valid = {*names, None}
    mistakes = [unknown("column", name, names) for name in [*mentioned, options.group_column] if name not in valid]
    if options.group_column in options.covariates:
        mistakes.append(f"Column {options.group_column!r} names the groups, so it cannot be adjusted for as well.")
    for given in options.named_types.values():
        try:
            as_type(given)
        except DataError as error:
            mistakes.append(str(error))
    refuse(list(dict.fromkeys(mistakes)))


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


def _by_column(option: Any) -> dict[str | None, Any]:
    """An option as a mapping from column names, in which None stands for every column."""
    pairs = option.items() if isinstance(option, Mapping) else [(None, option)]
    return {None if name is None else str(name).strip(): value for name, value in pairs if value is not None}
