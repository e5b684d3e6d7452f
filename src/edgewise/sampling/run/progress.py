"""Progress: a bar where a person is watching, and lines for a log file."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

Show = Callable[[str, int, int | None], None]  # what is going on, how much is done, and of how much
LINE_SECONDS = 5.0  # between a log's lines on one stage


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Show]:
    """By default there is one only where a person is watching."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty())
    if wanted is False or sys.stderr is None or not (wanted or watched):
        yield lambda *_: None
    elif watched:
        with _bar() as show:
            yield show
    else:
        yield _Log().show


def _stage(what: str) -> str:
    """Without the running count that follows its first word, if any."""
    return re.sub(r"^(\w+) \d.*", r"\1", what)


@contextmanager
def _bar() -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[left]}"),
    )
    with Progress(*columns, console=Console(stderr=True), transient=sys.stderr.isatty(), redirect_stdout=False) as bar:
        bar.add_task("Starting", total=None, left="")

        def show(what: str, done: int, total: int | None) -> None:
            (task,) = bar.tasks
            if _stage(what) != _stage(task.description):  # its pace owes nothing to the last stage
                bar.remove_task(task.id)
                bar.add_task(what, total=total, completed=done, left="" if total is None else "left")
            else:
                bar.update(task.id, description=what, completed=done, total=total)

        yield show


class _Log:
    """A line as each stage begins, and every few seconds after."""

    def __init__(self) -> None:
        self.started, self.written, self.stage = time.monotonic(), -math.inf, ""

    def show(self, what: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if _stage(what) == self.stage and now - self.written < LINE_SECONDS:
            return
        self.written, self.stage = now, _stage(what)
        share = f" ({min(done / total, 1):.0%})" if total else ""
        with suppress(OSError, ValueError):  # a full or closed log must not cost the run
            print(f"[{timedelta(seconds=round(now - self.started))}] {what}{share}", file=sys.stderr, flush=True)
