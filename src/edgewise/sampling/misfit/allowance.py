"""From the posterior that was stated to the one that suits the data: their scales, dispersion and blind spots."""

from dataclasses import replace

import numpy as np

from edgewise.data.regressions import Regressions, regress
from edgewise.data.table import Table
from edgewise.kernels.threads import one_blas_thread
from edgewise.model.discrete.coding import make_coding
from edgewise.model.priors.scales import fitted_scales
from edgewise.model.spec import Spec
from edgewise.sampling.misfit.between_groups import joint_allowance, own_level_leftovers
from edgewise.sampling.misfit.blind_spots import blind_spots
from edgewise.sampling.misfit.dispersion import DesignEffects, Influence, design_effects
from edgewise.sampling.misfit.rough_fit import RoughFit

FEWEST_ROWS = 10  # with fewer, nothing about misfit can be measured


@one_blas_thread()
def suited_to_data(spec: Spec, disperse: bool) -> Spec:
    """Independent, equally weighted rows are allowed dispersion only if `disperse`."""
    regressions = [regress(table.scores(), table.row_weights) if len(table.values) else None for table in spec.tables]
    if spec.standardize:
        spec = replace(spec, fitted_scales=fitted_scales(spec.tables, regressions, spec.priors.spread))
    roughs = [_rough_fit(spec, *own) for own in zip(spec.tables, regressions, strict=True)]
    influences = [Influence(rough) if rough and (disperse or rough.table.design) else None for rough in roughs]
    effects = [design_effects(influence) if influence else DesignEffects(1.0) for influence in influences]
    powers = np.array([own.mean for own in effects])
    leftovers = [own.leftovers(own.mean) for own in effects]

    measured = [influence for influence in influences if influence]
    if len(measured) == len(spec.tables) > 1 and any(own is not None for own in leftovers):
        joint = joint_allowance(measured, powers)
        # Groups share most weights, so one allowance serves them all, and equal weights stay equal figures.
        powers, leftovers = joint.powers, [joint.of_shared] * len(measured)
        spec = replace(spec, difference_leftovers=joint.of_differences, level_difference_leftovers=joint.of_levels)
    if len(measured) == len(spec.tables) and spec.tables[0].design:
        spec = replace(spec, level_leftovers=own_level_leftovers(measured, powers))
    tables = [
        replace(
            table,
            clusters=None,  # they have served, and would identify people in a saved fit
            strata=None,
            leftovers=leftover,
            blind_spots=blind_spots(rough, own.mean if table.clusters is not None else 1.0) if rough else None,
        )
        for table, rough, own, leftover in zip(spec.tables, roughs, effects, leftovers, strict=True)
    ]
    return replace(spec, tables=tuple(tables), dispersions=tuple(powers.tolist()))


def _rough_fit(spec: Spec, table: Table, regressions: Regressions | None) -> RoughFit | None:
    if regressions is None or table.rows < FEWEST_ROWS:
        return None
    return RoughFit(table, make_coding(table, spec.layout), regressions)
