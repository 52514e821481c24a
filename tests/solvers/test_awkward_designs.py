"""Fresh instances of each kind of difficulty, checked by arithmetic done here."""

import math

import numpy as np
import pytest
from scipy import linalg, optimize, sparse

import interpolants as ip
from oracles import QS, WIDE_QS, conjugate, exact_residual, norm


def ill_conditioned(X, rng):
    U, s, V = np.linalg.svd(X, full_matrices=False)
    return U * np.logspace(0, -5, s.size) @ V


DESIGNS = {
    "ties": lambda X, rng: np.sign(X),
    "binary": lambda X, rng: 1.0 * (X > 1.2),
    "sparse": lambda X, rng: sparse.csr_array(X * (rng.random(X.shape) < 0.15)),
    "column scales": lambda X, rng: X * 10 ** rng.uniform(-3, 3, X.shape[1]),
    "few big columns": lambda X, rng: X * np.where(np.arange(X.shape[1]) < 3, 1e4, 1),
    "row scales": lambda X, rng: X * 10 ** rng.uniform(-3, 3, (len(X), 1)),
    "equal columns": lambda X, rng: X[:, rng.integers(X.shape[1] // 2, size=X.shape[1])],
    "equal rows": lambda X, rng: X[rng.integers(len(X), size=len(X))],
    "low rank": lambda X, rng: X[:, :4] @ rng.standard_normal((4, X.shape[1])),
    "ill-conditioned": ill_conditioned,
    "offset": lambda X, rng: X + 1e3,
    "smooth": lambda X, rng: X.cumsum(axis=1),
    "heavy tails": lambda X, rng: rng.standard_cauchy(X.shape),
}


def instances(design):
    rng = np.random.default_rng(list(design.encode()))
    for i, shape in enumerate([(10, 30), (20, 20), (25, 400), (150, 6)] * 5):
        given = DESIGNS[design](rng.standard_normal(shape), rng)
        X = given.toarray() if sparse.issparse(given) else given
        coef = rng.standard_normal(shape[1])
        if i % 3 == 0:  # exact recovery: a degenerate optimum
            coef[3:] = 0
        yield given, X, X @ coef, WIDE_QS[rng.integers(len(WIDE_QS))], bool(rng.integers(2))


@pytest.mark.parametrize("design", DESIGNS)
def test_interpolation(design):
    for given, X, y, q, intercept in instances(design):
        fit = ip.min_norm(given, y, q, fit_intercept=intercept, solver="native")
        assert np.abs(X @ fit.coef + fit.intercept - y).max() <= 1e-8 * np.abs(y).max()
        bound = y @ fit.dual / norm(fit.dual @ X, conjugate(q))
        assert bound == pytest.approx(norm(fit.coef, q), rel=1e-7)
        if q == 1:
            assert np.count_nonzero(fit.coef) <= np.linalg.matrix_rank(X)


@pytest.mark.parametrize("design", DESIGNS)
def test_margins(design):
    for given, X, scores, q, intercept in instances(design):
        y, margins = np.where(scores > 0, 1, -1), 1.0 * (scores != 0)
        fit = ip.max_margin(given, y, q, margins, fit_intercept=intercept, solver="native")
        size = np.abs(X) @ np.abs(fit.coef) + 1
        assert (y * (X @ fit.coef + fit.intercept) >= margins - 1e-8 * size).all()
        assert fit.dual.min() >= 0
        if fit.value:
            bound = margins @ fit.dual / norm((y * fit.dual) @ X, conjugate(q))
            assert bound == pytest.approx(norm(fit.coef, q), rel=1e-7)


@pytest.mark.parametrize("design", DESIGNS)
def test_sqrt_lasso(design):
    rng = np.random.default_rng(0)
    for given, X, y, _, intercept in instances(design):
        y = y + 0.3 * y.std() * rng.standard_normal(len(y))
        alpha = 10 ** rng.uniform(-3, 0) * np.abs(y @ X).max() / np.linalg.norm(y)
        fit = ip.sqrt_lasso(given, y, alpha, fit_intercept=intercept, solver="native")
        value = np.linalg.norm(y - X @ fit.coef - fit.intercept) + alpha * np.abs(fit.coef).sum()
        bound = y @ fit.dual / max(np.linalg.norm(fit.dual), np.abs(fit.dual @ X).max() / alpha)
        assert [value, bound] == pytest.approx([fit.value] * 2, rel=1e-7)


@pytest.mark.parametrize("design", DESIGNS)
def test_squared_hinge(design):
    rng = np.random.default_rng(0)
    for given, X, scores, _, intercept in instances(design):
        y = np.where(scores > np.median(scores), 1, -1) * rng.choice([1, -1], len(X), p=[0.9, 0.1])
        C = 10 ** rng.uniform(-2, 3) / np.mean(X**2)
        fit = ip.squared_hinge(given, y, C, fit_intercept=intercept, solver="native")
        hinge, a = np.maximum(1 - y * (X @ fit.coef + fit.intercept), 0), fit.dual
        value = fit.coef @ fit.coef / 2 + C * hinge @ hinge
        bound = a.sum() - np.sum(((y * a) @ X) ** 2) / 2 - a @ a / (4 * C)
        assert [value, bound] == pytest.approx([fit.value] * 2, rel=1e-7)


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("q", QS)
def test_an_exact_row_operation_of_condition_1e10_keeps_the_optimum(q, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-99, 99, (12, 40)) * 1.0, rng.integers(-99, 99, 12) * 1.0
    mixing = linalg.hadamard(4) * 2.0 ** np.array([0, -11, -22, -33])
    mixing = linalg.block_diag(mixing, np.eye(8))
    optimum, fit = (
        ip.min_norm(X, y, q).value,
        ip.min_norm(mixing @ X, mixing @ y, q, solver="native"),
    )
    assert fit.value == pytest.approx(optimum, rel=1e-8)
    assert fit.lower * (1 - 1e-10) <= optimum <= fit.upper * (1 + 1e-10)
    assert fit.status in ("converged", "rounding_limited")
    assert fit.gap < 1e-4


@pytest.mark.parametrize("q", WIDE_QS)
def test_rows_with_target_zero_are_met_exactly(q):
    X, y = [[1, 0, 0, 0], [0.3, 1, 1, 0], [0.7, 0, 2, 1]], [0, 1, 1]
    assert exact_residual(X, y, ip.min_norm(X, y, q, solver="native")) <= 1e-8


@pytest.mark.parametrize("q", QS)
def test_a_thin_margin_in_rotated_coordinates(q):
    X, y = np.array([[1 + 2**-20, 1 - 2**-20], [1 - 2**-20, 1 + 2**-20], [3, 1]]), [1, -1, 1]
    fit = ip.max_margin(X, y, q, solver="native")
    np.testing.assert_allclose(fit.coef, [2**19, -(2**19)], rtol=1e-8)


@pytest.mark.parametrize("q", QS)
def test_a_tiny_margin_among_large_negative_ones(q):
    X = np.random.default_rng(0).standard_normal((10, 40))
    fit = ip.max_margin(X, np.ones(10), q, [1e-16, *[-1] * 9], solver="native")
    assert fit.value == pytest.approx(1e-16 / norm(X[0], conjugate(q)), rel=1e-8, abs=0)


@pytest.mark.parametrize("seed", range(20))
def test_separability_agrees_with_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((24, 11)), rng.choice([-1, 1], 24)  # separable about half the time
    rows = y[:, None] * np.column_stack([X, np.ones(24)])
    separable = optimize.linprog(np.zeros(12), -rows, -np.ones(24), bounds=(None, None)).success
    X = X * 10 ** rng.uniform(-2, 2, 11)
    if separable:
        assert ip.max_margin(X, y, math.pi, fit_intercept=True, solver="native").converged
        return
    with pytest.raises(ip.InfeasibleError, match="not separable") as caught:
        ip.max_margin(X, y, math.pi, fit_intercept=True)
    witness = caught.value.witness
    assert witness.min() >= 0
    assert witness.max() == 1
    np.testing.assert_allclose(witness @ rows, 0, atol=1e-12)


def test_a_zero_row_can_be_a_support_vector():
    for fit in (
        ip.max_margin([[0], [1]], [-1, 1], fit_intercept=True),
        ip.squared_hinge([[0], [1]], [-1, 1], 1, fit_intercept=True),
    ):
        np.testing.assert_array_equal(fit.support_vectors, [0, 1])


def test_an_offset_does_not_hide_a_clash():
    X, y = [[1], [-1], [0], [0]], np.array([1, -1, 0.01, -0.01])
    with pytest.raises(ip.InfeasibleError):
        ip.min_norm(X, 1.7e9 + y, fit_intercept=True)
    assert ip.min_norm(X, 1.7e9 + np.ravel(X) / 3, fit_intercept=True).value == pytest.approx(1 / 3)


@pytest.mark.parametrize("power", range(28, 50, 3))
@pytest.mark.parametrize("q", [1, 2])
def test_the_bracket_holds_for_nearly_equal_rows(q, power):
    fit = ip.max_margin([[1], [-1], [1 - 2.0**-power]], [1, -1, 1], q, fit_intercept=True)
    assert fit.lower <= 2 / (2 - 2.0**-power) <= fit.upper


def test_weights_have_no_say_in_feasibility():
    X = sparse.csr_array([[0, 0.125], [-0.75, -0.5], [0, -0.375], [0.125, 0]])
    with pytest.raises(ip.InfeasibleError):
        ip.min_norm(X, [-1.625, 0.375, -0.5, 1.5], fit_intercept=True, penalty_weights=[1e8, 1e-9])


@pytest.mark.parametrize("q", QS)
def test_margins_with_an_intercept_and_rows_of_very_different_sizes(q):
    X, y = np.array([[-1e5, -1e5], [2, 1], [-3e-5, 2e-5]]), [1, -1, -1]
    fit = ip.max_margin(X, y, q, fit_intercept=True, solver="native")
    assert fit.value == pytest.approx(2 / norm(X[0] - X[2], conjugate(q)), rel=1e-8)


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
def test_the_bracket_covers_the_rounding_of_a_huge_intercept():
    X, y = np.array([[1.0], [-1.0], [0.5]]), 1e8 + np.array([0.75, -0.25, 0.5])
    fit = ip.sqrt_lasso(X + 0.1, y, 1e-3, fit_intercept=True)
    objective = np.linalg.norm((y - fit.intercept) - (X + 0.1) @ fit.coef) + 1e-3 * abs(fit.coef[0])
    assert fit.lower <= objective <= fit.upper


@pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")
@pytest.mark.parametrize("q", QS)
def test_a_few_columns_1e12_times_the_rest_are_as_good_as_free(q):
    rng = np.random.default_rng(0)
    for _ in range(25):
        X, y = rng.standard_normal((8, 20)), rng.standard_normal(8)
        away = linalg.null_space(X[:, :3].T).T
        optimum = ip.min_norm(away @ X[:, 3:] * 1e-6, away @ y, q).value
        X *= np.where(np.arange(20) < 3, 1e6, 1e-6)
        fit = ip.min_norm(X, y, q, solver="native")
        assert fit.value == pytest.approx(optimum, rel=1e-8)
        assert exact_residual(X, y, fit) <= 1e-8
        assert fit.status in ("converged", "rounding_limited")
        assert fit.gap < 1e-2
        assert q > 1 or np.count_nonzero(fit.coef) <= 8
