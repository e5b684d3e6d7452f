"""Estimates for every pair with their Monte Carlo errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import fdtri

from edgewise.kernels.structs import Vector
from edgewise.model.layout import Layout
from edgewise.sampling.run.draws import Draws, pair_weights
from edgewise.sampling.run.state import Run

MOST_MCSE = 0.02
MOST_RHAT = 1.05
BATCHES = 16
STUCK = 6  # a variance between chains this many times the expected one is no chance, among a few pairs
FALSE_ALARMS = 0.1  # among many, the factor is raised until chance alone would pass it in this share of runs
APART = 16  # and one this many times what their draws explain is put down to their normalisers


@dataclass(frozen=True, eq=False)
class Estimates:
    """By pair, in the layout's order and in standard scores."""

    log_odds: Vector
    inclusion: Vector
    sampling_error: Vector  # of inclusion: the part that more draws shrink
    normaliser_error: Vector  # and the part that they do not
    slot_means: Vector  # by gated slot
    weight: Vector
    weight_sd: Vector
    ess: Vector
    rhat: Vector

    @property
    def mcse(self) -> Vector:
        return np.hypot(self.sampling_error, self.normaliser_error)

    @property
    def unsettled(self) -> NDArray[np.bool_]:
        return (self.mcse > MOST_MCSE) | (self.rhat > MOST_RHAT) & (self.inclusion > 0.1)


def estimate(run: Run, loading: Vector | None = None) -> Estimates:
    """`loading` combines the slots behind each indicator into the weight that is summarised."""
    layout, total = run.spec.layout, run.draws * len(run.chains)
    loading = np.eye(layout.width)[0] if loading is None else loading
    against, in_favour = sum(chain.masses for chain in run.chains).T  # type: ignore[union-attr]
    fixed = run.spec.fixed[np.triu_indices(len(layout.order), 1)]
    # Where one mass is zero, the odds are bounded by the number of draws.
    log_odds = np.log(np.where(in_favour > 0, in_favour, 1)) - np.log(np.where(against > 0, against, 1))
    inclusion = in_favour / np.where(fixed, 1, against + in_favour)
    inclusion[fixed] = np.isin(np.flatnonzero(fixed), run.chains[0].draws.pairs[: run.chains[0].draws.counts[0]])

    slot_means = np.sum([chain.weight_sums for chain in run.chains], axis=0) / total
    drawn, variance, ess, rhat = weight_spread([chain.draws.weights(layout, loading) for chain in run.chains])
    # A size is not linear in its slots, so it is averaged over the draws themselves.
    weight = np.where(layout.lengths == layout.width, pair_weights(slot_means, layout, loading, slice(None)), drawn)

    normaliser_error = _normaliser_error(run, inclusion, weight, variance)
    sampling_error, normaliser_error = _inclusion_errors(run, inclusion, normaliser_error)
    return Estimates(
        log_odds=log_odds,
        inclusion=inclusion,
        sampling_error=sampling_error * ~fixed,
        normaliser_error=normaliser_error,
        slot_means=slot_means,
        weight=weight,
        weight_sd=np.sqrt(variance),
        ess=ess,
        rhat=rhat,
    )


def estimate_network(run: Run, layout: Layout, chains: Sequence[Draws]) -> Estimates:
    """From one compared group's draws alone, since no tally is kept of its edges."""
    weights, total = [chain.weights(layout, np.ones(1)) for chain in chains], sum(map(len, chains))
    (weight, variance, ess, rhat), (inclusion, error) = weight_spread(weights), indicator_spread(weights)
    return Estimates(
        log_odds=np.log(inclusion * total + 0.5) - np.log((1 - inclusion) * total + 0.5),
        inclusion=inclusion,
        sampling_error=error,
        normaliser_error=_normaliser_error(run, inclusion, weight, variance),
        slot_means=np.mean([chain.mean(layout)[layout.first_gated :] for chain in chains], axis=0),
        weight=weight,
        weight_sd=np.sqrt(variance),
        ess=ess,
        rhat=rhat,
    )


def least_settled(candidates: Sequence[Estimates]) -> Estimates:
    """For each pair, the figures of whichever is least settled: that it differs, or its edge in one of the groups."""
    worst = np.argmax([own.mcse + own.unsettled for own in candidates], axis=0)[None]
    by_pair = {
        field.name: np.take_along_axis(np.array([getattr(own, field.name) for own in candidates]), worst, 0)[0]
        for field in fields(Estimates)
        if field.name != "slot_means"
    }
    return Estimates(slot_means=candidates[0].slot_means, **by_pair)


def _normaliser_error(run: Run, inclusion: Vector, weight: Vector, variance: Vector) -> Vector:
    """A posterior shifted by some SDs changes an edge's log odds by that times its z-score."""
    shift = math.hypot(*(chain.checks.lasting for chain in run.chains if chain.checks)) / len(run.chains)
    z_squared = weight**2 / np.maximum(inclusion * (variance + weight**2) - weight**2, 1e-300)
    return inclusion * (1 - inclusion) * np.sqrt(np.clip(z_squared, 1, 16)) * shift


def _inclusion_errors(run: Run, inclusion: Vector, normaliser: Vector) -> tuple[Vector, Vector]:
    """The sampling error by batch means, and the normaliser's, each raised where chains differ by more than that."""
    chains, batches = len(run.chains), len(run.chains[0].evidence.batches)
    if batches < 2:
        return np.sqrt(inclusion * (1 - inclusion)), normaliser
    means = np.array([np.mean(chain.evidence.batches, axis=0, dtype=float) for chain in run.chains])
    within = np.mean([np.var(chain.evidence.batches, axis=0, ddof=1) for chain in run.chains], axis=0) / batches
    between = means.var(axis=0, ddof=1) if chains > 1 else within
    if normaliser.any():
        normaliser = normaliser * _excess_spread(between, within, chains * normaliser**2, chains)
    stuck = between > _stuck_ratio(inclusion, chains, batches) * (within + chains * normaliser**2)
    if normaliser.any():
        apart = stuck & (between > APART * within)
        stuck, normaliser = stuck & ~apart, np.where(apart, np.sqrt(between / chains), normaliser)
    batched = batches * run.chains[0].evidence.batch_size / run.draws
    return np.sqrt(np.where(stuck, between, within * batched) / chains), normaliser


def _stuck_ratio(inclusion: Vector, chains: int, batches: int) -> float:
    undecided = max(int(np.sum(np.abs(inclusion - 0.5) < 0.4)), 1)
    by_chance = fdtri(max(chains - 1, 1), chains * (batches - 1), 1 - FALSE_ALARMS / undecided)
    return float(np.clip(by_chance, STUCK, APART))


def _excess_spread(between: Vector, within: Vector, stated: Vector, chains: int) -> float:
    """By what factor the normalisers differ more than `stated`, from all pairs together, as one alone is too noisy.

    A pair far out is answered for singly. Linked pairs err together, so the excess counts only past twice its error.
    """
    expected = within + stated
    noise = 2 * math.sqrt(2 * np.sum(expected**2) / max(chains - 1, 1))
    return math.sqrt(max((np.sum(np.minimum(between, STUCK * expected) - within) - noise) / np.sum(stated), 1))


def weight_spread(chains: list[sparse.csr_array]) -> tuple[Vector, Vector, Vector, Vector]:
    """Mean, variance, effective draws by batch means, and split R-hat, of each chain's draws × pairs.

    All come from sums, so they cost what the draws store.
    """
    length, pairs = chains[0].shape
    batches = min(BATCHES, length // 2 * 2) or 1
    cuts = np.linspace(0, length, batches + 1).astype(int)
    squares, batch_squares, halves = np.zeros(pairs), np.zeros(pairs), np.zeros((len(chains), 2, pairs))
    for chain, own_halves in zip(chains, halves, strict=True):
        ends, values = chain.indptr, chain.data
        squares += np.bincount(chain.indices, values**2, pairs)
        for batch, (start, stop) in enumerate(pairwise(cuts)):
            sums = np.bincount(chain.indices[ends[start] : ends[stop]], values[ends[start] : ends[stop]], pairs)
            batch_squares += sums**2 / (stop - start)
            own_halves[2 * batch // batches] += sums
    total, sizes = length * len(chains), np.maximum([length // 2, length - length // 2], 1)[:, None]
    mean = halves.sum(axis=(0, 1)) / total
    of_mean = total * mean**2
    variance = np.maximum(squares - of_mean, 0) / max(total - 1, 1)
    moved = variance > 0
    if length < 4:
        return mean, variance, np.full(pairs, float(len(chains))), np.where(moved, np.inf, 1.0)
    long_run = (batch_squares - of_mean) / (batches * len(chains) - 1)
    ess = total * np.divide(
        variance, np.maximum(long_run, variance / math.log10(10 + total)), np.ones(pairs), where=moved
    )
    of_halves = (halves**2 / sizes).sum(axis=(0, 1))
    within = np.maximum(squares - of_halves, 1e-300) / (total - 2 * len(chains))
    between = np.maximum(of_halves - of_mean, 0) / (2 * len(chains) - 1)
    return (
        mean,
        variance,
        ess,
        np.where(moved, np.sqrt(1 + (np.minimum(between, 1e12 * within) / within - 1) * 2 / length), 1.0),
    )


def indicator_spread(chains: list[sparse.csr_array]) -> tuple[Vector, Vector]:
    """The share of draws that store each pair, and its Monte Carlo error."""
    ones = [sparse.csr_array((np.ones(chain.nnz), chain.indices, chain.indptr), chain.shape) for chain in chains]
    share, variance, ess, _ = weight_spread(ones)
    return share, np.sqrt(variance / ess)
