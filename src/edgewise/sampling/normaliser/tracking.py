"""Keeping the normaliser's slope right while a chain runs.

Every few draws, a probe simulates the field at the chain's parameters, from the states that the last probe left. After
each period of several probes, the normaliser's mean statistics move half way to the simulated ones. So over a run
they are right on average, wherever the chain has spent its time, and their error falls with the draws as any other
Monte Carlo error does. A period is shorter than a batch of draws, so the batches' spread shows that error.

The periods lengthen as the run goes on, so the adaptation dies out.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edgewise.kernels.structs import Matrix, Scores, Vector
from edgewise.model.model import GroupState
from edgewise.sampling.normaliser.checks import Strayed
from edgewise.sampling.normaliser.control import Control
from edgewise.sampling.normaliser.correction import Corrector, Errors, chance_part, gap_within
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.simulation import Fence, FieldSimulation
from edgewise.sampling.normaliser.sums import move_means
from edgewise.sampling.normaliser.sweeps import affordable_sweeps, sweeps_a_draw
from edgewise.sampling.run.watch import Watch

# These affect the Monte Carlo error, which is measured.
GAIN = 0.5  # it is stable while the field's curvature is under 2 / GAIN times the normaliser's
PERIODS = 48  # a period is at least this share of the draws so far: about a quarter of a batch
LEAST_PERIOD, MOST_SHIFT = 8, 0.1  # in draws; and in posterior SDs, of the correction's error at any one time
PROBE_VARIANCE = 0.06  # that the choice of the probes may add to a draw's, in posterior variances
LEAST_STRIDE, MOST_STRIDE, MOST_COSTLY_STRIDE = 2, 4, 6  # the last is for probes whose burn-in is long


@dataclass(eq=False)
class Track:
    """One group's plan and progress, in the plain values that a snapshot holds."""

    control: Control
    trust: float  # the share of the control variate that is used
    stride: int  # draws between probes
    burn_in: int  # sweeps of a probe before it records
    sweeps: int  # that it records
    least_probes: int  # in a period
    shift: float  # the correction's error in such a period, in posterior SDs
    centre: tuple[Matrix, Matrix]  # a `Point`
    fences: list[Fence]
    tile: Scores
    tail_gap: Vector  # which the correction also holds, and which no probe sees
    draws: int = 0
    # Of the period under way:
    probes: int = 0
    sums: tuple[Vector, ...] = ()  # of the gap in the means, and of the control variate's two slopes


def plan_track(corrector: Corrector, errors: Errors) -> Track:
    data, burn_in = corrector.simulation.data, corrector.mixing_sweeps // 2 + 1
    stride = int(np.clip(PROBE_VARIANCE / (errors.distortion**2 + 1e-9), LEAST_STRIDE, MOST_STRIDE))
    stride = int(np.clip(burn_in / affordable_sweeps(data), stride, MOST_COSTLY_STRIDE))
    sweeps = stride * sweeps_a_draw(data)
    variance = (errors.distortion**2 + errors.noise**2 / sweeps) * GAIN / (2 - GAIN)  # with one probe a period
    probes, centre = math.ceil(max(LEAST_PERIOD / stride, variance / MOST_SHIFT**2)), corrector.pool.centre
    return Track(
        control=corrector.control,
        trust=errors.trust,
        stride=stride,
        burn_in=burn_in,
        sweeps=sweeps,
        least_probes=probes,
        shift=math.sqrt(variance / probes),
        centre=(centre.thresholds, centre.coupling),
        fences=corrector.simulation.fences,
        tile=corrector.starting_tile(centre),
        tail_gap=np.zeros_like(errors.gap),
    )


class Tracker:
    def __init__(self, track: Track, group: GroupState, rng: Generator) -> None:
        self.track, self.group = track, group
        self.simulation = FieldSimulation(
            group.data, track.tile, np.ones(track.tile.shape[1]), rng, Watch(), track.fences
        )

    @property
    def draws_to_probe(self) -> int:
        return self.track.stride - self.track.draws % self.track.stride

    def follow(self, draws: int) -> None:
        """After the chain has taken so many, which must not pass a probe."""
        track = self.track
        track.draws += draws
        if track.draws % track.stride == 0:
            self._probe()
            if track.probes >= max(track.least_probes, track.draws / PERIODS / track.stride):
                self._end_period()

    def _probe(self) -> None:
        track, field = self.track, self.group.field
        point = Point(field.kept_thresholds, field.kept_coupling)
        tally = self.simulation.tally(point, track.tile, track.burn_in, track.sweeps)
        found = (gap_within(field.states, point, tally), tally.misses, tally.residual_products)
        if np.isnan(found[0]).any():
            raise Strayed("a chain reached parameters at which its normaliser has no value")
        track.sums = tuple(map(np.add, track.sums, found, strict=True)) if track.probes else found
        track.probes += 1

    def _end_period(self) -> None:
        track, states, data, centre = self.track, self.group.field.states, self.group.data, Point(*self.track.centre)
        gap, *slopes = (own / track.probes for own in track.sums)
        chance = chance_part(states, centre, track.control, data.coding, *slopes)
        move_means(states, data, centre, GAIN * (gap + track.tail_gap - track.trust * chance))
        track.probes, track.sums = 0, ()
