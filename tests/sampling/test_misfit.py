"""Data that do not follow the model: close links, dispersion, and pairs that one weight cannot speak for."""

import numpy as np
import pandas as pd
import pytest
from oracles.agreement import assert_within
from small_networks import QUICK

import edgewise as ew
from edgewise.api.arguments import make_spec
from edgewise.data.load import load_table
from edgewise.model.density import evaluate
from edgewise.model.gradient import gradient
from edgewise.model.model import assign_all, make_model


def spec_of(frame, **options):
    return make_spec([load_table(frame, **options)], ew.Priors(), True, disperse=True)


def chain(rng, correlation, size, rows):
    distances = np.abs(np.subtract.outer(range(size), range(size)))
    return pd.DataFrame(rng.multivariate_normal(np.zeros(size), correlation**distances, rows))


def test_close_links_make_no_false_edges(rng):
    rows, near = chain(rng, 0.99, 10, 1000), np.diff(np.triu_indices(10, 1), axis=0)[0] == 1
    present = ew.fit(rows, draws=500, **QUICK).edges().verdict == "present"
    assert present[near].all() and present[~near].sum() <= 1
    released = ew.fit(rows, priors=ew.Priors(spread="marginal"), transform=False, draws=500, **QUICK)
    assert (released.edges().verdict == "present")[~near].sum() > 5


def test_the_gradient_follows_stretched_priors(rng):
    rows = (2 * chain(rng, 0.97, 4, 200)).clip(-4, 4).round().assign(y=lambda own: own[3] + rng.normal(size=200))
    spec = spec_of(rows)
    assert spec.scales.thresholds.min() > 1 and spec.scales.diagonal.min() > 1.5
    model = make_model(spec, 0.5)
    start, slots = model.parameters.copy(), np.arange(spec.layout.first_gated)
    slopes, differences = np.zeros((2, len(slots)))
    gradient(model, slots, slopes, True)
    for slot in slots:
        for sign in (1, -1):
            assign_all(model, start + sign * 1e-5 * (np.arange(len(start)) == slot))
            differences[slot] += sign * evaluate(model) / 2e-5
    np.testing.assert_allclose(slopes, differences, atol=1e-4)


@pytest.mark.parametrize("kinds", [["continuous"] * 6, [ew.Ordinal(range(4))] * 6, ["binary", "continuous"] * 3])
def test_rows_from_the_model_keep_their_exact_posterior(kinds):
    types = dict(zip("abcdef", kinds, strict=True))
    edges = dict.fromkeys(zip("abcde", "bcdef", strict=True), 0.25)
    specs = [spec_of(ew.simulate(types, edges, 600, seed=seed)) for seed in range(20)]
    assert sum(spec.dispersion == 1 for spec in specs) >= 18
    assert np.mean([spec.tables[0].blind_spots != 0 for spec in specs]) <= 0.01


def test_a_response_style_is_measured_and_widens_the_intervals(rng):
    """Each row's spread is 1 or 2, so products of independent columns vary E[s⁴] / E[s²]² = 1.36 times as much."""
    rows = chain(rng, 0, 6, 20_000).mul(rng.choice([1, 2], 20_000), axis=0)
    options = {"transform": False, "graph": "full", "draws": 1000, **QUICK}
    allowed, exact = ew.fit(rows, **options), ew.fit(rows, likelihood="full", **options)
    assert exact.dispersion == 1 and allowed.effective_rows == pytest.approx(20_000 / allowed.dispersion)
    assert_within(allowed.dispersion, 1.36, 2.5 / np.sqrt(20_000))
    ratios = allowed.edges().weight_sd / exact.edges().weight_sd
    assert_within(ratios.mean(), np.sqrt(allowed.dispersion), 1 / np.sqrt(2000 * 15))
    assert f"Dispersion {allowed.dispersion:.2f}" in repr(allowed) and "Dispersion" not in repr(exact)


def verdict_and_reason(rows):
    edges = ew.fit(rows, draws=500, **QUICK).edges()
    assert (edges.verdict[edges.reason != ""] == "undecided").all()
    return edges.verdict[0], edges.reason[0]


def test_a_u_shape_is_not_called_absent(rng):
    x = np.append(half := rng.normal(size=500), -half)
    verdict, reason = verdict_and_reason(pd.DataFrame({"x": x, "y": x**2 + np.tile(rng.normal(size=500), 2)}))
    assert verdict == "undecided" and "shape" in reason


def test_a_region_code_that_explains_much_is_not_called_absent(rng):
    region = np.arange(1500) % 5
    y = np.array([1, -1, 0, -1, 1])[region] + rng.normal(size=300).repeat(5)
    verdict, reason = verdict_and_reason(pd.DataFrame({"region": region + 1, "y": y}).sample(frac=1, random_state=0))
    assert verdict == "undecided" and "nominal" in reason


def test_a_follow_up_question_is_not_called_absent(rng):
    asked = rng.integers(2, size=1000)
    rows = pd.DataFrame({"asked": asked, "answer": np.where(asked, rng.normal(size=1000), np.nan)})
    assert spec_of(rows).tables[0].blind_spots.tolist() == [1]
    assert verdict_and_reason(rows.assign(other=rng.normal(size=1000)))[0] == "undecided"


def test_large_bayes_factors_are_bounds_that_no_seed_moves(wine):
    one, other = (ew.fit(wine.iloc[:, 4:8], draws=500, seed=seed).edges() for seed in (1, 2))
    strongest = one.standardized.abs().idxmax()
    assert one.bound[strongest] and one.log_bayes_factor[strongest] == other.log_bayes_factor[strongest] == 5
    assert (one.log_bayes_factor[~one.bound].abs() < 5).all() and not one.bound.all()
