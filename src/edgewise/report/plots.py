"""`fit.plot` and `comparison.plot`. Each plot draws on `ax` if one is given, and returns its figure."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from edgewise.errors import DataError, unknown, whole
from edgewise.kernels.structs import Matrix, Vector
from edgewise.report import charts, check_plots
from edgewise.report.layout import arrange, read_layout
from edgewise.report.networks import draw_scenes
from edgewise.report.scene import Scene, evidence_scene, weighted_scene
from edgewise.report.style import Target, shorten
from edgewise.report.view import View
from edgewise.results.comparison.contrasts import Contrasts
from edgewise.results.posterior import Posterior
from edgewise.results.predictive.checks import Check
from edgewise.results.summaries.centrality import membership
from edgewise.results.summaries.clusters import clusters
from edgewise.results.summaries.nodes import Nodes, pick_measure
from edgewise.results.summaries.sensitivity import Sensitivity
from edgewise.sampling.run.state import Run


class _Plots:
    run: Run
    posteriors: list[Posterior]  # the networks that share one layout and one scale

    @cached_property
    def _weights(self) -> Matrix:
        return np.array([own.estimates.weight[own.pairs.place] * own.standardizing for own in self.posteriors])

    @cached_property
    def layout(self) -> pd.DataFrame:
        """Each variable's x and y. Pass it as `layout=` to draw another network in the same places."""
        first = self.posteriors[0]
        return arrange([first.pairs.square(own) for own in self._weights], first.names)

    def positions(self, layout: Any = None) -> Matrix:
        return read_layout(self.layout if layout is None else layout, self.posteriors[0].names)

    def clusters(self, *, ax: Target = None) -> Figure:
        """How often two variables share a block, under `StochasticBlock`."""
        return charts.draw_clusters(clusters(self.run), self.run.spec.variables, ax)

    def _scale(self, scale: float | None) -> float:
        return float(np.abs(self._weights).max()) if scale is None else scale

    def _draw(self, scenes: dict[str, Scene], communities: Any, ax: Target) -> Figure:
        return draw_scenes(
            scenes, ax, None if communities is None else membership(communities, self.posteriors[0].names)
        )

    def _centrality(self, nodes: dict[str, Nodes], measures: Any, communities: Any, top: int, ax: Target) -> Figure:
        available = next(iter(nodes.values())).measures(communities)
        usable = [measure for measure, draws in available.items() if not np.isnan(draws).all()]
        chosen = [measures] if isinstance(measures, str) else list(measures or usable)
        for measure in chosen:
            pick_measure(available, measure)
        tables = {name: own.table(communities) for name, own in nodes.items()}
        return charts.draw_centrality(tables, self.run.spec.variables, chosen, whole("top", top, 1), ax)

    def _trace(self, view: View, weights: sparse.csr_array, factors: Vector, ax: Target) -> Figure:
        """`weights` are draws × pairs, and `factors` standardize them."""
        draws = [chain.draws for chain in self.run.chains]
        traces: dict[str, Vector] = {"Log posterior": np.concatenate([own.statistic("lp") for own in draws])}
        if view.has_evidence:
            traces[f"{'Differences' if self.run.spec.groups else 'Edges'} in each draw"] = np.concatenate(
                [own.counts for own in draws]
            )
        worst = view.pairs[view.pairs.inclusion > 0.1].rhat.nlargest(1).index
        for why, pairs in (("the largest", view.strongest(1)), ("the highest R-hat", view.pairs.loc[worst])):
            for pair, label in zip(pairs.index, view.pair_labels(pairs), strict=True):
                traces[f"{label} ({why})"] = weights[:, [pair]].toarray()[:, 0] * factors[pair]
        return charts.draw_traces(self.run, traces, ax)


class FitPlots(_Plots):
    def __init__(
        self, nodes: Nodes, edges: pd.DataFrame, check: Callable[[], Check], among: list[Posterior] | None = None
    ) -> None:
        """`check` is called for the default model check, and `among` are the groups that this network is one of."""
        self.nodes, self._check, self.run = nodes, check, nodes.posterior.run
        self.posteriors, self.view = among or [nodes.posterior], View.of_edges(nodes.posterior, edges)

    @cached_property
    def check(self) -> Check:
        return self._check()

    def scene(self, layout: Any = None, scale: float | None = None) -> Scene:
        return weighted_scene(self.view, self.positions(layout), self._scale(scale))

    def network(
        self, *, layout: Any = None, scale: float | None = None, communities: Any = None, ax: Target = None
    ) -> Figure:
        """The standardized weights. `scale` is the one that gets the widest line."""
        return self._draw({"": self.scene(layout, scale)}, communities, ax)

    def evidence(
        self, verdicts: Any = None, *, layout: Any = None, communities: Any = None, ax: Target = None
    ) -> Figure:
        """Which pairs are present, absent and undecided; or only those with the given `verdicts`."""
        return self._draw({"": evidence_scene(self.view, self.positions(layout), verdicts)}, communities, ax)

    def edges(self, *, top: int = 30, ax: Target = None) -> Figure:
        """The largest standardized weights, with their intervals."""
        return charts.draw_edges(self.view, whole("top", top, 1), ax)

    def centrality(self, measures: Any = None, *, communities: Any = None, top: int = 30, ax: Target = None) -> Figure:
        """Measures from `nodes()`, with their intervals."""
        return self._centrality({"": self.nodes}, measures, communities, top, ax)

    def inclusion(self, *, ax: Target = None) -> Figure:
        """A heat map of the inclusion probabilities."""
        return charts.draw_inclusion(self.view, ax)

    def trace(self, *, ax: Target = None) -> Figure:
        """Each chain's path. Chains that agree overlap, and have no trend."""
        posterior = self.nodes.posterior
        return self._trace(self.view, posterior.weight_draws, posterior.standardizing, ax)

    def calibration(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """For each variable, observed shares against predicted probabilities."""
        return check_plots.draw_calibration(check or self.check, self.view.variables, ax)

    def margins(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """Each variable's distribution, observed and simulated."""
        return check_plots.draw_margins(check or self.check, self.view.variables, ax)

    def correlations(self, check: Check | None = None, *, ax: Target = None) -> Figure:
        """Each pair's correlation, observed and simulated."""
        return check_plots.draw_correlations(check or self.check, ax)

    def sensitivity(self, sensitivity: Sensitivity, *, ax: Target = None) -> Figure:
        """Each pair's Bayes factor against the slab's scale, from the result of `fit.sensitivity()`."""
        own = sensitivity.curves.query("factor == 1") if isinstance(sensitivity, Sensitivity) else None
        if own is None or not np.array_equal(own[["source", "target"]], self.view.pairs[["source", "target"]]):
            raise DataError("Pass what this fit's sensitivity() returns.")
        return check_plots.draw_sensitivity(sensitivity, self.view, ax)


class ComparisonPlots(_Plots):
    """Where there are more than two groups, `contrast` is a value of that column of `differences()`."""

    def __init__(self, contrasts: Contrasts, differences: pd.DataFrame, groups: dict[str, FitPlots]) -> None:
        self.contrasts, self.run, self.posteriors, self.groups = contrasts, contrasts.run, contrasts.groups, groups
        pairs = len(contrasts.pairs)
        self.views = {
            label: View.of_differences(contrasts, differences[index * pairs : (index + 1) * pairs], label)
            for index, label in enumerate(contrasts.labels.values())
        }

    def scene(self, contrast: str | None = None, layout: Any = None, scale: float | None = None) -> Scene:
        return weighted_scene(self._view(contrast), self.positions(layout), self._scale(scale))

    def network(
        self, *, layout: Any = None, scale: float | None = None, communities: Any = None, ax: Target = None
    ) -> Figure:
        """Every group's standardized weights, on one layout and one scale."""
        layout = self.layout if layout is None else layout
        scenes = {shorten(name, 60): plots.scene(layout, scale) for name, plots in self.groups.items()}
        return self._draw(scenes, communities, ax)

    def differences(
        self,
        contrast: str | None = None,
        *,
        layout: Any = None,
        scale: float | None = None,
        communities: Any = None,
        ax: Target = None,
    ) -> Figure:
        """The differences, on the layout and the scale of the groups' networks. By default, a panel a contrast."""
        labels = list(self.views) if contrast is None else [contrast]
        return self._draw({label: self.scene(label, layout, scale) for label in labels}, communities, ax)

    def evidence(
        self, verdicts: Any = None, *, layout: Any = None, communities: Any = None, ax: Target = None
    ) -> Figure:
        """Which pairs are different, the same and undecided. One verdict covers all the groups."""
        return self._draw({"": evidence_scene(self._view(None), self.positions(layout), verdicts)}, communities, ax)

    def edges(self, contrast: str | None = None, *, top: int = 30, ax: Target = None) -> Figure:
        """The largest standardized differences, with their intervals."""
        return charts.draw_edges(self._view(contrast), whole("top", top, 1), ax)

    def centrality(self, measures: Any = None, *, communities: Any = None, top: int = 30, ax: Target = None) -> Figure:
        """Measures from each group's `nodes()`, side by side."""
        nodes = {name: plots.nodes for name, plots in self.groups.items()}
        return self._centrality(nodes, measures, communities, top, ax)

    def inclusion(self, *, ax: Target = None) -> Figure:
        """A heat map of the probability that a pair differs."""
        return charts.draw_inclusion(self._view(None), ax)

    def trace(self, *, ax: Target = None) -> Figure:
        """Each chain's path, with differences of the first contrast."""
        contrasts, loadings = self.contrasts, self.run.spec.layout.contrasts
        weights = contrasts.pairs.weight_draws(self.run, loadings[1] - loadings[0])
        return self._trace(self._view(None), weights, contrasts.standardizing, ax)

    def _view(self, contrast: str | None) -> View:
        if contrast is not None and contrast not in self.views:
            raise DataError(unknown("contrast", contrast, self.views))
        return self.views[contrast or next(iter(self.views))]
