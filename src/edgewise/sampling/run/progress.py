"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Show = Callable[[str, int, int | None], None]  # what is going on, how much is done, and of how much


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Show]:
    """By default there is one only where a person is watching."""
    if not (wanted if wanted is not None else sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda *_: None
        return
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
            if (total is None) != (task.total is None):  # a new stage, whose pace owes nothing to the last
                bar.remove_task(task.id)
                bar.add_task(what, total=total, completed=done, left="" if total is None else "left")
            else:
                bar.update(task.id, description=what, completed=done, total=total)

        yield show
