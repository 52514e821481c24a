"""The search for a width along the paths of some interpolants, by cross-validation."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from interpolants_solvers.internal import Array, Indices, MatrixLike

from .._fitting import folds as splits
from .._fitting.folds import Fold
from .._fitting.held_out import HeldOut
from .._fitting.model import Classifier, Model, solutions
from .._fitting.runner import Runner
from .._fitting.sample import Sample
from .._fitting.task import SAME_ERROR, class_codes
from .._fitting.warning import unexpected, unwarned, warn_once


class Candidate(NamedTuple):
    interpolant: Any
    width: float


class Search(Model):
    """It sets `cv_results_`, `best_index_`, `best_score_`, and the attributes of the chosen fit."""

    # With scikit-learn's routing switched on, groups arrive unasked, as they do at GroupKFold.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    cv: Any
    n_jobs: int | None
    progress: bool
    best_index_: Any
    best_score_: Any
    # They are set only during a fit.
    _row_groups: Any = None

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty, and fit all the rows with it.

        A `sample_weight` counts in the fits and in the errors. Rows with the same label in `groups`
        stay in one fold, and a `cv` that parts them is refused.
        """
        self._row_groups = groups
        try:
            return self._refit(X, y, sample_weight)
        finally:
            del self._row_groups

    def _interpolants(self) -> list[Any]:
        """Those whose paths are searched. They have one Gram matrix."""
        raise NotImplementedError

    def _widths(self, held_out: HeldOut) -> Array:
        raise NotImplementedError

    def _default_folds(self, held_out: HeldOut, groups: Indices) -> list[Fold]:
        raise NotImplementedError

    def _parameters(self, candidate: Candidate) -> dict[str, float]:
        """In the caller's terms."""
        raise NotImplementedError

    def _search(self, sample: Sample, per_target: bool = False) -> None:
        interpolants = self._interpolants()
        held_out = HeldOut.on_sample(interpolants[0], sample, Runner(self.n_jobs, self.progress))
        folds, candidates, losses = self._folds(held_out, sample), [], []
        targets = sample.spread(sample.targets).T[splits.tested(folds)]
        with unwarned() as heard:
            for interpolant in interpolants:
                held_out = held_out.with_estimator(interpolant)
                widths = self._widths(held_out)
                candidates += [Candidate(interpolant, float(width)) for width in widths]
                scores = held_out.path(folds, widths)
                losses.append(_errors_by_fold(self._losses(scores, targets), sample, folds))
            del held_out  # its matrices, before the last fit makes its own
            errors, shares = np.concatenate(losses, axis=1), _shares(sample, folds)
            self._report(candidates, errors.mean(axis=2), shares)
            chosen = np.full(len(sample.targets), self.best_index_)
            if per_target and sample.y.ndim == 2:
                by_target = errors[0] @ shares
                chosen = self.best_index_ = _best_for_each_target(candidates, by_target)
                self.best_score_ = -by_target[chosen, np.arange(chosen.size)]
            self._fit_chosen(sample, [candidates[place] for place in chosen])
        warn_once(unexpected(heard))  # least squares, if it was chosen, is no cause for a warning

    def _chosen(self, name: str) -> Any:
        """The value of a parameter, or one for each target."""
        values = self.cv_results_[f"param_{name}"][self.best_index_]
        return values if values.ndim else float(values)

    def _folds(self, held_out: HeldOut, sample: Sample) -> list[Fold]:
        groups = splits.as_groups(self._row_groups, len(sample.y))
        given = None if self._row_groups is None else groups
        if self.cv is None:
            folds = self._default_folds(held_out, groups)
        else:
            folds = splits.split(self.cv, sample.whole, sample.y, given, sample.task.has_labels)
            if given is not None:
                splits.require_whole_groups(folds, given)
        return splits.among(sample.spread(np.ones(sample.rows.size)) > 0, folds)

    def _losses(self, scores: Array, targets: Array) -> Array:
        """Of shape (kinds, widths, targets, test rows). A later kind breaks an earlier's ties."""
        if not isinstance(self, Classifier):
            return np.asarray((scores - targets).mT[None] ** 2)
        hinge = np.mean(np.maximum(1 - targets * scores, 0.0) ** 2, axis=-1)
        return np.array([class_codes(scores) != class_codes(targets), hinge])[:, :, None]

    def _report(self, candidates: list[Candidate], errors: Array, shares: Array) -> None:
        """`errors` has the shape (kinds, candidates, folds)."""
        means = errors @ shares
        best = np.arange(len(candidates))
        for each in means:
            best = best[each[best] <= each[best].min() * (1 + SAME_ERROR)]
        merits = 1 - means[0] if isinstance(self, Classifier) else -means[0]
        # The choice comes first, even if rounding or a tie would put another there.
        is_other = np.arange(merits.size) != best[0]
        ranks = np.ones(merits.size, dtype=int)
        ranks[is_other] += rankdata(-merits[is_other], method="min").astype(int)
        grid = [self._parameters(each) for each in candidates]
        self.best_index_ = int(best[0])
        self.best_score_ = float(merits[best[0]])
        self.cv_results_: dict[str, Any] = {
            "params": grid,
            **{f"param_{name}": np.array([each[name] for each in grid]) for name in grid[0]},
            "mean_test_score": merits,
            "std_test_score": np.sqrt((errors[0] - means[0, :, None]) ** 2 @ shares),
            "rank_test_score": ranks,
        }

    def _fit_chosen(self, sample: Sample, chosen: list[Candidate]) -> None:
        """There is a candidate for each target. Those with the same one are fitted together."""
        fits, places = [], []
        for candidate in dict.fromkeys(chosen):
            places.append([k for k, each in enumerate(chosen) if each == candidate])
            fits.append(self._final(candidate))
            fits[-1]._fit(sample._replace(targets=sample.targets[places[-1]]))
        learnt = vars(fits[0]).keys() - fits[0].get_params().keys()
        for name in learnt:
            setattr(self, name, getattr(fits[0], name))
        if len(fits) > 1:
            self._merge(fits, learnt, np.argsort(np.concatenate(places)))

    def _final(self, candidate: Candidate) -> Any:
        return candidate.interpolant._at_width(candidate.width)

    def _merge(self, fits: list[Any], learnt: set[str], order: Indices) -> None:
        for name in learnt & {"coef_", "dual_coef_", "intercept_"}:
            setattr(self, name, np.concatenate([getattr(fit, name) for fit in fits])[order])
        if certificates := [each for fit in fits for each in solutions(fit)]:
            self.__dict__["solution_"] = [certificates[k] for k in order]
            self.n_iter_ = max(fit.n_iter_ for fit in fits)
            self.interpolates_ = False  # of two widths, one is not 0


def _row_weights(sample: Sample, folds: list[Fold]) -> tuple[Array, Indices]:
    """Those of the test rows, and the place at which each fold starts among them."""
    tested, starts = splits.tested(folds), np.cumsum([0, *(f.test.size for f in folds[:-1])])
    if sample.weights is None:
        return np.ones(tested.size), starts
    return sample.spread(sample.weights)[tested], starts


def _errors_by_fold(losses: Array, sample: Sample, folds: list[Fold]) -> Array:
    weights, starts = _row_weights(sample, folds)
    totals = np.add.reduceat(weights, starts)
    return np.asarray(np.add.reduceat(losses * weights, starts, axis=-1) / totals)


def _shares(sample: Sample, folds: list[Fold]) -> Array:
    """Folds that were given count alike, as in scikit-learn. Ours count by their rows' weights."""
    totals = np.add.reduceat(*_row_weights(sample, folds))
    is_by_weight = all(fold.train is None or fold.test.size == 1 for fold in folds)
    return totals / totals.sum() if is_by_weight else np.full(len(folds), 1 / len(folds))


def _best_for_each_target(candidates: list[Candidate], errors: Array) -> Indices:
    """All on the path of one interpolant. `errors` has the shape (candidates, targets)."""
    choices = list[Indices]()
    for interpolant in dict.fromkeys(each.interpolant for each in candidates):
        path = np.flatnonzero([each.interpolant is interpolant for each in candidates])
        is_best = errors[path] <= errors[path].min(axis=0) * (1 + SAME_ERROR)
        choices.append(path[is_best.argmax(axis=0)])
    return min(choices, key=lambda chosen: errors[chosen, np.arange(chosen.size)].sum())
