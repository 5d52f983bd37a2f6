"""PyMC and nutpie answer Ctrl-C with the draws that they have so far, and those would be judged as a whole run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class _Interrupt(BaseException):
    """Passes through a sampler's `except KeyboardInterrupt`."""


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise _Interrupt


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """Ctrl-C raises KeyboardInterrupt out of this block, whatever in it would catch one."""
    # Only the main thread gets interrupts, and a program with a handler of its own keeps it.
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    except _Interrupt:
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
