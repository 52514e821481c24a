"""Refuse a dense array before it exhausts the machine."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

import psutil

_OVERRIDE = "INTERPOLANTS_MEMORY_GB"
# Inside a container psutil reports the host's memory; these hold the container's own limit.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """The bytes that one process may use."""
    if not (given := os.environ.get(_OVERRIDE)):
        return _installed()
    try:
        if float(given) > 0:
            return float(given) * 1e9
    except ValueError:
        pass
    raise ValueError(f"{_OVERRIDE} must be a positive number of gigabytes; got {given!r}.")


@cache
def _installed() -> int:
    texts = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.is_file()]
    return min([psutil.virtual_memory().total, *(int(text) for text in texts if text.isdigit())])


def fits_in_memory(rows: float, columns: float, copies: float) -> bool:
    """Whether so many float64 arrays of this shape fit."""
    return 8.0 * rows * columns * copies <= memory_limit()


def require_memory(rows: int, columns: int, copies: float, what: str, advice: str) -> None:
    """Raise MemoryError unless so many float64 arrays of this shape fit."""
    if not fits_in_memory(rows, columns, copies):
        shape = " x ".join(f"{k:,}" if k < 1e15 else f"{k:.3g}" for k in (rows, columns))
        raise MemoryError(
            f"{what} is a dense {shape} array and needs about "
            f"{8e-9 * rows * columns * copies:.3g} GB with its work space; the limit is "
            f"{memory_limit() / 1e9:.3g} GB ({_OVERRIDE} overrides it). {advice}"
        )
