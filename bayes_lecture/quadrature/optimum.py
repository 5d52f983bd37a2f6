"""The highest point of a function of one or two scalars, or NaN where there is no single one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .coordinates import Interval, values
from .integral import height_of
from .search import climb, find_peaks

_LEVEL = 1e-7
UNBOUNDED = 1e100
"""A height that stands for +∞."""


def maximise(
    function: Callable[[np.ndarray], np.ndarray], intervals: tuple[Interval, ...], landmarks: np.ndarray
) -> np.ndarray:
    height, nowhere = partial(height_of, function, intervals), np.full(len(intervals), np.nan)
    peaks = sorted(
        (climb(height, peak.u, 1e-13) for peak in find_peaks(height, intervals, landmarks, by_mass=False)),
        key=lambda x: -x.height,
    )
    if not peaks or peaks[0].height >= UNBOUNDED:
        return nowhere
    best = peaks[0]
    x = values(intervals, best.u)
    at_end = np.zeros(len(intervals), bool)
    for axis, interval in enumerate(intervals):
        # Either end, and a point a long way short of it.
        ends = np.clip(
            np.array([-1.0, 1.0]) * (32 if interval.bounded else 1e6 * (abs(best.u[axis]) + best.width[axis])),
            *interval.reach,
        )
        probes = np.tile(best.u, (4, 1))
        probes[:, axis] = [*ends, *(ends * 0.75)]
        heights = height(probes)
        high = heights[:2] >= best.height - _LEVEL
        if not high.any() and ends[0] < best.u[axis] < ends[1]:
            continue
        end = int(high.argmax()) if high.any() else int(best.u[axis] > 0)
        bound = (interval.lower, interval.upper)[end]
        if high.all() or not np.isfinite(bound) or not abs(heights[end] - heights[2 + end]) < 1e-3:
            return nowhere
        x[axis], at_end[axis] = bound, True
    rivals = (peak for peak in peaks[1:] if peak.height >= best.height - _LEVEL)
    if any(np.any((np.abs(peak.u - best.u) > best.width / 100) & ~at_end) for peak in rivals):
        return nowhere
    # Along a ridge, a step to the side can be climbed back to the same height somewhere else.
    if len(intervals) == 2 and not at_end.any():
        for side in (-4, 4):
            again = climb(height, best.u + side * best.width * [1, 0], 1e-13)
            if again.height >= best.height - _LEVEL and np.any(np.abs(again.u - best.u) > best.width / 10):
                return nowhere
    return x
