"""The one JIT wrapper, and where compiled code is kept."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event
from numba.core.codegen import JITCodeLibrary

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> Path | None:
    """A folder named after all kernel sources, since Numba notices changes only to a function's own file."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    key = hashlib.sha256(
        b"".join(source for source in sources if re.search(rb"@kernel|@inline|@merged|@intrinsic|Struct", source))
    )
    folder = Path(os.environ.get("EDGEWISE_CACHE") or platformdirs.user_cache_dir("edgewise")) / key.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


CACHE = _cache_folder()


def _compile(function: Function, **options: Any) -> Function:
    # No `nnan` or `ninf`: a move is rejected by its NaN or infinite density.
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    jit = numba.njit(cache=CACHE is not None, fastmath=fastmath, **options)
    # Numba reads its cache folder when it decorates, so other packages keep theirs.
    config: Any = numba.config
    theirs, config.CACHE_DIR = config.CACHE_DIR, str(CACHE)
    try:
        compiled = jit(function)
    finally:
        config.CACHE_DIR = theirs
    # Left alone, Numba compiles a kernel again for every constant that another kernel passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template(tuple(map(numba.types.unliteral, types)), named)
    return compiled


def kernel(function: Function) -> Function:
    """Compile without Numba's runtime: nothing is reference-counted, and code that allocates does not compile."""
    return _compile(function)


def inline(function: Function) -> Function:
    """A kernel that is always inlined, so that the loops which call it can vectorise."""
    return _compile(function, forceinline=True)


def merged(function: Function) -> Function:
    """A kernel that is pasted into its caller before compiling.

    Numba optimises everything that a kernel calls anew for that kernel, so each level above the density would
    add seconds to the compile.
    """
    return _compile(function, inline="always")


def _keep_own_copies(library: Any, finalize: Callable[[Any], None] = JITCodeLibrary._finalize_final_module) -> None:
    """Make a kernel call its own copies of the kernels below it. Other packages' code is left as it is.

    Each copy is optimised anew, so copies can differ in their last digits. Left alone, all callers share the one
    that was loaded first, and a seed gives other draws in the process that compiles than in those after it.
    """
    functions = list(library._final_module.functions)
    if any(function.name.startswith("_ZN8edgewise") for function in functions):
        library._finalized = True
        library._get_module_for_linking()  # set aside now, for the kernels above this one
        for function in functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
    finalize(library)


JITCodeLibrary._finalize_final_module = _keep_own_copies  # type: ignore[method-assign]


class _CompileNotice(event.Listener):
    """Says, once, why the first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("edgewise."):
            self.said = True
            once = "This happens once" if CACHE else "Set EDGEWISE_CACHE to a writable folder to do this only once"
            print(f"edgewise is compiling its kernels, which takes up to a minute. {once}.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
