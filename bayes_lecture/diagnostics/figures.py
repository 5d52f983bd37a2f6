"""Sizes as a sentence gives them: two digits, however large or small they are."""

import numpy as np


def rounded(value: float, digits: int = 2) -> str:
    """With no exponent, short of a million or a millionth."""
    if value and not 1e-6 <= abs(value) < 1e6:
        return f"{value:.{digits}g}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def percent(share: float) -> str:
    """A share that is near 100% gets the digits that tell it from 100%."""
    from_whole = abs(1 - share)
    more = int(np.ceil(-np.log10(from_whole))) - 1 if 1e-12 < from_whole < 0.01 else 0
    return f"{rounded(100 * share, 2 + more)}%"
