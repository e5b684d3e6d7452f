import io
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from small_networks import QUICK, mixed_fit, mixed_rows

import edgewise as ew
from edgewise.data.table import Variable
from edgewise.report.style import BLUE, VERMILLION, short_labels
from edgewise.results.predictive.simulation import simulate_network

NAMES = ["$x_1$", "$\\nonsense{$", "_hidden", "=1+1", "Größe"]


@pytest.fixture(scope="module")
def awkward():
    priors = ew.Priors(edges=ew.StochasticBlock())
    return ew.fit(mixed_rows()[:300].set_axis(NAMES, axis=1), priors=priors, draws=50, **QUICK)


@pytest.fixture(scope="module")
def comparison():
    types = dict.fromkeys("abcd", "continuous")
    edges = {"$u$": {("a", "b"): 0.6}, "_v": {("a", "b"): 0.2, ("c", "d"): -0.3}, "w": {}}
    rows = [simulate_network(types, own, 400, seed=len(own)).assign(g=name) for name, own in edges.items()]
    return ew.compare(pd.concat(rows), "g", draws=100, **QUICK)


def drawn_texts(figure):
    """Drawing as SVG with text left as text shows what a reader gets, typeset maths included."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return svg.getvalue()


@pytest.mark.parametrize(
    "plot", ["network", "evidence", "edges", "centrality", "inclusion", "clusters", "margins", "calibration"]
)
def test_plots_draw_on_given_axes_and_keep_names_as_text(awkward, plot):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(16, 6))
    assert getattr(awkward.plot, plot)(ax=right) is figure
    assert not left.has_data() and len(pyplot.get_fignums()) == 1
    svg = drawn_texts(figure)
    assert all(name in svg for name in NAMES)


def test_traces_correlations_and_sensitivity_show_their_numbers(awkward):
    lines = awkward.plot.trace().axes[1].lines
    for line, chain in zip(lines, awkward.run.chains, strict=True):
        np.testing.assert_array_equal(line.get_ydata(), chain.draws.counts)
    check = awkward.check(20)
    points = np.vstack([line.get_xydata() for line in awkward.plot.correlations(check).axes[0].lines[1:]])
    np.testing.assert_allclose(np.sort(points[:, 1]), np.sort(check.correlations.observed))
    figure = awkward.plot.sensitivity(awkward.sensitivity([0.4, 2.5], jobs=1))
    curves = np.array([curve for lines in figure.axes[0].collections for curve in lines.get_segments()])
    np.testing.assert_allclose(np.sort(curves[:, 1, 1]), np.sort(awkward.edges().log_bayes_factor.clip(-7, 7)))


def test_the_network_shows_sign_and_size_where_the_layout_says():
    fit = mixed_fit()
    layout = {name: (np.cos(angle), np.sin(angle)) for angle, name in enumerate(mixed_rows())}
    axes = fit.plot.network(layout=layout).axes[0]
    names, lines = {text.get_position(): text.get_text() for text in axes.texts}, axes.collections[0]
    assert max(names, key=lambda point: point[0]) == next(point for point in names if names[point] == "age")
    weights = np.array([fit.matrix("standardized").loc[names[*a], names[*b]] for a, *_, b in lines.get_segments()])
    assert len(weights) == 4 and np.ptp(lines.get_linewidths() / np.abs(weights)) < 1e-9
    colours = [matplotlib.colors.to_hex(colour).upper() for colour in lines.get_colors()]
    assert colours == [BLUE if weight > 0 else VERMILLION for weight in weights]


def test_evidence_can_show_one_verdict():
    absent = (mixed_fit().edges().verdict == "absent").sum()
    assert len(mixed_fit().plot.evidence("absent").axes[0].collections[0].get_segments()) == absent > 0


def test_the_layout_hardly_moves_with_the_seed(wine):
    first, second = (ew.fit(wine, **QUICK | {"seed": seed}).plot.layout for seed in (1, 2))
    assert (first - second).abs().to_numpy().mean() < 0.1


@pytest.mark.parametrize("size", [5, 30, 100])
def test_labels_do_not_overlap(size):
    names = [f"symptom_{index:03}" for index in range(size)]
    edges = {(names[index], names[index // 3]): 0.2 for index in range(1, size - 2)}
    rows = simulate_network(dict.fromkeys(names, "continuous"), edges, 1000, seed=1)
    figure = ew.fit(rows, draws=20, warmup=20, **QUICK).plot.network()
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == size and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_labels_stand_in_for_names_unless_they_would_be_alike():
    labels = {
        "q1": "Sleep",
        "q2": "How often did you feel sad last week",
        "q3": "How often did you feel glad last week",
    }
    assert short_labels([Variable(name, "continuous", label=text) for name, text in labels.items()], 16) == [
        "Sleep",
        "q2",
        "q3",
    ]


def test_groups_share_one_layout_and_one_scale(comparison):
    figure, ratios = comparison.plot.network(), []
    for axes, name in zip(figure.axes, comparison.groups, strict=False):
        assert [t.get_position() for t in axes.texts] == [t.get_position() for t in figure.axes[0].texts]
        pd.testing.assert_frame_equal(comparison.group(name).plot.layout, comparison.plot.layout)
        ratios.append(
            max(axes.collections[0].get_linewidths()) / comparison.group(name).edges().standardized.abs().max()
        )
    assert ratios[0] == pytest.approx(ratios[1])
    assert not any("present" in text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("plot", ["network", "differences", "edges", "centrality"])
def test_group_names_stay_text(comparison, plot):
    svg = drawn_texts(getattr(comparison.plot, plot)())
    assert "$u$" in svg and "_v" in svg


def test_bad_requests_are_refused(comparison):
    fit, group = mixed_fit(), comparison.group("w")
    for call, message in [
        (lambda: fit.plot.network(layout={"age": (0, 0)}), "no position for 'mood'"),
        (lambda: fit.plot.network(scale=-1), "widest line"),
        (lambda: fit.plot.network(ax=Figure().subplots(2)), "one Matplotlib Axes"),
        (lambda: fit.plot.evidence("missing"), "Unknown verdict"),
        (lambda: fit.plot.centrality("strenght"), "Did you mean 'strength'"),
        (lambda: fit.plot.sensitivity(None), "sensitivity()"),
        (fit.plot.clusters, "StochasticBlock"),
        (lambda: comparison.plot.differences("w - v"), "Did you mean 'w - _v'"),
        (group.sensitivity, "together with the others"),
        (lambda: group.extend(10), "together with the others"),
    ]:
        with pytest.raises(ew.DataError, match=message):
            call()
