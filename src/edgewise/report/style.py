"""What all plots share: colours, the axes to draw on, and text that stays text."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgewise.data.scales import high_label
from edgewise.data.table import Variable
from edgewise.data.wording import printable
from edgewise.errors import DataError
from edgewise.report.settings import new_figure

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#1F2933", "#7B8794", "#D9DEE3"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILLION, INK)
VERDICT_COLOURS = (INK, "#A9B3BD", ORANGE)  # for, against and undecided
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for any text of the user's
SMALL = 8.5  # points
Target = Axes | Figure | None  # where to draw; an empty figure is sized to fit


def panels(target: Target, width: float, height: float, rows: int = 1, columns: int = 1, **sharing: Any) -> list[Axes]:
    """Axes to draw on. Given axes are used as they are, or give up their place if several are needed."""
    if isinstance(target, Axes):
        if rows * columns == 1:
            return [target]
        place = target.get_subplotspec()
        if place is None:
            raise DataError("This plot has several panels, so ax must be a subplot, as from plt.subplots().")
        axes = place.subgridspec(rows, columns).subplots(squeeze=False, **sharing)
        target.remove()
        return list(axes.flat)
    if target is None:
        target = new_figure()
    if not isinstance(target, Figure):
        raise DataError(f"ax must be one Matplotlib Axes, not {type(target).__name__}.")
    target.set_size_inches(width, height)
    target.set_layout_engine("constrained")
    return list(target.subplots(rows, columns, squeeze=False, **sharing).flat)


def figure_of(axes: Axes) -> Figure:
    return axes.figure.figure  # the outermost one, should the axes lie in a subfigure


def tidy(axes: Axes, x: str = "", y: str = "", title: str = "", room: int | None = None) -> None:
    """The title is folded to lines of `room` letters."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize=SMALL, color=GREY)
    axes.set_xlabel(x, fontsize=SMALL + 1, **LITERAL)
    axes.set_ylabel(y, fontsize=SMALL + 1, **LITERAL)
    set_title(axes, title, room=room)


def set_title(axes: Axes, title: str, place: Literal["left", "center"] = "left", room: int | None = None) -> None:
    text = textwrap.fill(printable(title), room) if room else printable(title)
    axes.set_title(text, fontsize=SMALL + 1.5, loc=place, color=INK, **LITERAL)


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Row 0 is at the top."""
    axes.set_yticks(range(len(labels)), labels, **LITERAL)
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", color=FAINT, linewidth=0.4)
    axes.set_axisbelow(True)


def rows_height(rows: int) -> float:
    return 1.3 + 0.2 * max(rows, 4)


def legend(axes: Axes, handles: Sequence[Any], labels: Sequence[str], columns: int = 4, **place: Any) -> None:
    """Above the axes' right end, unless another place is given."""
    place = place or {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    box = axes.legend(handles, [""] * len(labels), ncols=columns, fontsize=SMALL, frameon=False, **place)
    for text, label in zip(box.get_texts(), labels, strict=True):  # a leading underscore would hide an entry
        text.set(text=printable(label), **LITERAL)


def shorten(text: str, room: int) -> str:
    """Cut out the middle, since the names of related items tend to differ at one end."""
    text = printable(text)
    return text if len(text) <= room else text[: room - 1 - room // 3] + "…" + text[len(text) - room // 3 :]


def short_labels(variables: Sequence[Variable], room: int) -> list[str]:
    """The first words of each variable's label; or its name, if it has none or they would not tell it apart."""
    labels = [textwrap.shorten(printable(variable.label), room, placeholder="…") for variable in variables]
    uses = Counter([*labels, "", "…"])
    return [
        (label if uses[label] == 1 else shorten(variable.name, room)) + shorten(counted_as_high(variable), 16)
        for label, variable in zip(labels, variables, strict=True)
    ]


def counted_as_high(variable: Variable) -> str:
    """What follows a name whose signs could not be read without it, as in "sex = male"."""
    return f" = {printable(high)}" if (high := high_label(variable)) else ""


def fold(text: str, room: int) -> str:
    """On two lines if it needs more than `room`, broken between words where that leaves them about even."""
    if len(text) <= room:
        return text
    breaks = [match.end() for match in re.finditer(r"[ _./-]", text) if 0.3 < match.end() / len(text) < 0.7]
    cut = min(breaks or [len(text) // 2], key=lambda place: abs(place - len(text) / 2))
    return f"{text[:cut].rstrip()}\n{text[cut:]}"


def series_colours(count: int) -> list[str]:
    return [str(colour) for colour in np.resize(SERIES, count)]
