"""The bracket of least squares holds the optimum, as rational arithmetic finds it."""

import numpy as np
import pytest

from interpolants.estimators import MinNormRegressor
from interpolants_solvers._api import _posed
from oracles import gaussian, norm, rational, solve_bordered, solve_exactly

pytestmark = pytest.mark.filterwarnings("ignore::interpolants.estimators.InfeasibleWarning")


def least_squares_exactly(X, y, null_space):
    """With an intercept. The first columns are a basis; `null_space` has a row for each other."""
    X, y = rational(X), rational(y)
    X -= X.sum(axis=0) / len(X)
    basis = X[:, : X.shape[1] - len(null_space)]
    equations = np.vstack([basis.T @ X, *map(rational, null_space)])
    return solve_exactly(equations, np.array([*basis.T @ y, *[0] * len(null_space)]))


def interpolant_exactly(X, y):
    """With an intercept, on independent rows."""
    penalties = np.append(np.ones(X.shape[1]), 0.0)
    rows = np.c_[X, np.ones(len(X))]
    return solve_bordered(rational(np.diag(penalties)), rows.T, 0 * penalties, y)[0][:-1]


def with_close_columns_and_a_large_residual(seed):
    X, noise = gaussian(30, 3, seed)
    X[:, 1] = X[:, 0] + 2.0**-16 * X[:, 1]
    span = np.linalg.qr(np.c_[X, np.ones(30)])[0]
    return X, X @ [1, 2, 3] + noise - span @ (span.T @ noise)


def on_a_grid(values):
    """So that sums of a few columns are exact."""
    return np.rint(values * 2.0**16) / 2.0**16


def assert_bracketed(model, coef):
    assert model.solution_.lower <= norm(coef, 2) <= model.solution_.upper


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(6))
def test_a_large_residual_beside_nearly_dependent_columns(seed):
    """The error of least squares then grows with the square of the condition number."""
    X, y = with_close_columns_and_a_large_residual(seed)
    assert_bracketed(MinNormRegressor().fit(X, y), least_squares_exactly(X, y, []))


@pytest.mark.parametrize("seed", range(6))
def test_dependent_columns_with_an_offset_in_a_square_design(seed):
    X, y = gaussian(8, 5, seed)
    X = on_a_grid(X) + np.array([2.0**24, 0, 0, 0, 0])
    weights = np.array([[2, 0, 1, 0, 0], [0, 1, -1, 0, 0], [0, 0, 0, 2, 0]])
    X = np.c_[X, X @ weights.T] * (sizes := np.array([1, 1, 1, 1, 2.0**-60, 1, 1, 1]))
    model = MinNormRegressor().fit(X, y)
    assert_bracketed(model, least_squares_exactly(X, y, np.c_[weights, -np.eye(3)] / sizes))
    assert not model.interpolates_


@pytest.mark.parametrize("n", [7, 30])
def test_a_small_miss_that_no_witness_proves_gets_least_squares(n, monkeypatch):
    """Beside tiny columns, a true witness can fail its check."""
    monkeypatch.setattr(_posed, "verified_witness", lambda *_: None)
    X, noise = gaussian(n, 5)
    X = np.c_[X, 2 * X[:, 0]]
    y = X.sum(axis=1) + 1e-5 * noise
    model = MinNormRegressor().fit(X, y)
    assert model.solution_.converged
    assert not model.interpolates_
    assert_bracketed(model, least_squares_exactly(X, y, [[2, 0, 0, 0, 0, -1]]))


@pytest.mark.parametrize("seed", range(6))
def test_a_row_that_holds_only_a_tiny_column_and_the_intercept(seed):
    """Scaled up as a small row, it would make that column look like the rounding of its mean."""
    live, y = gaussian(7, 6, seed)
    live[0, 1:] = 0.0
    sizes = 2.0 ** -np.array([55, 70, 0, 0, 0, 0, 0])
    X = np.c_[live, np.r_[0, gaussian(6, 1, seed + 10)[1]]] * sizes
    assert_bracketed(MinNormRegressor().fit(X, y), interpolant_exactly(X, y))


@pytest.mark.parametrize(("dtype", "size"), [(np.float32, 1e-7), (np.float64, 1e-16)])
def test_small_rows_are_not_taken_for_copies_of_the_intercept(dtype, size):
    X = gaussian(10, 20)[0] * np.repeat([size, 1], [4, 6])[:, None]
    X, y = X.astype(dtype), X.sum(axis=1).astype(dtype)
    assert_bracketed(MinNormRegressor().fit(X, y), interpolant_exactly(X, y))


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_large_residual_beside_a_column_that_is_nearly_a_free_one(seed):
    X, y = with_close_columns_and_a_large_residual(seed)
    fit = MinNormRegressor(penalty_weights=[0, 1, 1]).fit(X, y).solution_
    assert fit.lower <= norm(least_squares_exactly(X, y, [])[1:], 2) <= fit.upper


@pytest.mark.parametrize("seed", range(4))
def test_a_row_of_tiny_columns_hides_none_of_them(seed):
    live, y = gaussian(12, 5, seed)
    live[0, 2:] = 0.0
    X = np.c_[live, 2 * live[:, 4]] * 2.0 ** -np.array([80, 90, 0, 0, 0, 0])
    model = MinNormRegressor(penalty_weights=np.ones(6), fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(model.predict(X), live @ np.linalg.lstsq(live, y)[0], atol=1e-10)


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
@pytest.mark.parametrize("p", [25, 60])
def test_rectified_features_on_uneven_rows_beat_a_constant(p):
    """Their coefficients are large and cancel, so a small error in one can spoil the whole fit."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        features = np.maximum(rng.normal(size=(30, 1)) * rng.normal(size=p) + rng.normal(size=p), 0)
        X, y = features * 10 ** rng.uniform(-4, 4, (30, 1)), rng.normal(size=30)
        assert MinNormRegressor().fit(X, y).score(X, y) > 0


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
def test_a_radius_just_out_of_reach_is_not_reported_as_met():
    """Two equal rows differ by 1e-7 in their target, so no residual is below 7e-8."""
    X = gaussian(12, 20)[0]
    X[0] = X[1]
    y = X.sum(axis=1) + 1e-7 * np.eye(12)[0]
    assert not MinNormRegressor(radius=3.5e-8).fit(X, y).interpolates_


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_rows_that_only_seem_dependent_are_interpolated(seed):
    X, y = gaussian(6, 8, seed)
    X[:, :4] *= 1e-20
    X[0, 4:] = 0.0
    model = MinNormRegressor(fit_intercept=False).fit(X, y)
    assert model.interpolates_
    np.testing.assert_allclose(model.predict(X), y, atol=1e-10)
