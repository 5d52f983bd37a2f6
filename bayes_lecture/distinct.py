"""The distinct values of an integer array, without a sort where they lie close together."""

import numpy as np


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and each value's position among them."""
    low, high = int(values.min()), int(values.max())
    if high - low > 4 * values.size + 1024:
        return np.unique(values, return_inverse=True)
    steps = values.astype(np.intp, copy=False) - low if low else values
    present = np.zeros(high - low + 1, bool)
    present[steps] = True
    positions = steps
    if not present.all():
        # The smallest signed type keeps this table in the processor's cache.
        dtype = np.min_scalar_type(-len(present) - 1)
        position_of_step = np.cumsum(present, dtype=dtype) - 1
        positions = position_of_step[steps]
    return np.flatnonzero(present) + low, positions.astype(np.intp, copy=False)
