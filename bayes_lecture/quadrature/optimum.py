"""The highest point of a function of one or two scalars, or NaN where there is no single one."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from . import cliffs
from .coordinates import Interval, values
from .integral import height_of
from .lines import Height
from .peaks import Peak, climb
from .search import Clues, Search, highest_tops

UNBOUNDED = 1e100
"""A height that stands for +∞."""

# Heights closer than this are level.
_LEVEL = 1e-7
# A smooth peak falls by more than this over a 64th of its width.
_FLAT = 1e-9
_PRECISE = 1e-13
# On a log scale, this far out counts as the end of the support.
_END = 32.0
_FROM_TRAIL = 3


def maximise(
    function: Callable[[np.ndarray], np.ndarray],
    intervals: tuple[Interval, ...],
    clues: Clues,
    explains: cliffs.Explains,
    hints: np.ndarray,
    trail: np.ndarray,
) -> np.ndarray:
    """`hints` are more points u to start from. The first also sets the scale on which an end counts as reached.

    `trail` is a line of points u, close enough to tell apart the many small peaks that kinks and jumps make.
    """
    height, nowhere = partial(height_of, function, intervals), np.full(len(intervals), np.nan)
    if _grows_without_bound(height, intervals, hints[0]):
        return nowhere
    rough = Search(height, intervals, clues).run(hints).peaks
    rough += [climb(height, start) for start in highest_tops(trail, height(trail))[:_FROM_TRAIL]] if len(trail) else []
    rough.sort(key=lambda peak: -peak.height)
    if not rough or rough[0].height >= UNBOUNDED or _ends(height, intervals, rough[0], hints[0], level=-1.0) is None:
        return nowhere
    peaks = [climb(height, peak.u, _PRECISE) for peak in rough if peak.height > rough[0].height - 1]
    best = max(peaks, key=lambda peak: peak.height)
    if (ends := _ends(height, intervals, best, hints[0], _LEVEL)) is None:
        return nowhere
    if len(cliffs.unexplained(height, intervals, best, cliffs.near_peak(height, best), explains)):
        return nowhere
    inside = np.isnan(ends)
    steps = np.diag(best.width / 64)[inside]
    if np.any(height(best.u + np.vstack([steps, -steps])) >= best.height - _FLAT):
        return nowhere
    if _is_level_at_ends(height, intervals, best, ends, hints[0]):
        return nowhere
    # Along a ridge, a step to the side can be climbed back to the same height somewhere else.
    if len(intervals) == 2 and inside.all():
        peaks.append(climb(height, best.u + best.width * [4, 0], _LEVEL / 100))
    rivals = (peak for peak in peaks if peak.height >= best.height - _LEVEL)
    if any(np.any(inside & (np.abs(peak.u - best.u) > best.width / 2)) for peak in rivals):
        return nowhere
    return np.where(inside, values(intervals, best.u), ends)


def _is_level_at_ends(
    height: Height, intervals: tuple[Interval, ...], peak: Peak, ends: np.ndarray, centre: np.ndarray
) -> bool:
    """Whether a maximum at an end of the support is only the last point of a plateau."""
    for axis in np.flatnonzero(~np.isnan(ends)):
        interval, probe = intervals[axis], peak.u.copy()
        probe[axis] = interval.position(ends[axis] + (interval.value(centre[axis]) - ends[axis]) / 64)
        if height(probe[None])[0] >= peak.height - _FLAT:
            return True
    return False


def _grows_without_bound(height: Height, intervals: tuple[Interval, ...], centre: np.ndarray) -> bool:
    """Whether it climbs all the way to an end, as a centred hierarchy's density does. A search takes long to see it."""
    for axis, side in itertools.product(range(len(intervals)), (-1, 1)):
        if intervals[axis].bounded:
            probes = np.tile(centre, (5, 1))
            probes[:, axis] += side * np.linspace(0, _END, 5)
            if np.all(np.diff(np.maximum(height(probes), -UNBOUNDED)) > 1):
                return True
    return False


def _ends(
    height: Height, intervals: tuple[Interval, ...], peak: Peak, centre: np.ndarray, level: float
) -> np.ndarray | None:
    """For each axis, the end of the support that is within `level` of the peak's height, or NaN if neither is.

    None if the function is flat, or still climbs out there, or that end is infinite.
    """
    found = np.full(len(intervals), np.nan)
    for axis, interval in enumerate(intervals):
        far = _END if interval.bounded else 1e6 * (abs(peak.u[axis]) + peak.width[axis])
        ends = np.clip(centre[axis] + np.array([-far, far]), *interval.reach)
        probes = np.tile(peak.u, (4, 1))
        probes[:, axis] = [*ends, *(ends * 0.75 + centre[axis] * 0.25)]
        outer, inner = height(probes).reshape(2, 2)
        reached = (outer >= peak.height - level) | [peak.u[axis] <= ends[0], peak.u[axis] >= ends[1]]
        if reached.any():
            end = int(reached.argmax())
            found[axis] = (interval.lower, interval.upper)[end]
            if reached.all() or np.isinf(found[axis]) or not abs(outer[end] - inner[end]) < 1e-3:
                return None
    return found


def rises_past_an_end(
    function: Callable[[np.ndarray], np.ndarray], intervals: tuple[Interval, ...], x: np.ndarray, inside: np.ndarray
) -> bool:
    """A likelihood ignores the prior's support, so its maximum may lie beyond the end where the search stopped."""
    on_end = np.array([value in (interval.lower, interval.upper) for interval, value in zip(intervals, x, strict=True)])
    if not on_end.any():
        return False
    within, beyond = function(x + np.array([[1e-6], [-1e-6]]) * on_end * (inside - x))
    return bool(beyond > within)
