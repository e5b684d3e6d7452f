"""The posteriors of bgms, which tests/reference/bgms holds with their own Monte Carlo errors."""

import numpy as np
import pytest
from oracles.agreement import assert_within, inclusion_error, weight_error
from oracles.bridge import QUIETLY
from oracles.references import AS_BGMS, beside, bgms_cases

import edgewise as ew

ROUNDING = 5e-5  # of the tables


def floored(errors):
    """The reference's errors come from four to eight chains, too few to trust a small one."""
    return np.maximum(errors, errors.mean())


@pytest.mark.parametrize(
    ("name", "sampler"),
    [("wine", "gibbs")]
    + [(name, sampler) for name in ("wine", "anes_small", "anes_blume_capel") for sampler in ("nuts", "metropolis")],
)
def test_the_posterior_of_bgms_is_matched(anes, wine, name, sampler):
    data, types = bgms_cases(anes, wine)[name]
    draws = 9000 if sampler == "metropolis" else 2000
    fitted = ew.fit(data, types=types, sampler=sampler, draws=draws, seed=1, **AS_BGMS, **QUIETLY)
    edges, reference = beside(fitted.edges(), f"bgms/{name}")
    assert_within(
        edges.inclusion, reference.inclusion, np.hypot(inclusion_error(edges), floored(reference.inclusion_mcse))
    )
    error = np.hypot(weight_error(edges), floored(reference.weight_mcse))
    assert_within(edges.weight, reference.weight, error, ROUNDING)
    assert abs(np.median(edges.weight_sd / reference.weight_sd) - 1) < 0.05
