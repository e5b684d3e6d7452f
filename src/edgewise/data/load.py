"""The ways into the data layer. docs/data.md describes the options."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.audit.run import run_audit
from edgewise.data.coding import declare
from edgewise.data.convert import decode, encode
from edgewise.data.groups import split_groups
from edgewise.data.limits import check_limit
from edgewise.data.options import DataOptions
from edgewise.data.scales import high_label
from edgewise.data.table import Table, Variable
from edgewise.data.types import Binary, Continuous, as_type
from edgewise.data.wording import listed, refuse, shown
from edgewise.errors import DataError, unknown

__all__ = ["Inspection", "decode", "empty_table", "encode", "inspect_table", "load_groups", "load_table"]


@dataclass(frozen=True, eq=False)
class Inspection:
    """What a fit would make of the data."""

    columns: pd.DataFrame  # type, coding, missing (a share) and label, indexed by name
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    rows: int
    rows_given: int


def load_table(data: Any, **options: Any) -> Table:
    """Read, type and audit the data, or raise one `DataError` that lists every problem.

    The options are the fields of `DataOptions`.
    """
    checked = _options(options, without="by")
    source = checked.open(data)
    audit = run_audit(source, checked)
    refuse(audit.problems, source.notes)
    assert audit.table is not None
    return audit.table


def load_groups(data: Any, by: Any, **options: Any) -> dict[str, Table]:
    """A table for each value of the column `by`, all with one coding. `positions` count the rows of all the data."""
    checked = _options(options | {"by": by}, without="n")
    source = checked.open(data)
    audit = run_audit(source, checked)
    groups = split_groups(source, audit, checked)
    refuse(audit.problems, source.notes)
    return groups


def inspect_table(data: Any, **options: Any) -> Inspection:
    """The audit's findings. Only an unreadable file, a misspelt option or a table past a limit raises."""
    checked = _options(options)
    source = checked.open(data)
    audit = run_audit(source, checked)
    if checked.by is not None:
        split_groups(source, audit, checked)
    table = audit.table
    coded = {variable.name: variable for variable in table.variables} if table else {}
    labels = {raw.name: raw.label for raw in source.columns}
    columns = pd.DataFrame(
        [(*_describe(coded.get(name)), audit.missing_shares.get(name, np.nan), labels[name]) for name in audit.names],
        index=pd.Index(audit.names, name="column"),
        columns=["type", "coding", "missing", "label"],
    )
    if table is None:
        return Inspection(columns, tuple(audit.problems), tuple(audit.notes), 0, source.rows)
    return Inspection(columns, tuple(audit.problems), table.notes, table.rows, table.rows_given)


def empty_table(variables: Mapping[str, Any]) -> Table:
    """A table without rows, whose posterior is the prior."""
    if not isinstance(variables, Mapping) or not variables:
        raise DataError("variables must map names to types, as in {'a': 'binary', 'b': Ordinal([1, 2, 3])}.")
    check_limit("variables", len(variables), "The model", "Pass fewer.")
    declared = []
    for name, given in variables.items():
        kind = as_type(given)
        categories = (0, 1) if isinstance(kind, Binary) else getattr(kind, "categories", None)
        if categories is None and not isinstance(kind, Continuous):
            raise DataError(f"Without data, {name!r} needs its categories listed, as in Ordinal([1, 2, 3]).")
        declared.append(declare(str(name), kind, categories))
    return Table(tuple(declared), np.empty((0, len(declared))), 0, 0, np.empty(0, dtype=np.int64))


def _options(given: dict[str, Any], without: str = "") -> DataOptions:
    valid = [option.name for option in fields(DataOptions) if option.name != without]
    refuse([unknown("option", name, valid) for name in given if name not in valid])
    return DataOptions(**given)


def _describe(variable: Variable | None) -> tuple[str, str]:
    """A variable's type and coding in words."""
    if variable is None:
        return "refused", ""
    if not variable.discrete:
        return "continuous", f"mean {variable.center:.4g}, SD {variable.scale:.4g}"
    categories = variable.categories
    if variable.kind == "blume-capel":
        return variable.kind, f"{listed(categories, 12)}; baseline {shown(categories[variable.baseline])}"
    high = high_label(variable)
    return variable.type_name, listed(categories, 12) + (f"; {shown(high)} is high" if high else "")
