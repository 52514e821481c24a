"""An opt-in progress bar."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from interpolants_solvers.internal import Array

_Item = TypeVar("_Item")


def track(items: Iterable[_Item], total: int, description: str, show: bool) -> Iterable[_Item]:
    """`items`, counted off on standard error if `show` is set."""
    if not show:
        return items
    from rich import console, progress

    stderr = console.Console(stderr=True)
    return progress.track(items, description, total, console=stderr, transient=True)


@contextmanager
def shared_bar(weights: Sequence[float], description: str, show: bool) -> Iterator[Array]:
    """An array in which each task, in any process, records the share of its work that is done."""
    if not show:
        yield np.zeros(len(weights))
        return
    from rich import console, progress

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # joblib hands a memory-mapped array to its workers by reference.
        shares = np.memmap(Path(folder) / "shares", float, "w+", shape=len(weights))

        class Bar(progress.Progress):
            def get_renderables(self) -> Iterable[Any]:
                for task in self.task_ids:
                    self.update(task, completed=float(shares @ weights))
                return super().get_renderables()

        with Bar(console=console.Console(stderr=True), transient=True) as bar:
            bar.add_task(description, total=sum(weights))
            yield shares
