"""Finding where a density's mass lies.

The search looks for local maxima of the *log* density, which betray a peak from far outside its own width. A
posterior's peaks lie near those of its prior, near those of its likelihood, or between them, so both are searched.
"""

from collections.abc import Callable

import numpy as np

from .coordinates import Interval, reach_of, values
from .line_search import search_line
from .lines import Height
from .peaks import smooth_tops
from .plane_search import PlaneSearch
from .scans import Clues, Found

type LogDensity = Callable[[np.ndarray], np.ndarray]
"""Of points on the unknowns' own scale."""


def search(
    height: Height,
    intervals: tuple[Interval, ...],
    clues: Clues,
    hints: np.ndarray | None = None,
    likelihood: Height | None = None,
) -> Found:
    """`hints` are more points to start from, and so are the peaks of the `likelihood` alone."""
    if clues.is_concave and clues.groups == 1:
        # Such a density has no second peak, and nothing narrow away from its first.
        peaks, is_top = smooth_tops(height, np.zeros((1, len(intervals) + 1)) if hints is None else hints[:1])
        if is_top.all():
            return Found(peaks, peaks.points, peaks.heights)
    hints = np.zeros((0, len(intervals) + 1)) if hints is None else hints
    if len(intervals) == 1:
        return search_line(height, intervals[0], clues, hints, likelihood)
    return PlaneSearch(height, intervals, clues).run(hints, likelihood)


def height_of(function: LogDensity, intervals: tuple[Interval, ...], points: np.ndarray) -> np.ndarray:
    """A log density at points in u; −∞ where it is undefined, or past what floating point can hold."""
    reach = reach_of(intervals)
    lowest, highest = reach + 1e-6 * np.abs(reach) * [[-1], [1]]
    inside = ((points[:, :-1] >= lowest) & (points[:, :-1] <= highest)).all(axis=1)
    heights = np.full(len(points), -np.inf)
    if inside.any():
        with np.errstate(all="ignore"):
            heights[inside] = function(values(intervals, points[inside]))
    return np.where(heights < np.inf, heights, -np.inf)


def density_in_u(function: LogDensity, intervals: tuple[Interval, ...], points: np.ndarray) -> np.ndarray:
    """As `height_of`, with the Jacobian that keeps the integral as it is."""
    slopes = sum(interval.log_slope(points[:, axis]) for axis, interval in enumerate(intervals))
    return height_of(function, intervals, points) + slopes
