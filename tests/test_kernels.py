"""The arithmetic that kernels stand on, against NumPy's."""

import math
import pickle

import numpy as np
import pytest
from numba import njit
from numpy.random import Generator
from numpy.testing import assert_allclose
from scipy import special

from edgewise.kernels import vector
from edgewise.kernels.matrix import cholesky, invert, replace_column
from edgewise.kernels.structs import Matrix, Struct, Vector


def positive_definite(size, rng):
    root = rng.standard_normal((size, size + 2))
    return root @ root.T


@pytest.mark.parametrize(
    ("own", "plain", "points"),
    [
        (vector.exp, np.exp, np.append(np.linspace(-700, 699, 3001), np.linspace(-1, 1, 201))),
        (vector.log, np.log, np.append(np.geomspace(1e-300, 1e300, 3001), 1 + np.linspace(-1e-6, 1e-6, 201))),
        (vector.sigmoid, special.expit, np.linspace(-600, 600, 3001)),
    ],
    ids=["exp", "log", "sigmoid"],
)
def test_elementary_functions_have_twelve_digits(own, plain, points):
    assert_allclose([own(point) for point in points], plain(points), rtol=1e-12)


def test_softplus_is_exact_in_both_tails():
    points = np.linspace(-800, 800, 3201)
    assert_allclose([vector.softplus(point) for point in points], np.logaddexp(0, points), rtol=1e-12, atol=1e-15)


def test_overflow_and_nan_stay_visible():
    assert vector.exp(710.0) == vector.exp(math.inf) == vector.log(math.inf) == math.inf
    assert 0 <= vector.exp(-math.inf) < 1e-300
    assert not math.isfinite(vector.exp(math.nan))
    assert not math.isfinite(vector.log(math.nan))


def test_softmax_survives_large_logits():
    logits = np.array([1000.0, 998.0, -1000.0])
    shares = logits.copy()
    assert vector.softmax(shares) == pytest.approx(special.logsumexp(logits))
    assert_allclose(shares, special.softmax(logits), atol=1e-15)


def test_an_index_is_drawn_in_proportion_to_its_weight():
    drawn = [vector.draw_index(np.array([0.0, 1, 0, 3, 4]), uniform) for uniform in np.arange(800) / 800]
    assert np.bincount(drawn).tolist() == [0, 100, 0, 300, 400]


@pytest.mark.parametrize("size", [1, 2, 3, 8, 33])
def test_factor_inverse_and_determinant(size, rng):
    matrix, (inverse, lower) = positive_definite(size, rng), np.zeros((2, size, size))
    assert invert(matrix, inverse, lower) == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert_allclose(lower, np.linalg.cholesky(matrix), atol=1e-10)
    assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-10)


@pytest.mark.parametrize("corner", [2.0, 1.0, math.nan])
def test_a_matrix_that_is_not_positive_definite_is_noticed(corner):
    matrix, (inverse, lower) = np.array([[1.0, corner], [corner, 1.0]]), np.zeros((2, 2, 2))
    assert not cholesky(matrix, lower, 2)
    assert invert(matrix, inverse, lower) == -math.inf


@pytest.mark.parametrize("gap", [math.nan, 0.7])
@pytest.mark.parametrize("column", [0, 2, 5])
def test_replacing_a_column_keeps_the_inverse(column, gap, rng):
    precision = positive_definite(6, rng)
    covariance, before = np.linalg.inv(precision), np.linalg.slogdet(precision)[1]
    precision[column] = precision[:, column] = np.where(np.arange(6) == column, 9, [0.3, 0, -0.2, 0, 0.1, 0.4])
    growth = replace_column(precision, covariance, column, gap, np.zeros((2, 6)))
    assert_allclose(covariance, np.linalg.inv(precision), atol=1e-10)
    assert before + growth == pytest.approx(np.linalg.slogdet(precision)[1])
    assert math.isnan(gap) or 1 / covariance[column, column] == pytest.approx(gap)


class Leaf(Struct):
    saved = ("values",)

    values: Vector


class Tree(Struct):
    saved = ("leaves", "total")

    leaves: tuple[Leaf, ...]
    grid: Matrix
    rng: Generator
    total: float = 0.5
    visits: int = 0


@njit(_nrt=False)
def visit(tree):
    tree.visits += 1
    tree.total += tree.leaves[1].values[-1] + tree.grid[1, 2]
    tree.grid[0, 1] = tree.rng.random()


@pytest.fixture
def tree():
    leaves = (Leaf(values=np.zeros(1)), Leaf(values=np.array([1.0, 2.0])))
    return Tree(leaves=leaves, grid=np.arange(6.0).reshape(2, 3), rng=np.random.default_rng(3))


def test_python_and_kernels_share_a_struct(tree):
    visit(tree)
    tree.leaves[1].values = np.array([0.0, 0.0, 10.0])
    visit(tree)
    assert (tree.visits, tree.total) == (2, 0.5 + 7 + 15)
    assert [tree.grid[0, 1], tree.rng.random()] == np.random.default_rng(3).random(3)[1:].tolist()


def test_a_pickled_struct_is_a_copy_of_its_own(tree):
    copy = pickle.loads(pickle.dumps(tree))
    visit(copy)
    assert (tree.visits, tree.grid[0, 1]) == (0, 1)
    visit(tree)
    assert (copy.total, copy.grid[0, 1]) == (tree.total, tree.grid[0, 1])


@pytest.mark.parametrize("wrong", [np.zeros(3), np.zeros((2, 3), np.float32), np.zeros((3, 2)).T])
def test_a_struct_refuses_an_array_that_kernels_would_misread(tree, wrong):
    with pytest.raises(TypeError):
        tree.grid = wrong


def test_saved_fields_reach_into_nested_structs(tree):
    assert [path for path, _, _ in tree.saved_fields()] == ["leaves.0.values", "leaves.1.values", "total"]
