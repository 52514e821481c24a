"""Hold BLAS to one thread within a parallel task."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_limits: list[Any] = []
_lock = threading.Lock()
_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """More threads would oversubscribe the cores, and change the rounding.

    The limit is the whole process's, so among a worker's threads the last one out lifts it.
    """
    with _lock:
        _limits.append(_controller().limit(limits=1, user_api="blas"))
        _disown()
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
            _disown()


def _disown() -> None:
    """threadpoolctl heeds only the thread that last set a limit, until it leaves a `with`."""
    with _controller().limit():
        pass
