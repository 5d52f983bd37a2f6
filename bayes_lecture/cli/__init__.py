"""The `bayes-lecture` command. It imports nothing heavy until its arguments are known to be valid."""

import importlib
import os
import sys
import traceback
from collections.abc import Sequence

from bayes_lecture.errors import NoExactSolution

from .arguments import build_parser
from .exit_status import BROKEN_PIPE, INTERRUPTED, NO_ANSWER
from .garbage import uncollected


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    # By default OpenBLAS's idle threads spin for a tenth of a second, on the cores that would read the table.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        with uncollected():
            command = importlib.import_module(f"{__name__}.{arguments.command}")
        status = command.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain about the closed pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
    except (ValueError, OSError, MemoryError, NoExactSolution) as error:
        print(f"bayes-lecture: error: {_described(error)}", file=sys.stderr)
        return NO_ANSWER
    except Exception:
        # A bug. Python's own status for it, 1, would read as a verdict of "fail".
        traceback.print_exc()
        return NO_ANSWER
    return status


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
