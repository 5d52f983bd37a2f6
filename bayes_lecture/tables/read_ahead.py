"""An iterator that runs ahead of its consumer, on another thread."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Protocol


class _Weighed(Protocol):
    @property
    def nbytes(self) -> int: ...


@contextmanager
def read_ahead[T: _Weighed](items: Iterator[T], most_bytes: int) -> Iterator[Iterator[T]]:
    """The same items, and then any error. Reading starts at once, and pauses while `most_bytes` are waiting.

    A pause ends the thread's task, so a consumer that is abandoned cannot keep the process alive.
    """
    ready = SimpleQueue[T | BaseException]()
    bytes_read = bytes_taken = 0
    is_over = False

    def fill() -> None:
        nonlocal bytes_read, is_over
        try:
            while bytes_read - bytes_taken < most_bytes and not is_over:
                item = next(items)
                bytes_read += item.nbytes
                ready.put(item)
        except BaseException as end:
            is_over = True
            ready.put(end)

    def take() -> Iterator[T]:
        nonlocal bytes_taken
        while not isinstance(item := ready.get(), BaseException):
            bytes_taken += item.nbytes
            thread.submit(fill)
            yield item
        if not isinstance(item, StopIteration):
            raise item

    with ThreadPoolExecutor(max_workers=1) as thread:
        thread.submit(fill)
        try:
            yield take()
        finally:
            is_over = True
