"""Does `compare` leave alone what is the same, and find what differs?"""

from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from edgewise.api.functions import DEFAULT_DIFFERENCES
from studies.validation.recovery import ONE_CHAIN, model_of
from studies.validation.study import Study, Table, percent, used_full
from tests.oracles import bridge
from tests.oracles.network import Network
from tests.oracles.simulation import chain, planted, simulate

KINDS = {"ordinal": ((2, 3, 4, 3, 2, 3), 0), "Gaussian": ((), 6), "mixed": ((2, 3, 4), 3)}
PLANTED = {(0, 2): 0.3, (2, 3): -0.3, (4, 5): -0.3}
ROWS = 1000  # a group


def random_splits(study: Study) -> Table:
    tables = {name: study.read(name) for name in study.cases.among("wenchuan", "wine", "anes96")}
    for rows in (120, 1000):
        simulated = simulate(chain((), 30, 0.15), rows, np.random.default_rng(0))
        tables[f"Gaussian, {rows:,} × 30"] = pd.DataFrame(simulated).add_prefix("y")
    for name, table in tables.items():
        results = pd.DataFrame(study.repeat(_split, repeat(table), 20))
        yield {
            "Data": name,
            "Used `full`": used_full(results.likelihood),
            "Called different, %": percent(results.different, 2),
            "Called same, %": percent(results.same),
            "Largest log Bayes factor for any difference": f"{results.overall.max():.1f}",
        }


def _split(data: pd.DataFrame, seed: int) -> dict[str, Any]:
    halves = data.assign(half=np.random.default_rng(seed).permutation(len(data)) % 2)
    comparison = ew.compare(halves, "half", chains=1, draws=300, seed=seed, **bridge.QUIETLY)
    verdicts = comparison.differences().verdict
    return {verdict: verdicts.eq(verdict).mean() for verdict in ("different", "same")} | {
        "likelihood": comparison.likelihood,
        "overall": comparison.log_bayes_factor,
    }


def known_differences(study: Study) -> Table:
    for kind, (categories, q) in KINDS.items():
        first = chain(categories, q, 0.15)
        raised = replace(first, thresholds=[0.4 * np.arange(count) for count in categories], means=first.means + 0.3)
        rescaled = raised.rescored(
            np.append(first.origins, [5.0] * q), np.append([1.0] * first.p, np.geomspace(0.1, 9, q))
        )
        changes = planted(categories, q, PLANTED).weights - planted(categories, q, {}).weights
        for label, second, count in [
            ("level and scale only", rescaled, 40),
            ("three weights", replace(first, weights=first.weights + changes), 100),
        ]:
            results = pd.DataFrame(study.repeat(partial(_compare, first), repeat(second), count))
            is_null = results.found.isna().all()
            yield {
                "Model": kind,
                "Groups differ in": label,
                "Data sets": len(results),
                "Equal called different, %": percent(results.false, 2),
                "Planted called different, %": "" if is_null else percent(results.found),
                "Planted covered, %": "" if is_null else percent(results.covered),
            }


def _compare(first: Network, second: Network, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    model = model_of(first, simulate(first, ROWS, rng), simulate(second, ROWS, rng))
    model = replace(model, differences=DEFAULT_DIFFERENCES)
    table = bridge.fit(model, seed=seed, **ONE_CHAIN).differences()
    truth, called = _rescaled_weights(second) - _rescaled_weights(first), table.verdict.eq("different")
    differs, covered = np.abs(truth) > 1e-9, (table.lower <= truth) & (truth <= table.upper)
    return {"false": called[~differs].mean(), "found": called[differs].mean(), "covered": covered[differs].mean()}


def _rescaled_weights(network: Network) -> np.ndarray:
    """With each continuous variable in units of its conditional SD."""
    units = np.append(np.ones(network.p), np.diag(network.precision) ** -0.5)
    return network.rescored(np.zeros(len(units)), units).edge_weights
