"""The risk of a min-ℓq fit, predicted without simulation."""

from ._margin import separability_threshold
from ._predict import least_risk, predict_risk
from ._prediction import MarginPrediction, PathPrediction, Prediction

__all__ = [
    "MarginPrediction",
    "PathPrediction",
    "Prediction",
    "least_risk",
    "predict_risk",
    "separability_threshold",
]
