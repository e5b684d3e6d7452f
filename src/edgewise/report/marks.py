"""How each variable is drawn: a label in an outline, or a dot. Sizes are in points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.colors import to_rgb

from edgewise.kernels.structs import Matrix, Vector
from edgewise.report.fonts import text_width
from edgewise.report.look import WHITE, Swatch
from edgewise.report.style import INK

LINE_HEIGHT = 1.15  # ems
PADDING = np.array([0.5, 0.35])  # ems
DOT = 0.45  # its radius, in ems
RING = 2.4  # its width


@dataclass(frozen=True, eq=False)
class Mark:
    label: str  # empty for a dot
    font_size: float
    swatch: Swatch
    ring: float = 0  # the share of the outline that is drawn thick

    @cached_property
    def half(self) -> Vector:
        """Half the width and height."""
        if not self.label:
            return np.full(2, DOT * self.font_size)
        ems = np.array([text_width(self.label), LINE_HEIGHT * (1 + self.label.count("\n"))]) / 2 + PADDING
        return self.font_size * np.maximum(ems, [ems[1], 0])

    @property
    def radius(self) -> float:
        """Of the corners."""
        return 0.0 if self.swatch.square else float(min(*self.half, 0.95 * self.font_size))

    @property
    def ink(self) -> str:
        """Of the label, which a dark fill of the user's must not swallow."""
        return INK if np.dot(to_rgb(self.swatch.fill), [0.3, 0.59, 0.11]) > 0.5 else WHITE

    @cached_property
    def outline(self) -> Matrix:
        """Clockwise from the middle of the top, and back to it."""
        angles = np.pi / 2 * (np.arange(4)[:, None] + np.linspace(0, 1, 7))
        corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * (self.half - self.radius)
        rounded = corners[:, None] + self.radius * np.stack([np.sin(angles), np.cos(angles)], axis=2)
        return np.vstack([[0, self.half[1]], *rounded, [0, self.half[1]]])

    @property
    def arc(self) -> Matrix:
        """The ring's part of the outline."""
        walked = np.append(0, np.cumsum(np.hypot(*np.diff(self.outline, axis=0).T)))
        end = self.ring * walked[-1]
        return np.vstack([self.outline[walked < end], [np.interp(end, walked, axis) for axis in self.outline.T]])
