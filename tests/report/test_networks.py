"""The options of a network plot, how its lines run, and its independence of the user's Matplotlib settings."""

import io
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path
from planted import fit_of, large_fit
from small_networks import mixed_fit

import edgewise as ew
from edgewise.report.files import as_files
from edgewise.report.fonts import fallbacks
from edgewise.report.routing import route
from edgewise.report.settings import StyledFigure


def network(fit, **options):
    return fit.plot.network(ax=Figure(), **options).axes[0]


def test_the_options_change_what_they_name():
    fit = mixed_fit()
    sizes = np.sort(fit.edges().standardized.abs())
    axes = network(
        fit,
        minimum=sizes[-2],
        labels={"age": "Age in $years$"},
        node_size="strength",
        communities={"body": ["sleep", "pain"], "mind": ["mood"]},
        node_colors={"body": "teal", "age": "gold"},
        edge_colors=("green", "green"),
        predictability=True,
    )
    (lines, outlines, rings), nodes = axes.collections, fit.nodes()
    assert len(lines.get_segments()) == 2 and {to_hex(colour) for colour in lines.get_colors()} == {"#008000"}
    assert [text.get_text() for text in axes.texts] == ["Age in $years$", "mood", "smokes", "sleep", "pain"]
    np.testing.assert_array_equal(np.argsort([text.get_size() for text in axes.texts]), np.argsort(nodes.strength))
    fills = [to_hex(colour) for colour in outlines.get_facecolors()]
    assert [fills[0], *fills[2:]] == [to_hex(name) for name in ("gold", "white", "teal", "teal")]
    assert [text.get_text() for text in axes.get_legend().get_texts()][-3:] == ["mind", "body", "no community"]
    lengths = [
        [np.hypot(*np.diff(path.vertices, axis=0).T).sum() for path in own.get_paths()] for own in (rings, outlines)
    ]
    np.testing.assert_allclose(np.divide(*lengths), nodes.predictability)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimun": 0.1}, "Did you mean 'minimum'"),
        ({"minimum": -1}, "smallest standardized weight"),
        ({"labels": ["one"]}, "an item for each"),
        ({"node_size": {"age": 2}}, "a number for every variable"),
        ({"node_size": "bridge_strength"}, "needs communities"),
        ({"node_colors": {"age": "blurple"}}, "not a colour"),
        ({"edge_colors": "red"}, "two colours"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ew.DataError, match=message):
        network(mixed_fit(), **options)


@pytest.mark.parametrize("make", [large_fit, lambda: fit_of(np.ones((9, 9)))])
def test_no_line_runs_through_another_variables_label(make):
    axes = network(make())
    boxes = {text.get_position(): text.get_window_extent() for text in axes.texts}
    assert len(boxes) == len(make().nodes()) and not any(a.overlaps(b) for a, b in combinations(boxes.values(), 2))
    for points in axes.collections[0].get_segments():
        path, ends = Path(axes.transData.transform(points)), {tuple(points[0]), tuple(points[-1])}
        assert {place for place, box in boxes.items() if path.intersects_bbox(box, filled=False)} == ends


def test_lines_between_points_in_a_row_do_not_hide_each_other():
    centres, ends = np.array([[-150.0, 0], [0, 0], [150, 0]]), np.array([[0, 1], [1, 2], [0, 2]])
    *short, long = route(np.array([400, 200]), centres, np.zeros((3, 2)), ends, np.array([6, 6, 1.0]))
    assert not any(map(len, short)) and np.abs(long[:, 1]).max() > 6


def test_each_of_135_variables_shows_one_of_twelve_colours():
    partition = large_fit().communities().partition
    fills = [to_hex(colour) for colour in network(large_fit(), communities=partition).collections[1].get_facecolors()]
    assert len(fills) == 135 and len(set(fills)) == len(set(zip(fills, partition, strict=True))) == 12


def test_other_scripts_are_drawn_or_said_to_lack_a_font():
    def plot(ax):
        return mixed_fit().plot.network(labels=["年齢", "настроение", "흡연", "नींद", "ألم"], ax=ax)

    figure = plot(StyledFigure())
    if None in fallbacks(figure):
        with pytest.warns(UserWarning, match="No font on this computer"):
            as_files(plot, ["png"])
    else:
        with warnings.catch_warnings(action="error"):  # Matplotlib warns of each letter that it cannot draw
            figure.savefig(io.BytesIO())
    assert "年齢" in as_files(plot, ["svg"])["svg"].decode()


def test_the_users_settings_change_nothing_and_stay_as_they_were():
    def files(_=None):
        mixed_fit().plot.edges(ax=StyledFigure()).savefig(by_the_user := io.BytesIO())
        return as_files(mixed_fit().plot.edges, ["svg"]), by_the_user.getvalue()

    plain = files()
    odd = {"text.usetex": True, "font.size": 30, "axes.facecolor": "black", "savefig.facecolor": "black"}
    with matplotlib.rc_context(odd), ThreadPoolExecutor(2) as pool:
        before = dict.copy(matplotlib.rcParams)
        assert list(pool.map(files, range(2))) == [plain] * 2
        assert dict.copy(matplotlib.rcParams) == before


@pytest.mark.parametrize("backend", ["module://matplotlib_inline.backend_inline", "module://not_installed"])
def test_a_notebooks_backend_need_not_be_installed(backend):
    script = "import os; from edgewise.report.settings import new_figure; new_figure(); print(os.environ['MPLBACKEND'])"
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | {"MPLBACKEND": backend}, capture_output=True)
    assert run.stdout.decode().strip() == backend, run.stderr


def test_simulated_normalisers_do_not_part_the_log_posterior_traces(anes):
    fit = ew.fit(anes[["PID", "vote", "selfLR"]], normaliser="simulated", draws=60, chains=3, seed=1, jobs=1)
    traces = np.array([line.get_ydata() for line in fit.plot.trace(ax=Figure()).axes[0].lines])
    np.testing.assert_allclose(np.diff(traces), [np.diff(chain.draws.statistic("lp")) for chain in fit.run.chains])
    assert traces.min(axis=1).max() < traces.max(axis=1).min() and np.ptp(traces.mean(axis=1)) < 1e-6
