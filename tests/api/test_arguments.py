"""An argument that cannot be honoured is refused, with the reason."""

import numpy as np
import pandas as pd
import pytest
from oracles.bridge import QUIETLY

import edgewise as ew

COLUMNS = ["vote", "age", "income"]


def matrix(values):
    return ew.Priors(edges=ew.Bernoulli(pd.DataFrame(values, COLUMNS[: len(values)], COLUMNS[: len(values)])))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"likelihood": "temperd"}, "tempered"),
        ({"sampler": "metroplis"}, "metropolis"),
        ({"normaliser": "exakt"}, "exact"),
        ({"sampler": "gibbs"}, "'vote' is discrete"),
        ({"sampler": "gibbs", "types": "continuous", "priors": ew.Priors(edges=ew.FixedCount(1))}, "FixedCount"),
        ({"normaliser": "exact", "columns": None, "types": {"income": "ordinal"}}, "states"),
        ({"columns": ["age"]}, "two"),
        ({"chains": 0}, "chains"),
        ({"draws": 0}, "draws"),
        ({"draws": 10.5}, "draws"),
        ({"draws": 10**9}, "memory"),
        ({"warmup": -1}, "warmup"),
        ({"seed": -1}, "seed"),
        ({"seed": "one"}, "seed"),
        ({"jobs": 0}, "jobs"),
        ({"standardize": "no"}, "standardize"),
        ({"priors": ew.Normal(1.0)}, "Priors"),
        ({"priors": ew.Priors(edges=ew.FixedCount(4))}, "3 pairs"),
        ({"priors": ew.Priors(edges=ew.StochasticBlock(), hierarchical=False)}, "hierarchical=True"),
        ({"priors": matrix(np.full((2, 2), 0.5))}, "income"),
        ({"priors": matrix(np.full((3, 3), 1.5))}, "from 0 to 1"),
        ({"priors": matrix(np.triu(np.ones((3, 3))))}, "both ways"),
        ({"graph": "ful"}, "full"),
        ({"graph": [("age", "incme")]}, "income"),
        ({"graph": [("age", "age")]}, "two different names"),
        ({"graph": ("age", "income")}, "pairs"),
        ({"graph": "full", "priors": ew.Priors(edges=ew.BetaBernoulli())}, "prior over graphs"),
    ],
)
def test_fit_refuses(anes, options, reason):
    with pytest.raises(ew.DataError, match=reason):
        ew.fit(anes, **({"columns": COLUMNS, "draws": 10} | QUIETLY | options))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"by": "vot"}, "vote"),
        ({"sampler": "gibbs"}, "comparison"),
        ({"differences": 0.5}, "differences"),
        ({"differences": None}, "differences"),
        ({"differences": ew.BetaPrime(1, 3)}, "differences"),
        ({"by": "PID", "differences": ew.Cauchy(1.0)}, "differences"),
    ],
)
def test_compare_refuses(anes, options, reason):
    with pytest.raises(ew.DataError, match=reason):
        ew.compare(anes, **({"by": "vote", "columns": ["age", "income"], "draws": 10} | QUIETLY | options))


@pytest.mark.parametrize(
    ("kind", "arguments", "reason"),
    [
        (ew.Normal, {"scale": 0}, "scale"),
        (ew.Cauchy, {"scale": np.nan}, "scale"),
        (ew.BetaPrime, {"b": -1}, "b must"),
        (ew.Dirichlet, {"a": "half"}, "a must"),
        (ew.Gamma, {"eta": 1, "rate": 1}, "not both"),
        (ew.Bernoulli, {"probability": 1.2}, "from 0 to 1"),
        (ew.FixedCount, {"k": 1.5}, "whole number"),
        (ew.Priors, {"weights": ew.Dirichlet()}, "weights"),
        (ew.Priors, {"tilt": -1}, "tilt"),
        (ew.Priors, {"hierarchical": "no"}, "hierarchical"),
    ],
)
def test_a_prior_refuses(kind, arguments, reason):
    with pytest.raises(ew.DataError, match=reason):
        kind(**arguments)


def test_a_fit_refuses_questions_that_it_cannot_answer(anes):
    fitted = ew.fit(anes, columns=COLUMNS, draws=10, **QUIETLY)
    for ask, reason in [
        (lambda: fitted.edges(threshold=1), "threshold"),
        (lambda: fitted.edges(level=95), "level"),
        (lambda: fitted.matrix("wieght"), "weight"),
        (lambda: fitted.extend(0), "draws"),
        (fitted.clusters, "StochasticBlock"),
    ]:
        with pytest.raises(ew.DataError, match=reason):
            ask()
