"""Numbers and counts as a reader wants to see them."""

import math
from typing import Any, SupportsFloat

import numpy as np

_MOST_ENTRIES = 8


def number(value: SupportsFloat, precision: SupportsFloat = math.inf, error: float = 0.0) -> str:
    """Four digits, or as many more as it takes to show a change of `precision`. Counts are shown in full.

    No digit is shown that is smaller than the numerical `error`.
    """
    value, precision = supported(float(value), error), float(precision)
    if value.is_integer() and abs(value) < 1e15:
        return f"{value + 0:.0f}"
    digits = 4
    if math.isfinite(value) and 0 < precision < abs(value):
        digits = max(digits, math.ceil(math.log10(abs(value)) - math.log10(precision)) + 2)
    if 1e4 <= abs(value) < 1e15:
        digits = max(digits, math.ceil(math.log10(abs(value))) + 1)
    return f"{value:.{min(digits, 16)}g}"


def supported(value: float, error: float) -> float:
    """The value without the digits that its error makes meaningless."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return value
    return round(value, math.floor(-math.log10(error)))


def numbers(values: Any) -> str:
    """A number, a vector or a matrix, cut short if it is long."""
    values = np.asarray(values)
    if not values.ndim:
        return number(values)
    entries = [numbers(entry) for entry in values[:_MOST_ENTRIES]]
    return f"[{', '.join(entries + ['…'] * (len(values) > _MOST_ENTRIES))}]"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
