"""Compiled code on disk: one file for each kernel, signature and processor.

Numba's own cache notices changes only to a function's own file, fails on a cut file, and keeps an index that two
machines with one home folder can fill with each other's code. Here a file's name says all that went into it, and its
content carries a checksum. So writers need no lock, and whatever cannot be read is compiled again.
"""

import hashlib
import os
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

KERNEL_SOURCE = re.compile(rb"@kernel|@inline|@pasted|@intrinsic|Struct|import numba")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def _source_digest(path: Path) -> str:
    source = path.read_bytes()
    return hashlib.sha256(source).hexdigest() if KERNEL_SOURCE.search(source) else ""


# Of all kernel sources, since a kernel holds copies of those that it calls.
KERNELS_DIGEST = _digest(*filter(None, map(_source_digest, sorted(Path(__file__).parents[1].rglob("*.py")))))
FOLDER = Path(os.environ.get("EDGEWISE_CACHE") or platformdirs.user_cache_dir("edgewise")) / _digest(
    KERNELS_DIGEST, version("edgewise"), numba.__version__, llvmlite.__version__, sys.implementation.cache_tag
)


def can_keep() -> bool:
    with suppress(OSError):
        FOLDER.mkdir(parents=True, exist_ok=True)
    return os.access(FOLDER, os.W_OK)


class KernelCache(NullCache):
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        try:
            saved = zlib.decompress(self._path(signature, context).read_bytes())
        except OSError, zlib.error:
            return None
        return CompileResult._rebuild(context, *pickle.loads(saved))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        saved = zlib.compress(numba.core.serialize.dumps(compiled._reduce()), level=1)
        with suppress(OSError):  # a full or read-only disk costs only the next compile
            FOLDER.mkdir(parents=True, exist_ok=True)
            self._path(signature, compiled.target_context).write_bytes(saved)

    def _path(self, signature: Any, context: Any) -> Path:
        function, config = self.function, vars(numba.config)
        place = (
            function.__module__,
            function.__code__.co_firstlineno,
            _source_digest(Path(function.__code__.co_filename)),
        )
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        processor, switches = context.codegen().magic_tuple(), (int(config["OPT"]), config["BOUNDSCHECK"])
        return FOLDER / f"{function.__name__}-{_digest(place, enclosed, signature, processor, switches)}"
