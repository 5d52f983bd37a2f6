"""MODEL on the command line: a lecture's name, or a user's file."""

import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_lecture import models

if TYPE_CHECKING:
    import pymc as pm


def is_file(model: str) -> bool:
    if model not in models.NAMES and not model.endswith(".py"):
        raise ValueError(f"{model!r} is neither a .py file nor a lecture model: {', '.join(models.NAMES)}.")
    return model not in models.NAMES


def model_in(path: Path) -> "pm.Model":
    """Run a user's file, except for its `__main__` block, and take its `model`."""
    path.open().close()  # A file that cannot be opened is reported as such, and not as an error in it.
    try:
        with _as_script(path), _output_to_stderr():
            names = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}," if lines else path
        raise ValueError(f"{where} raised {type(error).__name__}: {error}") from None

    import pymc as pm

    if not isinstance(names.get("model"), pm.Model):
        raise ValueError(f"{path} must define a PyMC model at its top level: `with pm.Model() as model:`.")
    return names["model"]


@contextmanager
def _as_script(path: Path) -> Iterator[None]:
    """The file can import its neighbours, and does not take our arguments for its own."""
    before = sys.path, sys.argv
    sys.path, sys.argv = [str(path.resolve().parent), *sys.path], [str(path)]
    try:
        yield
    finally:
        sys.path, sys.argv = before


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Keeps `--json` valid. Subprocesses and compiled code write to the descriptor, past `sys.stdout`."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
