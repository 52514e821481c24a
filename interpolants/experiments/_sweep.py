"""A grid, times repetitions."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

from interpolants_solvers import ConvergenceWarning
from interpolants_solvers.internal import Options, check, warn

from .._progress import track
from . import _grid, _repetition, _result_file
from ._grid import Grid
from ._repetition import Fitting, Row, Source


def sweep(
    source: Source | Callable[..., Source],
    grid: Grid,
    repetitions: int = 10,
    *,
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
    """The min-ℓq interpolant, or max-margin classifier, at each point of a grid, many times.

    All q share each draw, and are solved as a warm-started path. A draw depends only on the
    seed, its own parameters and its repetition.

    Parameters
    ----------
    source : model, Dataset, or a function that returns one
        A function is called with the grid's own keys, and with `n` if it names it.
    grid : dict or list of dicts
        Values for "n", for "q" (2 by default), and for the function's parameters. A dict
        stands for all its combinations, and a list for their union.
    repetitions : int
    fit_intercept : bool
    head : array-like, optional
        Adds the terms of the risk's decomposition as columns.
    on_infeasible : {"fit", "fail"}
        For data with no exact fit: take the least-norm minimiser of the squared (hinge) loss
        and set `exact_fit` to False, or record a failure.
    seed : int
    out : path, optional
        Rows are appended to this file as they finish, and a rerun resumes from it. A file
        from another sweep is refused.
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
        its `reason`, and NaN for every measure. docs/sweeps.md lists the columns.

    Examples
    --------
    >>> from interpolants import covariance, models
    >>> model = models.RegressionModel(covariance.isotropic(200), coef=[1.0])
    >>> sweep(model, {"n": [20, 40], "q": [1, 1.5, 2]}, repetitions=5).shape[0]
    30
    """
    repetitions, seed = check.as_count(repetitions, "repetitions"), check.as_count(seed, "seed", 0)
    check.require_choice(on_infeasible, "on_infeasible", ("fit", "fail"))
    fit_intercept = check.as_flag(fit_intercept, "fit_intercept")
    fitting = Fitting(fit_intercept, on_infeasible == "fail", Options(solver, tol, max_iter))
    settings = _grid.expand(source, grid, head)
    description: dict[str, Any] = {
        "grid": [{**setting.parameters, "q": setting.qs} for setting in settings],
        "repetitions": repetitions,
    }
    path, stored = None if out is None else Path(out).expanduser(), []
    if path is not None:
        description |= {
            "sources": [_grid.fingerprint(setting.source) for setting in settings],
            "head": [None if s.head is None else s.head.tolist() for s in settings],
            "seed": seed,
            "fit_intercept": fit_intercept,
            "on_infeasible": on_infeasible,
            "solver": solver,
            "tol": float(tol),
            "max_iter": None if max_iter is None else int(max_iter),
        }
        stored = _result_file.resume(path, description)

    rows = {_key(description, row): row for row in stored}
    # A path is rerun whole if any of it is missing, since each fit starts from the last.
    tasks = [
        delayed(_repetition.run)(setting, i, _grid.entropy(seed, setting, i), fitting)
        for setting in settings
        for i in range(repetitions)
        if any((_grid.canonical(setting.parameters), q, i) not in rows for q in setting.qs)
    ]
    finished = Parallel(n_jobs, return_as="generator_unordered")(tasks) if tasks else []
    for batch in track(finished, len(tasks), "Sweeping", progress):
        fresh = {key: row for row in batch if (key := _key(description, row)) not in rows}
        if path is not None:
            _result_file.append(path, fresh.values())
        rows |= fresh

    table = _table(description, rows)
    if (unconverged := table[table["status"] != "converged"]).size:
        warn(
            f"{len(unconverged)} of {len(table)} fits did not converge; see the columns status "
            f"and reason. The first: {unconverged['reason'].iloc[0]}",
            ConvergenceWarning,
        )
    return table


def load(path: str | PathLike[str]) -> pd.DataFrame:
    """The rows of a sweep's file, finished or not, as `sweep` returns them. It is only read."""
    description, rows, _ = _result_file.read(Path(path).expanduser())
    return _table(description, {_key(description, row): row for row in rows})


def _key(description: dict[str, Any], row: Row) -> tuple[str, float, int]:
    parameters = {name: row[name] for name in description["grid"][0] if name != "q"}
    return _grid.canonical(parameters), row["q"], row["repetition"]


def _table(description: dict[str, Any], rows: dict[tuple[str, float, int], Row]) -> pd.DataFrame:
    keys = (
        _key(description, {**point, "q": q, "repetition": i})
        for point in description["grid"]
        for q in point["q"]
        for i in range(description["repetitions"])
    )
    return pd.DataFrame([rows[key] for key in keys if key in rows])
