"""Populations: draw data from them, and get the exact risk of a fit."""

from ._classification import (
    ClassificationModel,
    GaussianMixtureModel,
    LabelFlipModel,
    LogisticModel,
)
from ._index import IndexModel
from ._population import FeatureGroups, Risk
from ._regression import RegressionModel

__all__ = [
    "ClassificationModel",
    "FeatureGroups",
    "GaussianMixtureModel",
    "IndexModel",
    "LabelFlipModel",
    "LogisticModel",
    "RegressionModel",
    "Risk",
]
