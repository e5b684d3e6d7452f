"""Scenes drawn with Matplotlib."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from edgewise.report.scene import FRAME, Scene
from edgewise.report.style import (
    GREY,
    INK,
    LITERAL,
    SMALL,
    Target,
    figure_of,
    legend,
    panels,
    series_colours,
    set_title,
)

DASHES = (0, (3, 2))


def draw_scenes(scenes: Mapping[str, Scene], target: Target, communities: pd.Series | None = None) -> Figure:
    """A panel for each scene, under its title."""
    width, height = next(iter(scenes.values())).inches
    columns = min(len(scenes), 2)
    rows, shrink = math.ceil(len(scenes) / columns), 1 if columns == 1 else 0.85
    axes = panels(target, columns * width * shrink, rows * (height * shrink + 0.7), rows, columns)
    for own in axes:
        own.set_axis_off()
    for own, (title, scene) in zip(axes, scenes.items(), strict=False):
        _draw(own, scene, communities)
        set_title(own, title, "center")
    return figure_of(axes[0])


def _draw(axes: Axes, scene: Scene, communities: pd.Series | None) -> None:
    lines, positions = scene.lines, scene.positions
    zoom = np.clip(1.1 * axes.bbox.width / axes.figure.dpi / scene.inches[0], 0.6, 1)  # in axes smaller than planned
    axes.add_collection(
        LineCollection(
            list(positions[lines[["s", "t"]].to_numpy()]),
            colors=list(lines.colour),
            linewidths=zoom * lines.width,
            linestyles=[DASHES if dashed else "solid" for dashed in lines.dashed] or "solid",
            alpha=0.85,
        )
    )
    fills = np.ones((len(positions), 3))
    handles: list[Line2D | Patch] = [
        Line2D(
            [], [], color=key.colour, linewidth=max(zoom * key.width, 0.7), linestyle=DASHES if key.dashed else "solid"
        )
        for key in scene.keys
    ]
    texts = [key.text for key in scene.keys]
    if communities is not None:
        members, names = pd.factorize(communities)
        tints = 0.65 + 0.35 * np.array([to_rgb(colour) for colour in series_colours(len(names))])
        fills = tints[members]
        handles, texts = [*handles, *(Patch(facecolor=tint, edgecolor=GREY) for tint in tints)], [*texts, *names]

    dots = np.array([not label for label in scene.labels])
    axes.scatter(
        positions[dots, 0], positions[dots, 1], s=9 * zoom, c=fills[dots], edgecolors=INK, linewidths=0.4, zorder=3
    )
    for label, (x, y), fill in zip(np.array(scene.labels)[~dots], positions[~dots], fills[~dots], strict=True):
        box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": GREY, "linewidth": 0.7}
        size = zoom * scene.font_size
        axes.text(x, y, label, ha="center", va="center", fontsize=size, color=INK, bbox=box, zorder=4, **LITERAL)
    axes.set(xlim=(-FRAME[0], FRAME[0]), ylim=(-FRAME[1], FRAME[1]))
    legend(axes, handles, texts, 3, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=0, title=" ")
    axes.get_legend().get_title().set(text=scene.caption, fontsize=SMALL, **LITERAL)  # type: ignore[union-attr]
