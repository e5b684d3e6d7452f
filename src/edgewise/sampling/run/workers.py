"""Where chains run: through joblib, on threads unless the user has configured another backend."""

import math
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from edgewise.errors import SamplingError
from edgewise.kernels.threads import one_blas_thread


class Stopped(Exception):
    pass


class Stop:
    """A request to stop, which threads see at once. A copy in another process never does."""

    requested = False
    _abandon = False

    def watch(self) -> None:
        if self.requested:
            raise Stopped

    def request(self) -> None:
        self.requested = True
        if self._abandon:
            raise KeyboardInterrupt

    @contextmanager
    def abandoning(self) -> Iterator[None]:
        """Around work that can be dropped: a request to stop ends the block there and then."""
        try:
            self._abandon = True
            yield
        except KeyboardInterrupt:
            self.requested = True
        finally:
            self._abandon = False


def _run_sealed(sealed: bytes) -> bytes:
    task, arguments = pickle.loads(sealed)
    with one_blas_thread():
        return pickle.dumps(task(*arguments))


@contextmanager
def _reporting_dask_failures(backend: Any) -> Iterator[None]:
    """When Dask gives up on a task, as after its workers keep dying, joblib is not called back and waits for ever."""
    from distributed import KilledWorker

    submit = backend.submit

    def submit_and_watch(batch: Any, callback: Callable[[Any], None]) -> Future:
        future = submit(batch, callback)
        future.add_done_callback(lambda done: callback(done.exception()) if done.exception() else None)
        return future

    backend.submit = submit_and_watch
    try:
        yield
    except (KilledWorker, CancelledError) as error:
        raise SamplingError(f"The cluster gave up on a chain: {error}") from error
    except TimeoutError as error:
        raise SamplingError(
            f"The cluster had no worker after {backend.wait_for_workers_timeout} s. Start one, then run again."
        ) from error
    finally:
        backend.submit = submit


class Workers:
    def __init__(self, jobs: int | None, tasks: int) -> None:
        self.backend = get_active_backend(prefer="threads")[0]
        self.local = getattr(self.backend, "uses_threads", False)
        self.jobs = jobs or (min(tasks, joblib.cpu_count()) if self.local else max(tasks, 2))
        self.turns = math.ceil(tasks / self.jobs)

    def map[Result](self, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> list[Result]:
        parallel = joblib.Parallel(self.jobs, prefer="threads", batch_size=1)
        with one_blas_thread():
            if self.local:
                return parallel(joblib.delayed(task)(*own) for own in arguments)
            # Chains change in place. As bytes, no backend can share their arrays, map them read-only or leave the
            # only copy on one worker, so a task whose worker dies runs again from the same state.
            sealed = [joblib.delayed(_run_sealed)(pickle.dumps((task, own))) for own in arguments]
            if type(self.backend).__name__ != "DaskDistributedBackend":
                return [pickle.loads(result) for result in parallel(sealed)]
            # Dask runs at once all that it is given, whatever joblib's number of jobs.
            turns = (sealed[first : first + self.jobs] for first in range(0, len(sealed), self.jobs))
            with _reporting_dask_failures(self.backend):
                return [pickle.loads(result) for turn in turns for result in parallel(turn)]


@contextmanager
def stop_on_exit() -> Iterator[Stop]:
    """After an error or Ctrl-C, the threads that are still running have nothing left to do."""
    stop = Stop()
    try:
        yield stop
    finally:
        stop.requested = True


@contextmanager
def deferred_interrupt() -> Iterator[Stop]:
    """Turn the first Ctrl-C into a request to stop. A second one interrupts as usual."""
    stop, previous = Stop(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield stop
        return

    def request(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        stop.request()

    signal.signal(signal.SIGINT, request)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
