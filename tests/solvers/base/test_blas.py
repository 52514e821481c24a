"""scipy's BLAS must give what numpy's does, in any layout, and never copy the matrix."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from interpolants_solvers._base._blas import dot, gram_of, gram_of_blocks, product
from oracles import gaussian

X = gaussian(40, 12_000)[0]
X.flags.writeable = False
LAYOUTS = {
    "by rows": X,
    "by columns": np.asfortranarray(X),
    "strided": X[:, 100:],
    "one row": X[:1],
    "no rows": X[:0],
    "sparse": sparse.csc_array(X * (X > 2)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_products_in_every_layout(layout):
    matrix = LAYOUTS[layout]
    plain = matrix.toarray() if layout == "sparse" else matrix
    for left, same in (matrix, plain), (matrix.T, plain.T):
        several = np.random.default_rng(0).standard_normal((left.shape[1], 3))
        for right in several, np.asfortranarray(several), several[:, 0], several[:, :0]:
            assert_allclose(product(left, right), same @ right, atol=1e-10)
    assert_allclose(gram_of(matrix), plain @ plain.T, atol=1e-9)


def test_blocks_and_long_vectors():
    assert_allclose(gram_of_blocks(np.split(X, 3, axis=1)), X @ X.T, atol=1e-9)
    assert dot(X[0], X[1, ::-1]) == pytest.approx(np.sum(X[0] * X[1, ::-1]))


@pytest.mark.parametrize("layout", ["by rows", "by columns", "strided"])
def test_the_matrix_is_not_copied(layout):
    matrix = LAYOUTS[layout]
    tracemalloc.start()
    try:
        product(matrix, matrix[:2].T), product(matrix.T, matrix[:, 0]), gram_of(matrix)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 4
    finally:
        tracemalloc.stop()


def test_a_gram_matrix_is_held_once():
    tall = gaussian(1000, 30)[0]
    tracemalloc.start()
    try:
        gram = gram_of(tall)
        assert tracemalloc.get_traced_memory()[1] < 1.25 * gram.nbytes
    finally:
        tracemalloc.stop()
    assert gram.flags.c_contiguous
    assert_allclose(gram, tall @ tall.T, atol=1e-12)
