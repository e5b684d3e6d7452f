"""Does `compare` leave alone what is the same, and find what differs?"""

import time
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import Study, Table, figure, percent, used_full
from tests.oracles import bridge
from tests.oracles.network import Network
from tests.oracles.partitions import compared_without_data
from tests.oracles.simulation import chain, planted, simulate

KINDS = {"ordinal": ((2, 3, 4, 3, 2, 3), 0), "Gaussian": ((), 6), "mixed": ((2, 3, 4), 3)}
PLANTED = {(0, 2): 0.3, (2, 3): -0.3, (4, 5): -0.3}
ROWS = 1000  # a group
SPLITS = {"wine": 20, "anes96": 20, "boredom": 20, "wenchuan": 6, "bfi": 4}


def without_data(study: Study) -> Table:
    """All the variables are continuous, since those are what positive definiteness could crush."""
    for size, draws in ((4, 10_000), (30, 300)):
        for count in (2, 5, 20):
            types = {f"y{column}": "continuous" for column in range(size)}
            comparison = compared_without_data(types, count, draws)
            pairs, edges = comparison.departures(), comparison.group(0).edges()
            yield {
                "Variables": size,
                "Groups": count,
                "Differ (stated 0.5)": figure(pairs.inclusion),
                "Worst pair is off by": f"{(pairs.inclusion - 0.5).abs().max():.3f}",
                "Largest Monte Carlo error": f"{pairs.inclusion_mcse.max():.3f}",
                "One group's edges": figure(edges.inclusion),
                "Stated": f"{comparison.contrasts.groups[0].prior_inclusion[0]:.3f}",
            }


def one_odd_group(study: Study) -> Table:
    """A chain of four continuous variables with partial correlations of 0.4, but for one group's first."""
    for odd, rows, replicates in ((-0.4, 100, 200), (0.0, 300, 30)):
        for count in (5, 20):
            results = pd.DataFrame(study.repeat(partial(_odd_group, odd, rows), repeat(count), replicates))
            yield {
                "Groups × rows": f"{count} × {rows}",
                "Odd one's weight": odd,
                "Data sets": len(results),
                "It alone is named, %": percent(results.named),
                "Its edge is present, %": percent(results.present),
                "Its weight covered, %": percent(results.own),
                "The others' covered, %": percent(results.others),
            }


def _odd_group(odd_weight: float, rows: int, count: int, seed: int) -> dict[str, float]:
    rng, odd = np.random.default_rng([count, seed]), seed % count
    truths = np.where(np.arange(count) == odd, odd_weight, 0.4)
    networks = [planted((), 4, {(0, 1): truth / 2, (1, 2): 0.2, (2, 3): 0.2}) for truth in truths]
    comparison = _compared(_stacked([simulate(network, rows, rng) for network in networks]), "group", seed)
    first = pd.DataFrame([comparison.group(group).edges().iloc[0] for group in range(count)])
    covered = ((first.standardized_lower <= truths) & (truths <= first.standardized_upper)).to_numpy()
    return {
        "named": comparison.departures().groups[0] == str(odd),
        "present": first.verdict.iloc[odd] == "present",
        "own": covered[odd],
        "others": np.delete(covered, odd).mean(),
    }


def one_population(study: Study) -> Table:
    cases = [("Gaussian", count, 100) for count in (2, 5, 12, 20, 50)]
    cases += [("mixed", 5, 100), ("ordinal", 12, 100), ("30 Gaussian", 2, 60), ("30 Gaussian", 2, ROWS)]
    for kind, count, rows in cases:
        network = chain(*(KINDS | {"30 Gaussian": ((), 30)})[kind], 0.15)
        results = pd.DataFrame(study.repeat(partial(_one_population, network, rows), repeat(count), 20))
        row = {"Variables": kind if kind not in KINDS else f"6 {kind}", "Groups × rows": f"{count} × {rows:,}"}
        yield row | _false_alarms(results) | {"Its time over the fit's": figure(results.cost, 2)}


def _one_population(network: Network, rows: int, count: int, seed: int) -> dict[str, Any]:
    drawn = simulate(network, rows * count, np.random.default_rng([count, seed]))
    return _findings(_stacked(np.split(drawn, count)), "group", seed)


def random_splits(study: Study) -> Table:
    for name in study.cases.among(*SPLITS):
        data = study.read(name).drop(columns=["gender", "education", "age"] if name == "bfi" else [])
        results = pd.DataFrame(study.repeat(_split_rows, repeat(data), SPLITS[name]))
        yield {"Data": name} | _false_alarms(results) | _missed_zero(results)


def _split_rows(data: pd.DataFrame, seed: int) -> dict[str, Any]:
    return _findings(data.assign(half=np.random.default_rng(seed).permutation(len(data)) % 2), "half", seed)


def clustered_splits(study: Study) -> Table:
    tasks = {"moods": ("people split", _split_people), "anxiety_twice": ("times swapped", _swap_times)}
    for name in study.cases.among(*tasks):
        results = pd.DataFrame(study.repeat(tasks[name][1], repeat(study.read(name)), 20))
        yield {"Data": f"{name}, {tasks[name][0]}"} | _false_alarms(results) | _missed_zero(results)


def _split_people(data: pd.DataFrame, seed: int) -> dict[str, Any]:
    chosen = np.random.default_rng(seed).permutation(data.person.unique())[::2]
    return _findings(data.assign(half=data.person.isin(chosen)), "half", seed, cluster="person")


def _swap_times(data: pd.DataFrame, seed: int) -> dict[str, Any]:
    people = data.groupby(["study", "id"]).ngroup()
    swapped = np.random.default_rng(seed).integers(2, size=people.max() + 1)[people]
    times = (data.time.rank(method="dense") + swapped) % 2
    return _findings(data.assign(time=times), "time", seed, cluster=["study", "id"])


def _stacked(samples: list[np.ndarray]) -> pd.DataFrame:
    labels = np.arange(len(samples)).repeat([len(own) for own in samples])
    return pd.DataFrame(np.vstack(samples)).add_prefix("v").assign(group=labels)


def _compared(data: pd.DataFrame, by: str, seed: int, **options: Any) -> ew.Comparison:
    """With default settings, but for one short chain."""
    return ew.compare(data, by, chains=1, draws=400, seed=seed, **bridge.QUIETLY, **options)


def _findings(data: pd.DataFrame, by: str, seed: int, **options: Any) -> dict[str, Any]:
    """Of a comparison whose groups differ only by chance."""
    started = time.process_time()
    comparison = _compared(data, by, seed, **options)
    fitted, overall = time.process_time(), comparison.log_bayes_factor
    found = {"overall": overall, "cost": (time.process_time() - fitted) / (fitted - started)}
    verdicts = comparison.departures().verdict
    found |= {verdict: verdicts.eq(verdict).mean() for verdict in ("different", "same")}
    if by != "group":
        for name, table in {"strength": comparison.strength(), "level": comparison.main_differences()}.items():
            found[name] = np.mean((table.lower > 0) | (table.upper < 0))
    return found | {"likelihood": comparison.likelihood}


def _false_alarms(results: pd.DataFrame) -> dict[str, object]:
    return {
        "Different, %": percent(results.different, 2),
        "Same, %": percent(results.same),
        "Factor for any difference below 1": f"{(results.overall < 0).sum()} of {len(results)}",
        "Its largest log": f"{results.overall.max():.1f}",
    }


def _missed_zero(results: pd.DataFrame) -> dict[str, object]:
    return {
        "Strength's interval misses 0": f"{results.strength.sum():.0f}",
        "Levels' do, %": percent(results.level),
        "Used `full`": used_full(results.likelihood),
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
    table = _compared(_stacked([simulate(own, ROWS, rng) for own in (first, second)]), "group", seed).differences()
    truth, called = _rescaled_weights(second) - _rescaled_weights(first), table.verdict.eq("different")
    differs, covered = np.abs(truth) > 1e-9, (table.lower <= truth) & (truth <= table.upper)
    return {"false": called[~differs].mean(), "found": called[differs].mean(), "covered": covered[differs].mean()}


def _rescaled_weights(network: Network) -> np.ndarray:
    """With each continuous variable in units of its conditional SD."""
    units = np.append(np.ones(network.p), np.diag(network.precision) ** -0.5)
    return network.rescored(np.zeros(len(units)), units).edge_weights
