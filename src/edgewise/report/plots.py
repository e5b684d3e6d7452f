"""`fit.plot` and `comparison.plot`. Each plot draws on `ax` if one is given, and returns its figure."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from edgewise.errors import DataError, unknown, whole
from edgewise.kernels.structs import Matrix, Vector
from edgewise.report import charts, check_plots
from edgewise.report.files import Plot
from edgewise.report.layout import arrange, read_layout
from edgewise.report.look import Look
from edgewise.report.networks import draw_scenes
from edgewise.report.scene import Scene, evidence_scene, weighted_scene
from edgewise.report.settings import styled
from edgewise.report.style import Target, shorten
from edgewise.report.view import View
from edgewise.results.comparison.contrasts import Contrasts
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.checks import Check
from edgewise.results.summaries.clusters import clusters
from edgewise.results.summaries.nodes import Nodes
from edgewise.results.summaries.sensitivity import Sensitivity
from edgewise.sampling.run.state import Run


class Plots:
    """What the plots of a fit and of a comparison share."""

    run: Run
    posteriors: list[Posterior]  # the networks that share one layout and one scale
    view: View  # of the pairs that have verdicts
    nodes: Nodes | None = None  # a picture of differences has none

    @cached_property
    def _weights(self) -> Matrix:
        return np.array([own.estimates.weight[own.pairs.place] * own.standardizing for own in self.posteriors])

    @cached_property
    def layout(self) -> pd.DataFrame:
        """Each variable's x and y. Pass it as `layout=` to draw another network in the same places."""
        first = self.posteriors[0]
        return arrange([first.pairs.square(own) for own in self._weights], first.names)

    def _positions(self, look: Look) -> Matrix:
        return read_layout(self.layout if look.layout is None else look.layout, self.posteriors[0].names)

    def weighted_scene(self, look: Look, view: View | None = None) -> Scene:
        largest = float(np.abs(self._weights).max())
        return weighted_scene(view or self.view, self._positions(look), look, largest, self.nodes)

    def evidence_scene(self, look: Look, verdicts: Any = None) -> Scene:
        return evidence_scene(self.view, self._positions(look), look, verdicts, self.nodes)

    @styled
    def evidence(self, verdicts: Any = None, *, ax: Target = None, **look: Any) -> Figure:
        """The network of verdicts: present, absent and undecided, or for a comparison different, same and undecided.

        `verdicts` names those to draw, and the other options are those of `network`.

        >>> fit.plot.evidence(["present", "undecided"])
        """
        return draw_scenes({"": self.evidence_scene(Look.of(look), verdicts)}, ax)

    @styled
    def inclusion(self, *, ax: Target = None) -> Figure:
        """A heat map of the probability that a pair is present or, in a comparison, that it differs.

        >>> fit.plot.inclusion()
        """
        return charts.draw_inclusion(self.view, ax)

    @styled
    def clusters(self, *, ax: Target = None) -> Figure:
        """How often two variables share a block, under `StochasticBlock`.

        >>> fit.plot.clusters()
        """
        return charts.draw_clusters(clusters(self.run), self.view.variables, ax)

    def _centrality(self, nodes: dict[str, Nodes], measures: Any, communities: Any, top: int, ax: Target) -> Figure:
        first = next(iter(nodes.values()))
        usable = [measure for measure, draws in first.measures(communities).items() if not np.isnan(draws).all()]
        chosen = [measures] if isinstance(measures, str) else list(measures or usable)
        for measure in chosen:
            first.measure(measure, communities)
        tables = {name: own.table(communities) for name, own in nodes.items()}
        return charts.draw_centrality(tables, self.view.variables, chosen, whole("top", top, 1), ax)

    def _trace(self, weights: sparse.csr_array, factors: Vector, ax: Target) -> Figure:
        """`weights` are draws × pairs, and `factors` standardize them."""
        view, draws = self.view, [chain.draws for chain in self.run.chains]
        title, levels = "Log posterior", np.array([own.statistic("lp") for own in draws])
        if any(chain.checks for chain in self.run.chains):
            # Each chain simulates its own normaliser, whose error in level is multiplied by the rows and moves no draw.
            title, levels = f"{title}, less each chain's own constant", levels - levels.mean(axis=1, keepdims=True)
        traces: dict[str, Vector] = {title: levels.ravel()}
        if view.has_evidence:
            traces[f"{'Differences' if self.run.spec.groups else 'Edges'} in each draw"] = np.concatenate(
                [own.counts for own in draws]
            )
        worst = view.pairs[view.pairs.inclusion > 0.1].rhat.nlargest(1).index
        for why, pairs in (("the largest", view.strongest(1)), ("the highest R-hat", view.pairs.loc[worst])):
            for pair, label in zip(pairs.index, view.pair_labels(pairs), strict=True):
                traces[f"{label} ({why})"] = weights[:, [pair]].toarray()[:, 0] * factors[pair]
        return charts.draw_traces(self.run, traces, ax)


class FitPlots(Plots):
    """The plots of one network. Each takes `ax`, the Matplotlib axes to draw on, and returns the figure."""

    nodes: Nodes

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
        self.posteriors, self.view = among or [nodes.posterior], View.of_edges(nodes.posterior, edges)

    @cached_property
    def check(self) -> Check:
        return self._check()

    @styled
    def network(self, *, ax: Target = None, **look: Any) -> Figure:
        """The standardized weights, as lines between the variables.

        ax: the axes to draw on. By default, a new figure of a size to fit.
        layout: a table like `plot.layout`, or {name: (x, y)}.
        scale: the weight that gets the widest line. By default the largest.
        minimum: leave out weights smaller than this in size.
        communities: colour the variables by these, given as for `nodes()`.
        labels: {name: label} for some variables, a list for all, or "names" in place of a file's labels.
        node_size: a multiple of the usual size; or a measure of `nodes()`, or {name: value}, for sizes to follow.
        node_colors: one colour, a list with one for each community, or a mapping from communities or variables.
        edge_colors: two colours, for positive and for negative weights.
        predictability: draw a ring around each variable, as far round as the share of it that the rest explain.

        >>> fit.plot.network(minimum=0.1, communities=fit.communities(), predictability=True).savefig("network.pdf")
        """
        return draw_scenes({"": self.weighted_scene(Look.of(look))}, ax)

    @styled
    def edges(self, *, top: int = 30, ax: Target = None) -> Figure:
        """The `top` largest standardized weights, with their intervals.

        >>> fit.plot.edges(top=10)
        """
        return charts.draw_edges(self.view, whole("top", top, 1), ax)

    @styled
    def centrality(self, measures: Any = None, *, communities: Any = None, top: int = 30, ax: Target = None) -> Figure:
        """The `measures` of `nodes(communities)`, by default all, for the `top` variables on the first of them.

        >>> fit.plot.centrality(["strength", "closeness"])
        """
        return self._centrality({"": self.nodes}, measures, communities, top, ax)

    @styled
    def trace(self, *, ax: Target = None) -> Figure:
        """Each chain's path. Chains that agree overlap, and have no trend.

        >>> fit.plot.trace()
        """
        return self._trace(self.nodes.posterior.weight_draws, self.nodes.posterior.standardizing, ax)

    @styled
    def calibration(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """For each variable, observed shares against predicted probabilities. `check` is by default `fit.check()`.

        >>> fit.plot.calibration()
        """
        return check_plots.draw_calibration(check or self.check, self.view.variables, ax)

    @styled
    def margins(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """Each variable's distribution, observed and simulated. `check` is by default `fit.check()`.

        >>> fit.plot.margins(fit.check(200))
        """
        return check_plots.draw_margins(check or self.check, self.view.variables, ax)

    @styled
    def correlations(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """Each pair's correlation, observed and simulated. `check` is by default `fit.check()`.

        >>> fit.plot.correlations()
        """
        return check_plots.draw_correlations(check or self.check, ax)

    @styled
    def sensitivity(self, sensitivity: Sensitivity, *, ax: Target = None) -> Figure:
        """Each pair's Bayes factor against the slab's scale, from the `sensitivity` of this fit.

        >>> fit.plot.sensitivity(fit.sensitivity())
        """
        own = sensitivity.curves.query("factor == 1") if isinstance(sensitivity, Sensitivity) else None
        if own is None or not np.array_equal(own[["source", "target"]], self.view.pairs[["source", "target"]]):
            raise DataError("Pass what this fit's sensitivity() returns.")
        return check_plots.draw_sensitivity(sensitivity, self.view, ax)


class ComparisonPlots(Plots):
    """The plots of a comparison. Each takes `ax`, the Matplotlib axes to draw on, and returns the figure."""

    def __init__(self, contrasts: Contrasts, differences: pd.DataFrame, groups: dict[str, FitPlots]) -> None:
        self.contrasts, self.run, self.posteriors, self.groups = contrasts, contrasts.run, contrasts.groups, groups
        pairs = len(contrasts.pairs)
        self.views = {
            label: View.of_differences(contrasts, differences[index * pairs : (index + 1) * pairs], label)
            for index, label in enumerate(contrasts.labels.values())
        }
        self.view = self._view(None)

    @styled
    def network(self, *, ax: Target = None, **look: Any) -> Figure:
        """Every group's standardized weights, on one layout and one scale. The options are `fit.plot.network`'s.

        >>> comparison.plot.network(minimum=0.1)
        """
        shared = Look.of(look)
        shared = replace(shared, layout=self.layout) if shared.layout is None else shared
        return draw_scenes({shorten(name, 60): own.weighted_scene(shared) for name, own in self.groups.items()}, ax)

    @styled
    def differences(self, contrast: str | None = None, *, ax: Target = None, **look: Any) -> Figure:
        """The differences, on the layout and the scale of the groups' networks, with the options of `network`.

        `contrast` is a value of that column of `differences()`. By default each has a panel.

        >>> comparison.plot.differences("old - young")
        """
        labels = list(self.views) if contrast is None else [contrast]
        return draw_scenes({label: self.weighted_scene(Look.of(look), self._view(label)) for label in labels}, ax)

    @styled
    def edges(self, contrast: str | None = None, *, top: int = 30, ax: Target = None) -> Figure:
        """The `top` largest standardized differences of one `contrast`, by default the first, with their intervals.

        >>> comparison.plot.edges("old - young", top=10)
        """
        return charts.draw_edges(self._view(contrast), whole("top", top, 1), ax)

    @styled
    def centrality(self, measures: Any = None, *, communities: Any = None, top: int = 30, ax: Target = None) -> Figure:
        """The `measures` of each group's `nodes(communities)` side by side, for the `top` variables on the first.

        >>> comparison.plot.centrality("strength")
        """
        nodes = {name: plots.nodes for name, plots in self.groups.items()}
        return self._centrality(nodes, measures, communities, top, ax)

    @styled
    def trace(self, *, ax: Target = None) -> Figure:
        """Each chain's path, with differences of the first contrast.

        >>> comparison.plot.trace()
        """
        contrasts, loadings = self.contrasts, self.run.spec.layout.contrasts
        weights = contrasts.pairs.weight_draws([chain.draws for chain in self.run.chains], loadings[1] - loadings[0])
        return self._trace(weights, contrasts.standardizing, ax)

    def _view(self, contrast: str | None) -> View:
        if contrast is not None and contrast not in self.views:
            raise DataError(unknown("contrast", contrast, self.views))
        return self.views[contrast or next(iter(self.views))]


def main_figures(plots: FitPlots | ComparisonPlots, communities: Any) -> dict[str, Plot]:
    """Those that the command writes as files, by name."""
    coloured: dict[str, Plot] = {"network": plots.network, "centrality": plots.centrality}
    if plots.view.has_evidence:
        coloured["evidence"] = plots.evidence
    if isinstance(plots, ComparisonPlots):
        coloured["differences"] = plots.differences
    return {name: partial(plot, communities=communities) for name, plot in coloured.items()} | {"edges": plots.edges}
