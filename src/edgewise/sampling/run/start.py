"""Bringing one chain from nothing to its first draw."""

import math
from dataclasses import replace

import numpy as np

from edgewise.data.table import Table
from edgewise.kernels.structs import Vector
from edgewise.model.discrete.normaliser import all_states
from edgewise.model.spec import Spec
from edgewise.sampling.adaptation.warmup import warm_up
from edgewise.sampling.normaliser.full_likelihood import CheckFailed, Checks, warm_up_full
from edgewise.sampling.run.chain import Chain, Watch
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.state import Settings

MOST_SUMMED_STATES = 20_000
PILOT_ROWS = 4000


def state_count(spec: Spec) -> int:
    return math.prod(spec.layout.categories.tolist())


def is_simulated(spec: Spec, settings: Settings) -> bool:
    """Whether the full likelihood would need a simulated normaliser."""
    if spec.layout.discrete < 2 or spec.tables[0].rows == 0:
        return False
    return settings.normaliser == "simulated" or (
        settings.normaliser == "auto" and state_count(spec) > MOST_SUMMED_STATES
    )


def start_chain(
    spec: Spec,
    settings: Settings,
    likelihood: str,
    log_correction: Vector,
    index: int,
    watch: Watch,
    after: Draws | None = None,
) -> tuple[Chain, Checks | None]:
    """Given draws to come `after`, it starts at the last of them, with random numbers that they did not use."""
    rng = np.random.default_rng([settings.seed, index, *([] if after is None else [len(after)])])
    chain, checks = Chain(spec, settings.sampler, likelihood, log_correction, rng, after), None
    if likelihood == "full" and is_simulated(spec, settings):
        thinned = replace(spec, tables=tuple(_thin(table, rng) for table in spec.tables))
        pilot = Chain(thinned, settings.sampler, "tempered", log_correction, rng, after)
        centre, inclusion = warm_up(pilot, max(settings.warmup // 2, 50), watch)
        rows, window = min(table.rows for table in spec.tables), max(settings.warmup // 6, 30)
        try:
            checks = warm_up_full(chain, pilot, centre, inclusion, rows, window, settings.chains, watch)
        except ValueError as error:  # a NaN has reached NumPy
            raise CheckFailed("the simulated states lay too far from the posterior") from error
    else:
        for group in chain.state.model.groups:
            if group.field.full:
                group.field.states = all_states(group.data.coding)
        warm_up(chain, settings.warmup, watch)
    chain.forget()
    chain.state.model.failures = 0
    return chain, checks


def _thin(table: Table, rng: np.random.Generator) -> Table:
    """A pilot needs only to come near, and its pseudolikelihood costs in proportion to the rows."""
    if table.rows <= PILOT_ROWS:
        return table
    return table.take(rng.choice(table.rows, PILOT_ROWS, replace=False))
