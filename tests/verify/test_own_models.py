"""On the caller's model a verdict says no more than was checked."""

from dataclasses import replace

import numpy as np
import pytest

from interpolants import covariance, geometry, models, theory, verify
from interpolants.verify._population import Population

J = np.arange(1, 121.0)
STEEP = models.RegressionModel(np.exp(-0.3 * J), 1 / J, 0.5)
SPIKED = models.RegressionModel(covariance.spiked(10**6, [5e4] * 2), [0.005] * 2, 0.5)


def run(claim, model, n=30, head=(0, 1), q=2):
    return verify.run(claim, model=model, n=n, head=list(head), qs=[q], n_jobs=1)[claim]


def test_a_miss_outside_the_hypothesis_is_no_refutation():
    result = run("surrogate", STEEP, head=(0, 1, 2))
    assert result.checks[0].load > 8
    assert result.verdict == "outside the regime"
    assert run("interpolant-rate", STEEP).verdict == "outside the regime"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_head_that_every_width_recovers_is_no_evidence(seed):
    """Without noise every distance is rounding, and so is the ratio of two."""
    model = models.RegressionModel(covariance.isotropic(300), [1.0, -1.0], noise_std=0.0)
    report = verify.run("sqrt-lasso", model=model, n=40, head=[0, 1], qs=[1], seed=seed, n_jobs=1)
    assert report["sqrt-lasso"].verdict == "no evidence"


def test_a_sandwich_with_no_lower_side_is_no_evidence():
    assert run("sandwich", STEEP, head=(0, 1, 2)).verdict == "no evidence"  # M / m is about 300
    assert run("sandwich", SPIKED).verdict == "confirmed"


def test_draws_are_averaged_until_a_wrong_width_would_show(monkeypatch):
    narrow, measure = models.RegressionModel(covariance.isotropic(300), [1.0]), geometry.measure
    assert run("sandwich", narrow, n=20).verdict == "confirmed"  # one draw's interval is ±50%
    monkeypatch.setattr(
        geometry, "measure", lambda *a: replace(shape := measure(*a), width=shape.width / 1.3)
    )
    assert not run("sandwich", narrow, n=20).passed


def test_one_size_claims_no_rate():
    result = run("surrogate", SPIKED)
    assert result.verdict == "confirmed"
    assert "√(N/p)" in verify.CLAIMS["surrogate"].statement
    assert result.statement.startswith("At this one size")


@pytest.mark.parametrize("factor", [1.3, 1 / 1.3])
def test_a_width_that_is_near_but_wrong_is_not_confirmed(factor, monkeypatch):
    measure, effective = geometry.measure, geometry.effective_width
    monkeypatch.setattr(geometry, "effective_width", lambda *a, **k: factor * effective(*a, **k))
    monkeypatch.setattr(
        geometry, "measure", lambda *a: replace(shape := measure(*a), width=factor * shape.width)
    )
    assert not run("surrogate", SPIKED).passed


@pytest.mark.slow
@pytest.mark.parametrize(("model", "verdict"), [(STEEP, "outside the regime"), (SPIKED, "failed")])
def test_a_prediction_inflated_by_half_is_not_confirmed(model, verdict, monkeypatch):
    def wrong(*args, real=theory.predict_risk, **kwargs):
        found = real(*args, **kwargs)
        return replace(found, bias=1.5 * found.bias, variance=1.5 * found.variance)

    monkeypatch.setattr(theory, "predict_risk", wrong)
    assert run("risk", model).verdict in {verdict, "no evidence" if model is STEEP else verdict}


@pytest.mark.slow
def test_zero_over_zero_is_no_evidence():
    assert (
        run("filter-risk", models.RegressionModel(covariance.isotropic(200), [0.0])).verdict
        == "no evidence"
    )


@pytest.mark.slow
def test_a_prediction_that_declined_is_no_evidence(monkeypatch):
    apart = models.GaussianMixtureModel(covariance.isotropic(100), [6.0])
    assert run("margin-risk", apart, 40, (0,), 1).verdict in {"no evidence", "outside the regime"}
    declined = theory.MarginPrediction(*[np.nan] * 4, True, "Unsolved.")
    monkeypatch.setattr(theory, "predict_risk", lambda *_, **__: declined)
    assert (
        run("margin-risk", models.LogisticModel(np.ones(30), np.ones(30)), 10).verdict
        == "no evidence"
    )


def test_a_correction_is_printed_only_where_it_was_measured():
    assert run("energy", SPIKED).verdict == "confirmed"
    assert not run("rate", STEEP).correction


@pytest.mark.slow
@pytest.mark.parametrize("claim", ["risk", "interpolant-rate"])
def test_noise_whose_rare_draws_carry_the_mean_refutes_nothing(claim):
    """With no signal the risk is exactly proportional to σ², under any law of the noise."""
    model = models.RegressionModel(covariance.isotropic(60), [0.0], noise="student_t", df=2.001)
    assert run(claim, model, n=12).verdict == "no evidence"


def test_a_design_with_few_moments_is_outside_the_bounds():
    model = models.RegressionModel(covariance.isotropic(200), [0.0], design="student_t", df=2.001)
    assert run("interpolant-rate", model).verdict == "outside the regime"


@pytest.mark.slow
def test_a_bound_of_a_few_monte_carlo_points_is_no_evidence():
    apart = models.GaussianMixtureModel(covariance.isotropic(100), [6.0], design="student_t")
    assert run("tail-effect", apart, 20, (0,)).verdict == "no evidence"


@pytest.mark.slow
def test_a_width_that_does_better_is_reported(monkeypatch):
    model = models.RegressionModel(covariance.spiked(60, [9.0] * 2), [0.3] * 2)

    def too_wide(model, n, q, real=theory.least_risk, **options):
        width = 1.5 * real(model, n, q, **options).width
        return theory.predict_risk(model, n, q, width=width, **options)

    monkeypatch.setattr(theory, "least_risk", too_wide)
    assert "off the best saves" in run("path-risk", model).figure


def test_the_gaussian_width_needs_a_dual_exponent_below_the_degrees_of_freedom():
    model = models.RegressionModel(covariance.isotropic(10**9), [1.0], design="student_t", df=2.5)
    population = Population(model, 5, np.arange(1))
    assert "q' below the design's degrees of freedom" in population.outside(1.5)
    assert "q' below" not in population.outside(2)
