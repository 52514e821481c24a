"""Each solve in units of the machine's own limit: a Gram, the time of X @ X.T."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import interpolants as ip
from interpolants import fsd

from .harness import DESIGNS, LARGE, draw, duration, error, race, table, verdict

TARGETS = {1: 5, 1.01: 7, 1.1: 4, 1.5: 1.5, 2: 1.6, 3: 2.5, 10: 18, np.inf: 18}
MARGIN_TARGETS = {q: 2 if q == 2 else 3 * target for q, target in TARGETS.items()}
FIGURE = Path("build/grams.png")


def grams():
    X, y = draw(LARGE)
    gram, forward, backward = race(lambda: X @ X.T, lambda: X @ X[0], lambda: y @ X)
    passes = 2 * gram.seconds / (forward.seconds + backward.seconds)
    print(f"\nA Gram at 500 x 20000 takes {duration(gram.seconds)}: {passes:.0f} passes over X.")

    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True)
    tasks = ("Interpolation", ip.min_norm, TARGETS), ("Margins", ip.max_margin, MARGIN_TARGETS)
    for ax, (name, problem, targets) in zip(axes, tasks, strict=True):
        costs = {design: measure(problem, design) for design in DESIGNS}
        rows = []
        for i, (q, target) in enumerate(targets.items()):
            cells = [
                f"{cost:.1f}"
                if cost <= target * (1 if design == "isotropic" else 3)
                else f"**{cost:.1f}**"
                for design in DESIGNS
                for cost in [costs[design][i][0]]
            ]
            rows.append(
                [f"{q:g}", f"{target:g}", *cells, error(*(costs[d][i][1] for d in DESIGNS))]
            )
        table(f"{name}, in Grams at 500 x 20000", ("q", "target", *DESIGNS, "error"), rows)
        labels = [f"{q:g}" for q in targets]
        for design, marker in zip(DESIGNS, "osD^", strict=True):
            ax.plot(labels, [cost for cost, _ in costs[design]], marker=marker, label=design)
        ax.plot(labels, list(targets.values()), "k_", markersize=24, label="target, isotropic")
        ax.set(title=f"{name}, 500 x 20000", xlabel="q", yscale="log")
    axes[0].set(ylabel="time / time of X @ X.T")
    axes[0].set_yticks([1, 2, 5, 10, 20, 50], [1, 2, 5, 10, 20, 50])
    axes[0].legend(fontsize="small")
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, dpi=100)


def measure(problem, design):
    X, y = draw(LARGE, design)
    y = np.sign(y) if problem is ip.max_margin else y
    races = (race(lambda: X @ X.T, partial(problem, X, y, q), budget=4, rounds=5) for q in TARGETS)
    return [(solve.seconds / gram.seconds, solve.result) for gram, solve in races]


def reuse():
    table("Reuse and growth", ("measure", "ratio", "target", "error"), reuse_rows())


def reuse_rows():
    X, y = draw(LARGE)
    qs = np.linspace(1, 2, 20)
    path, cold = race(
        lambda: ip.min_norm_path(X, y, qs), lambda: [ip.min_norm(X, y, q) for q in qs], budget=12
    )
    yield ratio_row("20-point path / 20 cold solves", path, cold, 0.7, *path.result)
    for q in (1.5, 2):
        A = fsd.InterpolationOperator(X, q)
        A(X[:, 0])
        again, fresh = race(partial(A, y), partial(ip.min_norm, X, y, q))
        yield ratio_row(f"repeated 𝒜[μ] / first, q = {q:g}", again, fresh, 1, again.result)
    wide = draw((LARGE[0], 10 * LARGE[1]))
    for q in (1, 1.5, 2, 3, np.inf):
        large, small = race(
            partial(ip.min_norm, *wide, q), partial(ip.min_norm, X, y, q), budget=6, rounds=4
        )
        yield ratio_row(f"p = 200000 / p = 20000, q = {q:g}", large, small, 12, large.result)


def ratio_row(name, top, bottom, target, *fits):
    ratio = top.seconds / bottom.seconds
    return name, f"{ratio:.2f}", f"{target:g} {verdict(ratio <= target)}", error(*fits)
