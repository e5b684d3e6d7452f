"""How the evidence depends on the slab's scale, from refits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from edgewise.data.wording import joined, printable
from edgewise.errors import DataError
from edgewise.model.priors.stated import BetaPrime
from edgewise.results.budget import require_rows
from edgewise.results.posterior import Posterior
from edgewise.results.summaries.diagnostics import problems
from edgewise.results.summaries.evidence import edge_table
from edgewise.sampling.run.runner import RunOptions, sample
from edgewise.sampling.run.state import Run

FACTORS = (0.4, 0.63, 1.6, 2.5)
KEPT = ["source", "target", "weight", "inclusion", "inclusion_mcse", "log_bayes_factor", "verdict", "bound"]


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    curves: pd.DataFrame  # a row for each factor and pair; factor 1 is the fit itself
    threshold: float
    problems: tuple[str, ...]  # reasons not to trust a refit

    @property
    def changes(self) -> pd.DataFrame:
        """The pairs whose verdict is not the same throughout, with a column of verdicts for each factor."""
        verdicts = self.curves.pivot(index=["source", "target"], columns="factor", values="verdict")
        return verdicts[verdicts.ne(verdicts[1.0], axis=0).any(axis=1)]

    @property
    def finding(self) -> str:
        factors, changes = self.curves.factor, self.changes
        reversed_ = changes[changes.eq("present").any(axis=1) & changes.eq("absent").any(axis=1)]
        named = f": {joined([' – '.join(pair) for pair in reversed_.index])}" if len(reversed_) else ""
        return (
            f"From {factors.min():g} to {factors.max():g} times the slab's scale, the verdict changes for "
            f"{len(changes):,} of {(factors == 1).sum():,} pairs, and from present to absent "
            f"for {len(reversed_) or 'none'}{named}."
        )

    def __repr__(self) -> str:
        lines = [self.finding, *(f"Warning: {problem}" for problem in self.problems)]
        if len(changes := self.changes):
            lines += changes.rename(index=printable).to_string(max_rows=14).splitlines()
        return "\n".join(map(printable, lines))


def sensitivity(
    run: Run, posterior: Posterior, factors: Sequence[float], threshold: float, draws: int | None, options: RunOptions
) -> Sensitivity:
    """Each refit is the one that the user would get by changing the slab's scale and nothing else."""
    spec, slab = posterior.spec, posterior.spec.priors.weights
    if spec.fixed.all():
        raise DataError("The graph of this fit is fixed, so it has no Bayes factors whose sensitivity could be shown.")
    if isinstance(slab, BetaPrime):
        raise DataError("A BetaPrime slab has no scale to vary. Fit with a Normal or a Cauchy slab.")
    if posterior.table.correlation is None:
        require_rows(posterior, "Refitting")
    if np.ndim(factors) != 1 or not all(isinstance(factor, Real) and 0 < factor < math.inf for factor in factors):
        raise DataError(f"factors must be a list of positive numbers, not {factors!r}.")
    settings = run.settings if run.likelihood == "full" else replace(run.settings, likelihood=run.likelihood)
    tables, found = {1.0: edge_table(posterior, threshold)}, []
    for factor in sorted(set(map(float, factors)) - {1.0}):
        priors = replace(spec.priors, weights=replace(slab, scale=slab.scale * factor))
        refit = sample(replace(spec, priors=priors), settings, draws or (None if run.adaptive else run.goal), options)
        if not refit.complete:
            raise KeyboardInterrupt  # the runner held it back, and the other refits are not wanted either
        refitted = Posterior.of(refit)
        tables[factor] = edge_table(refitted, threshold)[KEPT]
        changed = [f"The likelihood is {refit.likelihood}, as {refit.reason}."] * (refit.likelihood != run.likelihood)
        found += [f"At {factor:g} times the scale: {text}" for text in changed + problems(refit, refitted.estimates)]
    curves = [tables[factor][KEPT].assign(factor=factor, scale=slab.scale * factor) for factor in sorted(tables)]
    return Sensitivity(pd.concat(curves, ignore_index=True), threshold, tuple(found))
