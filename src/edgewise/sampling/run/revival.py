"""From a chain's result back to a chain that can go on: exactly, or by warming up again from its last draw."""

from contextlib import suppress
from copy import deepcopy

import numpy as np

from edgewise.errors import DataError, SamplingError
from edgewise.sampling.graph_prior.prior_odds import log_correction
from edgewise.sampling.normaliser.checks import CheckFailed, Checks
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.start import common_start, start_chain
from edgewise.sampling.run.state import ChainResult, Run
from edgewise.sampling.run.watch import StaleState, Watch


def revive(run: Run, result: ChainResult) -> Chain:
    return restored(run, result) or warmed_again(run, result, run.chains.index(result), Watch())[0]


def restored(run: Run, result: ChainResult) -> Chain | None:
    """The very chain that gave `result`, or None if its state is lost or is another sampler's."""
    if run.lacks_data:
        raise DataError("This fit was saved without its data, so it cannot go on sampling.")
    if result.snapshot is not None:
        chain = Chain(run.spec, run.settings.sampler, run.likelihood, np.zeros(0), np.random.default_rng(0))
        with suppress(StaleState):
            chain.restore(result.snapshot)
            chain.evidence, chain.drawn = deepcopy(result.evidence), len(result.draws)
            return chain
    return None


def warmed_again(run: Run, result: ChainResult, index: int, watch: Watch) -> tuple[Chain, Checks | None]:
    """A new chain for the same posterior, which starts at the last draw and takes over the old one's tallies."""
    try:
        task = (run.spec, run.settings, run.likelihood, log_correction(run.spec))
        start = common_start(*task, watch, after=result.draws)
        chain, checks = start_chain(
            *task, start, result.checks.effort if result.checks else 0, index, result.draws, watch
        )
    except CheckFailed as failure:  # falling back on another likelihood would throw the saved draws away
        raise SamplingError(f"This fit cannot go on under its full likelihood: {failure}. Fit it again.") from None
    chain.evidence, chain.drawn = deepcopy(result.evidence), len(result.draws)
    chain.state.record.masses[:] = np.maximum(result.masses - result.evidence.masses, 0)
    chain.state.record.weight_sums[:] = result.weight_sums
    chain.state.model.failures = result.numerical_failures
    # The draws now come from two simulated normalisers, and the worse one speaks for both.
    return chain, max(filter(None, (result.checks, checks)), key=lambda own: own.lasting, default=None)
