"""Checks that need no outside reference: simulation-based calibration, and the prior coming back."""

from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import Study, Table, figure, used_full
from tests.oracles import bridge
from tests.oracles.calibration import MODELS, Replicate, reliability, replicate, uniformity
from tests.oracles.model import Model

SIMULATED = {"likelihood": "auto", "normaliser": "simulated"}
RUNS: list[tuple[str, str, dict[str, Any], int]] = [
    ("Gaussian", "default", {}, 1000),
    ("Gaussian", "default, missing cells", {"missing": True}, 1000),
    ("ordinal", "pseudo (bgms)", {"likelihood": "pseudo"}, 400),
    ("ordinal", "tempered", {"likelihood": "tempered"}, 400),
    ("ordinal", "default", {}, 400),
    ("ordinal", "simulated normaliser", SIMULATED, 120),
    ("mixed", "pseudo (bgms)", {"likelihood": "pseudo"}, 400),
    ("mixed", "tempered", {"likelihood": "tempered"}, 400),
    ("mixed", "default", {}, 400),
    ("mixed", "default, missing cells", {"missing": True}, 400),
    ("mixed", "simulated normaliser", SIMULATED, 120),
]
PRIORS = {
    "default": ew.Priors(),
    "`Cauchy(1)` slab": ew.Priors(ew.Cauchy(1.0)),
    "`BetaPrime(0.5, 0.5)` slab": ew.Priors(ew.BetaPrime(0.5, 0.5)),
    "`Gamma(3)` diagonal": ew.Priors(diagonal=ew.Gamma(3.0)),
    "`Gamma(0.5)` diagonal": ew.Priors(diagonal=ew.Gamma(0.5)),
    "no tilt": ew.Priors(tilt=0),
    "η = 5": ew.Priors(diagonal=ew.Exponential(eta=5.0)),
    "η = 5, no tilt": ew.Priors(diagonal=ew.Exponential(eta=5.0), tilt=0),
}


def simulation_based(study: Study) -> Table:
    for name, label, options, count in RUNS:
        replicates = study.repeat(partial(_replicate, **options), repeat(MODELS[name]), count)
        likelihoods = pd.Series([own.likelihood for own in replicates])
        row: dict[str, object] = {"Model": name, "Fit": label, "Used `full`": used_full(likelihoods)}
        row["p, uniform ranks"] = f"{uniformity(replicates):.2g}"
        for low, high in [(0.1, 0.3), (0.4, 0.6), (0.7, 0.9), (0.9, 1)]:
            _, stated, real, error = reliability(replicates, low, high)
            row[f"Given {low}–{high}: real (stated), %"] = f"{100 * real:.0f} ± {100 * error:.1f} ({100 * stated:.0f})"
        yield row


def _replicate(model: Model, seed: int, **options: Any) -> Replicate:
    return replicate(model, np.random.default_rng(seed), draws=300, **options)


def hierarchical_prior(study: Study) -> Table:
    """The error in an edge's probability, stated as 0.5, that the approximate ratio of normalisers leaves."""
    for label, priors in PRIORS.items():
        row: dict[str, object] = {"Prior": label}
        for sampler, q in [("gibbs", 2), ("gibbs", 5), ("gibbs", 20), ("nuts", 2), ("nuts", 5)]:
            errors = study.repeat(partial(_prior_error, sampler), repeat(Model(q=q, priors=priors)), 8)
            row[f"{q} variables, `{sampler}`"] = figure(errors, 4)
        yield row


def _prior_error(sampler: str, model: Model, seed: int) -> float:
    fitted = bridge.fit(model, sampler=sampler, chains=1, draws=100 + 20_000 // model.q**2, seed=seed)
    return fitted.edges().inclusion.mean() - 0.5
