"""The options of a network plot, checked, and put in the order of the variables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import is_color_like, to_hex

from edgewise.data.wording import printable, refuse
from edgewise.errors import DataError, unknown
from edgewise.kernels.structs import Vector
from edgewise.report.style import BLUE, VERMILLION
from edgewise.results.summaries.centrality import find_variable
from edgewise.results.summaries.communities import membership
from edgewise.results.summaries.nodes import Nodes

WHITE = "#ffffff"
# Light enough for dark text. Those that look alike under colour blindness get different shapes.
FILLS = (
    *("#8fc7f2", "#ffb866", "#86dcb4", "#f2a9d8", "#f7ec6e", "#b49cf0"),
    *("#c9c9c9", "#f7857c", "#a3bf4a", "#c4a484", "#4fc3cf", "#dff5c4"),
)
ONE_SHAPE = 6  # communities, past which every other one is square
GROWTH = (0.85, 1.6)  # the sizes of the nodes with the least and the most of a value


@dataclass(frozen=True)
class Swatch:
    fill: str = WHITE
    square: bool = False
    text: str = ""  # in the legend


@dataclass(frozen=True, eq=False)
class Look:
    """`FitPlots.network` explains each."""

    layout: Any = None
    scale: float | None = None
    communities: Any = None
    minimum: float = 0
    labels: Any = None
    node_size: Any = 1
    node_colors: Any = None
    edge_colors: Any = (BLUE, VERMILLION)
    predictability: bool = False

    @staticmethod
    def of(options: dict[str, Any]) -> Look:
        valid = [field.name for field in fields(Look)]
        refuse([unknown("option", name, valid) for name in options if name not in valid])
        look = Look(**options)
        if look.scale is not None and not _is_size(look.scale):
            raise DataError(f"scale is the standardized weight of the widest line, not {look.scale!r}.")
        if not _is_size(look.minimum):
            raise DataError(f"minimum is the smallest standardized weight to draw, not {look.minimum!r}.")
        return look

    def line_colours(self) -> list[str]:
        """For positive and negative weights."""
        if not isinstance(self.edge_colors, tuple | list) or len(self.edge_colors) != 2:
            raise DataError("edge_colors is two colours: one for positive weights, and one for negative.")
        return [_colour(colour) for colour in self.edge_colors]

    def own_labels(self, names: list[str]) -> dict[int, str]:
        """By column, the labels that replace the usual ones."""
        if self.labels is None:
            return {}
        labels = names if isinstance(self.labels, str) and self.labels == "names" else self.labels
        given = _by_variable("labels", labels, names).items()
        return {column: "\n".join(map(printable, str(label).split("\n"))) for column, label in given}

    def growth(self, names: list[str], nodes: Nodes | None) -> Vector:
        """Each node's size, as a multiple of the usual one."""
        size = self.node_size
        if isinstance(size, Real):
            if not (_is_size(size) and size):
                raise DataError(f"node_size multiplies the usual size, so it cannot be {size!r}.")
            return np.full(len(names), float(size))
        if isinstance(size, str):
            values = _own(nodes, "node_size").measure(size, self.communities).mean(axis=0)
        else:
            given = pd.Series(_by_variable("node_size", size, names)).reindex(range(len(names)))
            values = pd.to_numeric(given, errors="coerce").to_numpy(float)
        if not np.isfinite(values).all():
            raise DataError("node_size needs a number for every variable.")
        return np.interp(values, [values.min(), values.max()], GROWTH) if np.ptp(values) else np.ones(len(names))

    def rings(self, names: list[str], nodes: Nodes | None) -> Vector:
        if not self.predictability:
            return np.zeros(len(names))
        return np.nan_to_num(_own(nodes, "predictability").measure("predictability").mean(axis=0))

    def swatches(self, names: list[str]) -> tuple[list[Swatch], list[Swatch]]:
        """One for each variable, and those of the legend."""
        members, groups = pd.factorize(membership({} if self.communities is None else self.communities, names))
        fills = {group: FILLS[index % len(FILLS)] for index, group in enumerate(groups)}
        chosen, alone, loose = self.node_colors, {}, Swatch(text="no community")
        if isinstance(chosen, Mapping | pd.Series):
            for key, colour in chosen.items():
                if str(key) in fills:
                    fills[str(key)] = _colour(colour)
                else:
                    alone[find_variable(key, names)] = _colour(colour)
        elif is_color_like(chosen):
            alone = dict.fromkeys(range(len(names)), _colour(chosen))
        elif chosen is not None:
            if not isinstance(chosen, tuple | list) or not 0 < len(groups) <= len(chosen):
                raise DataError("node_colors is one colour, a mapping, or a list with a colour for each community.")
            fills = dict(zip(groups, map(_colour, chosen), strict=False))
        keys = [
            Swatch(fills[group], len(groups) > ONE_SHAPE and (index + index // len(FILLS)) % 2 == 1, _title(group))
            for index, group in enumerate(groups)
        ]
        own = [keys[member] if member >= 0 else loose for member in members]
        own = [Swatch(alone[column], usual.square) if column in alone else usual for column, usual in enumerate(own)]
        return own, [key for key in (*keys, loose) if keys and key in own]


def _title(community: str) -> str:
    return f"community {community}" if community.isdecimal() else printable(community)


def _is_size(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def _colour(given: Any) -> str:
    if not is_color_like(given):
        raise DataError(f"{given!r} is not a colour that Matplotlib knows, such as 'teal' or '#0072b2'.")
    return to_hex(given)


def _own(nodes: Nodes | None, option: str) -> Nodes:
    if nodes is None:
        raise DataError(f"A picture of differences has no measures of its own for {option}. Use network().")
    return nodes


def _by_variable(option: str, given: Any, names: list[str]) -> dict[int, Any]:
    if isinstance(given, Mapping | pd.Series):
        return {find_variable(name, names): value for name, value in given.items()}
    if not pd.api.types.is_list_like(given) or len(given) != len(names):
        raise DataError(f"{option} takes a mapping from names, or a list with an item for each of the variables.")
    return dict(enumerate(given))
