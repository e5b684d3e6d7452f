"""The simulated normaliser and its parts, against plain sums over every state."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from oracles import bridge
from oracles.agreement import MOST_ERRORS, assert_same_posterior, assert_within
from scipy import stats
from scipy.special import logsumexp, softmax

import edgewise as ew
from edgewise.data.load import load_table
from edgewise.kernels.structs import aligned
from edgewise.model.discrete.normaliser import log_normaliser, settle_states
from edgewise.model.discrete.terms import list_field
from edgewise.model.model import make_model
from edgewise.model.spec import Spec
from edgewise.results.summaries.diagnostics import problems
from edgewise.sampling.diagnostics import stopping
from edgewise.sampling.normaliser import builder, full_likelihood, tracking
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.checks import MOST_DISTORTION
from edgewise.sampling.normaliser.correction import Corrector
from edgewise.sampling.normaliser.field_gibbs import LANES, make_simulator, sweep_field
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe
from edgewise.sampling.normaliser.simulation import FieldSimulation
from edgewise.sampling.normaliser.sums import expected_statistics, move_means
from edgewise.sampling.run.watch import Watch

ROWS, POOL = 500, 2**16
PROPAGATION_BIAS = 0.018  # in the worst inclusion of its test, as measured over eight seeds to ± 0.003
RECIPES = {
    "wide": Recipe(POOL, "wide", 0.002, 60),
    "bulk": Recipe(POOL, "matrix", 0.01, 150),
    "half": Recipe(POOL, "matrix", 0.5, 3000),
    "states": Recipe(POOL, "matrix", 1.0, 10_000),
}


class Field:
    """A random one over ordered variables with so many categories, and then a nominal one with three."""

    def __init__(self, categories, strength, rng):
        frame = pd.DataFrame({f"x{s}": rng.integers(size, size=ROWS) for s, size in enumerate([*categories, 3])})
        table = load_table(frame, types=dict.fromkeys(frame, "ordinal") | {frame.columns[-1]: "nominal"})
        self.data = make_model(Spec((table,), ew.Priors()), None).groups[0].data
        coding = self.coding = self.data.coding
        self.codes = np.array(list(itertools.product(*map(range, [*categories, 3]))))
        owners = np.unique(coding.head, return_inverse=True)[1]
        self.scores = coding.levels[np.arange(len(owners)), self.codes[:, owners]]
        self.rng, self.between = rng, np.tril(owners[:, None] != owners)
        self.used = np.arange(coding.levels.shape[1]) < coding.categories[:, None]
        self.used &= (coding.categories > 1)[:, None]
        self.centre = self.random_point(0.3, strength)

    def random_point(self, of_thresholds, of_couplings):
        lower = self.rng.normal(0, of_couplings, self.between.shape) * self.between
        return Point(self.rng.normal(0, of_thresholds, self.used.shape) * self.used, lower + lower.T)

    def draws(self, count):
        """Spread about as a posterior from `ROWS` rows would be."""
        return [self.centre.moved(self.random_point(1.5, 0.5), ROWS**-0.5) for _ in range(count)]

    def energy(self, point):
        alone = point.thresholds[self.coding.heads, self.codes].sum(axis=1)
        return alone + np.einsum("is,st,it->i", self.scores, point.coupling, self.scores)

    def products(self, point):
        return ((self.scores.T * softmax(self.energy(point))) @ self.scores)[self.between]

    def product_sds(self):
        squares = ((self.scores.T**2 * softmax(self.energy(self.centre))) @ self.scores**2)[self.between]
        return np.sqrt(squares - self.products(self.centre) ** 2)

    def simulation(self):
        rows = self.scores.T.astype(np.float32)
        return FieldSimulation(self.data, rows, np.ones(len(self.scores)), self.rng, Watch())


def products_by(states, field, point):
    return expected_statistics(states, point)[-field.between.size :].reshape(field.between.shape)[field.between]


def log_sum(states, point, fresh, keep=True):
    list_field(states.terms, point.thresholds.copy(), point.coupling.copy())
    value = log_normaliser(states, fresh)
    settle_states(states, keep)
    return value


@pytest.mark.parametrize("by_powers", [True, False])
def test_gibbs_sampling_visits_each_state_as_often_as_it_should(by_powers, rng):
    field = Field([2, 3, 5], 0.12, rng)
    simulator = make_simulator(field.coding, field.centre.thresholds, field.centre.coupling, 1)
    assert simulator.by_powers.tolist() == [1, 1, 1, 0, 0]
    simulator.by_powers[:] *= by_powers
    tile, counts = aligned(field.scores[np.zeros(LANES, int)].T.astype(np.float32)), np.zeros((2, 3, 5, 3))
    for _ in range(1000):
        sweep_field(simulator, tile, 12)
        np.add.at(counts, tuple(field.coding.codes_of(tile)), 1)
    assert stats.chisquare(counts.ravel(), counts.sum() * softmax(field.energy(field.centre))).pvalue > 1e-4


def test_couplings_that_would_overflow_still_pick_the_likeliest_category(rng):
    field = Field([7, 7], 0.0, rng)
    field.centre.coupling[0, 1] = field.centre.coupling[1, 0] = 30.0
    tile = aligned(field.scores[-np.ones(LANES, int)].T.astype(np.float32))
    sweep_field(make_simulator(field.coding, field.centre.thresholds, field.centre.coupling, 1), tile, 5)
    assert (field.coding.codes_of(tile)[:2] == 6).all()


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_stated_errors_bound_those_against_the_exact_sum(recipe, rng):
    field = Field([2, 3, 4, 5, 2, 4], 0.05, rng)
    simulation, probes = field.simulation(), field.draws(120)
    sweeps = simulation.mixing_sweeps(field.centre)
    pool = simulation.pool(field.draws(32), POOL, sweeps)
    states = approximate(pool, ROWS, RECIPES[recipe], rng)
    stated = Corrector(simulation, pool, sweeps, []).measure(states, probes, 20)
    move_means(states, field.data, pool.centre, stated.gap)
    errors = np.array([products_by(states, field, own) - field.products(own) for own in probes])
    errors *= np.sqrt(ROWS) / field.product_sds()  # in posterior SDs
    assert stated.distortion < MOST_DISTORTION and stated.noise < 0.5 * np.sqrt(ROWS / LANES)  # by its control
    assert_within(
        errors.mean(axis=0), 0, np.hypot(stated.distortion, stated.noise / np.sqrt(20)) / np.sqrt(len(probes))
    )
    # The runs' noise is measured to about a tenth, and taken off the distortion's square.
    assert errors.var(axis=0).mean() == pytest.approx(stated.distortion**2, rel=0.6, abs=0.002)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_trial_agrees_with_a_fresh_sum_and_that_with_the_exact_one(recipe, rng):
    field = Field([2, 3, 4, 5, 2, 4], 0.05, rng)
    states = approximate(field.simulation().pool(field.draws(32), POOL, 20), ROWS, RECIPES[recipe], rng)
    first, second, rejected = field.draws(3)
    at_first = log_sum(states, first, True)
    log_sum(states, rejected.moved(first, -1), False, keep=False)
    half_way = rejected.moved(first, -1)  # a move may make a trial on its way, which it does not settle
    list_field(states.terms, half_way.thresholds, half_way.coupling)
    log_normaliser(states, False)
    tried = log_sum(states, second.moved(first, -1), False)
    assert tried == pytest.approx(log_sum(states, second, True), abs=1e-5)
    exact = logsumexp(field.energy(second)) - logsumexp(field.energy(first))
    spread = np.std(field.energy(second) - field.energy(first))
    assert tried - at_first == pytest.approx(exact, abs=MOST_ERRORS * spread / np.sqrt(RECIPES["states"].states))


def test_a_correction_leaves_a_rare_category_a_threshold_that_fits(rng):
    field = Field([2, 3, 4, 5, 2, 4], 0.05, rng)
    field.centre.thresholds[2, 3], field.data.counts[2, 3] = -3.5, 4.0
    states = approximate(field.simulation().pool(field.draws(32), POOL, 20), ROWS, RECIPES["states"], rng)
    before, step = expected_statistics(states, field.centre), np.zeros(field.used.size + field.between.size)
    counts = step[: field.used.size].reshape(field.used.shape)
    counts[2, 3], counts[2, 0] = 8 / ROWS, -8 / ROWS
    move_means(states, field.data, field.centre, step)
    np.testing.assert_allclose(expected_statistics(states, field.centre), before + step, atol=1e-6)
    field.centre.thresholds[2, 3] = -30
    expected_statistics(states, field.centre)
    assert ROWS * states.counts[2, 3] < field.data.counts[2, 3]


def skewed_items(rng, rows=400, items=6):
    """Four-point items that share one cause, and that most people answer with the lowest category."""
    cause = rng.standard_normal((rows, 1))
    return pd.DataFrame(np.digitize(cause + rng.standard_normal((rows, items)), [0.5, 1.5, 2.5])).add_prefix("x")


def test_skewed_and_strongly_linked_items_have_the_exact_posterior(rng):
    items = skewed_items(rng)
    simulated, exact = (
        ew.fit(items, likelihood="full", normaliser=way, draws=1000, chains=3, seed=1, **bridge.QUIETLY)
        for way in ("simulated", "exact")
    )
    assert_same_posterior(simulated.edges(), exact.edges())
    assert np.median(simulated.edges().weight_sd / exact.edges().weight_sd) == pytest.approx(1, abs=0.05)


def test_few_rows_have_nearly_the_exact_posterior_under_propagation(rng, monkeypatch):
    monkeypatch.setattr(builder, "recipes", lambda *_: [Recipe(2**14, "propagated")])
    causes = rng.standard_normal((100, 3)).repeat(3, axis=1)[:, :8]
    items = pd.DataFrame(np.digitize(0.7 * causes + rng.standard_normal((100, 8)), [-0.6, 0.6])).add_prefix("x")
    simulated, exact = (
        ew.fit(items, likelihood="full", normaliser=way, draws=1000, chains=3, seed=1, **bridge.QUIETLY)
        for way in ("simulated", "exact")
    )
    assert simulated.diagnostics().states.eq(0).all()
    assert_same_posterior(simulated.edges(), exact.edges(), PROPAGATION_BIAS)
    assert np.median(simulated.edges().weight_sd / exact.edges().weight_sd) == pytest.approx(1, abs=0.05)


def spoil_first_normalisers(monkeypatch, keep_tracking):
    """Each chain's by about a posterior SD, as its warm-up ends."""
    warm_up = full_likelihood._warm_up

    def spoilt(chain, start, window, effort, *others):
        checks = warm_up(chain, start, window, effort, *others)
        if effort == 0:
            offsets = chain.state.model.groups[0].field.states.correction.products
            errors = np.tril(chain.state.rng.normal(0, 0.01, offsets.shape), -1)
            offsets += errors + errors.T
            chain.trackers = chain.trackers * keep_tracking
        return checks

    monkeypatch.setattr(full_likelihood, "_warm_up", spoilt)


def test_a_normaliser_that_starts_wrong_is_put_right_as_the_chain_runs(rng, monkeypatch):
    spoil_first_normalisers(monkeypatch, keep_tracking=True)
    items, options = skewed_items(rng), {"draws": 3000, "seed": 1, **bridge.QUIETLY}
    simulated, exact = (ew.fit(items, normaliser=way, **options) for way in ("simulated", "exact"))
    assert_same_posterior(simulated.edges(), exact.edges())
    assert not simulated.problems


def test_a_run_that_its_normalisers_keep_unsettled_begins_again_with_finer_ones(rng, monkeypatch):
    spoil_first_normalisers(monkeypatch, keep_tracking=False)
    items, options = skewed_items(rng), {"normaliser": "simulated", "seed": 1, **bridge.QUIETLY}
    fixed, adaptive = ew.fit(items, draws=4000, **options), ew.fit(items, **options)
    assert "more draws cannot mend: fit again without fixing the number of draws" in fixed.problems[0]
    assert adaptive.diagnostics().effort.eq(1).all() and adaptive.likelihood == "full" and not adaptive.problems


def test_a_run_at_its_limit_on_draws_says_to_extend_it(rng, monkeypatch):
    monkeypatch.setattr(stopping, "MOST_DRAWS", 60)
    monkeypatch.setitem(stopping.FIRST_GOALS, "nuts", {np.inf: 40})
    fitted = ew.fit(skewed_items(rng), normaliser="simulated", chains=2, seed=1, progress=False)
    assert fitted.run.draws == 60 and fitted.diagnostics().effort.eq(0).all()
    assert fitted.problems[0].endswith("More draws will help: extend this fit.")


def test_a_chain_that_finds_its_normaliser_without_a_value_takes_the_next_recipe(rng, monkeypatch):
    def failing(corrector, errors):
        states = groups[-1].field.states
        states.bulk.propagation.guess[:] = np.nan
        return tracking.plan_track(corrector, errors)

    groups, make = [], builder.Builder
    monkeypatch.setattr(full_likelihood, "Builder", lambda group, *rest: groups.append(group) or make(group, *rest))
    monkeypatch.setattr(full_likelihood, "plan_track", failing)
    monkeypatch.setattr(builder, "recipes", lambda *_: [Recipe(2**14, "propagated", accepted=9), RECIPES["half"]])
    items = pd.DataFrame(rng.integers(3, size=(200, 6))).add_prefix("x")
    fitted = ew.fit(items, normaliser="simulated", chains=1, draws=20, seed=1, progress=False)
    assert fitted.likelihood == "full" and fitted.diagnostics().states[0] > 0


def test_a_run_whose_normaliser_loses_its_value_after_warm_up_begins_again(rng, monkeypatch):
    def spoilt(chain, start, window, effort, *others):
        checks = warm_up(chain, start, window, effort, *others)
        chain.state.model.groups[0].field.states.correction.products[:] += 0 if effort else np.nan
        return checks

    warm_up = full_likelihood._warm_up
    monkeypatch.setattr(full_likelihood, "_warm_up", spoilt)
    fitted = ew.fit(skewed_items(rng), normaliser="simulated", chains=1, draws=20, seed=1, progress=False)
    assert fitted.likelihood == "full" and fitted.diagnostics().effort[0] == 1 and fitted.run.draws == 20


def test_a_chain_that_is_far_off_at_its_check_goes_back_and_takes_the_next_recipe(rng, monkeypatch):
    def spoilt_at_first(self, points):
        build(self, points)
        built_at.append(points)
        if len(built_at) == 1:
            self.made.states.bulk.covariance[:] *= 0.2

    build, built_at = builder.Builder.build, []
    monkeypatch.setattr(builder.Builder, "build", spoilt_at_first)
    monkeypatch.setattr(builder, "recipes", lambda *_: [RECIPES["bulk"], RECIPES["half"]])
    fitted = ew.fit(skewed_items(rng), normaliser="simulated", chains=1, draws=20, seed=1, progress=False)
    assert fitted.likelihood == "full" and fitted.diagnostics().effort[0] == 0 and len(built_at) == 2
    np.testing.assert_array_equal(built_at[1][0].coupling, built_at[0][0].coupling)


def test_after_the_last_recipe_the_one_that_did_best_is_taken(rng, monkeypatch):
    too_few = Recipe(POOL, "matrix", 1.0, 200, accepted=0.0)
    monkeypatch.setattr(builder, "recipes", lambda *_: [replace(RECIPES["half"], accepted=0.0), too_few])
    fitted = ew.fit(skewed_items(rng), normaliser="simulated", chains=1, draws=20, seed=1, progress=False)
    assert fitted.likelihood == "full" and fitted.diagnostics().states[0] > 2 * too_few.states


@pytest.mark.parametrize(("error", "advice"), [(0.035, "fit again with 16 chains."), (0.2, "Four times the chains")])
def test_the_chains_that_are_advised_are_few_enough_to_run(error, advice, rng, monkeypatch):
    fitted = ew.fit(skewed_items(rng), normaliser="simulated", seed=1, progress=False)
    monkeypatch.setattr(stopping, "PATIENCE", 1)
    errors = {"normaliser_error": np.full(15, error), "sampling_error": np.zeros(15)}
    assert advice in problems(fitted.run, replace(fitted.posterior.estimates, **errors))[0]


def test_a_normaliser_that_overflows_gives_a_fallback_and_not_a_failed_chain(rng, monkeypatch):
    def overflowing(*arguments):
        states = approximate(*arguments[:2], RECIPES["states"], arguments[-1])
        states.base[0] += 2000
        return states

    monkeypatch.setattr(builder, "approximate", overflowing)
    fitted = ew.fit(skewed_items(rng), normaliser="simulated", chains=1, draws=100, seed=1, progress=False)
    assert fitted.likelihood == "tempered" and not fitted.run.failed_chains
