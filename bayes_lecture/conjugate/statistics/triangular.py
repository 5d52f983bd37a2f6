"""The triangular factor R of each group of rows, with RᵀR = AᵀA, found without forming AᵀA."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

# Up to this width, a few passes over all rows beat one LAPACK call for each group; and the same with many nodes.
_NARROW = 5
_NARROW_WITH_NODES = 12


def triangularise(
    columns: np.ndarray, groups: np.ndarray | None, count: int = 1, least_rows: int | None = None
) -> np.ndarray:
    """One factor for each of `count` groups, with a diagonal that is not negative. No `groups` means one.

    `columns` is (column, row). It may have a last axis of quadrature nodes, which the result then has first.
    It is overwritten: fresh arrays of its size would cost as much as the arithmetic. The factors are square,
    unless `least_rows` allows the rows of zeros after that many to be left out.
    """
    width, _, *nodes = columns.shape
    if width <= (_NARROW_WITH_NODES if nodes and nodes[0] > width else _NARROW):
        return _gram_schmidt(np.ascontiguousarray(columns), groups, count)
    factors = (
        _one_factor(columns.T)[None] if groups is None else _householder(columns.T, groups, count, least_rows or width)
    )
    factors *= np.where(np.diagonal(factors, axis1=-2, axis2=-1) < 0, -1.0, 1.0)[..., None]
    return factors


def _gram_schmidt(columns: np.ndarray, groups: np.ndarray | None, count: int) -> np.ndarray:
    """Modified Gram-Schmidt, whose R is as stable as Householder's."""
    width, rows, *nodes = columns.shape
    scratch = np.empty(columns.shape[1:])
    groups = None if count == 1 else groups
    if nodes and groups is not None:
        members = sparse.csc_array((np.ones(rows), groups, np.arange(rows + 1)), shape=(count, rows))

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if groups is None:
            return np.einsum("i...,i...->...", a, b)[None]
        np.multiply(a, b, out=scratch)
        return members @ scratch if nodes else np.bincount(groups, scratch, count)

    transposed = np.zeros((width, width, count, *nodes))
    for i, pivot in enumerate(columns):
        squares = inner(pivot, pivot)
        transposed[i, i] = norm = np.sqrt(squares)
        squares = np.where(squares > 0, squares, 1)
        for j in range(i + 1, width):
            share = inner(pivot, columns[j]) / squares
            transposed[j, i] = share * norm
            by_row = share if groups is None else share.take(groups, axis=0, out=scratch, mode="clip")
            columns[j] -= np.multiply(pivot, by_row, out=scratch)
    return transposed.T


def _one_factor(matrix: np.ndarray) -> np.ndarray:
    height, width = matrix.shape
    factor = np.zeros((width, width))
    if height:
        reflected, _, _ = lapack.dgeqrt(min(height, width, 8), matrix)
        factor[:height] = np.triu(reflected[:width])
    return factor


def _householder(matrix: np.ndarray, groups: np.ndarray, count: int, least_rows: int) -> np.ndarray:
    """Groups of about one height are padded with zero rows and factored in one call."""
    *nodes, _, width = matrix.shape
    order = np.argsort(groups, kind="stable")
    heights = np.bincount(groups, minlength=count)
    starts = np.cumsum(heights) - heights
    classes = np.where(heights > 0, np.ceil(2 * np.log2(np.maximum(heights, 1))), -1)
    factors = np.zeros((*nodes, count, min(heights.max(initial=least_rows), width), width))
    for members in (np.flatnonzero(classes == value) for value in np.unique(classes[heights > 0])):
        steps = np.arange(heights[members].max())
        rows = matrix[..., order[np.minimum(starts[members, None] + steps, len(order) - 1)], :]
        rows[..., steps >= heights[members, None], :] = 0
        factors[..., members, : len(steps), :] = np.linalg.qr(rows, mode="r")
    return factors
