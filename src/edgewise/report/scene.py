"""A network as lines and labels, which Matplotlib and the HTML page both draw. Sizes are in points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from edgewise.data.wording import refuse
from edgewise.errors import unknown
from edgewise.kernels.structs import Matrix, Vector
from edgewise.report.layout import BACKBONE, MOST_LABELLED
from edgewise.report.look import Look, Swatch
from edgewise.report.marks import RING, Mark
from edgewise.report.routing import route
from edgewise.report.style import GREEN, GREY, VERDICT_COLOURS, fold, short_labels
from edgewise.report.view import View
from edgewise.results.summaries.nodes import Nodes

MOST_LINES = 2000
MOST_DOUBTFUL_LINES = 300  # of a kind that would bury the rest
MOST_ABSENT_LINES = 150
FOR, AGAINST, UNDECIDED = range(3)  # a verdict's place among the view's
VERDICT_WIDTHS = (0.36, 0.1, 0.17)  # of the widest line
HUBS = 12  # labelled in a network too large to label whole
LABEL_GAP = 7  # enough for a line between two labels to show
MOST_STRETCH = 2  # of a picture whose labels would otherwise touch
MARGIN = 10


@dataclass(frozen=True)
class Key:
    text: str
    colour: str
    width: float = 2
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Scene:
    positions: Matrix  # from −1 to 1
    unit: Vector  # the points, across and up, in one unit of those
    size: Vector
    marks: list[Mark]
    lines: pd.DataFrame  # rows of the view's pairs, from back to front, with `colour`, `width` and `dashed`
    paths: list[Matrix]  # of the lines, in the units of the positions
    keys: list[Key]
    swatches: list[Swatch]
    caption: str


def weighted_scene(view: View, positions: Matrix, look: Look, largest: float, nodes: Nodes | None = None) -> Scene:
    """The size `largest` gets the widest line, unless the look has a scale. `nodes` has the look's measures."""
    scale, widest = look.scale or largest or 1, _widest(view)
    likely, (positive, negative) = view.likely[view.likely.standardized.abs() >= look.minimum], look.line_colours()
    lines = pd.concat([likely[likely.firm], likely[~likely.firm][:MOST_DOUBTFUL_LINES]])[: _most_lines(view)][::-1]
    lines = lines.assign(
        colour=np.select([~lines.signed, lines.standardized > 0], [GREEN, positive], negative),
        width=np.clip(widest * lines.standardized.abs() / scale, widest / 14, 2 * widest),
        dashed=~lines.firm,
    )
    reference = float(f"{scale / 2:.1g}")
    width = widest * reference / scale
    keys = [Key(f"+{reference:g}", positive, width), Key(f"−{reference:g}", negative, width)]
    if not lines.signed.all():
        keys.append(Key(f"{reference:g}, no sign (nominal)", GREEN, width))
    if lines.dashed.any():
        doubt = "undecided, inclusion above ½" if view.has_evidence else "95% interval includes 0"
        keys.append(Key(doubt, GREY, 1.2, dashed=True))
    caption = f"Width: {view.quantity}"
    if len(lines) < len(likely):
        caption += f" (the clearest {len(lines):,} of {len(likely):,} are drawn)"
    if lines.empty:
        keys = []
    if view.likely.empty:
        caption = f"No pair is more likely {view.verdicts[0]} than not"
    return _scene(view, positions, look, nodes, lines, keys, caption)


def evidence_scene(
    view: View, positions: Matrix, look: Look, verdicts: str | Sequence[str] | None = None, nodes: Nodes | None = None
) -> Scene:
    """Unless `verdicts` asks for them, absent and undecided pairs are not allowed to bury the rest."""
    view.require_evidence()
    wanted = [verdicts] if isinstance(verdicts, str) else list(verdicts or view.verdicts)
    refuse([unknown("verdict", verdict, view.verdicts) for verdict in wanted if verdict not in view.verdicts])
    ranked, parts, keys = view.pairs.sort_values("standardized", key=abs, ascending=False, kind="stable"), {}, []
    limits = (_most_lines(view),) * 3 if verdicts else (_most_lines(view), MOST_ABSENT_LINES, MOST_DOUBTFUL_LINES)
    for kind in sorted(map(view.verdicts.index, set(wanted))):
        pairs = ranked[ranked.verdict == view.verdicts[kind]]
        drawn = pairs[pairs.standardized.abs() >= look.minimum]
        drawn = drawn[: 0 if kind == AGAINST and len(drawn) > limits[kind] else limits[kind]]
        part = "" if len(drawn) == len(pairs) else f", {len(drawn):,} drawn" if len(drawn) else ", not drawn"
        width = VERDICT_WIDTHS[kind] * _widest(view)
        key = Key(f"{view.verdicts[kind]} ({len(pairs):,}{part})", VERDICT_COLOURS[kind], width, kind == UNDECIDED)
        parts[kind] = drawn.assign(colour=key.colour, width=key.width, dashed=key.dashed)
        keys.append(key)
    lines = pd.concat([parts[kind] for kind in (AGAINST, UNDECIDED, FOR) if kind in parts])
    return _scene(view, positions, look, nodes, lines, keys, "Verdict at a Bayes factor of 10")


def _most_lines(view: View) -> int:
    return MOST_LINES if len(view.variables) <= MOST_LABELLED else BACKBONE


def _widest(view: View) -> float:
    return float(np.interp(len(view.variables), [15, 100, 1000], [7, 4.5, 2]))


def _scene(
    view: View, positions: Matrix, look: Look, nodes: Nodes | None, lines: pd.DataFrame, keys: list[Key], caption: str
) -> Scene:
    names = [variable.name for variable in view.variables]
    labels, (swatches, legend) = _labels(view, positions, look.own_labels(names)), look.swatches(names)
    smallest = 9 if max(map(len, labels)) <= 6 else 7.5
    font_size = np.interp(len(names), [10, 40, 100], [10, min(smallest + 1, 9), smallest])
    marks = list(
        map(Mark, labels, font_size * look.growth(names, nodes), swatches, look.rings(names, nodes), strict=True)
    )
    halves = np.array([(mark.half + RING / 2 * look.predictability) * bool(mark.label) for mark in marks])
    unit = _unit(positions, halves)
    size = 2 * ((np.maximum(np.abs(positions) * unit + halves, unit)).max(axis=0) + MARGIN)
    ends = lines[["s", "t"]].to_numpy()
    bends = route(size, positions * unit, halves, ends, lines.width.to_numpy())
    paths = [np.vstack([positions[s], own / unit, positions[t]]) for own, (s, t) in zip(bends, ends, strict=True)]
    remarks = {
        f"Sizes under {look.minimum:g} are left out": look.minimum,
        f"Node size: {str(look.node_size).replace('_', ' ')}": isinstance(look.node_size, str),
        "Ring: the share of variance that the rest explain": look.predictability,
        "Hubs are named, and a loose dot may have weaker edges": len(names) > MOST_LABELLED,
    }
    caption = ". ".join([caption, *(remark for remark, applies in remarks.items() if applies)])
    return Scene(positions, unit, size, marks, lines, paths, keys, legend, caption)


def _labels(view: View, positions: Matrix, own: dict[int, str]) -> list[str]:
    room = 17 if len(positions) <= 40 else 12
    labels = [fold(label, room) for label in short_labels(view.variables, 2 * room)]
    named = range(len(labels)) if len(labels) <= MOST_LABELLED else _hubs(view, positions)
    own = {column: label if "\n" in label else fold(label, room) for column, label in own.items()}
    return [own.get(column, label if column in named else "") for column, label in enumerate(labels)]


def _unit(positions: Matrix, halves: Matrix) -> Vector:
    """The usual one for so many variables, stretched until no two labels touch."""
    across = np.interp(len(positions), [5, 15, 30, 100, MOST_LABELLED], [115, 175, 240, 350, 440])
    unit, labelled = across * np.array([1, 0.85]), np.flatnonzero(halves[:, 0])
    s, t = labelled[np.array(np.triu_indices(len(labelled), 1))]
    apart = np.maximum(np.abs(positions[s] - positions[t]) * unit, 1e-9)
    needed = ((halves[s] + halves[t] + LABEL_GAP) / apart).min(axis=1)
    return unit * min(needed.max(initial=1), MOST_STRETCH)


def _hubs(view: View, positions: Matrix) -> list[int]:
    """The strongest variables, passing over any whose label would cover another's."""
    pairs = view.pairs
    hubs: list[int] = []
    strengths = np.bincount(np.append(pairs.s, pairs.t), np.tile(pairs.standardized.abs(), 2))
    for column in np.argsort(-strengths, kind="stable")[: 4 * HUBS]:
        if (np.abs(positions[hubs] - positions[column]) > [0.22, 0.08]).any(axis=1).all():
            hubs.append(int(column))
    return hubs[:HUBS]
