"""Whether a density has a tail that never falls. Only an improper prior allows one, and then however low it lies."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from . import by_group
from .coordinates import Interval
from .lines import Height, along, axis_directions, crests, widths
from .peaks import Peaks

# A line with this much less log mass than the peak's shows that the tail has fallen.
_FALLEN = 1000.0
_LEVEL = 0.02
_LINES_AT_ONCE = 6
# A ridge must be this many floating-point numbers wide for its mass to be known.
_RESOLVED = 1000


@np.errstate(invalid="ignore")
def levels_off(height: Height, peaks: Peaks, main: Peaks) -> np.ndarray:
    """For each group: whether it is level beyond its bulk along an axis, before overflow can cut that tail short."""
    extents = np.abs(peaks.u - main.u[peaks.groups]) + peaks.widths
    bulk = replace(main, widths=by_group.maxima(extents, peaks.groups, len(main)))
    distances, found = 8 * 2 ** np.arange(0, 20, 0.5), np.zeros(len(main), bool)
    # Rounding makes far peaks on a level tail, and steps as long as their distance would leap over all of it.
    scales = [main] if np.array_equal(bulk.widths, main.widths) else [main, bulk]
    for scale, axis, side in itertools.product(scales, range(main.u.shape[1]), (-1, 1)):
        heights = along(height, main.points, scale.step(axis), side * distances)
        is_level = (np.abs(np.diff(heights)) < 1e-4) & (np.abs(heights[:, 1:]) < 1e9)
        # A slab is level beside a spike, but falls in the end. Overflow is a fall to −∞, or to nonsense.
        found |= (is_level[:, 1:] & is_level[:, :-1] & ~_falls_smoothly(heights)[:, 2:]).any(axis=1)
    return found


def _falls_smoothly(heights: np.ndarray) -> np.ndarray:
    """Whether the heights after each one pass through each of several small falls, as rounding would not make them."""
    falls = np.triu(heights[:, :, None] - heights[:, None, :], 1)
    stages = itertools.pairwise([1e-3, 1e-2, 1e-1, 1, 10])
    return np.all([((falls > low) & (falls <= high)).any(axis=-1) for low, high in stages], axis=0)


@np.errstate(invalid="ignore")
def has_plateau(height: Height, intervals: tuple[Interval, ...], top: np.ndarray) -> bool:
    """Whether the density is level over several factors of e in a scale, on a line through the point `top`.

    Rounding may have ended the plateau further out.
    """
    scales = axis_directions(len(intervals))[[interval.bounded for interval in intervals]]
    heights = along(height, np.tile(top, (len(scales), 1)), scales, np.arange(-40.0, 41.0))
    is_level = np.abs(np.diff(heights)) < 1e-4
    return bool(sliding_window_view(is_level, 4, axis=1).all(axis=-1).any())


def is_lost_in_rounding(intervals: tuple[Interval, ...], top: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the peak is at a scale below the last digit of all the model's numbers, where rounding has made it."""
    least = np.abs(numbers[numbers != 0]).min(initial=np.inf)
    scales = [x.value(u) for x, u in zip(intervals, top, strict=False) if x == Interval(0, np.inf)]
    return any(scale < np.spacing(least) for scale in scales)


def has_endless_ridge(height: Height, intervals: tuple[Interval, ...], peak: Peaks, axis: int) -> bool:
    """Whether the mass across a ridge, which may curve, has not begun to fall where floating point loses it."""
    distances = np.concatenate([[0], peak.widths[0, axis] * 2.0 ** np.arange(60)])
    for side in (-1, 1):
        places = peak.u[0, axis] + side * distances
        places = places[(places > intervals[axis].reach[0]) & (places < intervals[axis].reach[1])]
        masses = np.zeros(0)
        for start in range(0, len(places), _LINES_AT_ONCE):
            more = _log_masses(height, intervals, peak, axis, places[start : start + _LINES_AT_ONCE])
            masses = np.concatenate([masses, more])
            if np.any(ended := ~(masses > masses[0] - _FALLEN)):
                masses = masses[: ended.argmax() + 1]
                break
        known = masses[~np.isnan(masses)]
        if len(known) < 2 or known[-1] > known[-2] - _LEVEL:
            return True
        # Overflow may cut a level ridge short, which is no fall.
        is_level = np.abs(np.diff(known[known > masses[0] - _FALLEN][-3:])) < _LEVEL
        if len(is_level) == 2 and is_level.all():
            return True
    return False


@np.errstate(all="ignore")
def _log_masses(
    height: Height, intervals: tuple[Interval, ...], peak: Peaks, axis: int, places: np.ndarray
) -> np.ndarray:
    """The log of the integral across `axis` at each place, or NaN where the ridge is too thin for floating point."""
    across, direction = 1 - axis, axis_directions(2)[1 - axis]
    steps = np.sinh(np.linspace(-60, 60, 81))
    scan = np.unique(np.clip(peak.u[0, across] + peak.widths[0, across] * steps, *intervals[across].reach))
    lines = np.zeros((len(places), len(scan), 3))
    lines[..., axis], lines[..., across] = places[:, None], scan
    points, levels = crests(height, lines, height(lines.reshape(-1, 3)).reshape(lines.shape[:2]), across, most=1)
    points, levels = points[:, 0], levels[:, 0]
    width = widths(height, points, levels, direction)
    t = np.linspace(-8, 8, 65)
    logs = along(height, points, direction, width[:, None] * np.sinh(t))
    masses = special.logsumexp(logs, b=np.cosh(t), axis=1) + np.log(width)
    is_thin = width < _RESOLVED * np.spacing(np.abs(points[:, across]))
    return np.where(is_thin & (levels > peak.heights - _FALLEN), np.nan, masses)
