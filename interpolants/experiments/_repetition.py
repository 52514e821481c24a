"""One repetition of one setting: a draw, a path over q, and a row for each fit."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from interpolants_solvers import Solution
from interpolants_solvers._path import walk
from interpolants_solvers._system import Options, shortcoming
from interpolants_solvers._types import Array, Indices, Matrix

from .. import fsd
from .._forgiving import ForgivingProblem
from .._threads import one_thread
from ..models import ClassificationModel, RegressionModel
from ._dataset import Dataset

Source: TypeAlias = RegressionModel | ClassificationModel | Dataset
Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    """A point of the grid, but for q. `parameters` includes n."""

    parameters: Row
    source: Source
    qs: list[float]
    head: Indices | None

    @property
    def labelled(self) -> bool:
        if isinstance(self.source, Dataset):
            return self.source.task == "classification"
        return isinstance(self.source, ClassificationModel)

    def measures(self) -> list[str]:
        """The numeric columns of its rows."""
        names = ["value", "gap", "n_iter", "nonzeros", "train_error"]
        names += ["support_fraction"] * self.labelled
        if isinstance(self.source, Dataset):
            return [*names, "test_error"]
        names += ["risk", "risk_standard_error", "excess_risk"]
        if self.head is not None and self.labelled:
            names += ["tail_effect", "head_error", "approximation"]
        elif self.head is not None:
            names += ["head_error", "tail_energy", "tail_signal"]
        return names


@dataclass(frozen=True)
class Fitting:
    fit_intercept: bool
    strict: bool
    options: Options


def run(setting: Setting, repetition: int, entropy: list[int], fitting: Fitting) -> list[Row]:
    """The rows, in the order of the setting's qs."""
    rng, source, n = np.random.default_rng(entropy), setting.source, setting.parameters["n"]
    blank = dict.fromkeys(setting.measures(), math.nan)
    rows = {
        q: {
            **setting.parameters,
            "q": q,
            "repetition": repetition,
            "status": "failed",
            "reason": "",
            "exact_fit": False,
            **blank,
        }
        for q in setting.qs
    }
    with one_thread():
        X, y, *test = source.split(n, rng) if isinstance(source, Dataset) else source.sample(n, rng)
        risk_seed = int(rng.integers(2**63))

        @cache
        def problem() -> ForgivingProblem:
            return ForgivingProblem(
                X,
                y,
                labelled=setting.labelled,
                fit_intercept=fitting.fit_intercept,
                strict=fitting.strict,
                precision=source._precision if isinstance(source, Dataset) else None,
            )

        for q, fit in walk(
            _or_error(lambda q, start: problem().solve(q, fitting.options, start)), setting.qs, None
        ):
            if isinstance(fit, Exception):
                rows[q]["reason"] = f"{type(fit).__name__}: {fit}"
                continue
            measured = _sample_measures(setting, fit, X, y)
            if isinstance(source, Dataset):
                measured["test_error"] = _error(setting, fit, *test)
            else:
                measured |= _population_measures(source, setting.head, fit, risk_seed)
            rows[q] |= {name: float(measured[name]) for name in blank}
            reason = "" if fit.converged else shortcoming(fit, fitting.options.tol)
            rows[q] |= {"status": fit.status, "reason": reason, "exact_fit": problem().exact}
    return list(rows.values())


def _or_error(
    solve: Callable[[float, Array | None], Solution],
) -> Callable[[float, Array | None], Solution | Exception]:
    def attempt(q: float, start: Array | None) -> Solution | Exception:
        try:
            return solve(q, start)
        except Exception as error:  # one bad fit must not cost the sweep; its row says why
            return error

    return attempt


def _error(setting: Setting, fit: Solution, X: Matrix, y: Array) -> float:
    scores = X @ fit.coef + fit.intercept
    return float(np.mean((1 - np.sign(y * scores)) / 2 if setting.labelled else (scores - y) ** 2))


def _sample_measures(setting: Setting, fit: Solution, X: Matrix, y: Array) -> Row:
    measured = {"value": fit.value, "gap": fit.gap, "n_iter": fit.n_iter}
    measured |= {
        "nonzeros": int(np.count_nonzero(fit.coef)),
        "train_error": _error(setting, fit, X, y),
    }
    if fit.support_vectors is not None:
        measured["support_fraction"] = fit.support_vectors.size / y.size
    return measured


def _population_measures(
    model: RegressionModel | ClassificationModel, head: Indices | None, fit: Solution, seed: int
) -> Row:
    point, terms = (fit.coef, fit.intercept), {}
    if isinstance(model, RegressionModel):
        risk, excess = model.risk(*point), model.excess_risk(*point)
        if head is not None:
            terms = asdict(fsd.decompose_risk(model, fit.coef, head, fit.intercept))
    else:
        risk, excess = model.risk(*point, rng=seed), model.excess_risk(*point, rng=seed)
        if head is not None:
            terms = asdict(
                fsd.decompose_classification_risk(model, fit.coef, head, fit.intercept, rng=seed)
            )
    return {
        **terms,
        "risk": risk,
        "risk_standard_error": risk.standard_error,
        "excess_risk": excess,
    }
