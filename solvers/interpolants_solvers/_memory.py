"""Refuse a dense array before it exhausts the machine."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

# Assumed where the operating system does not say.
_DEFAULT_BYTES = 16 * 2**30
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def _memory_bytes() -> int:
    total = _DEFAULT_BYTES
    with suppress(AttributeError, OSError, ValueError):
        total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            total = min(total, int(Path(path).read_text()))
    return total


def fits_in_memory(rows: int, columns: int, copies: int) -> bool:
    """Whether so many float64 arrays of this shape fit."""
    return 8 * rows * columns * copies <= _memory_bytes()


def require_memory(rows: int, columns: int, copies: int, what: str, advice: str) -> None:
    """Raise MemoryError unless so many float64 arrays of this shape fit."""
    if not fits_in_memory(rows, columns, copies):
        raise MemoryError(
            f"{what} is a dense {rows:,} x {columns:,} array and needs about "
            f"{8 * rows * columns * copies / 1e9:,.0f} GB with its work space; this machine has "
            f"{_memory_bytes() / 1e9:,.0f} GB. {advice}"
        )
