"""Every claim holds, and every claim fails when it is given a wrong ingredient."""

from dataclasses import replace

import numpy as np
import pytest

from interpolants import fsd, geometry, learning, models, plots, solvers, spectral, theory, verify
from oracles import gaussian


@pytest.mark.parametrize("name", verify.CLAIMS)
def test_the_claim_holds_and_draws(name, tmp_path):
    report = verify.run(name)
    assert report.passed, report.failures
    plots.claim_figure(report[name]).savefig(tmp_path / "figure.png", dpi=30)


def spoil(owner, name, change):
    """A fault: `change` is applied to whatever owner.name returns."""
    original = getattr(owner, name)
    return owner, name, lambda *args, **kwargs: change(original(*args, **kwargs))


def scaled(field, factor):
    return lambda result: replace(result, **{field: factor * getattr(result, field)})


def doubled_width(shape):
    return replace(shape, width=2 * shape.width, width_bounds=(2 * shape.width,) * 2)


def ignore_signs(self, mu, **_):
    """‖μ‖ for ‖μ₊‖: every row must be met, whatever its sign."""
    return fsd.InterpolationOperator.__call__(self, np.abs(mu))


def far_too_wide(self, width):
    return solvers.surrogate(self._X_head, self._y, self.q, 1e3 * width)


def mean_field_start(self, m, d, rng):
    return learning.TwoStageNetwork._start(self, m, d, rng)


def unnormalised_noise(self, law, shape, rng, draw=models.RegressionModel._draw):
    return draw(self, law, shape, rng) * (2 if law != "gaussian" and len(shape) == 1 else 1)


WRONG_WIDTH = spoil(geometry, "measure", doubled_width)
SLOW_FLOW = spectral.GradientFlow, "psi", spectral.Ridge.psi
FAULTS = [
    ("duality", spoil(fsd.InterpolationOperator, "solve_dual", scaled("dual", -1))),
    ("duality", spoil(fsd.InterpolationOperator, "__call__", scaled("coef", 1.0001))),
    (
        "back-ends",
        (
            solvers,
            "min_norm",
            lambda X, y, q, solver, f=solvers.min_norm: f(X, y, q + 0.001 * (solver == "cvxpy")),
        ),
    ),
    ("rerm", spoil(fsd.RERM, "solve", scaled("coef", 1.01))),
    ("subgradient", spoil(fsd.RERM, "loss_subgradient", lambda g: 1.01 * g)),
    ("sandwich", WRONG_WIDTH),
    ("sandwich", spoil(geometry._sandwich, "_outer_bounds", lambda ends: (ends[0], ends[1] / 2))),
    ("operator-sandwich", (fsd.MarginOperator, "__call__", ignore_signs)),
    ("operator-sandwich", spoil(fsd.InterpolationOperator, "__call__", scaled("value", 1.01))),
    ("distortion", WRONG_WIDTH),
    ("designs", WRONG_WIDTH),
    ("surrogate-objective", (fsd.RERM, "surrogate", far_too_wide)),
    ("sqrt-lasso", spoil(geometry, "effective_width", lambda width: 2 * width)),
    ("sqrt-lasso", spoil(geometry, "effective_width", lambda width: width / 2)),
    ("surrogate", WRONG_WIDTH),
    ("margin-duality", spoil(fsd.MarginOperator, "solve_dual", scaled("dual", -1))),
    ("margin-rerm", spoil(fsd.MarginRERM, "solve", scaled("coef", 1.01))),
    (
        "squared-hinge",
        (solvers, "squared_hinge", lambda X, y, C, f=solvers.squared_hinge: f(X, y, 2 * C)),
    ),
    ("energy", spoil(geometry, "measure", scaled("radius", 0.9))),
    ("growth", spoil(fsd, "bregman_constant", lambda constant: 1.1 * constant)),
    ("risk", spoil(theory, "predict_risk", scaled("variance", 0.8))),
    ("universality", (models.RegressionModel, "_draw", unnormalised_noise)),
    ("filters", spoil(spectral.GradientDescent, "_schedule", lambda s: (s[0], s[1] - 1))),
    ("rate", spoil(spectral, "rate", scaled("head_variance", 3))),
    ("rate-order", (spectral.GradientDescent, "psi", spectral.Ridge.psi)),
    ("sobolev", SLOW_FLOW),
    ("spiked-saturation", SLOW_FLOW),
    ("pcr-in-sample", (spectral.PCR, "psi", lambda self, x, t: 1.0 * (x < 10 * self.b / t))),
    ("pcr", (spectral.PCR, "phi", lambda self, x, t: spectral.GradientFlow().phi(x, t) / 2)),
    ("feature-learning", (learning.NTKGradientFlow, "_start", mean_field_start)),
]


@pytest.mark.parametrize(("name", "fault"), FAULTS, ids=[name for name, _ in FAULTS])
def test_a_wrong_ingredient_is_caught(name, fault, monkeypatch):
    monkeypatch.setattr(*fault)
    assert verify.run(name).failures


def test_every_claim_has_a_fault():
    assert {name for name, _ in FAULTS} == set(verify.CLAIMS)


def test_own_data():
    X, y = gaussian(10, 60)
    X[:, :2] *= 3
    regression = verify.run(X=X, y=y, head=[1, 0], qs=[1, 1.3])
    classification = verify.run(X=X, y=np.sign(y), head=[1, 0], qs=[1.3])
    assert regression.passed
    assert classification.passed
    assert [check.setting[:5] for check in regression["duality"].checks] == ["q=1: ", "q=1.3"]
    extra = {r.name for r in classification.results} - {r.name for r in regression.results}
    assert extra == {"margin-duality", "margin-rerm"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"claims": "nonsense"}, "claim must be one of"),
        ({"claims": []}, "nothing would be checked"),
        ({"X": np.eye(3)}, "all three"),
        ({"qs": [1]}, "your own data"),
        ({"claims": "sandwich", "X": np.eye(3), "y": [1, 2, 3], "head": [0]}, "draws its own"),
        ({"claims": "margin-rerm", "X": np.eye(3), "y": [1, 2, 3], "head": [0]}, "needs labels"),
    ],
)
def test_misuse(arguments, message):
    with pytest.raises(ValueError, match=message):
        verify.run(**arguments)
