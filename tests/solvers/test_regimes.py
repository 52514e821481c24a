"""Which methods run in each regime. One that fails lets the next in, and so fails a test here."""

from functools import cache

import numpy as np
import pytest

import awkward
import interpolants as ip
from interpolants_solvers import _dispatch
from oracles import gaussian


def labelled(n, p, flips=True):
    X, y = gaussian(n, p)
    return X, np.sign(y if flips else X[:, 0])


REGIMES = {
    "q = 2": (lambda: ip.min_norm(*gaussian(20, 200)), "gram"),
    "margin, q = 2": (lambda: ip.max_margin(*labelled(20, 200)), "gram"),
    "q = 1.5": (lambda: ip.min_norm(*gaussian(20, 200), 1.5), "quasi_newton"),
    "margin, q = 3": (lambda: ip.max_margin(*labelled(20, 200), 3), "quasi_newton"),
    "q = 1, wide": (lambda: ip.min_norm(*gaussian(20, 400), 1), "large_columns"),
    "q = inf, wide": (lambda: ip.min_norm(*gaussian(20, 400), np.inf), "small_columns"),
    "q = 1": (lambda: ip.min_norm(*gaussian(20, 40), 1), "interior_point"),
    "q = 10": (lambda: ip.min_norm(*gaussian(20, 40), 10), "interior_point"),
    "tall ridge": (lambda: ip.solvers.surrogate(*gaussian(60, 5), 2, 1.0), "rotated ridge"),
    "square-root LASSO": (lambda: ip.sqrt_lasso(*gaussian(40, 400), 2.5), "signed_supports"),
    "tall hinge": (lambda: ip.squared_hinge(*labelled(300, 5), 1.0), "finite_newton rotated ridge"),
    "tall margin": (
        lambda: ip.max_margin(*labelled(600, 4, flips=False), 1.5),
        "row_generation interior_point",
    ),
    "ill-conditioned margin": (awkward.case(1479)[1], "interior_point active_set whitened"),
}


@pytest.mark.parametrize("regime", REGIMES)
def test_only_the_expected_methods_run(regime, monkeypatch):
    ran = set()

    @cache
    def spy_on(points):
        return lambda *args: ran.add(points.__name__) or points(*args)

    spies = [method._replace(points=spy_on(method.points)) for method in _dispatch.METHODS]
    monkeypatch.setattr(_dispatch, "METHODS", spies)
    solve, expected = REGIMES[regime]
    assert solve().solver.startswith("native")
    assert ran == set(expected.split())
