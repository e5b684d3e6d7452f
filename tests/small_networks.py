"""A small mixed network, and its density written out from the model's definition."""

from functools import cache
from itertools import product

import numpy as np

import edgewise as ew
from edgewise.results.predictive.simulation import simulate_network

QUICK = {"seed": 1, "jobs": 1, "chains": 2, "progress": False}
TYPES = {
    "age": ew.Continuous(center=40, scale=10),
    "mood": ew.Ordinal(["low", "mid", "high"]),
    "smokes": "binary",
    "sleep": ew.Continuous(center=7, scale=0.5),
    "pain": ew.BlumeCapel(20, [10, 20, 30, 40]),
}
EDGES = {("age", "sleep"): -0.3, ("mood", "sleep"): 0.25, ("mood", "pain"): -0.3, ("smokes", "pain"): 0.2}
FITTED_TYPES = {"pain": ew.BlumeCapel(20)} | dict.fromkeys(["age", "sleep"], ew.Continuous(transform=False))


@cache
def mixed_rows():
    return simulate_network(TYPES, EDGES, 2000, thresholds={"smokes": [-1]}, seed=1)


@cache
def mixed_fit():
    return ew.fit(mixed_rows(), types=FITTED_TYPES, draws=400, **QUICK)


def by_column(posterior, network):
    """The weights in the data's column order. No variable may be nominal."""
    rank = np.argsort(posterior.table.order)
    return network.weights[np.ix_(rank, rank)]


def joint(posterior, network, values):
    """Every way to fill the gaps in a coded row, continuous ones on a grid, and each way's probability."""
    variables = posterior.variables
    grids = [
        [value]
        if not np.isnan(value)
        else range(len(v.categories))
        if v.discrete
        else v.center + v.scale * np.linspace(-9, 9, 37)
        for v, value in zip(variables, values, strict=True)
    ]
    discrete = np.array([v.discrete for v in variables])
    rows = np.array(list(product(*grids)), float)
    scores = (rows - [v.center for v in variables]) / [v.unit for v in variables]
    x, y = scores[:, discrete], scores[:, ~discrete]
    weights, gaps = by_column(posterior, network)[discrete], y - network.means
    energy = ((x @ weights[:, discrete]) * x).sum(1) + 2 * ((x @ weights[:, ~discrete]) * y).sum(1)
    energy -= ((gaps @ network.precision) * gaps).sum(1) / 2
    for s, column in enumerate(np.flatnonzero(discrete)):
        energy += network.thresholds[s, rows[:, column].astype(int)]
    odds = np.exp(energy - energy.max())
    return rows, odds / odds.sum()
