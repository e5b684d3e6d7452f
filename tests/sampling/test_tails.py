"""Fields with a mode far from the data, against plain sums over every state."""

import itertools

import numpy as np
import pandas as pd
import pytest
from oracles import bridge
from oracles.agreement import assert_same_posterior, assert_within
from scipy import stats
from scipy.special import logsumexp, softmax

import edgewise as ew
from edgewise.data.load import load_table
from edgewise.model.model import make_model
from edgewise.model.spec import Spec
from edgewise.sampling.normaliser import centring, fences
from edgewise.sampling.normaliser.approximation import approximate
from edgewise.sampling.normaliser.fences import add_fence
from edgewise.sampling.normaliser.pool import Point
from edgewise.sampling.normaliser.recipes import Recipe
from edgewise.sampling.normaliser.simulation import FieldSimulation
from edgewise.sampling.normaliser.sums import log_sum
from edgewise.sampling.normaliser.survey import survey
from edgewise.sampling.normaliser.tails import with_tails
from edgewise.sampling.run.watch import Watch

ROWS = 500


class Symptoms:
    """Eight three-point items and a nominal one. Answering all at the top is a mode that no row comes near."""

    def __init__(self, rng, coupling=0.135):
        self.codes = np.array(list(itertools.product(range(3), repeat=9)))
        total = self.codes[:, :8].sum(axis=1)
        pairs = total**2 - (self.codes[:, :8] ** 2).sum(axis=1)
        energy = coupling * pairs + np.array([0, -2.0, -4.0])[self.codes[:, :8]].sum(axis=1)
        self.energy = energy + 0.05 * total * (self.codes[:, 8] == 2)
        near = softmax(self.energy[total <= 7])
        frame = pd.DataFrame(rng.choice(self.codes[total <= 7], ROWS, p=near)).add_prefix("x")
        types = dict.fromkeys(frame, ew.Ordinal([0, 1, 2])) | {"x8": "nominal"}
        self.data = make_model(Spec((load_table(frame, types=types),), ew.Priors()), None).groups[0].data
        coding = self.coding = self.data.coding
        self.scores = coding.scores_of(self.codes.T)
        self.point = self.parameters()
        rows = coding.scores_of(frame.to_numpy().T)
        self.simulation = FieldSimulation(self.data, rows, np.ones(ROWS), rng, Watch())

    def parameters(self):
        """Those that give `energy`, by least squares."""
        coding, scores = self.coding, self.scores.astype(float)
        s, t = np.nonzero(np.tril(coding.head[:, None] != coding.head))
        indicators = (self.codes[:, :, None] == np.arange(3)).reshape(len(self.codes), -1)
        found = np.linalg.lstsq(np.hstack([indicators, 2 * (scores[s] * scores[t]).T]), self.energy)[0]
        point = Point(np.zeros(coding.levels.shape), np.zeros((len(scores), len(scores))))
        point.thresholds[coding.heads] = found[:27].reshape(9, 3)
        point.coupling[s, t] = point.coupling[t, s] = found[27:]
        return point

    def energy_at(self, point):
        alone = point.thresholds[self.coding.heads, self.codes].sum(axis=1)
        return alone + np.sum(self.scores * (point.coupling @ self.scores), axis=0)

    def within(self):
        return np.all([axis @ self.scores <= limit for axis, limit in self.simulation.fences], axis=0)


@pytest.fixture
def field(rng):
    field = Symptoms(rng)
    assert add_fence(field.simulation, [field.point])
    return field


def test_the_fence_stands_between_the_rows_and_the_far_mode(field):
    ((axis, limit),) = field.simulation.fences
    assert not field.within()[(field.codes[:, :8] == 2).all(axis=1)].any()
    assert np.mean(axis @ field.simulation.rows <= limit) >= 0.98


def test_a_field_with_one_mode_gets_no_fence(rng):
    field = Symptoms(rng, coupling=0.05)
    assert not add_fence(field.simulation, [field.point])


def test_gibbs_sampling_keeps_to_the_distribution_within_the_fences(field, rng):
    simulation = field.simulation
    simulation.fences = [*simulation.fences, (rng.choice([-1.0, 1.0], len(field.scores)), 1.0)]
    tile = simulation.some_rows()
    drawn = np.hstack([field.coding.codes_of(simulation.swept(field.point, tile, 20)) for _ in range(300)])
    counts = np.bincount(np.ravel_multi_index(drawn, (3,) * 9), minlength=3**9)
    assert not counts[~field.within()].any()
    counts, expected = counts[field.within()], counts.sum() * softmax(field.energy[field.within()])
    cell = np.where(expected >= 5, np.arange(len(expected)) + 1, 0)  # the rare states share one
    counts, expected = (np.bincount(cell, own)[np.unique(cell)] for own in (counts, expected))
    assert stats.chisquare(counts, expected).pvalue > 1e-4


@pytest.mark.parametrize("count", [1, 2])
def test_a_survey_finds_the_mass_and_the_means_beyond_the_fences(field, count, rng):
    simulation = field.simulation
    if count == 2:
        simulation.fences = [*simulation.fences, (np.eye(len(field.scores))[:4].sum(axis=0) / 2, 0.9)]
    samples = [survey(simulation, field.point).sample(500, rng) for _ in range(40)]
    found = np.array([[np.log(mass), *scores.mean(axis=1)] for mass, scores in samples])
    beyond = ~field.within()
    log_mass = logsumexp(field.energy[beyond]) - logsumexp(field.energy[~beyond])
    exact = [log_mass, *(field.scores[:, beyond] @ softmax(field.energy[beyond]))]
    assert_within(found.mean(axis=0), exact, stats.sem(found))


def test_the_sum_with_tails_follows_the_exact_one_as_the_far_mode_grows(field, rng):
    def stronger(by):
        return Point(field.point.thresholds, (1 + by) * field.point.coupling)

    simulation, points, far = field.simulation, list(map(stronger, np.linspace(-0.03, 0.03, 8))), stronger(0.25)
    exact, found = logsumexp(field.energy_at(far)) - logsumexp(field.energy_at(field.point)), []
    for _ in range(12):
        within = approximate(simulation.pool(points, 2**13, 20), ROWS, Recipe(0, "matrix", 0.1, 300), rng)
        whole = with_tails(within, field.data, points, [survey(simulation, own) for own in points], 1000, rng)
        found.append([log_sum(states, far) - log_sum(states, field.point) for states in (whole, within)])
    (of_whole, of_within), (error, _) = np.mean(found, axis=0), stats.sem(found)
    assert_within(of_whole, exact, error)
    assert exact - of_within > 20 * error


def test_a_fit_with_fences_has_the_exact_posterior(rng, monkeypatch):
    monkeypatch.setattr(fences, "RETURN_SWEEPS", 1)  # a field small enough to sum mixes too well to need them
    cause = rng.standard_normal((400, 1))
    rows = pd.DataFrame(np.digitize(cause + rng.standard_normal((400, 6)), [0.8, 1.8, 2.8])).add_prefix("x")
    options = {"likelihood": "full", "draws": 700, "chains": 3, "seed": 1}
    simulated, exact = (ew.fit(rows, normaliser=way, **options, **bridge.QUIETLY) for way in ("simulated", "exact"))
    assert all(chain.snapshot["tracks"][0]["fences"] for chain in simulated.run.chains)
    assert_same_posterior(simulated.edges(), exact.edges())
    assert np.median(simulated.edges().weight_sd / exact.edges().weight_sd) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("distances", "is_lost"),
    [([9, 20, 30], False), ([9, 20, 30, 12], True), ([9, 20, 30, 8], False), ([1, 2, 2.5, 2], False)],
)
def test_centring_gives_up_only_when_it_stays_far_off_and_comes_no_nearer(distances, is_lost):
    assert centring._is_lost(distances) == is_lost
