"""Plots of the model checks and of the prior's influence."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from edgewise.data.table import Variable
from edgewise.report import style
from edgewise.report.style import BLUE, GREY, INK, LITERAL, SMALL, VERMILLION, Target, figure_of, panels, tidy
from edgewise.report.view import View
from edgewise.results.predictive.checks import Check
from edgewise.results.predictive.margins import SHAPE
from edgewise.results.summaries.evidence import MEASURABLE
from edgewise.results.summaries.sensitivity import Sensitivity

MOST_PANELS = 20
MOST_POINTS = 5000
MOST_CURVES = 500
NAMED_CURVES = 12


def draw_calibration(check: Check, variables: Sequence[Variable], target: Target) -> Figure:
    axes = []
    for own, rows in _by_variable(check.calibration, variables, target, sharex=True, sharey=True):
        own.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        _compare(own, rows.expected, rows)
        own.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        own.tick_params(labelbottom=True)
        axes.append(own)
    return _explain(axes, "predicted probability", "observed share")


def draw_margins(check: Check, variables: Sequence[Variable], target: Target) -> Figure:
    axes = []
    for own, rows in _by_variable(check.margins, variables, target):
        shares, shape = rows[~rows.statistic.isin(SHAPE)], rows[rows.statistic.isin(SHAPE)]
        _compare(own, pd.Series(range(len(shares)), shares.index), shares)
        _label_shares(own, list(shares.statistic), histogram=not shape.empty)
        if len(flagged := shape.statistic[shape.flagged]):
            own.text(0.03, 1, ", ".join(flagged), transform=own.transAxes, va="top", color=VERMILLION, size=SMALL - 1)
            own.set_ymargin(0.25)
        own.yaxis.set_major_locator(MaxNLocator(3))
        own.set_ylim(bottom=-0.04 * own.get_ylim()[1])
        axes.append(own)
    return _explain(axes, "", "share")


def _label_shares(axes: Axes, statistics: list[str], histogram: bool) -> None:
    """Categories, or the ends of a histogram's bins."""
    labels = (
        [text.split()[-1] for text in statistics[:-1]]
        if histogram
        else [text.removeprefix("share of ") for text in statistics]
    )
    step = math.ceil(len(labels) / (3 if histogram else 8))
    shown = range(step // 3, len(labels), step)
    texts = [style.shorten(labels[place], 14) for place in shown]
    axes.set_xticks([place + 0.5 * histogram for place in shown], texts, **LITERAL)
    if len("".join(texts)) > 20:
        for label in axes.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.6, len(statistics) - 0.4)


def _by_variable(
    table: pd.DataFrame, variables: Sequence[Variable], target: Target, **sharing: bool
) -> list[tuple[Axes, pd.DataFrame]]:
    """A panel for each variable, or for those that fit worst."""
    worst = table.z.abs().groupby(table.variable).max().nlargest(MOST_PANELS).index
    labels = zip(variables, style.short_labels(variables, 20), strict=True)
    titles = {variable.name: label for variable, label in labels if variable.name in worst}
    rows = max(math.ceil(len(titles) / 5), 1)
    columns = max(math.ceil(len(titles) / rows), 1)
    axes = panels(target, 0.6 + 1.85 * max(columns, 3), 0.9 + 1.65 * rows, rows, columns, **sharing)
    for own in axes[len(titles) :]:
        own.set_axis_off()
    for own, title in zip(axes, titles.values(), strict=False):
        tidy(own, title=title)
    if len(titles) < len(variables) and not isinstance(target, Axes):
        figure_of(axes[0]).suptitle(f"The {len(titles)} of {len(variables):,} variables that fit worst", fontsize=10)
    return [(own, table[table.variable == name]) for own, name in zip(axes, titles, strict=False)]


def _compare(axes: Axes, places: pd.Series, rows: pd.DataFrame) -> None:
    axes.vlines(places, rows.expected - 2 * rows.sd, rows.expected + 2 * rows.sd, color=style.SKY, linewidth=5)
    _observed(axes, places, rows)


def _observed(axes: Axes, places: pd.Series, rows: pd.DataFrame, **look: Any) -> None:
    for flagged, marker, colour, size in ((False, "o", INK, 3), (True, "X", VERMILLION, 7)):
        chosen = rows.flagged == flagged
        axes.plot(places[chosen], rows.observed[chosen], marker, color=colour, markersize=size, mew=0, **look)


def _explain(axes: list[Axes], x: str, y: str) -> Figure:
    for own in axes:
        place = own.get_subplotspec()
        if place is None or place.is_first_col():
            own.set_ylabel(y)
    bottom = [own for own in axes if math.isclose(own.get_position().y0, axes[-1].get_position().y0)]
    middle = bottom[len(bottom) // 2]
    middle.set_xlabel(x)
    handles = [
        Line2D([], [], color=style.SKY, linewidth=5),
        Line2D([], [], color=INK, marker="o", markersize=3, linestyle=""),
        Line2D([], [], color=VERMILLION, marker="X", linestyle=""),
    ]
    texts = ["expected, ± 2 SD", "observed", "flagged"]
    figure_of(middle).legend(handles, texts, loc="outside lower center", ncols=3, fontsize=SMALL, frameon=False)
    return figure_of(middle)


def draw_correlations(check: Check, target: Target) -> Figure:
    (axes,) = panels(target, 5.5, 5)
    table = check.correlations
    ranks = table.z.abs().rank(ascending=False, method="first")
    rows = table[(ranks <= MOST_POINTS) | (table.observed.abs().rank(ascending=False) <= MOST_POINTS)]
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7)
    _observed(axes, rows.expected, rows, alpha=0.75, rasterized=len(rows) > 1000)
    part = f" (the {len(rows):,} largest or worst are drawn)" if len(rows) < len(table) else ""
    title = f"{table.flagged.sum():,} of {len(table):,} pairs flagged{part}"
    tidy(axes, "correlation in simulated data", "observed correlation", title)
    return figure_of(axes)


def draw_sensitivity(sensitivity: Sensitivity, view: View, target: Target) -> Figure:
    (axes,) = panels(target, 8, 5)
    factors = sensitivity.curves.factor.unique()
    curves = sensitivity.curves.log_bayes_factor.to_numpy().reshape(len(factors), -1).T.clip(-MEASURABLE, MEASURABLE)
    verdicts = sensitivity.curves.verdict.to_numpy().reshape(len(factors), -1)
    changed, border = (verdicts != verdicts[0]).any(axis=0), math.log(sensitivity.threshold)
    ranked = np.argsort(-curves.max(axis=1), kind="stable")
    handles, texts = [], []
    for wanted, colour, text in ((False, style.VERDICT_COLOURS[1], "verdict holds"), (True, BLUE, "verdict changes")):
        chosen = ranked[changed[ranked] == wanted]
        segments = [np.column_stack([factors, curve]) for curve in curves[chosen[:MOST_CURVES]]]
        handles.append(axes.add_collection(LineCollection(segments, colors=colour, linewidths=0.8, alpha=0.8)))
        texts.append(f"{text} ({len(chosen):,}{f', {MOST_CURVES} drawn' * (len(chosen) > MOST_CURVES)})")
    axes.axhspan(-border, border, color=style.ORANGE, alpha=0.12, linewidth=0)
    axes.axvline(1, color=GREY, linewidth=0.7)
    named = ranked[changed[ranked]][:NAMED_CURVES]
    _name_ends(axes, factors[-1], curves[named, -1], view.pair_labels(view.pairs.iloc[named]))
    axes.set(xscale="log", xlim=(factors[0] / 1.01, factors[-1] * 1.01), ylim=(-MEASURABLE - 0.3, MEASURABLE + 0.3))
    axes.minorticks_off()
    axes.set_xticks(factors, [f"{factor:g}" for factor in factors])
    ticks = {-MEASURABLE: "decisive against", -border: f"1/{sensitivity.threshold:g}", 0: "1"}
    ticks |= {border: f"{sensitivity.threshold:g}", MEASURABLE: "decisive for"}
    axes.set_yticks(list(ticks), list(ticks.values()))
    tidy(axes, "the slab's scale, as a multiple of the one used", "Bayes factor (undecided in the band)")
    style.legend(axes, handles, texts)
    return figure_of(axes)


def _name_ends(axes: Axes, x: float, ends: np.ndarray, labels: list[str]) -> None:
    """From the top down, each label pushed clear of the one before."""
    height, leader = math.inf, {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "relpos": (0, 0.5)}
    look: dict[str, Any] = LITERAL | {"fontsize": SMALL - 1, "va": "center", "arrowprops": leader}
    for rank, index in enumerate(np.argsort(-ends, kind="stable")):
        height = max(min(ends[index], height - 0.5), 0.5 * (len(ends) - rank - 1) - MEASURABLE)
        axes.annotate(labels[index], (x, ends[index]), (1.04, height), "data", axes.get_yaxis_transform(), **look)
