"""Splitting an audited table into groups that share one coding."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edgewise.data.audit import notes
from edgewise.data.audit.run import FEWEST_ROWS, Audit
from edgewise.data.coding import measure
from edgewise.data.design import check_enough_clusters
from edgewise.data.limits import check_limit
from edgewise.data.options import DataOptions
from edgewise.data.read.cells import key
from edgewise.data.read.column import Column
from edgewise.data.read.source import Source
from edgewise.data.table import Table
from edgewise.data.types import is_fixed
from edgewise.data.wording import counted, listed, to_exclude
from edgewise.errors import DataError


def split_groups(source: Source, audit: Audit, options: DataOptions) -> dict[str, Table]:
    """A table per group, with whatever is wrong added to the audit's problems."""
    groups: dict[str, Table] = {}
    with audit.collecting():
        labels = _read_labels(source, options)
        members = _members(labels)
        if audit.table is None:
            return groups
        _check_labelled(audit, labels, audit.table.positions)
        for name, member in members.items():
            with audit.collecting():
                groups[name] = _group_table(audit, audit.table, name, member, options)
    return groups


def _read_labels(source: Source, options: DataOptions) -> Column:
    named = [raw for raw in source.columns if raw.name == options.group_column]
    if len(named) != 1:
        raise DataError(f"by= or --by must name one column, but {len(named)} are named {options.group_column!r}.")
    return options.read(named[0])


def _members(labels: Column) -> dict[str, NDArray[np.bool_]]:
    """Each group's rows: in the order of an ordered categorical, else by number or by alphabet."""
    check_limit("groups", len(labels.distinct), f"Column {labels.name!r}", "Choose another with by= or --by.")
    codes = labels.distinct.tolist()
    if labels.labels is not None and not labels.ordered:
        codes.sort(key=lambda code: str(key(labels.answer(code))))
    names = [str(labels.answer(code)) for code in codes]
    if len(names) < 2:
        found = f"only the group {names[0]!r}" if names else "no group labels"
        raise DataError(f"Column {labels.name!r} has {found}. A comparison needs at least two groups.")
    return {name: labels.values == code for name, code in zip(names, codes, strict=True)}


def _check_labelled(audit: Audit, labels: Column, positions: NDArray[np.int64]) -> None:
    unlabelled = positions[np.isnan(labels.values[positions])] + 1
    if len(unlabelled):
        audit.problems.append(
            f"Column {labels.name!r} has no group label in {counted(len(unlabelled), 'row')} "
            f"(data row {listed(unlabelled.tolist(), 5)}). Label or delete them."
        )


def _group_table(audit: Audit, pooled: Table, name: str, member: NDArray[np.bool_], options: DataOptions) -> Table:
    table = pooled.take(member[pooled.positions])
    values, given = table.values, int(member.sum())
    if len(values) < FEWEST_ROWS:
        raise DataError(
            f"Group {name!r} of column {options.group_column!r} has only {counted(len(values), 'usable row')}, "
            f"and a group needs at least {FEWEST_ROWS}. Merge it with another, or delete its rows."
        )
    check_enough_clusters(table, f"The rows of group {name!r}")
    variables = []
    rare: list[notes.Remark] = []
    for variable, coded in zip(pooled.variables, values.T, strict=True):
        kind = options.type_of(variable.name)
        seen = coded[~np.isnan(coded)]
        with audit.collecting():
            if not (variable.discrete or is_fixed(kind)) and (not len(seen) or seen.min() == seen.max()):
                raise DataError(
                    f"Column {variable.name!r} is {'constant' if len(seen) else 'empty'} in group {name!r}. "
                    f"Leave it out with {to_exclude(variable.name)}."
                )
            variables.append(measure(variable, coded, kind, table.weights))
            rare += notes.category_remarks(variable, coded)
    own = [f"Group {name!r}: {note}" for note in notes.row_notes(values, given) + notes.gather(rare)]
    return replace(table, variables=tuple(variables), rows_given=given, notes=(*audit.notes, *own))
