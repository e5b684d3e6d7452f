"""The product of the discrete field's conditionals, over the distinct rows of the data."""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import (
    IndexMatrix,
    Indices,
    Matrix,
    Scores,
    Stack,
    Struct,
    Vector,
    aligned,
    aligned_zeros,
    whole_lines,
)
from edgewise.kernels.vector import add_scaled, copy, dot, exp, largest, log, total


class Rows(Struct):
    """What depends on the parameters stands twice, so that a trial leaves the kept side as it was."""

    scores: Scores  # variables × rows
    repeats: Vector
    rest: Stack  # side × variable × row: 2 Σ_t M_st x_t
    residuals: Stack  # repeats × (x_s − E[x_s | rest])
    values: Matrix  # side × variable: the log of its conditionals
    kept: Indices  # the side of each variable
    live: Indices
    work: Matrix
    odds: Vector


def make_rows(scores: Matrix, missing: IndexMatrix, categories: int) -> Rows:
    incomplete = missing[:, 0].max(initial=-1) + 1
    distinct, repeats = distinct_rows(scores[incomplete:].astype(np.float32))
    p, used = scores.shape[1], incomplete + len(distinct)
    rows = whole_lines(used)  # the spare ones count zero times
    return Rows(
        scores=aligned(np.resize(np.vstack([scores[:incomplete], distinct], dtype=np.float32), (rows, p)).T),
        repeats=aligned(np.concatenate([np.ones(incomplete), repeats, np.zeros(rows - used)])),
        rest=aligned_zeros((2, p, rows)),
        residuals=aligned_zeros((2, p, rows)),
        values=np.zeros((2, p)),
        kept=np.zeros(p, np.int64),
        live=np.zeros(p, np.int64),
        work=aligned_zeros((3, rows)),
        odds=np.zeros(categories),
    )


def distinct_rows(rows: Scores) -> tuple[Scores, Indices]:
    if rows.size == 0:
        return rows[:0], np.zeros(0, np.int64)
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, repeats = np.unique(as_bytes, return_index=True, return_counts=True)
    return rows[first], repeats


@kernel
def category_sums(thresholds: Vector, rest: Vector, odds: Vector, work: Matrix) -> float:
    """Fill `work` with z = exp(rest), Z = Σ_c odds_c zᶜ and dZ/dz by Horner's rule. Returns log(exp(τ) / odds)."""
    z, normaliser, derivative = work[0], work[1], work[2]
    peak, top = largest(thresholds), len(thresholds) - 1
    for c in range(top + 1):
        odds[c] = exp(thresholds[c] - peak)
    highest, next_highest = odds[top], odds[top - 1]
    for i in range(len(z)):
        z[i] = exp(rest[i])
        derivative[i] = highest
        normaliser[i] = highest * z[i] + next_highest
    for c in range(top - 2, -1, -1):
        coefficient = odds[c]
        for i in range(len(z)):
            derivative[i] = derivative[i] * z[i] + normaliser[i]
            normaliser[i] = normaliser[i] * z[i] + coefficient
    return peak


@kernel
def update_conditional(
    rows: Rows, s: int, thresholds: Vector, changes: Vector, counts: Vector, center: float, fresh: bool
) -> None:
    """Recompute one variable's conditionals after its couplings grew by `changes`, from zero if `fresh`."""
    side = rows.live[s] = 1 - rows.kept[s]
    rest, residuals, scores, repeats = rows.rest[side, s], rows.residuals[side, s], rows.scores[s], rows.repeats
    if fresh:
        rest[:] = 0.0
    else:
        copy(rest, rows.rest[1 - side, s])
    for t in range(len(changes)):
        if changes[t] != 0:
            add_scaled(rest, 2 * changes[t], rows.scores[t])
    peak = category_sums(thresholds, rest, rows.odds, rows.work)
    z, normaliser, derivative = rows.work[0], rows.work[1], rows.work[2]
    value = dot(thresholds, counts) - peak * total(counts)
    for i in range(len(rest)):
        value += repeats[i] * ((scores[i] + center) * rest[i] - log(normaliser[i]))
    for i in range(len(rest)):
        residuals[i] = repeats[i] * (scores[i] + center - derivative[i] * z[i] / normaliser[i])
    rows.values[side, s] = value


@kernel
def conditional_threshold_slopes(rows: Rows, counts: Vector, slopes: Vector) -> None:
    """Observed less expected counts, for the variable that was updated last."""
    z, normaliser, share, repeats = rows.work[0], rows.work[1], rows.work[2], rows.repeats
    for i in range(len(z)):
        share[i] = repeats[i] / normaliser[i]
    for c in range(len(slopes)):
        expected = 0.0
        for i in range(len(z)):
            expected += share[i]
            share[i] *= z[i]
        slopes[c] = counts[c] - rows.odds[c] * expected


@kernel
def conditional_pair_slope(rows: Rows, s: int, t: int) -> float:
    residuals, scores = rows.residuals, rows.scores
    return 2 * (dot(residuals[rows.live[s], s], scores[t]) + dot(residuals[rows.live[t], t], scores[s]))
