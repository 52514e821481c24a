import itertools
import math

import numpy as np
import pytest
from scipy import special, stats

import interpolants as ip
from interpolants import covariance, geometry
from oracles import QS, WIDE_QS, conjugate, norm


@pytest.mark.parametrize("q", WIDE_QS)
def test_the_width_of_one_coordinate_is_the_mean_of_its_size(q):
    assert geometry.measure([0, 9e-40], q).width == pytest.approx(
        3e-20 * math.sqrt(2 / math.pi), rel=1e-8, abs=0
    )


@pytest.mark.parametrize("p", [2, 100, 10**5])
def test_the_width_at_q_2_is_the_mean_of_chi(p):
    expected = math.sqrt(2) * special.poch(p / 2, 0.5)
    assert geometry.measure(covariance.isotropic(p), 2).width == pytest.approx(expected, rel=1e-8)


def test_the_width_at_q_1_of_two_coordinates():
    assert geometry.measure([1, 1], 1).width == pytest.approx(2 / math.sqrt(math.pi), rel=1e-8)


@pytest.mark.parametrize("q", [1, 1.1, 1.5, 3, math.inf])
@pytest.mark.parametrize("cov", [covariance.power_law(50), covariance.ar1(20, 0.8)])
def test_the_width_against_monte_carlo(cov, q):
    matrix = cov.block(range(cov.dim))
    draws = np.random.default_rng(1).multivariate_normal(np.zeros(cov.dim), matrix, 50_000)
    norms, shape = np.linalg.norm(draws, conjugate(q), axis=1), geometry.measure(cov, q)
    margin = 4 * stats.sem(norms)
    assert shape.width_bounds[0] - margin < norms.mean() < shape.width_bounds[1] + margin
    assert shape.width == pytest.approx(norms.mean(), rel=0.02)


def test_the_dimension_at_a_billion_features():
    cov = covariance.spiked(10**9 + 2, [1e12, 1e11])
    assert geometry.measure(cov, 2, head=[0, 1]).dimension == pytest.approx(10**9 - 0.5, rel=1e-8)
    assert geometry.measure(cov, math.inf, head=[0, 1]).dimension == pytest.approx(2e9 / math.pi)


@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("matrix", [np.diag([1.0, 3.0]), np.array([[1, -0.9], [-0.9, 2]])])
def test_the_radius_against_a_scan_of_the_circle(matrix, q):
    angles = np.linspace(0, np.pi, 20_001)
    v = np.column_stack([np.cos(angles), np.sin(angles)])
    v /= np.linalg.norm(v, q, axis=1)[:, None]
    expected, shape = np.sqrt(np.sum(v @ matrix * v, axis=1).max()), geometry.measure(matrix, q)
    assert shape.radius == pytest.approx(expected, rel=1e-6)
    assert shape.radius_bounds[1] >= expected * (1 - 1e-12)


def test_the_dense_radius_at_infinity_against_all_sign_vectors():
    factor = np.random.default_rng(0).standard_normal((10, 10))
    signs = np.array(list(itertools.product([-1, 1], repeat=10)))
    expected = np.linalg.norm(signs @ factor, axis=1).max()
    lower, upper = geometry.measure(factor @ factor.T, math.inf).radius_bounds
    assert (
        0.95 * expected <= lower <= expected * (1 + 1e-12) <= upper * (1 + 1e-12) <= 1.3 * expected
    )


def test_effective_ranks():
    cov = covariance.GroupedCovariance([(1.0, 4), (8.0, 2)])
    assert geometry.effective_ranks(cov) == pytest.approx((20 / 8, 400 / 132))
    assert geometry.effective_ranks(cov, 1) == pytest.approx((12 / 8, 144 / 68))
    with pytest.raises(ValueError, match="below the rank"):
        geometry.effective_ranks(cov, 6)


@pytest.mark.parametrize("p", [150, 2000, 10**9])
def test_the_effective_width_in_closed_form(p):
    n, cov = 100, covariance.isotropic(p, 4.0)
    assert geometry.effective_width(cov, 2, n) == pytest.approx(2 * math.sqrt(p - n))
    assert geometry.tail_energy(cov, 2, n) == pytest.approx(n / (p - n))
    tau = stats.norm.isf(n / (2 * p))
    square = tau * n / (2 * p * (stats.norm.pdf(tau) - tau * stats.norm.sf(tau)))
    assert geometry.effective_width(cov, 1, n) == pytest.approx(2 * math.sqrt(square))
    assert geometry.tail_energy(cov, 1, n) == pytest.approx(square / tau**2 - 1)


@pytest.mark.parametrize("q", [1.2, 3, math.inf])
@pytest.mark.parametrize("cov", [covariance.power_law(1000, 0.5), covariance.ar1(300, 0.5)])
@pytest.mark.slow
def test_the_effective_width_against_solves(cov, q):
    rng, n = np.random.default_rng(1), 40
    draws = [cov.apply_root(rng.standard_normal((n, cov.dim))) for _ in range(30)]
    widths = [1 / ip.min_norm(X, np.eye(n)[0], q).value for X in draws]
    assert geometry.effective_width(cov, q, n) == pytest.approx(np.mean(widths), rel=0.04)


def test_a_tail_that_cannot_absorb_is_refused():
    with pytest.raises(ValueError, match="below the tail's rank, 2"):
        geometry.effective_width([1, 1, 0, 0], 1.5, 2)


@pytest.mark.parametrize("q", WIDE_QS)
def test_the_sandwich_against_a_scan_of_the_circle(q):
    X = np.random.default_rng(0).standard_normal((2, 9)) * np.arange(9) * 1e100
    angles = np.linspace(0, np.pi, 5001)
    values = [norm(np.array([math.cos(a), math.sin(a)]) @ X, conjugate(q)) for a in angles]
    found = geometry.sandwich(X, q, starts=10)
    assert found.attained == pytest.approx((min(values), max(values)), rel=1e-3)
    assert 0 < found.certified[0] <= min(values) <= max(values) <= found.certified[1]


def test_the_sandwich_is_exact_at_q_2_and_its_top_at_q_1():
    X = np.random.default_rng(0).standard_normal((20, 300))
    found, values = geometry.sandwich(X, 2, cov=np.ones(300)), np.linalg.svd(X)[1][[-1, 0]]
    np.testing.assert_allclose([found.attained, found.certified], [values, values], rtol=1e-10)
    assert found.gordon[0] < values[0] < values[1] < found.gordon[1]
    top = np.linalg.norm(X, axis=0).max()
    found = geometry.sandwich(X, 1)
    assert (found.attained[1], found.certified[1]) == pytest.approx((top, top))


@pytest.mark.parametrize("q", QS)
def test_dependent_rows_have_no_lower_bound(q):
    found = geometry.sandwich([[1, 2, 3], [2, 4, 6]], q)
    assert found.certified[0] == 0
    assert found.attained == pytest.approx((0, math.sqrt(5) * norm([1, 2, 3], conjugate(q))))


def test_distortion_and_the_bounds_on_the_dimension():
    assert geometry.sandwich([[3, 0, 0], [0, 0.5, 0]], 2).distortion == pytest.approx(6)
    assert geometry.sandwich(np.zeros((2, 3)), 2).distortion == math.inf
    assert geometry.Geometry(7, 1.5, (6, 8), (1, 2)).dimension_bounds == (9, 64)
