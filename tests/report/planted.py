"""Continuous networks with a known graph, fitted quickly from their correlations."""

from functools import cache

import numpy as np
import pandas as pd
from small_networks import QUICK

import edgewise as ew


def rows_of(adjacency, rows=1500, seed=0):
    """Each edge gets a positive partial correlation of its own, as large as the graph allows."""
    rng, size = np.random.default_rng(seed), len(adjacency)
    weights = np.triu(adjacency * rng.uniform(0.7, 1.3, (size, size)), 1)
    weights += weights.T
    precision = np.eye(size) - weights * 0.85 / max(np.linalg.eigvalsh(weights)[-1], 2.5)
    values = rng.multivariate_normal(np.zeros(size), np.linalg.inv(precision), rows, method="cholesky")
    return pd.DataFrame(values, columns=[f"item{index}" for index in range(size)])


def fit_of(adjacency, seed=0, draws=30):
    return ew.fit(rows_of(adjacency, seed=seed).corr(), n=1500, draws=draws, warmup=20, **QUICK)


@cache
def large_fit():
    """135 items in twelve rings, in which each is tied to the next two."""
    members, places = np.arange(135) % 12, np.arange(135) // 12
    steps = np.abs(places - places[:, None])
    steps = np.minimum(steps, np.bincount(members)[members] - steps)
    return fit_of((members == members[:, None]) & (steps <= 2), draws=10)
