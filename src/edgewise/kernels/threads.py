"""The one place that limits BLAS threads. The limit is the whole process's, so concurrent users must share it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import LibController, ThreadpoolController

_lock = threading.Lock()
_holders = 0
_threads_before: dict[str, tuple[LibController, int]] = {}  # by the library's path


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """More would oversubscribe the cores, slow small products tenfold on a busy machine, and change last digits.

    Blocks may overlap in any order, on any threads. The last one to end puts back what the first one found.
    """
    global _holders
    with _lock:
        for library in _blas_libraries(len(sys.modules)):
            _threads_before.setdefault(library.filepath, (library, library.num_threads))
            library.set_num_threads(1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            while _threads_before and not _holders:
                library, threads = _threads_before.popitem()[1]
                library.set_num_threads(threads)


@lru_cache(maxsize=1)
def _blas_libraries(modules: int) -> list[LibController]:
    """Looked up again after any import, which may have loaded another BLAS."""
    return ThreadpoolController().select(user_api="blas").lib_controllers
