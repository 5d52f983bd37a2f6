"""Householder's method with row pivoting (Powell and Reid), for *stiff* rows: some far heavier than others.

Without pivoting, the rounding error of a heavy row stays among the light rows, and may outweigh them. Here each column
uses up its heaviest row, which takes that error with it. Arrays are laid out as in `triangular`.
"""

import math
from collections.abc import Iterator

import numpy as np

STIFF = 1e3
"""Rows are stiff if one is this many times as heavy as another."""

# What has cancelled to this share of its terms is rounding error. In a heavy row, it would pass for information.
_NOISE = 1e-14


def are_stiff(weights: np.ndarray) -> np.ndarray:
    """Of weights along the first axis. A row without weight does not count."""
    return weights.max(axis=0, initial=0) > STIFF * weights.min(axis=0, where=weights > 0, initial=np.inf)


def pivoted(columns: np.ndarray, groups: np.ndarray | None, count: int, pivots: int) -> np.ndarray:
    """The first rows of each group's factor. The later `columns` are overwritten with what those leave unexplained.

    Rows keep their places, and one is only ever mixed with those that share a column with it.
    """
    width, rows, *nodes = columns.shape
    transposed = np.zeros((width, pivots, count, *nodes))
    for members, chosen in (
        [(np.arange(1), np.arange(rows)[:, None])] if count == 1 or groups is None else _by_height(groups)
    ):
        # As (column, row, group, node), with the last two as one axis. Groups are never padded.
        some = columns[:, chosen].reshape(width, len(chosen), len(members) * math.prod(nodes))
        for i in range(pivots if rows else 0):
            transposed[i:, i, members] = _reflect(some[i:]).reshape(width - i, len(members), *nodes)
        columns[:, chosen] = some.reshape(width, *chosen.shape, *nodes)
    return transposed.T


def _by_height(groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The groups that have the same number of rows, and those rows as (row, group)."""
    order, heights = np.argsort(groups, kind="stable"), np.bincount(groups)
    starts = np.cumsum(heights) - heights
    for height in np.unique(heights[heights > 0]):
        members = np.flatnonzero(heights == height)
        yield members, order[starts[members] + np.arange(height)[:, None]]


def _reflect(columns: np.ndarray) -> np.ndarray:
    """Each matrix's row of R for the first column. `columns` is (column, row, matrix), and keeps what is left."""
    sizes, each = np.abs(columns[0]), np.arange(columns.shape[-1])
    heaviest = sizes.argmax(axis=0)
    largest = sizes[heaviest, each]
    # Scaled first, so that no square overflows.
    unit = columns[0] / np.where(largest > 0, largest, 1)
    length = np.maximum(np.sqrt(np.einsum("rm,rm->m", unit, unit)), 1)
    unit /= length
    top = np.einsum("rm,crm->cm", unit, columns)
    top[np.abs(top) < _NOISE * np.einsum("rm,crm->cm", np.abs(unit), np.abs(columns))] = 0

    later = columns[1:]
    of_heaviest = later[:, heaviest, each]
    change = unit * ((top[1:] + np.sign(unit[heaviest, each]) * of_heaviest) / (1 + 1 / length))[:, None]
    later -= change
    change *= _NOISE
    later *= np.abs(later) >= np.abs(change, out=change)
    # A column of zeros uses up no row.
    later[:, heaviest, each] = np.where(largest > 0, 0, of_heaviest)
    return top
