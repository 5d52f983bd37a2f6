"""Batches that are read on another thread, while this one does something else."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Condition

from bayes_lecture.tables.batch import Batch

MOST_WAITING_BYTES = 2**25


@contextmanager
def read_ahead(batches: Iterable[Batch]) -> Iterator[Iterator[Batch]]:
    """The same batches, and then any error that ended them. Reading starts at once, and stops with the `with` block."""
    waiting: deque[Batch | None] = deque()
    change, is_wanted = Condition(), True

    def put(batch: Batch | None) -> None:
        with change:
            waiting.append(batch)
            change.notify()

    def may_go_on() -> bool:
        return not is_wanted or sum(x.nbytes for x in waiting if x) < MOST_WAITING_BYTES

    def read() -> None:
        try:
            for batch in batches:
                put(batch)
                with change:
                    change.wait_for(may_go_on)
                if not is_wanted:
                    break
        finally:
            put(None)

    def take() -> Batch | None:
        with change:
            change.wait_for(lambda: waiting)
            change.notify()
            return waiting.popleft()

    def taken() -> Iterator[Batch]:
        yield from iter(take, None)
        reading.result()

    with ThreadPoolExecutor(max_workers=1) as thread:
        reading = thread.submit(read)
        try:
            yield taken()
        finally:
            with change:
                is_wanted = False
                change.notify()
