"""Running the chains: warm-up, the choice of likelihood, and rounds of draws until the result is precise."""

import math
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle

import numpy as np

from edgewise.errors import DataError, SamplingError
from edgewise.model.spec import Spec
from edgewise.sampling.diagnostics.stopping import first_goal, needs_finer_normalisers, next_goal
from edgewise.sampling.graph_prior.prior_odds import log_correction
from edgewise.sampling.normaliser.checks import CheckFailed, Checks, Strayed, check_draws
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.progress import Show, progress_bar
from edgewise.sampling.run.revival import restored, warmed_again
from edgewise.sampling.run.start import common_start, is_simulated, start_chain, state_count
from edgewise.sampling.run.state import ChainResult, Run, Settings
from edgewise.sampling.run.watch import Watch, watch_chains
from edgewise.sampling.run.workers import Stopped, Workers, deferred_interrupt, stop_on_exit

LOCAL_SECONDS, REMOTE_SECONDS = 0.3, 5.0  # between meetings of the chains, where a run can stop or be saved
NUMERICAL_ERRORS = (ArithmeticError, np.linalg.LinAlgError, ValueError)
Observer = Callable[[Callable[[], Run]], None]  # told at each meeting; it can ask for the run so far


@dataclass(frozen=True)
class RunOptions:
    """How to run, none of which changes a draw."""

    jobs: int | None = None
    progress: bool | None = None
    observer: Observer | None = None


@dataclass
class _Live:
    chain: Chain
    checks: Checks | None
    parts: list[Draws] = field(default_factory=list)

    def result(self) -> ChainResult:
        state, evidence = self.chain.state, self.chain.evidence
        self.parts = [Draws.join(self.parts)] if len(self.parts) > 1 else self.parts
        masses, sums = evidence.masses + state.record.masses, state.record.weight_sums
        return ChainResult(
            self.parts[0], evidence, masses, sums, self.checks, state.model.failures, self.chain.snapshot()
        )


def sample(spec: Spec, settings: Settings, draws: int | None, options: RunOptions) -> Run:
    return carry_on(plan(spec, settings, draws), options)


def plan(spec: Spec, settings: Settings, draws: int | None) -> Run:
    """A run that has yet to start. With `draws` None, it will sample until the result is precise."""
    likelihood = "full" if settings.likelihood == "auto" else settings.likelihood
    goal = draws or first_goal(len(spec.variables), settings.sampler)
    return Run(spec, settings, likelihood, _reason(spec, settings), (), goal, adaptive=draws is None)


def carry_on(run: Run, options: RunOptions) -> Run:
    """Take a run to its goal, with the draws that an unbroken one would have. `run` itself is left as it is."""
    workers = Workers(options.jobs, run.settings.chains)
    with progress_bar(options.progress) as show:
        try:
            return _refined(_without_straying(run, workers, show, options.observer), workers, show, options.observer)
        except CheckFailed as failure:
            if run.settings.likelihood == "full":
                advice = 'Use likelihood="tempered", or "auto" to fall back on it.'
                raise SamplingError(f"The full likelihood failed its checks: {failure}. {advice}") from None
            reason = f"the full likelihood failed its checks: {failure}"
            fallback = replace(_from_scratch(run), likelihood="tempered", reason=reason)
            return _complete(fallback, workers, show, options.observer)


def _from_scratch(run: Run) -> Run:
    goal = first_goal(len(run.spec.variables), run.settings.sampler) if run.adaptive else run.goal
    return replace(run, chains=(), goal=goal, failed_chains=(), warming=())


def _without_straying(run: Run, workers: Workers, show: Show, observer: Observer | None) -> Run:
    """Begin again with other normalisers, if one lets its chain stray."""
    try:
        return _complete(run, workers, show, observer)
    except Strayed:
        return _complete(_from_scratch(run), workers, show, observer, effort=1)


def _refined(run: Run, workers: Workers, show: Show, observer: Observer | None) -> Run:
    """Begin again with finer normalisers, for as long as their error is what keeps the run unsettled."""
    while (checks := run.chains[0].checks) and needs_finer_normalisers(run):
        try:
            run = _complete(_from_scratch(run), workers, show, observer, checks.effort + 1, run.chains)
        except CheckFailed, KeyboardInterrupt:  # what it has is still sound, and says what is unsettled
            break
    return run


def _reason(spec: Spec, settings: Settings) -> str:
    if spec.layout.discrete < 2 or spec.tables[0].rows == 0:
        return "every likelihood is exact here"
    if settings.likelihood in ("pseudo", "tempered"):
        return "as asked"
    if is_simulated(spec, settings):
        return "its simulated normaliser passed every check"
    return f"summed over all {state_count(spec):,} states"


def _complete(
    run: Run,
    workers: Workers,
    show: Show,
    observer: Observer | None,
    effort: int = 0,
    earlier: tuple[ChainResult, ...] = (),
) -> Run:
    run, chains = _resume(run, workers, show) if run.chains else _start(run, workers, show, observer, effort, earlier)

    def so_far() -> Run:
        return replace(run, chains=tuple(live.result() for live in chains))

    with deferred_interrupt() as stop:
        while True:
            drawn = chains[0].chain.drawn
            if drawn >= run.goal:
                run = _end_round(so_far())
                if run.complete:
                    show(f"Drew {drawn:,}", drawn, drawn)
                    return run
                run = replace(run, chains=())  # or its draws would stay in memory beside the next round's copy
            if drawn and stop.requested:
                return so_far()
            show(f"Draw {drawn:,} of {'at least ' * run.adaptive}{run.goal:,}", drawn, run.goal)
            if drawn and observer:
                observer(so_far)
            # Remote workers have copies of the chains, so Ctrl-C need not wait for them.
            outcomes = None
            with stop.abandoning() if drawn and not workers.local else nullcontext():
                outcomes = _draw_until_meeting(chains, run.goal - drawn, workers)
            if outcomes is not None:
                for live, outcome in zip(chains, outcomes, strict=True):
                    if not isinstance(outcome, str):
                        live.chain, live.parts = outcome[0], [*live.parts, outcome[1]]
                run, chains = _drop_failed(run, chains, outcomes)


def _end_round(run: Run) -> Run:
    """Check the draws, and raise the goal if they are not precise enough."""
    for result in run.chains:
        if result.checks and run.draws >= 100:
            check_draws(result.draws)
    return replace(run, goal=next_goal(run)) if run.adaptive else run


def _draw_until_meeting(chains: list[_Live], most: int, workers: Workers) -> list:
    seconds = (LOCAL_SECONDS if workers.local else REMOTE_SECONDS) / workers.turns
    count = min(most, max(int(seconds / max(live.chain.pace for live in chains)), 1))
    return workers.map(partial(_guarded, _draw), [(live.chain, count) for live in chains])


def _start(
    run: Run, workers: Workers, show: Show, observer: Observer | None, effort: int, earlier: tuple[ChainResult, ...]
) -> tuple[Run, list[_Live]]:
    """A warm-up with more `effort` is not saved, so that a checkpoint keeps the draws that call for it."""
    show("Warming up", 0, None)
    after = cycle([own.draws for own in earlier] or [None])
    correction, kept = log_correction(run.spec), run.warming or ({},) * run.settings.chains
    save = (lambda warming: observer(lambda: replace(run, warming=warming))) if observer and not effort else None
    with stop_on_exit() as stop:
        task, watches = (run.spec, run.settings, run.likelihood, correction), watch_chains(kept, stop, show, save)
        (start,) = workers.map(common_start, [(*task, watches[0])])
        tasks = [
            (start_chain, watch, (*task, start, effort, index, next(after))) for index, watch in enumerate(watches)
        ]
        outcomes = workers.map(partial(_guarded, _warm), tasks)
    return _drop_failed(replace(run, warming=()), outcomes, outcomes)


def _resume(run: Run, workers: Workers, show: Show) -> tuple[Run, list[_Live]]:
    chains = [restored(run, result) for result in run.chains]
    if all(chains):
        return run, [_Live(c, own.checks, [own.draws]) for c, own in zip(filter(None, chains), run.chains, strict=True)]
    note = (
        f"After draw {run.draws:,}, each chain warmed up again from its last draw, because another release saved the "
        "sampler's state. The posterior is the same, but the seed alone does not give the later draws."
    )
    warnings.warn(note, stacklevel=1)
    with stop_on_exit() as stop:
        watches = watch_chains(({},) * len(run.chains), stop, show, None)
        tasks = [(warmed_again, watches[index], (run, own, index)) for index, own in enumerate(run.chains)]
        warmed = workers.map(_warm, tasks)
    first, *others = run.spec.tables
    spec = replace(run.spec, tables=(replace(first, notes=(note, *first.notes)), *others))
    return replace(run, spec=spec), [
        replace(live, parts=[own.draws]) for live, own in zip(warmed, run.chains, strict=True)
    ]


def _warm(start: Callable[..., tuple[Chain, Checks | None]], watch: Watch, arguments: tuple) -> _Live:
    watch.begin("starting")
    try:
        return _Live(*start(*arguments, watch))
    finally:
        watch.stage = ""


def _draw(chain: Chain, count: int) -> tuple[Chain, Draws]:
    draws = chain.sample(count)
    if not (math.isfinite(draws.statistic("lp").sum()) and math.isfinite(chain.state.record.weight_sums.sum())):
        raise FloatingPointError("its density was no longer finite")
    return chain, draws


def _guarded(task: Callable, *arguments: object) -> object:
    """The task's result, or a sentence on why it failed, so that one chain does not take the others with it."""
    try:
        return task(*arguments)
    except DataError:
        raise
    except (*NUMERICAL_ERRORS, Stopped) as error:
        return f"A chain failed and was left out: {error}."


def _drop_failed(run: Run, chains: list, outcomes: list) -> tuple[Run, list[_Live]]:
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if len(failures) == len(chains):
        raise SamplingError(f"Every chain failed. {failures[0]}")
    survivors = [live for live, outcome in zip(chains, outcomes, strict=True) if not isinstance(outcome, str)]
    return replace(run, failed_chains=(*run.failed_chains, *failures)), survivors
