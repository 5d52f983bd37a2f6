"""A search that finds the very float, however many orders of magnitude lie between its bounds."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike


def first_float(holds: Callable[[np.ndarray], ArrayLike], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The least float in (low, high] from which `holds` is true, or `high`. Elementwise, in 64 halvings at most."""
    low, high = _ranks(low), _ranks(high)
    while np.any(low + 1 < high):
        # Their mean, rounded up. Their sum could overflow.
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        is_past = holds(_floats(middle))
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return _floats(high)


def _ranks(x: np.ndarray) -> np.ndarray:
    """How many floats lie between 0 and each, since positive ones are ordered as their bits are."""
    bits = np.abs(x, dtype=float).view(np.int64)
    return np.where(x < 0, -bits, bits)


def _floats(ranks: np.ndarray) -> np.ndarray:
    return np.sign(ranks) * np.abs(ranks).view(float)
