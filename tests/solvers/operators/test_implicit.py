"""Operators as people write them: each answer is that of the matrix, or a refusal with a cause."""

import warnings
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.linear_model import Ridge

import interpolants as ip
from benchmarks.operators import sampled_transform
from interpolants import estimators, solvers
from interpolants_solvers._operators import _adapter, _operator, as_operator
from oracles import QS, gaussian
from wrapped import IN_DOUBLE, IN_SINGLE, DuckTyped, in_single_precision, reusing_its_output

pytestmark = pytest.mark.filterwarnings("ignore::interpolants.estimators.InfeasibleWarning")


def fitted(estimator):
    def solve(X, y, q, **options):
        model = estimator(q).set_params(**options)
        return model.fit(X, np.sign(y) if hasattr(model, "class_weight") else y).solution_

    return solve


def on_labels(function):
    return lambda X, y, *arguments, **options: function(X, np.sign(y), *arguments, **options)


TWO_SIDED = {
    "min_norm": ip.min_norm,
    "radius": lambda X, y, q, **o: ip.min_norm(
        X, y, q, radius=0.9 * np.std(y) * len(y) ** 0.5, **o
    ),
    "min_norm_dual": ip.min_norm_dual,
    "min_norm_path": lambda X, y, q, **o: ip.min_norm_path(X, y, [2, q], **o)[1],
    "min_norm_many": lambda X, y, q, **o: ip.min_norm_many(X, np.c_[2 * y, y], q, **o)[1],
    "radius_path": lambda X, y, q, **o: ip.radius_path(X, y, [1.0, 0.1], q, **o)[1],
    "sqrt_lasso": lambda X, y, q, **o: ip.sqrt_lasso(X, y, 1.0, **o),
    "sqrt_lasso_path": lambda X, y, q, **o: ip.sqrt_lasso_path(X, y, [1.0, 0.05], **o)[1],
    "surrogate": lambda X, y, q, **o: solvers.surrogate(X, y, q, 1.5, **o),
}
REAL_ONLY = {
    "max_margin": on_labels(ip.max_margin),
    "max_margin_dual": on_labels(ip.max_margin_dual),
    "max_margin_path": on_labels(lambda X, y, q, **o: ip.max_margin_path(X, y, [2, q], **o)[1]),
    "squared_hinge": on_labels(lambda X, y, q, **o: ip.squared_hinge(X, y, 0.5, **o)),
    "MinNormRegressor": fitted(estimators.MinNormRegressor),
    "MaxMarginClassifier": fitted(estimators.MaxMarginClassifier),
    "SqrtLasso": fitted(lambda q: estimators.SqrtLasso()),
    "SquaredHingeSVC": fitted(lambda q: estimators.SquaredHingeSVC()),
}
PROBLEMS, WRAPPERS = TWO_SIDED | REAL_ONLY, IN_DOUBLE | IN_SINGLE


def drawn(seed, is_complex):
    """Wide or tall, with entries that single precision holds exactly."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(6, 14), rng.integers(20, 40)
    n, p = (p, n) if rng.random() < 0.25 else (n, p)
    X, y = rng.standard_normal((n, p)).astype(np.float32).astype(float), rng.standard_normal(n)
    if is_complex:
        X = X + 1j * rng.standard_normal((n, p)).astype(np.float32)
        y = y + 1j * rng.standard_normal(n)
    y[:2] = 1, -1
    options = {"fit_intercept": bool(rng.integers(2))}
    if rng.random() < 0.3:
        options["penalty_weights"] = np.r_[0, np.inf, rng.uniform(0.5, 2, p - 2)]
    return X, y, QS[rng.integers(len(QS))], options


def check_against_the_matrix(problem, wrapper, is_complex, seed):
    X, y, q, options = drawn([seed, zlib.crc32(f"{problem} {wrapper}".encode())], is_complex)
    solve, operator = PROBLEMS[problem], WRAPPERS[wrapper](X)
    tol = 1e-8 if wrapper in IN_DOUBLE else 1e-3
    try:
        expected = solve(X, y, q, **options)
    except ip.InfeasibleError:
        with pytest.raises(ip.InfeasibleError):
            solve(operator, y, q, **options, tol=tol)
        return
    fit = solve(operator, y, q, **options, tol=tol)
    assert fit.converged
    assert fit.lower <= expected.upper
    assert expected.lower <= fit.upper
    if q == 2 and "lasso" not in problem.lower():
        assert_allclose(fit.coef, expected.coef, atol=1e-6 if wrapper in IN_DOUBLE else 1e-3)


CASES = [(name, False) for name in PROBLEMS] + [(name, True) for name in TWO_SIDED]


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("problem", "is_complex"), CASES)
@pytest.mark.slow
def test_an_operator_gives_the_answer_of_its_matrix(problem, is_complex, wrapper):
    check_against_the_matrix(problem, wrapper, is_complex, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("problem", "is_complex"), CASES)
def test_on_more_draws(problem, is_complex, wrapper):
    for seed in 1, 2, 3:
        check_against_the_matrix(problem, wrapper, is_complex, seed)


@pytest.mark.parametrize("problem", REAL_ONLY)
def test_a_complex_operator_is_refused_where_data_must_be_real(problem):
    X, y, q, _ = drawn(0, is_complex=True)
    with pytest.raises(ValueError, match="complex"):
        REAL_ONLY[problem](reusing_its_output(X), y.real, q)


def partial_cosine(n, p, dtype=float):
    """Some rows of an orthonormal transform, written for flat vectors, and a sparse signal."""
    rng, signal = np.random.default_rng(0), np.zeros(p)
    rows = np.sort(rng.choice(p, n, replace=False))
    signal[[3, 30, 50]] = 1.0, -2.0, 3.0
    X = LinearOperator(
        (n, p),
        lambda coef: fft.dct(coef.astype(dtype), norm="ortho")[rows],
        lambda dual: fft.idct(np.bincount(rows, dual, p).astype(dtype), norm="ortho"),
        dtype=dtype,
    )
    return X, fft.dct(signal, norm="ortho")[rows], signal


def test_a_transform_for_flat_vectors_recovers_a_signal():
    X, y, signal = partial_cosine(24, 64)
    assert_allclose(ip.min_norm(X, y, 1).coef, signal, atol=1e-10)
    assert ip.sqrt_lasso(X, y, 0.05).value == pytest.approx(0.05 * 6)  # it interpolates


def test_a_row_whose_terms_are_all_zero_is_met_to_the_rounding_of_the_transform():
    """The coarsest wavelets have no part in some frequencies."""
    X, signal = sampled_transform(48, np.random.default_rng(0), False), 1.0 * (np.arange(48**2) < 8)
    y = X @ signal
    assert np.abs(y).min() < 1e-16
    assert_allclose(ip.min_norm(X, y, 1).coef, signal, atol=1e-12)


@pytest.mark.parametrize("shape", [(24, 64), (3000, 8192)])
def test_single_precision_has_a_true_bracket_and_status(shape):
    """The rows are orthonormal, which gives each optimum."""
    X, y, _ = partial_cosine(*shape, np.float32)
    length = np.linalg.norm(y)
    for q, radius, optimum in (1, 0, 6), (2, 0, length), (2, length / 4, 0.75 * length):
        with pytest.warns(ip.ConvergenceWarning, match="single precision"):
            fit = ip.min_norm(X, y, q, radius=radius)
        assert fit.status == "rounding_limited"
        assert fit.lower <= optimum <= fit.upper
        assert ip.min_norm(X, y, q, radius=radius, tol=1e-4).converged


def test_a_float32_matrix_behind_an_operator_multiplies_in_double_precision():
    X, y = gaussian(10, 30)
    fit = ip.min_norm(aslinearoperator(X.astype(np.float32)), y)
    assert fit.converged
    assert_allclose(fit.coef, np.linalg.pinv(X.astype(np.float32).astype(float)) @ y, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_a_target_may_lie_outside_the_range_of_float32(scale):
    X, y, _ = partial_cosine(3000, 8192, np.float32)
    fit = ip.min_norm(X, scale * y, tol=1e-4)
    assert fit.value / scale == pytest.approx(np.linalg.norm(y), rel=1e-5)


def test_single_precision_cannot_be_proved():
    X, y = gaussian(10, 30)
    with pytest.raises(ValueError, match="needs exact entries"):
        ip.min_norm(in_single_precision(X), y, prove=True)


def test_an_operator_that_scales_its_input_in_place():
    mask, y = 1.0 * (np.arange(20) % 2 == 0), np.random.default_rng(0).standard_normal(20) + 1

    def masked(vector):
        vector *= mask
        return vector

    X = LinearOperator((20, 20), masked, masked, dtype=float)
    model = estimators.MinNormRegressor(width=2.0).fit(X, y)
    assert_allclose(model.coef_, Ridge(4.0).fit(np.diag(mask), y).coef_, atol=1e-10)


def test_a_right_block_product_is_used():
    (X, y), widths = gaussian(10, 30), []

    def block(matrix):
        return lambda vectors: widths.append(vectors.shape[1]) or matrix @ vectors

    operator = LinearOperator(X.shape, X.dot, X.T.dot, block(X), float, block(X.T))
    assert_allclose(ip.min_norm(operator, y).coef, np.linalg.pinv(X) @ y, atol=1e-12)
    assert max(widths) >= 10


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda X, b: X @ b + 1, "not linear"),
        (lambda X, b: (X @ b).astype(np.float16), "less than single precision"),
        (lambda X, b: X @ b * np.nan, "must be finite"),
        (lambda X, b: X @ b * 1j, "Declare dtype=complex"),
        (lambda X, b: X @ b * 1.001, "not the transpose"),
    ],
)
def test_a_faulty_operator_is_refused_by_its_fault(forward, message):
    X, y = gaussian(10, 30)
    with pytest.raises(ValueError, match=message):
        ip.min_norm(LinearOperator(X.shape, lambda b: forward(X, b), X.T.dot, dtype=float), y)


def test_a_square_operator_cannot_pass_for_its_own_transpose():
    X, y = gaussian(10, 10)
    with pytest.raises(ValueError, match="not the transpose"):
        ip.min_norm(LinearOperator(X.shape, X.dot, X.dot, dtype=float), y)


@pytest.mark.parametrize("dtype", [complex, np.complex128, None])
def test_a_complex_operator_needs_no_dtype_of_numpy(dtype):
    X, y, _, _ = drawn(0, is_complex=True)
    (operator := DuckTyped(X)).dtype = dtype
    assert_allclose(ip.min_norm(operator, y).coef, np.linalg.pinv(X) @ y, atol=1e-12)


@pytest.mark.parametrize("factor", [0.5, 2.0])
@pytest.mark.parametrize("problem", ["min_norm", "radius", "sqrt_lasso", "max_margin"])
def test_the_last_check_sees_through_a_broken_adapter(problem, factor, monkeypatch):
    """The solve is of another matrix. A margin that is too wide shows only in the lower bound."""
    single = _adapter.Multiplier._single
    monkeypatch.setattr(_adapter.Multiplier, "_single", lambda *given: factor * single(*given))
    X, y = gaussian(10, 30)
    with pytest.warns(ip.ConvergenceWarning):
        fit = PROBLEMS[problem](reusing_its_output(X), y, 1.5)
    assert fit.lower <= PROBLEMS[problem](X, y, 1.5).upper


def test_a_broken_adapter_gives_no_false_witness(monkeypatch):
    (X, y), single = gaussian(10, 30), _adapter.Multiplier._single

    def without_the_first_row(self, vector):
        kept = np.arange(10) > 0
        return single(self, vector * kept) if self._adjoint else single(self, vector) * kept

    monkeypatch.setattr(_adapter.Multiplier, "_single", without_the_first_row)
    with warnings.catch_warnings(action="ignore"):
        assert not ip.min_norm(reusing_its_output(X), y).converged


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_fit_to_rows_that_repeat(wrapper, monkeypatch):
    monkeypatch.setattr(_operator, "_BLOCK_ENTRIES", 16)  # or single precision would be tabulated
    (X, y), rows = gaussian(8, 30), np.array([0, 0, 1, 2, 2, 2, 5, 7])
    part = as_operator(WRAPPERS[wrapper](X)).take_rows(rows)
    model = estimators.MinNormRegressor(width=2.0, tol=1e-4).fit(part, y[rows])
    assert_allclose(model.coef_, Ridge(4.0).fit(X[rows], y[rows]).coef_, atol=1e-5)
