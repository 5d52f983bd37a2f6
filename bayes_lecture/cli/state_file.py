"""The file of `--state`: held by one run at a time, and replaced whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def held(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Another run waits, and then continues from this one's result. The system frees the lock of a run that dies."""
    if not path.resolve().parent.is_dir():
        raise ValueError(f"There is no folder {str(path.parent)!r} for the state.")
    lock = FileLock(_beside(path, "lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def replace_with(path: Path, pieces: Iterable[str]) -> None:
    """The new text reaches the disk under another name, and only then takes the old one's."""
    draft = _beside(path, "draft")
    try:
        with draft.open("w", encoding="ascii") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path.resolve())
    except OSError as error:
        raise OSError(f"{path} could not be written, and is as it was: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def _beside(path: Path, ending: str) -> Path:
    """A hidden file in the folder of the state itself, to which `path` may be only a link."""
    real = path.resolve()
    return real.with_name(f".{real.name}.{ending}")
