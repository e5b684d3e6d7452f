"""Draws for ArviZ, and the graph for NetworkX."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise import __version__
from edgewise.errors import DataError
from edgewise.model.priors.stated import BetaBernoulli
from edgewise.results.comparison.contrasts import Contrasts
from edgewise.results.posterior import Posterior
from edgewise.results.summaries.nodes import main_effects
from edgewise.sampling.run.state import Run

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

MOST_CELLS = 2**29  # draws × pairs: 4 GB, once the absent edges are written out
JOINER = " – "
SAMPLE_STATS = {
    "gibbs": ("lp",),
    "metropolis": ("lp", "acceptance_rate"),
    "nuts": ("lp", "acceptance_rate", "diverging", "tree_depth", "energy"),
}
STATISTIC_TYPES = {"diverging": bool, "tree_depth": int}
EFFECT_DIMENSIONS = {
    "threshold": "category",
    "linear": "blume_capel",
    "quadratic": "blume_capel",
    "mean": "continuous",
    "conditional_sd": "continuous",
}


def to_datatree(run: Run, posterior: Posterior) -> xr.DataTree:
    """Weights are on the scale of `edges()`, and main effects on that of `nodes()`."""
    _check_size(posterior, 1)
    return _tree(run, _network_draws(run, posterior), posterior, posterior.weight_draws)


def comparison_datatree(contrasts: Contrasts) -> xr.DataTree:
    """Each group's network along `group`, and the differences along `contrast`."""
    import xarray as xr

    run, first = contrasts.run, contrasts.groups[0]
    _check_size(first, len(contrasts.groups) + len(contrasts.labels))
    networks = xr.concat(
        [_network_draws(run, group) for group in contrasts.groups],
        pd.Index(run.spec.groups, name="group", dtype=object),
    )
    differences = np.stack([contrasts.difference_draws(*key).toarray() for key in contrasts.labels], 1)
    networks["difference"] = _by_chain(run, differences, "contrast", "pair")
    networks = networks.assign_coords(contrast=list(contrasts.labels.values())).transpose("chain", "draw", ...)
    differing = contrasts.pairs.weight_draws([chain.draws for chain in run.chains], np.ones(run.spec.layout.width))
    return _tree(run, networks, first, differing)


def to_networkx(run: Run, posterior: Posterior, edges: pd.DataFrame) -> nx.Graph:
    """Every variable, and each edge whose verdict is present, with the columns of `edges` as attributes.

    NetworkX's community functions need weights above zero, and its path functions lengths: `strength` and `distance`.
    """
    import networkx as nx

    graph = nx.Graph(likelihood=run.likelihood)
    graph.add_nodes_from((v.name, {"type": v.type_name, "label": v.label or v.name}) for v in posterior.variables)
    present = edges[edges.verdict == "present"]
    present = present.assign(strength=present.standardized.abs(), distance=1 / present.standardized.abs())
    graph.add_edges_from((row.pop("source"), row.pop("target"), row) for row in present.to_dict("records"))
    return graph


def _check_size(posterior: Posterior, copies: int) -> None:
    cells = copies * len(posterior.pairs) * posterior.count
    if cells > MOST_CELLS:
        raise DataError(
            f"Every draw of every pair would take {cells * 8 / 2**30:,.0f} GB, past the limit of "
            f"{MOST_CELLS * 8 // 2**30} GB. edges() has each pair's effective draws and R-hat."
        )


def _by_chain(run: Run, draws: np.ndarray, *dimensions: str) -> tuple[tuple[str, ...], np.ndarray]:
    return ("chain", "draw", *dimensions), draws.reshape(len(run.chains), run.draws, *draws.shape[1:])


def _network_draws(run: Run, posterior: Posterior) -> xr.Dataset:
    import xarray as xr

    weights = posterior.weight_draws.toarray()
    weights *= posterior.pairs.reported
    dataset = xr.Dataset({"weight": _by_chain(run, weights, "pair")})
    effects = np.array([list(main_effects(posterior, network).values()) for network in posterior.networks()])
    columns: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for column, (name, parameter) in enumerate(main_effects(posterior, posterior.mean_network)):
        if parameter.startswith("threshold "):
            name, parameter = f"{_quoted(name, ': ')}: {parameter.removeprefix('threshold ')}", "threshold"
        columns[parameter.replace(" ", "_")][name] = column
    for effect, own in columns.items():
        dataset[effect] = _by_chain(run, effects[:, list(own.values())], EFFECT_DIMENSIONS[effect])
        dataset.coords[EFFECT_DIMENSIONS[effect]] = list(own)
    return dataset


def _tree(run: Run, dataset: xr.Dataset, posterior: Posterior, held: sparse.csr_array) -> xr.DataTree:
    """Add what every run has. `held` stores exactly the pairs whose indicator is on."""
    import xarray as xr

    def statistic(name: str) -> Any:
        values = np.concatenate([chain.draws.statistic(name) for chain in run.chains])
        return _by_chain(run, values.astype(STATISTIC_TYPES.get(name, float)))

    if not run.spec.fixed.all():
        indicators = sparse.csr_array((np.ones(held.nnz, np.int8), held.indices, held.indptr), held.shape)
        dataset["indicator"] = _by_chain(run, indicators.toarray(), "pair")
    if isinstance(run.spec.priors.edges, BetaBernoulli):
        dataset["edge_probability"] = statistic("edge_probability")
    names, pairs = [_quoted(name, JOINER.strip()) for name in posterior.names], posterior.pairs
    labels = [names[s] + JOINER + names[t] for s, t in zip(pairs.source, pairs.target, strict=True)]
    statistics = xr.Dataset({name: statistic(name) for name in SAMPLE_STATS[run.settings.sampler]})
    coordinates = {"chain": np.arange(len(run.chains)), "draw": np.arange(run.draws)}
    about = {"inference_library": "edgewise", "inference_library_version": __version__, "likelihood": run.likelihood}
    groups = {"posterior": dataset.assign_coords(pair=labels), "sample_stats": statistics}
    return xr.DataTree.from_dict(
        {name: own.assign_coords(coordinates).assign_attrs(about) for name, own in groups.items()}
    )


def _quoted(name: str, mark: str) -> str:
    """Quoted if it holds the mark that parts a label, so that no two labels are alike."""
    return repr(name) if mark in name else name
