"""The compiled density, its gradient and its trials, against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import bridge
from oracles.model import Model
from oracles.partitions import Partitioned, patterns

import edgewise as ew
from edgewise.api.arguments import make_spec
from edgewise.data.load import load_groups, load_table
from edgewise.io.storage import version_1
from edgewise.model.density import change, evaluate, flip, move, settle, trial
from edgewise.model.discrete.normaliser import all_states
from edgewise.model.gradient import gradient
from edgewise.model.model import assign_all, is_active, make_model
from edgewise.model.partition import make_pair_weights, read_weights, write_weights
from edgewise.sampling.adaptation.guide import make_guide
from edgewise.sampling.moves.dynamics import log_density, make_dynamics, read_position
from edgewise.sampling.run.chain import POWERS

ORDINAL, GAUSSIAN, MIXED = Model((2, 3, 5, 4)), Model(q=7), Model((2, 5, 4), 4, baselines={2: 1})
TEMPERED = replace(MIXED, likelihood="tempered")  # in float64 throughout, so that it can be differenced itself
PRIORS = {
    "default": ew.Priors(),
    "cauchy": ew.Priors(ew.Cauchy(0.7), ew.Normal(2), ew.Cauchy(2), ew.Gamma(2.5, eta=3), tilt=0),
    "beta-prime": ew.Priors(ew.BetaPrime(2, 1), ew.BetaPrime(0.5, 3), ew.Normal(0.3), ew.Exponential(rate=2), tilt=1.5),
}
CASES = {
    f"{name}-{prior}-{likelihood}-{'standardized' if standardize else 'raw'}": replace(
        model, priors=PRIORS[prior], likelihood=likelihood, standardize=standardize
    )
    for name, model in {
        "ordinal": ORDINAL,
        "gaussian": GAUSSIAN,
        "mixed": MIXED,
        "one-discrete": Model((4,), 3),
    }.items()
    for prior in PRIORS
    for likelihood in (POWERS if model.p > 1 else ["tempered"])
    for standardize in (True, False)
} | {
    f"{name}-{prior}-{likelihood}-{groups}-groups": replace(
        model, priors=PRIORS[prior], likelihood=likelihood, samples=(None,) * groups
    )
    for name, model in {"ordinal": ORDINAL, "gaussian": Model(q=4), "mixed": MIXED}.items()
    for prior, likelihood, groups in [("default", "full", 2), ("cauchy", "tempered", 3), ("beta-prime", "pseudo", 2)]
}


class Engine:
    """The compiled model of an oracle's, on random rows. Their counts are powers of two, so the centres are exact."""

    def __init__(self, oracle, rng):
        samples = tuple(self._rows(oracle, count, rng) for count in (32, 64, 16)[: oracle.groups])
        self.oracle = oracle = replace(oracle, samples=samples)
        types = bridge.types(replace(oracle, standardize=True))
        priors = replace(oracle.priors, spread="marginal")
        if oracle.groups > 1:
            tables = load_groups(bridge.frame(oracle), "group", types=types)
            spec = make_spec(tables.values(), priors, True, differences=oracle.differences, groups=tuple(tables))
            if not isinstance(oracle, Partitioned):  # the model that a file of format version 1 goes on under
                spec = replace(spec, partitioned=False, fitted_scales=version_1._scales(spec.tables))
        else:
            spec = make_spec([load_table(bridge.frame(oracle), types=types)], priors, oracle.standardize)
        self.model = make_model(spec, POWERS[oracle.likelihood])
        for group in self.model.groups:
            if group.field.full:
                group.field.states = all_states(group.data.coding)
        # The full likelihood sums its states in float32, and the rows multiply that rounding.
        is_single = self.model.groups[0].field.full
        self.rounding = float(np.finfo(np.float32).eps) * sum(map(len, samples)) if is_single else 1e-8
        self.start, self.units = self.model.parameters.copy(), np.ones(oracle.size)
        if not oracle.standardize:
            self.units[oracle.p :] = samples[0][:, oracle.p :].std(axis=0, ddof=1)

    @staticmethod
    def _rows(oracle, count, rng):
        y = rng.normal(0, rng.uniform(0.5, 3, oracle.q), (count, oracle.q))
        return np.hstack([rng.integers(oracle.categories or 1, size=(count, oracle.p)), y - y.mean(axis=0)])

    def pose(self, graph, rng):
        """Take random parameters under `graph`."""
        self.set_graph(graph)
        noise = rng.uniform(-0.06, 0.06, len(self.start)) * self.oracle.active(graph)
        assign_all(self.model, self.start + noise)
        return self.model.parameters.copy()

    def set_graph(self, graph):
        self.model.present[self.oracle.ends] = self.model.present.T[self.oracle.ends] = graph

    def expected(self, parameters, graph):
        """The oracle's density of the engine's parameters, which are for centred and scaled scores."""
        oracle, stated = self.oracle, parameters.copy()
        if oracle.groups > 1:
            oracle.shared(stated)[...] -= oracle.gated(stated) @ self.model.layout.imbalance[0]
        if oracle.standardize:
            return oracle.log_density(stated, graph)
        network, per_pair = oracle.network(parameters), self.units[oracle.ends[0]] * self.units[oracle.ends[1]]
        shift = oracle.rows[0][:, : oracle.p].mean(axis=0) - oracle.origins(0)
        coefficients, means, diagonal = oracle.own(stated, 0)
        for s, own in enumerate(coefficients):
            steps = [1, 0] if s in oracle.baselines else np.arange(1, oracle.categories[s])
            own -= 2 * (network.weights[..., s, : oracle.p] @ shift)[..., None] * steps
        means[...] = (means - shift @ network.regression) * self.units[oracle.p :]
        diagonal /= self.units[oracle.p :] ** 2
        stated[..., oracle.first_gated :] /= per_pair
        return oracle.log_density(stated, graph) - np.log(per_pair) @ graph


def graphs(oracle, rng):
    s, t = oracle.ends
    chain = t == s + 1
    cycle = chain | ((s == oracle.p * (oracle.q > 2)) & (t == oracle.size - 1))
    shapes = [s < 0, s >= 0, chain, cycle, rng.random(len(s)) < 0.3, rng.random(len(s)) < 0.7]
    return np.array(shapes, int)


@pytest.fixture(params=CASES)
def engine(request, rng):
    return Engine(CASES[request.param], rng)


def test_density_is_the_oracles_up_to_one_constant(engine, rng):
    gaps = [
        engine.expected(engine.pose(graph, rng), graph) - evaluate(engine.model) for graph in graphs(engine.oracle, rng)
    ]
    assert np.isfinite(gaps).all()
    assert np.ptp(gaps) < engine.rounding


def test_gradient_is_the_oracles_finite_difference(engine, rng):
    for graph in graphs(engine.oracle, rng):
        parameters, slots = engine.pose(graph, rng), np.flatnonzero(engine.oracle.active(graph))
        slopes, steps = np.zeros(len(slots)), 1e-5 * np.eye(len(parameters))[slots]
        gradient(engine.model, slots, slopes, True)
        ahead, behind = engine.expected(parameters + np.array([steps, -steps]), graph)
        assert_allclose(slopes, (ahead - behind) / 2e-5, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("at_identity", [False, True])
@pytest.mark.parametrize("oracle", [GAUSSIAN, TEMPERED, replace(TEMPERED, standardize=False)])
def test_gradient_in_the_coordinates_of_nuts(oracle, at_identity, rng):
    engine = Engine(oracle, rng)
    dynamics = make_dynamics(engine.model, make_guide(oracle.slots))
    position, slopes, unused = np.zeros((3, oracle.slots))
    for graph in graphs(oracle, rng):
        engine.pose(graph, rng)
        read_position(dynamics, position)
        assert dynamics.size == oracle.active(graph).sum()
        if at_identity:
            position[dynamics.ordinary :] = 0
        log_density(dynamics, position, slopes)
        differences = [
            log_density(dynamics, position + step, unused) - log_density(dynamics, position - step, unused)
            for step in 1e-5 * np.eye(oracle.slots)[: dynamics.size]
        ]
        assert_allclose(slopes[: dynamics.size], np.divide(differences, 2e-5), rtol=1e-6, atol=1e-5)


def test_a_run_of_trials_agrees_with_fresh_evaluation(engine, rng):
    model, oracle, graph = engine.model, engine.oracle, graphs(engine.oracle, rng)[-1]
    kept = engine.pose(graph, rng)
    evaluate(model)
    for _ in range(25):
        proposed = graph.copy()
        for edit in (move, change, change)[: rng.integers(1, 4)]:
            slot = int(rng.choice(np.flatnonzero(oracle.active(proposed))))
            edit(model, slot, model.parameters[slot] + rng.uniform(-0.03, 0.03))
        if rng.random() < 0.5:
            pair = rng.integers(oracle.pairs)
            proposed[pair] ^= 1
            flip(model, oracle.ends[0][pair], oracle.ends[1][pair])
            for slot in oracle.gated(np.arange(oracle.slots))[pair]:
                change(model, slot, rng.uniform(-0.05, 0.05) * proposed[pair])
        expected = engine.expected(model.parameters, proposed) - engine.expected(kept, graph)
        assert trial(model) == pytest.approx(expected, abs=engine.rounding)
        keep = bool(rng.random() < 0.5)
        if keep:
            kept, graph = model.parameters.copy(), proposed
        settle(model, keep)
        assert (model.parameters == kept).all()
        assert (model.present[oracle.ends] == graph).all()


@pytest.mark.parametrize(
    "oracle",
    [
        Partitioned((2, 3, 4), samples=(None,) * 3),
        Partitioned(q=3, samples=(None,) * 2, priors=PRIORS["cauchy"], differences=ew.Cauchy(0.4)),
        Partitioned((2, 5), 2, samples=(None,) * 3, priors=PRIORS["beta-prime"], likelihood="tempered"),
    ],
)
def test_groups_in_sets_have_the_oracles_trials_and_gradient(oracle, rng):
    engine = Engine(oracle, rng)
    model, oracle, choices = engine.model, engine.oracle, list(patterns(oracle.groups))
    weights, structure = make_pair_weights(model.layout), [(0,) * oracle.groups] * oracle.pairs
    evaluate(model)
    for pair in rng.integers(oracle.pairs, size=30):
        before, proposed = oracle.log_density(model.parameters, structure), structure.copy()
        proposed[pair] = choices[rng.integers(len(choices))]
        read_weights(weights, model, pair)
        weights.values[0] = np.append(0, rng.uniform(-0.1, 0.1, oracle.groups))[list(proposed[pair])]
        write_weights(weights, model)
        assert_allclose(oracle.weights(model.parameters)[pair], weights.values[0], atol=1e-15)
        expected = oracle.log_density(model.parameters, proposed) - before
        assert trial(model) == pytest.approx(expected, abs=engine.rounding)
        settle(model, keep := bool(rng.random() < 0.7))
        structure = proposed if keep else structure
    assert model.present[oracle.ends].tolist() == [len(set(labels)) > 1 for labels in structure]
    slots = np.flatnonzero([is_active(model, slot) for slot in range(oracle.slots)])
    slopes, steps = np.zeros(len(slots)), 1e-5 * np.eye(oracle.slots)[slots]
    gradient(model, slots, slopes, True)
    ahead, behind = oracle.log_density(model.parameters + np.array([steps, -steps]), structure)
    assert_allclose(slopes, (ahead - behind) / 2e-5, rtol=1e-6, atol=1e-5)


def test_a_trial_outside_the_positive_definite_matrices_is_refused_and_undone(rng):
    engine = Engine(MIXED, rng)
    model, last = engine.model, MIXED.slots - 1
    kept = engine.pose(np.ones(MIXED.pairs, int), rng)
    evaluate(model)
    change(model, last, 50.0)
    assert trial(model) == -np.inf
    settle(model, False)
    change(model, last, kept[last])
    assert trial(model) == pytest.approx(0, abs=1e-9)


def test_the_running_covariance_does_not_drift(rng):
    engine = Engine(Model(q=12), rng)
    model, graph = engine.model, np.ones(66, int)
    engine.pose(graph, rng)
    evaluate(model)
    accepted = 0
    for slot in rng.choice(np.flatnonzero(engine.oracle.active(graph)), 20_000):
        move(model, slot, model.parameters[slot] + rng.normal(0, 0.2))
        keep = bool(np.log(rng.random()) < trial(model))
        settle(model, keep)
        accepted += keep
    precision, covariance = model.groups[0].network.precision, model.groups[0].gaussian.covariance
    assert accepted > 5000
    assert_allclose(covariance.matrix[:, :12], np.linalg.inv(precision), atol=1e-9)
    assert covariance.log_det == pytest.approx(np.linalg.slogdet(precision)[1], abs=1e-9)
