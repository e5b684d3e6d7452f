"""One layout and one scale, for all the networks of a fit or of a comparison."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from edgewise.kernels.structs import Matrix
from edgewise.report.layout import arrange, read_layout
from edgewise.report.look import Look
from edgewise.report.scene import Scene, evidence_scene, weighted_scene
from edgewise.report.view import View
from edgewise.results.posterior import Posterior
from edgewise.results.summaries.nodes import Nodes


class Stage:
    def __init__(self, posteriors: list[Posterior], nodes: Nodes | None) -> None:
        """`nodes` has the measures that a look may name. A picture of differences has none."""
        self.posteriors, self.nodes, self.names = posteriors, nodes, posteriors[0].names

    @cached_property
    def _weights(self) -> Matrix:
        return np.array([own.estimates.weight[own.pairs.place] * own.standardizing for own in self.posteriors])

    @cached_property
    def layout(self) -> pd.DataFrame:
        return arrange([self.posteriors[0].pairs.square(own) for own in self._weights], self.names)

    def weighted(self, view: View, look: Look) -> Scene:
        return weighted_scene(view, self._positions(look), look, float(np.abs(self._weights).max()), self.nodes)

    def evidence(self, view: View, look: Look, verdicts: Any = None) -> Scene:
        return evidence_scene(view, self._positions(look), look, verdicts, self.nodes)

    def _positions(self, look: Look) -> Matrix:
        return read_layout(self.layout if look.layout is None else look.layout, self.names)
