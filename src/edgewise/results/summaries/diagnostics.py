"""Whether a run can be trusted: a table by chain, and plain sentences on anything that is wrong."""

import math

import numpy as np
import pandas as pd

from edgewise.results.pairs import Pairs
from edgewise.sampling.diagnostics.estimates import MOST_MCSE, MOST_RHAT, Estimates
from edgewise.sampling.diagnostics.stopping import helped_by_draws
from edgewise.sampling.run.state import ChainResult, Run

MOST_DIVERGING = 0.02
NAMED_PAIRS = 5
MOST_ADVISED_CHAINS = 32


def chain_table(run: Run) -> pd.DataFrame:
    rows = [_describe(chain, run.settings.sampler) for chain in run.chains]
    return pd.DataFrame(rows).rename_axis("chain")


def _describe(chain: ChainResult, sampler: str) -> dict[str, float]:
    draws = chain.draws
    row = {"draws": len(draws), "edges": draws.counts.mean(), "numerical_failures": chain.numerical_failures}
    if sampler != "gibbs":
        row["acceptance"] = draws.statistic("acceptance_rate").mean()
    if sampler == "nuts":
        energy, depth = draws.statistic("energy"), draws.statistic("tree_depth")
        row["divergences"] = int(draws.statistic("diverging").sum())
        row["mean_depth"], row["max_depth"] = depth.mean(), int(depth.max())
        row["ebfmi"] = np.sum(np.diff(energy) ** 2) / max(len(energy) * energy.var(), 1e-300)
    if chain.checks:
        row |= vars(chain.checks) | {"effective_states": np.median(draws.statistic("effective_states"))}
    return row


def problems(run: Run, estimates: Estimates) -> list[str]:
    """Nothing, for a run that can be trusted."""
    found = [*run.spec.tables[0].warnings, *run.failed_chains]
    if not run.complete:
        found.append(f"Incomplete: stopped after {run.draws:,} of {run.goal:,} draws a chain.")
    pairs, names = Pairs(run.spec), run.spec.tables[0].names
    unsettled = np.flatnonzero(estimates.unsettled[pairs.place])
    if len(unsettled):
        worst = unsettled[np.argsort(-estimates.mcse[pairs.place[unsettled]])[:NAMED_PAIRS]]
        named = ", ".join(f"{names[pairs.source[pair]]} – {names[pairs.target[pair]]}" for pair in worst)
        found.append(
            f"Not settled (Monte Carlo error above {MOST_MCSE} or R-hat above {MOST_RHAT}): "
            f"{len(unsettled):,} of {len(pairs):,} pairs, such as {named}. {_advice(run, estimates)}"
        )
    diverging = np.mean([chain.draws.statistic("diverging") for chain in run.chains])
    if diverging > MOST_DIVERGING:
        found.append(f"{diverging:.0%} of the NUTS steps diverged, so the posterior's tails may be too thin.")
    return found


def _advice(run: Run, estimates: Estimates) -> str:
    if run.chains[0].checks and np.any(estimates.unsettled & ~helped_by_draws(run, estimates)):
        excess = np.max(estimates.mcse[estimates.unsettled] / MOST_MCSE)
        chains = math.ceil(len(run.chains) * max(1.3 * excess**2, 2))
        again = f"with {chains} chains" if run.adaptive else "without fixing the number of draws"
        cause = "The chains' simulated normalisers differ, which more draws cannot mend"
        if run.adaptive and chains > MOST_ADVISED_CHAINS:
            return (
                f"{cause}. Four times the chains would halve these errors. "
                "Each pair's is its `inclusion_mcse`, and `fragile` marks the verdicts that it could change."
            )
        return f"{cause}: fit again {again}."
    return "More draws will help: extend this fit" + (
        "." if run.adaptive else ", or fit again without fixing their number."
    )
