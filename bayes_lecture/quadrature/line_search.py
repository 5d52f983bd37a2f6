"""The peaks of densities of one axis, for all groups at once."""

import numpy as np

from . import by_group
from .coordinates import Interval
from .landmarks import Marks
from .lines import OF_DEFICIT, Height, axis_directions, zoom
from .peaks import HOPELESS, Peaks, climb
from .scans import Clues, Found, find_landmarks, landmarks_around, scan, scan_around

_MOST_PEAKS = 40
_MOST_LIKELIHOOD_PEAKS = 6
# How often the search looks again round a heavier peak.
_MOST_ROUNDS = 4
_TOLERANCE = 0.01
# Close to a peak the steps are finer, since a twin may hide behind a shallow dip.
_AROUND = np.union1d(np.linspace(-16, 16, 65), np.linspace(-1, 1, 33))


def search_line(
    height: Height, interval: Interval, clues: Clues, hints: np.ndarray, likelihood: Height | None = None
) -> Found:
    """`hints` are more points to look at, and so are the peaks of the `likelihood` alone."""
    marks = find_landmarks(interval, clues, clues.ingredients)
    places = [scan(interval, clues, marks, fine=True), Marks(hints[:, 0], by_group.groups_of(hints))]
    if likelihood is not None:
        coarse = scan(interval, clues, marks, fine=False).points
        tops, _ = summits(likelihood, coarse, likelihood(coarse), _MOST_LIKELIHOOD_PEAKS, tolerance=0.25)
        # Between a likelihood's peak and the prior's, the posterior's own is somewhere uphill.
        tops = climb(height, tops).points if len(tops) else tops
        places.append(Marks(tops[:, 0], by_group.groups_of(tops)))

    found = [_peaks_among(height, Marks.joined(places).points, clues.groups)]
    peaks, log_masses = found[0].peaks, np.full(clues.groups, -np.inf)
    for _ in range(_MOST_ROUNDS):
        heaviest = peaks.heaviest()
        if not len(new := heaviest[heaviest.log_masses > log_masses[heaviest.groups] + 1]):
            break
        log_masses[new.groups] = new.log_masses
        places = [scan_around(interval, new, 0, _AROUND)]
        if len(new) == clues.groups:
            places.append(landmarks_around(interval, clues, new))
        found.append(_peaks_among(height, Marks.joined(places).points, clues.groups))
        peaks = Peaks.joined([peaks, found[-1].peaks])
    return Found(peaks, np.concatenate([x.points for x in found]), np.concatenate([x.heights for x in found]))


def _peaks_among(height: Height, points: np.ndarray, count: int) -> Found:
    heights = height(points)
    tops, top_heights = summits(height, points, heights, 2 * _MOST_PEAKS, _TOLERANCE)
    groups = by_group.groups_of(tops)
    chosen = by_group.highest(top_heights, groups, _MOST_PEAKS)
    chosen = chosen[top_heights[chosen] > by_group.maxima(top_heights, groups, count)[groups[chosen]] - HOPELESS]
    peaks = Peaks.at(height, tops[chosen], top_heights[chosen])
    return Found(peaks, np.concatenate([points, tops]), np.concatenate([heights, top_heights]))


def local_maxima(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """For points in order of group and of u: the position of each local maximum between those of its neighbours.

    A group's first and last points are their own outer neighbours. A plateau counts once, at its start.
    """
    own = np.arange(len(points))
    is_first = np.diff(points[:, -1], prepend=np.nan) != 0
    is_last = np.diff(points[:, -1], append=np.nan) != 0
    before, after = np.where(is_first, own, own - 1), np.where(is_last, own, own + 1)
    is_top = (is_first | (heights > heights[before])) & (heights >= heights[after]) & (heights > -np.inf)
    return np.column_stack([before, own, after])[is_top]


def summits(
    height: Height, points: np.ndarray, heights: np.ndarray, most: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The tops of each group's `most` highest local maxima, and their heights. Lower ones are found more roughly."""
    brackets = local_maxima(points, heights)
    brackets = brackets[by_group.highest(heights[brackets[:, 1]], by_group.groups_of(points[brackets[:, 1]]), most)]
    groups = by_group.groups_of(points[brackets[:, 1]])

    def allowed(levels: np.ndarray) -> np.ndarray:
        best = by_group.maxima(levels, groups, groups.max() + 1)[groups]
        return tolerance + OF_DEFICIT * np.maximum(best - levels - 1, 0)

    origins = by_group.points(np.zeros((len(groups), 1)), groups)
    u, tops = zoom(height, origins, axis_directions(1), points[brackets, 0], heights[brackets], allowed)
    return by_group.points(u[:, None], groups), tops
