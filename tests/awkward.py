"""Small seeded problems from awkward families, each solved as usual and then with a proof.

`python tests/awkward.py 0 5000` prints the counts over that range of seeds.
"""

import math
import sys
import warnings
from collections import Counter

import numpy as np
from scipy import sparse

import interpolants as ip

QS = [1, 1.01, 1.3, 2, 2, 3, 10, math.inf]
# From this seed on, the cases also mix radii, positivity and free columns.
WITH_OPTIONS = 9000


def near_duplicates(X, rng):
    copies = rng.integers(len(X), size=len(X))
    return X[copies] + 10 ** rng.uniform(-12, -2) * X


def one_hot(X, rng):
    n, p = X.shape
    levels = [np.eye(4)[rng.integers(4, size=n)] for _ in range(p // 4 + 1)]
    return np.hstack(levels)[:, :p]


def vandermonde(X, rng):
    n, p = X.shape
    return np.vander(rng.uniform(*rng.choice([(-1, 1), (0, 1), (1, 3)]), n), p, increasing=True)


FAMILIES = {
    "graded rows": lambda X, rng: X * 10 ** rng.uniform(-6, 6, (len(X), 1)),
    "graded columns": lambda X, rng: X * 10 ** rng.uniform(-5, 5, X.shape[1]),
    "near-duplicates": near_duplicates,
    "offsets": lambda X, rng: X + 10 ** rng.uniform(0, 9, X.shape[1]) * (X[0] > 0),
    "counts": lambda X, rng: rng.poisson(np.exp(2 * X[0]), X.shape),
    "one-hot": one_hot,
    "Vandermonde": vandermonde,
    "sparse": lambda X, rng: sparse.csr_array(X * (rng.random(X.shape) < 0.3)),
    "float32": lambda X, rng: (X.cumsum(axis=1) + 10 * X[0]).astype(np.float32),
}


def case(seed):
    """A family's name, and a function that solves one of its problems with any keywords."""
    rng = np.random.default_rng(seed)
    family = list(FAMILIES)[seed % len(FAMILIES)]
    n = int(rng.integers(2, 13))
    p = int(rng.choice([max(n // 2, 1), n, n + 1, 3 * n, 8 * n]))
    X = FAMILIES[family](rng.standard_normal((n, p)), rng)
    y = rng.standard_normal(n)
    if p < n or rng.random() < 0.3:
        y = X @ (rng.standard_normal(p) * (np.arange(p) < 3))
    labels, q = np.where(y > np.median(y), 1, -1), QS[rng.integers(len(QS))]
    options, strength = {"fit_intercept": bool(rng.integers(2))}, 10 ** rng.uniform(-2, 1)
    kind = rng.choice(5, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    if kind < 2 and rng.random() < 0.25:
        options["penalty_weights"] = rng.lognormal(0, 2, p)
    function, *arguments = [
        (ip.min_norm, y, q),
        (ip.max_margin, labels, q),
        (ip.sqrt_lasso, y, strength),
        (ip.squared_hinge, labels, strength),
        (ip.solvers.surrogate, y, q, strength),
    ][kind]
    if seed >= WITH_OPTIONS:
        options["positive"] = bool(rng.random() < 0.4)
        if rng.random() < 0.4:
            options["penalty_weights"] = rng.lognormal(0, 1, p) * (rng.random(p) > 1.5 / p)
        if kind == 0 and rng.random() < 0.7:
            options["radius"] = np.linalg.norm(y) * 10 ** rng.uniform(-4, 0)
    return family, lambda **more: function(X, *arguments, **options, **more)


def outcome(seed):
    """The default solve's status, and how its bracket stands to the proved one."""
    _, solve = case(seed)
    with warnings.catch_warnings(action="ignore", category=ip.ConvergenceWarning):
        try:
            fit = solve()
        except ip.InfeasibleError:
            return "infeasible", ""
        proved = solve(prove=True)
    if fit.lower > proved.upper or proved.lower > fit.upper:
        cut = fit.support_vectors is None and fit.rank is not None and fit.rank < fit.dual.size
        return fit.status, "rank cut, apart" if cut else "APART"
    return fit.status, "overlap" if proved.upper < math.inf else "overlap, upper not proved"


if __name__ == "__main__":
    for key, count in sorted(Counter(map(outcome, range(*map(int, sys.argv[1:])))).items()):
        print(*key, count, sep="\t")  # noqa: T201
