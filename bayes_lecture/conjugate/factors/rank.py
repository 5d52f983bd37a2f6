"""When a column of some equations counts as a combination of the others. `lengths` are those of the columns."""

import numpy as np

from .base import Factor

# A column is dependent if its independent part is below this share of its length.
_TOLERANCE = 1e-12


def is_dependent(factor: Factor, lengths: np.ndarray) -> np.ndarray:
    """The part of a column that no others explain is 1 / sd long. One such column may spoil the sds of the rest."""
    with np.errstate(all="ignore"):
        return ~(lengths * np.sqrt(factor.variances) * _TOLERANCE < 1)


def has_tiny_pivot(factor: Factor, lengths: np.ndarray) -> np.ndarray:
    """A cheaper test, by the earlier columns alone. It misses a duration, which is short beside its start and end."""
    return factor.diagonal <= _TOLERANCE * lengths
