"""What a chain's warm-up tells the run: its stage, its progress, and the points from which it could be resumed.

Warm-up code takes one `Watch`. It calls it between kernels, `begin`s each stage, and writes a long loop over
`resumable`. None of this changes a draw.
"""

import copy
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from edgewise.sampling.run.progress import Show
from edgewise.sampling.run.workers import Stop

KEEPING_SECONDS = 1.0  # at least, between copies of a warming chain, so that a short warm-up makes none
Kept = dict[str, dict[str, Any]]  # by loop: its finished steps, and the chain's snapshot and what was held after them


class StaleState(Exception):
    """A snapshot is not of the sampler that was asked to restore it."""


class Restorable(Protocol):
    def snapshot(self) -> dict[str, Any]: ...

    def restore(self, snapshot: dict[str, Any]) -> None: ...


@dataclass(eq=False)
class Watch:
    """Of one chain. A copy in another process tells nobody."""

    stop: Stop = field(default_factory=Stop)
    kept: Kept = field(default_factory=dict)
    on_progress: Callable[[], None] | None = None
    on_kept: Callable[[], None] | None = None
    stage: str = ""
    done: int = 0
    steps: int | None = None
    _loops: Counter[str] = field(default_factory=Counter)

    def __call__(self) -> None:
        """Raises if the run has been asked to stop."""
        self.stop.watch()
        if self.on_progress:
            self.on_progress()

    def begin(self, stage: str, steps: int | None = None) -> None:
        self.stage, self.done, self.steps = stage, 0, steps
        self()

    def advance(self, steps: int) -> None:
        self.done += steps
        self()

    def resumable(self, name: str, count: int, chain: Restorable, held: dict[str, Any]) -> Iterator[int]:
        """`range(count)`, less the steps that an earlier run finished. Such loops may follow each other, but not nest.

        `held` has the arrays and numbers that one step hands to the next, apart from the chain's own state.
        """
        self._loops[name] += 1
        loop, first, last_kept = f"{name} {self._loops[name]}", 0, time.monotonic()
        if saved := self.kept.get(loop):
            with suppress(StaleState):
                chain.restore(saved["chain"])
                held.update(copy.deepcopy(saved["held"]))
                first, self.done = saved["steps"], saved["done"]
        for step in range(first, count):
            yield step
            if self.on_kept and time.monotonic() - last_kept >= KEEPING_SECONDS:
                state = {"steps": step + 1, "done": self.done, "chain": chain.snapshot(), "held": held}
                self.kept = self.kept | {loop: copy.deepcopy(state)}  # a new dict, since other threads read it
                self.on_kept()
                last_kept = time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"on_progress": None, "on_kept": None}


def watch_chains(
    kept: tuple[Kept, ...], stop: Stop, show: Show, save: Callable[[tuple[Kept, ...]], None] | None
) -> list[Watch]:
    """A watch for each chain. The first that is under way speaks for all; one that is done has no `stage`."""
    showing, saving = threading.Lock(), threading.Lock()

    def on_progress() -> None:
        with showing:
            for number, watch in enumerate(watches, 1):
                if watch.stage:
                    show(f"Warming up chain {number} of {len(watches)}: {watch.stage}", watch.done, watch.steps)
                    break

    def on_kept() -> None:
        with saving:
            if save and not stop.requested:
                save(tuple(watch.kept for watch in watches))

    watches = [Watch(stop, own, on_progress, on_kept if save else None) for own in kept]
    return watches
