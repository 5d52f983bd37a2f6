"""A file that is replaced whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path


def replace_with(path: Path, pieces: Iterable[str]) -> None:
    """The new text reaches the disk under another name, and only then takes the old one's."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file, so it cannot be replaced.")
    # Two processes may write at once, so each has a draft of its own.
    draft = beside(path, f"{uuid.uuid4().hex[:8]}.draft")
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


def beside(path: Path, ending: str) -> Path:
    """A hidden file in the folder of the file itself, to which `path` may be only a link."""
    real = path.resolve()
    return real.with_name(f".{real.name}.{ending}")
