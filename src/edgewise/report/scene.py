"""A network as lines and labels, which Matplotlib and the HTML page both draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from edgewise.data.wording import refuse
from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Matrix
from edgewise.report.layout import BACKBONE, MOST_LABELLED
from edgewise.report.style import BLUE, GREY, VERDICT_COLOURS, VERMILLION, fold, short_labels
from edgewise.report.view import View

MOST_LINES = 2000
MOST_DOUBTFUL_LINES = 300  # of a kind that would bury the rest
MOST_ABSENT_LINES = 150
FOR, AGAINST, UNDECIDED = range(3)  # a verdict's place among the view's
VERDICT_WIDTHS = (0.36, 0.1, 0.17)  # of the widest line
HUBS = 12  # labelled in a network too large to label whole
FRAME = (1.2, 1.1)  # half the width and height around a layout, which leaves room for its outer labels


@dataclass(frozen=True)
class Key:
    text: str
    colour: str
    width: float = 2
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Scene:
    positions: Matrix
    labels: list[str]  # empty for a variable that is drawn as a dot
    font_size: float  # like the widths, in points at the scene's own size
    lines: pd.DataFrame  # rows of the view's pairs, from back to front, with `colour`, `width` and `dashed`
    keys: list[Key]
    caption: str

    @property
    def inches(self) -> tuple[float, float]:
        width = float(np.interp(len(self.labels), [5, 15, 30, 100], [5.5, 7, 8, 11]))
        width *= float(np.interp(np.mean([len(label) for label in self.labels]), [10, 25], [1, 1.25]))
        return width, 0.8 * width


def weighted_scene(view: View, positions: Matrix, scale: float | None = None) -> Scene:
    """`scale` is the standardized size that gets the widest line."""
    if scale is not None and not (isinstance(scale, Real) and 0 <= scale < math.inf):
        raise DataError(f"scale is the standardized weight of the widest line, not {scale!r}.")
    scale, widest, likely = scale or view.largest or 1, _widest(view), view.likely
    lines = pd.concat([likely[likely.firm], likely[~likely.firm][:MOST_DOUBTFUL_LINES]])[: _most_lines(view)][::-1]
    lines = lines.assign(
        colour=np.where(lines.standardized > 0, BLUE, VERMILLION),
        width=np.clip(widest * lines.standardized.abs() / scale, widest / 14, 2 * widest),
        dashed=~lines.firm,
    )
    reference = float(f"{scale / 2:.1g}")
    keys = [
        Key(f"+{reference:g}", BLUE, widest * reference / scale),
        Key(f"−{reference:g}", VERMILLION, widest * reference / scale),
    ]
    if lines.dashed.any():
        doubt = "undecided, inclusion above ½" if view.has_evidence else "95% interval includes 0"
        keys.append(Key(doubt, GREY, 1.2, dashed=True))
    caption = f"Width: {view.quantity}"
    if len(lines) < len(likely):
        caption += f" (the clearest {len(lines):,} of {len(likely):,} are drawn)"
    if lines.empty:
        keys, caption = [], f"No pair is more likely {view.verdicts[0]} than not"
    return _scene(view, positions, lines, keys, caption)


def evidence_scene(view: View, positions: Matrix, verdicts: str | Sequence[str] | None = None) -> Scene:
    """Unless `verdicts` asks for them, absent and undecided pairs are not allowed to bury the rest."""
    view.require_evidence()
    wanted = [verdicts] if isinstance(verdicts, str) else list(verdicts or view.verdicts)
    refuse([unknown("verdict", verdict, view.verdicts) for verdict in wanted if verdict not in view.verdicts])
    ranked, parts, keys = view.pairs.sort_values("standardized", key=abs, ascending=False, kind="stable"), {}, []
    limits = (_most_lines(view),) * 3 if verdicts else (_most_lines(view), MOST_ABSENT_LINES, MOST_DOUBTFUL_LINES)
    for kind in sorted(map(view.verdicts.index, set(wanted))):
        pairs = ranked[ranked.verdict == view.verdicts[kind]]
        drawn = pairs[: 0 if kind == AGAINST and len(pairs) > limits[kind] else limits[kind]]
        part = "" if len(drawn) == len(pairs) else f", {len(drawn):,} drawn" if len(drawn) else ", not drawn"
        width = VERDICT_WIDTHS[kind] * _widest(view)
        key = Key(f"{view.verdicts[kind]} ({len(pairs):,}{part})", VERDICT_COLOURS[kind], width, kind == UNDECIDED)
        parts[kind] = drawn.assign(colour=key.colour, width=key.width, dashed=key.dashed)
        keys.append(key)
    lines = pd.concat([parts[kind] for kind in (AGAINST, UNDECIDED, FOR) if kind in parts])
    return _scene(view, positions, lines, keys, "Verdict at a Bayes factor of 10")


def _most_lines(view: View) -> int:
    return MOST_LINES if len(view.variables) <= MOST_LABELLED else BACKBONE


def _widest(view: View) -> float:
    return float(np.interp(len(view.variables), [15, 100, 1000], [7, 4.5, 2]))


def _scene(view: View, positions: Matrix, lines: pd.DataFrame, keys: list[Key], caption: str) -> Scene:
    size = len(view.variables)
    room = 17 if size <= 40 else 12
    labels = [fold(label, room) for label in short_labels(view.variables, 2 * room)]
    if size > MOST_LABELLED:
        hubs = _hubs(view, positions)
        labels = [label if column in hubs else "" for column, label in enumerate(labels)]
        caption += ". Hubs are named, and a loose dot may have weaker edges"
    smallest = 9 if max(map(len, labels)) <= 6 else 7
    return Scene(
        positions,
        labels,
        float(np.interp(size, [10, 40, 100], [10, min(smallest + 1, 9), smallest])),
        lines,
        keys,
        caption,
    )


def _hubs(view: View, positions: Matrix) -> list[int]:
    """The strongest variables, passing over any whose label would cover another's."""
    pairs = view.pairs
    hubs: list[int] = []
    strengths = np.bincount(np.append(pairs.s, pairs.t), np.tile(pairs.standardized.abs(), 2))
    for column in np.argsort(-strengths, kind="stable")[: 4 * HUBS]:
        if (np.abs(positions[hubs] - positions[column]) > [0.22, 0.08]).any(axis=1).all():
            hubs.append(int(column))
    return hubs[:HUBS]
