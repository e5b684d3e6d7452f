"""A run in one netCDF file. docs/saving.md describes the format, and `io/schema.py` names what it holds."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgewise import __version__
from edgewise.errors import DataError
from edgewise.io import schema
from edgewise.io.files import LateFailingFile, replacing, writable
from edgewise.io.storage.draws import chain_groups, estimate_group, read_chains
from edgewise.io.storage.model import get_fields, put_fields, read_spec, spec_groups
from edgewise.io.storage.netcdf import Group, from_json, read_group, to_json, write_group
from edgewise.io.storage.sampler import sampler_group, with_sampler_state
from edgewise.io.storage.version_1 import read_version_1
from edgewise.io.storage.withholding import without_data
from edgewise.sampling.run.state import Run, Settings

FORMAT, FORMAT_VERSION = "edgewise", 2
Derived = dict[str, np.ndarray]  # what needs the data or further sampling to work out


def save_run(
    run: Run,
    derived: Derived,
    path: str | os.PathLike[str],
    *,
    data: bool,
    overwrite: bool,
    pairs: pd.DataFrame | None = None,
) -> None:
    """`pairs` is the run's table of edges or of differences."""
    import h5netcdf

    target, run = writable(path, overwrite=overwrite), run if data else without_data(run)
    groups = {"settings": _settings_group(run), **spec_groups(run.spec), "derived": _derived_group(derived)}
    groups |= chain_groups(run) if run.chains else {}
    extras = {"estimates": None if pairs is None else estimate_group(pairs), "sampler": sampler_group(run)}

    # HDF5 cannot recover from a failed write, so it must not hear of one.
    with replacing(target) as partial, LateFailingFile(partial, "w+") as stream, h5netcdf.File(stream, "w") as file:
        file.attrs.update(
            format=np.bytes_(FORMAT),
            format_version=FORMAT_VERSION,
            complete=int(run.complete),
            holds_data=int(any(len(table.values) or table.correlation is not None for table in run.spec.tables)),
            versions=np.bytes_(to_json(run.versions)),
            result_groups=np.bytes_(to_json(list(groups))),
        )
        for name, group in (groups | extras).items():
            if group is not None:
                write_group(file, name, group)


def load_run(path: str | os.PathLike[str]) -> tuple[Run, Derived]:
    """A checkpoint from before the first draw gives a run with no chains."""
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
            return read_version_1(file) if found == 1 else _read(file)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise DataError(f"Cannot read {str(source)!r}: {error.strerror}.") from error
    except DataError, MemoryError:
        raise
    except Exception as error:  # HDF5 raises many kinds, depending on where the damage lies
        raise DataError(f"{str(source)!r} is damaged, or is not a fit that edgewise saved: {error}.") from error


def _read(file: Any) -> tuple[Run, Derived]:
    groups = {name: read_group(file[name]) for name in from_json(file.attrs["result_groups"])}
    run = Run(
        spec=read_spec(groups),
        settings=Settings(**get_fields(groups["settings"], schema.SETTINGS)),
        chains=read_chains(groups),
        versions=from_json(file.attrs["versions"]),
        **get_fields(groups["settings"], schema.RUN),
    )
    with suppress(Exception):  # state that is missing or damaged costs a warm-up, and no result
        run = with_sampler_state(run, read_group(file["sampler"]))
    return run, {name: groups["derived"][name] for name in groups["derived"].arrays}


def _settings_group(run: Run) -> Group:
    group = Group()
    put_fields(group, run.settings, schema.SETTINGS)
    put_fields(group, run, schema.RUN)
    return group


def _derived_group(derived: Derived) -> Group:
    group = Group()
    for name, array in derived.items():
        group.put(name, tuple(f"{name}_{axis}" for axis in range(array.ndim)), array, "kept since it needs the data")
    return group
