"""Small inputs that invite a wrong answer, each with the right value and how it is known."""

import dataclasses
import json
import math
import warnings
from fractions import Fraction
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit

import interpolants as ip
from interpolants import covariance, estimators, experiments, fsd, models, spectral, theory, verify

HERE = Path(__file__).parent
rng = np.random.default_rng
MAY_WARN = pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")


def spectra():
    """Smooth curves with an offset, as a spectrometer gives, and a target with one too."""
    X = 0.5 + rng(0).standard_normal((40, 300)).cumsum(axis=1).cumsum(axis=1) / 1e4
    return X, 87 + 10 * X[:, 150] + rng(1).standard_normal(40)


def bounded(progress):
    assert progress.n_iter < 1000, "still running"


# Rounding in the data is taken for a feature or a constraint.


@pytest.mark.parametrize("q", [1, 1.5, 2, np.inf])
@pytest.mark.parametrize("standardise", [False, True])
def test_centring_by_hand_equals_fitting_an_intercept(q, standardise):
    X, y = spectra()
    X, y = (X - X.mean(0)) / (X.std(0) if standardise else 1), y - y.mean()
    fit, right = ip.min_norm(X, y, q), ip.min_norm(X, y, q, fit_intercept=True)
    assert fit.converged
    assert np.linalg.norm(fit.coef - right.coef) < 1e-5 * np.linalg.norm(right.coef)


def test_a_centred_tail_is_explained_and_is_no_failed_theorem():
    X, y = spectra()
    assert verify.run(["rerm"], X=X - X.mean(0), y=y - y.mean(), head=[0, 150], qs=[2]).passed
    with pytest.raises(ValueError, match="Centre y, or pass fit_intercept=True"):
        verify.run(["rerm"], X=X - X.mean(0), y=y, head=[0, 150], qs=[2])


@pytest.mark.filterwarnings("ignore:.*(cannot be|numerically singular)")
def test_one_column_in_two_units_shares_its_slope():
    celsius, other, noise = rng(0).normal([[20], [0], [0]], [[3], [1], [1]], (3, 200))
    y = 2 * celsius + other + noise
    slope, rest, _ = np.linalg.lstsq(np.c_[celsius, other, np.ones(200)], y)[0]
    model = estimators.MinNormRegressor().fit(np.c_[celsius, celsius + 273.15, other], y)
    assert_allclose(model.coef_, [slope / 2, slope / 2, rest], rtol=1e-6)


def test_float32_measurements_are_consistent_to_float32():
    X, b = rng(0).standard_normal((60, 30), np.float32), np.zeros(30, np.float32)
    b[:3] = 1, -2, 3
    assert_allclose(ip.min_norm(X, X @ b, 1, tol=1e-4).coef, b, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*(cannot be|numerically singular)")
def test_float32_rounding_of_a_kernel_separates_nothing():
    """Sixty random labels on five features: HiGHS finds them not separable."""
    F, y = rng(7).standard_normal((60, 5)).astype(np.float32), rng(10).choice([-1, 1], 60)
    assert not estimators.KernelMaxMarginClassifier("precomputed").fit(F @ F.T, y).separable_


def test_exact_zeros_survive_a_target_that_ends_in_rounding():
    """The Haar basis is orthogonal, so b = X'y. The steps sum to 6e-17."""
    low, details = np.eye(256), []
    for _ in range(5):
        details.append((low[::2] - low[1::2]) / 2**0.5)
        low = (low[::2] + low[1::2]) / 2**0.5
    X, steps = np.vstack([low, *details]).T, np.zeros(256)
    steps[[20, 70, 130]] = 0.1, 0.2, -0.3
    y = steps.cumsum()
    fit = ip.min_norm(X, y, 1, solver="native")
    assert fit.converged
    assert np.count_nonzero(fit.coef) == np.sum(abs(X.T @ y) > 1e-12)
    assert ip.min_norm(np.eye(2), [1, 1e-17], 1, solver="native").converged


# A large offset is taken for rounding, or rounds the answer away.


@MAY_WARN
def test_unix_times_are_feasible():
    """All entries are exact integers, and b = 1 is the only fit."""
    y, X = np.arange(4.0), np.zeros((4, 3))
    X[:, 0] = 1.7e9 + y
    assert ip.min_norm(sparse.csr_array(X), y, fit_intercept=True).coef[0] == pytest.approx(1)
    assert ip.min_norm(np.c_[X[:, 0], np.ones(4)], y).coef[0] == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("offset", [1e9, 1e12])
@MAY_WARN
def test_the_lower_bound_holds_on_sparse_data_with_an_offset(offset):
    """The intercept absorbs the offset, which leaves a problem in one variable."""
    X, right = np.zeros((4, 8)), 0.13 + math.sqrt(0.3 * (1 - 0.01 / 5))
    X[:, 0] = offset + np.arange(4)
    fit = ip.sqrt_lasso(sparse.csr_array(X), [0, 1, 2, 4], 0.1, fit_intercept=True)
    assert fit.lower <= right <= fit.upper


def test_the_rbf_kernel_does_not_see_a_shift():
    t = 60.0 * np.arange(30)[:, None]
    y, between = np.sin(t[:, 0] / 120), t[:-1] + 30
    model = estimators.KernelInterpolator(kernel_params={"gamma": 1 / 7200})
    right = model.fit(t, y).predict(between)
    assert_allclose(model.fit(t + 1.7e9, y).predict(between + 1.7e9), right, atol=1e-8)


def test_a_bracket_for_fewer_rows_says_so():
    """X is invertible, and its only interpolant is (1, 0, 1)."""
    fit = ip.min_norm([[1, 0, 0], [1, 1e-15, 0], [0, 1, 1]], [1, 1, 1])
    assert fit.lower <= 2**0.5 <= fit.upper or fit.rank == 2


# Crashes, and solves that do not end.


def test_a_warm_start_changes_only_the_speed():
    case = json.loads((HERE / "data/warm_start.json").read_text())
    problem = case["X"], case["y"], 3, case["margins"]
    cold = ip.max_margin(*problem)
    start = dataclasses.replace(cold, dual=np.array(case["dual"]))
    assert ip.max_margin(*problem, warm_start=start).value == pytest.approx(cold.value)


@MAY_WARN
def test_a_hinge_on_powers_of_years_ends():
    years = [
        1999.616468642496,
        1996.3253363219162,
        1990.7509164978258,
        2010.0414795697397,
        1997.4453141004947,
    ]
    X = np.c_[np.vander(years, 10, increasing=True), np.zeros((5, 10))]
    for each in X[:, :10], sparse.csr_array(X):
        ip.squared_hinge(each, [1, 1, 1, -1, -1], 99.52296684987925, callback=bounded)


@MAY_WARN
def test_reweighting_converges():
    """Weights of 1e8 on the planted zeros leave the planted vector."""
    X, b = rng(2).standard_normal((30, 100)), np.r_[1, -2, 3, 0.5, np.zeros(96)]
    weights = 1 / np.maximum(abs(b), 1e-8)
    fit = ip.min_norm(X, X @ b, 1.5, penalty_weights=weights, solver="native")
    assert_allclose(fit.coef, b, atol=1e-8)
    assert fit.status in ("converged", "rounding_limited")


@pytest.mark.parametrize("solver", ["clarabel", "highs"])
def test_a_huge_max_iter_is_no_limit(solver):
    assert ip.min_norm([[1, 2]], [2], 1, solver=solver, max_iter=10**10).value == pytest.approx(1)


def test_threads_leave_the_warning_filters_alone():
    model = models.RegressionModel(covariance.isotropic(60), [1.0])
    ip.min_norm([[1, 2]], [2], solver="clarabel")  # imports may add filters of their own
    with warnings.catch_warnings(), joblib.parallel_config(backend="threading"):
        warnings.resetwarnings()
        experiments.sweep(model, {"n": 10, "q": 1.5}, 24, solver="clarabel", n_jobs=2)
        assert not warnings.filters


# Silent wrong numbers in the statistics.


@pytest.mark.parametrize(("p", "rate", "n"), [(5000, 0.125, 100), (2000, 1, 300), (2000, 1, 600)])
def test_predicted_risk_on_exponential_spectra(p, rate, n):
    """The same heuristic has a closed form at q = 2."""
    logs = -rate * np.arange(1, p + 1)
    level = brentq(lambda k: expit(logs - k).sum() - n, -rate * p, 50)
    bias = np.sum(np.exp(logs) * expit(level - logs) ** 2)
    right = (bias + 1) * n / (n - np.sum(expit(logs - level) ** 2)) - 1
    model = models.RegressionModel(covariance.exponential(p, rate), np.ones(p))
    assert theory.predict_risk(model, n, 2).excess_risk == pytest.approx(right, rel=0.01)


def test_a_long_descent_on_a_tiny_eigenvalue():
    assert spectral.GradientDescent().psi([1, 1e-17], 1e17)[1] == pytest.approx(math.exp(-1))


def test_the_bregman_divergence_of_near_points():
    divergence = fsd.bregman_divergence([1 + 2.0**-27], [1.0], 2)
    assert divergence / Fraction(1, 2**54) == pytest.approx(1)


def test_classification_risk_ignores_scale():
    model = models.LabelFlipModel(covariance.isotropic(3), [1.0], 0.1)
    assert model.risk([1e-165, 1e-165, 0]) == pytest.approx(0.1 + 0.8 / 4)


def test_a_constant_column_has_no_coefficient():
    spectrum = spectral.SampleSpectrum(np.full((3, 1), 0.1), fit_intercept=True)
    assert spectrum.path([1, 2, 4], [1e40])[0].item() == 0
