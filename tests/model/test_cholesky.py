"""Constrained Cholesky coordinates: what they reach, their Jacobian, and their adjoint."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from edgewise.model.gaussian.cholesky import make_cholesky, pull_back, set_graph, to_coordinates, to_precision

Q = 9
GAPS = np.subtract.outer(np.arange(Q), np.arange(Q))
GRAPHS = {
    "empty": GAPS == Q,
    "full": GAPS > 0,
    "chain": GAPS == 1,
    "cycle": (GAPS == 1) | (GAPS == Q - 1),
    "all-but-a-chain": GAPS > 1,
    **{f"random-{share}": np.random.default_rng(1).random((Q, Q)) < share for share in (0.25, 0.5, 0.75)},
}


class Coordinates:
    """The map from a graph's free coordinates, as one vector."""

    def __init__(self, graph):
        self.state = make_cholesky(len(graph))
        self.set_graph(graph)

    def set_graph(self, graph):
        lower = np.tril(graph, -1)
        self.free = lower | np.eye(len(graph), dtype=bool)
        set_graph(self.state, (lower | lower.T).astype(np.uint8))

    def square(self, values):
        matrix = np.zeros(self.free.shape)
        matrix[self.free] = values
        return matrix

    def precision(self, point):
        precision = np.full(self.free.shape, np.nan)
        return precision, to_precision(self.state, self.square(point), precision)

    def entries(self, point):
        """The free entries of Θ, and last the log Jacobian."""
        precision, log_jacobian = self.precision(point)
        return np.append(precision[self.free], log_jacobian)

    def derivatives(self, point):
        steps = 1e-6 * np.eye(len(point))
        return np.array([self.entries(point + step) - self.entries(point - step) for step in steps]) / 2e-6


@pytest.fixture(params=GRAPHS)
def coordinates(request):
    return Coordinates(GRAPHS[request.param])


@pytest.fixture(params=[0.0, 0.5], ids=["identity", "anywhere"])
def point(request, coordinates, rng):
    return rng.normal(0, request.param, coordinates.free.sum())


def test_the_graphs_here_factor_both_sides():
    states = [Coordinates(graph).state for graph in GRAPHS.values()]
    assert {side for state in states for side in state.by_neighbours[state.pivots > 1]} == {0, 1}


def test_the_log_jacobian_is_a_numerical_determinant(coordinates, point):
    numerical = np.linalg.slogdet(coordinates.derivatives(point)[:, :-1])[1]
    assert coordinates.precision(point)[1] == pytest.approx(numerical, abs=1e-6)


def test_the_adjoint_is_a_finite_difference(coordinates, point, rng):
    pulls = rng.standard_normal(len(point))
    expected, slopes = coordinates.derivatives(point) @ np.append(pulls, 1), coordinates.square(pulls)
    coordinates.precision(point)
    pull_back(coordinates.state, slopes)
    assert_allclose(slopes[coordinates.free], expected, atol=1e-6)


def test_coordinates_are_recovered_from_the_matrix(coordinates, point):
    recovered = np.zeros((Q, Q))
    to_coordinates(coordinates.state, coordinates.precision(point)[0], recovered)
    assert_allclose(recovered, coordinates.square(point), atol=1e-10)


def test_a_change_of_graph_leaves_nothing_behind(coordinates, point):
    reused = Coordinates(GRAPHS["random-0.5"].T)
    reused.precision(np.ones(reused.free.sum()))
    reused.set_graph(coordinates.free)
    assert (reused.entries(point) == coordinates.entries(point)).all()


@given(st.data(), st.integers(1, 8))
def test_any_coordinates_give_a_positive_definite_matrix_with_exact_zeros(data, size):
    coordinates = Coordinates(data.draw(arrays(bool, (size, size), fill=st.nothing())))
    point = data.draw(arrays(float, int(coordinates.free.sum()), elements=st.floats(-1.5, 1.5), fill=st.nothing()))
    precision, log_jacobian = coordinates.precision(point)
    assert np.isfinite(log_jacobian)
    assert not precision[~(coordinates.free | coordinates.free.T)].any()
    # A Cholesky factor exists, and it is the one that the coordinates describe: the zeros were not merely written in.
    assert_allclose(np.log(np.diag(np.linalg.cholesky(precision))), np.diag(coordinates.square(point)), atol=1e-3)
