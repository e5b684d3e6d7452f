"""How often `communities()` finds planted groups, and how often it sees groups where there are none."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd

import edgewise as ew
from studies.validation.study import Study, Table

SIZE, BLOCK, ROWS = 20, 5, 1000
GRAPHS = {
    "no edges": partial(nx.gnp_random_graph, SIZE, 0),
    "random, 15% of pairs": partial(nx.gnp_random_graph, SIZE, 0.15),
    "random, 30% of pairs": partial(nx.gnp_random_graph, SIZE, 0.3),
    "every pair": partial(nx.gnp_random_graph, SIZE, 1),
    "four blocks: 80% within, 5% between": partial(nx.planted_partition_graph, SIZE // BLOCK, BLOCK, 0.8, 0.05),
}


def planted_or_none(study: Study) -> Table:
    for name in GRAPHS:
        found, exact = np.sum(results := study.repeat(_find, [name] * 40, 40), axis=0)
        yield {"Graph": name, "Data sets": len(results), "Any communities": found, "Exactly the blocks": exact}


def _find(name: str, seed: int) -> tuple[bool, bool]:
    rng = np.random.default_rng(seed)
    weights = np.triu(nx.to_numpy_array(GRAPHS[name](seed=seed)) * rng.uniform(0.7, 1.3, (SIZE, SIZE)))
    weights += weights.T
    precision = np.eye(SIZE) - 0.85 * weights / max(np.linalg.eigvalsh(weights)[-1], 3)
    rows = pd.DataFrame(rng.multivariate_normal(np.zeros(SIZE), np.linalg.inv(precision), ROWS))
    partition = ew.fit(rows, chains=1, draws=100, seed=seed, progress=False).communities().partition.fillna(0)
    return partition.any(), np.array_equal(partition, np.arange(SIZE) // BLOCK + 1)
