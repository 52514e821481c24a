"""Inputs of the kinds that break other tools, with optimal values from exact arithmetic."""

import importlib.util
import json
import math
from pathlib import Path

import numpy as np
import pytest

import interpolants as ip
from oracles import conjugate, exact_residual, norm

pytestmark = pytest.mark.filterwarnings("ignore::interpolants.ConvergenceWarning")

CASES = json.loads((Path(__file__).parents[1] / "data/hard_cases.json").read_text())["cases"]
MAY_BE_ROUNDING_LIMITED = {
    "col_scales_few_big",
    "cond_1e10",
    "cond_1e10_generic_y",
    "vandermonde",
    "gram_squares_cond",
}
RESCALED_BASE = {
    *("base", "x_tiny", "x_huge", "y_tiny", "y_huge"),
    *("row_scales", "row_scales_x_only", "col_scales", "m_base", "m_x_tiny", "m_x_huge"),
}
ENTRIES = [
    pytest.param(case, answer, id=f"{case['name']}-{answer.get('q', '')}")
    for case in CASES
    for answer in case["answers"]
]
BACK_ENDS = ["clarabel", "scs", "highs"] + ["ecos"] * bool(importlib.util.find_spec("ecos"))


def solve(case, answer, solver, suffix=""):
    parameter = {key: float(value) for key, value in answer.items() if key != "value"}
    function = getattr(ip, case["problem"] + suffix)
    return function(case["X"], case["y"], **parameter, **case.get("options", {}), solver=solver)


def assert_witness(case, witness):
    X, y = np.array(case["X"]), np.array(case["y"])
    if case["problem"] == "max_margin":
        assert witness.min() >= 0
        X, y = y[:, None] * X, np.ones(len(y))
    assert np.abs(witness @ X).max() <= 1e-13 * (np.abs(witness) @ np.abs(X)).max()
    assert y @ witness > 1e-9 * (np.abs(y) @ np.abs(witness))


@pytest.mark.parametrize(("case", "answer"), ENTRIES)
def test_native(case, answer):
    optimum = answer["value"]
    if optimum is None:
        with pytest.raises(ip.InfeasibleError) as caught:
            solve(case, answer, "native")
        assert_witness(case, caught.value.witness)
        return
    fit = solve(case, answer, "native")
    assert fit.value == pytest.approx(optimum, rel=1e-8, abs=0)
    assert fit.lower <= optimum <= fit.upper
    if not fit.converged:
        assert case["name"] in MAY_BE_ROUNDING_LIMITED
        assert fit.status == "rounding_limited"
        assert fit.gap < 1e-2

    X, y = np.array(case["X"]), np.array(case["y"])
    weights = np.array(case.get("options", {}).get("penalty_weights", 1.0))
    if case["problem"] == "min_norm":
        q = float(answer["q"])
        assert exact_residual(X, y, fit) <= 1e-8
        assert norm(weights * fit.coef, q) == pytest.approx(fit.value, rel=1e-13, abs=0)
        if q == 1:
            assert np.count_nonzero(fit.coef) <= min(X.shape)
        if optimum and case["name"] not in MAY_BE_ROUNDING_LIMITED:
            assert norm(fit.dual @ X / weights, conjugate(q)) == pytest.approx(1, rel=1e-9)
            assert y @ fit.dual == pytest.approx(optimum, rel=1e-8, abs=0)
    elif case["problem"] == "max_margin":
        assert (y * (X @ fit.coef)).min() >= 1 - 1e-8


@pytest.mark.parametrize(("case", "answer"), ENTRIES)
@pytest.mark.slow
def test_a_named_back_end_is_never_wrong_and_converged(case, answer):
    is_norm_problem = "q" in answer
    for solver in BACK_ENDS:
        if solver == "highs" and float(answer.get("q", 2)) not in (1, math.inf):
            with pytest.raises(ValueError, match="linear programmes only"):
                solve(case, answer, solver)
            continue
        for suffix in ("", "_dual") if is_norm_problem else ("",):
            if answer["value"] is None:
                with pytest.raises(ip.InfeasibleError):
                    solve(case, answer, solver, suffix)
                continue
            fit = solve(case, answer, solver, suffix)
            assert fit.solver == (solver if answer["value"] else "trivial")
            assert fit.lower <= answer["value"] <= fit.upper
            assert fit.converged or case["name"] not in RESCALED_BASE, (solver, suffix, fit)
            if fit.converged:
                assert fit.value == pytest.approx(answer["value"], rel=1e-8, abs=0)
