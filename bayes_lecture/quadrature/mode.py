"""The highest point of a marginal density, which may have many peaks and jumps."""

from collections.abc import Callable

import numpy as np

from .coordinates import Interval
from .lines import tops, zoom

# A peak that is this far below the highest node, in logs, cannot rise to it between two nodes.
_OUTCLASSED = 1.0
# Points with less than this much mass between them are on the same summit.
_SUMMIT = 0.01
_STILL_CLIMBING = 1e-3
_PRECISE = 1e-13

type Function = Callable[[np.ndarray], np.ndarray]


def highest_point(log_density: Function, cdf: Function, x: np.ndarray, support: Interval, level: float) -> float:
    """NaN if another point is within `level` of the top, or if one of several peaks is infinite.

    `x` are nodes in order, close enough that the density is smooth between them. The outer two stand for the
    ends of the support.
    """
    heights = log_density(x)
    peaks = np.flatnonzero(tops(heights))
    is_unbounded = [heights[end] - heights[inner] > _STILL_CLIMBING for end, inner in ((0, 1), (-1, -2))]
    if any(is_unbounded) and len(peaks) > 1:
        return np.nan

    peaks = peaks[heights[peaks] > heights.max() - _OUTCLASSED]
    brackets = np.clip(peaks[:, None] + [-1, 0, 1], 0, len(x) - 1)
    origins, direction = np.zeros((len(peaks), 1)), np.ones(1)
    summits, summit_heights = zoom(
        lambda points: log_density(points[:, 0]), origins, direction, x[brackets], heights[brackets], lambda _: _PRECISE
    )
    best = summits[summit_heights.argmax(), None]
    is_level = np.concatenate([heights, summit_heights]) > summit_heights.max() - level
    rivals = np.concatenate([x, summits])[is_level]
    if np.any(np.abs(cdf(rivals) - cdf(best)) > _SUMMIT):
        return np.nan
    return support.lower if x[0] in rivals else support.upper if x[-1] in rivals else float(best[0])
