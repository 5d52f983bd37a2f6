"""Gaussian rows about the level of their data, where that is far from zero.

Measuring some members from that level changes no integral and no maximum, and leaves fewer digits to cancel.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows

from .gaussian import GaussianBlock

# In sds of the responses.
_FAR = 10


def levelled(block: GaussianBlock, rows: Sequence[LinearRows]) -> Sequence[LinearRows]:
    """Some of the block's rows. They stay as they are unless the level can be taken from them without rounding."""
    responses = np.concatenate([np.zeros(0), *(x.moments.origin[:, -1] for x in block.likelihood)])
    if len(responses) < 2 or not abs(level := float(responses.mean())) > _FAR * responses.std():
        return rows
    layout, coordinates = block.inputs.layout, block.sparsity.coordinates
    is_moved = np.zeros(layout.size, bool)
    for name, means in coordinates.point(block.system.mean).items():
        # Elements that sum to zero are never all so near.
        is_moved[layout.columns(name)] = np.all(np.abs(means - level) < abs(level) / 2)
    times = [_times_taken(x, is_moved[x.columns]) for x in rows]
    if not all(np.isin(x, (-1, 0, 1)).all() for x in times):
        return rows
    return [_less(own, level * x) for own, x in zip(rows, times, strict=True)]


def _times_taken(rows: LinearRows, is_moved: np.ndarray) -> np.ndarray:
    """How often each cell's fit holds the level, or NaN unless that is a whole number for all its rows and nodes."""
    slopes, varies = rows.moments.origin[:, :-1], rows.moments.factor[:, :, 1:-1].any(axis=1)
    is_plain = np.isin(slopes, (-1, 0, 1)) & ~varies & [factor is None for factor in rows.factors]
    return np.where(is_plain, slopes, np.nan).sum(axis=1, where=is_moved)


def _less(rows: LinearRows, amounts: np.ndarray) -> LinearRows:
    origin = rows.moments.origin.copy()
    origin[:, -1] -= amounts
    return replace(rows, moments=replace(rows.moments, origin=origin))
