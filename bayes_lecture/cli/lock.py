"""The file of `--state` is held by one run at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bayes_lecture.data.storage.writing import beside


@contextmanager
def held(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Another run waits, and then continues from this one's result. The system frees the lock of a run that dies."""
    if not path.resolve().parent.is_dir():
        raise ValueError(f"There is no folder {str(path.parent)!r} for the state.")
    lock = FileLock(beside(path, "lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
