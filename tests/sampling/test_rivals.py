"""Flips that shift an edge's rivals, and exchanges with them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import bridge
from oracles.agreement import assert_matches_oracle
from oracles.enumeration import enumerate_graphs
from oracles.model import Model
from oracles.simulation import planted, simulate

import edgewise as ew
from edgewise.sampling.adaptation import warmup
from edgewise.sampling.adaptation.guide import prior_curvature
from edgewise.sampling.adaptation.revisiting import EASY_VARIANCE, review_revisits
from edgewise.sampling.moves.rivals import LEAST_LIKENESS, MOST_RIVALS, find_rivals
from edgewise.sampling.run.revival import revive


def with_rivals_everywhere(state, inclusion):
    """Uneven counts, and so many that these moves decide the graph."""
    pairs = np.arange(state.model.layout.pairs)
    state.flips.rivals.rates = np.ones(len(pairs))
    state.revisits.counts[:] = 2 + 6 * (pairs % 3)
    state.revisits.picks = pairs.repeat(state.revisits.counts)


@pytest.mark.parametrize("normaliser", ["exact", "simulated"])
def test_two_pairs_of_near_twins_have_the_posterior_of_a_sum_over_every_graph(normaliser, monkeypatch):
    monkeypatch.setattr(warmup, "plan_rivals", with_rivals_everywhere)
    model, rng = Model((3, 3, 2, 3)), np.random.default_rng(0)
    network = planted(model.categories, 0, {(0, 1): 0.6, (2, 3): 0.8, (1, 2): 0.25})
    model = replace(model, samples=(simulate(network, 80, rng),))
    fitted = bridge.fit(model, draws=3000, normaliser=normaliser)
    assert_matches_oracle(fitted.edges(), enumerate_graphs(model, rng).edges(1, True))


@pytest.fixture(scope="module")
def state():
    """Of a chain on ten items that share one cause."""
    rng = np.random.default_rng(1)
    items = pd.DataFrame(np.digitize(rng.standard_normal((600, 1)) + rng.standard_normal((600, 10)), [-0.8, 0.8]))
    run = ew.fit(items.add_prefix("x"), chains=1, draws=20, seed=1, progress=False).run
    return revive(run, run.chains[0]).state


def test_the_rivals_are_the_present_edges_most_like_an_edge_whether_or_not_it_is_there(state):
    model, layout, rivals = state.model, state.model.layout, state.flips.rivals
    correlation, slots = rivals.correlation, layout.starts[:-1]
    a, b = layout.first[slots], layout.second[slots]
    for slot, s, t in zip(slots.tolist(), a, b, strict=True):
        straight, crossed = correlation[s, a] * correlation[t, b], correlation[s, b] * correlation[t, a]
        likeness = np.maximum(np.abs(straight), np.abs(crossed)) * model.present[a, b] * (slots != slot)
        closest = np.argsort(-likeness)[: min(MOST_RIVALS, np.sum(likeness > LEAST_LIKENESS))]
        for _ in range(2):
            model.present[s, t] = model.present[t, s] = 1 - model.present[s, t]
            find_rivals(rivals, model, state.guide, slot)
            assert sorted(rivals.slots[: rivals.count]) == sorted(slots[closest])
        own = rivals.slots[: rivals.count + 1]
        u, v = layout.first[own], layout.second[own]
        products = correlation[u][:, u] * correlation[v][:, v] + correlation[u][:, v] * correlation[v][:, u]
        scales = np.sqrt(state.guide.diagonal[own] / np.diag(products))
        curvature = products * np.outer(scales, scales) + np.diag([prior_curvature(model, k) for k in own.tolist()])
        assert_allclose(rivals.covariance[: len(own), : len(own)] @ curvature, np.eye(len(own)), atol=1e-9)


def test_only_a_pair_that_has_proved_slow_is_revisited_more(state, rng):
    size, before = 32, state.revisits.counts.copy()
    batches = 0.5 + rng.uniform(-1, 1, (8, len(before))) * np.sqrt(EASY_VARIANCE / size) / 4
    batches[:, 7] = np.arange(8) % 2
    review_revisits(state, list(batches), 8 * size)
    assert np.flatnonzero(state.revisits.counts != before).tolist() == [7]
    assert np.array_equal(np.bincount(state.revisits.picks, minlength=len(before)), state.revisits.counts)
