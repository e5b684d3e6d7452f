"""Plots and the HTML page."""

import os
import sys
from contextlib import suppress

# A notebook passes its MPLBACKEND to every program that it starts, and Matplotlib refuses to load where that backend
# is not installed. Files need no backend, so load it without one, and then apply the setting if it can be applied.
if "matplotlib" not in sys.modules and (_backend := os.environ.get("MPLBACKEND")):
    del os.environ["MPLBACKEND"]
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
