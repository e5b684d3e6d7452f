"""Which k of n correlated measurements carry a unit shift: the input, the chains and what they found."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from edgewise.data.wording import printable
from edgewise.errors import DataError
from edgewise.kernels.structs import Matrix, Vector
from edgewise.sampling.diagnostics.estimates import BATCHES, MOST_MCSE
from edgewise.sampling.run.workers import Stop, Workers, stop_on_exit
from edgewise.subset.walk import Walk, take_steps

MOST_MEASUREMENTS = 10_000
SHOWN = 10
KEPT_A_BATCH = 512  # subsets, from which the most probable are counted
WORK_A_CALL = 2**27  # steps × measurements between returns to Python, where Ctrl-C is seen


@dataclass(frozen=True, eq=False, repr=False)
class SubsetSelection:
    """What `select_subset` returns."""

    names: tuple[Any, ...]  # the labels of x or of the covariance, or else positions from 0
    inclusion: Vector  # sums to k
    inclusion_mcse: Vector
    subsets: pd.DataFrame  # the most often drawn: members, probability, probability_mcse
    acceptance: float
    draws: int  # steps a chain
    chains: int
    seed: int

    def table(self) -> pd.DataFrame:
        """A row for each measurement, with the probability that it is shifted and its Monte Carlo error.

        Example:
            >>> ew.select_subset([1.1, -0.2], 1, [[0.3, 0], [0, 0.3]], seed=1).table()
        """

        return pd.DataFrame({"name": self.names, "inclusion": self.inclusion, "inclusion_mcse": self.inclusion_mcse})

    def __repr__(self) -> str:
        error = self.inclusion_mcse.max()
        lines = [
            f"edgewise selection of {self.inclusion.sum():,.0f} among {len(self.names):,} measurements.",
            f"{self.chains} × {self.draws:,} steps, seed {self.seed}, {self.acceptance:.1%} accepted. "
            f"Largest Monte Carlo error of an inclusion {error:.3f}.",
            *(
                [f"Warning: Not settled (Monte Carlo error above {MOST_MCSE}). Take more draws."]
                * (not error <= MOST_MCSE)
            ),
            "The most probable subsets:",
        ]
        for members, probability in zip(self.subsets.members, self.subsets.probability, strict=True):
            lines.append(f"  {probability:.3f}  {', '.join(map(str, members[:SHOWN]))}{', …' * (len(members) > SHOWN)}")
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, eq=False)
class _Batch:
    steps: int
    held: Vector
    accepted: int
    visits: Counter[bytes]  # by the subset's members, sorted


def read_measurements(x: Any, covariance: Any) -> tuple[tuple[Any, ...], Vector, Matrix]:
    """Names, values and their covariance, which is matched to x by label where both have labels."""
    values = _numbers(x)
    if values.ndim != 1 or not 2 <= len(values) <= MOST_MEASUREMENTS:
        raise DataError(f"x must be a list of 2 to {MOST_MEASUREMENTS:,} numbers, not of shape {values.shape}.")
    names = x.index if isinstance(x, pd.Series) else None
    if isinstance(covariance, pd.DataFrame):
        names = covariance.columns if names is None else names
        axes = (names, covariance.index, covariance.columns)
        if any(axis.has_duplicates or set(axis) != set(names) for axis in axes):
            raise DataError("The covariance needs one row and one column for each measurement, under the same names.")
        covariance = covariance.loc[names, names]
    matrix = _numbers(covariance)
    if matrix.shape != values.shape * 2:
        raise DataError(f"The covariance must have shape {values.shape * 2}, to match x, not {matrix.shape}.")
    sds = np.sqrt(np.abs(np.diag(matrix)))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(sds, sds)).any():
        raise DataError("The covariance must be symmetric.")
    return tuple(range(len(values)) if names is None else names), values, matrix


def _numbers(given: Any) -> np.ndarray:
    try:
        numbers = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"x and the covariance must hold only numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        raise DataError("x and the covariance must hold no missing or infinite value.")
    return numbers


def inverse_factor(covariance: Matrix) -> Matrix:
    """L⁻¹, where Σ = LLᵀ."""
    lower, failed = linalg.lapack.dpotrf(covariance, lower=True)
    # A squared pivot is the variance that the earlier measurements leave, and here only rounding is left.
    if failed or (np.diag(lower) ** 2 < 1e-12 * np.diag(covariance)).any():
        raise DataError("The covariance must be positive definite.")
    return linalg.lapack.dtrtri(lower, lower=True)[0]


def sample_subsets(
    names: tuple[Any, ...],
    x: Vector,
    covariance: Matrix,
    k: int,
    *,
    draws: int,
    warmup: int,
    chains: int,
    seed: int,
    jobs: int | None,
) -> SubsetSelection:
    factor = inverse_factor(covariance)
    with np.errstate(over="ignore", invalid="ignore"):
        precision = np.ascontiguousarray(factor.T @ factor)
        if not np.isfinite(precision @ (np.abs(x) + 1)).all():
            raise DataError("x is too large, or the covariance too small, to compute with.")
    with stop_on_exit() as stop:
        tasks = [(x, precision, k, draws, warmup, [seed, chain], stop) for chain in range(chains)]
        batches = [batch for own in Workers(jobs, chains).map(_run_chain, tasks) for batch in own]

    steps, held = np.array([batch.steps for batch in batches]), np.array([batch.held for batch in batches])
    inclusion, inclusion_mcse = _shares(held, steps, chains)
    commonest = [subset for subset, _ in Counter(s for b in batches for s in b.visits.elements()).most_common(SHOWN)]
    visits = np.array([[batch.visits[subset] for subset in commonest] for batch in batches])
    probability, mcse = _shares(visits, np.array([batch.visits.total() for batch in batches]), chains)
    members = [tuple(names[i] for i in np.frombuffer(subset, np.int16)) for subset in commonest]
    subsets = pd.DataFrame({"members": members, "probability": probability, "probability_mcse": mcse})
    acceptance = float(sum(batch.accepted for batch in batches) / steps.sum())
    return SubsetSelection(names, inclusion, inclusion_mcse, subsets, acceptance, draws, chains, seed)


def _run_chain(
    x: Vector, precision: Matrix, k: int, draws: int, warmup: int, seed: list[int], stop: Stop
) -> list[_Batch]:
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(x))
    walk = Walk(k=k, precision=precision, slopes=np.zeros(len(x)), order=order, held=np.zeros_like(order), rng=rng)
    _run_batch(walk, x, warmup, stop)
    cuts = np.linspace(0, draws, min(BATCHES, draws) + 1).astype(int)
    return [_run_batch(walk, x, steps, stop) for steps in np.diff(cuts).tolist()]


def _run_batch(walk: Walk, x: Vector, steps: int, stop: Stop) -> _Batch:
    walk.slopes[:] = walk.precision @ (x - np.isin(np.arange(len(x)), walk.order[: walk.k]))  # sheds rounding error
    walk.held[:], walk.accepted = 0, 0
    stride, most = steps // KEPT_A_BATCH | 1, WORK_A_CALL // (len(x) + 50)  # odd, since two subsets can alternate
    visits: Counter[bytes] = Counter()
    for done in range(0, steps, most):
        stop.watch()
        count = min(most, steps - done)
        kept = np.zeros((-(-count // stride), walk.k), np.int64)
        take_steps(walk, count, kept, stride)
        visits.update(map(bytes, np.sort(kept).astype(np.int16)))
    return _Batch(steps, walk.held.astype(float), walk.accepted, visits)


def _shares(counts: Matrix, totals: Vector, chains: int) -> tuple[Vector, Vector]:
    """Each column's share of all batches, and its error: by batch means, or by the chains' means if that is larger."""
    share, by_batch = counts.sum(axis=0) / totals.sum(), counts / totals[:, None]
    by_chain = by_batch.reshape(chains, -1, len(share)).mean(axis=1)
    errors = [means.std(axis=0, ddof=1) / np.sqrt(len(means)) for means in (by_batch, by_chain) if len(means) > 1]
    return share, np.max(errors, axis=0) if errors else np.full(len(share), np.nan)
