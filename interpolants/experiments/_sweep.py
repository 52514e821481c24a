"""A grid, times repetitions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike

from interpolants_solvers import ConvergenceWarning
from interpolants_solvers.internal import Options, check, warn

from .._util._progress import track
from . import _methods, _metrics, _result_file
from ._grid import Grid, Plan
from ._repetition import Fitting
from ._schedule import Schedule
from ._setting import Source
from ._table import as_table
from ._table import load as load  # where the first release's pickles look for it


def sweep(
    source: Source | Callable[..., Source],
    grid: Grid,
    repetitions: int = 10,
    *,
    methods: Mapping[str, Any] | None = None,
    metrics: Mapping[str, Callable[..., float]] | None = None,
    fit_intercept: bool = False,
    head: ArrayLike | None = None,
    on_infeasible: Literal["fit", "fail"] = "fit",
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
) -> pd.DataFrame:
    """Draw data and fit them many times, at each point of a grid. By default the fit is::

        min ‖b‖_q  subject to  X b = y

    For labels it is the hard margin, and on a `SphereModel` the interpolant with the model's
    kernel. `methods` adds any scikit-learn estimators. All q and all methods share each draw. A
    draw depends only on the seed, its own parameters and its repetition.

    Parameters
    ----------
    source : model, Dataset, or a function that returns one
        A function is called with the grid's own keys, and with `n` if it names it.
    grid : dict or list of dicts
        Values for "n", for "q" (2 by default), and for the function's parameters. A dict
        stands for all its combinations, and a list for their union.
    repetitions : int
        The number of draws at each point.
    methods : dict, optional
        From names to scikit-learn estimators, or to pairs (estimator, {parameter: values}).
        It adds the column "method", and one for each parameter. The interpolant is then fitted
        only if the grid has "q", and is named "interpolant".
    metrics : dict, optional
        From the names of more columns to functions of one fit, such as
        ``lambda model, coef: model.excess_risk(coef, test_cov=shifted)``. An argument that has a
        default keeps it, except ``intercept``. Each function is given those of these that it names:

        - ``coef``, ``intercept``: the linear fit. For any other, the metric is then NaN.
        - ``fit``, ``predict``: the `Solution` or the estimator, and its function of rows.
        - ``X``, ``y``: the training data.
        - ``model``, or for a `Dataset` ``X_test`` and ``y_test``: the source at this point.
        - ``rng``: a generator that depends on the draw alone, so it is the same for all methods.
        - ``q``, ``method`` and the grid's keys: which fit this is.
    fit_intercept : bool
        Like `on_infeasible`, `solver`, `tol` and `max_iter`, this is for the interpolant alone.
        An estimator keeps its own settings.
    head : array-like, optional
        Adds the terms of the risk's decomposition as columns.
    on_infeasible : {"fit", "fail"}
        For data with no exact fit: take the least-norm minimiser of the squared (hinge) loss
        and set `exact_fit` to False, or record a failure.
    seed : int
        The seed from which every draw is made.
    out : path, optional
        Rows are appended to this file, in JSON Lines, as they finish. A later call reuses them,
        even with more repetitions, points, methods or metrics. A change that would alter them is
        refused: to notice one, that call fits a stored row of each method again.
    n_jobs : int, optional
        As in joblib, whose `parallel_config` also chooses the back end, such as Dask.
    progress : bool
        Show a progress bar on standard error.
    solver, tol, max_iter
        As in `interpolants.min_norm`.

    Returns
    -------
    DataFrame
        One row a fit, in the order of the grid. A fit that failed has the status "failed",
        its ``reason``, and NaN for every measure. The manual's page on sweeps lists the columns.

    See Also
    --------
    simulate : One draw, at any p.
    best_tuned, load, interpolants.plots.curves

    Examples
    --------
    The risk of the min-ℓ2 interpolant climbs as N nears p = 100.

    >>> from interpolants import covariance, experiments, models
    >>> model = models.RegressionModel(covariance.isotropic(100), coef=[1.0])
    >>> table = experiments.sweep(model, {"n": [20, 80], "q": 2}, repetitions=10)
    >>> table.groupby("n")["excess_risk"].mean().round(1).to_dict()
    {20: 1.0, 80: 4.0}
    """
    repetitions, seed = check.as_count(repetitions, "repetitions"), check.as_count(seed, "seed", 0)
    check.require_choice(on_infeasible, "on_infeasible", ("fit", "fail"))
    strict = on_infeasible == "fail"
    fit_intercept = check.as_flag(fit_intercept, "fit_intercept")
    estimators = _methods.expand(methods)
    plan = Plan.of(grid, [method.label for method in estimators], repetitions)
    _methods.require_distinct_columns(plan)
    metrics = _metrics.as_metrics(metrics, plan)
    fitting = Fitting(seed, fit_intercept, strict, Options(solver, tol, max_iter), metrics)
    shared = {
        "parameters": sorted(plan.keys),
        "seed": seed,
        "fit_intercept": fit_intercept,
        "on_infeasible": on_infeasible,
        "solver": solver,
        "tol": float(tol),
        "max_iter": None if max_iter is None else int(max_iter),
    }
    with _result_file.opened(out, shared) as store:
        draws = Schedule(source, head, plan, estimators, fitting, store).run(n_jobs)
        for _ in track(draws, plan.draws, "Sweeping", progress):
            pass
    table = as_table(store.results, [plan], list(metrics))
    if (unconverged := table[table["status"] != "converged"]).size:
        warn(
            f"{len(unconverged)} of {len(table)} fits did not converge, or failed; see the "
            f"columns status and reason. The first: {unconverged['reason'].iloc[0]}",
            ConvergenceWarning,
        )
    return table
