"""The triangular factor R of each group of rows, with RᵀR = AᵀA, found without forming AᵀA."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

# Up to this width, a few passes over all rows beat one LAPACK call for each group.
_NARROW = 5


def triangularise(columns: Sequence[np.ndarray] | np.ndarray, groups: np.ndarray | None, count: int = 1) -> np.ndarray:
    """One factor for each of `count` groups, with a diagonal that is not negative. No `groups` means one."""
    if len(columns) <= _NARROW:
        return _gram_schmidt(list(columns), groups, count)
    matrix = np.asarray(columns).T
    factors = _one_factor(matrix)[None] if groups is None else _householder(matrix, groups, count)
    return factors * np.where(np.diagonal(factors, axis1=-2, axis2=-1) < 0, -1.0, 1.0)[..., None]


def _gram_schmidt(columns: list[np.ndarray], groups: np.ndarray | None, count: int) -> np.ndarray:
    """Modified Gram-Schmidt, whose R is as stable as Householder's."""

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("i,i->", a, b)[None] if groups is None else np.bincount(groups, a * b, count)

    factors = np.zeros((count, len(columns), len(columns)))
    for i, pivot in enumerate(columns):
        squares = inner(pivot, pivot)
        factors[:, i, i] = norm = np.sqrt(squares)
        for j in range(i + 1, len(columns)):
            share = inner(pivot, columns[j]) / np.where(squares > 0, squares, 1)
            factors[:, i, j] = share * norm
            columns[j] = columns[j] - pivot * (share if groups is None else share[groups])
    return factors


def _one_factor(matrix: np.ndarray) -> np.ndarray:
    height, width = matrix.shape
    factor = np.zeros((width, width))
    if height:
        reflected, _, _ = lapack.dgeqrt(min(height, width, 8), matrix)
        factor[:height] = np.triu(reflected[:width])
    return factor


def _householder(matrix: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Groups of about one height are padded with zero rows and factored in one call."""
    width = matrix.shape[1]
    order = np.argsort(groups, kind="stable")
    heights = np.bincount(groups, minlength=count)
    starts = np.cumsum(heights) - heights
    classes = np.where(heights > 0, np.ceil(2 * np.log2(np.maximum(heights, 1))), -1)
    factors = np.zeros((count, width, width))
    for members in (np.flatnonzero(classes == value) for value in np.unique(classes[heights > 0])):
        steps = np.arange(heights[members].max())
        rows = matrix[order[np.minimum(starts[members, None] + steps, len(order) - 1)]]
        rows[steps >= heights[members, None]] = 0
        factors[members, : len(steps)] = np.linalg.qr(rows, mode="r")
    return factors
