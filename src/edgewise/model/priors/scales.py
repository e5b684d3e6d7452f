"""Fitting the priors' scales to the data's own spread."""

from collections.abc import Sequence

import numpy as np

from edgewise.data.table import Table
from edgewise.model.spec import Scales


def marginal_scales(tables: Sequence[Table]) -> Scales:
    """An ordered score whose SD is above one step narrows its slabs by that."""
    first = tables[0]
    variances = [[v.scale**2 if v.discrete and not v.nominal else 1 for v in table.variables] for table in tables]
    pooled = np.average(variances, axis=0, weights=[max(table.rows - 1, 1) for table in tables])
    widths = [first.variables[column].width for column in first.order]
    p = sum(variable.width for variable in first.variables if variable.discrete)
    return Scales(1 / np.sqrt(np.maximum(pooled[first.order], 1)).repeat(widths), np.ones(p))
