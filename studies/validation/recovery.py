"""Networks that serve as the truth, and how well a fit to their rows recovers them."""

from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import Study, percent, used_full
from tests.oracles import bridge
from tests.oracles.model import Model
from tests.oracles.network import Network

ONE_CHAIN = {"chains": 1, "draws": 500}


def fitted_network(data: pd.DataFrame) -> Network:
    """The posterior mean on the graph of edges that are more likely present than not, with discrete columns first."""
    options: dict[str, Any] = {"likelihood": "tempered", "transform": False, "seed": 1, **ONE_CHAIN, **bridge.QUIETLY}
    selection = ew.fit(data, **options)
    graph = selection.edges().query("inclusion > 0.5")[["source", "target"]].to_numpy().tolist()
    columns = [v.name for v in sorted(selection.posterior.variables, key=lambda v: not v.discrete)]
    drawn = bridge.drawn_networks(ew.fit(data[columns], graph=graph, **options))
    thresholds = [own.mean(axis=0) for own in drawn.thresholds]
    return Network(thresholds, drawn.weights.mean(axis=0), drawn.means.mean(axis=0), drawn.origins)


def model_of(truth: Network, *samples: np.ndarray) -> Model:
    return Model(tuple(map(len, truth.thresholds)), len(truth.means), samples, likelihood="auto")


def covered(truth: Network, rows: np.ndarray, seed: int, **options: Any) -> dict[str, Any]:
    """With the graph known: the shares of weights and of thresholds that lie in their 95% intervals."""
    model, present = model_of(truth, rows), truth.edge_weights != 0
    fitted = bridge.default_fit(model, graph=bridge.named_edges(model, present), seed=seed, **ONE_CHAIN, **options)
    stated = bridge.in_scores_of(fitted, truth)
    edges, weights = fitted.edges()[present], stated.edge_weights[present]
    result = {
        "weights": np.mean((edges.lower <= weights) & (weights <= edges.upper)),
        "known": fitted.likelihood,
        "dispersion": fitted.dispersion,
    }
    if truth.p:
        lower, upper = np.quantile(bridge.drawn_networks(fitted).rises, [0.025, 0.975], axis=0)
        result["thresholds"] = np.mean((lower <= stated.rises) & (stated.rises <= upper))
    return result


def selected(truth: Network, rows: np.ndarray, seed: int, **options: Any) -> dict[str, Any]:
    """With edges selected: the shares of absent and of real edges that are called present."""
    fitted = bridge.default_fit(model_of(truth, rows), seed=seed, **ONE_CHAIN, **options)
    edges, present = fitted.edges(), truth.edge_weights != 0
    called, shares = edges.verdict.eq("present"), {"reasons": edges.reason.ne("").mean()}
    return shares | {"false": called[~present].mean(), "found": called[present].mean(), "selected": fitted.likelihood}


def recovery(
    study: Study, truth: Network, tables: list[np.ndarray], selections: int, **options: Any
) -> dict[str, object]:
    """Coverage on all the `tables`, and the verdicts on the first `selections`."""
    known = pd.DataFrame(study.repeat(lambda *own: covered(truth, *own, **options), tables, len(tables)))
    chosen = pd.DataFrame(study.repeat(lambda *own: selected(truth, *own, **options), tables, selections))
    return {
        "Data sets": f"{len(known)}, {len(chosen)}",
        "Used `full`": used_full(pd.concat([known.known, chosen.selected])),
        "Weights covered, %": percent(known.weights),
        "Thresholds covered, %": percent(known.thresholds),
        "Absent called present, %": percent(chosen.false, 2),
        "Real called present, %": percent(chosen.found, 0),
        "Given a `reason`, %": percent(chosen.reasons, 2),
        "Dispersion exactly 1": f"{known.dispersion.eq(1).sum()} of {len(known)}",
    }
