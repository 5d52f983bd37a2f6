"""The highest point of a marginal density, which may have many peaks and jumps."""

import numpy as np

from . import by_group
from .coordinates import Interval
from .line_search import local_maxima, summits
from .search import LogDensity

_MOST_PEAKS = 40
# Points with less than this much mass between them are on the same summit.
_SUMMIT = 0.01
_STILL_CLIMBING = 1e-3
_PRECISE = 1e-13


@np.errstate(invalid="ignore")
def highest_points(
    log_density: LogDensity, cdf: LogDensity, nodes: np.ndarray, support: Interval, level: float
) -> np.ndarray:
    """For each group. It is NaN if another point is within `level` of the top, or if one of several peaks is infinite.

    `nodes` are points in order, close enough that the density is smooth between them. Each group's outer two stand for
    the ends of the support.
    """
    heights, groups = log_density(nodes), by_group.groups_of(nodes)
    sizes = np.bincount(groups)
    first, last = np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1
    climb_at_ends = np.fmax(heights[first] - heights[first + 1], heights[last] - heights[last - 1])
    has_several = np.bincount(groups[local_maxima(nodes, heights)[:, 1]]) > 1
    has_none = (climb_at_ends > _STILL_CLIMBING) & has_several

    tops, top_heights = summits(log_density, nodes, heights, _MOST_PEAKS, _PRECISE)
    best = by_group.highest(top_heights, by_group.groups_of(tops))
    points, heights = np.concatenate([nodes, tops]), np.concatenate([heights, top_heights])
    is_level = heights > top_heights[best][by_group.groups_of(points)] - level
    rivals = by_group.groups_of(points[is_level])
    has_none[rivals[np.abs(cdf(points[is_level]) - cdf(tops[best])[rivals]) > _SUMMIT]] = True
    return np.select([has_none, is_level[first], is_level[last]], [np.nan, support.lower, support.upper], tops[best, 0])
