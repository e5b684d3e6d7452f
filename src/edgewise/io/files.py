"""Writing a file so that a crash or a full disk leaves the previous one whole."""

import glob
import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edgewise.errors import DataError


def writable(path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """The path, once it is known that a file can go there: better said before a long run than after it."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            raise DataError(f"Cannot write {str(target)!r}: it is not a regular file.")
        if target.exists() and not overwrite:
            raise DataError(f"{str(target)!r} exists. Pass overwrite=True or --overwrite to replace it.")
        probe = _partial(target)  # `tempfile` would try name after name in a folder that Windows protects
        probe.touch(exist_ok=False)
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {str(target)!r}: {error.strerror}.") from error
    return target


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Refuse any other run that would write `path`. The system lifts the lock if this process is killed."""
    from filelock import FileLock, Timeout

    marker = path.with_name(f".{path.name}.lock")
    try:
        held = FileLock(marker).acquire(timeout=0)
    except Timeout:
        raise DataError(f"Another run is writing {str(path)!r}. Wait for it to end, or write elsewhere.") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes no open file
                marker.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which takes the place of `path` in one step once it is all on disk."""
    partial = _partial(path)
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode)  # a file kept private stays private
        partial.replace(path)
    finally:  # this one if it failed, and any that a killed process left
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.????????.partial"):
            leftover.unlink(missing_ok=True)


class LateFailingFile(io.FileIO):
    """Its writes seem to succeed. One that failed raises its error at the end of the `with` block."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        with self._deferring():
            while rest:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            super().truncate(size)
        return size or 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.failure:
            raise self.failure

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error
