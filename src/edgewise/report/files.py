"""A plot as the bytes of a file, the same whatever the user's Matplotlib settings."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from edgewise.report.fonts import fallbacks
from edgewise.report.settings import StyledFigure, own_style

Plot = Callable[..., Figure]  # takes `ax`
DPI, MOST_PIXELS = 300, 3000  # across
SAVING: dict[str, Any] = {
    **{
        name: matplotlib.rcParamsDefault[name]
        for name in matplotlib.rcParams
        if name.startswith(("savefig", "svg", "pdf"))
    },
    "svg.fonttype": "none",  # text stays text: it can be edited, and the viewer's fonts cover every script
    "svg.hashsalt": "edgewise",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": None}


def as_files(plot: Plot, formats: Sequence[str]) -> dict[str, bytes]:
    files = {}
    with own_style(SAVING):
        figure = plot(ax=StyledFigure())
        fonts, dpi = fallbacks(figure), min(DPI, MOST_PIXELS / figure.get_figwidth())
        # Matplotlib can embed only TrueType fonts whole, and most East Asian ones are not.
        with own_style({"pdf.fonttype": 3} if fonts else None), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            for form in formats:
                figure.savefig(file := io.BytesIO(), format=form, dpi=dpi, metadata=UNDATED[form])
                figure.set_layout_engine("none")  # it is laid out now
                files[form] = file.getvalue()
    if None in fonts and {*formats} != {"svg"}:
        warnings.warn(
            "No font on this computer has every letter of the names, so PNG and PDF figures show boxes. "
            "Install one, such as Noto Sans, or download the figures from the report on a computer that has one.",
            stacklevel=1,
        )
    return files
