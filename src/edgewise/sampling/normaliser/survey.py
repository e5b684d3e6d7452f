"""Simulating the field beyond its fences, at one point.

The way from the data to a far corner is cut into *bands*. Each simulated state is held to a window of two bands, and
the time that it spends in each gives the ratio of their masses (umbrella sampling; Torrie and Valleau 1977). The
product of those ratios gives a band's mass, however seldom a free simulation would reach it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from edgewise.kernels.structs import Indices, Scores, Vector, aligned
from edgewise.sampling.normaliser.field_gibbs import LANES, set_fences, sweep_field
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.simulation import FieldSimulation

# These affect the noise, which is measured.
MOST_BANDS = 12  # beyond a fence
SWEEPS_A_VISIT, BURN_IN, VISITS = 3, 8, 50  # a visit records every state
SCATTERING_SWEEPS = 12


class Survey(NamedTuple):
    log_masses: Vector  # by band, against all that lies within the fences
    scores: Scores
    bands: Indices  # of those states

    def choose(self, numbers: Vector, rng: Generator) -> Indices:
        """The places of states at random: on average so many from each band."""
        order = rng.permutation(len(self.bands))
        chances = (numbers / np.maximum(np.bincount(self.bands, minlength=len(numbers)), 1))[self.bands[order]]
        return order.repeat(np.diff(np.floor(np.cumsum([rng.random(), *chances]))).astype(int))

    def sample(self, count: int, rng: Generator) -> tuple[float, Scores]:
        """The mass beyond the fences against that within, and about `count` states that each stand for as much."""
        log_mass = logsumexp(self.log_masses)
        return math.exp(log_mass), self.scores[:, self.choose(count * np.exp(self.log_masses - log_mass), rng)]


def survey(simulation: FieldSimulation, point: Point) -> Survey:
    parts = [_beyond(simulation, fence, point) for fence in range(len(simulation.fences))]
    gains = [logsumexp([0, *part.log_masses]) for part in parts]  # what is within one fence lies partly beyond the next
    firsts = np.cumsum([0, *(len(part.log_masses) for part in parts)])
    return Survey(
        np.concatenate([part.log_masses + sum(gains[fence + 1 :]) for fence, part in enumerate(parts)]),
        np.hstack([part.scores for part in parts]),
        np.concatenate([first + part.bands for first, part in zip(firsts, parts, strict=False)]),
    )


def _beyond(simulation: FieldSimulation, fence: int, point: Point) -> Survey:
    """What lies beyond this fence, and within the earlier ones."""
    (axis, limit), earlier, rng = simulation.fences[fence], simulation.fences[:fence], simulation.rng
    cuts = _cuts(simulation, axis, limit)
    edges, first = np.array([-1e30, *cuts, 1e30]), np.searchsorted(cuts, limit) + 1  # the first band beyond
    windows = np.arange(LANES) * len(cuts) // LANES  # window w is bands w and w + 1
    fences: list[tuple[Vector, Vector | float]] = [(axis, edges[windows + 2]), (-axis, -edges[windows]), *earlier]

    # With no parameters at all, states soon reach their windows from anywhere.
    simulator, tile = simulation.aimed(point.moved(point, -1)), aligned(simulation.rows[:, [0] * LANES])
    set_fences(simulator, fences)
    sweep_field(simulator, tile, SCATTERING_SWEEPS)

    simulator, counts, found = simulation.aimed(point), np.full(2 * len(cuts), 0.5), []
    set_fences(simulator, fences)
    for visit in range(-BURN_IN, VISITS):
        sweep_field(simulator, tile, SWEEPS_A_VISIT)
        bands = np.clip(np.searchsorted(cuts, simulator.axes[0] @ tile), windows, windows + 1)
        if visit >= 0:
            counts += np.bincount(windows + bands, minlength=len(counts))
            found.append((tile[:, bands >= first], bands[bands >= first] - first))
        # States in one band trade windows, so that each can travel the whole way.
        windows[np.argsort(bands + rng.random(LANES))] = windows[np.argsort(bands, kind="stable")]
        simulator.limits[:2] = edges[windows + 2], -edges[windows]
    simulation.watch()
    log_masses = np.cumsum([0, *np.log(counts[1::2] / counts[::2])])
    return Survey(log_masses[first:] - logsumexp(log_masses[:first]), *map(np.hstack, zip(*found, strict=True)))


def _cuts(simulation: FieldSimulation, axis: Vector, limit: float) -> Vector:
    """Between the bands, with one at the fence. A band is so wide that no single step can jump it."""
    data = simulation.data
    middle, top = axis @ data.xx[-1, :-1] / data.rows, simulation.highest(axis)
    width = max((top - limit) / (MOST_BANDS + 0.5), np.abs(axis).max())
    within = np.linspace(middle, limit, np.clip(int((limit - middle) / width), 1, MOST_BANDS) + 1)[:-1]
    return np.append(within, limit + width * np.arange(int((top - limit) / width)))
