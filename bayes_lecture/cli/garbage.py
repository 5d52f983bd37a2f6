"""A pause in garbage collection."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For imports and JSON, which make so many lasting objects that searching them is much of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
