"""The table of edges: weights with intervals, inclusion, Bayes factors and verdicts."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from edgewise.errors import DataError
from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.layout import Layout
from edgewise.results.pairs import Pairs
from edgewise.results.posterior import Posterior
from edgewise.sampling.diagnostics.estimates import Estimates
from edgewise.sampling.run.draws import Draws

VERDICTS = ("present", "absent", "undecided")
CELLS_AT_ONCE = 2**22


def edge_table(posterior: Posterior, threshold: float = 10, level: float = 0.95) -> pd.DataFrame:
    pairs, standardizing = posterior.pairs, posterior.standardizing
    interval = intervals(posterior.layout, posterior.chains, np.ones(1), level)
    return pair_table(
        posterior.names, pairs, posterior.estimates, posterior.prior_inclusion, interval, standardizing, threshold
    )


def pair_table(
    names: list[str],
    pairs: Pairs,
    estimates: Estimates,
    prior_inclusion: Vector,
    interval: Matrix,
    standardizing: Vector,
    threshold: float,
    verdicts: tuple[str, str, str] = VERDICTS,
) -> pd.DataFrame:
    if not (isinstance(threshold, Real) and 1 < threshold < math.inf):
        raise DataError(f"threshold is a Bayes factor above 1, not {threshold!r}.")
    place, labels = pairs.place, pd.array(names, dtype="str")
    prior, inclusion, mcse = prior_inclusion[place], estimates.inclusion[place], estimates.mcse[place]
    free = (prior > 0) & (prior < 1)  # data cannot speak for or against an edge that the prior fixes
    odds = np.where(free, prior, np.nan) / (1 - prior)
    log_factor = estimates.log_odds[place] - np.log(odds)
    is_for, is_against = (
        (log_factor > math.log(threshold)) | (prior == 1),
        (log_factor < -math.log(threshold)) | (prior == 0),
    )
    borders = 1 / (1 + np.outer([threshold, 1 / threshold], 1 / odds))  # where the verdict changes, as inclusion
    return pd.DataFrame(
        {
            "source": labels.take(pairs.source),
            "target": labels.take(pairs.target),
            "weight": estimates.weight[place] * pairs.reported,
            "weight_sd": estimates.weight_sd[place] * pairs.reported,
            "lower": interval[0, place] * pairs.reported,
            "upper": interval[1, place] * pairs.reported,
            "standardized": estimates.weight[place] * standardizing,
            "inclusion": inclusion,
            "inclusion_mcse": mcse,
            "log_bayes_factor": log_factor,
            "verdict": pd.array(verdicts, dtype="str").take(np.select([is_for, is_against], [0, 1], 2)),
            "fragile": (np.abs(inclusion - borders) < 2 * mcse).any(axis=0),
            "ess": estimates.ess[place],
            "rhat": estimates.rhat[place],
        }
    )


def tail_shares(level: float) -> list[float]:
    """The quantiles that end a central interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise DataError(f"level is a probability such as 0.95, not {level!r}.")
    return [(1 - level) / 2, (1 + level) / 2]


def intervals(layout: Layout, drawn: Sequence[Draws], loading: Vector, level: float) -> Matrix:
    """The lower and upper end for each pair of the layout. Most are zero too often to need a look."""
    shares, pairs, count = tail_shares(level), layout.pairs, sum(map(len, drawn))
    chains = [chain.weights(layout, loading) for chain in drawn]
    held = sum(np.bincount(draws.indices, minlength=pairs) for draws in chains)
    ends, wanted = np.zeros((2, pairs)), np.flatnonzero(held > shares[0] * (count - 1))
    for columns in np.array_split(wanted, 1 + len(wanted) * count // CELLS_AT_ONCE):
        values = np.hstack([draws[:, columns].toarray().T for draws in chains])
        ends[:, columns] = np.quantile(np.sort(values), shares, axis=1, overwrite_input=True)
    return ends
