"""Drawing in our own style whatever the user's Matplotlib settings, and leaving those as they were."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from edgewise.report.fonts import choose_fonts

# The groups of settings that say where a figure goes and not how it looks. They stay the user's.
OUTPUT: tuple[str, ...] = (
    "backend",
    "interactive",
    "toolbar",
    "webagg",
    "macosx",
    "tk",
    "keymap",
    "savefig",
    "svg",
    "pdf",
    "ps",
    "pgf",
)
OUTPUT += ("figure.max_open_warning", "figure.raise_window", "figure.hooks")
DRAWING = threading.RLock()  # Matplotlib's settings belong to the whole process


@contextmanager
def own_style(output: dict[str, Any] | None = None) -> Iterator[None]:
    """Matplotlib's defaults, and any `output` settings.

    Unlike `rc_context`, it touches only those that differ, so it undoes nothing that another thread sets meanwhile.
    """
    current: Any = matplotlib.rcParams
    with DRAWING:
        ours = {name: matplotlib.rcParamsDefault[name] for name in current if not name.startswith(OUTPUT)}
        ours |= output or {}
        theirs = {name: current[name] for name in ours if current[name] != ours[name]}
        try:
            current.update({name: ours[name] for name in theirs})
            yield
        finally:
            current.update(theirs)


class StyledFigure(Figure):
    """Matplotlib makes ticks and finds fonts only when it draws, which is long after a plot has returned."""

    def draw(self, renderer: Any) -> None:
        with own_style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **named: Any) -> None:
        with own_style({"savefig.facecolor": "auto", "savefig.edgecolor": "auto"}):  # which a dark style sets
            super().savefig(*arguments, **named)

    def get_tightbbox(self, *arguments: Any, **named: Any) -> Any:
        with own_style():
            return super().get_tightbbox(*arguments, **named)


def new_figure() -> Figure:
    """Known to pyplot, so that a notebook or `show()` displays it, unless the user's backend cannot start here."""
    from matplotlib import pyplot

    try:
        return pyplot.figure(FigureClass=StyledFigure)
    except ImportError:
        return StyledFigure()


def styled[**Arguments](plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """For every public plot."""

    @wraps(plot)
    def in_own_style(*arguments: Arguments.args, **named: Arguments.kwargs) -> Figure:
        with own_style():
            figure = plot(*arguments, **named)
            choose_fonts(figure)
        return figure

    return in_own_style
