"""A run as JSON and a few flat arrays, and back. Only the records listed here can be built from a file."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.table import Table, Variable
from edgewise.model.priors import stated as priors
from edgewise.model.spec import Spec
from edgewise.sampling.normaliser.full_likelihood import Checks
from edgewise.sampling.run.draws import Draws, Evidence
from edgewise.sampling.run.state import ChainResult, Run, Settings

RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Run, Settings, ChainResult, Draws, Evidence, Checks, Spec, Table, Variable, *vars(priors).values())
    if isinstance(kind, type) and is_dataclass(kind)
}


class Packer:
    """Turns values into JSON. The arrays of one field, such as every chain's draws, go end to end in one pool."""

    def __init__(self) -> None:
        self.pools: defaultdict[str, list[np.ndarray]] = defaultdict(list)
        self.sizes: defaultdict[str, int] = defaultdict(int)

    def pack(self, value: Any, field: str = "") -> Any:
        if isinstance(value, np.ndarray):
            return self._pool(value, field)
        if is_dataclass(value):
            kind = type(value).__name__
            own = {f.name: self.pack(getattr(value, f.name), f"{kind}_{f.name}") for f in fields(value)}
            return {"record": kind, "fields": own}
        if isinstance(value, dict):
            return {"dict": {key: self.pack(item, field) for key, item in value.items()}}
        if isinstance(value, tuple | list):
            items = [self.pack(item, field) for item in value]
            return items if isinstance(value, tuple) else {"list": items}
        if isinstance(value, pd.DataFrame):
            return {"square": self.pack(value.to_numpy(), field), "names": list(value.columns)}
        if isinstance(value, bool | np.bool_):
            return bool(value)
        return int(value) if isinstance(value, Integral) else float(value) if isinstance(value, Real) else value

    def _pool(self, array: np.ndarray, field: str) -> dict[str, Any]:
        pool = f"{field}_{array.dtype.name}".lower()
        place = {"pool": pool, "start": self.sizes[pool], "shape": array.shape, "dtype": array.dtype.name}
        if array.size:
            self.pools[pool].append(array.ravel().view(np.uint8) if array.dtype == bool else array.ravel())
            self.sizes[pool] += array.size
        return place


def unpack(packed: Any, pools: Mapping[str, np.ndarray]) -> Any:
    match packed:
        case list():
            return tuple(unpack(item, pools) for item in packed)
        case {"pool": pool, "start": start, "shape": shape, "dtype": dtype}:
            size = math.prod(shape)
            return (pools[pool][start : start + size].view(dtype) if size else np.zeros(0, dtype)).reshape(shape)
        case {"record": kind, "fields": saved}:
            # A field that has since been dropped is skipped, and one that has been added takes its default.
            kept = [f.name for f in fields(RECORDS[kind]) if f.name in saved]
            return RECORDS[kind](**{name: unpack(saved[name], pools) for name in kept})
        case {"dict": items}:
            return {key: unpack(item, pools) for key, item in items.items()}
        case {"list": items}:
            return list(unpack(items, pools))
        case {"square": values, "names": names}:
            return pd.DataFrame(unpack(values, pools), names, names)
    return packed
