"""The one JIT wrapper. All that it changes in Numba, it changes for edgewise's own kernels alone.

Numba would optimise each kernel and make its machine code, and do both again within every kernel that calls it. Here
a kernel that another calls is only translated, as a part. One that Python calls is optimised whole, with its own copy
of each part. That saves a third of the compile, and no result depends on which kernels were compiled or loaded before.
"""

import logging
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any, cast

import numba
from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from edgewise.kernels.cache import KernelCache, can_keep

OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},  # no `nnan` or `ninf`: those densities reject a move
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile without Numba's runtime: nothing is reference-counted, and code that allocates does not compile."""
    return cast(Function, _Kernel(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that is always inlined, so that the loops which call it can vectorise."""
    return cast(Function, _Kernel(function, forceinline=True))


def pasted[Function: Callable[..., Any]](function: Function) -> Function:
    """For other kernels alone. It is pasted into them before compiling, and so can return a row of an array."""
    return cast(Function, numba.njit(inline="always")(function))


class _Kernel:
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        options |= OPTIONS
        self._whole = numba.njit(pipeline_class=_WholeCompiler, **options)(function)
        self._whole._cache = KernelCache(function)
        options["no_cpython_wrapper"] = True
        self._part: Any = numba.njit(pipeline_class=_PartCompiler, **options)(function)
        self._numba_type_ = self._part._numba_type_  # which is what another kernel sees
        # Left alone, Numba compiles a part again for every constant that is passed to it.
        template = self._part.get_call_template
        self._part.get_call_template = lambda types, named: template(tuple(map(numba.types.unliteral, types)), named)

    def __call__(self, *arguments: Any) -> Any:
        return self._whole(*arguments)


class _Part(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """That is left to the whole."""

    def _finalize_final_module(self) -> None:
        """Set the code aside for its callers. Numba needs only a place for the function's environment."""
        self._finalized = True
        variables = self._get_module_for_linking().global_variables
        self._final_module = llvm.parse_assembly("\n".join(str(own) for own in variables if "NumbaEnv" in own.name))
        super()._finalize_final_module()


class _Whole(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Left alone, all kernels would share the copy of a part that was loaded first, with its last digits."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class _PartCompiler(Compiler):
    library: type[JITCodeLibrary] = _Part

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _announce_compiling()
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _WholeCompiler(_PartCompiler):
    library = _Whole


@cache
def _announce_compiling() -> None:
    """Say, once, why the first run is slow."""
    once = "This happens once" if can_keep() else "Set EDGEWISE_CACHE to a writable folder to do this only once"
    logging.getLogger("edgewise").warning("edgewise is compiling its kernels, which takes about a minute. %s.", once)
