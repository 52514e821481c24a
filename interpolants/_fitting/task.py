"""Whether a target holds numbers or labels; and so its coding, its error and its noise."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from interpolants_solvers.internal import Array, Indices, arrays, check

TaskName: TypeAlias = Literal["regression", "classification"]

# Whole numbers with up to this many values may be classes, however few rows there are.
_FEW_VALUES = 10
# With up to this many they may be if the values repeat. With more, only codes with no gaps are.
_SOME_VALUES = 20
# Two errors this close, relatively, are those of one fit, found in two ways.
SAME_ERROR = 1e-7


@dataclass(frozen=True, eq=False)
class Task:
    """Classification into the sorted `classes`, or regression if there are none."""

    classes: Any = None

    @classmethod
    def of(cls, y: Any, name: TaskName | None = None) -> Task:
        """As `name` says. Without one, text, categories and two values are labels."""
        if name is not None:
            check.require_choice(name, "task", ("regression", "classification"))
        if name == "regression" or (name is None and not _holds_labels(y)):
            return cls()
        classes = np.unique(as_labels(y, "y"))
        if classes.size < 2:
            raise ValueError(
                f"y holds one class, {classes.tolist()[0]!r}; it must hold two or more."
            )
        if classes.size > 2 and classes.dtype.kind == "f" and (classes % 1).any():
            raise ValueError("y holds continuous values, not classes. Use task='regression'.")
        return cls(classes)

    @property
    def name(self) -> TaskName:
        return "classification" if self.has_labels else "regression"

    @property
    def has_labels(self) -> bool:
        return self.classes is not None

    def codes(self, y: Any, name: str = "y") -> Indices:
        """The place of each label among the classes."""
        labels = as_labels(y, name)
        codes = pd.Index(self.classes).get_indexer(pd.Index(labels.ravel())).reshape(labels.shape)
        check.require_all(codes >= 0, labels, name, "hold only the classes of y")
        return np.asarray(codes, dtype=np.intp)

    def targets(self, y: Any) -> Array:
        """A row for each output. For labels, a row of -1 and +1 for each class against the rest.

        Two classes have one row, which is +1 for the second.
        """
        if not self.has_labels:
            return np.ascontiguousarray(np.atleast_2d(check.as_real(y, "y").T))
        positives = np.arange(1 if self.classes.size == 2 else 0, self.classes.size)
        return np.where(self.codes(y) == positives[:, None], 1.0, -1.0)

    def predictions(self, scores: Array) -> Any:
        """From scores whose last axis follows the rows of `targets`."""
        return self.classes[class_codes(scores)] if self.has_labels else scores

    def inseparable(self, separates: Sequence[bool]) -> str:
        """The start of a sentence, from whether each row of `targets` was separated."""
        if self.classes.size == 2:
            return "The classes cannot be separated"
        names = ", ".join(map(repr, self.classes[~np.array(separates)].tolist()))
        noun = "class" if list(separates).count(False) == 1 else "classes"
        return f"The {noun} {names} cannot be separated from the rest"

    def losses(self, predictions: Any, y: Any) -> Array:
        """For each row, 1 for a wrong label, or the squared error averaged over any outputs."""
        predictions = np.reshape(predictions, y.shape)
        each = predictions != y if self.has_labels else (predictions - y.astype(float)) ** 2
        return np.asarray(each.reshape(len(y), -1).mean(axis=1), dtype=float)

    def as_noise(self, label_noise: float) -> float:
        """A standard deviation, or for labels the chance that one is replaced by another."""
        noise = check.as_positive(label_noise, "label_noise", or_zero=True)
        if self.has_labels and noise > (most := 1 - 1 / self.classes.size):
            raise ValueError(f"label_noise is a chance of at most {most:g}; got {label_noise}.")
        return noise

    def noisy(self, y: Any, noise: float, rng: np.random.Generator) -> Any:
        """Stored sweeps resume from their seeds, so these draws must never change."""
        if not self.has_labels:
            return y + noise * rng.standard_normal(y.shape)
        count, is_wrong = self.classes.size, rng.random(len(y)) < noise
        shifts = rng.integers(1, count, len(y)) if count > 2 else 1
        return self.classes[(self.codes(y) + is_wrong * shifts) % count]


def class_codes(scores: Array) -> Indices:
    """The place of the chosen class, from scores with a last axis for the binary problems."""
    is_binary = scores.shape[-1] == 1
    return np.asarray(scores[..., 0] > 0 if is_binary else scores.argmax(axis=-1), dtype=np.intp)


def as_labels(y: Any, name: str) -> Any:
    labels = arrays.as_array(y, name)
    check.require_all(~pd.isna(labels), labels, name, "have no missing label")
    return labels


def is_text(y: Any) -> bool:
    """Whether y holds text or categories, which no task can take for numbers."""
    values = np.ravel(arrays.as_array(y, "y"))
    if values.dtype == object:
        return not all(isinstance(value, numbers.Number | np.bool_) for value in values)
    return values.dtype.kind in "SUT" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)


def _holds_labels(y: Any) -> bool:
    if is_text(y) or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return True
    given = arrays.as_array(y, "y")
    if given.size != len(np.atleast_1d(given)):  # several outputs
        return False
    values = np.unique(check.as_real(given, "y", may_round=True))
    if values.size <= 2 or not np.isfinite(values).all() or (values % 1).any():
        return values.size == 2 and bool(np.isfinite(values).all())
    may_be_codes = values.size <= _SOME_VALUES or values[-1] - values[0] + 1 == values.size
    if values.size <= _FEW_VALUES or (may_be_codes and 2 * values.size <= given.size):
        raise ValueError(
            f"y holds whole numbers with {values.size} values, which may be classes or counts. "
            "Say which, with task='classification' or task='regression'."
        )
    return False
