"""Independent pieces of NumPy work on every core. NumPy lets go of the interpreter while it computes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Event, Lock

import numpy as np
from threadpoolctl import ThreadpoolController

_LIMITING = Lock()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads[T, R](function: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    """`function` of each piece. The calling thread works too, since a new one can wait a millisecond for a core."""
    results: dict[int, R] = {}
    # All threads take from this one iterator, so each piece is done once.
    waiting = enumerate(pieces)
    has_failed = Event()

    # A new thread does not inherit the caller's setting.
    @np.errstate(all="ignore")
    def work() -> None:
        try:
            for position, piece in waiting:
                if not has_failed.is_set():
                    results[position] = function(piece)
        except BaseException:
            has_failed.set()
            raise

    with ThreadPoolExecutor(cores()) as pool:
        helpers = [pool.submit(work) for _ in range(min(cores(), len(pieces)) - 1)]
        work()
    for helper in helpers:
        helper.result()
    return [results[position] for position in range(len(pieces))]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For thousands of small factorisations, each of which would take longer to share out than to do."""
    # The limit is the whole process's, so only the first to ask sets it and lifts it.
    if not _LIMITING.acquire(blocking=False):
        yield
        return
    try:
        with _blas_libraries().limit(limits=1):
            yield
    finally:
        _LIMITING.release()


@cache
def _blas_libraries() -> ThreadpoolController:
    """Only those that are loaded can be found, and SciPy has one of its own."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")
