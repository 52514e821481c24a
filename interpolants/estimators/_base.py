"""What the scikit-learn wrappers share."""

import copy
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from interpolants_solvers.internal import Array, Matrix, MatrixLike, Precision

OnInfeasible = Literal["warn", "raise"]


class InfeasibleWarning(UserWarning):
    """The data cannot be fitted exactly, so the least-norm minimiser of the loss is returned."""


class SingularKernelWarning(UserWarning):
    """The kernel matrix is numerically singular, so the least-norm answer is returned."""


class Model(BaseEstimator):  # type: ignore[misc]
    """Validation around `_fit` and `_scores`. Linear unless `_scores` is replaced."""

    _accepts_sparse = True
    coef_: Array
    intercept_: Any

    def _scores(self, X: Matrix) -> Array:
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _refit(self, X: MatrixLike, y: ArrayLike) -> Self:
        """Fit a copy, so that a failure, or a warning raised as an error, changes nothing."""
        trial = copy.copy(self)
        trial._validate_and_fit(X, y, Precision.of(X, y))
        self.__dict__ = trial.__dict__
        return self

    def _validate_and_fit(self, X: MatrixLike, y: ArrayLike, precision: Precision) -> None:
        raise NotImplementedError

    def _validated_scores(self, X: MatrixLike) -> Array:
        check_is_fitted(self)
        return self._scores(self._validate(X, reset=False))

    def _validate(self, *data: Any, **options: Any) -> Any:
        formats = ["csr", "csc"] if self._accepts_sparse else False
        return validate_data(self, *data, accept_sparse=formats, dtype=np.float64, **options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags


class Regressor(RegressorMixin, Model):  # type: ignore[misc]
    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        """Fit to X of shape (N, p) and y of shape (N,)."""
        return self._refit(X, y)

    def _validate_and_fit(self, X: MatrixLike, y: ArrayLike, precision: Precision) -> None:
        matrix, target = self._validate(X, y, y_numeric=True)
        self._fit(matrix, target.astype(np.float64), precision)

    def predict(self, X: MatrixLike) -> Array:
        """The fitted function at each row of X."""
        return self._validated_scores(X)

    def _fit(self, X: Matrix, y: Array, precision: Precision) -> None:
        raise NotImplementedError


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        """Fit to X of shape (N, p) and any labels; beyond two classes, each against the rest."""
        return self._refit(X, y)

    def _validate_and_fit(self, X: MatrixLike, y: ArrayLike, precision: Precision) -> None:
        matrix, labels = self._validate(X, y)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if classes.size < 2:
            raise ValueError(f"y holds one class, {classes[0]!r}; a classifier needs two or more.")
        positives = np.arange(1 if classes.size == 2 else 0, classes.size)
        self._fit(matrix, np.where(codes == positives[:, None], 1.0, -1.0), precision)
        self.classes_ = classes

    def decision_function(self, X: MatrixLike) -> Array:
        """Scores of shape (N,), positive for `classes_[1]`; beyond two classes, (N, classes)."""
        scores = self._validated_scores(X)
        return scores[:, 0] if self.classes_.size == 2 else scores

    def predict(self, X: MatrixLike) -> Any:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def _fit(self, X: Matrix, signs: Array, precision: Precision) -> None:
        """`signs` has one row of -1 and +1 for each binary problem."""
        raise NotImplementedError
