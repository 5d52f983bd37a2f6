"""The passes along a chain, compiled. Each overwrites an argument. `band[node, i, k]` is R's element (i, i + k)."""

import math

import numba
import numpy as np

from bayes_lecture.caching import compiled

# Outside this range, squares overflow or underflow.
_TINY, _HUGE = 1e-140, 1e140


@numba.njit(inline="always", error_model="numpy")
def _rotation(keep: float, clear: float) -> tuple[float, float]:
    """The cosine and sine that turn (keep, clear) into (its length, 0)."""
    length = math.sqrt(keep * keep + clear * clear)
    if not _TINY < length < _HUGE:
        length = math.hypot(keep, clear)
    return keep / length, clear / length


@compiled(numba.njit, "void(f8[:, :, ::1], i8[::1], i8[::1], i8, f8[:, :, ::1])")
def rotate_in(columns: np.ndarray, first: np.ndarray, order: np.ndarray, width: int, top: np.ndarray) -> None:
    """Rotate each row into `top`, which is the band and what stands beside it. What is left goes back to `columns`.

    Rows come in the `order` of their `first` coordinates, so no rotation reaches past a row's own window. Both arrays
    have the nodes last.
    """
    length, across, nodes = top.shape
    row, cos, sin = np.empty((across, nodes)), np.empty(nodes), np.empty(nodes)
    for index in order:
        for k in range(across):
            for node in range(nodes):
                row[k, node] = columns[k, index, node]
        for i in range(first[index], min(first[index] + width, length)):
            # This loop has no branch, so the processor does several nodes at once. The next mends what it got wrong.
            unusual = 0
            for node in range(nodes):
                size = math.sqrt(top[i, 0, node] ** 2 + row[0, node] ** 2)
                unusual += (size <= _TINY) | (size >= _HUGE)
                cos[node], sin[node] = top[i, 0, node] / size, row[0, node] / size
            for node in range(nodes if unusual else 0):
                cos[node], sin[node] = _rotation(top[i, 0, node], row[0, node]) if row[0, node] != 0 else (1.0, 0.0)
            for k in range(across):
                # The window moves on by one.
                target = k - 1 if 0 < k < width else k
                for node in range(nodes):
                    upper, lower = top[i, k, node], row[k, node]
                    top[i, k, node] = cos[node] * upper + sin[node] * lower
                    row[target, node] = cos[node] * lower - sin[node] * upper
            for node in range(nodes):
                row[width - 1, node] = 0.0
        for k in range(width, across):
            for node in range(nodes):
                columns[k, index, node] = row[k, node]


@compiled(numba.njit, "void(f8[:, :, ::1], f8[:, ::1])")
def substitute_back(band: np.ndarray, vectors: np.ndarray) -> None:
    """R⁻¹ times each vector. The vectors take the nodes in turn."""
    nodes, length, width = band.shape
    for index in range(len(vectors)):
        root, x = band[index % nodes], vectors[index]
        for i in range(length - 1, -1, -1):
            total = x[i]
            for k in range(1, min(width, length - i)):
                total -= root[i, k] * x[i + k]
            x[i] = total / root[i, 0]


@compiled(numba.njit, "void(f8[:, :, ::1], f8[:, ::1])")
def substitute_forward(band: np.ndarray, vectors: np.ndarray) -> None:
    """Each vector times R⁻¹."""
    nodes, length, width = band.shape
    for index in range(len(vectors)):
        root, x = band[index % nodes], vectors[index]
        for i in range(length):
            x[i] /= root[i, 0]
            for k in range(1, min(width, length - i)):
                x[i + k] -= root[i, k] * x[i]


@numba.njit(inline="always", error_model="numpy")
def _step_back(windows: np.ndarray, band: np.ndarray, place: int) -> None:
    """From the triangular root of the covariance of the coordinates after `place`, to that of those from it on."""
    last = windows.shape[1] - 1
    for node in range(len(windows)):
        # The last coordinate leaves, and its z is folded into those of the others.
        for j in range(last - 1, -1, -1):
            if windows[node, j, last] != 0:
                cos, sin = _rotation(windows[node, j, j], windows[node, j, last])
                for i in range(j + 1):
                    kept, folded = windows[node, i, j], windows[node, i, last]
                    windows[node, i, j] = cos * kept + sin * folded
                    windows[node, i, last] = cos * folded - sin * kept
        for i in range(last, 0, -1):
            for j in range(last, i - 1, -1):
                windows[node, i, j] = windows[node, i - 1, j - 1]
        # The new one is its own z, less what its row of R takes from the others.
        windows[node, 0, 0] = 1 / band[node, place, 0]
        for j in range(1, last + 1):
            total = 0.0
            for i in range(1, j + 1):
                total += band[node, place, i] * windows[node, i, j]
            windows[node, 0, j] = -total / band[node, place, 0]


@compiled(numba.njit, "void(f8[:, :, ::1], i8[::1], i8[::1], f8[:, :, :, ::1])")
def load_windows(band: np.ndarray, first: np.ndarray, order: np.ndarray, weights: np.ndarray) -> None:
    """Turn weights on the coordinates from `first` on into weights on independent standard Normals.

    Each step waits for the one before it, so all the nodes take a step together.
    """
    nodes, length, width = band.shape
    windows, start = np.zeros((nodes, width, width)), length
    for index in order[::-1]:
        while start > first[index]:
            start -= 1
            _step_back(windows, band, start)
        for node in range(nodes):
            for element in range(weights.shape[2]):
                for j in range(width - 1, -1, -1):
                    total = 0.0
                    for i in range(j + 1):
                        total += weights[node, index, element, i] * windows[node, i, j]
                    weights[node, index, element, j] = total
