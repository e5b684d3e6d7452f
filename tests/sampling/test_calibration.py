"""Simulation-based calibration. The validation study runs the same with more replicates."""

import pytest
from oracles.agreement import assert_within
from oracles.calibration import MODELS, reliability, replicate, uniformity


@pytest.mark.parametrize(
    ("name", "missing"), [("Gaussian", False), ("Gaussian", True), ("ordinal", True), ("mixed", False), ("mixed", True)]
)
def test_the_truth_ranks_uniformly_and_inclusion_means_what_it_says(name, missing, rng):
    replicates = [replicate(MODELS[name], rng, missing=missing, draws=200) for _ in range(120)]
    assert uniformity(replicates) > 0.001
    for low, high in [(0, 0.3), (0.3, 0.7), (0.7, 1)]:
        _, stated, real, error = reliability(replicates, low, high)
        assert_within(real, stated, error)


def test_the_pseudolikelihood_fails_the_same_check(rng):
    replicates = [replicate(MODELS["ordinal"], rng, likelihood="pseudo", draws=200) for _ in range(200)]
    assert uniformity(replicates) < 0.001
