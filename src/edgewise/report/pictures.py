"""The page's figures: plots as addresses that hold them, and networks with what to say of each line and label."""

import base64
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgewise.kernels.structs import Matrix
from edgewise.report import tables
from edgewise.report.files import Plot, as_files
from edgewise.report.marks import LINE_HEIGHT
from edgewise.report.networks import draw_scenes
from edgewise.report.scene import Scene
from edgewise.report.settings import styled
from edgewise.report.view import View

LEAST_FONT = 10  # pixels. Sooner than shrink its labels further, a network scrolls


@dataclass(frozen=True)
class Picture:
    address: str  # of an SVG file, whose text stays text
    width: float  # points

    @staticmethod
    def of(plot: Plot) -> Picture:
        svg = as_files(plot, ["svg"])["svg"]
        width = float(re.findall(rb'width="([\d.]+)pt"', svg)[0])
        return Picture("data:image/svg+xml;base64," + base64.b64encode(svg).decode(), width)


def network(
    title: str, view: View, scene: Scene, node_rows: list[dict[str, tables.Cell]], titled: bool = False
) -> dict[str, Any]:
    """The page draws the scene itself, to answer the pointer. Its download is Matplotlib's, `titled` if need be."""
    lines = zip(scene.lines.itertuples(), scene.paths, tables.pair_rows(view, scene.lines), strict=True)
    places = (scene.positions * scene.unit * [1, -1]).round(1).tolist()
    return {
        "title": title,
        "scene": scene,
        "box": " ".join(f"{side:.0f}" for side in (*-scene.size / 2, *scene.size)),
        "least_width": 2 + int(scene.size[0] * LEAST_FONT / min(mark.font_size for mark in scene.marks)),
        "line_height": LINE_HEIGHT,
        "lines": [(line, _path(path * scene.unit), f"{_tip(row)}\n{line.reason}".strip()) for line, path, row in lines],
        "nodes": list(zip(scene.marks, places, map(_tip, node_rows), strict=True)),
        "file": Picture.of(styled(lambda ax: draw_scenes({title * titled: scene}, ax))),
    }


def _path(points: Matrix) -> str:
    return "M" + " ".join(f"{x:g},{y:g}" for x, y in np.round(points * [1, -1], 1))


def _tip(row: dict[str, tables.Cell]) -> str:
    names = [
        f"{cell.text} ({cell.note})" if cell.note else cell.text for key, cell in row.items() if key in tables.NAMES
    ]
    facts = [f"{key}: {cell.text} {cell.note}".strip() for key, cell in row.items() if key not in tables.NAMES]
    return "\n".join([" – ".join(names), *facts])
