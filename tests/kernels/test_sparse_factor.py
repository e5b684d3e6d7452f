"""Rows of a sparse matrix's inverse, against LAPACK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewise.kernels.sparse_factor import factorise, inverse_row, list_entries, log_determinant, make_sparse_factor


def random_matrix(size, neighbours, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.standard_normal((size, size)) * (rng.random((size, size)) < neighbours / size), 1)
    return upper + upper.T + (0.01 - np.linalg.eigvalsh(upper + upper.T)[0]) * np.eye(size)


@given(st.integers(1, 120), st.floats(0, 15), st.integers(0, 1000))
def test_every_row_and_the_determinant(size, neighbours, seed):
    factor, rows = make_sparse_factor(size, size), np.ones((size, size))
    for matrix in (random_matrix(size, 15, 0), random_matrix(size, neighbours, seed)):  # the first leaves no trace
        list_entries(factor, matrix)
        assert factorise(factor, matrix)
    for i in range(size):
        inverse_row(factor, i, rows[i])
    np.testing.assert_allclose(rows, np.linalg.inv(matrix), atol=1e-7)
    assert log_determinant(factor) == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-8)


@pytest.mark.parametrize(("neighbours", "largest_core"), [(60, 100), (15, 10)])
def test_too_dense_a_matrix_is_declined(neighbours, largest_core):
    factor, matrix = make_sparse_factor(100, largest_core), random_matrix(100, neighbours, 0)
    list_entries(factor, matrix)
    assert not factorise(factor, matrix)
    assert not factor.remainder.any()
