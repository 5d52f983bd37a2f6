"""The triangular factor R of each group of rows, with RᵀR = AᵀA, found without forming AᵀA."""

import math

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from .pivoting import are_stiff, pivoted

# Up to this width, a few passes over all rows beat one LAPACK call for each group; and the same with many nodes.
_NARROW = 5
_NARROW_WITH_NODES = 12
# From this width on, a call to LAPACK for each node costs less than copying the rows for one call.
_WIDE = 24
# So few numbers stay in the fastest cache, and OpenBLAS wakes no threads for them.
_RUN = 2**13
# Past this much cancellation, rounding could move a solution by 1e-9 of its sd.
_MOST_CANCELLED = 1e7


def triangularise(columns: np.ndarray, groups: np.ndarray | None, count: int = 1) -> np.ndarray:
    """One factor for each of `count` groups, with a diagonal that is not negative. No `groups` means one.

    `columns` is (column, row). It may have a last axis of quadrature nodes, which the result then has first.
    It is overwritten: fresh arrays of its size would cost as much as the arithmetic.
    """
    width, rows, *nodes = columns.shape
    if width <= (_NARROW_WITH_NODES if nodes and nodes[0] > width else _NARROW):
        return _gram_schmidt(np.ascontiguousarray(columns), groups, count, width)
    if groups is None and (width >= _WIDE or not nodes):
        factors = [_one_factor(_shortened(columns.T[node])) for node in np.ndindex(*nodes)]
        return with_positive_diagonal(np.reshape(factors, (*nodes, 1, width, width)))
    return _householder(columns.T, np.zeros(rows, int) if groups is None else groups, count, width)


def eliminate(columns: np.ndarray, groups: np.ndarray | None, count: int, pivots: int) -> tuple[np.ndarray, np.ndarray]:
    """For equations [A, b]: the first rows of each group's factor, and what those `pivots` leave of the later columns.

    That is laid out as `columns` is, and holds the rows of all groups. Nodes at which stiff rows have cost digits are
    done again with pivoting.
    """
    top, left = _without_pivoting(columns, groups, count, pivots)
    again = np.array(_cancellation(top, left) > _MOST_CANCELLED)
    if again.any():
        again[again] = are_stiff(np.abs(columns[:-1, :, again]).max(axis=0, initial=0))
    if again.any():
        stiff = columns[..., again]
        top[again] = pivoted(stiff, groups, count, pivots)
        left = np.concatenate([left, np.zeros((len(left), max(stiff.shape[1] - left.shape[1], 0), *again.shape))], 1)
        left[..., again] = 0
        left[:, : stiff.shape[1], again] = stiff[pivots:]
    return top, left


def _without_pivoting(
    columns: np.ndarray, groups: np.ndarray | None, count: int, pivots: int
) -> tuple[np.ndarray, np.ndarray]:
    """`columns` stay as they are."""
    width, _, *nodes = columns.shape
    if pivots <= (_NARROW_WITH_NODES if nodes and nodes[0] > width else _NARROW):
        left = columns.copy()
        return _gram_schmidt(left, groups, count, pivots), left[pivots:]
    factors = triangularise(columns, None) if groups is None else _householder(columns.T, groups, count, pivots)
    below = factors[..., pivots:, pivots:]
    return factors[..., :pivots, :], below.reshape((*nodes, count * below.shape[-2], width - pivots)).T


@np.errstate(all="ignore")
def _cancellation(top: np.ndarray, left: np.ndarray) -> np.ndarray:
    """For each node: how many times longer a column of A is than what is left of it, at most, times the same for b."""
    pivots = top.shape[-2]
    squares = np.einsum("...ij,...ij->...j", top, top)
    of_pivots = squares[..., :pivots] / np.diagonal(top, axis1=-2, axis2=-1) ** 2
    of_later = 1 + squares[..., pivots:].sum(axis=-2) / np.einsum("ji...,ji...->...j", left, left)
    of_slopes = np.fmax(
        np.fmax.reduce(of_pivots, axis=(-2, -1), initial=1), np.fmax.reduce(of_later[..., :-1], axis=-1, initial=1)
    )
    return np.sqrt(of_slopes * np.fmax(of_later[..., -1], 1))


def with_positive_diagonal(factors: np.ndarray) -> np.ndarray:
    factors *= np.where(np.diagonal(factors, axis1=-2, axis2=-1) < 0, -1.0, 1.0)[..., None]
    return factors


def _gram_schmidt(columns: np.ndarray, groups: np.ndarray | None, count: int, pivots: int) -> np.ndarray:
    """The first rows of R by modified Gram-Schmidt, which is as stable as Householder's method."""
    width, rows, *nodes = columns.shape
    scratch = np.empty(columns.shape[1:])
    groups = None if count == 1 else groups
    has_many_nodes = math.prod(nodes) > 1
    if has_many_nodes and groups is not None:
        members = sparse.csc_array((np.ones(rows), groups, np.arange(rows + 1)), shape=(count, rows))

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if groups is None:
            return np.einsum("i...,i...->...", a, b)[None]
        np.multiply(a, b, out=scratch)
        return (
            members @ scratch if has_many_nodes else np.bincount(groups, scratch.ravel(), count).reshape(count, *nodes)
        )

    transposed = np.zeros((width, pivots, count, *nodes))
    for i, pivot in enumerate(columns[:pivots]):
        squares = inner(pivot, pivot)
        transposed[i, i] = norm = np.sqrt(squares)
        squares = np.where(squares > 0, squares, 1)
        for j in range(i + 1, width):
            share = inner(pivot, columns[j]) / squares
            transposed[j, i] = share * norm
            by_row = share if groups is None else share.take(groups, axis=0, out=scratch, mode="clip")
            columns[j] -= np.multiply(pivot, by_row, out=scratch)
    return transposed.T


def _shortened(matrix: np.ndarray) -> np.ndarray:
    """Fewer rows with the same factor: in a tall and narrow matrix, each run of rows gives way to its own."""
    height, width = matrix.shape
    length = _RUN // width
    runs = height // length if length >= 6 * width else 0
    if runs < 2:
        return matrix
    tops = np.linalg.qr(matrix[: runs * length].reshape(runs, length, width), mode="r")
    return np.concatenate([*tops, matrix[runs * length :]])


def _one_factor(matrix: np.ndarray) -> np.ndarray:
    height, width = matrix.shape
    factor = np.zeros((width, width))
    if height:
        reflected, _, _ = lapack.dgeqrt(min(height, width, 8 if width < 100 else 32), matrix)
        factor[:height] = np.triu(reflected[:width])
    return factor


def _householder(matrix: np.ndarray, groups: np.ndarray, count: int, least_rows: int) -> np.ndarray:
    """Groups of about one height are padded with zero rows and factored in one call.

    After `least_rows`, the rows that are zero in every factor are left out.
    """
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
    return with_positive_diagonal(factors)
