"""A `Target`'s log density and gradient, as the C functions that nutpie calls.

Every conjugate model has this one form, so it is compiled once for all of them, and cached on disk if it can be.
"""

import math
from collections.abc import Callable

import numba
import numpy as np
from numba import types
from numba.core.ccallback import CFunc

from bayes_lecture.caching import compiled
from bayes_lecture.conjugate.target import Target

from .coordinates import coordinates_for

type _Pointer = np.ndarray
"""A pointer to doubles, which numba lets a function index like a vector."""

_NUMBERS = types.CPointer(types.float64)
# nutpie takes this status as a divergence, and any negative one as fatal.
_NOT_FINITE = 4
# A packed target is its header, these fields for each coordinate, the matrix by rows, and the substitutions.
_HEADER = 3
_CENTRE, _WIDTH, _LEFT, _RIGHT, _LINEAR, _SOFTPLUS, _EXPONENTIATED, _FIELDS = range(8)


def pack(target: Target) -> np.ndarray:
    """A target as the one array of floats that the C functions read."""
    matrix = target.matrix.tocsr(copy=True)
    matrix.eliminate_zeros()
    used = np.diff(matrix.indptr) > 0
    matrix = matrix[used]
    fields = np.column_stack([*coordinates_for(target), target.linear, target.softplus, target.exponentiated])
    header = [matrix.shape[0], matrix.nnz, len(target.substitutions)]
    by_rows = [target.offset[used], matrix.indptr, matrix.indices, matrix.data]
    return np.concatenate([header, fields.ravel(), *by_rows, target.substitutions.ravel()], dtype=float)


def _c_function(*arguments: types.Type) -> Callable[[Callable[..., int]], CFunc]:
    return compiled(numba.cfunc, types.int64(*arguments))


@numba.njit(inline="always")
def _softplus(x: float) -> tuple[float, float]:
    """log(1 + eˣ) and its slope."""
    small = math.exp(-abs(x))
    total = 1 + small
    # This is log1p(small) to its last digit or so, through the cheaper log.
    log_total = math.log(total) + (small - (total - 1)) / total
    return max(x, 0.0) + log_total, (1.0 if x > 0 else small) / total


@numba.njit(inline="always")
def _unwarp(packed: _Pointer, own: int, p: float) -> tuple[float, float, float]:
    """u at the sampler's position p, and its first two derivatives. See `Coordinates`."""
    width, left, right = packed[own + _WIDTH], packed[own + _LEFT], packed[own + _RIGHT]
    u = packed[own + _CENTRE] + width * p
    if not (left or right):
        return u, width, 0.0
    below, falling = _softplus(-p)
    above, rising = _softplus(p)
    slope = width + left * falling + right * rising
    bend = (right - left) * rising * falling
    return u - left * below + right * above, slope, bend


@_c_function(types.uint64, _NUMBERS, _NUMBERS, _NUMBERS, _NUMBERS)
def log_density(dimension: int, position: _Pointer, gradient: _Pointer, result: _Pointer, packed: _Pointer) -> int:
    size, rows, entries = int(dimension), int(packed[0]), int(packed[1])
    # Where each part of the packed target begins.
    offsets = _HEADER + _FIELDS * size
    starts = offsets + rows
    columns = starts + rows + 1
    values = columns + entries
    first_step = values + entries
    last_step = first_step + 3 * (int(packed[2]) - 1)

    total = 0.0
    x = np.empty(size)
    for i in range(size):
        own = _HEADER + _FIELDS * i
        u = _unwarp(packed, own, position[i])[0]
        x[i] = math.exp(u) if packed[own + _EXPONENTIATED] else u
        gradient[i] = 0.0
    for step in range(first_step, last_step + 1, 3):
        x[int(packed[step])] -= packed[step + 2] * x[int(packed[step + 1])]
    # The quadratic term, −½ |offset + matrix · x|², and its gradient by x.
    for row in range(rows):
        residual = packed[offsets + row]
        for entry in range(int(packed[starts + row]), int(packed[starts + row + 1])):
            residual += packed[values + entry] * x[int(packed[columns + entry])]
        total -= residual * residual / 2
        for entry in range(int(packed[starts + row]), int(packed[starts + row + 1])):
            gradient[int(packed[columns + entry])] -= residual * packed[values + entry]
    # The gradient passes back through the substitutions.
    for step in range(last_step, first_step - 1, -3):
        gradient[int(packed[step + 1])] -= packed[step + 2] * gradient[int(packed[step])]
    # Each coordinate's own terms, and the chain rule from x back to the position.
    for i in range(size):
        own = _HEADER + _FIELDS * i
        u, slope, bend = _unwarp(packed, own, position[i])
        by_u = gradient[i] * (x[i] if packed[own + _EXPONENTIATED] else 1.0) + packed[own + _LINEAR]
        total += packed[own + _LINEAR] * u
        if packed[own + _SOFTPLUS]:
            value, rising = _softplus(u)
            total -= packed[own + _SOFTPLUS] * value
            by_u -= packed[own + _SOFTPLUS] * rising
        gradient[i] = by_u * slope
        # The Jacobian of the sampler's coordinates is constant unless a tail is drawn in.
        if packed[own + _LEFT] or packed[own + _RIGHT]:
            total += math.log(slope)
            gradient[i] += bend / slope
    result[0] = total
    return 0 if math.isfinite(total) else _NOT_FINITE


@_c_function(types.uint64, types.uint64, _NUMBERS, _NUMBERS, _NUMBERS)
def record(dimension: int, recorded: int, position: _Pointer, out: _Pointer, packed: _Pointer) -> int:
    """What is kept of a draw: the target's own coordinates u."""
    for i in range(int(dimension)):
        out[i] = _unwarp(packed, _HEADER + _FIELDS * i, position[i])[0]
    return 0
