"""What defines a posterior, as the groups `model` and `table_N`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.table import Table
from edgewise.data.variable import Margin, Variable
from edgewise.io import schema
from edgewise.io.schema import Stored
from edgewise.io.storage.netcdf import Array, Group, from_json, to_json
from edgewise.model.priors import stated
from edgewise.model.spec import Scales, Spec

BY_PAIR = "edge_probabilities"  # in place of a Bernoulli prior's data frame, whose checked numbers are that array


def put_fields(group: Group, record: Any, stored: Iterable[Stored]) -> None:
    for own in stored:
        value = getattr(record, own.field)
        if not own.along:
            group.facts[own.name] = value
        elif value is not None:
            group.put(own.name, own.along, value, own.about)


def get_fields(group: Group, stored: Iterable[Stored]) -> dict[str, Any]:
    return {own.field: group[own.name] for own in stored if own.name in group}


def spec_groups(spec: Spec) -> dict[str, Group]:
    model = Group({"priors": describe_prior(spec.priors), "differences": describe_prior(spec.differences)})
    put_fields(model, spec, schema.SPEC)
    label_squares(model, spec.tables[0].names)
    if spec.fitted_scales is not None:
        put_fields(model, spec.fitted_scales, schema.SCALES)
        scores = np.array(spec.tables[0].names)[spec.score_columns]
        model.put("score", ("score",), scores, "the variable behind each score, in the model's order")
    return {"model": model} | {f"table_{index}": _table_group(table) for index, table in enumerate(spec.tables)}


def read_spec(groups: Mapping[str, Group]) -> Spec:
    model = groups["model"]
    tables = tuple(_read_table(groups[f"table_{index}"]) for index in range(len(model["groups"]) or 1))
    own, scales, names = get_fields(model, schema.SPEC), get_fields(model, schema.SCALES), tables[0].names
    by_pair = pd.DataFrame(own[BY_PAIR], names, names) if BY_PAIR in own else None
    priors = {name: _build(model[name], by_pair) for name in ("priors", "differences")}
    return Spec(tables=tables, fitted_scales=Scales(**scales) if scales else None, **priors, **own)


def label_squares(group: Group, names: Sequence[str]) -> None:
    if any("source" in array.along for array in group.arrays.values()):
        for end in ("source", "target"):
            group.put(end, (end,), names, "a variable")


def describe_prior(prior: Any) -> Any:
    """As the call that states it: a public class and its arguments."""
    if not is_dataclass(prior):
        return BY_PAIR if hasattr(prior, "columns") else prior
    return {type(prior).__name__: {own.name: describe_prior(getattr(prior, own.name)) for own in fields(prior)}}


def _build(described: Any, by_pair: pd.DataFrame | None) -> Any:
    if not isinstance(described, dict):
        return by_pair if described == BY_PAIR else described
    ((name, arguments),) = described.items()
    return prior_class(name)(**{key: _build(value, by_pair) for key, value in arguments.items()})


def prior_class(name: str) -> Any:
    """Nothing but a prior can be built from a file."""
    kind = getattr(stated, name)
    if not (is_dataclass(kind) and kind.__module__ == stated.__name__):
        raise ValueError(f"{name!r} is not a prior")
    return kind


def _table_group(table: Table) -> Group:
    group = Group()
    put_fields(group, table, schema.TABLE)
    label_squares(group, table.names)
    for own in schema.VARIABLE:
        values = [getattr(variable, own.field) for variable in table.variables]
        group.put(own.name, ("variable",), list(map(to_json, values)) if _is_json(own) else values, own.about)
    margins = [variable.margin for variable in table.variables]
    for own in schema.MARGIN if any(margins) else ():
        parts = [getattr(margin, own.field) for margin in margins if margin]
        group.arrays[own.name] = Array((f"{own.name}_index",), parts, own.about)
        counts = [len(getattr(margin, own.field)) if margin else 0 for margin in margins]
        group.put(f"{own.name}_count", ("variable",), counts, f"each variable's share of {own.name}")
    return group


def _read_table(group: Group) -> Table:
    columns = {
        own.field: list(map(from_json, group[own.name].tolist())) if _is_json(own) else group[own.name].tolist()
        for own in schema.VARIABLE
        if own.name in group
    }
    margins = {
        own.field: np.split(group[own.name], np.cumsum(group[f"{own.name}_count"])[:-1])
        for own in schema.MARGIN
        if own.name in group
    }
    if margins:
        columns["margin"] = [Margin(**own) if len(own["values"]) else None for own in _rows(margins)]
    return Table(variables=tuple(Variable(**own) for own in _rows(columns)), **get_fields(group, schema.TABLE))


def _is_json(own: Stored) -> bool:
    return isinstance(getattr(Variable, own.field, None), tuple)  # as its default is


def _rows(columns: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
