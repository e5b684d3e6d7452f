"""Fitting the priors' scales to the data's own spread."""

from collections.abc import Sequence

import numpy as np

from edgewise.data.regressions import Regressions, unexplained_shares
from edgewise.data.table import Table
from edgewise.model.spec import Scales

USUAL_UNEXPLAINED = 1 / 3  # an item with less of its variance left has thresholds that lie far apart
COMPARED_SD = 0.6  # makes a comparison's Normal(1) an SD of 0.72 in partial correlation. It affects answers


def fitted_scales(tables: Sequence[Table], regressions: Sequence[Regressions | None], spread: str) -> Scales:
    if spread == "marginal":
        return marginal_scales(tables)
    shares = [unexplained_shares(table, own) for table, own in zip(tables, regressions, strict=True)]
    return _scales(tables, np.array(shares))


def marginal_scales(tables: Sequence[Table]) -> Scales:
    """As if no variable explained any other."""
    return _scales(tables, np.ones((len(tables), sum(variable.width for variable in tables[0].variables))))


def _scales(tables: Sequence[Table], unexplained: np.ndarray) -> Scales:
    """A weight's natural unit is the two scores' conditional SDs. `unexplained` is by group and score."""
    first, rows = tables[0], [max(table.rows - 1, 1) for table in tables]
    columns = first.order.repeat([first.variables[column].width for column in first.order])
    discrete = np.array([first.variables[column].discrete for column in columns])
    graded = np.array([len(v.categories) > 2 and not v.nominal for v in first.variables])[columns]
    variances = np.array([[(v.scale / v.unit) ** 2 for v in table.variables] for table in tables])[:, columns]
    sds = np.sqrt(np.average(variances * unexplained, axis=0, weights=rows))
    # A discrete variable's weights stay per step where its conditional SD is under one. Compared groups share a
    # continuous variable's weights in units of its conditional SD already.
    if len(tables) == 1:
        slab = 1 / np.where(discrete, np.maximum(sds, 1), sds)
    else:
        slab = np.where(discrete, COMPARED_SD / np.maximum(sds, COMPARED_SD), COMPARED_SD)
    stretches = np.maximum(USUAL_UNEXPLAINED / np.average(unexplained, axis=0, weights=rows), 1)
    return Scales(slab, np.where(graded, stretches, 1)[discrete], 1 / sds[~discrete])
