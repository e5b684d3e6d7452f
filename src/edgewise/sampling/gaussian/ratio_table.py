"""The ratio Z(G + e) / Z(G) for every pair at once, from a twin that catches up with the graph now and then.

With the pair's own 2 × 2 block of Θ integrated out, the ratio is the prior mean of a function of one number: the
link M that the rest of Θ makes between the two variables. It is a constant where no path joins them, and grows by
1 to 3% for each neighbour that they share. So one twin's M is enough, and it need not follow every flip.
"""

import copy
import math
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.special import gammaincinv

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import Bytes, Matrix, Scores, Struct, Vector
from edgewise.model.spec import Spec
from edgewise.sampling.gaussian.covariance import restart, row_of, start_sweep
from edgewise.sampling.gaussian.tableau import Tableau, close_tableau, open_tableau
from edgewise.sampling.gaussian.twins import needs_ratios

# These affect the answer, by what docs/validation.md measures.
LINK_STEP, LINKS = 0.05, 600  # the grid of |M| √(r_i r_j)
QUANTILES = 400  # for a mean over a Gamma law
VARIABLES_A_SWEEP, LONGEST_LAG = 3, 16  # the twin lags a sweep for each few variables, as each edge then matters less


class RatioTable(Struct):
    saved = ("precision", "inverse_ratios")

    needed: bool
    lag: int  # sweeps between updates
    precision: Matrix  # the twin's
    twin: Tableau  # it works in the arrays of the sampler's own, which must `restart` afterwards
    by_link: Vector
    inverse_ratios: Scores  # by pair, what multiplies the stated odds


def make_ratio_table(spec: Spec, tableau: Tableau) -> RatioTable:
    """`tableau` is the sampler's own, before it has seen the data."""
    q, tilt, needed = spec.layout.q, spec.priors.tilt_for(spec.layout.q), needs_ratios(spec)
    twin = copy.copy(tableau)
    twin.det_power, twin.totals, twin.targets = tilt, tableau.totals.copy(), tableau.targets.copy()
    twin.covariance = copy.copy(tableau.covariance)
    twin.covariance.precision = np.diag(2 * (tilt + 1) / twin.totals[: q * needed])
    return RatioTable(
        needed=needed,
        lag=min(1 + q // VARIABLES_A_SWEEP, LONGEST_LAG) if needed else LONGEST_LAG,
        precision=twin.covariance.precision,
        twin=twin,
        by_link=_inverse_ratios(tilt, (2 * spec.slab.scale * spec.priors.diagonal_rate) ** 2) if needed else np.ones(1),
        inverse_ratios=np.ones((q * needed,) * 2, np.float32),
    )


@cache
def _inverse_ratios(tilt: float, slab_variance: float) -> Vector:
    """On the grid. The block's own link is Normal with a Gamma variance, to which an edge adds the slab's."""
    variances = 2 * gammaincinv(tilt + 1.5, (np.arange(QUANTILES) + 0.5) / QUANTILES)
    squares = (LINK_STEP * np.arange(LINKS)[:, None]) ** 2

    def density(variances: Vector) -> Vector:
        return np.sum(np.exp(-0.5 * squares / variances) / np.sqrt(variances), axis=1)

    return density(variances) / density(variances + slab_variance)


@kernel
def update_ratios(table: RatioTable, present: Bytes, rng: Generator) -> None:
    if not table.needed:
        return
    twin, covariance, ratios, by_link = table.twin, table.twin.covariance, table.inverse_ratios, table.by_link
    restart(covariance)
    for j in range(len(present)):
        open_tableau(twin, j, present)
        close_tableau(twin, rng)
    start_sweep(covariance)
    variances, rates, places = covariance.variances, twin.totals, twin.work
    for j in range(len(present)):
        row, entries = row_of(covariance, j), table.precision[j]
        for i in range(len(entries)):
            link = entries[i] + row[i] / (variances[i] * variances[j] - row[i] ** 2)
            place = abs(link) * math.sqrt(rates[i] * rates[j]) / LINK_STEP + 0.5
            places[i] = place if place < LINKS else LINKS - 1
        for i in range(len(entries)):
            ratios[j, i] = by_link[np.uint64(places[i])]
