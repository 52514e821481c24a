"""A radius, positivity, free columns, many targets and paths, in any combination."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import interpolants as ip
from oracles import QS, conjugate, gaussian, norm

N, P = 9, 48
COMBINATIONS = list(itertools.product([1, 1.3, 2, 4, math.inf], *[[False, True]] * 3))


def data(free):
    """Heavy tails and an offset. Of the three free columns, the last is the sum of the others."""
    rng = np.random.default_rng(0)
    X, weights = rng.standard_t(4, (N, P)) + 0.3, rng.uniform(0.5, 2, P)
    if free:
        X[:, 2], weights[:3] = X[:, 0] + X[:, 1], 0
    return X, X[:, 5] + rng.standard_normal(N), weights


def plain_cvxpy(X, weights, q, positive, intercept, build):
    b, c = cp.Variable(P), cp.Variable()
    size = cp.norm(cp.multiply(weights, b), q)
    objective, constraints = build(X @ b + intercept * c, size)
    problem = cp.Problem(cp.Minimize(objective), constraints + [b[weights > 0] >= 0] * positive)
    return problem.solve("CLARABEL")


@pytest.mark.filterwarnings("ignore:pnorm with", "ignore:Solution may be inaccurate")
@pytest.mark.parametrize("problem", ["exact", "radius", "margin", "surrogate"])
@pytest.mark.parametrize(("q", "positive", "free", "intercept"), COMBINATIONS)
def test_against_plain_cvxpy(problem, q, positive, free, intercept):
    X, y, weights = data(free)
    labels = np.where(y > np.median(y), 1, -1)[::-1]
    function, arguments, build = {
        "exact": (ip.min_norm, {}, lambda fit, size: (size, [fit == y])),
        "radius": (
            ip.min_norm,
            {"radius": 0.7},
            lambda fit, size: (size, [cp.norm(fit - y) <= 0.7]),
        ),
        "margin": (ip.max_margin, {}, lambda fit, size: (size, [cp.multiply(labels, fit) >= 1])),
        "surrogate": (
            ip.solvers.surrogate,
            {"width": 2.0},
            lambda fit, size: (cp.norm(cp.hstack([size, cp.norm(fit - y) / 2]), q), []),
        ),
    }[problem]
    expected = plain_cvxpy(X, weights, q, positive, intercept, build)
    options = {"positive": positive, "fit_intercept": intercept, "penalty_weights": weights}
    target = labels if problem == "margin" else y
    fit = function(X, target, q, **arguments, **options, solver="native")
    assert fit.value == pytest.approx(expected, rel=1e-6)
    scores = X @ fit.coef + fit.intercept
    objective, constraints = build(cp.Constant(scores), cp.Constant(norm(weights * fit.coef, q)))
    assert objective.value == pytest.approx(fit.value, rel=1e-9)
    assert all(np.max(each.violation()) < 1e-8 for each in constraints)
    assert not positive or fit.coef[weights > 0].min() >= 0
    assert function(X, target, q, **arguments, **options, solver="cvxpy").value == pytest.approx(
        fit.value
    )
    X[:, 2] = X[:, 1] if free else X[:, 2]  # a proof is for exact floats, so exactly collinear
    proved = function(X, target, q, **arguments, **options, prove=True)
    assert proved.lower <= fit.upper and fit.lower <= proved.upper  # noqa: PT018


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("shape", [(12, 300), (30, 40), (200, 6)])
def test_a_planted_optimum_with_a_radius(shape, q, positive):
    (n, p), rng = shape, np.random.default_rng(1)
    X, dual = rng.standard_normal(shape), rng.standard_normal(n)
    z, few = rng.choice([-1, 1], p) * rng.uniform(0.1, 0.9, p), np.arange(p) < 3
    z[:4] = np.abs(z[:4])
    if q == 1:
        z[few], coef = 1, 1.0 * few
    elif q == math.inf:
        z[few], coef = 0, np.where(few, 0.5, np.sign(z))
    else:
        coef = np.sign(z) * np.abs(z) ** (conjugate(q) - 1)
    coef = np.maximum(coef, 0) if positive else coef
    X += np.outer(dual, z - dual @ X) / (dual @ dual)
    y = X @ coef + 0.5 * dual / np.linalg.norm(dual)
    fit = ip.min_norm(X, y, q, radius=0.5, positive=positive, solver="native")
    assert fit.lower * (1 - 1e-11) <= norm(coef, q) <= fit.upper * (1 + 1e-11)
    np.testing.assert_allclose(fit.coef, coef, atol=1e-4)
    assert y @ fit.dual - 0.5 * np.linalg.norm(fit.dual) == pytest.approx(fit.value, rel=1e-7)
    assert q > 1 or np.count_nonzero(fit.coef) == 3


@pytest.mark.parametrize("q", QS)
def test_the_ends_of_the_radius(q):
    X, y = gaussian(30, 5)
    assert not ip.min_norm(X, y, q, radius=np.linalg.norm(y)).coef.any()
    assert ip.min_norm(X, y, q, radius=1e300, fit_intercept=True).intercept == pytest.approx(
        y.mean()
    )
    for positive, least in (
        (False, np.linalg.lstsq(X, y)[1][0] ** 0.5),
        (True, optimize.nnls(X, y)[1]),
    ):
        with pytest.raises(
            ip.InfeasibleError, match=f"least residual is {least:.5f}"[:-1]
        ) as caught:
            ip.min_norm(X, y, q, radius=0.5 * least, positive=positive)
        witness = caught.value.witness
        assert caught.value.residual == pytest.approx(least)
        assert y @ witness / np.linalg.norm(witness) == pytest.approx(least)
        assert ip.min_norm(X, y, q, radius=1.0001 * least, positive=positive).converged


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("q", QS)
@pytest.mark.parametrize("shape", [(10, 12), (10, 200), (40, 4)])
def test_positivity_has_a_witness(shape, q, solver):
    X, _ = gaussian(*shape)
    X[0] = np.abs(X[0])
    y = -np.abs(X) @ np.ones(shape[1]) if shape[0] < shape[1] else -X.sum(axis=1)
    with pytest.raises(ip.InfeasibleError, match="No non-negative") as caught:
        ip.min_norm(X, y, q, positive=True, solver=solver)
    assert (caught.value.witness @ X).max() < 1e-10 < caught.value.witness @ y
    with pytest.raises(ip.InfeasibleError, match="No non-negative") as caught:
        ip.max_margin(X, np.sign(y), q, positive=True, solver=solver)
    assert (caught.value.witness * np.sign(y) @ X).max() < 1e-10
    assert caught.value.witness.min() >= 0


@pytest.mark.parametrize("q", QS)
def test_positivity_alone_recovers_a_sparse_mixture(q):
    """With positive columns the feasible set is one point, on the boundary of the cone."""
    X, coef = np.random.default_rng(0).random((30, 60)), np.r_[1.0, 2, 3, np.zeros(57)]
    np.testing.assert_allclose(ip.min_norm(X, X @ coef, q, positive=True).coef, coef, atol=1e-7)


@pytest.mark.parametrize("q", QS)
def test_free_columns_are_projected_out_however_many(q):
    X, y = gaussian(12, 60)
    X[:, :8] = np.hstack([X[:, :4] * 1e5, X[:, :4] + 273.15])
    away = np.linalg.svd(np.c_[X[:, :4], np.ones(12)])[0][:, 5:].T
    weights = np.r_[np.zeros(8), np.ones(52)]
    fit = ip.min_norm(sparse.csr_array(X), y, q, penalty_weights=weights, fit_intercept=True)
    assert fit.value == pytest.approx(ip.min_norm(away @ X[:, 8:], away @ y, q).value, rel=1e-7)
    np.testing.assert_allclose(X @ fit.coef + fit.intercept, y, atol=1e-7)
    for solve, target in ((ip.min_norm, y), (ip.max_margin, np.sign(y))):
        alone = solve(X, target, q, penalty_weights=1.0 * (np.arange(60) > 30))
        assert (alone.value, alone.converged) == (0, True)
        assert (target * (X @ alone.coef) >= target**2 - 1e-7).all()


@pytest.mark.parametrize("options", [{}, {"fit_intercept": True}, {"radius": 1.0}, {"q": 1}])
def test_many_targets(options):
    X, Y = gaussian(10, 80)[0], np.c_[gaussian(10, 3, 1)[0], np.zeros(10)]
    for fit, y in zip(ip.min_norm_many(X, Y, **options), Y.T, strict=True):
        alone = ip.min_norm(X, y, **options)
        np.testing.assert_allclose(
            [*fit.coef, fit.intercept], [*alone.coef, alone.intercept], atol=1e-12
        )
    with pytest.raises(ip.InfeasibleError, match="Column 1 of Y"):
        ip.min_norm_many(X[:, :2], np.c_[X[:, 0], Y[:, 0]])
    with pytest.raises(ValueError, match=r"Y must have shape \(10, targets\)"):
        ip.min_norm_many(X, Y[:, 0])


@pytest.mark.parametrize("q", [1, 1.5, 2])
def test_paths_keep_their_order(q):
    (X, y), steps = gaussian(20, 150), [1.0, 0, 100, 3, 2, 1.0]
    path = ip.radius_path(X, y, steps, q)
    cold = [ip.min_norm(X, y, q, radius=radius) for radius in steps]
    assert [fit.value for fit in path] == pytest.approx([fit.value for fit in cold], rel=1e-7)
    alphas = [2.5, 1e-3, 100, 2.0]
    values = [ip.sqrt_lasso(X, y, alpha).value for alpha in alphas]
    assert [fit.value for fit in ip.sqrt_lasso_path(X, y, alphas)] == pytest.approx(values)


def test_a_warm_start_saves_the_square_root_lasso_its_steps():
    X, y = gaussian(60, 600)
    cold = ip.sqrt_lasso(X, y, 2.3)
    assert ip.sqrt_lasso(X, y, 2.3, warm_start=cold).n_iter == 1 < cold.n_iter


def test_labelled_weights_must_match_the_columns():
    frame, weights = pd.DataFrame([[1, 2]], columns=["a", "b"]), pd.Series({"b": 1, "a": 9})
    with pytest.raises(ValueError, match="in place 0, 'b' against 'a'"):
        ip.min_norm(frame, [2], 1, penalty_weights=weights)
    for given in (weights[frame.columns], pd.Series([9, 1])):
        assert ip.min_norm(frame, [2], 1, penalty_weights=given).coef.tolist() == [0, 1]
