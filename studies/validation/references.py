"""Real data, against posteriors that were computed elsewhere."""

from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import Study, Table, figure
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
    """For anes96 the reference is a long run that sums over every state. The others were computed elsewhere."""
    stated = {"priors": ew.Priors(spread="marginal")}  # as for those
    items = study.read("anes96")[["selfLR", "ClinLR", "DoleLR", "PID", "vote"]].iloc[::2]
    summed = ew.fit(items, likelihood="full", normaliser="exact", draws=5000, seed=99, **stated)
    cases = {"anes96_five": (items, summed.edges())}
    if study.cases.among("adhd"):
        cases["adhd_first9"] = study.read("adhd").iloc[:, :9], "exact/adhd_first9"
    if study.cases.among("wenchuan"):
        cases["wenchuan_last6"] = study.read("wenchuan").dropna().iloc[:, -6:], "exact/wenchuan_last6"
    for name, (data, reference) in cases.items():
        for likelihood in ("pseudo", "tempered", "full"):
            task = partial(_against, reference, likelihood=likelihood, normaliser="simulated", **stated)
            results = pd.DataFrame(study.repeat(task, repeat(data), 4))
            yield {"Data": name, "Likelihood": f"`{likelihood}`"} | describe(results)


def against_bgms(study: Study) -> Table:
    cases = {name: (study.read(name), None) for name in study.cases.among("wenchuan")}
    for name, (data, types) in (cases | bgms_cases(study.read("anes96"), study.read("wine"))).items():
        task = partial(_against, f"bgms/{name}", types=types, **AS_BGMS)
        yield {"Data": name} | describe(pd.DataFrame(study.repeat(task, repeat(data), 3)))


def _against(reference: str | pd.DataFrame, data: pd.DataFrame, seed: int, **options: Any) -> dict[str, Any]:
    """`reference` is a table of edges, or the name of one in tests/reference."""
    fitted = ew.fit(data, seed=seed, **options, **QUIETLY)
    tables = beside(fitted.edges(), reference) if isinstance(reference, str) else (fitted.edges(), reference)
    return discrepancy(*tables)
