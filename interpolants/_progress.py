"""An opt-in progress bar."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def track(items: Iterable[_Item], total: int, description: str, show: bool) -> Iterable[_Item]:
    """`items`, counted off on standard error if `show` is set."""
    if not show:
        return items
    from rich import console, progress

    stderr = console.Console(stderr=True)
    return progress.track(items, description, total, console=stderr, transient=True)
