"""Real data, against posteriors that were computed elsewhere."""

from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import LIKELIHOODS, Study, Table, figure, used_full
from tests.oracles.bridge import QUIETLY
from tests.oracles.references import AS_BGMS, beside, bgms_cases


def discrepancy(edges: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    errors = np.abs(edges.inclusion - reference.inclusion)
    expected = np.hypot(edges.inclusion_mcse, reference.inclusion_mcse)
    return {
        "mean": errors.mean(),
        "worst": errors.max(),
        "expected": np.sqrt(2 / np.pi) * expected.mean(),
        "width": np.median(edges.weight_sd / reference.weight_sd),
    }


def describe(results: pd.DataFrame) -> dict[str, object]:
    return {
        "Mean error of inclusion": figure(results["mean"], 4),
        "Expected from the stated errors": f"{results.expected.mean():.4f}",
        "Worst error": figure(results.worst),
        "Median ratio of SDs": figure(results.width),
    }


def against_exact(study: Study) -> Table:
    cases = {
        "adhd_first9": study.read("adhd").iloc[:, :9],
        "wenchuan_last6": study.read("wenchuan").dropna().iloc[:, -6:],
    }
    for name, data in cases.items():
        for label, likelihood in LIKELIHOODS.items():
            task = partial(_against, f"exact/{name}", likelihood=likelihood, normaliser="simulated")
            results = pd.DataFrame(study.repeat(task, repeat(data), 4))
            yield {"Data": name, "Likelihood": label, "Used `full`": used_full(results.likelihood)} | describe(results)


def against_bgms(study: Study) -> Table:
    cases = {"wenchuan": (study.read("wenchuan"), None)} | bgms_cases(study.read("anes96"), study.read("wine"))
    for name, (data, types) in cases.items():
        task = partial(_against, f"bgms/{name}", types=types, **AS_BGMS)
        yield {"Data": name} | describe(pd.DataFrame(study.repeat(task, repeat(data), 3)))


def _against(name: str, data: pd.DataFrame, seed: int, **options: Any) -> dict[str, Any]:
    fitted = ew.fit(data, seed=seed, **options, **QUIETLY)
    return discrepancy(*beside(fitted.edges(), name)) | {"likelihood": fitted.likelihood}
