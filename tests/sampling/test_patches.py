"""Drawing the field anew patch by patch."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import bridge
from oracles.agreement import assert_matches_oracle, assert_same_posterior
from oracles.enumeration import enumerate_graphs
from oracles.model import Model
from oracles.simulation import planted, simulate

import edgewise as ew
from edgewise.model.gradient import gradient
from edgewise.sampling.adaptation import patching, review, warmup
from edgewise.sampling.adaptation.curvature import posed
from edgewise.sampling.run.revival import revive


def leave_it_to_patches(monkeypatch, spoil=False):
    """Of two variables a side. A spoilt quadratic may cost time, but must not change the posterior."""

    def lay(state, *arguments):
        state.patches.side = 2
        patching.lay_patches(state, *arguments)
        if spoil:
            state.patches.curvature[:] *= 1.4
            state.patches.heights[:] += 1.0
            state.patches.centre[:] += 0.05

    def tune(state, *_):
        state.patches.visits, state.flips.effort = 3 * len(state.patches.starts), 0.3

    for name, value in (("FEWEST_VARIABLES", 4), ("MOST_CORE_EDGES", 0), ("SLOW", np.inf)):
        monkeypatch.setattr(patching, name, value)
    monkeypatch.setattr(warmup, "lay_patches", lay)
    monkeypatch.setattr(warmup, "tune_patches", tune)


@pytest.mark.parametrize(("normaliser", "spoil"), [("exact", False), ("exact", True), ("simulated", False)])
def test_two_pairs_of_near_twins_have_the_posterior_of_a_sum_over_every_graph(normaliser, spoil, monkeypatch):
    leave_it_to_patches(monkeypatch, spoil)
    model, rng = Model((3, 3, 2, 3)), np.random.default_rng(0)
    network = planted(model.categories, 0, {(0, 1): 0.6, (2, 3): 0.8, (1, 2): 0.25})
    model = replace(model, samples=(simulate(network, 80, rng),))
    fitted = bridge.fit(model, draws=3000, normaliser=normaliser)
    assert_matches_oracle(fitted.edges(), enumerate_graphs(model, rng).edges(1, True))
    assert fitted.run.chains[0].snapshot["patches.visits"] > 0


def linked_items(rng, rows, causes, each):
    """Three-point items, in shuffled columns whose names start with the number of their cause."""
    latent = rng.standard_normal((rows, causes)).repeat(each, axis=1) + rng.standard_normal((rows, causes * each))
    names = [f"{cause}_{item}" for cause in range(causes) for item in range(each)]
    return pd.DataFrame(np.digitize(latent, [-0.8, 0.8]), columns=names).sample(frac=1, axis=1, random_state=rng)


def test_they_change_nothing_beside_other_types_a_covariate_gaps_and_a_learned_prior(rng, monkeypatch):
    table = linked_items(rng, 200, 2, 3)
    table = table.assign(y=table["0_0"] + rng.normal(0, 2, 200), kind=rng.choice(list("abc"), 200))
    table.iloc[:20, 0] = np.nan
    options = {"adjust": "1_2", "priors": ew.Priors(edges=ew.BetaBernoulli()), "draws": 1500, "seed": 1}
    plain = ew.fit(table, types={"kind": "nominal"}, **options, **bridge.QUIETLY)
    leave_it_to_patches(monkeypatch)
    assert_same_posterior(ew.fit(table, types={"kind": "nominal"}, **options, **bridge.QUIETLY).edges(), plain.edges())


@pytest.fixture(scope="module")
def run():
    return ew.fit(linked_items(np.random.default_rng(1), 3000, 3, 13), chains=1, draws=4, seed=1, progress=False).run


def test_each_layer_holds_every_pair_once_and_the_first_keeps_like_items_together(run):
    patches, layout = revive(run, run.chains[0]).state.patches, run.spec.layout
    for layer in np.split(patches.slots, patching.LAYERS):
        assert sorted(layer) == layout.starts[:-1].tolist()
    causes, first = np.array([run.spec.variables[i].name[0] for i in layout.order]), patches.slots[: patches.starts[1]]
    assert len(first) == 13 * 12 // 2 and len({*causes[layout.first[first]], *causes[layout.second[first]]}) == 1


def test_a_patch_has_the_curvature_of_the_whole_gradient(run):
    state, centre = revive(run, run.chains[0]).state, run.chains[0].draws.mean(run.spec.layout)
    patching.lay_patches(state, centre, 1.0 * (centre != 0), lambda: None)
    start, stop = state.patches.starts[1:3]
    slots, slopes, step = state.patches.slots[start:stop], np.zeros((2, stop - start)), 1e-3
    for own, sign in zip(slopes, (-1, 1), strict=True):
        with posed(state.model, centre + sign * step * (np.arange(len(centre)) == slots[5])):
            gradient(state.model, slots, own, True)
    row = state.patches.curvature[start + 5, : len(slots)]
    assert_allclose(row, (slopes[0] - slopes[1]) / (2 * step), atol=0.01 * row[5])


def test_a_pair_that_has_proved_slow_is_tried_more_and_calls_for_every_patch(run, rng):
    state, size = revive(run, run.chains[0]).state, 32
    patches, slow = state.patches, run.spec.layout.starts[7]
    batches = 0.5 + rng.uniform(-1, 1, (8, run.spec.layout.pairs)) * np.sqrt(review.EASY_VARIANCE / size) / 4
    patches.visits = 1
    review.review_moves(state, list(batches), 8 * size)
    assert patches.visits == 1
    batches[:, 7] = np.arange(8) % 2
    review.review_moves(state, list(batches), 8 * size)
    picked = patches.slots[patches.picks + patches.starts[:-1].repeat(np.diff(patches.pick_starts))]
    counts = np.bincount(picked)[run.spec.layout.starts[:-1]]
    assert run.spec.layout.starts[np.flatnonzero(counts > np.median(counts))].tolist() == [slow]
    assert patches.visits == len(patches.starts) - 1


def test_a_pair_that_has_proved_slow_gets_the_most_collapsed_moves(rng):
    run = ew.fit(linked_items(rng, 200, 2, 3), chains=1, draws=4, seed=1, progress=False).run
    state, layout = revive(run, run.chains[0]).state, run.spec.layout
    (collapsed,), batches = state.collapsed, np.full((8, layout.pairs), 0.5)
    places = np.unique(collapsed.candidates)
    batches[:, np.searchsorted(layout.starts, collapsed.guide.core[places[1]])] = np.arange(8) % 2
    review.review_moves(state, list(batches), 256)
    counts = np.bincount(collapsed.candidates)[places]
    assert counts[1] > 3 * np.delete(counts, 1).max() and counts.min() > 0
