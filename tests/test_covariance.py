import numpy as np
import pytest

from interpolants import covariance

LAGS = np.abs(np.subtract.outer(np.arange(5), np.arange(5)))
KINDS = [
    (covariance.isotropic(5, 2.0), 2 * np.eye(5)),
    (covariance.spiked(5, [0.1, 9], 0.5), np.diag([0.1, 9, 0.5, 0.5, 0.5])),
    (covariance.power_law(5, 2), np.diag([1, 1 / 4, 1 / 9, 1 / 16, 1 / 25])),
    (covariance.exponential(5, np.log(2)), np.diag([1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32])),
    (covariance.ar1(5, -0.5), (-0.5) ** LAGS),
    (covariance.as_covariance(np.ones((5, 5))), np.ones((5, 5))),
]


@pytest.mark.parametrize(("cov", "matrix"), KINDS)
def test_each_kind_acts_as_its_matrix(cov, matrix):
    root, v = cov.apply_root(np.eye(5)), np.arange(5.0)
    np.testing.assert_allclose(root @ root, matrix, atol=1e-14)
    np.testing.assert_allclose(cov.spectrum.expand(), np.linalg.eigvalsh(matrix)[::-1], atol=1e-14)
    np.testing.assert_allclose(cov.block([3, 1]), matrix[np.ix_([3, 1], [3, 1])])
    np.testing.assert_allclose(cov.tail([1, -2]).block(range(3)), matrix[::2, ::2])
    assert cov.trace == pytest.approx(matrix.trace())
    assert cov.norm(v) ** 2 == pytest.approx(v @ matrix @ v)
    assert cov.spectrum.expand() @ cov.to_eigenbasis(v) ** 2 == pytest.approx(v @ matrix @ v)


@pytest.mark.parametrize(
    ("cov", "message"),
    [
        ([[1, 0.5], [0, 1]], r"not symmetric: cov\[0, 1\] is 0.5"),
        ([[1, 2], [2, 1]], "not positive semidefinite"),
        (np.diag([1.0, -1.0]), "not positive semidefinite"),
        ([[1e20, 0, 0], [0, 1, 2], [0, 2, 1]], "not positive semidefinite"),
        ([1, -1], r"variances\[1\] is -1"),
        ([1, np.nan], "must be finite"),
        ([[1, 5], [2, 5], [3, 5]], "use GroupedCovariance"),
    ],
)
def test_bad_covariances(cov, message):
    with pytest.raises(ValueError, match=message):
        covariance.as_covariance(cov)


def test_bad_counts():
    with pytest.raises(ValueError, match=r"counts\[1\] is 2.5"):
        covariance.GroupedCovariance([(1, 2), (1, 2.5)])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_singular_covariance_has_a_root_of_the_same_rank(dtype):
    factor = np.random.default_rng(0).standard_normal((60, 10)).astype(dtype)
    cov = covariance.as_covariance(factor @ factor.T)
    assert np.linalg.matrix_rank(cov.apply_root(np.eye(60))) == 10
    assert np.count_nonzero(cov.tail([0]).spectrum.values) == 10


def test_small_variances_survive_beside_huge_ones():
    scales, correlation = np.array([1, 1e9, 1, 1, 1e9]), 0.5**LAGS
    cov = covariance.as_covariance(correlation * np.outer(scales, scales))
    rows = cov.apply_root(np.eye(5)) / scales
    np.testing.assert_allclose(rows.T @ rows, correlation, atol=1e-12)
    assert cov.norm(1 / scales) ** 2 == pytest.approx(correlation.sum())
