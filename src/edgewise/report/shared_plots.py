"""The plots that a fit and a comparison both have."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from edgewise.errors import whole
from edgewise.kernels.structs import Vector
from edgewise.report import charts
from edgewise.report.look import Look
from edgewise.report.networks import draw_scenes
from edgewise.report.settings import styled
from edgewise.report.stage import Stage
from edgewise.report.style import Target
from edgewise.report.view import View
from edgewise.results.summaries.clusters import clusters
from edgewise.results.summaries.nodes import Nodes
from edgewise.sampling.run.state import Run


class Plots:
    run: Run
    stage: Stage
    view: View  # of the pairs that have verdicts

    @property
    def layout(self) -> pd.DataFrame:
        """Each variable's x and y. Pass it as `layout=` to draw another network in the same places."""
        return self.stage.layout

    @styled
    def evidence(self, verdicts: Any = None, *, ax: Target = None, **look: Any) -> Figure:
        """The network of verdicts: present, absent and undecided, or whether any compared groups differ.

        Args:
            verdicts: Those to draw. By default all, as far as they do not bury the rest.
            ax: The axes to draw on. By default a new figure.
            **look: The other options of `fit.plot.network`, such as `layout`, `minimum` and `communities`.

        Example:
            >>> fit.plot.evidence(["present", "undecided"])
        """
        return draw_scenes({"": self.stage.evidence(self.view, Look.of(look), verdicts)}, ax)

    @styled
    def inclusion(self, *, ax: Target = None) -> Figure:
        """A heat map of the probability that a pair is present or, in a comparison, that any groups differ.

        Args:
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> fit.plot.inclusion()
        """
        return charts.draw_inclusion(self.view, ax)

    @styled
    def clusters(self, *, ax: Target = None) -> Figure:
        """How often two variables share a block, under `StochasticBlock`.

        Args:
            ax: The axes to draw on. By default a new figure.

        Example:
            >>> ew.fit("examples/wine.csv", priors=ew.Priors(edges=ew.StochasticBlock()), draws=50).plot.clusters()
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

    def _trace(self, view: View, weights: sparse.csr_array, factors: Vector, ax: Target) -> Figure:
        """`weights` are draws × pairs, and `factors` standardize them."""
        draws = [chain.draws for chain in self.run.chains]
        title, levels = "Log posterior", np.array([own.statistic("lp") for own in draws])
        if any(chain.checks for chain in self.run.chains):
            # Each chain simulates its own normaliser, whose error in level is multiplied by the rows and moves no draw.
            title, levels = f"{title}, less each chain's own constant", levels - levels.mean(axis=1, keepdims=True)
        traces: dict[str, Vector] = {title: levels.ravel()}
        if view.has_evidence:
            traces[f"{'Differences' if self.run.spec.groups else 'Edges'} in each draw"] = np.concatenate(
                [own.counts for own in draws]
            )
        largest = view.strongest(1)
        worst = view.pairs[view.pairs.inclusion > 0.1].rhat.nlargest(1).index.difference(largest.index)
        for why, pairs in (("the largest", largest), ("the highest R-hat", view.pairs.loc[worst])):
            for pair, label in zip(pairs.index, view.pair_labels(pairs), strict=True):
                traces[f"{label} ({why})"] = weights[:, [pair]].toarray()[:, 0] * factors[pair]
        return charts.draw_traces(self.run, traces, ax)
