"""A `Target`'s log density and gradient, as the C functions that nutpie calls.

Every conjugate model has this one form, so it is compiled once for all of them, and cached on disk.
"""

import math
from typing import Any

import numba
import numpy as np
from numba import types

from ..conjugate.target import Target

_NUMBERS = types.CPointer(types.float64)
# nutpie takes these as a divergence, and any negative status as fatal.
_NOT_FINITE = 4


def pack(target: Target) -> np.ndarray:
    """A target as the one array of floats that `log_density` reads."""
    matrix = target.matrix.tocsr()
    matrix.eliminate_zeros()
    used = np.diff(matrix.indptr) > 0
    matrix = matrix[used]
    vectors = (target.centre, target.width, target.linear, target.softplus, target.exponentiated)
    header = [matrix.shape[0], matrix.nnz]
    return np.concatenate(
        [header, *vectors, target.offset[used], matrix.indptr, matrix.indices, matrix.data], dtype=float
    )


@numba.cfunc(types.int64(types.uint64, _NUMBERS, _NUMBERS, _NUMBERS, _NUMBERS), cache=True, error_model="numpy")
def log_density(dimension: Any, position: Any, gradient: Any, result: Any, packed: Any) -> int:
    size, rows, entries = int(dimension), int(packed[0]), int(packed[1])
    centre, width, linear, softplus, exponentiated, offset = (
        2,
        2 + size,
        2 + 2 * size,
        2 + 3 * size,
        2 + 4 * size,
        2 + 5 * size,
    )
    starts = offset + rows
    columns = starts + rows + 1
    values = columns + entries

    total = 0.0
    x = np.empty(size)
    for i in range(size):
        u = packed[centre + i] + packed[width + i] * position[i]
        x[i] = math.exp(u) if packed[exponentiated + i] else u
        gradient[i] = 0.0
    for row in range(rows):
        residual = packed[offset + row]
        for entry in range(int(packed[starts + row]), int(packed[starts + row + 1])):
            residual += packed[values + entry] * x[int(packed[columns + entry])]
        total -= residual * residual / 2
        for entry in range(int(packed[starts + row]), int(packed[starts + row + 1])):
            gradient[int(packed[columns + entry])] -= residual * packed[values + entry]
    for i in range(size):
        u = packed[centre + i] + packed[width + i] * position[i]
        slope = gradient[i] * (x[i] if packed[exponentiated + i] else 1.0) + packed[linear + i]
        total += packed[linear + i] * u
        if packed[softplus + i]:
            small = math.exp(-abs(u))
            total -= packed[softplus + i] * (max(u, 0.0) + math.log1p(small))
            slope -= packed[softplus + i] * (1.0 if u > 0 else small) / (1 + small)
        gradient[i] = slope * packed[width + i]
    result[0] = total
    return 0 if math.isfinite(total) else _NOT_FINITE


@numba.cfunc(types.int64(types.uint64, types.uint64, _NUMBERS, _NUMBERS, _NUMBERS), cache=True)
def record(dimension: Any, recorded: Any, position: Any, out: Any, packed: Any) -> int:
    for i in range(int(dimension)):
        out[i] = position[i]
    return 0
