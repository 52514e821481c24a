import json
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import loguniform
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info, threadpool_limits

import interpolants as ip
from interpolants import covariance, experiments, models, plots, theory
from interpolants.experiments import _repetition, _scoring

GRID = {"n": [8, 12], "p": [30, 60], "q": [1, 1.5, np.inf]}


def model(p):
    return models.RegressionModel(covariance.spiked(p, [9.0]), [0.5], noise_std=0.5)


def sweep(grid=GRID, repetitions=3, source=model, **options):
    return experiments.sweep(source, grid, repetitions, **options)


def assert_identical(left, right):
    assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True), check_exact=True)


def test_the_mean_risk_is_the_exact_one_on_both_sides_of_p_equals_n():
    def isotropic(p):
        return models.RegressionModel(covariance.isotropic(p), [1.0])

    table = sweep({"n": 20, "p": [5, 60]}, 400, isotropic)
    risks = table.groupby("p")["excess_risk"]
    assert (abs(risks.mean() - [5 / 14, 2 / 3 + 20 / 39]) < 4 * risks.sem()).all()
    assert (table["exact_fit"] == (table["p"] > 20)).all()
    assert table.query("exact_fit")["train_error"].max() < 1e-20


def test_draws_are_shared_across_q():
    # With a square X the interpolant is unique, so equal draws give equal risks.
    table = sweep({"n": 6, "p": 6, "q": [1, 2]}).pivot(
        index="repetition", columns="q", values="excess_risk"
    )
    np.testing.assert_allclose(table[1], table[2])
    assert table[1].is_unique


def test_results_depend_on_the_seed_alone():
    table, order = sweep(), ["n", "p", "q", "repetition"]
    assert_identical(sweep(n_jobs=2), table)
    shuffled = sweep({"q": [np.inf, 1.5, 1], "p": [60, 30], "n": [12, 8]})
    assert_identical(shuffled.sort_values(order)[table.columns], table)
    assert_identical(sweep({**GRID, "n": 12}, 2), table.query("n == 12 and repetition < 2"))
    assert not np.isin(sweep(seed=1)["value"], table["value"]).any()


class Counted(experiments.Dataset):
    pickled = 0

    def __reduce__(self):
        Counted.pickled += 1
        return experiments.Dataset, (self.X, self.y)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "sequential"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_every_back_end_gives_the_same_table(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        table = sweep({**GRID, "q": 2}, 5, methods={"ridge": Ridge()})
    assert_identical(table, sweep({**GRID, "q": 2}, 5, methods={"ridge": Ridge()}))


def test_a_dense_covariance_travels_factored(monkeypatch):
    def as_a_worker_would(setting, *rest, run=_repetition.run):
        return run(pickle.loads(pickle.dumps(setting)), *rest)

    calls, svd = [], np.linalg.svd
    monkeypatch.setattr(np.linalg, "svd", lambda A, **k: calls.append(A.shape) or svd(A, **k))
    monkeypatch.setattr(_repetition, "run", as_a_worker_would)
    sweep({"n": [5, 6]}, 3, models.RegressionModel(covariance.ar1(33, 0.5), np.ones(33)))
    assert calls.count((33, 33)) == 1


def test_a_huge_grid_starts_before_it_is_built(monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    built = []
    monkeypatch.setattr(_repetition, "run", stop)
    with pytest.raises(KeyboardInterrupt):
        sweep({"n": range(1, 501), "p": range(2, 502)}, 1, lambda p: built.append(p) or model(p))
    assert len(built) == 1000


def test_dask_gives_the_same_table(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            table = sweep(out=tmp_path / "rows.jsonl")
            Counted.pickled, data = 0, Counted(*model(300).sample(40, 0))
            assert len(sweep({"n": [10, 20]}, 8, data)) == 16
            assert Counted.pickled <= 2  # for its name on the cluster, and for the journey
        loaded = client.run(
            lambda: "interpolants.experiments._repetition" in __import__("sys").modules
        )
    assert any(loaded.values())
    assert_identical(table, sweep())


def test_blas_is_held_to_one_thread_and_then_released(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, error = [], _scoring._error
    monkeypatch.setattr(_scoring, "_error", lambda *a: seen.append(threads()) or error(*a))
    with threadpool_limits(2):
        before = threads()
        sweep({"n": 5, "p": 9}, 1)
        assert (seen, threads()) == ([{1}], before)


def test_failed_and_unconverged_fits_stay_as_rows():
    with pytest.warns(ip.ConvergenceWarning, match="3 of 4 fits did not converge"):
        table = sweep({"n": 10, "p": [5, 90], "q": [1, 2]}, 1, on_infeasible="fail", max_iter=2)
    assert table["status"].tolist() == ["failed", "failed", "max_iter", "converged"]
    assert table["reason"][0].startswith("InfeasibleError: No coefficients interpolate")
    assert table["excess_risk"].isna().tolist() == [True, True, False, False]


def test_head_terms_add_up():
    table = sweep(head=[0])
    np.testing.assert_allclose(table["head_error"] + table["tail_energy"], table["excess_risk"])
    flips = models.LabelFlipModel(covariance.spiked(40, [9.0]), [1.0], 0.1)
    table = sweep({"n": [10, 200]}, 2, flips, head=[0])
    np.testing.assert_allclose(table["tail_effect"] + table["head_error"], table["risk"] - 0.1)
    assert table["exact_fit"].tolist() == [True, True, False, False]


def test_real_data_is_tested_on_clean_rows_that_training_never_saw():
    labels = np.array(["no", "yes"] * 15)
    X = np.column_stack([np.where(labels == "yes", 50.0, -50.0), np.eye(30)])

    def data(noise):
        return experiments.Dataset(X, labels, "classification", label_noise=noise)

    table = sweep({"n": 20, "noise": [0, 0.1]}, 5, data)
    assert (table[["train_error", "test_error"]] == 0).all(axis=None)
    assert table.query("noise > 0")["value"].median() > 1 > table.query("noise == 0")["value"].max()
    memorised = sweep({"n": 20}, 2, experiments.Dataset(np.eye(30), np.ones(30)))
    np.testing.assert_allclose(memorised["test_error"], 1)


def test_resuming_from_any_torn_point_gives_the_same_table(tmp_path):
    path, grid = tmp_path / "new" / "rows.jsonl", {**GRID, "n": 8, "p": 30}
    table = sweep(grid, out=path)
    whole = path.read_bytes()
    header = whole.index(b"\n") + 1
    for size in (
        0,
        20,
        header - 1,
        header,
        header + 9,
        len(whole) // 2,
        len(whole) - 1,
        len(whole),
    ):
        path.write_bytes(whole[:size])
        assert_identical(sweep(grid, out=path), table)
        assert path.read_bytes().rstrip() == whole.rstrip()
    assert_identical(experiments.load(path), table)


def test_finished_work_is_not_repeated(tmp_path, monkeypatch):
    table = sweep(out=tmp_path / "rows")
    monkeypatch.setattr(_repetition, "run", None)
    assert_identical(sweep(out=tmp_path / "rows"), table)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_resuming_after_kill_9(tmp_path):
    path = tmp_path / "rows.jsonl"
    script = f"from test_sweep import sweep; sweep(repetitions=3000, out={str(path)!r})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parent) as process:
        while process.poll() is None and not (path.exists() and path.read_bytes().count(b"\n") > 9):
            time.sleep(0.01)
        with pytest.raises(BlockingIOError, match="Another sweep is writing"):
            sweep(out=path)
        process.send_signal(signal.SIGKILL)
    assert 0 < len(experiments.load(path)) < 36000
    grid = {"q": [np.inf, 2, 1.0], "p": [60, 30.0, 45], "n": 8}
    extended = {"grid": grid, "repetitions": 4, "methods": {"ridge": (Ridge(), {"alpha": [1, 2]})}}
    afresh = sweep(**extended)
    assert_identical(sweep(**extended, out=path), afresh)
    assert_identical(experiments.load(path).head(len(afresh)), afresh)


def test_a_file_grows_by_the_missing_fits_alone(tmp_path, monkeypatch):
    def fitted(grid, repetitions, **methods):
        done.clear()
        sweep(grid, repetitions, methods=methods or None, out=tmp_path / "rows")
        return len(done)

    done, run = [], _repetition.run
    monkeypatch.setattr(_repetition, "run", lambda *a: done.extend(a[2]) or run(*a))
    assert fitted({"n": 8, "p": 30}, 2) == 2
    assert fitted({"p": 30, "n": 8}, 3) == 1
    assert fitted({"n": 8, "p": [20, 30], "q": [1, 2]}, 3) == 9
    assert fitted({"n": 8, "p": 30, "q": 2}, 2, ridge=(Ridge(), {"alpha": [1]})) == 2
    assert fitted({"n": 8, "p": 30}, 2, ridge=(Ridge(), {"alpha": [5, 1.0]})) == 2
    assert fitted({"n": 8, "p": 20}, 1) == 0
    assert len(experiments.load(tmp_path / "rows")) == 16


def mapped(transform):
    return make_pipeline(FunctionTransformer(transform), Ridge())


def reading(settings):
    return mapped(lambda X: settings["map"](X))


def projected(seed):
    return mapped(PCA(3).fit(model(30).sample(9, seed)[0]).transform)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda: mapped(lambda X: X**2), mapped(lambda X: X**3)),
        (lambda: mapped(lambda X, *, s=1: s * X), mapped(lambda X, *, s=2: s * X)),
        (lambda: reading({"map": np.tanh}), reading({"map": np.cos})),
        (lambda: projected(0), projected(1)),
        (lambda: DecisionTreeRegressor(max_features=1), DecisionTreeRegressor(max_features=1.0)),
        (
            lambda: RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 9)}, n_iter=1, cv=2),
            RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 8)}, n_iter=1, cv=2),
        ),
    ],
)
def test_an_estimator_is_known_by_what_it_does(first, second, tmp_path):
    def run(estimator):
        np.random.random()  # noqa: NPY002 - the global state is no part of it
        return sweep({"n": 8, "p": 30}, 1, methods={"it": estimator}, out=tmp_path / "rows")

    assert_identical(run(first()), run(first()))
    with pytest.raises(ValueError, match="differs in estimator"):
        run(second)


def test_a_row_that_ran_out_of_memory_is_retried(tmp_path, monkeypatch):
    def no_room(*_):
        raise MemoryError("no room")

    with monkeypatch.context() as patch:
        patch.setattr(models.RegressionModel, "sample", no_room)
        sizes = set()
        for _ in range(2):
            with pytest.warns(ip.ConvergenceWarning, match="MemoryError: no room"):
                sweep(repetitions=1, out=tmp_path / "rows")
            sizes.add((tmp_path / "rows").stat().st_size)
    assert len(sizes) == 1
    assert_identical(sweep(repetitions=1, out=tmp_path / "rows"), sweep(repetitions=1))
    assert_identical(experiments.load(tmp_path / "rows"), sweep(repetitions=1))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.rstrip(),
        lambda text: text.replace(b"\n", b"\n \n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    ],
    ids=["no last newline", "blank lines", "by a Windows editor"],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_file_saved_by_hand_loses_nothing_and_grows(version, saved, tmp_path):
    path, grid = tmp_path / "rows", {"n": 8, "p": 30, "q": [1, np.inf]}
    if version == 1:
        path.write_bytes((Path(__file__).parent / "data/sweep_v1.jsonl").read_bytes())
    else:
        sweep(grid, 2, out=path)
    stored = experiments.load(path)
    path.write_bytes(saved(path.read_bytes()))
    assert_identical(experiments.load(path), stored)
    grown = sweep(grid, 3, out=path)
    assert_identical(grown.query("repetition < 2"), stored)
    assert_identical(experiments.load(path), grown)
    np.testing.assert_allclose(grown["risk"], sweep(grid, 3)["risk"], rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"source": model(30), "grid": {"n": 8}}, "parameters"),
        ({"source": lambda p: model(p + 1), "grid": {"n": 9, "p": 30}}, "sources"),
        ({"methods": {"ridge": Ridge(2.0)}}, "estimator"),
        ({"methods": {"ridge": (DecisionTreeRegressor(), {"max_depth": 2})}}, "estimator"),
        (
            {"source": lambda p: models.RegressionModel(covariance.spiked(p, [9.0]), [0.5], 0.6)},
            "sources",
        ),
        (
            {"source": lambda p: models.RegressionModel(covariance.spiked(p, [8.0]), [0.5], 0.5)},
            "sources",
        ),
        ({"fit_intercept": True}, "fit_intercept"),
        ({"head": [0]}, "head"),
    ],
)
def test_another_sweeps_file_is_refused_and_untouched(change, named, tmp_path):
    options = {"grid": {"n": 8, "p": 30}, "repetitions": 1, "out": tmp_path / "rows"}
    options["methods"] = {"ridge": Ridge()}
    sweep(**options)
    before = options["out"].read_bytes() + b'{"torn'
    options["out"].write_bytes(before)
    with pytest.raises(ValueError, match=f"different sweep: it differs in {named}\\."):
        sweep(**options | change)
    assert options["out"].read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "my notes", "not a sweep's result file"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "format version 3"),
        (lambda text: text.replace("\n", "\n???\n", 1), "Line 2 .* is damaged"),
    ],
)
def test_foreign_and_damaged_files_are_refused(damage, message, tmp_path):
    path = tmp_path / "rows"
    sweep({"n": 8, "p": 30}, out=path)
    path.write_text(text := damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        sweep({"n": 8, "p": 30}, out=path)
    assert path.read_text() == text


def test_a_stored_file_of_version_1_opens_and_resumes(tmp_path):
    stored = Path(__file__).parent / "data/sweep_v1.jsonl"
    header, *rows = stored.read_text().splitlines(keepends=True)
    table = experiments.load(stored)
    assert sorted(table["value"]) == sorted(json.loads(row)["value"] for row in rows)
    (tmp_path / "rows").write_text(header + "".join(rows[:2]))
    resumed = sweep({"n": 8, "p": 30, "q": [1, np.inf]}, 2, out=tmp_path / "rows")
    np.testing.assert_allclose(resumed["value"], table["value"], rtol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"p": 9}}, "the key 'n'"),
        ({"grid": {"n": [], "p": 9}}, "is empty"),
        ({"grid": {"n": 2.5, "p": 9}}, "n must be an integer"),
        ({"grid": {"n": 3, "p": [[9]]}}, "numbers, strings or None"),
        ({"source": model(9)}, "a fixed source would ignore"),
        ({"source": lambda p, q: model(p)}, "cannot depend on q"),
        ({"source": lambda p: p}, "ClassificationModel or a Dataset"),
        ({"source": lambda gap: model(9), "grid": {"n": 3, "gap": 1}}, "name of a result column"),
        ({"source": experiments.Dataset(np.eye(3), [1, 2, 3]), "grid": {"n": 3}}, "no test rows"),
    ],
)
def test_bad_sweeps(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep(**options)


def test_curves_show_means_bands_and_theory():
    table = pd.DataFrame({"n": [1, 1, 2, 2], "repetition": [0, 1] * 2, "excess_risk": [1, 3, 5, 5]})
    ax = plots.curves(table, "n", theory=lambda n: 10 * n)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[2, 5], [10, 20]]
    assert {0, 4} <= set(ax.collections[0].get_paths()[0].vertices[:, 1])
    assert [text.get_text() for text in ax.get_legend().texts] == ["simulated", "theory"]


def test_curves_say_when_q_inf_is_left_out():
    with pytest.warns(UserWarning, match="q = inf has no place"):
        plots.curves(sweep({**GRID, "p": 60}), "q", by="n")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    table = sweep(repetitions=1, out="~/risk.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert_identical(experiments.load("~/risk.jsonl"), table)


def test_curves_refuse_to_average_over_a_parameter():
    table = sweep({**GRID, "p": 60})
    with pytest.raises(ValueError, match=r"would be averaged: they differ in \['q'\]"):
        plots.curves(table, "n")
    ax = plots.curves(table, "n", by="q", theory=lambda n, q: theory.predict_risk(model(60), n, q))
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "q = 1",
        "q = 1.5",
        "q = inf",
        "theory",
    ]


def test_the_dual_ball_of_the_identity_is_the_unit_ball():
    corners = plots.dual_ball(np.eye(2), 1, width=2).patches[0].get_xy()
    np.testing.assert_allclose(np.abs(corners).max(axis=1), 2)


def test_a_subclass_that_draws_differently_is_another_sweep(tmp_path):
    class Shifted(models.RegressionModel):
        shift = 0

        def sample(self, n, rng=None):
            X, y = super().sample(n, rng)
            return X, y + self.shift

    source = Shifted(np.ones(9), np.ones(9))
    sweep({"n": 3}, 1, source, out=tmp_path / "rows")
    source.shift = 1
    with pytest.raises(ValueError, match="differs in sources"):
        sweep({"n": 3}, 1, source, out=tmp_path / "rows")


def test_a_threaded_sweep_gives_back_the_blas_threads_and_their_control():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    original = threads()
    with threadpool_limits(2), joblib.parallel_config(backend="threading"):
        before = threads()
        for _ in range(3):
            sweep(repetitions=4, n_jobs=3)
            assert threads() == before
    assert threads() == original
