"""One pair's weights, by the categories of its nominal variables."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.results.posterior import Posterior
from edgewise.results.summaries.centrality import find_pair, find_variable
from edgewise.results.summaries.intervals import tail_shares


def category_table(posterior: Posterior, first: Any, second: Any, level: float) -> pd.DataFrame:
    """A category's weight is that of its indicator, as for a binary variable. Each set of them sums to zero."""
    layout, pairs, names = posterior.layout, posterior.pairs, posterior.names
    source, target = find_pair((first, second), names)
    pair = np.flatnonzero((pairs.source == source) & (pairs.target == target))[0]
    columns = [find_variable(name, names) for name in (first, second)]
    ends = [posterior.variables[column] for column in columns]
    start, stop = layout.starts[pairs.place[pair] : pairs.place[pair] + 2] - layout.first_gated
    slots = sparse.vstack([chain.gated(layout)[:, start:stop] for chain in posterior.chains]).toarray()
    if posterior.table.leftovers is not None and (held := slots.any(axis=1)).any():
        means = slots[held].mean(axis=0)
        slots[held] = means + np.sqrt(posterior.table.leftovers[pair]) * (slots[held] - means)

    is_in_order = posterior.table.spans[columns[0]].start < posterior.table.spans[columns[1]].start
    widths = [variable.width for variable in ends]
    blocks = slots.reshape(-1, *widths) if is_in_order else slots.reshape(-1, *widths[::-1]).mT
    left, right = (variable.contrasts if variable.nominal else np.ones((1, 1)) for variable in ends)
    draws = (left.T @ blocks @ right).reshape(len(blocks), -1) * pairs.reported[pair]
    lower, upper = np.quantile(draws, tail_shares(level), axis=0)
    labels = product(*(variable.categories if variable.nominal else [None] for variable in ends))
    table = pd.DataFrame(labels, columns=["source_category", "target_category"])
    table = pd.DataFrame({"source": ends[0].name, "target": ends[1].name}, table.index).join(table)
    return table.assign(weight=draws.mean(axis=0), weight_sd=draws.std(axis=0), lower=lower, upper=upper)
