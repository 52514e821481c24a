"""Agreement with other libraries, on well-scaled data."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import Lasso, Ridge
from sklearn.svm import SVC, LinearSVC

import interpolants as ip
from oracles import WIDE_QS, gaussian


def test_basis_pursuit_against_linprog():
    X, y = gaussian(30, 400)
    programme = linprog(np.ones(800), A_eq=np.hstack([X, -X]), b_eq=y)
    fit = ip.min_norm(X, y, 1)
    np.testing.assert_allclose(fit.coef, programme.x[:400] - programme.x[400:], atol=1e-10)
    np.testing.assert_allclose(fit.dual, programme.eqlin.marginals, atol=1e-7)
    assert np.count_nonzero(fit.coef) == 30


@pytest.mark.parametrize("shape", [(40, 200), (40, 30), (600, 5)])
def test_hard_margin_against_libsvm(shape):
    X, _ = gaussian(*shape)
    y = np.sign(X[:, 0] - 0.3)
    X[:, 0] += 0.2 * y
    svc = SVC(C=np.inf, kernel="linear", tol=1e-9).fit(X, y)
    fit = ip.max_margin(X, y, fit_intercept=True)
    np.testing.assert_allclose(fit.coef, svc.coef_[0], atol=1e-5 * fit.value)
    assert fit.intercept == pytest.approx(svc.intercept_[0], abs=1e-5 * fit.value)
    np.testing.assert_array_equal(fit.support_vectors, np.sort(svc.support_))


@pytest.mark.parametrize("shape", [(40, 200), (50, 3), (2000, 10)])
def test_squared_hinge_against_liblinear(shape):
    X, y = gaussian(*shape)
    tail_trace = 10.0
    options = {"fit_intercept": False, "tol": 1e-10, "max_iter": 10**5, "random_state": 0}
    svc = LinearSVC(C=1 / (2 * tail_trace), **options).fit(X, np.sign(y))
    fit = ip.squared_hinge(X, np.sign(y), 1 / (2 * tail_trace))
    np.testing.assert_allclose(fit.coef, svc.coef_[0], atol=1e-6)
    np.testing.assert_allclose(fit.coef, (np.sign(y) * fit.dual) @ X, atol=1e-9)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("shape", "alpha"), [((40, 400), 2.5), ((40, 60), 1.2), ((500, 20), 1.5)])
def test_sqrt_lasso_against_lasso(shape, alpha, intercept):
    X, y = gaussian(*shape)
    fit = ip.sqrt_lasso(X, y, alpha, fit_intercept=intercept)
    mapped = alpha * np.linalg.norm(y - X @ fit.coef - fit.intercept) / len(y)
    lasso = Lasso(mapped, fit_intercept=intercept, tol=1e-13, max_iter=10**5).fit(X, y)
    assert 0 < np.count_nonzero(lasso.coef_) < min(shape)
    np.testing.assert_allclose(fit.coef, lasso.coef_, atol=1e-7)
    np.testing.assert_array_equal(fit.coef != 0, lasso.coef_ != 0)


def test_sqrt_lasso_runs_from_zero_to_the_interpolant():
    X, y = gaussian(20, 200)
    largest = np.abs(y @ X).max() / np.linalg.norm(y)
    assert not ip.sqrt_lasso(X, y, 1.0001 * largest).coef.any()
    assert np.count_nonzero(ip.sqrt_lasso(X, y, 0.9999 * largest).coef) == 1
    interpolant = ip.min_norm(X, y, 1)
    for share in (0.99, 1e-4):
        fit = ip.sqrt_lasso(X, y, share / np.linalg.norm(interpolant.dual))
        np.testing.assert_allclose(fit.coef, interpolant.coef, atol=1e-12)


@pytest.mark.parametrize("shape", [(20, 100), (100, 20)])
def test_the_surrogate_at_q_2_is_ridge(shape):
    X, y = gaussian(*shape)
    fit, ridge = ip.solvers.surrogate(X, y, 2, 3.0, fit_intercept=True), Ridge(9.0).fit(X, y)
    np.testing.assert_allclose(fit.coef, ridge.coef_, atol=1e-12)
    assert fit.intercept == pytest.approx(ridge.intercept_)


@pytest.mark.parametrize("hinge", [False, True])
@pytest.mark.parametrize("q", WIDE_QS)
def test_the_surrogate_of_one_row_in_closed_form(q, hinge):
    # The residual acts as one more column, of size `width`, so Hölder's inequality is tight.
    fit = ip.solvers.surrogate([[0.5, -1.0]], [1.0], q, 0.75, hinge=hinge, solver="native")
    dual_q = np.inf if q == 1 else 1 + 1 / (q - 1)
    assert fit.value == pytest.approx(1 / np.linalg.norm([0.5, 1.0, 0.75], dual_q), rel=1e-8)


@pytest.mark.parametrize("hinge", [False, True])
@pytest.mark.parametrize("q", [1, 1.5, 3, np.inf])
def test_the_surrogate_against_clarabel(q, hinge):
    X, y = gaussian(30, 5)
    arguments = (3 * X, np.sign(y) if hinge else y, q, 2.0)
    native = ip.solvers.surrogate(*arguments, hinge=hinge, solver="native")
    conic = ip.solvers.surrogate(*arguments, hinge=hinge, solver="clarabel")
    assert native.value == pytest.approx(conic.value, rel=1e-8)
    np.testing.assert_allclose(native.coef, conic.coef, atol=1e-4 * native.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: ip.max_margin(X, [1, 0]), r"labels -1 and \+1; y\[1\] is 0"),
        (lambda X: ip.max_margin(X, [1, -1], margins=[1, 1, 1]), "margins must have shape"),
        (lambda X: ip.squared_hinge(X, [1, -1], C=0), "C must be positive"),
        (lambda X: ip.sqrt_lasso(X, [1, 2], alpha=-1), "alpha must be positive"),
        (lambda X: ip.solvers.surrogate(X, [1, 2], 2, np.inf), "width must be positive and finite"),
    ],
)
def test_bad_parameters(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(2))
