"""A run in one netCDF file. docs/saving.md describes the format."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from edgewise import __version__
from edgewise.errors import DataError
from edgewise.io.files import LateFailingFile, replacing, writable
from edgewise.io.storage_manifest import Packer, unpack
from edgewise.model.priors.stated import Bernoulli
from edgewise.model.spec import Spec
from edgewise.sampling.run.state import Run

FORMAT, FORMAT_VERSION = "edgewise", 1
VALUES_AT_ONCE = 2**21  # so that saving does not hold a second copy of a large run
Derived = dict[str, np.ndarray]


def save_run(run: Run, derived: Derived, path: str | os.PathLike[str], *, data: bool, overwrite: bool) -> None:
    import h5netcdf

    target, packer = writable(path, overwrite=overwrite), Packer()
    run = replace(run, spec=plain_spec(run.spec))
    run = run if data else _without_data(run)
    manifest = json.dumps({"run": packer.pack(run), "derived": packer.pack(derived, "derived")})
    pools = {"manifest": [np.frombuffer(manifest.encode(), np.uint8)], **packer.pools}

    # HDF5 cannot recover from a failed write, so it must not hear of one.
    with replacing(target) as partial, LateFailingFile(partial, "w+") as stream, h5netcdf.File(stream, "w") as file:
        file.attrs.update(
            format=np.bytes_(FORMAT),
            format_version=FORMAT_VERSION,
            complete=int(run.complete),
            holds_data=int(any(len(table.values) or table.correlation is not None for table in run.spec.tables)),
            versions=np.bytes_(json.dumps(run.versions)),
            sha256=np.bytes_(_digest(pools)),
        )
        for name, parts in pools.items():
            ends = np.cumsum([0, *map(len, parts)])
            file.dimensions[f"{name}_index"] = ends[-1]
            variable = file.create_variable(name, (f"{name}_index",), parts[0].dtype)
            _, firsts = np.unique(ends[:-1] // VALUES_AT_ONCE, return_index=True)
            for first, stop in pairwise([*firsts, len(parts)]):
                variable[ends[first] : ends[stop]] = np.concatenate(parts[first:stop])


def load_run(path: str | os.PathLike[str]) -> tuple[Run, Derived]:
    import h5py

    source = Path(path).expanduser()
    try:
        with source.open("rb") as stream, h5py.File(stream) as file:
            if file.attrs.get("format") != FORMAT.encode():
                raise DataError(f"{str(source)!r} is not a fit that edgewise saved.")
            if (found := np.asarray(file.attrs["format_version"]).item()) > FORMAT_VERSION:
                raise DataError(
                    f"{str(source)!r} has format version {found}, and edgewise {__version__} reads up to "
                    f"{FORMAT_VERSION}. Upgrade edgewise to open it."
                )
            pools = {name: file[name][:] for name in file if not name.endswith("_index")}
            if file.attrs["sha256"] != _digest({name: [pool] for name, pool in pools.items()}).encode():
                raise ValueError("its checksum does not match")
        manifest = json.loads(pools["manifest"].tobytes())
        return unpack(manifest["run"], pools), unpack(manifest["derived"], pools)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise DataError(f"Cannot read {str(source)!r}: {error.strerror}.") from error
    except (DataError, MemoryError):
        raise
    except Exception as error:  # HDF5 raises many kinds, depending on where the damage lies
        raise DataError(f"{str(source)!r} is damaged, or is not a fit that edgewise saved: {error}.") from error


def plain_spec(spec: Spec) -> Spec:
    """As it is saved: the user's frame of edge probabilities gives way to the checked numbers that were used."""
    if not hasattr(getattr(spec.priors.edges, "probability", None), "columns"):
        return spec
    used = pd.DataFrame(spec.edge_probabilities, spec.tables[0].names, spec.tables[0].names)
    return replace(spec, priors=replace(spec.priors, edges=Bernoulli(used)))


def _without_data(run: Run) -> Run:
    tables = [replace(t, values=t.values[:0], positions=t.positions[:0], correlation=None) for t in run.spec.tables]
    chains = [replace(chain, snapshot=None) for chain in run.chains]
    return replace(run, spec=replace(run.spec, tables=tuple(tables)), chains=tuple(chains))


def _digest(pools: Mapping[str, Iterable[np.ndarray]]) -> str:
    digest = hashlib.sha256()
    for name in sorted(pools):
        digest.update(name.encode())
        for part in pools[name]:
            digest.update(part.data)
    return digest.hexdigest()
