"""The highest point of a function in each group, or NaN where there is no single one."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from . import by_group, cliffs
from .coordinates import Interval, values
from .lines import Height, along, axis_directions, nearest_maxima
from .peaks import Peaks, climb
from .plane_search import highest_tops
from .scans import Clues
from .search import LogDensity, height_of, search

UNBOUNDED = 1e100
"""A height that stands for +∞."""

# Heights closer than this are level.
_LEVEL = 1e-7
# A smooth peak falls by more than this over a 64th of its width.
_FLAT = 1e-9
# A top this many times wider than the posterior's is a plateau, which falls only where rounding takes its digits.
_WIDEST = 1e8
_CLOSE = np.array([-1e-3, -1e-4, 1e-4, 1e-3])
# A height this large is infinite, or rounding has left it no units.
_ROUNDED = 1e15
_ROUGH, _PRECISE = 1e-3, 1e-13
# On a log scale, this far out counts as the end of the support.
_END = 32.0
_FROM_TRAIL = 3
_WHOLE_LINE = Interval(-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Objective:
    """A function to maximise, and what is known about it.

    Attributes
    ----------
    centres
        A typical point in u for each group. It sets the scale on which an end of the support counts as reached.
    widths
        The posterior's about the `centres`, as (group, axis).
    hints
        More points to start from.
    trail
        A line of points, close enough to tell apart the many small peaks that kinks and jumps make.
    """

    function: LogDensity
    intervals: tuple[Interval, ...]
    clues: Clues
    explains: cliffs.Explains
    centres: np.ndarray
    widths: np.ndarray
    hints: np.ndarray
    trail: np.ndarray

    def height(self, points: np.ndarray) -> np.ndarray:
        return height_of(self.function, self.intervals, points)


@np.errstate(invalid="ignore")
def maximise(objective: Objective) -> np.ndarray:
    """As (group, axis), on the unknowns' own scale."""
    height, intervals = objective.height, objective.intervals
    nowhere = np.full(objective.centres[:, :-1].shape, np.nan)
    if (has_none := _grows_without_bound(objective)).all():
        return nowhere
    if len(intervals) == 2:
        # Where the nearest slope ends in overflow, a search of the plane would climb every ripple of rounding error.
        nearest = climb(height, objective.centres, rounds=2)
        if _leans_on_overflow(objective, nearest, ~has_none).all():
            return nowhere
        objective = replace(objective, hints=np.concatenate([nearest.points, objective.hints]))
    rough = _rough_peaks(objective)
    top = rough.highest()
    has_none |= ~(np.abs(top.heights) < _ROUNDED) | _ends(objective, top, level=-1.0)[1]
    if has_none.all():
        return nowhere

    contenders = (rough.heights > top.heights[rough.groups] - 1) & ~has_none[rough.groups]
    peaks = Peaks.joined([climb(height, rough.points[contenders], _PRECISE), top[has_none]])
    best = peaks.highest()
    ends, is_endless = _ends(objective, best, _LEVEL)
    has_none |= is_endless | _is_flat(objective, best, ends) | _has_rival(objective, best, peaks, ends)
    has_none |= _leans_on_overflow(objective, best, ~has_none)
    return np.where(has_none[:, None], np.nan, np.where(np.isnan(ends), values(intervals, best.u), ends))


def _rough_peaks(objective: Objective) -> Peaks:
    """At least one for each group, if only its centre."""
    height, hints, trail = objective.height, objective.hints, objective.trail
    if len(objective.intervals) == 1:
        hints = np.concatenate([hints, trail])
    elif len(trail):
        hints = np.concatenate([hints, highest_tops(trail, height(trail))[:_FROM_TRAIL]])
    found = search(height, objective.intervals, objective.clues, hints).peaks
    lacking = np.delete(objective.centres, found.groups, axis=0)
    return Peaks.joined([found, Peaks.at(height, lacking, height(lacking))])


def _grows_without_bound(objective: Objective) -> np.ndarray:
    """Whether it climbs all the way to an end, as a centred hierarchy's density does. A search takes long to see it."""
    centres, grows = objective.centres, np.zeros(len(objective.centres), bool)
    units = axis_directions(len(objective.intervals))[[interval.bounded for interval in objective.intervals]]
    directions = np.concatenate([-units, units]).repeat(len(centres), axis=0)
    origins = np.resize(centres, directions.shape)
    heights = np.maximum(along(objective.height, origins, directions, np.linspace(0, _END, 5)), -UNBOUNDED)
    grows[by_group.groups_of(origins[np.all(np.diff(heights) > 1, axis=1)])] = True
    return grows


def _leans_on_overflow(objective: Objective, peaks: Peaks, chosen: np.ndarray) -> np.ndarray:
    """For each group's one peak, if it is `chosen`: whether the function drops to zero beside it for no reason."""
    height, found = objective.height, np.zeros(len(peaks), bool)
    # Just short of overflow, rounding makes ripples that are far narrower than their distance from it.
    peaks = replace(peaks, widths=np.maximum(peaks.widths, objective.widths / 1000))
    near = cliffs.near_peaks(height, peaks[chosen])
    found[by_group.groups_of(cliffs.unexplained(height, objective.intervals, peaks, near, objective.explains))] = True
    return found


def _at(height: Height, peaks: Peaks, axis: int, u: np.ndarray) -> np.ndarray:
    """The heights with one axis of each peak moved to each of its values `u`, as (peak, value)."""
    points = np.repeat(peaks.points[:, None], u.shape[1], axis=1)
    points[..., axis] = u
    return height(points.reshape(-1, points.shape[-1])).reshape(u.shape)


def _ends(objective: Objective, peaks: Peaks, level: float) -> tuple[np.ndarray, np.ndarray]:
    """For each peak and axis, the end of the support that is within `level` of its height, or NaN if neither is.

    Also, whether the function is flat, or still climbs out there, or that end is infinite.
    """
    found, is_endless = np.full(peaks.u.shape, np.nan), np.zeros(len(peaks), bool)
    for axis, interval in enumerate(objective.intervals):
        centre, own = objective.centres[:, axis, None], peaks.u[:, axis, None]
        far = _END if interval.bounded else 1e6 * (np.abs(own) + peaks.widths[:, axis, None])
        ends = np.clip(centre + far * np.array([-1, 1]), *interval.reach)
        outer, inner = np.hsplit(_at(objective.height, peaks, axis, np.hstack([ends, 0.75 * ends + 0.25 * centre])), 2)
        is_reached = (outer >= peaks.heights[:, None] - level) | ((own - ends) * [-1, 1] >= 0)
        has_settled = (np.abs(outer - inner) < 1e-3) & np.isfinite([interval.lower, interval.upper])
        found[:, axis] = np.select(list(is_reached.T), [interval.lower, interval.upper], np.nan)
        is_endless |= is_reached.all(axis=1) | (is_reached & ~has_settled).any(axis=1)
    return found, is_endless


def _is_flat(objective: Objective, best: Peaks, ends: np.ndarray) -> np.ndarray:
    """Whether a maximum is only one point of a plateau: a short step along some axis is no lower."""
    is_flat = np.any((best.widths > _WIDEST * objective.widths) & np.isnan(ends), axis=1)
    for axis, interval in enumerate(objective.intervals):
        end, centre = ends[:, axis, None], interval.value(objective.centres[:, axis, None])
        beside_top = best.u[:, axis, None] + best.widths[:, axis, None] * [-1 / 64, 1 / 64]
        u = np.where(np.isnan(end), beside_top, interval.position(end + (centre - end) / 64))
        is_flat |= _at(objective.height, best, axis, u).max(axis=1) >= best.heights - _FLAT
        # Among low steps, the highest can be far narrower than the width. It is exactly level, as no smooth top is.
        close = best.u[:, axis, None] + best.widths[:, axis, None] * _CLOSE
        is_level = _at(objective.height, best, axis, close) == best.heights[:, None]
        can_tell = np.spacing(np.abs(best.heights))[:, None] < _CLOSE**2 / 1000
        is_flat |= (is_level & can_tell & np.isnan(end)).any(axis=1)
    return is_flat


def _has_rival(objective: Objective, best: Peaks, peaks: Peaks, ends: np.ndarray) -> np.ndarray:
    """Whether another peak is as high, or the best one lies on a level ridge."""
    own, is_inside = best[peaks.groups], np.isnan(ends)
    is_elsewhere = (is_inside[peaks.groups] & (np.abs(peaks.u - own.u) > own.widths / 2)).any(axis=1)
    is_elsewhere |= objective.height((peaks.points + own.points) / 2) < peaks.heights - _LEVEL
    has_rival = np.zeros(len(best), bool)
    has_rival[peaks.groups[is_elsewhere & (peaks.heights >= own.heights - _LEVEL)]] = True
    # Along a ridge, a step to the side can be climbed back to the same height across it.
    for axis in range(2) if len(objective.intervals) == 2 and is_inside.all() else ():
        starts = best.points + np.array([[-4], [-1], [1], [4]]) * best.step(axis)
        _, crests = nearest_maxima(objective.height, starts, best.step(1 - axis), _ROUGH)
        if crests.max() > best.heights - 10 * _ROUGH:
            _, crests = nearest_maxima(objective.height, starts, best.step(1 - axis), _PRECISE)
        has_rival |= crests.max() >= best.heights - _FLAT
    return has_rival


@np.errstate(all="ignore")
def is_higher_outside(objective: Objective, best: np.ndarray) -> np.ndarray:
    """For each group: whether a likelihood, which ignores the prior's support, has a higher point beyond it."""
    points, is_higher = by_group.points(best, np.arange(len(best))), np.zeros(len(best), bool)
    has_best = ~np.isnan(best).any(axis=1)
    if not has_best.any():
        return is_higher
    whole = (_WHOLE_LINE,) * len(objective.intervals)
    height, inside = partial(height_of, objective.function, whole), values(objective.intervals, objective.centres)
    # On an end, the function may be only a limit.
    top = height(np.where(has_best[:, None], points + 1e-9 * (inside - points), inside))

    is_defined_outside = False
    for axis, interval in enumerate(objective.intervals):
        for end in filter(np.isfinite, (interval.lower, interval.upper)):
            origins = np.where(has_best[:, None], points, inside)
            origins[:, axis] = end
            outwards = (end - inside) * np.eye(points.shape[1])[axis]
            heights = along(height, origins, outwards, np.array([-1e-6, 1e-6, 1e-3, 0.1, 1, 10]))
            is_higher |= (best[:, axis] == end) & (heights[:, 1] > heights[:, 0])
            is_defined_outside |= bool(np.isfinite(heights[:, 1:]).any())
    if is_defined_outside and not is_higher.all():
        peaks = search(height, whole, objective.clues).peaks
        lower, upper = np.array([(x.lower, x.upper) for x in objective.intervals]).T
        is_outside = ((peaks.u < lower) | (peaks.u > upper)).any(axis=1)
        is_higher[peaks.groups[is_outside & (peaks.heights > top[peaks.groups] + 1e-3)]] = True
    return is_higher
