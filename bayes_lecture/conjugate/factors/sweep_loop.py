"""The loop of a `Sweep`, compiled: Gentleman's rotations, which take no square root.

R is held as √d × U, with d on the diagonal of `top` and the unit triangle U above it. Every array has the nodes last,
and no loop over them branches, so that the processor does several at once.
"""

import math

import numba
import numpy as np

from bayes_lecture.caching import compiled

# A pivot below the first counts as zero. Between the other two, nothing that it depends on has left floating point.
_NOTHING, _TINY, _HUGE = 1e-200, 1e-100, 1e100


@numba.njit(inline="always", error_model="numpy")
def _column_at(step: int, first: int, width: int) -> int:
    """Counting from the column `first`, round the window and on to the shared columns."""
    if step >= width:
        return step
    return first + step if first + step < width else first + step - width


@numba.njit(inline="always", error_model="numpy")
def _rotate_in(
    row: np.ndarray, weight: np.ndarray, first: int, width: int, top: np.ndarray, lost: np.ndarray, turn: np.ndarray
) -> None:
    """Leaves the row's residual in its last column. `lost` adds up the squares of what is taken from each column."""
    across, nodes = row.shape
    for step in range(across - 1):
        pivot, active = _column_at(step, first, width), 0
        for node in range(nodes):
            active += weight[node] * row[pivot, node] != 0
        if not active:
            continue
        for node in range(nodes):
            before, weighted = top[pivot, pivot, node], weight[node] * row[pivot, node]
            after = before + weighted * row[pivot, node]
            is_zero, inverse = after < _NOTHING, 1 / after
            top[pivot, pivot, node] = 0.0 if is_zero else after
            turn[0, node], turn[1, node] = (1.0, 0.0) if is_zero else (before * inverse, weighted * inverse)
            weight[node] *= turn[0, node]
        for later in range(step + 1, across):
            column = _column_at(later, first, width)
            for node in range(nodes):
                upper, lower = top[pivot, column, node], row[column, node]
                taken = row[pivot, node] * upper
                top[pivot, column, node] = turn[0, node] * upper + turn[1, node] * lower
                row[column, node] = lower - taken
                lost[column, node] += weight[node] * taken * taken


@numba.njit(inline="always", error_model="numpy")
def _is_unusual(x: float) -> bool:
    return not (x > _TINY) & (x < _HUGE)


@numba.njit(inline="always", error_model="numpy")
def _finish(column: int, top: np.ndarray, lost: np.ndarray, product: np.ndarray, found: np.ndarray) -> None:
    """Notes a coordinate that no more rows involve, and clears its place."""
    unusual, pivots, own, most = 0, top[column, column], lost[column], found[2]
    for node in range(len(product)):
        most[node] = max(most[node], own[node] / pivots[node])
        product[node] *= pivots[node]
        unusual += _is_unusual(product[node]) | _is_unusual(pivots[node])
        own[node] = 0.0
    # A logarithm is slow, so it is taken of many pivots at a time.
    for node in range(len(product) if unusual else 0):
        if _is_unusual(top[column, column, node]):
            found[1, node], product[node] = math.nan, 1.0
        elif _is_unusual(product[node]):
            found[0, node], product[node] = found[0, node] + math.log(product[node]), 1.0
    for other in range(top.shape[1]):
        for node in range(len(product)):
            top[column, other, node] = 0.0


@compiled(numba.njit, "f8[:, ::1](i8[:, ::1], i8[:, ::1], f8[::1], f8[:, ::1], i8, i8, i8)")
def sweep(
    rows: np.ndarray, terms: np.ndarray, values: np.ndarray, table: np.ndarray, length: int, width: int, shared: int
) -> np.ndarray:
    """`rows` are (first coordinate, end of its terms, source of its weight), and `terms` are (column, source).

    For each node, it gives the log determinant, the squares, the most that any pivot has lost beside what is left of
    it, and what the response has lost. The squares are NaN if some pivot is out of range.
    """
    across, nodes = width + shared + 1, table.shape[1]
    top, lost, row = np.zeros((across, across, nodes)), np.zeros((across, nodes)), np.empty((across, nodes))
    weight, turn, product, found = np.empty(nodes), np.empty((2, nodes)), np.ones(nodes), np.zeros((4, nodes))
    done, oldest, term = 0, 0, 0
    for index in range(len(rows)):
        first, end, source = rows[index, 0], rows[index, 1], rows[index, 2]
        while done < first:
            _finish(oldest, top, lost, product, found)
            done, oldest = done + 1, oldest + 1 if oldest + 1 < width else 0
        for node in range(nodes):
            weight[node] = table[source, node]
        row.fill(0.0)
        while term < end:
            column, source, value = terms[term, 0], terms[term, 1], values[term]
            for node in range(nodes):
                row[column, node] += value * table[source, node]
            term += 1
        _rotate_in(row, weight, oldest, width, top, lost, turn)
        for node in range(nodes):
            found[1, node] += weight[node] * row[across - 1, node] ** 2

    for place in range(done, length + shared):
        _finish(place % width if place < length else place - length + width, top, lost, product, found)
    for node in range(nodes):
        found[0, node] += math.log(product[node])
        found[2, node], found[3, node] = max(found[2, node], 1.0), lost[across - 1, node]
    return found
