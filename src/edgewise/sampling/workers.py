"""Where chains run: through joblib, on threads unless the user has configured another backend."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


class Stopped(Exception):
    pass


class Stop:
    """A request to stop, which threads see at once. A copy in another process never does."""

    requested = False

    def watch(self) -> None:
        if self.requested:
            raise Stopped


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _on_one_blas_thread(task: Callable[..., Result], *arguments: Any) -> Result:
    _thread_pools().limit(limits=1, user_api="blas")  # a worker process keeps it; `Workers.map` lifts it here
    return task(*arguments)


class Workers:
    def __init__(self, jobs: int | None, tasks: int) -> None:
        self.local = getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)
        self.jobs = jobs or (min(tasks, joblib.cpu_count()) if self.local else max(tasks, 2))
        self.turns = math.ceil(tasks / self.jobs)

    def map(self, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> list[Result]:
        """BLAS gets one thread a task: more would oversubscribe the cores, and could change the last digits."""
        with _thread_pools().limit(limits=1, user_api="blas"):
            parallel = joblib.Parallel(self.jobs, prefer="threads", batch_size=1)
            return parallel(joblib.delayed(_on_one_blas_thread)(task, *own) for own in arguments)


@contextmanager
def deferred_interrupt() -> Iterator[Stop]:
    """Turn the first Ctrl-C into a request to stop. A second one interrupts as usual."""
    stop = Stop()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    def request(*_: object) -> None:
        stop.requested = True
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, request)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
