"""Every claim holds, and every claim fails when it is given a wrong ingredient."""

from dataclasses import replace
from functools import partialmethod

import numpy as np
import pytest

from interpolants import (
    cli,
    experiments,
    fsd,
    geometry,
    learning,
    models,
    plots,
    solvers,
    spectral,
    theory,
    verify,
)
from interpolants.verify._claim import Trial
from interpolants_solvers.internal import conjugate


def case(name, *rest):
    is_trend = verify.CLAIMS[name].kind == "trend"
    return pytest.param(name, *rest, id=name, marks=[pytest.mark.slow] * is_trend)


@pytest.mark.slow
@pytest.mark.parametrize("name", verify.CLAIMS)
def test_the_claim_holds_and_draws(name, tmp_path):
    report = verify.run(name)
    assert report.passed, report.failures
    # Only the talk's own statements can be corrected, and these three fail inside its hypotheses.
    assert bool(report[name].correction) == (name in {"energy", "rate", "spiked-saturation"})
    shown = "".join([str(report), *report[name].notes, *(c.setting for c in report[name].checks)])
    shown.translate(cli._PLAIN).encode("cp1252")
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


def too_narrow(X, y, q, width, surrogate=solvers.surrogate, **options):
    return surrogate(X, y, q, 0.8 * width, **options)


def without_blur(*args, curve=fsd._blurred_hinge.absorption_curve):
    absorption = curve(*args)
    return lambda rows: (absorption(args[-1])[0], 0.0)


def mean_field_start(self, m, d, rng):
    return learning.TwoStageNetwork._start(self, m, d, rng)


def unnormalised_noise(self, law, shape, rng, draw=models.RegressionModel._draw):
    return draw(self, law, shape, rng) * (2 if law != "gaussian" and len(shape) == 1 else 1)


def slightly_off(self, b, gradient=fsd.RERM.loss_subgradient):
    """So little that only a short step shows it."""
    return (1 + 1e-5) * gradient(self, b)


def with_the_whole_trace(self, width=None, surrogate=fsd.KernelRERM.surrogate):
    """Tr Σ for Tr S. Our kernel has the trace 1, of which its head has about two thirds."""
    return surrogate(self, (width or self.width) / self.width)


def with_more_features(*args, features, predict=theory.predict_risk):
    return predict(*args, features=round(1.2 * features))


def without_search(X, q, rng=None, sandwich=geometry.sandwich, **_):
    """m = M, from one fixed direction."""
    direction = np.full(len(X), len(X) ** -0.5)
    value = np.linalg.norm(direction @ X, conjugate(q))
    found = sandwich(X, q, rng, starts=0)
    return replace(found, attained=(value, value), directions=np.array([direction] * 2))


def counting_columns(model, n, q, head, conditions=fsd.sufficient_conditions):
    """N / p for N / d*."""
    return replace(conditions(model, n=n, q=q, head=head), tail_variance=n / model.cov.dim)


def gaussian_all_the_same(self, law, shape, rng, draw=models.RegressionModel._draw):
    """Only in the taller draws, which look for the boundary at q' = df."""
    return draw(self, "gaussian" if shape[0] > 12 else law, shape, rng)


def wrong_radius(factor):
    def change(shape):
        bounds = tuple(factor * end for end in shape.radius_bounds)
        return replace(shape, radius=factor * shape.radius, radius_bounds=bounds)

    return spoil(geometry, "measure", change)


RATE_TERMS = ("head_variance", "head_bias", "tail_variance", "tail_bias", "upper")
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
    ("sandwich", wrong_radius(2)),
    ("sandwich", wrong_radius(0.5)),
    ("sandwich", (geometry, "sandwich", without_search)),
    ("sandwich", spoil(geometry._sandwich, "_outer_bounds", lambda ends: (ends[0], ends[1] / 2))),
    ("operator-sandwich", (fsd.MarginOperator, "__call__", ignore_signs)),
    ("operator-sandwich", spoil(fsd.InterpolationOperator, "__call__", scaled("value", 1.01))),
    ("distortion", WRONG_WIDTH),
    ("designs", WRONG_WIDTH),
    ("designs", (models.RegressionModel, "_draw", gaussian_all_the_same)),
    ("surrogate-objective", (fsd.RERM, "surrogate", far_too_wide)),
    ("sqrt-lasso", spoil(geometry, "effective_width", lambda width: 2 * width)),
    ("sqrt-lasso", spoil(geometry, "effective_width", lambda width: width / 2)),
    ("group-sqrt-lasso", spoil(geometry._measure, "group_width", lambda width: 1.25 * width)),
    ("group-sqrt-lasso", spoil(geometry._measure, "group_width", lambda width: 0.75 * width)),
    (
        "group-sqrt-lasso",
        (solvers, "min_norm", lambda X, y, q, f=solvers.min_norm, **_: f(X, y, q)),
    ),
    ("surrogate", WRONG_WIDTH),
    ("margin-duality", spoil(fsd.MarginOperator, "solve_dual", scaled("dual", -1))),
    ("margin-rerm", spoil(fsd.MarginRERM, "solve", scaled("coef", 1.01))),
    (
        "squared-hinge",
        (solvers, "squared_hinge", lambda X, y, C, f=solvers.squared_hinge: f(X, y, 2 * C)),
    ),
    ("sqrt-lasso-limit", (solvers, "surrogate", too_narrow)),
    ("hinge", (solvers, "surrogate", too_narrow)),
    ("blurred-hinge", (fsd._blurred_hinge, "absorption_curve", without_blur)),
    ("sandwich-limit", WRONG_WIDTH),
    ("energy-limit", spoil(experiments, "simulate", scaled("excess_risk", 2))),
    ("multiplier", spoil(fsd, "predict_multiplier", scaled("mean", 1.3))),
    ("head-bound", spoil(fsd, "head_error_bound", lambda bound: bound / 2)),
    ("energy", spoil(geometry, "measure", scaled("radius", 0.9))),
    (
        "benign",
        spoil(experiments, "simulate", lambda d: replace(d, excess_risk=d.excess_risk + 0.3)),
    ),
    ("benign", spoil(fsd, "sufficient_conditions", lambda c: replace(c, head_bias=1.0))),
    ("benign", (fsd, "sufficient_conditions", counting_columns)),
    ("rerm-theorem", spoil(fsd, "multiplier_process", lambda pull: pull / 10)),
    ("rerm-theorem", spoil(fsd, "triple_bar_norm", lambda norm: norm / 10)),
    ("rerm-theorem", spoil(fsd, "bregman_constant", lambda constant: 1.5 * constant)),
    ("head-rate", spoil(fsd, "sufficient_conditions", scaled("head_bias", 0))),
    ("head-rate", spoil(fsd, "sufficient_conditions", scaled("head_variance", 0))),
    ("norm-bound", spoil(geometry, "measure", scaled("width", 0.8))),
    *[("interpolant-rate", spoil(fsd, "interpolant_rate", scaled(name, 4))) for name in RATE_TERMS],
    ("tail-effect", spoil(fsd, "tail_effect_bound", lambda bound: models.Risk(0.45 * bound))),
    ("growth", (fsd.RERM, "loss_subgradient", slightly_off)),
    ("sobolev", spoil(spectral.SampleSpectrum, "expected_risk", lambda risks: risks + 1e-7)),
    (
        "spiked-saturation",
        spoil(spectral.SampleSpectrum, "expected_risk", lambda risks: 1.1 * risks),
    ),
    ("growth", spoil(fsd, "bregman_constant", lambda constant: 1.1 * constant)),
    ("risk", spoil(theory, "predict_risk", scaled("variance", 0.8))),
    ("universality", (models.RegressionModel, "_draw", unnormalised_noise)),
    ("path-risk", spoil(theory, "predict_risk", scaled("variance", 0.6))),
    ("path-risk", spoil(theory, "least_risk", scaled("bias", 1.2))),
    ("margin-risk", spoil(theory, "predict_risk", scaled("risk", 0.88))),
    ("margin-risk", spoil(theory, "predict_risk", scaled("margin", 1.2))),
    ("separability", spoil(theory, "separability_threshold", lambda h: h + 0.15)),
    ("filter-risk", spoil(spectral, "predict_risk", scaled("bias", 0.8))),
    ("filters", spoil(spectral.GradientDescent, "_schedule", lambda s: (s[0], s[1] - 1))),
    ("rate", spoil(spectral, "rate", scaled("head_variance", 3))),
    ("rate-order", (spectral.GradientDescent, "psi", spectral.Ridge.psi)),
    ("sobolev", SLOW_FLOW),
    ("spiked-saturation", SLOW_FLOW),
    ("pcr-in-sample", (spectral.PCR, "psi", lambda self, x, t: 1.0 * (x < 10 * self.b / t))),
    ("pcr", (spectral.PCR, "phi", lambda self, x, t: spectral.GradientFlow().phi(x, t) / 2)),
    ("kernel-rerm", spoil(fsd.KernelRERM, "solve", scaled("coef", 1 + 1e-7))),
    ("kernel-ridge", (fsd.KernelRERM, "surrogate", with_the_whole_trace)),
    ("kernel-risk", (models._harmonics, "multiplicity", lambda d, degree: d**degree)),
    ("kernel-risk", spoil(theory, "predict_risk", scaled("variance", 0.7))),
    ("feature-risk", (theory, "predict_risk", with_more_features)),
    ("feature-learning", (learning.NTKGradientFlow, "_start", mean_field_start)),
]


class Caught(Exception):
    """A check has failed, so the rest of the claim need not run."""


@pytest.mark.parametrize(("name", "fault"), [case(*each) for each in FAULTS])
def test_a_wrong_ingredient_is_caught(name, fault, monkeypatch):
    def stop_at_a_failure(trial, *args, record):
        record(trial, *args)
        if not trial.checks[-1].passed:
            raise Caught

    for method in ("at_most", "at_least"):
        monkeypatch.setattr(
            Trial, method, partialmethod(stop_at_a_failure, record=getattr(Trial, method))
        )
    monkeypatch.setattr(*fault)
    with pytest.raises(Caught):
        verify.run(name)


def test_every_claim_has_a_fault():
    assert {name for name, _ in FAULTS} == set(verify.CLAIMS)
