"""Bringing one chain from nothing to its first draw."""

import math
from dataclasses import replace

import numpy as np

from edgewise.data.table import Table
from edgewise.kernels.structs import Vector
from edgewise.model.discrete.normaliser import all_states
from edgewise.model.spec import Spec
from edgewise.sampling.adaptation.warmup import warm_up
from edgewise.sampling.normaliser.centring import Start, find_start
from edgewise.sampling.normaliser.checks import Checks, checking_numbers
from edgewise.sampling.normaliser.full_likelihood import warm_up_full
from edgewise.sampling.run.chain import Chain, Watch
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.state import Settings

MOST_SUMMED_STATES = 20_000
MOST_CHEAP_SCORES = 24  # up to which a longer warm-up is hardly noticed
PILOT_ROWS = 1000  # it affects only the time to find the posterior


def state_count(spec: Spec) -> int:
    return math.prod(spec.layout.categories.tolist())


def is_simulated(spec: Spec, settings: Settings) -> bool:
    """Whether the full likelihood would need a simulated normaliser."""
    if spec.layout.discrete < 2 or spec.tables[0].rows == 0:
        return False
    return settings.normaliser == "simulated" or (
        settings.normaliser == "auto" and state_count(spec) > MOST_SUMMED_STATES
    )


def common_start(
    spec: Spec, settings: Settings, likelihood: str, log_correction: Vector, watch: Watch, after: Draws | None = None
) -> Start | None:
    """Under a simulated normaliser, the part of warm-up that is done once for all chains."""
    if likelihood != "full" or not is_simulated(spec, settings):
        return None
    rng = np.random.default_rng(np.random.SeedSequence(settings.seed).spawn(1)[0])
    thinned = replace(spec, tables=tuple(_thin(table, rng) for table in spec.tables))
    pilot = Chain(thinned, settings.sampler, "tempered", log_correction, rng, after)
    chain = Chain(spec, settings.sampler, likelihood, log_correction, rng)
    with checking_numbers():
        return find_start(chain, pilot, max(settings.warmup // 5, 40), watch)


def start_chain(
    spec: Spec,
    settings: Settings,
    likelihood: str,
    log_correction: Vector,
    start: Start | None,
    effort: int,
    index: int,
    after: Draws | None,
    watch: Watch,
) -> tuple[Chain, Checks | None]:
    """Given draws to come `after`, it starts at the last of them, with random numbers that they did not use."""
    rng = np.random.default_rng([settings.seed, index, *([] if after is None else [len(after)])])
    chain, checks = Chain(spec, settings.sampler, likelihood, log_correction, rng, after), None
    if start:
        with checking_numbers():
            checks = warm_up_full(chain, start, _window(spec, settings), effort, after, watch)
    else:
        for group in chain.state.model.groups:
            if group.field.full:
                group.field.states = all_states(group.data.coding)
        warm_up(chain, settings.warmup, watch)
    chain.forget()
    chain.state.model.failures = 0
    return chain, checks


def _window(spec: Spec, settings: Settings) -> int:
    """Of iterations. The normaliser is made at one window's draws, and a longer one covers the posterior better."""
    return max(settings.warmup // (4 if spec.layout.p <= MOST_CHEAP_SCORES else 6), 30)


def _thin(table: Table, rng: np.random.Generator) -> Table:
    """A pilot needs only to come near, and its pseudolikelihood costs in proportion to the rows."""
    if table.rows <= PILOT_ROWS:
        return table
    return table.take(rng.choice(table.rows, PILOT_ROWS, replace=False))
