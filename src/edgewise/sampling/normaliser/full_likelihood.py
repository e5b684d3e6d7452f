"""One chain's warm-up under the full likelihood: a normaliser of its own, refined until its error is small."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from edgewise.model.model import Model
from edgewise.sampling.adaptation.warmup import (
    EARLY_DEPTH,
    is_quick_to_refit,
    run_window,
    spread_draws,
    summarise_window,
)
from edgewise.sampling.normaliser.builder import Builder
from edgewise.sampling.normaliser.centring import Start, set_floors
from edgewise.sampling.normaliser.checks import Checks, Strayed, check_distortion, check_draws, covers
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.sums import field_points
from edgewise.sampling.normaliser.tracking import plan_track
from edgewise.sampling.run.chain import Chain
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.watch import Watch

# These affect the error, which is measured and reported.
POOL_DRAWS = 32
LASTING_SHARE = 0.1  # of the distortion: about what chains with pools of their own are seen to differ by
MOST_ATTEMPTS = 3


def warm_up_full(chain: Chain, start: Start, window: int, effort: int, earlier: Draws | None, watch: Watch) -> Checks:
    """Given enough `earlier` draws, the normaliser is made at those.

    A checkpoint holds this warm-up whole or not at all, since the pool of states is too large to keep.
    """
    _return_to(chain, start)
    held: dict[str, Any] = {}
    for _ in watch.resumable("normaliser", 1, chain, held):
        held["checks"] = list(astuple(_warm_up(chain, start, window, effort, earlier, watch)))
    return Checks(*held["checks"])


def _warm_up(chain: Chain, start: Start, window: int, effort: int, earlier: Draws | None, watch: Watch) -> Checks:
    model = chain.state.model
    builders = [
        Builder(group, field, effort, chain.state.rng, watch)
        for group, field in zip(model.groups, start.fields, strict=True)
    ]
    draws = _leave_start(chain, start, window, watch)
    if earlier is not None and len(earlier) > len(draws):
        draws = earlier
    centre, inclusion = summarise_window(chain, draws)
    for attempt in range(1, MOST_ATTEMPTS + 1):
        watch.begin("simulating the normaliser")
        for builder, points in _at(builders, model, draws):
            builder.build(points)
        set_floors(model)
        chain.follow([plan_track(builder.made.corrector, builder.made.errors) for builder in builders])
        watch.begin("tuning", window)
        try:
            tuned = run_window(chain, centre, inclusion, window, watch)
            watch.begin("checking the normaliser")
            again = [own.needs_building_again(points, covers(tuned)) for own, points in _at(builders, model, tuned)]
        except Strayed:
            if attempt == MOST_ATTEMPTS:
                raise
            for builder in builders:
                builder.move_on()
            _return_to(chain, start)
            continue
        draws, (centre, inclusion) = tuned, summarise_window(chain, tuned)
        if not any(again):
            break
    check_draws(draws)
    check_distortion(max(builder.made.errors.distortion for builder in builders))
    for builder, points in _at(builders, model, draws):
        builder.refine_tails(points)
    set_floors(model)
    watch.begin("tuning again", window)
    draws = run_window(chain, centre, inclusion, window, watch, refit=is_quick_to_refit(model))
    return _finish(chain, builders, draws, effort)


def _finish(chain: Chain, builders: list[Builder], draws: Draws, effort: int) -> Checks:
    """Correct the tails at `draws`, and give the errors of the worst group."""
    distortions, lasting = [], []
    for tracker, (builder, points) in zip(chain.trackers, _at(builders, chain.state.model, draws), strict=True):
        tails = builder.correct_tails(points)
        tracker.track.tail_gap = tails.gap
        distortions.append(math.hypot(builder.made.errors.distortion, tails.distortion))
        lasting.append(math.hypot(LASTING_SHARE * builder.made.errors.distortion, tails.lasting))
        check_distortion(distortions[-1])
    return Checks(
        states=max(len(builder.group.field.states.base) for builder in builders),
        mixing_sweeps=max(builder.made.corrector.mixing_sweeps for builder in builders),
        distortion=max(distortions),
        shift=max(tracker.track.shift for tracker in chain.trackers),
        lasting=max(lasting),
        effort=effort,
    )


def _return_to(chain: Chain, start: Start) -> None:
    """With its own random numbers."""
    chain.restore(start.snapshot | {"rng": chain.state.rng.bit_generator.state})


def _leave_start(chain: Chain, start: Start, window: int, watch: Watch) -> Draws:
    """Before the window, the common normaliser's correction catches up with the chain."""
    watch.begin("leaving the common start", window // 2 + window)
    chain.run(window // 2, watch)
    chain.forget()
    return run_window(chain, start.centre, start.inclusion, window, watch, EARLY_DEPTH, refit=False)


def _at(builders: list[Builder], model: Model, draws: Draws) -> Iterator[tuple[Builder, list[Point]]]:
    """Each with its group's field at some of the draws."""
    return zip(builders, field_points(model, spread_draws(draws, model, POOL_DRAWS)), strict=True)
