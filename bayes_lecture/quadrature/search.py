"""Finding where a density's mass lies.

The search looks for local maxima of the *log* density, which betray a peak from far outside its own width. A
posterior's peaks lie near those of its prior, near those of its likelihood, or between them, so both are searched.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .coordinates import Interval, values
from .landmarks import MOST_LANDMARKS, Ingredients, landmarks_on_line, thinned
from .lines import Height, crests, tops
from .peaks import Peak, climb, climb_all

# How many maxima of one scan are climbed, by the number of axes.
_STARTS = {1: 40, 2: 6}
# How often the search starts again from a heavier peak.
_MOST_ROUNDS = 4
# No width makes up for a log density this far below another.
_HOPELESS = 200.0


@dataclass(frozen=True, eq=False)
class Clues:
    """What the model says about the places of peaks: `numbers` such as its data, and its `ingredients`."""

    numbers: np.ndarray
    ingredients: Callable[[np.ndarray], Ingredients]


@dataclass(eq=False)
class Search:
    """`peaks` has the heaviest first. `visited` are points and their heights, which any integral must agree with."""

    height: Height
    intervals: tuple[Interval, ...]
    clues: Clues
    peaks: list[Peak] = field(default_factory=list)
    visited: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def run(self, hints: Sequence[np.ndarray] | np.ndarray = (), likelihood: Height | None = None) -> "Search":
        """`hints` are points to start from, and so are the peaks of the `likelihood` alone."""
        self._climb(hints)
        landmarks = self._landmarks(self.peaks[0].u if self.peaks else np.full(len(self.intervals), 0.37))
        coarse = [self._scan(axis, own, fine=False) for axis, own in enumerate(landmarks)]
        self._search_mesh(coarse)
        if likelihood is not None:
            self._follow(likelihood, coarse)
        if len(self.intervals) == 1:
            self._search_lines(np.zeros(1), landmarks)
        centre = None
        for _ in range(_MOST_ROUNDS):
            if not self.peaks or self.peaks[0] is centre:
                break
            centre = self.peaks[0]
            self._search_mesh(self._around(centre))
            if len(self.intervals) == 2:
                self._search_lines(centre.u, self._landmarks(centre.u))
        return self

    def _climb(self, starts: Sequence[np.ndarray] | np.ndarray) -> None:
        self.peaks = climb_all(self.height, starts, self.peaks)

    def _climb_tops(self, points: np.ndarray, heights: np.ndarray) -> None:
        """From the highest local maxima of a sequence of points."""
        self.visited.append((points, heights))
        self._climb(highest_tops(points, heights)[: _STARTS[len(self.intervals)]])

    def _search_mesh(self, scans: list[np.ndarray]) -> None:
        """A narrow ridge can pass between a mesh's points, so each of its lines is searched for its crest."""
        if len(scans) == 1:
            self._search_line(scans[0][:, None], 0)
            return
        for points, heights in _profiles(self.height, scans):
            self._climb_tops(points, heights)

    def _search_lines(self, through: np.ndarray, landmarks: list[list[np.ndarray]]) -> None:
        for axis, own in enumerate(landmarks):
            line = np.tile(through, (len(scan := self._scan(axis, own, fine=True)), 1))
            line[:, axis] = scan
            self._search_line(line, axis)

    def _search_line(self, line: np.ndarray, axis: int) -> None:
        heights, most = self.height(line), _STARTS[len(self.intervals)]
        [points], [levels] = crests(self.height, line[None], heights[None], axis, 2 * most)
        self.visited += [(line, heights), (points, levels)]
        order = np.argsort(-levels, kind="stable")[:most]
        # With one axis a crest is the top itself, so a low one can be left. A line may only graze a higher hill.
        lowest = levels.max() - _HOPELESS if len(self.intervals) == 1 else -np.inf
        self._climb(points[order][levels[order] > lowest])

    def _follow(self, likelihood: Height, scans: list[np.ndarray]) -> None:
        """Start from the likelihood's crests, where they are likeliest and where the posterior is highest."""
        if len(scans) == 1:
            line = scans[0][None, :, None]
            [points], [levels] = crests(likelihood, line, likelihood(line[0])[None], 0, most=6)
            self._climb(points[levels > -np.inf])
            return
        best = []
        for points, heights in _profiles(likelihood, scans):
            self._climb_tops(points, self.height(points))
            best.append((heights.max(), points[heights.argmax()]))
        level, start = max(best, key=lambda pair: pair[0])
        if level > -np.inf:
            # The likelihood may have no maximum, so this climb is kept short.
            self._climb([climb(likelihood, start, tolerance=0.5, rounds=1).u])

    def _landmarks(self, through: np.ndarray) -> list[list[np.ndarray]]:
        """For each axis, groups of values on the unknown's own scale."""
        point, found = values(self.intervals, through), []
        for axis, interval in enumerate(self.intervals):
            scan = np.unique(interval.value(self._scan(axis, [], fine=False)))
            found.append(landmarks_on_line(self.clues.ingredients, point, axis, scan))
        return found

    def _scan(self, axis: int, landmarks: list[np.ndarray], fine: bool) -> np.ndarray:
        """Values of u: across many orders of magnitude, at the model's numbers, and at and between the landmarks."""
        interval = self.intervals[axis]
        fine_enough = fine or len(self.intervals) == 1
        numbers = thinned([_inside(interval, self.clues.numbers)], 160 if fine else 8)
        marks = thinned([_inside(interval, x) for x in landmarks], MOST_LANDMARKS if fine else 6 + 10 * fine_enough)
        # The edges of a small support are landmarks, and its inside lies between them.
        edges = thinned([_inside(interval, x) for x in landmarks if len(x) <= 2], 64)
        between = (edges[1:] + edges[:-1]) / 2
        return np.unique(np.clip(np.concatenate([_grid(interval, fine), numbers, marks, between]), *interval.reach))

    def _around(self, peak: Peak) -> list[np.ndarray]:
        """Scans on the scale of a peak, which depend on no units or origin."""
        t = np.linspace(-16, 16, 65) if len(self.intervals) == 1 else np.linspace(-9, 9, 25)
        return [
            np.unique(np.clip(centre + width * np.sinh(t), *_within_sight(interval, centre)))
            for interval, centre, width in zip(self.intervals, peak.u, peak.width, strict=True)
        ]


def highest_tops(points: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The local maxima of a sequence of points, the highest first."""
    chosen = tops(heights)
    return points[chosen][np.argsort(-heights[chosen], kind="stable")]


def _profiles(height: Height, scans: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each axis and each of its values, the highest point across it and that point's height."""
    mesh = np.stack(np.meshgrid(*scans, indexing="ij"), axis=-1)
    heights = height(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    found = []
    for across, lines, levels in ((1, mesh, heights), (0, mesh.swapaxes(0, 1), heights.T)):
        points, levels = crests(height, lines, levels, across, most=2)
        best = np.arange(len(points)), levels.argmax(axis=1)
        found.append((points[best], levels[best]))
    return found


def _inside(interval: Interval, x: np.ndarray) -> np.ndarray:
    u = interval.position(x)
    return u[np.isfinite(u)]


def _grid(interval: Interval, fine: bool) -> np.ndarray:
    if interval.bounded:
        return (
            np.linspace(-28, 28, 169)
            if fine
            else np.array([-28, -20, -13, -8, -5, -3, -1.5, 0, 1.5, 3, 5, 8, 13, 20, 28])
        )
    sizes = 10.0 ** (np.arange(-6, 12, 0.2) if fine else np.array([-6, -3, -1, 0, 0.5, 1, 2, 4, 8, 13]))
    return np.concatenate([-sizes, [0], sizes])


def _within_sight(interval: Interval, centre: float) -> tuple[float, float]:
    """On a log scale, 20 is far enough. Further out, densities are mostly rounding error."""
    far = 20.0 if interval.bounded else np.inf
    return max(interval.reach[0], centre - far), min(interval.reach[1], centre + far)
