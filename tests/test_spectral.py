import math

import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

from interpolants import covariance, models, spectral
from interpolants.estimators import SpectralRegressor
from oracles import gaussian

NAMES = ["ridge", "gradient_flow", "gradient_descent", "pcr"]


@pytest.mark.parametrize("name", NAMES)
def test_phi_and_psi_agree_down_to_zero(name):
    method, x = spectral.as_filter(name), np.array([0, 1e-300, 1e-12, 0.01, 0.3, 2])
    np.testing.assert_allclose(1 - x * method.phi(x, 3.0), method.psi(x, 3.0), atol=1e-15)
    np.testing.assert_allclose(method.phi(x, 3.0)[:3], 0 if name == "pcr" else 3)


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_the_estimator_against_scikit_learn(shape):
    X, y = gaussian(*shape)
    X, y, n = X + 3, y - 7, shape[0]
    ridge = Ridge(alpha=n / 5).fit(X, y)
    for method in ("ridge", lambda x, t: 1 / (x + 1 / t)):
        fit = SpectralRegressor(method, 5).fit(X, y)
        np.testing.assert_allclose([*fit.coef_, fit.intercept_], [*ridge.coef_, ridge.intercept_])
    k = np.count_nonzero(PCA().fit(X).singular_values_ ** 2 / n >= 0.5 / 0.4)
    pcr = make_pipeline(PCA(k), LinearRegression()).fit(X, y)
    np.testing.assert_allclose(
        SpectralRegressor("pcr", 0.4).fit(X, y).predict(X + 1), pcr.predict(X + 1)
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_path_ends_at_the_least_norm_interpolant(name):
    X, y = gaussian(10, 30)
    X, y = np.vstack([X, X[0]]), np.append(y, y[0])
    coefs, _ = spectral.SampleSpectrum(X).path(y, [1e12], name)
    np.testing.assert_allclose(coefs[0], np.linalg.pinv(X) @ y, atol=1e-10)


def test_the_expected_risk_against_draws_of_the_noise():
    model, rng = (
        models.RegressionModel(covariance.ar1(30, 0.7), np.ones(30), 2.0),
        np.random.default_rng(0),
    )
    X, _ = model.sample(15, rng)
    spectrum = spectral.SampleSpectrum(X)
    targets = X @ model.coef + 2 * rng.standard_normal((2000, 15))
    risks = [model.excess_risk(spectrum.path(y, [3], "gradient_flow")[0][0]) for y in targets]
    expected = spectrum.expected_risk(model, [3], "gradient_flow")[0]
    assert expected == pytest.approx(np.mean(risks), abs=4 * stats.sem(risks))


@pytest.mark.parametrize("rotated", [False, True])
def test_the_rate_by_hand(rotated):
    rotation = stats.ortho_group.rvs(3, random_state=0) if rotated else np.eye(3)
    cov = rotation @ np.diag([0.01, 4, 0.04]) @ rotation.T
    found = spectral.rate(models.RegressionModel(cov, rotation @ [30, 1, 20], 2.0), 100, t=2)
    terms = found.head_bias, found.tail_bias, found.head_variance, found.tail_variance
    assert terms == pytest.approx((2 / 9, 5, 0.2, 0.4 * math.hypot(0.01, 0.04)))
    assert (found.value, found.dimension, found.in_range) == (pytest.approx(sum(terms)), 1, True)
    np.testing.assert_allclose(np.abs(spectral.optimal_split(cov, 2)[:, 0]), np.abs(rotation[:, 1]))


def test_the_estimation_dimension_runs_from_0_to_p():
    assert [spectral.estimation_dimension([1, 2, 4], t, b=1) for t in (0.25, 0.6, 2)] == [0, 2, 3]


def test_a_flat_spectrum_is_flagged():
    model = models.RegressionModel(covariance.isotropic(10**9), [1.0])
    assert not spectral.rate(model, 100, 1.0).in_range


def test_the_best_time_and_saturation_in_closed_form():
    # One spike and no shared term to speak of: r = V (SNR ψ(t) + t).
    n, p, snr = 10**12, 10**14, 400
    unit = 1e-9 * math.sqrt(p / n)
    model = models.RegressionModel(covariance.spiked(p, [1.0], 1e-9), [snr * unit])
    found = spectral.compare(model, n, "gradient_flow", "ridge")
    assert (found.first.t, found.second.t) == pytest.approx(
        (math.log(snr), math.sqrt(snr) - 1), rel=1e-3
    )
    assert found.ratio == pytest.approx((1 + math.log(snr) + 100) / (2 * math.sqrt(snr) - 1 + 100))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("lasso", "filter must be one of"),
        (spectral.Ridge, "not the class"),
        (spectral.GradientDescent(step=5), "diverges"),
        (lambda x, t: x * np.nan, "must be finite"),
    ],
)
def test_bad_filters(method, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SpectralRegressor(method, 10).fit(*gaussian(10, 20))


def test_one_huge_column_does_not_hide_the_others():
    X, y = gaussian(200, 5)
    X[:, 3] *= 1e8
    np.testing.assert_allclose(
        SpectralRegressor(t=200).fit(X, y).coef_, Ridge(solver="svd").fit(X, y).coef_, rtol=1e-6
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_best_time_against_a_fine_scan(seed):
    rng = np.random.default_rng(seed)
    model = models.RegressionModel(
        rng.lognormal(0, 2, 300) / np.arange(1, 301) ** (seed / 3), rng.standard_normal(300) / 10
    )
    found, scanned = (
        spectral.best_time(model, 100, ts=ts) for ts in (None, np.geomspace(1e-6, 1e6, 3000))
    )
    assert found.in_range
    assert found.value <= scanned.value * 1.001


@pytest.mark.parametrize("name", NAMES)
def test_filters_take_lists_and_numbers_and_refuse_bad_ones(name):
    method = spectral.as_filter(name)
    for function in (method.phi, method.psi):
        np.testing.assert_array_equal(function([0.01, 1], 10), function(np.array([0.01, 1]), 10.0))
        assert function(1, 10) == function([1.0], 10)[0]
        with pytest.raises(ValueError, match="x must be non-negative"):
            function([1, -1], 10)
        with pytest.raises(ValueError, match="t must be"):
            function([1], -10)


def test_the_rate_of_pcr_cuts_where_the_filter_does():
    model = models.RegressionModel(covariance.power_law(100, 2), np.ones(100))
    pcr = spectral.PCR(b=0.01)  # at t = 10 it keeps the j with j^-2 > 0.001
    assert spectral.rate(model, 200, 10, pcr).dimension == 31
    assert spectral.best_time(model, 200, pcr, ts=[10]).dimension == 31
    assert spectral.compare(model, 200, "ridge", pcr, t=10).first.dimension == 31
    with pytest.raises(ValueError, match="one threshold"):
        spectral.rate(model, 200, 10, "pcr", b=1)


def test_the_bias_ratio_and_the_effective_dimension_of_one_feature():
    model = models.RegressionModel([1.0], [1.0], noise_std=1.0)
    found = spectral.compare(model, 100, "ridge", "gradient_flow", t=3)
    assert found.first.effective_dimension == pytest.approx(3 / 4)
    assert found.bias_ratio == pytest.approx((1 / 4) / (math.exp(-3) + 0.1))
