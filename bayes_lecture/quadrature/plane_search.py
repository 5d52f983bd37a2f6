"""The peaks of a density of two axes, which has one group."""

import numpy as np

from . import by_group
from .coordinates import Coordinates, Interval, values
from .landmarks import Ingredient, Marks
from .lines import Height, along, crests, nearest_maxima, tops, widths
from .peaks import HOPELESS, Peaks, climb
from .scans import Clues, Found, find_landmarks, scan, scan_around

# How many maxima of one scan are climbed.
_STARTS = 6
# How often the search starts again from a heavier peak.
_MOST_ROUNDS = 4
# A point is taken for the foot of a known peak only if that is one of the nearest few.
_NEIGHBOURS = 3
_NEAR_AN_END = np.geomspace(1e-9, 0.5, 16)
_SHARES_OF_THE_WAY = np.concatenate([[0], _NEAR_AN_END, 1 - _NEAR_AN_END])
_AROUND = np.linspace(-9, 9, 25)
_ANYWHERE = np.array([0.37, 0.37, 0])


class PlaneSearch:
    """Each step adds to the `peaks`, and to the points that were visited."""

    def __init__(self, height: Height, intervals: tuple[Interval, ...], clues: Clues) -> None:
        self.height, self.intervals, self.clues = height, intervals, clues
        self.peaks = Peaks.at(height, np.zeros((0, 3)), np.zeros(0))
        self._visited: list[tuple[np.ndarray, np.ndarray]] = []

    def run(self, hints: np.ndarray, likelihood: Height | None = None) -> Found:
        """`hints` are points to start from, and so are the peaks of the `likelihood` alone."""
        self._climb(hints)
        marks = self._landmarks(self.peaks.heaviest().points[0] if len(self.peaks) else _ANYWHERE)
        coarse = [scan(*pair, fine=False) for pair in zip(self.intervals, [self.clues] * 2, marks, strict=True)]
        self._search_mesh(coarse)
        if likelihood is not None:
            self._follow(likelihood, coarse)
        log_mass = -np.inf
        for _ in range(_MOST_ROUNDS):
            if not self.peaks.log_masses.max(initial=-np.inf) > log_mass:
                break
            centre = self.peaks.heaviest()
            [log_mass] = centre.log_masses
            self._search_mesh([scan_around(x, centre, axis, _AROUND) for axis, x in enumerate(self.intervals)])
            self._search_lines(centre.points[0])
        return Found(self.peaks, *map(np.concatenate, zip(*self._visited, strict=True)))

    def _climb(self, starts: np.ndarray) -> None:
        while len(starts := self._unknown(starts)):
            peak, starts = self._top_above(starts[:1]), starts[1:]
            if len(self._unknown(peak.points)):
                self.peaks = Peaks.joined([self.peaks, peak])

    def _top_above(self, start: np.ndarray) -> Peaks:
        """A hill that stays far below the best one is climbed only roughly, since it cannot matter."""
        best = self.peaks.heights.max(initial=-np.inf)
        if len(self.peaks) and (deficit := best - self.height(start)[0]) > HOPELESS:
            rough = climb(self.height, start, tolerance=min(deficit / 100, 10))
            if best - rough.heights[0] > HOPELESS:
                return rough
            start = rough.points
        return climb(self.height, start)

    def _unknown(self, starts: np.ndarray) -> np.ndarray:
        """Those that have some density, and from which the straight way to each nearby peak dips below them."""
        if not len(self.peaks):
            return starts[self.height(starts) > -np.inf]
        distances = np.abs((starts[:, None, :-1] - self.peaks.u) / self.peaks.widths).max(axis=-1)
        nearest, is_unknown = np.argsort(distances, axis=1), np.ones(len(starts), bool)
        for rank in range(min(_NEIGHBOURS, len(self.peaks))):
            own, peaks = starts[is_unknown], self.peaks[nearest[is_unknown, rank]]
            heights = along(self.height, own, peaks.points - own, _SHARES_OF_THE_WAY)
            first = heights[:, 0]
            is_foot = (first <= peaks.heights + 0.1) & (heights.min(axis=1) >= first - 0.01)
            is_unknown[is_unknown] = ~is_foot & (first > -np.inf)
        return starts[is_unknown]

    def _climb_tops(self, points: np.ndarray, heights: np.ndarray) -> None:
        self._visited.append((points, heights))
        self._climb(highest_tops(points, heights)[:_STARTS])

    def _search_mesh(self, scans: list[Marks]) -> None:
        """A narrow ridge can pass between a mesh's points, so each of its lines is searched for its crest."""
        for points, heights in _profiles(self.height, scans):
            self._climb_tops(points, heights)

    def _search_lines(self, through: np.ndarray) -> None:
        for axis, marks in enumerate(self._landmarks(through)):
            u = scan(self.intervals[axis], self.clues, marks, fine=True).values
            line = np.tile(through, (len(u), 1))
            line[:, axis] = u
            heights = self.height(line)
            [points], [levels] = crests(self.height, line[None], heights[None], axis, 2 * _STARTS)
            self._visited += [(line, heights), (points, levels)]
            # Even a low crest is climbed, since the line may only graze a higher hill.
            highest = np.argsort(-levels, kind="stable")[:_STARTS]
            self._climb(points[highest[levels[highest] > -np.inf]])

    def _follow(self, likelihood: Height, scans: list[Marks]) -> None:
        """Start from the likelihood's crests, where they are likeliest and where the posterior is highest."""
        best = []
        for points, heights in _profiles(likelihood, scans):
            self._climb_tops(points, self.height(points))
            best.append((heights.max(), points[heights.argmax()]))
        level, start = max(best, key=lambda pair: pair[0])
        if level > -np.inf:
            # The likelihood may have no maximum, so this climb is kept short.
            self._climb(climb(likelihood, start[None], tolerance=0.5, rounds=1).points)

    def _landmarks(self, through: np.ndarray) -> list[list[Marks]]:
        """On the line through a point along each axis."""
        x = values(self.intervals, through[:-1])

        def on_line(axis: int) -> list[Marks]:
            def ingredients_at(own: np.ndarray) -> list[Ingredient]:
                return self.clues.ingredients(np.where(np.arange(2) == axis, own, x))

            return find_landmarks(self.intervals[axis], self.clues, ingredients_at)

        return [on_line(0), on_line(1)]


def highest_tops(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The local maxima of a sequence of points, the highest first."""
    chosen = tops(heights)
    return points[chosen][np.argsort(-heights[chosen], kind="stable")]


def _profiles(height: Height, scans: list[Marks]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each axis and each of its values, the highest point across it and that point's height."""
    u = np.stack(np.meshgrid(*(x.values for x in scans), indexing="ij"), axis=-1)
    mesh = by_group.points(u, np.array(0))
    heights = height(mesh.reshape(-1, 3)).reshape(mesh.shape[:2])
    found = []
    for across, lines, levels in ((1, mesh, heights), (0, mesh.swapaxes(0, 1), heights.T)):
        points, levels = crests(height, lines, levels, across, most=2)
        best = np.arange(len(points)), levels.argmax(axis=1)
        found.append((points[best], levels[best]))
    return found


def along_ridge(height: Height, peak: Peaks, plain: Coordinates) -> Coordinates:
    """The `plain` coordinates round one peak, sheared along its ridge if it has a narrow one."""
    [top], [width] = peak.points, peak.widths
    slope, length = 0.0, width[0]
    for _ in range(8):
        guesses = top + np.outer([-length, length], [1.0, slope, 0])
        left, right = nearest_maxima(height, guesses, peak.step(1), tolerance=1e-3)[0]
        slope = float((right[1] - left[1]) / (2 * length))
        previous, [length] = length, widths(height, top, peak.heights, np.array([1.0, slope, 0]))
        if length <= previous:
            break
    if length < 4 * width[0]:
        return plain
    return Coordinates.around(plain.intervals, peak.u, np.array([[length, width[1]]]), slope)
