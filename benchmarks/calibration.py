"""How far each check of `interpolants verify` stays from its tolerance, over many seeds.

python -m benchmarks.calibration FIRST_SEED COUNT [--full] [CLAIM ...]
"""

import argparse
import time

import numpy as np
from joblib import Parallel, delayed

from interpolants import verify

from .harness import table


def timed(name, seed, full):
    start = time.perf_counter()
    return verify.run(name, seed=seed, full=full, n_jobs=1)[
        name
    ].checks, time.perf_counter() - start


def rows(runs):
    for checks in zip(*runs, strict=True):
        values, first = np.array([check.measured for check in checks]), checks[0]
        sign = -1 if first.at_least else 1
        room = sign * (first.tolerance - values.mean()) / (values.std(ddof=1) or np.nan)
        numbers = values.mean(), sign * (sign * values).max(), first.tolerance, room
        failures = sum(not check.passed for check in checks)
        yield first.setting, *(f"{number:.3g}" for number in numbers), failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("claims", nargs="*")
    parser.add_argument("--full", action="store_true")
    args = parser.parse_intermixed_args()
    seeds = range(args.first_seed, args.first_seed + args.count)
    for name in args.claims or [n for n, c in verify.CLAIMS.items() if args.full or not c.slow]:
        runs, seconds = zip(
            *Parallel(-1)(delayed(timed)(name, s, args.full) for s in seeds), strict=True
        )
        headings = ("setting", "mean", "worst", "tolerance", "room in sd", "failures")
        table(f"{name}, {np.mean(seconds):.1f} s a run", headings, rows(runs))
