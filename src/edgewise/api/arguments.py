"""From the arguments of a fit to the posterior and the settings that they mean, or a clear refusal."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from edgewise.api.default_edges import default_differences, default_edges, default_shared_edges
from edgewise.data.margins import with_margins
from edgewise.data.table import Table
from edgewise.errors import DataError, unknown, whole
from edgewise.kernels.structs import Matrix
from edgewise.model.priors.laws import normal_mixture
from edgewise.model.priors.stated import (
    DEFAULT_EDGES,
    Bernoulli,
    BetaPrime,
    FixedCount,
    Normal,
    Priors,
    Slab,
    StochasticBlock,
)
from edgewise.model.spec import Spec
from edgewise.sampling.misfit.allowance import suited_to_data
from edgewise.sampling.run.start import state_count
from edgewise.sampling.run.state import Settings

LIKELIHOODS = ("auto", "full", "tempered", "pseudo")
NORMALISERS = ("auto", "exact", "simulated")
SAMPLERS = ("auto", "nuts", "gibbs", "metropolis")
WARMUP = {"nuts": 200, "gibbs": 100, "metropolis": 1000}
WIDE_NETWORK, WIDE_WARMUP = 50, 30  # past so many variables, so many Gibbs sweeps
MOST_EXACT_STATES = 2**21
MOST_CHAINS = 256
MOST_BYTES = 16 * 2**30


def make_spec(
    tables: Iterable[Table],
    priors: Priors,
    standardize: bool,
    graph: Any = None,
    differences: Slab | None = None,
    groups: tuple[str, ...] = (),
    disperse: bool = False,
) -> Spec:
    if not isinstance(priors, Priors):
        raise DataError(f"priors must be an edgewise.Priors, not {priors!r}.")
    if not isinstance(standardize, bool | np.bool_):
        raise DataError(f"standardize must be True or False, not {standardize!r}.")
    if groups and not isinstance(differences, Slab):
        raise DataError(f"differences must be a slab such as Normal(1.0), not {differences!r}.")
    tables = tuple(with_margins(list(tables)) if standardize else tables)
    least_inclusion, shared_probability = 0.0, Spec.shared_probability
    if groups:
        shared = default_shared_edges(tables)
        tables, shared_probability = (shared.table, *tables[1:]), float(shared.prior.probability)
    if priors.edges is DEFAULT_EDGES and graph is None:
        default = default_differences(tables) if groups else default_edges(tables[0], by_width=standardize)
        tables, least_inclusion = (default.table, *tables[1:]), default.least_inclusion
        priors = replace(priors, edges=default.prior)
    edges = priors.edges
    names, probabilities = [variable.name for variable in tables[0].nodes], None
    symmetric = not isinstance(differences, BetaPrime) or differences.a == differences.b
    if not isinstance(differences, Normal | None) and (len(tables) > 2 or not symmetric):
        raise DataError(f"With differences={differences}, the result would depend on the groups' order. Use Normal.")
    pairs = len(names) * (len(names) - 1) // 2
    if pairs == 0:
        raise DataError("A network needs at least two variables.")
    if graph is not None:
        if not (isinstance(edges, Bernoulli) and np.isscalar(edges.probability)):
            raise DataError("graph= fixes every edge, so it cannot be combined with a prior over graphs.")
        probabilities = _fixed_graph(graph, names)
    elif isinstance(edges, Bernoulli) and not np.isscalar(edges.probability):
        probabilities = _labelled_probabilities(edges.probability, names)
    if probabilities is not None:
        probabilities = np.pad(probabilities, (0, len(tables[0].variables) - len(names)), constant_values=1)
    spec = Spec(
        tables,
        priors,
        bool(standardize),
        probabilities,
        differences,
        groups,
        bounds_factors=True,
        least_inclusion=least_inclusion,
        shared_probability=shared_probability,
        partitioned=bool(groups),
    )
    if isinstance(edges, FixedCount) and edges.k > pairs:
        raise DataError(f"FixedCount({edges.k}) asks for more edges than the {pairs} pairs.")
    if isinstance(edges, StochasticBlock) and not priors.hierarchical and spec.layout.q > 1 and len(tables) == 1:
        raise DataError(
            "StochasticBlock with two or more continuous variables needs hierarchical=True: "
            "under the joint prior the block probabilities would not keep their stated prior."
        )
    if not (priors.hierarchical or groups) and any(v.role != "node" and not v.discrete for v in spec.variables):
        raise DataError(
            "A continuous covariate needs hierarchical=True: under the joint prior it would change how likely the "
            "network's own edges are."
        )
    if spec.layout.q > 1:
        normal_mixture(spec.slab)  # refuses a slab that it cannot represent
    return suited_to_data(spec, disperse)


def make_settings(
    spec: Spec, likelihood: str, normaliser: str, sampler: str, chains: int, warmup: int | None, seed: int | None
) -> Settings:
    for what, given, valid in (
        ("likelihood", likelihood, LIKELIHOODS),
        ("normaliser", normaliser, NORMALISERS),
        ("sampler", sampler, SAMPLERS),
    ):
        if given not in valid:
            raise DataError(unknown(what, given, valid))
    obstacle = _obstacle_to_gibbs(spec)
    if sampler == "gibbs" and obstacle:
        raise DataError(f'sampler="gibbs" {obstacle}. Use "nuts" or "metropolis".')
    if sampler == "auto":
        sampler = "nuts" if obstacle else "gibbs"
    if normaliser == "exact" and state_count(spec) > MOST_EXACT_STATES:
        raise DataError(f'normaliser="exact" sums over at most {MOST_EXACT_STATES:,} states, and these data have more.')
    if warmup is None:
        warmup = WIDE_WARMUP if sampler == "gibbs" and spec.layout.q > WIDE_NETWORK else WARMUP[sampler]
    chains = whole("chains", chains, 1, MOST_CHAINS)
    return Settings(likelihood, normaliser, sampler, chains, whole("warmup", warmup, 0), make_seed(seed))


def make_seed(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else whole("seed", seed, 0, 2**63 - 1)


def check_memory(spec: Spec, settings: Settings, draws: int) -> None:
    """Refuse a run that would not fit, by a rough count of its arrays."""
    layout, size = spec.layout, len(spec.variables)
    pairs, rows = size * (size - 1) // 2, sum(table.rows for table in spec.tables)
    stated = spec.stated_probabilities
    edges = min(pairs, 3 * size + pairs // 30) + (0 if stated is None else np.count_nonzero(stated == 1) // 2)
    working = 8 * layout.groups * pairs * (40 if settings.sampler == "gibbs" else 100)
    by_row = 8 * rows * size + (36 * rows * layout.p if settings.likelihood in ("pseudo", "tempered") else 0)
    stored = 2 * draws * (8 * (layout.first_gated + 10) + (4 + 8 * layout.width) * edges)
    needed = settings.chains * (working + stored + by_row)
    if needed > MOST_BYTES:
        raise DataError(
            f"This run would need about {needed / 2**30:,.0f} GB of memory, "
            f"past the limit of {MOST_BYTES // 2**30} GB. Use fewer draws, chains or columns."
        )


def _obstacle_to_gibbs(spec: Spec) -> str | None:
    if spec.layout.p:
        return f"is for continuous data, and {spec.variables[spec.layout.order[0]].name!r} is discrete"
    if spec.layout.groups > 1:
        return "fits one network, not a comparison"
    return "flips one edge at a time, which FixedCount forbids" if isinstance(spec.priors.edges, FixedCount) else None


def _fixed_graph(graph: Any, names: list[str]) -> Matrix:
    if isinstance(graph, str):
        if graph != "full":
            raise DataError(unknown("graph", graph, ["full"]))
        return np.ones((len(names),) * 2)
    adjacency, columns = np.zeros((len(names),) * 2), {name: column for column, name in enumerate(names)}
    for pair in graph if isinstance(graph, Iterable) else [graph]:
        if isinstance(pair, str) or np.shape(pair) != (2,) or pair[0] == pair[1]:
            raise DataError(f'graph is "full" or a list of pairs of two different names, and {pair!r} is not one.')
        for name in pair:
            if str(name) not in columns:
                raise DataError(unknown("column in graph", name, names))
        s, t = (columns[str(name)] for name in pair)
        adjacency[s, t] = adjacency[t, s] = 1
    return adjacency


def _labelled_probabilities(frame: pd.DataFrame, names: list[str]) -> Matrix:
    frame = frame.rename(index=str, columns=str)
    for name in names:
        if list(frame.index).count(name) != 1 or list(frame.columns).count(name) != 1:
            raise DataError(f"The matrix of edge probabilities needs exactly one row and one column for {name!r}.")
    matrix = frame.loc[names, names].apply(pd.to_numeric, errors="coerce").to_numpy(float, copy=True)
    np.fill_diagonal(matrix, 0)
    faults = np.argwhere(~((matrix >= 0) & (matrix <= 1) & np.isclose(matrix, matrix.T)))
    if len(faults):
        source, target = (names[column] for column in faults[0])
        raise DataError(
            f"The edge probability of {source!r} and {target!r} must be from 0 to 1, and the same both ways."
        )
    return (matrix + matrix.T) / 2
