"""Rows that are not independent, though no clusters were named: a fit would be too sure of itself."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from edgewise.data.audit.suspicions import looks_like_repeated_id
from edgewise.data.read.column import Column, read_column
from edgewise.data.read.source import Source
from edgewise.data.regressions import regress
from edgewise.data.sampling_variance import cluster_variances, row_variances, standardised
from edgewise.data.table import Table
from edgewise.data.variable import Array
from edgewise.data.wording import counted, to_pass
from edgewise.errors import DataError

MOST_COLUMNS, MOST_ROWS = 30, 20_000  # that are looked at
FEWEST_ROWS = 30
HARMLESS_INFLATION = 1.1  # of the weights' variances, on average over the pairs
HARMLESS_CORRELATION = 0.15  # between neighbouring rows
HARMLESS_REPEATS = 0.15  # the share of rows that copy an earlier one
SURE = 3  # standard errors
INSIST = "If the rows are independent all the same, pass cluster=False or --independent."


def repeated_ids(source: Source, table: Table, skipped: set[str | None]) -> list[str]:
    """A problem for each column, used or not, that looks like an ID whose rows are alike enough to matter."""
    found = []
    for raw in source.columns:
        with suppress(DataError):  # a column that cannot be read is no ID
            if raw.name not in skipped and looks_like_repeated_id(column := read_column(raw).take(table.positions)):
                found += _if_alike(column, table)
    return found


def _if_alike(column: Column, table: Table) -> list[str]:
    ids = np.where(np.isnan(column.values), -1 - np.arange(table.rows), np.searchsorted(column.distinct, column.values))
    rows = np.argsort(ids, kind="stable")[:MOST_ROWS]
    scores = _normal_scores(table, rows, without=column.name)
    if scores.shape[1] < 2:
        return []
    ones, zeros = np.ones(len(rows)), np.zeros(len(rows), np.int64)
    regressions = regress(scores, ones)
    residuals, pairs = (
        standardised(regressions.residuals(regressions.scores), ones),
        np.triu_indices(scores.shape[1], 1),
    )
    clustered = cluster_variances(residuals, ones, ids[rows], zeros, zeros).by_pair[pairs]
    ratios = clustered / np.maximum(row_variances(residuals, ones).by_pair[pairs], 1e-12)
    sizes = np.unique(ids[rows], return_counts=True)[1]
    noise = np.sqrt(2 * (sizes @ (sizes - 1))) / len(rows)  # of one pair's ratio, were the rows independent
    # The rows may be alike in all variables a little, or in a few a lot.
    on_average = ratios.mean() > max(HARMLESS_INFLATION, 1 + SURE * noise / np.sqrt(len(ratios)))
    if not (on_average or ratios.max() > np.maximum(2, 1 + 3 * SURE * noise)):
        return []
    return [
        f"Column {column.name!r} looks like an ID: {counted(len(column.distinct), 'value')} in {table.rows:,} rows. "
        f"Rows that share one are alike, so weights would vary up to {ratios.max():.1f} times as much as a fit would "
        f"say. Pass {to_pass('cluster', column.name)}. {INSIST}"
    ]


def dependence_warnings(table: Table) -> list[str]:
    """What the rows show by themselves, with no ID to go by."""
    if table.rows < FEWEST_ROWS:
        return []
    advice = f"Intervals and Bayes factors are then too sure. Name their clusters with cluster= or --cluster. {INSIST}"
    if copies := _copied_rows(table.values):
        return [f"{copies:,} of {table.rows:,} rows are copies of others, far more than chance would give. {advice}"]
    if correlation := _neighbour_correlation(table):
        return [f"Neighbouring rows are alike (correlation {correlation:.2f}), as repeated measures are. {advice}"]
    return []


def _copied_rows(values: Array) -> int:
    """Chance would make more rows that differ in just one column than rows that differ in none."""
    cells = np.nan_to_num(values[:MOST_ROWS, :MOST_COLUMNS], nan=-0.123)
    cells = np.column_stack([np.unique(column, return_inverse=True)[1] for column in cells.T])
    terms = cells * np.random.default_rng(0).integers(2**40, size=cells.shape[1])
    patterns, firsts, counts = np.unique(terms.sum(axis=1), return_index=True, return_counts=True)
    repeated = np.count_nonzero(counts > 1)
    if repeated < HARMLESS_REPEATS * len(patterns) or repeated < 10:
        return 0
    near = sum(len(patterns) - len(np.unique(patterns - column)) for column in terms[firsts].T)
    if repeated < SURE * near:
        return 0
    return len(values) - len(np.unique(np.nan_to_num(values, nan=-0.123), axis=0))


def _neighbour_correlation(table: Table) -> float:
    """Sorting makes neighbours alike along a few directions, and dependence along most."""
    rows = np.arange(min(table.rows, MOST_ROWS))
    scores = np.nan_to_num(_normal_scores(table, rows))
    scores = scores[:, ~_sort_keys(scores)]
    if scores.shape[1] < 2:
        return 0.0
    axes, spreads, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    axes = axes[:, spreads > 1e-6 * spreads[0]]
    if axes.shape[1] < 2:
        return 0.0
    lagged = axes[1:].T @ axes[:-1]
    typical = float(np.quantile(np.linalg.eigvalsh(lagged + lagged.T) / 2, 0.4, method="lower"))
    return typical if typical > max(HARMLESS_CORRELATION, SURE / np.sqrt(len(rows))) else 0.0


def _sort_keys(scores: Array) -> np.ndarray:
    """The columns by which the rows are sorted: each runs one way wherever the keys before it stay the same."""
    steps, keys = np.diff(scores, axis=0), np.zeros(scores.shape[1], bool)
    while len(found := np.flatnonzero(((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & ~keys)):
        keys[found[0]], steps = True, steps[steps[:, found[0]] == 0]
    return keys


def _normal_scores(table: Table, rows: np.ndarray, without: str | None = None) -> Array:
    columns = np.array([column for column, variable in enumerate(table.nodes) if variable.name != without], int)
    ranks = pd.DataFrame(table.values[np.ix_(rows, columns[:: 1 + len(columns) // MOST_COLUMNS])]).rank().to_numpy()
    return ndtri(ranks / (np.count_nonzero(~np.isnan(ranks), axis=0) + 1))
