"""Says that something slow is under way, where a person is watching."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape

PATIENCE = 2.0
"""Seconds before anything is shown."""


@contextmanager
def shown_if_slow(message: str) -> Iterator[None]:
    """A spinner on stderr, which disappears when the block ends. A log file gets nothing."""
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield
        return
    status = console.status(escape(message))
    timer = threading.Timer(PATIENCE, status.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        status.stop()
