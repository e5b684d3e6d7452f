"""`fit.plot` and `comparison.plot`. Each plot draws on `ax` if one is given, and returns its figure."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from edgewise.errors import DataError, unknown, whole
from edgewise.report import charts, check_plots
from edgewise.report.files import Plot
from edgewise.report.look import Look
from edgewise.report.networks import draw_scenes
from edgewise.report.settings import styled
from edgewise.report.shared_plots import Plots
from edgewise.report.stage import Stage
from edgewise.report.style import Target, shorten
from edgewise.report.view import View
from edgewise.results.comparison.contrasts import Contrasts
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.checks import Check
from edgewise.results.summaries.communities import Communities, find_communities
from edgewise.results.summaries.nodes import Nodes
from edgewise.results.summaries.sensitivity import Sensitivity
from edgewise.sampling.run.state import Run

MOST_PANELS = 6  # contrasts, and groups, that are shown unasked


class FitPlots(Plots):
    """The plots of one network. Each takes `ax`, the Matplotlib axes to draw on, and returns the figure."""

    def __init__(
        self,
        run: Run,
        nodes: Nodes,
        edges: pd.DataFrame,
        check: Callable[[], Check],
        among: list[Posterior] | None = None,
    ) -> None:
        """`check` is called for the default model check, and `among` are the groups that this network is one of."""
        self.nodes, self._check, self.run = nodes, check, run
        self.stage, self.view = Stage(among or [nodes.posterior], nodes), View.of_edges(nodes.posterior, edges)

    @cached_property
    def check(self) -> Check:
        return self._check()

    @cached_property
    def communities(self) -> Communities:
        """Those that the report shows unless it is given others."""
        return find_communities([self.nodes.posterior], [self.view.pairs.verdict])

    @styled
    def network(self, *, ax: Target = None, **look: Any) -> Figure:
        """The standardized weights, as lines between the variables.

        Args:
            ax: The axes to draw on. By default a new figure.
            layout: A table like `plot.layout`, or `{name: (x, y)}`.
            scale: The weight that gets the widest line. By default the largest.
            minimum: Weights smaller than this in size are left out.
            communities: To colour the variables by, given as for `nodes()`.
            labels: `{name: label}` for some variables, a list for all, or "names" in place of a file's labels.
            node_size: A multiple of the usual size; or a measure of `nodes()`, or `{name: value}`, for sizes to follow.
            node_colors: One colour, a list with one for each community, or a mapping from communities or variables.
            edge_colors: Two colours, for positive and for negative weights.
            predictability: Whether to ring each variable, as far round as the share of it that the rest explain.

        Example:
            >>> fit.plot.network(minimum=0.1, node_size="strength", predictability=True).savefig("network.pdf")
        """
        return draw_scenes({"": self.stage.weighted(self.view, Look.of(look))}, ax)

    @styled
    def edges(self, *, top: int = 30, ax: Target = None) -> Figure:
        """The largest standardized weights, with their intervals.

        Args:
            top: How many.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.edges(top=10)
        """
        return charts.draw_edges(self.view, whole("top", top, 1), ax)

    @styled
    def centrality(self, measures: Any = None, *, communities: Any = None, top: int = 30, ax: Target = None) -> Figure:
        """Centrality and predictability, with their intervals.

        Args:
            measures: One or more of the measures of `nodes()`. By default all.
            communities: As for `nodes()`, for the bridge measures.
            top: How many variables to show, ranked by the first measure.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.centrality(["strength", "closeness"])
        """
        return self._centrality({"": self.nodes}, measures, communities, top, ax)

    @styled
    def trace(self, *, ax: Target = None) -> Figure:
        """Each chain's path. Chains that agree overlap, and have no trend.

        Args:
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.trace()
        """
        return self._trace(self.view, self.nodes.posterior.weight_draws, self.nodes.posterior.standardizing, ax)

    @styled
    def calibration(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """For each variable, observed shares against predicted probabilities.

        Args:
            check: A result of `fit.check()`. By default, that with its defaults.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.calibration()
        """
        return check_plots.draw_calibration(check or self.check, self.view.variables, ax)

    @styled
    def margins(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """Each variable's distribution, observed and simulated.

        Args:
            check: A result of `fit.check()`. By default, that with its defaults.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.margins()
        """
        return check_plots.draw_margins(check or self.check, self.view.variables, ax)

    @styled
    def correlations(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """Each pair's correlation, observed and simulated.

        Args:
            check: A result of `fit.check()`. By default, that with its defaults.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.correlations()
        """
        return check_plots.draw_correlations(check or self.check, ax)

    @styled
    def sensitivity(self, sensitivity: Sensitivity, *, ax: Target = None) -> Figure:
        """Each pair's Bayes factor against the slab's scale.

        Args:
            sensitivity: A result of this fit's `sensitivity()`.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.sensitivity(fit.sensitivity([2]))
        """
        own = sensitivity.curves.query("factor == 1") if isinstance(sensitivity, Sensitivity) else None
        if own is None or not np.array_equal(own[["source", "target"]], self.view.pairs[["source", "target"]]):
            raise DataError("Pass what this fit's sensitivity() returns.")
        return check_plots.draw_sensitivity(sensitivity, self.view, ax)


class ComparisonPlots(Plots):
    """The plots of a comparison. Each takes `ax`, the Matplotlib axes to draw on, and returns the figure."""

    def __init__(
        self, contrasts: Contrasts, differences: pd.DataFrame, departures: pd.DataFrame, groups: dict[str, FitPlots]
    ) -> None:
        self.contrasts, self.run, self.groups = contrasts, contrasts.run, groups
        self.stage = Stage(contrasts.groups, None)
        pairs = len(contrasts.pairs)
        self.views = {
            label: View.of_differences(contrasts, differences[index * pairs : (index + 1) * pairs], label)
            for index, label in enumerate(contrasts.labels.values())
        }
        self.view = self._view(None)
        if len(groups) > 2 and self.view.has_evidence:
            self.view = View.of_departures(contrasts, departures)

    @cached_property
    def chief_contrasts(self) -> list[str]:
        """All of a few, and of many those that show the most."""
        return _greatest(self._distances)

    @cached_property
    def chief_groups(self) -> list[str]:
        """All of a few. Of many, those that lie furthest from the others, and the one that lies nearest."""
        names, totals = list(self.groups), dict.fromkeys(self.groups, 0.0)
        for ends, label in self.contrasts.labels.items():
            for end in ends:
                totals[names[end]] += self._distances[label]
        return _greatest(totals | {min(totals, key=totals.__getitem__): math.inf})

    @cached_property
    def _distances(self) -> dict[str, float]:
        """By contrast: its different pairs, with the mean size of its differences to part ties."""
        return {
            label: view.pairs.verdict.eq("different").sum() + view.pairs.standardized.abs().mean()
            for label, view in self.views.items()
        }

    @cached_property
    def communities(self) -> Communities:
        """Of the groups' mean network, which the report shows unless it is given others."""
        return find_communities(self.stage.posteriors, [own.view.pairs.verdict for own in self.groups.values()])

    @styled
    def network(self, *, ax: Target = None, **look: Any) -> Figure:
        """Every group's standardized weights, on one layout and one scale.

        Args:
            ax: The axes to draw on. By default a new figure.
            **look: The other options of `fit.plot.network`, such as `layout`, `minimum` and `communities`.

        Example:
            >>> comparison.plot.network(minimum=0.1)
        """
        shared = Look.of(look)
        shared = replace(shared, layout=self.layout) if shared.layout is None else shared
        scenes = {shorten(name, 60): own.stage.weighted(own.view, shared) for name, own in self.groups.items()}
        return draw_scenes(scenes, ax)

    @styled
    def differences(self, contrast: str | None = None, *, ax: Target = None, **look: Any) -> Figure:
        """The differences, on the layout and the scale of the groups' networks.

        Args:
            contrast: A value of that column of `differences()`. By default a panel for each, or for the six that show
                the most.
            ax: The axes to draw on. By default a new figure.
            **look: The other options of `fit.plot.network`, such as `layout`, `minimum` and `communities`.

        Example:
            >>> comparison.plot.differences()
        """
        labels = self.chief_contrasts if contrast is None else [contrast]
        return draw_scenes({label: self.stage.weighted(self._view(label), Look.of(look)) for label in labels}, ax)

    @styled
    def edges(self, contrast: str | None = None, *, top: int = 30, ax: Target = None) -> Figure:
        """The largest standardized differences, with their intervals.

        Args:
            contrast: A value of that column of `differences()`. By default the first.
            top: How many.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> comparison.plot.edges(top=10)
        """
        return charts.draw_edges(self._view(contrast), whole("top", top, 1), ax)

    @styled
    def centrality(self, measures: Any = None, *, communities: Any = None, top: int = 30, ax: Target = None) -> Figure:
        """The groups' centralities side by side.

        Args:
            measures: One or more of the measures of `nodes()`. By default all.
            communities: As for `nodes()`, for the bridge measures.
            top: How many variables to show, ranked by the first measure.
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> comparison.plot.centrality("strength")
        """
        nodes = {name: plots.nodes for name, plots in self.groups.items()}
        return self._centrality(nodes, measures, communities, top, ax)

    @styled
    def trace(self, *, ax: Target = None) -> Figure:
        """Each chain's path, with differences of the first contrast.

        Args:
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> comparison.plot.trace()
        """
        return self._trace(self._view(None), self.contrasts.difference_draws(1, 0), self.contrasts.standardizing, ax)

    def _view(self, contrast: str | None) -> View:
        if contrast is not None and contrast not in self.views:
            raise DataError(unknown("contrast", contrast, self.views))
        return self.views[contrast or next(iter(self.views))]


def _greatest(sizes: dict[str, float]) -> list[str]:
    """In their own order."""
    chosen = sorted(sizes, key=sizes.__getitem__, reverse=True)[:MOST_PANELS]
    return [name for name in sizes if name in chosen]


def main_figures(plots: FitPlots | ComparisonPlots, communities: Any) -> dict[str, Plot]:
    """Those that the command writes as files, by name."""
    coloured: dict[str, Plot] = {"network": plots.network, "centrality": plots.centrality}
    if plots.view.has_evidence:
        coloured["evidence"] = plots.evidence
    if isinstance(plots, ComparisonPlots):
        coloured["differences"] = plots.differences
    return {name: partial(plot, communities=communities) for name, plot in coloured.items()} | {"edges": plots.edges}
