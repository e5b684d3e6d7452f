"""The one JIT wrapper. All that it changes in Numba, it changes for edgewise's own kernels alone."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from edgewise.kernels.cache import KernelCache, can_keep

Function = TypeVar("Function", bound=Callable[..., Any])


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


def _compile(function: Function, **options: Any) -> Function:
    # No `nnan` or `ninf`: a move is rejected by its NaN or infinite density.
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    compiled = numba.njit(fastmath=fastmath, pipeline_class=_KernelCompiler, **options)(function)
    compiled._cache = KernelCache(function)
    # Left alone, Numba compiles a kernel again for every constant that another kernel passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template(tuple(map(numba.types.unliteral, types)), named)
    return compiled


class _KernelCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _announce_compiling()
        self.state.library = _SelfContainedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _SelfContainedLibrary(JITCodeLibrary):
    """The machine code of a kernel that calls its own copies of the kernels below it.

    Each copy is optimised anew, so copies can differ in their last digits. Left alone, all callers share the one
    that was loaded first, and a seed gives other draws in the process that compiles than in those after it.
    """

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # set aside now, for the kernels above this one
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


@cache
def _announce_compiling() -> None:
    """Say, once, why the first run is slow."""
    once = "This happens once" if can_keep() else "Set EDGEWISE_CACHE to a writable folder to do this only once"
    logging.getLogger("edgewise").warning("edgewise is compiling its kernels, which takes up to a minute. %s.", once)
