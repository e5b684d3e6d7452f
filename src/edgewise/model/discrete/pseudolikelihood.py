"""The product of the discrete field's conditionals, over the distinct rows of the data."""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.structs import (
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
from edgewise.model.discrete.coding import Coding


class Rows(Struct):
    """What depends on the parameters stands twice, so that a trial leaves the kept side as it was."""

    scores: Scores  # scores × rows
    repeats: Vector  # the summed weight of the rows that each one stands for
    rest: Stack  # side × score × row: 2 Σ_t M_st x_t
    residuals: Stack  # repeats × (x_s − E[x_s | rest])
    values: Matrix  # side × variable: the log of its conditionals
    kept: Indices  # the side of each variable
    live: Indices
    work: Matrix
    odds: Vector


def make_rows(coding: Coding, scores: Matrix, weights: Vector, incomplete: int) -> Rows:
    """The first `incomplete` rows change as they are imputed, so each keeps a place of its own."""
    first, kind = distinct_rows(scores[incomplete:].astype(np.float32))
    distinct, repeats = scores[incomplete + first], np.bincount(kind, weights[incomplete : incomplete + len(kind)])
    p, used = scores.shape[1], incomplete + len(distinct)
    rows = whole_lines(used)  # the spare ones count zero times
    return Rows(
        scores=aligned(np.resize(np.vstack([scores[:incomplete], distinct], dtype=np.float32), (rows, p)).T),
        repeats=aligned(np.concatenate([weights[:incomplete], repeats, np.zeros(rows - used)])),
        rest=aligned_zeros((2, p, rows)),
        residuals=aligned_zeros((2, p, rows)),
        values=np.zeros((2, p)),
        kept=np.zeros(p, np.int64),
        live=np.zeros(p, np.int64),
        work=aligned_zeros((work_rows(coding), rows)),
        odds=np.zeros(coding.levels.shape[1]),
    )


def work_rows(coding: Coding) -> int:
    """The room that `category_sums` and `nominal_shares` need."""
    return 3 + np.max(coding.stop - coding.head, initial=0)


def distinct_rows(rows: Scores) -> tuple[Indices, Indices]:
    """The first row of each kind, and the kind of each row."""
    if rows.size == 0:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]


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
def nominal_shares(coding: Coding, head: int, thresholds: Vector, rests: Matrix, work: Matrix) -> None:
    """Fill `work` with a row for each category's probability, and after those the log normaliser."""
    count = len(thresholds)
    peak, mass = work[count], work[count + 1]
    peak[:], mass[:] = -np.inf, 0.0
    for c in range(count):
        logits = work[c]
        logits[:] = thresholds[c]
        for a in range(count - 1):
            add_scaled(logits, coding.levels[head + a, c], rests[a])
        for i in range(len(peak)):
            peak[i] = max(peak[i], logits[i])
    for c in range(count):
        shares = work[c]
        for i in range(len(peak)):
            shares[i] = exp(shares[i] - peak[i])
            mass[i] += shares[i]
    for i in range(len(peak)):
        peak[i] += log(mass[i])
    for c in range(count):
        shares = work[c]
        for i in range(len(peak)):
            shares[i] /= mass[i]


@kernel
def update_rest(rows: Rows, s: int, changes: Vector, fresh: bool) -> None:
    """Follow a growth of one score's couplings by `changes`, from zero if `fresh`."""
    side = rows.live[s] = 1 - rows.kept[s]
    rest = rows.rest[side, s]
    if fresh:
        rest[:] = 0.0
    else:
        copy(rest, rows.rest[1 - side, s])
    for t in range(len(changes)):
        if changes[t] != 0:
            add_scaled(rest, 2 * changes[t], rows.scores[t])


@kernel
def update_nominal(
    rows: Rows, coding: Coding, head: int, thresholds: Vector, counts: Vector, slopes: Vector, fresh: bool
) -> None:
    """Recompute a nominal variable's conditionals, and if `fresh` the `slopes` in its thresholds."""
    side, work, repeats = rows.live[head], rows.work, rows.repeats
    nominal_shares(coding, head, thresholds, rows.rest[side, head:], work)
    value = dot(thresholds, counts) - dot(repeats, work[len(thresholds)])
    for s in range(head, coding.stop[head]):
        rest, residuals, scores = rows.rest[side, s], rows.residuals[side, s], rows.scores[s]
        copy(residuals, scores)
        for c in range(len(thresholds)):
            add_scaled(residuals, -coding.levels[s, c], work[c])
        for i in range(len(rest)):
            value += repeats[i] * scores[i] * rest[i]
            residuals[i] *= repeats[i]
    rows.values[side, head] = value
    if fresh:
        for c in range(len(thresholds)):
            slopes[c] = counts[c] - dot(repeats, work[c])


@kernel
def update_ordered(
    rows: Rows, s: int, thresholds: Vector, counts: Vector, center: float, slopes: Vector, fresh: bool
) -> None:
    """The same for a variable whose categories lie one step apart, the lowest at −`center`."""
    side = rows.live[s]
    rest, residuals, scores, repeats = rows.rest[side, s], rows.residuals[side, s], rows.scores[s], rows.repeats
    peak = category_sums(thresholds, rest, rows.odds, rows.work)
    z, normaliser, derivative = rows.work[0], rows.work[1], rows.work[2]
    value = dot(thresholds, counts) - peak * total(counts)
    for i in range(len(rest)):
        value += repeats[i] * ((scores[i] + center) * rest[i] - log(normaliser[i]))
    for i in range(len(rest)):
        residuals[i] = repeats[i] * (scores[i] + center - derivative[i] * z[i] / normaliser[i])
    rows.values[side, s] = value
    if fresh:
        _ordered_threshold_slopes(rows, counts, slopes[: len(thresholds)])


@kernel
def _ordered_threshold_slopes(rows: Rows, counts: Vector, slopes: Vector) -> None:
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
