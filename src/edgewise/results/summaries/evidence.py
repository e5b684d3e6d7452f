"""The table of edges: weights with intervals, inclusion, Bayes factors and verdicts."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from edgewise.data.table import NEVER_VARY, SHAPE
from edgewise.errors import DataError
from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.spec import Spec
from edgewise.results.pairs import Pairs
from edgewise.results.posterior import Posterior
from edgewise.results.summaries.intervals import intervals, tail_shares
from edgewise.results.summaries.leftover import PairEstimates, with_leftovers
from edgewise.sampling.diagnostics.estimates import Estimates

__all__ = ["MEASURABLE", "VERDICTS", "edge_table", "pair_estimates", "pair_table", "tail_shares"]

VERDICTS = ("present", "absent", "undecided")
MEASURABLE = 5.0  # as a log Bayes factor. Past this, the rarer state turns up too seldom for its share to be measured
MANY_PAIRS = 3
REASONS = {
    0: "",
    NEVER_VARY: "The two are never seen to vary together, as when one is asked only after one answer to the other. "
    "Fit the rows where both were asked, or join the two into one variable.",
    SHAPE: "They depend on each other in a shape that one weight cannot express, such as a U or categories in no "
    'order. Give one the type "nominal", cutting it into a few bands if it is continuous.',
    MANY_PAIRS: "Among so many pairs, a Bayes factor this large often arises by chance, and the inclusion is not high "
    "enough to rule that out. More rows would tell.",
}


def edge_table(posterior: Posterior, threshold: float = 10, level: float = 0.95) -> pd.DataFrame:
    draws, rescaled = [chain.weights(posterior.layout, np.ones(1)) for chain in posterior.chains], None
    if posterior.layout.q and not posterior.in_conditional_sds:
        rescaled = list(map(posterior.in_own_sds, posterior.chains, draws, strict=True))
    return pair_table(
        posterior.spec,
        posterior.pairs,
        posterior.estimates,
        posterior.prior_inclusion,
        draws,
        posterior.standardizing,
        threshold,
        level,
        leftovers=posterior.table.leftovers,
        blind_spots=posterior.table.blind_spots,
        rescaled=rescaled,
    )


def pair_estimates(estimates: Estimates, prior_inclusion: Vector, pairs: Pairs) -> PairEstimates:
    """From the layout's order to that of `pairs`."""
    place, prior = pairs.place, prior_inclusion[pairs.place]
    return PairEstimates(
        log_odds=estimates.log_odds[place],
        prior_log_odds=logit(np.where((prior > 0) & (prior < 1), prior, np.nan)),  # data cannot speak to a fixed edge
        inclusion=estimates.inclusion[place],
        mcse=estimates.mcse[place],
        weight=estimates.weight[place],
        weight_sd=estimates.weight_sd[place],
        ess=estimates.ess[place],
    )


def pair_table(
    spec: Spec,
    pairs: Pairs,
    estimates: Estimates,
    prior_inclusion: Vector,
    draws: Sequence[sparse.csr_array],
    standardizing: Vector,
    threshold: float,
    level: float,
    verdicts: tuple[str, str, str] = VERDICTS,
    leftovers: Vector | None = None,
    blind_spots: NDArray[np.int8] | None = None,
    rescaled: Sequence[sparse.csr_array] | None = None,
) -> pd.DataFrame:
    """`estimates`, `prior_inclusion` and each chain's `draws` are in the layout's order, and the rest in `pairs`'s.

    `rescaled` takes the place of `draws` in the standardized interval.
    """
    if not (isinstance(threshold, Real) and 1 < threshold < math.inf):
        raise DataError(f"threshold is a Bayes factor above 1, not {threshold!r}.")
    place, names = pairs.place, pd.Series([variable.name for variable in spec.tables[0].nodes]).array
    prior = prior_inclusion[place]
    own = pair_estimates(estimates, prior_inclusion, pairs)
    if leftovers is not None:
        own = with_leftovers(own, leftovers, spec, pairs, standardizing)

    def ends(values: Sequence[sparse.csr_array]) -> Matrix:
        found = intervals(values, place, level, own.inclusion, leftovers)
        return np.where(pairs.signed, found, np.maximum(found, 0))

    lower, upper = ends(draws)
    standardized_lower, standardized_upper = standardizing * (ends(rescaled) if rescaled else [lower, upper])

    log_factor, decisive = own.log_odds - own.prior_log_odds, math.log(threshold)
    favoured, disfavoured = log_factor > decisive, log_factor < -decisive
    reasons = np.select(
        [disfavoured, favoured & (own.inclusion < spec.least_inclusion)],
        [0 if blind_spots is None else blind_spots, MANY_PAIRS],
    )
    is_for, is_against = favoured & (reasons == 0) | (prior == 1), disfavoured & (reasons == 0) | (prior == 0)
    # Where the verdict changes, as inclusion. A pair in a blind spot is undecided on both sides of the lower border.
    low, high = expit(np.add.outer([-decisive, decisive], own.prior_log_odds))
    borders = np.array(
        [low if blind_spots is None else np.where(blind_spots, np.nan, low), np.maximum(high, spec.least_inclusion)]
    )
    never_flipped = np.isin(estimates.inclusion[place], (0, 1)) & ~np.isnan(log_factor)
    return pd.DataFrame(
        {
            "source": names.take(pairs.source),
            "target": names.take(pairs.target),
            "weight": own.weight * pairs.reported,
            "weight_sd": own.weight_sd * pairs.reported,
            "lower": lower * pairs.reported,
            "upper": upper * pairs.reported,
            "standardized": own.weight * standardizing,
            "inclusion": own.inclusion,
            "inclusion_mcse": own.mcse,
            "log_bayes_factor": np.clip(log_factor, -MEASURABLE, MEASURABLE) if spec.bounds_factors else log_factor,
            "verdict": pd.Series(verdicts).array.take(np.select([is_for, is_against], [0, 1], 2)),
            "fragile": (np.abs(own.inclusion - borders) < 2 * own.mcse).any(axis=0),
            "ess": own.ess,
            "rhat": estimates.rhat[place],
            "standardized_lower": standardized_lower,
            "standardized_upper": standardized_upper,
            "signed": pairs.signed,
            "bound": (np.abs(log_factor) >= MEASURABLE) | never_flipped,
            "reason": pd.Series(REASONS).array.take(reasons),
        },
        copy=False,
    )
