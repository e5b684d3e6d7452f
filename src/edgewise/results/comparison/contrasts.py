"""A comparison's draws: each group's network, and what differs between them."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.priors.stated import Bernoulli, FixedCount
from edgewise.model.spec import Spec
from edgewise.results.pairs import Pairs
from edgewise.results.posterior import Posterior, standardizing
from edgewise.results.summaries.evidence import pair_table, tail_shares
from edgewise.results.summaries.nodes import main_effects
from edgewise.sampling.diagnostics.estimates import Estimates, estimate, weight_spread
from edgewise.sampling.graph_prior.empty_graph import log_any_difference
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion
from edgewise.sampling.run.draws import Draws, pair_weights
from edgewise.sampling.run.state import Run

VERDICTS = ("different", "same", "undecided")
MAIN_EFFECT_DRAWS = 1000


class Contrasts:
    def __init__(self, run: Run) -> None:
        self.run, self.spec, self.pairs = run, run.spec, Pairs(run.spec)
        self.groups = [_group_posterior(run, index) for index in range(run.spec.layout.groups)]
        # Each later group minus each earlier one.
        self.labels = {
            (later, earlier): f"{run.spec.groups[later]} - {run.spec.groups[earlier]}"
            for earlier, later in combinations(range(len(self.groups)), 2)
        }

    @cached_property
    def estimates(self) -> dict[tuple[int, int], Estimates]:
        return {key: estimate(self.run, self._loading(*key)) for key in self.labels}

    @cached_property
    def prior_inclusion(self) -> Vector:
        return prior_inclusion(self.spec)

    @cached_property
    def standardizing(self) -> Vector:
        """By pair, what turns a rescaled weight into a standardized one. It is the same for every group."""
        sds = np.sqrt(
            np.average([g.conditional_sds**2 for g in self.groups], 0, [t.rows + 1 for t in self.spec.tables])
        )
        sds[self.spec.layout.p :] = 1
        return standardizing(self.pairs, sds, np.ones(len(self.groups[0].estimates.slot_means)))

    @cached_property
    def log_bayes_factor(self) -> float:
        """For any difference against none, under the prior on which pairs differ. NaN if that prior settles it."""
        if isinstance(self.spec.priors.edges, FixedCount) or (self.prior_inclusion == 1).any() or self.spec.fixed.all():
            return math.nan
        return log_any_difference(self.run)

    def differences(self, threshold: float, level: float) -> pd.DataFrame:
        tables = [
            pair_table(
                self.spec,
                self.pairs,
                self.estimates[key],
                self.prior_inclusion,
                [chain.draws.weights(self.spec.layout, self._loading(*key)) for chain in self.run.chains],
                self.standardizing,
                threshold,
                level,
                VERDICTS,
                self.spec.difference_leftovers,
            ).assign(contrast=label)
            for key, label in self.labels.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def strength(self, level: float) -> pd.DataFrame:
        """Differences in the sum of absolute standardized weights."""
        layout, totals = self.groups[0].layout, []
        for group in range(len(self.groups)):
            slots = np.vstack([_rescaled(self.spec, chain.draws, group) for chain in self.run.chains])
            weights = pair_weights(slots.ravel(), layout, np.ones(1), np.tile(np.arange(layout.pairs), len(slots)))
            totals.append(np.abs(weights.reshape(len(slots), -1)[:, self.pairs.place]) @ self.standardizing)
        rows = {
            label: _describe(totals[later] - totals[earlier], level) for (later, earlier), label in self.labels.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("contrast").reset_index()

    def main_differences(self, level: float) -> pd.DataFrame:
        """Differences in thresholds, and in continuous variables' means and conditional SDs in their own units."""
        effects = [
            pd.DataFrame(main_effects(group, network) for network in group.networks(MAIN_EFFECT_DRAWS))
            for group in self.groups
        ]
        return pd.DataFrame(
            {"variable": name, "parameter": parameter, "contrast": label} | _describe(difference.to_numpy(), level)
            for (later, earlier), label in self.labels.items()
            for (name, parameter), difference in (effects[later] - effects[earlier]).items()
        )

    def _loading(self, later: int, earlier: int) -> Vector:
        return self.spec.layout.contrasts[later] - self.spec.layout.contrasts[earlier]


def _describe(draws: Vector, level: float) -> dict[str, float]:
    lower, upper = np.quantile(draws, tail_shares(level))
    return {"difference": draws.mean(), "sd": draws.std(), "lower": lower, "upper": upper}


def _rescaled(spec: Spec, draws: Draws, group: int) -> Matrix:
    """Draws × one group's weights, in units of conditional SDs."""
    layout = spec.layout
    contrasts = sparse.kron(sparse.eye_array(layout.lengths.sum() // layout.width), layout.contrasts[group, :, None])
    return draws.dense[:, layout.groups * layout.per_group :] + (draws.gated(layout) @ contrasts).toarray()


def _group_posterior(run: Run, group: int) -> Posterior:
    """One group's draws, as those of a single network that has every edge."""
    size, priors = len(run.spec.variables), replace(run.spec.priors, edges=Bernoulli())
    dispersions = (run.spec.dispersion_of(group),)
    spec = Spec((run.spec.tables[group],), priors, edge_probabilities=np.ones((size, size)), dispersions=dispersions)
    layout, chains = spec.layout, []
    first, second = layout.first[layout.first_gated :], layout.second[layout.first_gated :]
    for chain in run.chains:
        count = len(chain.draws)
        own = chain.draws.dense[:, group * layout.per_group : (group + 1) * layout.per_group]
        scales = np.hstack([np.ones((count, layout.p)), np.sqrt(own[:, layout.per_group - layout.q :])])
        weights = _rescaled(run.spec, chain.draws, group) * scales[:, first] * scales[:, second]
        counts, pairs = np.full(count, layout.pairs), np.tile(np.arange(layout.pairs, dtype=np.int32), count)
        chains.append(replace(chain.draws, dense=own, counts=counts, pairs=pairs, values=weights.ravel()))
    weight, variance, ess, rhat = weight_spread([chain.weights(layout, np.ones(1)) for chain in chains])
    slot_means, none = (
        np.mean([chain.mean(layout)[layout.first_gated :] for chain in chains], axis=0),
        np.zeros(len(ess)),
    )
    estimates = Estimates(none, none + 1, none, none, slot_means, weight, np.sqrt(variance), ess, rhat)
    return Posterior(spec, chains, estimates, [run.settings.seed, group])
