"""On real data, neither the sampler nor the way a column is coded may matter."""

import numpy as np
import pytest
from oracles import bridge
from oracles.agreement import HIERARCHICAL_BIAS, assert_same_posterior
from oracles.model import Model
from oracles.references import by_pair
from oracles.simulation import planted, simulate

import edgewise as ew
from edgewise.sampling.moves import gappy_columns
from edgewise.sampling.run.revival import revive

SCALES = ["selfLR", "ClinLR", "DoleLR", "PID"]
KINDS = {
    "gaussian": {"columns": ["age", "income", "logpopul", "educ", "TVnews", "PID"], "types": "continuous"},
    "ordinal": {"columns": [*SCALES, "vote"], "likelihood": "tempered"},
    "blume-capel": {"columns": SCALES, "types": ew.BlumeCapel(baseline=4)},
    "mixed": {"columns": ["age", "selfLR", "income", "educ", "vote", "logpopul"]},
}


def fit(data, **options):
    return ew.fit(data, **({"seed": 1, "draws": 1000} | options), **bridge.QUIETLY)


@pytest.fixture
def survey(anes, rng):
    """A fifth of the rows, where many edges are in doubt, with a few cells missing."""
    return anes.iloc[::5].mask(rng.random((189, 10)) < 0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_the_samplers_agree(survey, kind):
    nuts, metropolis = (
        fit(survey, sampler="nuts", **KINDS[kind]),
        fit(survey, sampler="metropolis", draws=3000, **KINDS[kind]),
    )
    assert_same_posterior(nuts.edges(), metropolis.edges())
    assert metropolis.diagnostics().acceptance.between(0.40, 0.48).all()
    assert nuts.diagnostics().divergences.sum() == 0
    if kind == "gaussian":
        assert_same_posterior(nuts.edges(), fit(survey, sampler="gibbs", **KINDS[kind]).edges(), HIERARCHICAL_BIAS)


RECODINGS = {
    "units": (lambda data: data.assign(age=data.age * 1e12, income=data.income * 1e-12, educ=data.educ * 10), []),
    "shifts": (lambda data: data.assign(age=data.age + 1e6, selfLR=data.selfLR - 4, vote=data.vote + 1), []),
    "reversal": (
        lambda data: data.assign(age=-data.age, educ=8 - data.educ, vote=1 - data.vote),
        ["age", "educ", "vote"],
    ),
    "order": (lambda data: data.iloc[::-1, ::-1], []),
}


@pytest.mark.parametrize("types", [None, "continuous"])
@pytest.mark.parametrize("recoding", RECODINGS)
def test_recoding_changes_only_signs(survey, recoding, types):
    data, (recode, reversed_columns) = survey[KINDS["mixed"]["columns"]], RECODINGS[recoding]
    original, recoded = by_pair(fit(data, types=types).edges()), fit(recode(data), types=types, seed=2)
    assert list(recoded.matrix().columns) == list(recode(data).columns)
    edges = by_pair(recoded.edges())
    signs = np.where(edges.source.isin(reversed_columns) != edges.target.isin(reversed_columns), -1, 1)
    assert_same_posterior(original, edges.assign(weight=edges.weight * signs))


def blocks_in(edges, rng):
    """The clusters of 16 Gaussian variables, with a weight of alternating sign on each of `edges`."""
    network = planted((), 16, {pair: 0.06 * (-1) ** index for index, pair in enumerate(edges)})
    model = Model(q=16, samples=(simulate(network, 3000, rng),), priors=ew.Priors(edges=ew.StochasticBlock()))
    return bridge.fit(model, draws=500).clusters()


def test_two_planted_communities_are_found(rng):
    clusters = blocks_in([(s, t) for t in range(16) for s in range(t) if s % 2 == t % 2], rng)
    assert clusters.partition.tolist() == [1, 2] * 8
    assert clusters.blocks.idxmax() == 2
    assert clusters.bayes_factor > 100


def test_a_random_graph_is_one_block(rng):
    clusters = blocks_in([(s, t) for t in range(16) for s in range(t) if rng.random() < 0.25], rng)
    assert clusters.partition.eq(1).all()
    assert clusters.blocks.idxmax() == 1
    assert clusters.bayes_factor < 1


def test_integrating_a_gappy_column_out_leaves_the_posterior_as_it_is(anes, rng, monkeypatch):
    data = anes.iloc[::5][["age", "selfLR", "income", "educ", "vote", "logpopul"]]
    data = data.assign(
        age=data.age.mask(rng.random(len(data)) < 0.15 + 0.4 * data.vote), logpopul=data.logpopul.clip(lower=3.0)
    )
    options = {"types": {"selfLR": "nominal"}, "draws": 2000}
    integrated = fit(data, **options)
    assert [own.column for own in revive(integrated.run, integrated.run.chains[0]).state.collapsed] == [0, 2]
    monkeypatch.setattr(gappy_columns, "MOST_COLUMNS", 0)
    assert_same_posterior(integrated.edges(), fit(data, seed=2, **options).edges())
