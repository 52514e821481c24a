"""The bracket of least squares holds the optimum, as rational arithmetic finds it."""

import numpy as np
import pytest

from interpolants.estimators import MinNormRegressor
from interpolants_solvers._api import _posed
from oracles import gaussian, norm, rational, solve_exactly

pytestmark = pytest.mark.filterwarnings("ignore::interpolants.estimators.InfeasibleWarning")


def least_squares_exactly(X, y, null_space):
    """With an intercept. The first columns are a basis; `null_space` has a row for each other."""
    X, y = rational(X), rational(y)
    X -= X.sum(axis=0) / len(X)
    basis = X[:, : X.shape[1] - len(null_space)]
    equations = np.vstack([basis.T @ X, *map(rational, null_space)])
    return solve_exactly(equations, np.array([*basis.T @ y, *[0] * len(null_space)]))


def on_a_grid(values):
    """So that sums of a few columns are exact."""
    return np.rint(values * 2.0**16) / 2.0**16


def assert_bracketed(model, coef):
    assert model.solution_.lower <= norm(coef, 2) <= model.solution_.upper


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(6))
def test_a_large_residual_beside_nearly_dependent_columns(seed):
    """The error of least squares then grows with the square of the condition number."""
    X, noise = gaussian(30, 3, seed)
    X[:, 1] = X[:, 0] + 2.0**-16 * X[:, 1]
    span = np.linalg.qr(np.c_[X, np.ones(30)])[0]
    y = X @ [1, 2, 3] + noise - span @ (span.T @ noise)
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
    model = MinNormRegressor().fit(X, y)
    centred = (exact := rational(X))[1:] - exact[0]
    # The least-norm solution is centredᵀ z, for some z.
    system = np.block([[rational(np.eye(7)), -centred.T], [centred, rational(np.zeros((6, 6)))]])
    rhs = np.r_[rational(np.zeros(7)), rational(y[1:]) - rational(y[:1])]
    assert_bracketed(model, solve_exactly(system, rhs)[:7])
