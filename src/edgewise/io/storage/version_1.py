"""Reading format version 1, which was JSON of that release's records, with their arrays end to end in a few pools.

All that the release meant by a file is spelled out here, so that no later default can change it. Its sampler's state
is not read.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.table import Table
from edgewise.data.variable import Variable
from edgewise.io.storage.model import prior_class
from edgewise.model.priors.stated import Bernoulli, Priors
from edgewise.model.spec import Scales, Spec
from edgewise.sampling.normaliser.checks import Checks
from edgewise.sampling.run.draws import Draws, Evidence
from edgewise.sampling.run.record import STATISTICS
from edgewise.sampling.run.state import ChainResult, Run, Settings

ITS_STATISTICS = ("lp", "edge_probability", "acceptance_rate", "diverging", "tree_depth", "energy", "effective_states")


def read_version_1(file: Any) -> tuple[Run, dict[str, np.ndarray]]:
    """From an `h5py.File`."""
    pools = {name: file[name][:] for name in sorted(file) if not name.endswith("_index")}
    digest = hashlib.sha256()
    for name, pool in pools.items():
        digest.update(name.encode())
        digest.update(pool.data)
    if file.attrs["sha256"] != digest.hexdigest().encode():
        raise ValueError("its checksum does not match")
    manifest = json.loads(pools["manifest"].tobytes())
    run, derived = _unpack(manifest["run"], pools), _unpack(manifest["derived"], pools)
    if derived:  # these were by column
        derived["conditional_sds"] = derived["conditional_sds"][..., run.spec.layout.order]
    return run, derived


def is_from_version_1(run: Run) -> bool:
    return not run.spec.bounds_factors  # as every later fit does


def as_version_1_planned(planned: Run, saved: Run) -> Run:
    """What the same call meant to that release, as far as a checkpoint is told apart from another."""
    spec = planned.spec
    tables = tuple(replace(t, variables=tuple(replace(v, ranked=False) for v in t.variables)) for t in spec.tables)
    edges = _default_edges(tables[0]) if spec.least_inclusion else spec.priors.edges  # only today's default sets it
    spec = replace(spec, tables=tables, priors=replace(spec.priors, edges=edges, spread="marginal"))
    return replace(planned, spec=spec, settings=replace(planned.settings, warmup=saved.settings.warmup))


def _default_edges(table: Table) -> Bernoulli:
    size = len(table.variables)
    few_rows = size > 10 and table.rows <= 1.5 * size
    return Bernoulli(float(f"{max(table.rows / 8, 1) / (size - 1):.2g}") if few_rows else 0.5)


def _unpack(packed: Any, pools: Mapping[str, np.ndarray]) -> Any:
    match packed:
        case list():
            return tuple(_unpack(item, pools) for item in packed)
        case {"pool": pool, "start": start, "shape": shape, "dtype": dtype}:
            size = math.prod(shape)
            return (pools[pool][start : start + size].view(dtype) if size else np.zeros(0, dtype)).reshape(shape)
        case {"record": kind, "fields": saved}:
            build = RECORDS.get(kind) or prior_class(kind)
            return build(**{name: _unpack(value, pools) for name, value in saved.items()})
        case {"dict": items}:
            return {key: _unpack(item, pools) for key, item in items.items()}
        case {"list": items}:
            return list(_unpack(items, pools))
        case {"square": values, "names": names}:
            return pd.DataFrame(_unpack(values, pools), names, names)
    return packed


def _variable(**own: Any) -> Variable:
    return Variable(**own, ranked=False, margin=None, role="node")


def _priors(**own: Any) -> Priors:
    return Priors(**own, spread="marginal")


def _spec(tables: tuple[Table, ...], standardize: bool, **own: Any) -> Spec:
    scales = _scales(tables) if standardize else None
    return Spec(
        tables=tables, standardize=standardize, fitted_scales=scales, dispersions=(), bounds_factors=False, **own
    )


def _scales(tables: tuple[Table, ...]) -> Scales:
    """A discrete variable whose SD, pooled over the groups, was above one step narrowed its slabs by that."""
    variances = [[variable.scale**2 for variable in table.variables if variable.discrete] for table in tables]
    pooled = np.average(variances, axis=0, weights=[max(table.rows - 1, 1) for table in tables])
    slab = np.ones(len(tables[0].variables))
    slab[: len(pooled)] = 1 / np.sqrt(np.maximum(pooled, 1))
    return Scales(slab=slab, thresholds=np.ones(len(pooled)))


def _draws(values: np.ndarray, statistics: np.ndarray, **own: Any) -> Draws:
    by_name = pd.DataFrame(statistics, columns=ITS_STATISTICS).reindex(columns=STATISTICS)
    return Draws(values=values.ravel(), statistics=by_name.to_numpy(), **own)


def _checks(distortion: float, shift: float, **own: Any) -> Checks:
    """Its normalisers were corrected once, so their shift lasts."""
    return Checks(distortion=distortion, shift=shift, lasting=math.hypot(shift, distortion / 6), **own)


def _chain(snapshot: Any, **own: Any) -> ChainResult:
    return ChainResult(snapshot=None, **own)


RECORDS: dict[str, Any] = {
    "Run": Run,
    "Settings": Settings,
    "Spec": _spec,
    "Priors": _priors,
    "Table": Table,
    "Variable": _variable,
    "ChainResult": _chain,
    "Draws": _draws,
    "Evidence": Evidence,
    "Checks": _checks,
}
