"""The loop of `CrossedSquares`, compiled."""

import numba
import numpy as np

from bayes_lecture.caching import compiled


@compiled(numba.njit, "f8[:, ::1](f8[::1], i8[::1], u8[::1], i8)")
def without_leaves(cells: np.ndarray, starts: np.ndarray, columns: np.ndarray, leaves: int) -> np.ndarray:
    """What is left of an upper triangle once its first rows are eliminated. Those meet none of each other.

    Row i has the `cells` from `starts[i]` on, the diagonal first. `columns` count from the first that is no leaf's.
    """
    across = len(starts) - 1 - leaves
    left = np.zeros((across, across))
    for row in range(across):
        for cell in range(starts[leaves + row], starts[leaves + row + 1]):
            left[row, columns[cell]] = cells[cell]
    for leaf in range(leaves):
        own = slice(starts[leaf] + 1, starts[leaf + 1])
        values, places, pivot = cells[own], columns[own], cells[starts[leaf]]
        for first in range(len(values)):
            target, share = left[places[first]], values[first] / pivot
            for second in range(first, len(values)):
                target[places[second]] -= share * values[second]
    return left
