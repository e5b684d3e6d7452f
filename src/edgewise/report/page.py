"""The report: one HTML file that needs no network."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from edgewise.data.wording import printable
from edgewise.errors import DataError, SamplingError
from edgewise.report import tables
from edgewise.report.html import render
from edgewise.report.methods import methods
from edgewise.report.plots import ComparisonPlots, FitPlots
from edgewise.report.scene import FRAME, Scene, evidence_scene
from edgewise.report.view import View
from edgewise.results.summaries.diagnostics import chain_table
from edgewise.results.summaries.sensitivity import Sensitivity
from edgewise.sampling.run.state import Run

NAMED_PAIRS = 3
MOST_PANELS = 6  # contrasts, and groups
LIKELIHOOD_CAVEATS = {
    "tempered": "The tempered pseudolikelihood is an approximation, so a close verdict could go either way.",
    "pseudo": "The pseudolikelihood is overconfident: expect intervals that are too narrow and too many edges.",
}


def fit_page(plots: FitPlots, problems: list[str], communities: Any, sensitivity: Sensitivity | None) -> str:
    view, nodes = plots.view, plots.nodes.table(communities)
    node_rows = tables.node_rows(view.variables, nodes)
    scenes = {"Weights": (view, plots.scene())}
    if view.has_evidence:
        scenes["Evidence"] = view, evidence_scene(view, plots.positions())
    sensitive = None
    if sensitivity is not None:
        image, changes = _image(partial(plots.sensitivity, sensitivity)), sensitivity.changes
        grid = tables.frame_grid(changes.rename(columns="× {:g}".format).reset_index())
        sensitive = {"image": image, "grid": grid, "result": sensitivity}
    return _render(
        "fit.html",
        plots,
        view,
        problems,
        networks=[_network(title, *shown, node_rows) for title, shown in scenes.items()],
        pairs={"": (tables.pair_grid(view), _image(plots.edges))},
        nodes=tables.Grid.of(node_rows),
        centrality=_image(partial(plots.centrality, communities=communities)),
        checks={"": _checks(plots)},
        sensitivity=sensitive,
    )


def comparison_page(plots: ComparisonPlots, problems: list[str], communities: Any) -> str:
    contrasts, views = plots.contrasts, dict(list(plots.views.items())[:MOST_PANELS])
    first = next(iter(views.values()))
    names = [{"Variable": tables.variable_cell(variable)} for variable in first.variables]
    networks = [_network(f"Differences: {label}", view, plots.scene(label), names) for label, view in views.items()]
    if first.has_evidence:
        networks.append(_network("Evidence", first, evidence_scene(first, plots.positions()), names))
    groups, node_rows = dict(list(plots.groups.items())[:MOST_PANELS]), []
    for name, group in groups.items():
        own = tables.node_rows(first.variables, group.nodes.table(communities))
        networks.append(_network(f"Group {name}", group.view, group.scene(plots.layout), own))
        node_rows += [{"Group": tables.Cell(printable(name))} | row for row in own]
    return _render(
        "comparison.html",
        plots,
        first,
        problems,
        any_difference=_any_difference(contrasts.log_bayes_factor),
        strength=tables.frame_grid(contrasts.strength(0.95).drop(columns="sd")),
        main_differences=tables.frame_grid(contrasts.main_differences(0.95).drop(columns="sd")),
        networks=networks,
        pairs={
            label: (tables.pair_grid(view, tables.MOST_ROWS // len(views)), _image(partial(plots.edges, label)))
            for label, view in views.items()
        },
        contrast_count=len(plots.views),
        nodes=tables.Grid.of(node_rows[: tables.MOST_ROWS], len(node_rows)),
        centrality=_image(partial(plots.centrality, communities=communities)),
        checks={name: _checks(group) for name, group in groups.items()},
    )


def _render(template: str, plots: FitPlots | ComparisonPlots, view: View, problems: list[str], **parts: Any) -> str:
    run, pairs = plots.run, view.pairs
    found = view.likely[view.likely.firm][:NAMED_PAIRS]
    return render(
        template,
        run=run,
        view=view,
        counts=[int((pairs.verdict == verdict).sum()) for verdict in view.verdicts],
        fragile=int(pairs.fragile.sum()),
        strongest=list(zip(view.pair_labels(found, 60), found.standardized, strict=True)),
        problems=problems,
        caveat=LIKELIHOOD_CAVEATS.get(run.likelihood) if run.spec.layout.p > 1 else None,
        notes=list(dict.fromkeys(note for table in run.spec.tables for note in table.notes)),
        variables=tables.variable_grid(view.variables, _missing(run)),
        chains=tables.frame_grid(chain_table(run).reset_index().rename(columns={"ebfmi": "E-BFMI"})),
        trace=_image(plots.trace),
        clusters=_image(plots.clusters) if run.chains[0].draws.labels.size and view.has_evidence else None,
        methods=methods(run, pairs.inclusion_mcse.max(), pairs.rhat.max()),
        **parts,
    )


def _any_difference(log_factor: float) -> str:
    if math.isnan(log_factor):
        return ""
    answers = {1: "The networks differ", -1: "The networks are the same", 0: "Whether the networks differ is undecided"}
    answer = answers[(log_factor > math.log(10)) - (log_factor < -math.log(10))]
    return f"{answer} (Bayes factor for any difference: {tables.bayes_factor(log_factor).text})."


def _missing(run: Run) -> list[float]:
    held = any(len(table.values) for table in run.spec.tables)
    return list(sum(np.isnan(table.values).sum(axis=0) for table in run.spec.tables) * np.where(held, 1, math.nan))


def _checks(plots: FitPlots) -> dict[str, Any]:
    try:
        check = plots.check
    except (DataError, SamplingError) as reason:
        return {"refusal": str(reason)}
    drawn = ["margins", "correlations"] + ["calibration"] * (len(check.calibration) > 0)
    images = {name: _image(getattr(plots, name)) for name in drawn}
    return {"result": check, "sampled": check.rows < plots.nodes.posterior.table.rows, **images}


def _network(title: str, view: View, scene: Scene, node_rows: list[dict[str, tables.Cell]]) -> dict[str, Any]:
    """A scene in points, with what to say of each line and label on hover."""
    size = 72 * np.array(scene.inches)
    points = ((scene.positions / FRAME * [1, -1] + 1) / 2 * size).round(1).tolist()
    lines = zip(scene.lines.itertuples(), tables.pair_rows(view, scene.lines), strict=True)
    return {
        "title": title,
        "scene": scene,
        "size": size.round().tolist(),
        "lines": [(line, points[line.s], points[line.t], _tip(row)) for line, row in lines],
        "nodes": list(zip(scene.labels, points, map(_tip, node_rows), strict=True)),
    }


def _tip(row: dict[str, tables.Cell]) -> str:
    names = [
        f"{cell.text} ({cell.note})" if cell.note else cell.text for key, cell in row.items() if key in tables.NAMES
    ]
    facts = [f"{key}: {cell.text} {cell.note}".strip() for key, cell in row.items() if key not in tables.NAMES]
    return "\n".join([" – ".join(names), *facts])


def _image(draw: Callable[..., Figure]) -> str:
    """A plot as an address that holds it. Its text stays text, so the browser's fonts cover every script."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "edgewise"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw(ax=Figure()).savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
