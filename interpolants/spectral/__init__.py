"""Spectral methods: ridge, gradient flow, gradient descent and PCR as filters on the spectrum."""

from ._filters import PCR, Filter, FilterLike, GradientDescent, GradientFlow, Ridge, as_filter
from ._predict import FilterPrediction, least_risk, predict_risk
from ._rate import Comparison, Rate, best_time, compare, estimation_dimension, optimal_split, rate
from ._sample import SampleSpectrum

__all__ = [
    "PCR",
    "Comparison",
    "Filter",
    "FilterLike",
    "FilterPrediction",
    "GradientDescent",
    "GradientFlow",
    "Rate",
    "Ridge",
    "SampleSpectrum",
    "as_filter",
    "best_time",
    "compare",
    "estimation_dimension",
    "least_risk",
    "optimal_split",
    "predict_risk",
    "rate",
]
