"""A comparison's draws: each group's network, and what differs between them."""

import math
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.data.table import NEVER_VARY
from edgewise.kernels.structs import Matrix, Vector
from edgewise.kernels.threads import one_blas_thread
from edgewise.model.priors.partitions import apart_probability
from edgewise.model.priors.stated import FixedCount
from edgewise.results.comparison import readings
from edgewise.results.comparison.groups import group_posteriors, pooled_standardizing
from edgewise.results.comparison.levels import centring_variances
from edgewise.results.pairs import Pairs
from edgewise.results.summaries.centrality import MOST_DRAWS
from edgewise.results.summaries.evidence import edge_table, pair_estimates, pair_table
from edgewise.results.summaries.intervals import central_figures
from edgewise.results.summaries.leftover import discounts
from edgewise.results.summaries.nodes import main_effect_draws, main_effect_labels, main_effect_leftovers
from edgewise.sampling.diagnostics.estimates import Estimates, estimate, indicator_spread, weight_spread
from edgewise.sampling.graph_prior.empty_graph import LOG_FACTOR_BOUND, log_any_difference
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion
from edgewise.sampling.run.group_draws import group_draws
from edgewise.sampling.run.state import Run

VERDICTS = ("different", "same", "undecided")
EVIDENCE = ["inclusion", "inclusion_mcse", "log_bayes_factor", "verdict", "fragile", "bound", "reason"]


class Contrasts:
    def __init__(self, run: Run) -> None:
        self.run, self.spec, self.pairs = run, run.spec, Pairs(run.spec)
        self._draws = group_draws(run.spec.layout, [chain.draws for chain in run.chains])
        self.groups = group_posteriors(run, self._draws)
        self._last_differences: tuple[tuple[float, float], pd.DataFrame] | None = None
        # Each later group minus each earlier one.
        self.labels = {
            (later, earlier): f"{run.spec.groups[later]} - {run.spec.groups[earlier]}"
            for earlier, later in combinations(range(len(self.groups)), 2)
        }

    @cached_property
    def estimates(self) -> Estimates:
        """Of whether any groups differ on each pair."""
        return estimate(self.run)

    @cached_property
    def prior_inclusion(self) -> Vector:
        return prior_inclusion(self.spec)

    @cached_property
    def standardizing(self) -> Vector:
        return pooled_standardizing(self.groups)

    @cached_property
    def log_bayes_factor(self) -> float:
        """For any difference against none, under the prior on which pairs differ. NaN if that prior settles it."""
        is_settled = (self.prior_inclusion[self.pairs.place] == 1).any() or self.spec.fixed.all()
        if is_settled or isinstance(self.spec.priors.edges, FixedCount):
            return math.nan
        leftovers, by_pair = self.spec.difference_leftovers, np.zeros(self.spec.layout.pairs)
        if leftovers is not None:
            own = pair_estimates(self._of_gaps, self.prior_inclusion, self.pairs)
            by_pair[self.pairs.place] = discounts(own, leftovers, self.spec, self.pairs, self.standardizing)
        return log_any_difference(self.run, by_pair)

    @property
    def is_bound(self) -> bool:
        """Whether the true `log_bayes_factor` lies somewhere beyond it."""
        return abs(self.log_bayes_factor) == LOG_FACTOR_BOUND

    def difference_draws(self, later: int, earlier: int) -> sparse.csr_array:
        """Draws (chain after chain) × pairs."""
        return sparse.vstack(self.chain_differences(later, earlier), format="csr")[:, self.pairs.place]

    def chain_differences(self, later: int, earlier: int) -> list[sparse.csr_array]:
        """By chain, draws × the layout's pairs. A draw stores exactly the pairs on which the two groups differ."""
        return [own - other for own, other in zip(self.departing[later], self.departing[earlier], strict=True)]

    @cached_property
    def departing(self) -> list[list[sparse.csr_array]]:
        """By group and chain, the weights of those pairs alone that differ, which are few."""
        layout, masks = self.groups[0].layout, []
        for draws in (chain.draws for chain in self.run.chains):
            stored = np.ones(len(draws.pairs)), draws.pairs, np.append(0, np.cumsum(draws.counts))
            masks.append(sparse.csr_array(stored, shape=(len(draws), layout.pairs)))
        return [
            [own.weights(layout, np.ones(1)).multiply(mask).tocsr() for own, mask in zip(chains, masks, strict=True)]
            for chains in self._draws
        ]

    @cached_property
    def _gaps(self) -> list[sparse.csr_array]:
        """As `_distances`, for the one difference or for the highest of more weights less the lowest."""
        if len(self.groups) == 2:
            return self._distances(1, 0)
        layout, drawn = self.spec.layout, [chain.draws for chain in self.run.chains]
        spreads = (replace(own, values=np.ptp(own.values.reshape(-1, layout.width), axis=1)) for own in drawn)
        return [own.weights(layout, np.ones(1)) for own in spreads]

    def _distances(self, later: int, earlier: int) -> list[sparse.csr_array]:
        """As `chain_differences`, but a nominal pair has the size of its difference, not the difference of sizes."""
        layout = self.spec.layout
        loading = layout.contrasts[later] - layout.contrasts[earlier]
        chains = [chain.draws.weights(layout, loading).copy() for chain in self.run.chains]
        for chain in chains:
            chain.eliminate_zeros()
        return chains

    @cached_property
    def _of_gaps(self) -> Estimates:
        """An allowance for misfit needs the size of what was found, for which the gap stands."""
        return self._between(self._gaps, 1.0)

    def overall(self, threshold: float, level: float) -> pd.DataFrame:
        """A row for each pair, whose evidence is on whether any groups differ, and whose weight is their gap."""
        return self.table(self._of_gaps, self._gaps, threshold, level)

    def differences(self, threshold: float, level: float) -> pd.DataFrame:
        """The last table is kept, since fifty groups make over a thousand contrasts."""
        if self._last_differences is None or self._last_differences[0] != (threshold, level):
            edges = self.edge_tables(threshold, level)
            tables = [self.contrast(*key, edges, threshold, level) for key in self.labels]
            self._last_differences = (threshold, level), pd.concat(tables, ignore_index=True).drop(columns="change")
        return self._last_differences[1].copy()

    def edge_tables(self, threshold: float, level: float) -> list[pd.DataFrame]:
        return [edge_table(group, threshold, level) for group in self.groups]

    def contrast(
        self, later: int, earlier: int, edges: list[pd.DataFrame], threshold: float, level: float
    ) -> pd.DataFrame:
        """One group minus another, given every group's table of `edges`. `change` is the gist of its `reading`."""
        draws, names = self.chain_differences(later, earlier), self.spec.groups
        if self.spec.partitioned:
            prior_share = apart_probability(len(self.groups))
            table = distances = self.table(self._between(draws, prior_share), draws, threshold, level, prior_share)
            if not self.pairs.signed.all():  # a nominal pair's weights can differ greatly and keep their size
                draws = self._distances(later, earlier)
                distances = self.table(self._between(draws, prior_share), draws, threshold, level, prior_share)
                table[EVIDENCE] = distances[EVIDENCE]
            # An allowance for misfit shrinks each table by itself, which would leave them a little at odds.
            table = table.assign(
                **{name: edges[later][name] - edges[earlier][name] for name in ("weight", "standardized")}
            )
        else:
            loading = self.spec.layout.contrasts[later] - self.spec.layout.contrasts[earlier]
            table = distances = self.table(estimate(self.run, loading), draws, threshold, level)
        changes = readings.edge_changes(edges[later], edges[earlier], distances.weight)
        words = readings.pair_readings(table.verdict, changes, names[later])
        return table.assign(contrast=f"{names[later]} - {names[earlier]}", reading=words, change=changes)

    def table(
        self,
        estimates: Estimates,
        draws: list[sparse.csr_array],
        threshold: float,
        level: float,
        prior_share: float = 1.0,
    ) -> pd.DataFrame:
        pairs, prior = copy(self.pairs), self.prior_inclusion * prior_share
        pairs.signed = np.ones(len(pairs), bool)  # even a difference of two sizes can be negative
        unseen = np.zeros(len(pairs), bool)  # two that never vary together in a group cannot be shown to be the same
        for spots in (table.blind_spots for table in self.spec.tables if table.blind_spots is not None):
            unseen |= spots == NEVER_VARY
        misfit = self.spec.difference_leftovers, (NEVER_VARY * unseen).astype(np.int8)
        table = pair_table(
            self.spec, pairs, estimates, prior, draws, self.standardizing, threshold, level, VERDICTS, *misfit
        )
        return table.assign(signed=self.pairs.signed)

    def _between(self, draws: list[sparse.csr_array], prior_share: float) -> Estimates:
        """Two groups differ where the pair does, in the share of those draws that have them in different sets."""
        overall, (weight, variance, ess, rhat) = self.estimates, weight_spread(draws)
        own = replace(overall, weight=weight, weight_sd=np.sqrt(variance), ess=ess, rhat=rhat)
        if prior_share == 1:
            return own
        apart, error = indicator_spread(draws)
        # One draw's worth of prior keeps the share off 0 and 1.
        share = (apart * self.groups[0].count + prior_share) / (self._differing_draws + 1)
        against = np.logaddexp(np.log1p(-share), -overall.log_odds)
        return replace(own, log_odds=np.log(share) - against, inclusion=overall.inclusion * share, sampling_error=error)

    @cached_property
    def _differing_draws(self) -> Vector:
        pairs = np.concatenate([chain.draws.pairs for chain in self.run.chains])
        return np.bincount(pairs, minlength=self.spec.layout.pairs).astype(float)

    def strength(self, level: float) -> pd.DataFrame:
        """Differences in the sum of absolute standardized weights, which is half that of the variables' strengths."""
        first = self.groups[0]
        weights = (first.pairs.weight_draws(chains, np.ones(1))[first.spread(MOST_DRAWS)] for chains in self._draws)
        totals = [(abs(own) @ self.standardizing)[:, None] for own in weights]
        return self._by_contrast(totals, pd.DataFrame(index=[0]), level, ("stronger", "weaker"))

    @one_blas_thread()
    def main_differences(self, level: float) -> pd.DataFrame:
        """Differences in thresholds, and in continuous variables' means and conditional SDs in their own units."""
        labels, draws = main_effect_labels(self.groups[0]), [main_effect_draws(group) for group in self.groups]
        leftovers = main_effect_leftovers(self.groups[0], self.spec.level_difference_leftovers)
        # A comparison of format version 1 keeps the intervals that it had.
        unseen = [centring_variances(group) for group in self.groups] if self.spec.partitioned else None
        return self._by_contrast(draws, labels, level, ("higher", "lower"), leftovers, unseen)

    def _by_contrast(
        self,
        draws: list[Matrix],
        labels: pd.DataFrame,
        level: float,
        words: tuple[str, str],
        leftovers: Vector | float = 1.0,
        unseen: list[Vector] | None = None,
    ) -> pd.DataFrame:
        """From each group's draws × quantities, which have a row each in `labels`.

        `unseen` is a variance that each group's draws lack. It overlaps with the `leftovers`, so the larger counts.
        """
        parts, means = [], [own.mean(axis=0) for own in draws]
        for later, earlier in self.labels:
            gaps = draws[later] - draws[earlier]
            widened = 1 + (unseen[later] + unseen[earlier]) / np.maximum(gaps.var(axis=0), 1e-300) if unseen else 0
            difference, sd, lower, upper = central_figures(gaps, level, np.maximum(leftovers, widened))
            parts.append([difference, sd, lower, upper, means[earlier], means[later]])
        table = pd.concat([labels] * len(parts), ignore_index=True)
        table["contrast"] = np.repeat(list(self.labels.values()), len(labels))
        table[["difference", "sd", "lower", "upper", "earlier", "later"]] = np.hstack(parts).T
        names = np.repeat([self.spec.groups[later] for later, _ in self.labels], len(labels))
        return table.assign(reading=readings.interval_readings(table, *words, names.tolist()))
