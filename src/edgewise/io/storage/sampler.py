"""The sampler's state, as the group `sampler`: bytes that only the sampler which wrote them can use.

It can be thrown away. A chain without it warms up again from its last draw.
"""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from edgewise import __version__
from edgewise.io.storage.netcdf import Array, Group, to_json
from edgewise.kernels.cache import KERNELS_DIGEST
from edgewise.sampling.run.state import Run

# Any release, or any change to a kernel, may give the same arrays another meaning.
SAMPLER_VERSION = f"{__version__}+{KERNELS_DIGEST}"


def sampler_group(run: Run) -> Group | None:
    snapshots = [chain.snapshot for chain in run.chains]
    if not any(snapshots) and not run.warming:
        return None
    parts: list[np.ndarray] = []
    index = to_json(_pack({"snapshots": snapshots, "warming": run.warming}, parts))
    group = Group({"sampler_version": SAMPLER_VERSION})
    group.put("contents", ("contents_byte",), np.frombuffer(index.encode(), np.uint8), "JSON: what lies where in state")
    group.put("sizes", ("array",), [len(part) for part in parts], "of each array in state")
    group.arrays["state"] = Array(("state_byte",), parts, "the chains' arrays, end to end")
    return group


def with_sampler_state(run: Run, group: Group) -> Run:
    if group["sampler_version"] != SAMPLER_VERSION:
        return run
    state = _unpack(json.loads(group["contents"].tobytes()), np.split(group["state"], np.cumsum(group["sizes"])))
    chains = (replace(chain, snapshot=own) for chain, own in zip(run.chains, state["snapshots"], strict=True))
    return replace(run, chains=tuple(chains), warming=state["warming"])


def _pack(value: Any, parts: list[np.ndarray]) -> Any:
    match value:
        case np.ndarray():
            parts.append(value.ravel().view(np.uint8))
            return {"array": len(parts) - 1, "dtype": value.dtype.str, "shape": value.shape}
        case dict():
            return {"dict": {key: _pack(item, parts) for key, item in value.items()}}
        case tuple():
            return {"tuple": [_pack(item, parts) for item in value]}
        case list():
            return [_pack(item, parts) for item in value]
    return value


def _unpack(packed: Any, parts: list[np.ndarray]) -> Any:
    match packed:
        case {"array": number, "dtype": dtype, "shape": shape}:
            return np.frombuffer(parts[number], dtype, math.prod(shape)).reshape(shape)
        case {"dict": items}:
            return {key: _unpack(item, parts) for key, item in items.items()}
        case {"tuple": items}:
            return tuple(_unpack(item, parts) for item in items)
        case list():
            return [_unpack(item, parts) for item in packed]
    return packed
