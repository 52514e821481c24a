"""Labels fitted as numbers, against scikit-learn's RidgeClassifier and plain least squares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVR

from held_out import as_classes
from interpolants import assess
from interpolants.estimators import (
    InfeasibleWarning,
    KernelInterpolator,
    LeastSquaresClassifier,
    MaxMarginClassifier,
    MinNormRegressor,
)
from oracles import gaussian

(X, Y), NEW = gaussian(24, 60), gaussian(9, 60, seed=1)[0]


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("count", [2, 3])
def test_with_a_width_it_is_the_ridge_classifier(count, class_weight):
    y = np.append(as_classes(Y[:18], count), ["a"] * 6)
    ours = LeastSquaresClassifier(MinNormRegressor(width=3.0), class_weight=class_weight).fit(X, y)
    theirs = RidgeClassifier(9.0, class_weight=class_weight).fit(X, y)
    assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-9)
    assert_allclose(ours.coef_, np.atleast_2d(theirs.coef_), atol=1e-9)
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))


def test_by_default_it_interpolates_each_class():
    y = as_classes(Y, 3)
    model = LeastSquaresClassifier().fit(X, y)
    assert_allclose(model.decision_function(X), 2 * (y[:, None] == ["a", "b", "c"]) - 1, atol=1e-9)
    assert [fit.converged for fit in model.solutions_] == [True] * 3


def test_a_regressor_of_one_output_is_fitted_to_each_column():
    y = as_classes(Y, 3)
    scores = LeastSquaresClassifier(SVR()).fit(X, y).decision_function(NEW)
    assert_allclose(scores[:, 1], SVR().fit(X, np.where(y == "b", 1, -1)).predict(NEW))


def test_a_classifier_is_no_regressor():
    with pytest.raises(TypeError, match="must be a scikit-learn regressor"):
        LeastSquaresClassifier(LogisticRegression()).fit(X, as_classes(Y))


@pytest.mark.parametrize(
    ("regressor", "rows"),
    [(None, X), (KernelInterpolator(), X), (KernelInterpolator("precomputed"), rbf_kernel(X))],
)
def test_its_rows_are_left_out_in_closed_form(regressor, rows):
    model, y = LeastSquaresClassifier(regressor), as_classes(Y, 3)
    found = assess.leave_one_out(model, rows, y)
    expected = cross_val_predict(model, rows, y, cv=LeaveOneOut(), method="decision_function")
    assert found.n_refits == 0
    assert_allclose(found.scores, expected, atol=1e-8)


def test_the_warning_names_the_classes_that_cannot_be_separated():
    rows, y = [[0], [1], [2], [3], [4], [5]], ["low", "low", "middle", "middle", "high", "high"]
    with pytest.warns(InfeasibleWarning, match="The class 'middle' cannot be separated"):
        MaxMarginClassifier().fit(rows, y)


@pytest.mark.slow
def test_classes_may_be_fitted_by_workers():
    y = as_classes(Y, 3)
    together = MaxMarginClassifier(1.5, n_jobs=2).fit(X, y)
    assert_allclose(together.coef_, MaxMarginClassifier(1.5).fit(X, y).coef_, atol=1e-12)


@pytest.mark.parametrize("option", ["penalty_weights", "groups"])
def test_labelled_options_of_the_regressor_must_follow_the_columns(option):
    frame, y = pd.DataFrame(X).add_prefix("x"), as_classes(Y, 3)
    values = pd.Series(np.arange(60) // 2 + 1, frame.columns)
    LeastSquaresClassifier(MinNormRegressor(**{option: values})).fit(frame, y)
    with pytest.raises(ValueError, match=f"labels of {option} disagree"):
        LeastSquaresClassifier(MinNormRegressor(**{option: values[::-1]})).fit(frame, y)
