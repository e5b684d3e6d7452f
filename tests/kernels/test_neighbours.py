"""The compile cache, and what edgewise leaves as it was for the other packages of a process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest
from numba.core.codegen import CPUCodeLibrary, JITCodeLibrary
from running import continuous
from threadpoolctl import threadpool_info, threadpool_limits

import edgewise as ew
from edgewise.kernels import cache
from edgewise.kernels.jit import kernel
from edgewise.kernels.threads import one_blas_thread


def double(x):
    return 2 * x


def compiles(function=double):
    """Whether a new dispatcher, as in a new process, has to compile."""
    compiled = kernel(function)
    assert compiled(21) == 42
    return bool(compiled._whole.stats.cache_misses)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "cache")
    return tmp_path / "cache"


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[: len(code) // 2], lambda code: code[:99] + bytes(9) + code[108:]]
)
def test_a_damaged_file_is_compiled_again_and_mended(damage, folder):
    assert compiles() and not compiles()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert compiles() and not compiles()


def test_each_processor_has_its_own_code(folder, monkeypatch):
    assert compiles()
    with monkeypatch.context() as other_machine:
        other_machine.setattr(numba.config, "CPU_NAME", "another")
        assert compiles() and not compiles()
    assert not compiles() and len(list(folder.iterdir())) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file in the way")
    assert compiles() and compiles()


def test_the_compile_notice_needs_no_standard_error(tmp_path):
    code = "import numpy, sys, edgewise.kernels.vector as v; sys.stderr = None; print(v.total(numpy.ones(3)))"
    shown = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"EDGEWISE_CACHE": str(tmp_path)})
    assert shown.split() == [b"3.0"]


def test_other_packages_compile_as_if_edgewise_were_not_there():
    generated = eval("lambda x: x + 1", {})  # as SymPy makes them
    assert generated.__module__ is None
    theirs = numba.njit(generated)
    assert theirs(1) == 2 and type(theirs.overloads[theirs.signatures[0]].library) is JITCodeLibrary
    assert JITCodeLibrary._finalize_final_module is CPUCodeLibrary._finalize_final_module


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_limits_hold_until_the_last_ends():
    with threadpool_limits(2):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_concurrent_fits_leave_blas_threads_as_they_were():
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        list(pool.map(lambda seed: ew.fit(continuous(), draws=30, chains=2, seed=seed).nodes(), range(8)))
        assert blas_threads() == before
