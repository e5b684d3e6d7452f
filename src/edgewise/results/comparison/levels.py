"""What a group's own centring adds to the uncertainty of its thresholds and means.

They are given with the other variables at the group's sample means, which its posterior takes as known. Two samples of
one population have different means, and so would seem to differ in level more often than their intervals allow.
"""

import numpy as np

from edgewise.kernels.structs import Vector
from edgewise.results.posterior import Posterior
from edgewise.results.summaries.nodes import main_effects


def centring_variances(posterior: Posterior) -> Vector:
    """By main effect: the variance of the part that the other variables explain, over the rows."""
    layout, conditional = posterior.layout, posterior.conditional_sds**2
    given_discrete = np.diag(np.linalg.inv(posterior.mean_network.precision))
    variances = dict.fromkeys(main_effects(posterior, posterior.mean_network), 0.0)
    for variable, span in zip(posterior.variables, posterior.table.spans, strict=False):
        if not variable.discrete:
            explained = max(1 - given_discrete[span.start - layout.p], 0) if layout.p else 0
            variances[variable.name, "mean"] = variable.scale**2 * explained
            continue
        marginal = variable.levels**2 @ variable.shares if variable.nominal else variable.scale**2
        # A score's conditional mean moves by its conditional variance times any change in its log odds a step.
        of_a_step = np.maximum(marginal - conditional[span], 0) / np.maximum(conditional[span], 1e-6) ** 2
        for category, steps in zip(variable.categories[1:], variable.levels.T[1:] - variable.levels.T[0], strict=True):
            variances[variable.name, f"threshold {category}"] = steps**2 @ of_a_step
        if (variable.name, "linear") in variances:
            variances[variable.name, "linear"] = of_a_step[0]
    return np.array(list(variances.values())) / max(posterior.table.rows, 1)
