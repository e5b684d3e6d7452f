"""Central intervals of weights, averaged over graphs."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from scipy import sparse

from edgewise.errors import DataError
from edgewise.kernels.structs import Indices, Matrix, Vector

CELLS_AT_ONCE = 2**22


def tail_shares(level: float) -> list[float]:
    """The quantiles that end a central interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise DataError(f"level is a probability such as 0.95, not {level!r}.")
    return [(1 - level) / 2, (1 + level) / 2]


def central_figures(draws: Matrix, level: float, leftovers: Vector | float = 1.0) -> Matrix:
    """Each column's mean, SD and the two ends of its interval, if it had `leftovers` times its variance."""
    means, stretch = draws.mean(axis=0), np.sqrt(leftovers)
    ends = means + stretch * (np.quantile(draws, tail_shares(level), axis=0) - means)
    return np.array([means, stretch * draws.std(axis=0), *ends])


def intervals(
    chains: Sequence[sparse.csr_array], places: Indices, level: float, inclusion: Vector, leftovers: Vector | None
) -> Matrix:
    """The lower and upper end for the columns `places` of each chain's draws. Most are zero too often to need a look.

    With `leftovers`, a pair's draws with an edge get that many times their variance, and a share of `inclusion`.
    """
    shares, count = tail_shares(level), sum(chain.shape[0] for chain in chains)
    held = sum(np.bincount(chain.indices, minlength=chain.shape[1]) for chain in chains)[places]  # type: ignore[index]
    matter = held > shares[0] * (count - 1) if leftovers is None else (held > 0) & (inclusion > shares[0])
    ends, wanted = np.zeros((2, len(places))), np.flatnonzero(matter)
    for own in np.array_split(wanted, 1 + len(wanted) * count // CELLS_AT_ONCE):
        values = np.hstack([chain[:, places[own]].toarray().T for chain in chains])
        if leftovers is None:
            ends[:, own] = np.quantile(np.sort(values), shares, axis=1, overwrite_input=True)
        else:
            ends[:, own] = [_stretched_quantile(values, share, inclusion[own], leftovers[own]) for share in shares]
    return ends


def _stretched_quantile(values: Matrix, share: float, inclusion: Vector, leftovers: Vector) -> Vector:
    """Of a mixture of zero and each row's other values, which are spread out about their mean."""
    counts = np.count_nonzero(values, axis=1)
    means, ordered = values.sum(axis=1) / counts, np.sort(np.where(values == 0, np.inf, values))

    def given_an_edge(own_share: Vector) -> Vector:
        ranks = np.rint(np.clip(own_share, 0, 1) * (counts - 1)).astype(int)
        return means + np.sqrt(leftovers) * (ordered[np.arange(len(ordered)), ranks] - means)

    below, above = share / inclusion, 1 - (1 - share) / inclusion  # its rank, if it lies on that side of zero
    negative = np.where(below < 1, np.minimum(given_an_edge(below), 0), 0)
    return negative + np.where(above > 0, np.maximum(given_an_edge(above), 0), 0)
