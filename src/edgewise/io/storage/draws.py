"""What the chains found, as the groups `draws`, `tallies` and `estimates`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from edgewise.io import schema
from edgewise.io.schema import Stored
from edgewise.io.storage.model import label_squares
from edgewise.io.storage.netcdf import Array, Group
from edgewise.model.layout import DIAGONAL, MEAN, SHARED, THRESHOLD
from edgewise.model.spec import Spec
from edgewise.sampling.normaliser.checks import Checks
from edgewise.sampling.run.draws import Draws, Evidence
from edgewise.sampling.run.record import STATISTICS
from edgewise.sampling.run.state import ChainResult, Run

KINDS = {THRESHOLD: "threshold", MEAN: "mean", DIAGONAL: "precision", SHARED: "shared weight"}


def chain_groups(run: Run) -> dict[str, Group]:
    draws, tallies, spec, chains = Group(), Group(), run.spec, run.chains
    for name, count in (("chain", len(chains)), ("draw", run.draws)):
        draws.put(name, (name,), np.arange(count), f"the {name}'s number")
    draws.put("parameter", ("parameter",), _parameter_names(spec), "what each parameter is")
    for name, ends in zip(("pair_source", "pair_target"), np.triu_indices(len(spec.variables), 1), strict=True):
        draws.put(name, ("pair",), spec.layout.order[ends].astype(np.int16), "the number of a pair's variable, from 0")
    _put_by_chain(draws, [chain.draws for chain in chains], schema.DRAWS)
    for name in STATISTICS:
        draws.put(name, ("chain", "draw"), [chain.draws.statistic(name) for chain in chains], "a sampler's statistic")
    _put_by_chain(tallies, chains, schema.TALLIES)
    _put_by_chain(tallies, [chain.evidence for chain in chains], schema.EVIDENCE)
    if chains[0].checks:
        _put_by_chain(tallies, [chain.checks for chain in chains], schema.CHECKS)
    return {"draws": draws, "tallies": tallies}


def read_chains(groups: Mapping[str, Group]) -> tuple[ChainResult, ...]:
    """With no sampler state."""
    if "draws" not in groups:
        return ()
    draws, tallies, chains = groups["draws"], groups["tallies"], []
    for index in draws["chain"]:
        unknown = np.full(len(draws["draw"]), np.nan)
        statistics = np.column_stack([draws[name][index] if name in draws else unknown for name in STATISTICS])
        evidence, checks = (_get_of_chain(tallies, index, own) for own in (schema.EVIDENCE, schema.CHECKS))
        evidence["batches"] = list(evidence["batches"])
        chains.append(
            ChainResult(
                draws=Draws(statistics=statistics, **_get_of_chain(draws, index, schema.DRAWS)),
                evidence=Evidence(**evidence),
                checks=Checks(**checks) if checks else None,
                snapshot=None,
                **_get_of_chain(tallies, index, schema.TALLIES),
            )
        )
    return tuple(chains)


def estimate_group(pairs: pd.DataFrame) -> Group:
    """From `edges()` or `differences()`. It is for other programs: edgewise works these out again from the draws."""
    group, (ends, names) = Group(), pd.factorize(pd.concat([pairs["source"], pairs["target"]]))
    source, target = ends.reshape(2, -1)
    layer, contrasts = pd.factorize(pairs["contrast"]) if "contrast" in pairs else (0, [])
    if len(contrasts):
        group.put("contrast", ("contrast",), list(contrasts), "which group is taken from which")
    for column in schema.ESTIMATES:
        squares = np.full((len(contrasts) or 1, len(names), len(names)), np.nan, np.float32)
        squares[layer, source, target] = squares[layer, target, source] = pairs[column]
        along, values = (("contrast",), squares) if len(contrasts) else ((), squares[0])
        group.put(column, (*along, "source", "target"), values, "as in the table of pairs")
    label_squares(group, list(names))
    return group


def _put_by_chain(group: Group, records: Sequence[Any], stored: Iterable[Stored]) -> None:
    for own in stored:
        values = [getattr(record, own.field) for record in records]
        if _is_end_to_end(own):
            group.arrays[own.name] = Array(own.along, values, own.about)
            group.put(f"{own.name}_count", ("chain",), list(map(len, values)), f"each chain's share of {own.name}")
        else:
            parts = [np.asarray(value)[None] for value in values]
            along = ("chain", *own.along)[: parts[0].ndim]  # an empty list has no inner dimension
            group.arrays[own.name] = Array(along, parts, own.about)


def _get_of_chain(group: Group, index: int, stored: Iterable[Stored]) -> dict[str, Any]:
    found = {}
    for own in (own for own in stored if own.name in group):
        if _is_end_to_end(own):
            found[own.field] = np.split(group[own.name], np.cumsum(group[f"{own.name}_count"]))[index]
        else:
            found[own.field] = group[own.name][index] if own.along else group[own.name][index].item()
    return found


def _is_end_to_end(own: Stored) -> bool:
    return bool(own.along) and own.along[0] in schema.END_TO_END


def _parameter_names(spec: Spec) -> list[str]:
    """Such as "threshold educ [2]". The number counts those that would otherwise be named alike."""
    layout, names = spec.layout, [spec.variables[column].name for column in spec.score_columns]
    labels = pd.Series(
        f"{KINDS[kind]} {names[s]}"
        + (f" – {names[t]}" if kind == SHARED else f" in {spec.groups[group]}" if spec.groups else "")
        for kind, s, t, group in zip(
            layout.kind[: layout.first_gated], layout.first, layout.second, layout.part, strict=False
        )
    )
    numbers = labels.groupby(labels).cumcount() + 1
    return labels.mask(labels.duplicated(keep=False), labels + " [" + numbers.astype(str) + "]").tolist()
