"""Estimates with their intervals, heat maps and traces."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from edgewise.data.table import Variable
from edgewise.kernels.structs import Matrix, Vector
from edgewise.report import style
from edgewise.report.fonts import text_width
from edgewise.report.style import GREY, INK, LITERAL, SMALL, Target, figure_of, panels, tidy
from edgewise.report.view import View
from edgewise.results.summaries.clusters import Clusters
from edgewise.sampling.run.state import Run

MARKERS = "osD^vP*"
MOST_LABELLED = 120  # variables in a heat map
MOST_TRACED = 500  # draws a chain


def draw_intervals(axes: Axes, rows: np.ndarray, ends: Matrix, colour: str, marker: str = "o") -> Line2D:
    """`ends` has an estimate and its interval in each row."""
    axes.hlines(rows, ends[:, 1], ends[:, 2], color=colour, linewidth=1.3)
    return axes.plot(ends[:, 0], rows, marker, color=colour, markersize=4)[0]


def draw_edges(view: View, top: int, target: Target) -> Figure:
    pairs = view.strongest(top).sort_values("standardized", ascending=False)
    labels = [text + " (no sign)" * (not own) for text, own in zip(view.pair_labels(pairs), pairs.signed, strict=True)]
    (axes,) = panels(target, 5.5 + 0.06 * max(map(len, labels)), style.rows_height(len(pairs)))
    axes.axvline(0, color=GREY, linewidth=0.7)
    drawn = {}
    for verdict, colour, marker in zip(view.verdicts, style.VERDICT_COLOURS, MARKERS, strict=False):
        if len(rows := np.flatnonzero(pairs.verdict == verdict)):
            ends = pairs[["standardized", "standardized_lower", "standardized_upper"]].to_numpy()[rows]
            drawn[verdict] = draw_intervals(axes, rows, ends, colour, marker)
    style.label_rows(axes, labels)
    tidy(axes, f"{view.quantity}, with 95% interval{_part(len(pairs), len(view.pairs), 'largest', 'pairs')}")
    if view.has_evidence:
        style.legend(axes, list(drawn.values()), list(drawn))
    return figure_of(axes)


def draw_centrality(
    tables: Mapping[str, pd.DataFrame], variables: Sequence[Variable], measures: list[str], top: int, target: Target
) -> Figure:
    """A panel for each measure, and in it a series for each table of nodes. The first measure sets the order."""
    order = np.argsort(-np.mean([table[measures[0]] for table in tables.values()], axis=0), kind="stable")[:top]
    height = style.rows_height(len(order) * (1 + len(tables)) // 2) + 0.3
    labels, names = style.short_labels(variables, 32), [style.shorten(name, 20) for name in tables]
    beside = 0.9 + (max(map(text_width, labels)) + max(map(text_width, names))) * SMALL / 72
    width = beside + float(np.interp(len(measures), [2, 3, 7], [4.8, 6.6, 8.2]))
    axes = panels(target, width, height, 1, len(measures), sharey=True)
    offsets = (np.arange(len(tables)) - (len(tables) - 1) / 2) * 0.6 / len(tables)
    series = list(zip(tables.values(), offsets, style.series_colours(len(tables)), MARKERS * len(tables), strict=False))
    for own, measure in zip(axes, measures, strict=True):
        columns = [measure, f"{measure}_lower", f"{measure}_upper"]
        handles = [
            draw_intervals(own, np.arange(len(order)) + offset, table[columns].to_numpy()[order], colour, marker)
            for table, offset, colour, marker in series
        ]
        own.axvline(0, color=GREY, linewidth=0.7)
        style.label_rows(own, [labels[column] for column in order])
        own.xaxis.set_major_locator(MaxNLocator(5 if len(measures) < 4 else 3, steps=[1, 2, 5, 10]))
        tidy(own, title=measure.replace("_", " ").capitalize(), room=14 if len(measures) > 3 else None)
    part = _part(len(order), len(variables), "first", "variables")
    axes[len(axes) // 2].set_xlabel(f"mean and 95% interval{part}")
    if len(tables) > 1:
        style.legend(axes[-1], handles, names, 1, loc="upper left", bbox_to_anchor=(1, 1))
    return figure_of(axes[0])


def draw_inclusion(view: View, target: Target) -> Figure:
    view.require_evidence()
    pairs, matrix = view.pairs, np.full((len(view.variables),) * 2, np.nan)
    matrix[pairs.s, pairs.t] = matrix[pairs.t, pairs.s] = pairs.inclusion
    meaning = f"probability that the pair is {view.verdicts[0]}"
    return figure_of(_heat_map(matrix, style.short_labels(view.variables, 24), meaning, target))


def draw_clusters(clusters: Clusters, variables: Sequence[Variable], target: Target) -> Figure:
    order, labels = np.argsort(clusters.partition.to_numpy(), kind="stable"), style.short_labels(variables, 24)
    matrix = clusters.coclustering.to_numpy()[np.ix_(order, order)]
    axes = _heat_map(matrix, [labels[column] for column in order], "probability of sharing a block", target)
    ends = np.append(0, np.cumsum(np.bincount(clusters.partition)[1:])) - 0.5
    for low, high in pairwise(ends):
        axes.plot([low, high, high, low, low], [low, low, high, high, low], color=style.ORANGE, clip_on=False)
    style.set_title(axes, "Outlined: the most representative partition")
    return figure_of(axes)


def _heat_map(matrix: Matrix, labels: list[str], meaning: str, target: Target) -> Axes:
    size = len(labels)
    side = float(np.interp(size, [5, 20, 100], [4.5, 6, 11])) if size <= MOST_LABELLED else 8
    (axes,) = panels(target, side + 1.2, side)
    if size > MOST_LABELLED:  # the largest of each tile, or single edges would fade to nothing
        tile = -(-size // 350)
        padded = np.pad(np.nan_to_num(matrix), (0, -size % tile))
        matrix = padded.reshape(len(padded) // tile, tile, -1, tile).max(axis=(1, 3))
        meaning += f" (the largest in each {tile} × {tile} tile)" * (tile > 1)
    axes.set_facecolor(style.FAINT)
    extent = (-0.5, size - 0.5, size - 0.5, -0.5)
    image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1, interpolation="nearest", extent=extent, aspect="auto")
    bar = axes.figure.colorbar(image, ax=axes, shrink=0.6)
    bar.set_label(meaning, fontsize=SMALL + 1)
    bar.ax.tick_params(labelsize=SMALL)
    if size <= MOST_LABELLED:
        font = {"fontsize": np.interp(size, [30, MOST_LABELLED], [SMALL, 5]), **LITERAL}
        axes.set_xticks(range(size), labels, rotation=90, **font)
        axes.set_yticks(range(size), labels, **font)
        axes.tick_params(length=0)
    else:
        tidy(axes, "variable, by position", "variable, by position")
    return axes


def draw_traces(run: Run, traces: Mapping[str, Vector], target: Target) -> Figure:
    """Each trace holds the draws of one chain after another."""
    axes = panels(target, 8, 0.9 + 1.3 * len(traces), len(traces), sharex=True)
    kept, colours = np.arange(0, run.draws, -(-run.draws // MOST_TRACED)), style.series_colours(len(run.chains))
    for own, (title, trace) in zip(axes, traces.items(), strict=True):
        own.set_prop_cycle(color=colours)
        own.plot(kept, trace.reshape(len(run.chains), -1).T[kept], linewidth=0.6, alpha=0.75)
        own.yaxis.set_major_locator(MaxNLocator(4, integer=trace.dtype.kind == "i"))
        own.ticklabel_format(axis="y", useOffset=False, style="plain")
        own.margins(x=0)
        tidy(own, title=title)
    axes[-1].set_xlabel("draw", color=INK)
    if len(run.chains) <= len(style.SERIES):
        handles = [Line2D([], [], color=colour) for colour in colours]
        style.legend(axes[0], handles, [f"chain {chain}" for chain in range(len(colours))])
    return figure_of(axes[0])


def _part(shown: int, total: int, which: str, noun: str) -> str:
    return f"\n(the {which} {shown:,} of {total:,} {noun})" if shown < total else ""
