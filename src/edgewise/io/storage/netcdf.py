"""Groups of named arrays and JSON attributes, to and from a netCDF-4 file. Nothing here knows what they mean."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

BYTES_AT_ONCE = 2**24  # so that saving does not hold a second copy of a large run. It affects only speed
CHECKSUM = "sha256"


class Array(NamedTuple):
    along: tuple[str, ...]
    parts: Sequence[np.ndarray]  # end to end along the first dimension
    about: str


@dataclass
class Group:
    facts: dict[str, Any] = field(default_factory=dict)  # anything that JSON can hold
    arrays: dict[str, Array] = field(default_factory=dict)

    def put(self, name: str, along: tuple[str, ...], values: Any, about: str) -> None:
        self.arrays[name] = Array(along, [np.asarray(values)], about)

    def __contains__(self, name: str) -> bool:
        return name in self.arrays or name in self.facts

    def __getitem__(self, name: str) -> Any:
        """Of a group that was read, in which each array is whole."""
        return self.arrays[name].parts[0] if name in self.arrays else self.facts[name]


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda number: number.item())  # NumPy's scalars


def from_json(text: str | bytes) -> Any:
    """With tuples for lists, as frozen records have."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return frozen(json.loads(text))


def write_group(file: Any, path: str, group: Group) -> None:
    """Into an `h5netcdf.File`."""
    target, facts = file.create_group(path), {name: to_json(fact).encode() for name, fact in group.facts.items()}
    arrays = {name: _storable(name, array) for name, array in group.arrays.items()}
    checksum = _checksum(facts, {name: array.parts for name, (array, _) in arrays.items()})
    target.attrs.update({name: np.bytes_(text) for name, text in (facts | {CHECKSUM: checksum}).items()})
    shapes = {name: (sum(map(len, array.parts)), *array.parts[0].shape[1:]) for name, (array, _) in arrays.items()}
    for name, (array, _) in arrays.items():
        for dimension, size in zip(array.along, shapes[name], strict=True):
            if dimension not in target.dimensions:
                target.dimensions[dimension] = size
    for name, (array, marks) in arrays.items():
        variable, start = target.create_variable(name, array.along, array.parts[0].dtype), 0
        if variable.shape != shapes[name]:
            raise ValueError(f"{name} has shape {shapes[name]}, and its dimensions have {variable.shape}")
        variable.attrs.update({key: np.bytes_(text.encode()) for key, text in marks.items()})
        for block in _blocks(array.parts):
            variable[start : start + len(block)] = block
            start += len(block)


def read_group(source: Any) -> Group:
    """From an `h5py.Group`."""
    facts = {name: bytes(source.attrs[name]) for name in source.attrs if not name.startswith("_")}
    variables = {name: own for name, own in source.items() if "long_name" in own.attrs}  # the rest are dimensions
    arrays = {name: own[...] for name, own in variables.items()}
    if facts.pop(CHECKSUM) != _checksum(facts, {name: [array] for name, array in arrays.items()}):
        raise ValueError("its checksum does not match")
    group = Group({name: from_json(text) for name, text in facts.items()})
    for name, array in arrays.items():
        if array.dtype.kind == "S":
            array = np.strings.decode(array.view(f"S{array.shape[1]}")[:, 0], "utf-8", "surrogatepass")
        group.put(name, (), array.view(bool) if "dtype" in variables[name].attrs else array, "")
    return group


def _storable(name: str, array: Array) -> tuple[Array, dict[str, str]]:
    """netCDF has no booleans, and its portable text is rows of characters. xarray reads both back by these marks."""
    kind, marks = array.parts[0].dtype.kind, {"long_name": array.about}
    if kind == "U":
        encoded = np.strings.encode(np.concatenate(array.parts), "utf-8", "surrogatepass")
        characters = encoded.view("S1").reshape(len(encoded), encoded.itemsize)
        return Array((*array.along, f"{name}_character"), [characters], ""), marks | {"_Encoding": "utf-8"}
    if kind == "b":
        return array._replace(parts=[part.view(np.int8) for part in array.parts]), marks | {"dtype": "bool"}
    return array, marks


def _blocks(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Small parts joined, since each write costs a millisecond."""
    waiting: list[np.ndarray] = []
    for part in (part for part in parts if part.size):
        if waiting and sum(own.nbytes for own in waiting) + part.nbytes > BYTES_AT_ONCE:
            yield waiting[0] if len(waiting) == 1 else np.concatenate(waiting)
            waiting = []
        waiting.append(part)
    if waiting:
        yield waiting[0] if len(waiting) == 1 else np.concatenate(waiting)


def _checksum(facts: Mapping[str, bytes], arrays: Mapping[str, Sequence[np.ndarray]]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(facts):
        digest.update(name.encode() + facts[name])
    for name, parts in sorted(arrays.items()):
        digest.update(f"{name}{parts[0].dtype.str}{(sum(map(len, parts)), *parts[0].shape[1:])}".encode())
        for part in parts:
            digest.update(part.ravel().data)
    return digest.hexdigest().encode()
