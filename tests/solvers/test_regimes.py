"""Which methods run in each regime. One that fails lets the next in, and so fails a test here."""

import numpy as np
import pytest

import awkward
import interpolants as ip
from interpolants_solvers.native import _choice
from oracles import gaussian


def labelled(n, p, flips=True):
    X, y = gaussian(n, p)
    return X, np.sign(y if flips else X[:, 0])


REGIMES = {
    "q = 2": (lambda: ip.min_norm(*gaussian(20, 200)), "gram"),
    "margin, q = 2": (lambda: ip.max_margin(*labelled(20, 200)), "gram"),
    "q = 1.5": (lambda: ip.min_norm(*gaussian(20, 200), 1.5), "quasi_newton"),
    "margin, q = 3": (lambda: ip.max_margin(*labelled(20, 200), 3), "quasi_newton"),
    "q = 1, wide": (lambda: ip.min_norm(*gaussian(20, 400), 1), "large_columns vertex"),
    "q = inf, wide": (lambda: ip.min_norm(*gaussian(20, 400), np.inf), "small_columns corner"),
    "q = 1": (lambda: ip.min_norm(*gaussian(20, 40), 1), "InteriorPoint vertex"),
    "q = 10": (lambda: ip.min_norm(*gaussian(20, 40), 10), "InteriorPoint"),
    "tall ridge": (lambda: ip.solvers.surrogate(*gaussian(60, 5), 2, 1.0), "ridge"),
    "square-root LASSO": (lambda: ip.sqrt_lasso(*gaussian(40, 400), 2.5), "signed_supports"),
    "tall hinge": (lambda: ip.squared_hinge(*labelled(300, 5), 1.0), "finite_newton ridge"),
    "tall margin": (
        lambda: ip.max_margin(*labelled(600, 4, flips=False), 1.5),
        "row_generation InteriorPoint",
    ),
    "ill-conditioned margin": (awkward.case(1479)[1], "InteriorPoint vertex active_set"),
}


@pytest.mark.parametrize("regime", REGIMES)
def test_only_the_expected_methods_run(regime, monkeypatch):
    ran = set()
    for name, method in vars(_choice).copy().items():
        if name.startswith("solve_") or name in ("InteriorPoint", "vertex", "corner"):

            def spy(*args, name=name, method=method):
                ran.add(name.removeprefix("solve_by_").removeprefix("solve_on_"))
                return method(*args)

            monkeypatch.setattr(_choice, name, spy)
    solve, expected = REGIMES[regime]
    assert solve().solver.startswith("native")
    assert ran == set(expected.split())
