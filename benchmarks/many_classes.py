"""Digits, embeddings and kernels, with many classes, beside scikit-learn."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

from interpolants import assess, estimators

from .harness import (
    DEFAULT_THREADS,
    SPINNING,
    duration,
    on_default_threads,
    race,
    real_data,
    table,
    verdict,
)
from .operators import documents

GAMMA, HARD_COST = 0.02, 1e6
RBF = {"kernel_params": {"gamma": GAMMA}}
ALPHAS = np.geomspace(1e-3, 1e3, 25)


class Work(NamedTuple):
    """`most` is the target, in multiples of the peer's time."""

    name: str
    peer_name: str
    most: float | None
    ours: Callable
    peer: Callable


def one_hot(labels):
    return 1.0 * (labels[:, None] == np.unique(labels))


def fits(ours, peer, X, y):
    return lambda: ours.fit(X, y), lambda: peer.fit(X, y)


def works(digits, embeddings):
    D, digit = digits["X"] / 255, digits["y"]
    E, package = embeddings["X"], embeddings["y"]
    words, topic = documents(2000, 6000, power=1.0)
    yield Work(
        "Kernel interpolation, 5000 digits",
        "KernelRidge",
        1.5,
        *fits(
            estimators.KernelInterpolator(**RBF),
            KernelRidge(1e-9, kernel="rbf", gamma=GAMMA),
            D,
            one_hot(digit),
        ),
    )
    yield Work(
        "Least squares with 20 targets, embeddings",
        "lstsq",
        5,
        lambda: estimators.MinNormRegressor().fit(E, one_hot(package)),
        lambda: np.linalg.lstsq(E, one_hot(package)),
    )
    for name, X, y in ("embeddings", E, one_hot(package)), ("sparse text", words, topic):
        calls = fits(estimators.MinNormRegressorCV([2]), RidgeCV(ALPHAS), X, y)
        yield Work(f"Ridge by leave-one-out, {name}", "RidgeCV", 2, *calls)
    linear, kernel = estimators.MaxMarginClassifier(), estimators.KernelMaxMarginClassifier(**RBF)
    yield Work("Hard margins, embeddings", "LinearSVC", 3, *fits(linear, LinearSVC(), E, package))
    for name, ours, peer, n in (
        ("2000 digits", linear, SVC(kernel="linear", C=HARD_COST), 2000),
        ("3000 digits with rbf", kernel, SVC(C=HARD_COST, gamma=GAMMA), 3000),
    ):
        calls = fits(ours, OneVsRestClassifier(peer), D[:n], digit[:n])
        yield Work(f"Hard margins, {name}", "SVC", 3, *calls)
    tuned, logistic = estimators.MaxMarginClassifierCV([2]), LogisticRegressionCV()
    calls = fits(tuned, logistic, D[:1000], digit[:1000])
    yield Work("Tuned margins, 1000 digits", "LogisticRegressionCV", 4, *calls)
    yield Work(
        "`diagnose`, 500 digits",
        "LogisticRegressionCV",
        None,
        lambda: assess.diagnose(D[:500], digit[:500], task="classification"),
        lambda: logistic.fit(D[:500], digit[:500]),
    )


def many_classes():
    if not all(data := [real_data(name) for name in ("mnist", "embeddings")]):
        return

    def row(work):
        with warnings.catch_warnings(action="ignore"):
            calls = work.ours, work.peer
            calls += tuple(map(on_default_threads, calls))
            timed = race(*calls, budget=20, rounds=5, pause=SPINNING)
        ours, peer, ours_threaded, peer_threaded = (each.seconds for each in timed)
        target = "" if work.most is None else f"{work.most} {verdict(ours <= work.most * peer)}"
        on_one = duration(ours), f"`{work.peer_name}`, {duration(peer)}", f"{ours / peer:.2f}"
        on_default = duration(ours_threaded), f"{ours_threaded / peer_threaded:.2f}"
        return work.name, *on_one, target, *on_default

    on_one = "ours", "peer", "ours over the peer's"
    on_default = f"ours on {DEFAULT_THREADS} threads", "over the peer's on as many"
    table("Many classes", ("work", *on_one, "target", *on_default), map(row, works(*data)))
