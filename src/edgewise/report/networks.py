"""Scenes drawn with Matplotlib. Sizes are in points."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from edgewise.report.fonts import text_width
from edgewise.report.marks import LINE_HEIGHT, RING
from edgewise.report.scene import Scene
from edgewise.report.style import GREY, INK, LITERAL, SMALL, Target, figure_of, legend, panels, set_title, shorten

DASHES = (0, (3, 2))
TITLE_HEIGHT = 24
LEGEND_ROW = 1.65 * SMALL
LEGEND_HANDLE = 5  # ems beside each text
SMALLEST_ZOOM = 0.6  # in the user's axes: any smaller, and no label could be read


def draw_scenes(scenes: Mapping[str, Scene], target: Target) -> Figure:
    """A panel for each scene, under its title."""
    columns = 1 if len(scenes) == 1 else 3 if len(scenes) in (3, 5, 6) else 2
    rows, size = math.ceil(len(scenes) / columns), np.max([scene.size for scene in scenes.values()], axis=0)
    above, below = TITLE_HEIGHT * any(scenes), max(_legend_height(scene, size[0]) for scene in scenes.values())
    height = rows * (above + size[1] + below)
    axes = panels(target, columns * size[0] / 72, height / 72, rows, columns)
    if not isinstance(target, Axes):  # lines pass labels closely, so each scene gets exactly the room it was made for
        figure_of(axes[0]).set_layout_engine(None)
        figure_of(axes[0]).subplots_adjust(0, below / height, 1, 1 - above / height, 0, (above + below) / size[1])
    for own in axes:
        own.set_axis_off()
    for own, (title, scene) in zip(axes, scenes.items(), strict=False):
        _draw(own, scene)
        set_title(own, title, "center")
    return figure_of(axes[0])


def _draw(axes: Axes, scene: Scene) -> None:
    lines, marks, room = scene.lines, scene.marks, 72 * np.array(axes.bbox.size) / axes.figure.dpi
    zoom = np.clip(min(room / scene.size), SMALLEST_ZOOM, 1)
    dashes = [DASHES if dashed else "solid" for dashed in lines.dashed] or "solid"
    widths = zoom * lines.width.to_numpy()
    axes.add_collection(LineCollection(scene.paths, colors=list(lines.colour), lw=widths, ls=dashes, alpha=0.85))

    in_points = Affine2D().scale(zoom / 72) + axes.figure.dpi_scale_trans
    placed: dict[str, Any] = {"offsets": scene.positions, "offset_transform": axes.transData, "transform": in_points}
    fills = [mark.swatch.fill for mark in marks]
    outlines = PolyCollection([mark.outline for mark in marks], fc=fills, ec=GREY, lw=0.7, zorder=3, **placed)
    axes.add_collection(outlines, autolim=False)
    if any(mark.ring for mark in marks):
        rings = LineCollection([mark.arc for mark in marks], colors=INK, lw=zoom * RING, zorder=3, **placed)
        axes.add_collection(rings, autolim=False)
    for mark, (x, y) in zip(marks, scene.positions, strict=True):
        if mark.label:
            font = {"size": zoom * mark.font_size, "color": mark.ink, "linespacing": LINE_HEIGHT, **LITERAL}
            axes.text(x, y, mark.label, ha="center", va="center", zorder=4, **font)
    across, up = scene.size / 2 / scene.unit
    axes.set(xlim=(-across, across), ylim=(-up, up))
    _explain(axes, scene, zoom, room[0])


def _explain(axes: Axes, scene: Scene, zoom: float, width: float) -> None:
    handles = [
        Line2D([], [], color=key.colour, lw=max(zoom * key.width, 0.7), ls=DASHES if key.dashed else "solid")
        for key in scene.keys
    ] + [
        Line2D([], [], ls="", marker="s" if swatch.square else "o", ms=9, mfc=swatch.fill, mec=GREY, mew=0.7)
        for swatch in scene.swatches
    ]
    texts, columns, caption = _legend(scene, width)
    legend(axes, handles, texts, columns, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=0, title=" ")
    axes.get_legend().get_title().set(text=caption, fontsize=SMALL, **LITERAL)  # type: ignore[union-attr]


def _legend(scene: Scene, width: float) -> tuple[list[str], int, str]:
    """Its texts, the most columns that fit, and its caption on as many lines as that needs."""
    texts = [key.text for key in scene.keys] + [shorten(swatch.text, 40) for swatch in scene.swatches]
    widths = SMALL * (LEGEND_HANDLE + np.array([text_width(text) for text in texts]))
    fitting = [n for n in range(1, len(texts) + 1) if sum(map(max, np.array_split(widths, n))) < width]
    return texts, max(fitting, default=1), textwrap.fill(scene.caption, max(int(width / (0.6 * SMALL)), 20))


def _legend_height(scene: Scene, width: float) -> float:
    texts, columns, caption = _legend(scene, width)
    return LEGEND_ROW * (math.ceil(len(texts) / columns) + caption.count("\n") + 1.7)
