"""Numbers and counts as a reader wants to see them."""

import decimal
import math
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

_MOST_ENTRIES = 8


def number(value: SupportsFloat, precision: SupportsFloat = math.inf, error: SupportsFloat = 0.0) -> str:
    """Four digits, or as many more as it takes to show a change of `precision`. Counts are shown in full.

    No digit is shown that is smaller than the numerical `error`.
    """
    value = supported(float(value), float(error))
    precision = float(precision)
    if is_count(value):
        # Adding 0 turns −0 into 0.
        return f"{value + 0:.0f}"
    digits = 4
    if math.isfinite(value) and 0 < precision < abs(value):
        digits = max(digits, math.ceil(math.log10(abs(value)) - math.log10(precision)) + 2)
    if 1e4 <= abs(value) < 1e15:
        digits = max(digits, math.ceil(math.log10(abs(value))) + 1)
    return f"{value:.{min(digits, 16)}g}"


def is_count(value: float) -> bool:
    """Whether it is a whole number that is small enough to show in full."""
    return value.is_integer() and abs(value) < 1e15


def supported(value: float, error: float) -> float:
    """The value without the digits that its error makes meaningless."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return value
    # Adding zero turns −0 into 0.
    return round(value, math.floor(-math.log10(error))) + 0.0


def numbers(values: ArrayLike) -> str:
    """A number, a vector or a matrix, cut short if it is long."""
    values = np.asarray(values)
    if not values.ndim:
        return number(values)
    entries = [numbers(entry) for entry in values[:_MOST_ENTRIES]]
    if len(values) > _MOST_ENTRIES:
        entries.append("…")
    return f"[{', '.join(entries)}]"


def rounded(value: float, digits: int = 2) -> str:
    """A size as a sentence gives it: a few digits, and no exponent between a millionth and a million."""
    if value and not 1e-6 <= abs(value) < 1e6:
        return f"{value:.{digits}g}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def rounded_up(bound: float) -> str:
    """To one digit, and so that it is still a bound."""
    return f"{float(decimal.Context(1, decimal.ROUND_UP).create_decimal(f'{bound:.12g}')):g}"


def percent(share: float, digits: int = 2) -> str:
    """A share that is near 100% gets the further digits that tell it from 100%."""
    from_whole = abs(1 - share)
    if 1e-12 < from_whole < 0.01:
        digits += math.ceil(-math.log10(from_whole)) - 1
    return f"{rounded(100 * share, digits)}%"


def counted(count: float, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,.0f} {noun}{ending}"
