"""Independent pieces of NumPy work on every core. NumPy lets go of the interpreter while it computes."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads[T, R](function: Callable[[T], R], pieces: Iterable[T]) -> list[R]:
    # A new thread does not inherit the caller's setting.
    quiet = np.errstate(all="ignore")(function)
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(quiet, pieces))
