"""The caller's own columns."""

from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from interpolants import experiments
from sweeps import assert_identical, sweep

GRID = {"n": 8, "p": [20, 30], "q": [1, 2]}
METRICS = {"length": lambda coef: np.abs(coef).sum(), "chance": lambda rng: rng.random()}


def test_metrics_can_repeat_the_built_in_columns():
    metrics = {
        "own risk": lambda model, coef, intercept: model.excess_risk(coef, intercept),
        "own error": lambda predict, X, y: np.mean((predict(X) - y) ** 2),
        "sizes": lambda n, p, method, scale=2: scale * n * p * (method == "interpolant"),
    }
    methods = {"scaled": make_pipeline(StandardScaler(), Ridge()), "near": KNeighborsRegressor(2)}
    table = sweep(GRID, 2, methods=methods, metrics=metrics, fit_intercept=True)
    assert list(table)[-3:] == list(metrics)
    is_linear = table["method"] != "near"
    np.testing.assert_allclose(table["own risk"], table["excess_risk"].where(is_linear))
    np.testing.assert_allclose(table["own error"], table["train_error"], atol=1e-12)
    assert (table["sizes"] == 16 * table["p"] * (table["method"] == "interpolant")).all()


def test_an_argument_with_a_default_keeps_it():
    def error(coef, X, y, intercept=0.0):
        return np.mean((X @ coef + intercept - y) ** 2)

    rows, target = np.eye(20), np.arange(20.0)
    metrics = {f"l{q}": lambda coef, q=q: np.linalg.norm(coef, q) for q in (1, 2)} | {
        "bound": partial(error, X=rows, y=target),
        "enclosed": lambda coef, intercept: error(coef, rows, target, intercept),
    }
    table = sweep({"n": 8, "p": 20, "q": 2}, metrics=metrics, fit_intercept=True)
    assert (table["bound"] == table["enclosed"]).all()
    np.testing.assert_allclose(table["l2"], table["value"])
    assert (table["l1"] > table["l2"]).all()


def test_metrics_on_a_dataset():
    X = np.random.default_rng(0).standard_normal((20, 30))
    metrics = {
        "held out": lambda coef, intercept, X_test, y_test: np.mean(
            (X_test @ coef + intercept - y_test) ** 2
        )
    }
    data = experiments.Dataset(X, X[:, 0])
    table = sweep({"n": 10, "q": 2}, 2, data, methods={"ridge": Ridge()}, metrics=metrics)
    np.testing.assert_allclose(table["held out"], table["test_error"])


@pytest.mark.slow
def test_a_metric_changes_no_other_column_and_travels_to_workers():
    def vandal(X, y, coef):
        X[:], y[:], coef[:] = 0, 0, 0
        return 0

    table = sweep(GRID, metrics={"vandal": vandal, **METRICS})
    assert_identical(table.drop(columns=["vandal", *METRICS]), sweep(GRID))
    assert_identical(table.drop(columns="vandal"), sweep(GRID, metrics=METRICS, n_jobs=2))


def test_metrics_are_stored_added_and_resumed(tmp_path):
    out, whole, calls = tmp_path / "rows", sweep(GRID, metrics=METRICS), []
    sweep(GRID, 2, out=out)
    for name in METRICS:
        found = sweep(GRID, out=out, metrics={name: METRICS[name]})
        assert_identical(found, whole.drop(columns=METRICS.keys() - {name}))
    assert_identical(experiments.load(out)[list(whole)], whole)
    stored = out.read_bytes()
    counted = {"length": lambda coef: calls.append(1) or np.abs(coef).sum()}
    assert_identical(sweep(GRID, out=out, metrics=METRICS | counted), whole)
    assert 0 < len(calls) <= 4 < len(whole)  # only to see that it is the same function
    assert out.read_bytes() == stored


@pytest.mark.parametrize("p", [20, 30, 40], ids=["with it", "stored without it", "new"])
def test_a_changed_metric_is_refused_at_any_point(p, tmp_path):
    out = tmp_path / "rows"
    sweep({**GRID, "p": 30}, out=out)
    sweep({**GRID, "p": 20}, out=out, metrics=METRICS)
    stored = out.read_bytes()
    with pytest.raises(ValueError, match=r"differs in metrics.*length was"):
        sweep({**GRID, "p": p}, out=out, metrics={"length": lambda coef: coef @ coef})
    assert out.read_bytes() == stored


def test_a_metric_that_raises_is_named_and_costs_no_stored_row(tmp_path):
    table = sweep(GRID, out=(out := tmp_path / "rows"))
    with pytest.raises(ZeroDivisionError) as raised:
        sweep(GRID, out=out, metrics={"broken": lambda: 1 / 0})
    assert "metric 'broken'" in raised.value.__notes__[0]
    assert_identical(experiments.load(out), table)


def test_a_failed_fit_has_no_metrics():
    with pytest.warns(UserWarning, match="failed"):
        table = sweep({"n": 8, "p": 3}, 1, on_infeasible="fail", metrics=METRICS)
    assert table[list(METRICS)].isna().all(axis=None)


@pytest.mark.parametrize(
    ("metrics", "grid", "message"),
    [
        ([len], GRID, "dict from names to functions"),
        ({"risk": lambda: 1}, GRID, "name of another column"),
        ({"p": lambda: 1}, GRID, "name of another column"),
        ({"a": lambda beta: 1}, GRID, "asks for 'beta'.*coef, intercept"),
        ({"a": lambda X_test: 1}, GRID, "asks for 'X_test'"),
        ({"a": lambda coef: coef}, GRID, "one real number"),
        (METRICS, {"n": 8, "p": 10**12}, "lazy draw"),
    ],
)
def test_bad_metrics(metrics, grid, message):
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        sweep(grid, metrics=metrics)
