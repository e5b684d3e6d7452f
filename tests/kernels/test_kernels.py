"""The arithmetic that kernels stand on, against NumPy's."""

import math
import pickle

import numpy as np
import pytest
from numba import njit
from numpy.random import Generator
from numpy.testing import assert_allclose
from scipy import special

from edgewise.kernels import inverse, lanes, vector
from edgewise.kernels.matrix import cholesky, invert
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
    matrix, (result, lower) = positive_definite(size, rng), np.zeros((2, size, size))
    assert invert(matrix, result, lower) == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert_allclose(lower, np.linalg.cholesky(matrix), atol=1e-10)
    assert_allclose(result, np.linalg.inv(matrix), atol=1e-10)


@pytest.mark.parametrize("corner", [2.0, 1.0, math.nan])
def test_a_matrix_that_is_not_positive_definite_is_noticed(corner):
    matrix, (result, lower) = np.array([[1.0, corner], [corner, 1.0]]), np.zeros((2, 2, 2))
    assert not cholesky(matrix, lower, 2)
    assert invert(matrix, result, lower) == -math.inf


@pytest.mark.parametrize("steps", [1, 3, 8])
@pytest.mark.parametrize("size", [2, 6, 70])
def test_replacing_columns_keeps_the_inverse(size, steps, rng):
    precision, running, product = positive_definite(size, rng), inverse.make_inverse(size, steps), np.zeros(size)
    inverse.invert_anew(running, precision, np.zeros((size, size)))
    for j in rng.integers(size, size=20):
        column, gap = rng.normal(0, 0.3, size) * (rng.random(size) < 0.3), rng.uniform(0.5, 2)
        inverse.times_without(running, j, column, product)
        column[j] = gap + product @ column
        precision[j] = precision[:, j] = column
        inverse.replace_column(running, j, product, gap)
        i, k = rng.integers(size, size=2)
        assert inverse.entry(running, i, k) == pytest.approx(np.linalg.inv(precision)[i, k], abs=1e-9)
    inverse.take_steps(running)
    assert_allclose(running.matrix[:, :size], np.linalg.inv(precision), atol=1e-9)
    assert running.log_det == pytest.approx(np.linalg.slogdet(precision)[1])


@njit
def _use_lanes(codes, wide, sums):
    for start in range(0, len(codes), lanes.WIDTH):
        own = lanes.load(codes, start)
        chosen = lanes.where_equal(own, 2, own * own, lanes.zeros() + 0.5)
        lanes.store(wide, start, lanes.load(wide, start) * 3 + chosen)
        lanes.fold_into(sums, chosen)


def test_lanes_do_what_arrays_do(rng):
    codes = rng.integers(4, size=lanes.padded(100)).astype(np.float32)
    wide, sums = rng.standard_normal(len(codes)), np.zeros(lanes.FOLDED, np.float32)
    chosen = np.where(codes == 2, 4, 0.5)
    expected = 3 * wide + chosen
    _use_lanes(codes, wide, sums)
    assert_allclose(wide, expected)
    assert_allclose(sums, chosen.reshape(-1, lanes.FOLDED).sum(axis=0))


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
