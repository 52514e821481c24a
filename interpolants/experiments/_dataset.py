"""Real data, as a source of random splits."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interpolants_solvers.internal import Array, Matrix, MatrixLike, Precision, check

from .._random import RandomLike, as_generator


class Dataset:
    """X and y, from which each repetition trains on n random rows and tests on the rest.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
    y : array-like of shape (N,)
        For classification, any two labels.
    task : {"regression", "classification"}
    label_noise : float
        Added to the training rows alone: the standard deviation of Gaussian noise, or for
        classification the probability of a flip.
    """

    _precision = Precision()

    def __init__(
        self,
        X: MatrixLike,
        y: ArrayLike,
        task: Literal["regression", "classification"] = "regression",
        *,
        label_noise: float = 0.0,
    ) -> None:
        check.require_choice(task, "task", ("regression", "classification"))
        self._precision = Precision.of(X, y)
        self.X, self.task = check.as_matrix(X), task
        self.label_noise = check.as_positive(label_noise, "label_noise", or_zero=True)
        if task == "classification":
            labels = np.asarray(y)
            check.require_all(~pd.isna(labels), labels, "y", "have no missing label")
            classes = np.unique(labels)
            if classes.size != 2:
                raise ValueError(f"y must hold two classes; it holds {classes.size}.")
            if self.label_noise > 0.5:
                raise ValueError(f"label_noise is a chance of at most 0.5; got {label_noise}.")
            y = np.where(labels == classes[1], 1.0, -1.0)
        self.y = check.as_vector(y, "y", self.X.shape[0], "row of X")

    def split(self, n: int, rng: RandomLike = None) -> tuple[Matrix, Array, Matrix, Array]:
        """X_train and y_train, of n rows, and X_test and y_test."""
        self._require_test_rows(n)
        generator = as_generator(rng)
        train, test = np.split(generator.permutation(self.y.size), [n])
        if self.task == "regression":
            y = self.y[train] + self.label_noise * generator.standard_normal(n)
        else:
            y = np.where(generator.random(n) < self.label_noise, -self.y[train], self.y[train])
        return self.X[train], y, self.X[test], self.y[test]

    def _require_test_rows(self, n: int) -> None:
        if check.as_count(n, "n") >= self.y.size:
            raise ValueError(f"n = {n} leaves no test rows: the data set has {self.y.size}.")

    def __repr__(self) -> str:
        return f"Dataset(shape={self.X.shape}, task={self.task!r}, label_noise={self.label_noise})"
