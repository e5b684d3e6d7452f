"""More precise weights for a small network: each draw plus its Newton step.

The slopes of the log density have mean zero given the graph, and so has any fixed matrix times them. With the inverse
curvature as that matrix, the step takes away nearly all of a weight's variance within the graph. The curvature is
taken at the mean Σ of earlier sweeps, since it must not depend on the draw. None of this changes a draw.
"""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.matrix import cholesky
from edgewise.kernels.structs import Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import add_scaled, dot
from edgewise.model.layout import pair_index
from edgewise.model.model import Model
from edgewise.sampling.gaussian.tableau import Tableau

# These affect only speed.
MOST_VARIABLES = 16  # past this, the step costs more than it saves
ROWS_A_VARIABLE = 5  # with fewer, the density is too far from Normal
FIRST_SWEEP = 64  # that takes the step; a power of two


class Newton(Struct):
    saved = ("reference", "sums")

    suits: bool
    reference: Matrix  # the mean Σ over the last stretch of sweeps; each is twice as long as the one before
    sums: Matrix  # of Σ in the present stretch
    firsts: Indices  # the row and column of each entry of Θ that is not held at zero
    seconds: Indices
    curvature: Matrix
    step: Vector


def make_newton(q: int, rows: float) -> Newton:
    suits = q <= MOST_VARIABLES and rows >= ROWS_A_VARIABLE * q
    size = q if suits else 0
    entries = size * (size + 1) // 2
    return Newton(
        suits=suits,
        **{name: np.zeros((size, size)) for name in ("reference", "sums")},
        **{name: np.zeros(entries, np.int64) for name in ("firsts", "seconds")},
        curvature=np.zeros((entries, entries)),
        step=np.zeros(entries),
    )


@kernel
def takes_step(newton: Newton, sweep: int) -> bool:
    return newton.suits != 0 and sweep >= FIRST_SWEEP


@kernel
def follow_covariance(newton: Newton, covariance: Matrix, sweeps: int) -> None:
    """Call after each sweep, with their number so far."""
    for j, sums in enumerate(newton.sums):
        add_scaled(sums, 1.0, covariance[j])
        if sweeps & (sweeps - 1) == 0:
            for i in range(len(sums)):
                newton.reference[j, i], sums[i] = sums[i] / max(sweeps // 2, 1), 0.0


@kernel
def tally_weights(newton: Newton, model: Model, tableau: Tableau, weight_sums: Vector) -> None:
    count = _fill_system(newton, model, tableau)
    lower, step, precision = newton.curvature, newton.step[:count], tableau.covariance.precision
    if cholesky(lower, lower, count):
        for k in range(count):
            step[k] = (step[k] - dot(step[:k], lower[k])) / lower[k, k]
        for k in range(count - 1, -1, -1):
            step[k] /= lower[k, k]
            add_scaled(step[:k], -step[k], lower[k])
    else:
        step[:] = 0.0
    for k in range(count):
        a, b = newton.firsts[k], newton.seconds[k]
        if a != b:  # a weight is −Θ / 2
            weight_sums[pair_index(model.layout, a, b)] -= 0.5 * (precision[a, b] + step[k])


@kernel
def _fill_system(newton: Newton, model: Model, tableau: Tableau) -> int:
    """The slopes and the curvature, in the entries of Θ with its diagonal halved. Returns how many there are."""
    data, covariance, power, count = model.groups[0].data, tableau.covariance, 2 * tableau.det_power, 0
    firsts, seconds = newton.firsts, newton.seconds
    for a, of_a in enumerate(newton.reference):
        for b in range(a + 1):
            if a != b and not model.present[a, b]:
                continue
            slab = tableau.tightness[a] * tableau.tightness[b] if a != b else 0.0
            scatter = data.yy[a, b] - data.xy[0, a] * model.parameters[b] if a != b else tableau.totals[a]
            newton.step[count] = power * covariance.matrix[a, b] - scatter - slab * covariance.precision[a, b]
            firsts[count], seconds[count], row, of_b = a, b, newton.curvature[count], newton.reference[b]
            for k in range(count + 1):
                c, d = np.uint64(firsts[k]), np.uint64(seconds[k])
                row[k] = power * (of_a[c] * of_b[d] + of_a[d] * of_b[c])
            row[count] += slab
            count += 1
    return count
