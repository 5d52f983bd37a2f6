"""`functools.cached_property`, for functions that take arguments."""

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
        results = vars(owner).setdefault(attribute, {})
        key = (*arguments, *keywords.items())
        if key not in results:
            results[key] = function(owner, *arguments, **keywords)
        return results[key]

    return look_up
