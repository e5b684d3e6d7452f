"""The report: one HTML file that needs no network."""

import math
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from edgewise.data.audit.notes import without_cells
from edgewise.errors import DataError, SamplingError
from edgewise.report import tables
from edgewise.report.html import render
from edgewise.report.look import Look
from edgewise.report.methods import findings, methods
from edgewise.report.pictures import Picture, network
from edgewise.report.plots import MOST_PANELS, ComparisonPlots, FitPlots
from edgewise.results.summaries.categories import category_table
from edgewise.results.summaries.communities import Communities, if_any
from edgewise.results.summaries.diagnostics import chain_table
from edgewise.results.summaries.sensitivity import Sensitivity
from edgewise.results.summaries.summary import describe_dispersion
from edgewise.sampling.run.state import Run

NAMED_PAIRS = 3
MOST_BY_CATEGORY = 40  # pairs
LIKELIHOOD_CAVEATS = {
    "tempered": "The tempered pseudolikelihood is an approximation, so a close verdict could go either way.",
    "pseudo": "The pseudolikelihood is overconfident: expect intervals that are too narrow and too many edges.",
}


def fit_page(plots: FitPlots, problems: list[str], communities: Any, sensitivity: Sensitivity | None) -> str:
    communities = plots.communities if communities is None else communities
    view, look = plots.view, Look(communities=if_any(communities, plots.stage.names))
    nodes = plots.nodes.table(look.communities)
    rows = tables.node_rows(view.variables, nodes)
    networks = [network("Weights", view, plots.stage.weighted(view, look), rows)]
    if view.has_evidence:
        networks.append(network("Evidence", view, plots.stage.evidence(view, look), rows))
    sensitive = None
    if sensitivity is not None:
        image, changes = Picture.of(partial(plots.sensitivity, sensitivity)), sensitivity.changes
        grid = tables.frame_grid(changes.rename(columns="× {:g}".format).reset_index())
        sensitive = {"image": image, "grid": grid, "result": sensitivity}
    return _render(
        "fit.html",
        plots,
        problems,
        communities,
        checks={"": _checks(plots)},
        networks=networks,
        pairs={"": (tables.pair_grid(view), Picture.of(plots.edges))},
        nodes=tables.node_grid(view.variables, nodes),
        categories=_categories(plots),
        sensitivity=sensitive,
    )


def comparison_page(plots: ComparisonPlots, problems: list[str], communities: Any) -> str:
    contrasts, first = plots.contrasts, plots.view
    views = {label: plots.views[label] for label in plots.chief_contrasts}
    communities = plots.communities if communities is None else communities
    look = Look(layout=plots.layout, communities=if_any(communities, plots.stage.names))
    names = [{"Variable": tables.variable_cell(variable)} for variable in first.variables]
    of_contrasts = [
        network(f"Differences: {label}", view, plots.stage.weighted(view, look), names) for label, view in views.items()
    ]
    of_evidence = [network("Evidence", first, plots.stage.evidence(first, look), names)] if first.has_evidence else []
    groups, of_groups = {name: plots.groups[name] for name in plots.chief_groups}, []
    nodes = {name: group.nodes.table(look.communities) for name, group in groups.items()}
    for name, group in groups.items():
        rows, scene = tables.node_rows(first.variables, nodes[name]), group.stage.weighted(group.view, look)
        of_groups.append(network(f"Group {name}", group.view, scene, rows, titled=True))
    has_departures = first not in plots.views.values()
    return _render(
        "comparison.html",
        plots,
        problems,
        communities,
        checks={name: _checks(group) for name, group in groups.items()},
        any_difference=_any_difference(contrasts.log_bayes_factor),
        could_be_chance=contrasts.log_bayes_factor <= math.log(10),
        readings=_readings(plots),
        departures=tables.pair_grid(first) if has_departures else None,
        group_edges=tables.group_grid({name: own.view for name, own in plots.groups.items()}, list(groups)),
        group_counts={name: own.view.pairs.verdict.eq("present").sum() for name, own in plots.groups.items()},
        strength=tables.frame_grid(contrasts.strength(0.95).drop(columns="sd")),
        main_differences=tables.frame_grid(contrasts.main_differences(0.95).drop(columns="sd")),
        networks=of_evidence + of_groups + of_contrasts if has_departures else of_contrasts + of_evidence + of_groups,
        pairs={
            label: (tables.pair_grid(view, tables.MOST_ROWS // len(views)), Picture.of(partial(plots.edges, label)))
            for label, view in views.items()
        },
        contrast_count=len(plots.views),
        nodes=tables.node_grid(first.variables, pd.concat(nodes, names=["group", None]).reset_index("group")),
    )


def _render(
    template: str, plots: FitPlots | ComparisonPlots, problems: list[str], communities: Any, checks: Any, **parts: Any
) -> str:
    run, view, pairs = plots.run, plots.view, plots.view.pairs
    firm, members = view.likely[view.likely.firm][:NAMED_PAIRS], if_any(communities, plots.stage.names)
    found = communities if isinstance(communities, Communities) else None
    outcomes = _outcomes(checks)
    results = {where: check.get("result") for where, check in outcomes}
    return render(
        template,
        run=run,
        view=view,
        counts=[int((pairs.verdict == verdict).sum()) for verdict in view.verdicts],
        fragile=int(pairs.fragile.sum()),
        strongest=list(zip(view.pair_labels(firm, 60), firm.standardized, firm.signed, strict=True)),
        problems=problems,
        dispersion=" ".join(describe_dispersion(run.spec)),
        reasons={reason: view.pair_labels(pairs[pairs.reason == reason], 60) for reason in view.marks},
        caveat=LIKELIHOOD_CAVEATS.get(run.likelihood) if run.spec.layout.p > 1 else None,
        notes=list(dict.fromkeys(note for table in run.spec.tables for note in without_cells(table.notes))),
        variables=tables.variable_grid(view.variables, _missing(run)),
        found=found,
        communities=tables.community_grid(view.variables, found) if found else None,
        centrality=Picture.of(partial(plots.centrality, communities=members)),
        checks=checks,
        outcomes=outcomes,
        chains=tables.frame_grid(chain_table(run).reset_index().rename(columns={"ebfmi": "E-BFMI"})),
        trace=Picture.of(plots.trace),
        clusters=Picture.of(plots.clusters) if run.chains[0].draws.labels.size and view.has_evidence else None,
        methods=methods(run, pairs.inclusion_mcse.max(), pairs.rhat.max(), findings(results, found)),
        **parts,
    )


def _outcomes(checks: dict[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """One check for all the groups that had the same outcome, after words that name them: " in groups a, b"."""
    alike = defaultdict(list)
    for name, check in checks.items():
        alike[check.get("refusal") or tuple(check["result"].findings)].append(name)
    return [
        (f" in group{'s' * (len(names) > 1)} {', '.join(names)}" if names[0] else "", checks[names[0]])
        for names in alike.values()
    ]


def _categories(plots: FitPlots) -> tables.Grid | None:
    """The weights behind the strongest pairs that have a nominal variable."""
    pairs = plots.view.likely[plots.view.likely.firm & ~plots.view.likely.signed][:MOST_BY_CATEGORY]
    parts = [category_table(plots.nodes.posterior, pair.source, pair.target, 0.95) for pair in pairs.itertuples()]
    return (
        tables.frame_grid(pd.concat([part.astype(object) for part in parts]).drop(columns="weight_sd").infer_objects())
        if parts
        else None
    )


def _readings(plots: ComparisonPlots) -> list[tuple[str, str]]:
    """The largest differences that are firm, each with its reading and, of a few groups, their own weights."""
    view = plots.view
    firm, readings = view.likely[view.likely.firm][:NAMED_PAIRS], []
    for label, pair in zip(view.pair_labels(firm, 60), firm.itertuples(), strict=True):
        sizes = [
            f"{tables.number(own.view.pairs.standardized[pair.Index], 'z.2f').text} in {name}"
            for name, own in plots.groups.items()
        ]
        readings.append((label, pair.reading + f" ({', '.join(sizes)})" * (len(sizes) <= MOST_PANELS)))
    return readings


def _any_difference(log_factor: float) -> str:
    if math.isnan(log_factor):
        return ""
    answers = {
        1: "The networks differ",
        -1: "As a whole, the networks appear to be the same",
        0: "Whether the networks differ as a whole is undecided",
    }
    answer = answers[(log_factor > math.log(10)) - (log_factor < -math.log(10))]
    return f"{answer} (Bayes factor for any difference: {tables.bayes_factor(log_factor).text})."


def _missing(run: Run) -> list[float]:
    held = any(len(table.values) for table in run.spec.tables)
    return list(
        sum(np.isnan(table.values[:, : len(table.nodes)]).sum(axis=0) for table in run.spec.tables)
        * np.where(held, 1, math.nan)
    )


def _checks(plots: FitPlots) -> dict[str, Any]:
    try:
        check = plots.check
    except (DataError, SamplingError) as reason:
        return {"refusal": str(reason)}
    drawn = ["margins", "correlations"] + ["calibration"] * (len(check.calibration) > 0)
    images = {name: Picture.of(getattr(plots, name)) for name in drawn}
    return {"result": check, "sampled": check.rows < plots.nodes.posterior.table.rows, **images}
