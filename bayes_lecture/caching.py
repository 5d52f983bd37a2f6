"""Work that is done once: results in memory, and compiled code on disk."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate


def remembered[Owner, **Key, Result](
    function: Callable[Concatenate[Owner, Key], Result],
) -> Callable[Concatenate[Owner, Key], Result]:
    """Compute each result once. It is kept on the first argument, which must never change, and goes when that does."""
    attribute = f"results of {function.__module__}.{function.__qualname__}"

    @wraps(function)
    def look_up(owner: Owner, /, *arguments: Key.args, **keywords: Key.kwargs) -> Result:
        results = owner.__dict__.setdefault(attribute, {})
        key = (*arguments, *keywords.items()) if keywords else arguments
        if key not in results:
            results[key] = function(owner, *arguments, **keywords)
        return results[key]

    return look_up


def compiled[Result](
    compiler: Callable[..., Callable[..., Result]], signature: object
) -> Callable[[Callable[..., object]], Result]:
    """A decorator that compiles with `numba.njit` or `numba.cfunc`, and keeps the code on disk if it can."""

    def decorate(function: Callable[..., object]) -> Result:
        try:
            return compiler(signature, cache=True, error_model="numpy")(function)
        except (RuntimeError, OSError):
            # numba raises where no folder is writable, or the disk is full.
            return compiler(signature, error_model="numpy")(function)

    return decorate
