"""A rough network from linear regressions, which fills the gaps and simulates rows like the data's."""

from dataclasses import replace

import numpy as np

from edgewise.data.regressions import Regressions
from edgewise.data.sampling_variance import standardised
from edgewise.data.table import Table
from edgewise.kernels.structs import Matrix
from edgewise.model.conditionals import category_shares, conditional_moments, rest_scores
from edgewise.model.data import make_data, starting_rows
from edgewise.model.discrete.coding import Coding
from edgewise.model.network import Network, network_of
from edgewise.sampling.moves.imputation import impute

THRESHOLD_ROUNDS, THRESHOLD_ROWS = 8, 2000
FILLING_ROUNDS, FILLING_SWEEPS = 2, 4
SIMULATED_ROWS = 2000
FORGETTING_SWEEPS, KEPT_SWEEPS = 4, 6  # from the data's own rows, so even a field that mixes slowly stays near them


class RoughFit:
    """Its random numbers are always the same, so it is a function of the data."""

    def __init__(self, table: Table, coding: Coding, regressions: Regressions) -> None:
        self.table, self.coding, self.regressions, self.rng = table, coding, regressions, np.random.default_rng(0)
        start = starting_rows(table, coding)
        self.scores = start.scores[np.argsort(start.positions)]
        self.network = self._network()
        self.known = np.ones(self.scores.shape[1])  # by score, the share of its residual that the data settle
        if start.incomplete:
            data = make_data(table, coding, start)
            for _ in range(FILLING_ROUNDS):
                before = self.scores.copy()
                for _ in range(FILLING_SWEEPS):
                    impute(self.network, data, self.rng)
                self.scores[start.positions[: start.incomplete]] = np.hstack([data.x[:, :-1], data.y])
                self.regressions = Regressions(self.scores, table.row_weights)
                self.network = self._network()
            one, other = (
                standardised(self.regressions.residuals(own), table.row_weights) for own in (before, self.scores)
            )
            self.known = self.regressions.shares @ (one * other)

    def _network(self) -> Network:
        """A regression's slope over its residual variance is a weight: exactly so if all variables are Normal."""
        coding, regressions, p = self.coding, self.regressions, len(self.coding.head)
        weights = -0.5 * regressions.precision / np.outer(regressions.sds, regressions.sds)
        weights[:p, :p][coding.head[:, None] == coding.head] = 0.0
        means = (
            regressions.means[p:] + np.linalg.solve(weights[p:, p:], weights[p:, :p] @ regressions.means[:p])
            if p
            else regressions.means
        )
        network = network_of(np.zeros(coding.levels.shape), weights, means.copy())
        rows = slice(None, None, 1 + len(self.scores) // THRESHOLD_ROWS)
        scores, shares = self.scores[rows], regressions.shares[rows] / regressions.shares[rows].sum()
        rests = np.ascontiguousarray(rest_scores(network, scores)) if p else scores
        for head, codes in zip(coding.heads.tolist(), coding.codes_of(scores.T), strict=True):
            count, span = coding.categories[head], slice(head, coding.stop[head])
            wanted, levels = np.bincount(codes, shares, count) + 0.1 / len(codes), coding.levels[span, :count]
            own_precision = regressions.precision[span, span] / np.outer(regressions.sds[span], regressions.sds[span])
            # The linear discriminant's intercepts, and then steps towards each category's share.
            explained = own_precision - np.diag(regressions.sds[span] ** -2)
            thresholds = np.log(wanted) - 0.5 * np.einsum("ac,ab,bc->c", levels, explained, levels)
            for _ in range(THRESHOLD_ROUNDS):
                network.thresholds[head, :count] = thresholds
                thresholds += np.log(wanted / (shares @ category_shares(coding, network, head, rests) + 1e-12))
        return network

    def residuals(self) -> Matrix:
        """Each score less its conditional mean."""
        if len(self.coding.head) == 0:
            return self.regressions.residuals(self.scores)
        return self.scores - conditional_moments(self.coding, self.network, self.scores)[0]

    def simulate(self) -> Matrix:
        chosen = self.rng.choice(len(self.scores), SIMULATED_ROWS, p=self.regressions.shares)
        blank = self.table.holding(np.full((SIMULATED_ROWS, len(self.table.variables)), np.nan))
        data = make_data(blank, self.coding, replace(starting_rows(blank, self.coding), scores=self.scores[chosen]))
        kept = []
        for _ in range(FORGETTING_SWEEPS + KEPT_SWEEPS):
            impute(self.network, data, self.rng)
            kept.append(np.hstack([data.x[:, :-1], data.y]))
        return np.vstack(kept[FORGETTING_SWEEPS:])
