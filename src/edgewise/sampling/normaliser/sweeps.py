"""How many sweeps a run of the field records. More rows need more, since an error in a mean is multiplied by them."""

import math

import numpy as np

from edgewise.model.data import Data
from edgewise.sampling.normaliser.field_gibbs import LANES

# These affect the errors, which are measured. Rows for each sweep that is recorded:
USUAL_ROWS, MOST_ROWS = 160, 2000  # for a draw. The first's noise adds about as much as the choice of the probes
MOST_ROWS_MEASURING = 800  # or the runs' noise would hide the distortion
ROWS_CENTRING = 1500
LEAST_SWEEPS, MOST_SWEEPS_CENTRING = 8, 30
MOST_UPDATES = 5e5  # of single variables for each draw: in burn-in, and in recording unless that passes `MOST_ROWS`
MEASURING_NOISE = 0.2  # in posterior SDs, which a measure keeps under if that is cheap


def sweeps_a_draw(data: Data) -> int:
    return math.ceil(max(min(data.rows / USUAL_ROWS, affordable_sweeps(data)), data.rows / MOST_ROWS, LEAST_SWEEPS))


def sweeps_to_measure(data: Data, noise: float) -> int:
    """Given the `noise` of one sweep, in posterior SDs."""
    quiet = min(np.nan_to_num(noise / MEASURING_NOISE) ** 2, affordable_sweeps(data))
    return math.ceil(max(sweeps_a_draw(data), data.rows / MOST_ROWS_MEASURING, quiet))


def sweeps_in_centring(data: Data) -> int:
    return math.ceil(min(data.rows / ROWS_CENTRING, MOST_SWEEPS_CENTRING))


def affordable_sweeps(data: Data) -> float:
    return MOST_UPDATES / LANES / len(data.counts)
