"""What the first release stored still opens, and what it offered still takes the same calls."""

import importlib
import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import interpolants as ip
from interpolants import covariance, experiments, models

DATA = Path(__file__).parent / "data"


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_pickled_solutions_and_estimators_load_and_work():
    stored = pickle.loads((DATA / "first_release.pickle").read_bytes())
    X, y, solution = stored["X"], stored["y"], stored["solution"]
    assert (solution.rank, solution.proved) == (None, False)
    assert ip.min_norm(X, y, 1.5, warm_start=solution).value == pytest.approx(solution.value)
    for fitted, predicted in zip(stored["fitted"], stored["predicted"], strict=True):
        np.testing.assert_allclose(fitted.predict(stored["new"]), predicted)
        assert type(fitted).__name__ in repr(clone(fitted))
        fitted.fit(X, y if "Network" in type(fitted).__name__ else np.sign(y))
        np.testing.assert_allclose(fitted.predict(stored["new"]), predicted, atol=1e-6)


def flips(p):
    return models.LabelFlipModel(covariance.spiked(p, [4.0]), [1.0], 0.1)


SWEEPS = {
    "labels": lambda out: experiments.sweep(
        flips, {"n": 8, "p": [3, 20], "q": [1, 2]}, 2, head=[0], fit_intercept=True, seed=3, out=out
    ),
    "dataset": lambda out: experiments.sweep(
        experiments.Dataset(
            np.arange(60).reshape(10, 6) ** 2 % 7,
            [*"ababbababb"],
            "classification",
            label_noise=0.1,
        ),
        {"n": 5},
        3,
        out=out,
    ),
}


@pytest.mark.parametrize("name", SWEEPS)
def test_stored_sweeps_resume_with_the_same_draws(name, tmp_path):
    stored = DATA / f"sweep_v1_{name}.jsonl"
    (tmp_path / "rows").write_text("".join(stored.read_text().splitlines(keepends=True)[:2]))
    resumed, whole = SWEEPS[name](tmp_path / "rows"), experiments.load(stored)
    assert list(resumed) == list(whole)
    np.testing.assert_allclose(resumed["value"], whole["value"], rtol=1e-7)


def test_every_released_argument_keeps_its_place_and_its_default():
    for name, released in json.loads((DATA / "first_release_signatures.json").read_text()).items():
        module, *path = name.split(":")
        target = importlib.import_module(module)
        for attribute in path:
            target = getattr(target, attribute)
        now = inspect.signature(target).parameters
        for place, (argument, kind, default) in enumerate(released):
            assert now[argument].kind.name == kind, (name, argument)
            assert default is None or repr(now[argument].default) == default, (name, argument)
            assert kind != "POSITIONAL_OR_KEYWORD" or list(now)[place] == argument, (name, argument)
