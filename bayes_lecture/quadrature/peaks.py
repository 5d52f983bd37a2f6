"""Hills of a log density: their tops and their widths."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from . import by_group, climbing
from .lines import Height, axis_directions, nearest_maxima, widths

HOPELESS = 200.0
"""No width makes up for a log density this far below another."""

_NEWTON_STEPS = 20
# Shares of the way from a start to a top, at which to look for a valley.
_ON_THE_WAY = np.concatenate([[0], np.geomspace(1e-3, 0.1, 4), np.linspace(0.2, 1, 9)])


@dataclass(frozen=True, eq=False)
class Peaks:
    """Each peak's top as a point in u, its log density there, and its width along each axis."""

    points: np.ndarray
    heights: np.ndarray
    widths: np.ndarray

    @classmethod
    def at(cls, height: Height, points: np.ndarray, heights: np.ndarray) -> "Peaks":
        ndim = points.shape[1] - 1
        if not len(points):
            return cls(points, heights, np.zeros((0, ndim)))
        directions = np.tile(axis_directions(ndim), (len(points), 1))
        found = widths(height, points.repeat(ndim, axis=0), heights.repeat(ndim), directions)
        return cls(points, heights, found.reshape(-1, ndim))

    @classmethod
    def joined(cls, parts: Sequence["Peaks"]) -> "Peaks":
        return cls(*map(np.concatenate, zip(*((x.points, x.heights, x.widths) for x in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: np.ndarray) -> "Peaks":
        return Peaks(self.points[chosen], self.heights[chosen], self.widths[chosen])

    @property
    def u(self) -> np.ndarray:
        return self.points[:, :-1]

    @property
    def groups(self) -> np.ndarray:
        return by_group.groups_of(self.points)

    @property
    def log_masses(self) -> np.ndarray:
        return self.heights + np.log(self.widths).sum(axis=1)

    def heaviest(self) -> "Peaks":
        """One for each group that has any, in the order of the groups."""
        return self[by_group.highest(self.log_masses, self.groups)]

    def highest(self) -> "Peaks":
        """As `heaviest`, by height alone."""
        return self[by_group.highest(self.heights, self.groups)]

    def step(self, axis: int) -> np.ndarray:
        """One width along an axis, to add to each peak's point."""
        return self.widths[:, axis, None] * axis_directions(self.widths.shape[1])[axis]


def climb(height: Height, starts: np.ndarray, tolerance: float = 1e-2, rounds: int = 12) -> Peaks:
    """The local maximum uphill of each start, to within `tolerance` in log density."""
    peaks, is_smooth = smooth_tops(height, starts, tolerance)
    # Kinks, cliffs and plateaus take a method that needs no derivatives.
    moving = np.flatnonzero(~is_smooth)
    for _ in range(rounds):
        if len(moving):
            moving = _move(height, peaks, moving, *_uphill(height, peaks[moving], tolerance), least_gain=tolerance)
    return peaks


def smooth_tops(height: Height, starts: np.ndarray, tolerance: float = 1e-2) -> tuple[Peaks, np.ndarray]:
    """The top that Newton's method finds for each start, and whether it has found one. If not, the start stays."""
    peaks = Peaks.at(height, starts.copy(), height(starts))
    points, heights, is_smooth = _by_newton(height, peaks, tolerance)
    _move(height, peaks, np.flatnonzero(is_smooth), points[is_smooth], heights[is_smooth], least_gain=0.05)
    return peaks, is_smooth


@np.errstate(invalid="ignore")
def _move(
    height: Height, peaks: Peaks, chosen: np.ndarray, points: np.ndarray, heights: np.ndarray, least_gain: float
) -> np.ndarray:
    """Puts the chosen peaks at the points that are higher. Those that gain enough are measured again, and returned."""
    gains = heights - peaks.heights[chosen]
    peaks.points[chosen[gains > 0]], peaks.heights[chosen[gains > 0]] = points[gains > 0], heights[gains > 0]
    moved = chosen[gains > least_gain]
    peaks.widths[moved] = Peaks.at(height, peaks.points[moved], peaks.heights[moved]).widths
    return moved


@np.errstate(invalid="ignore")
def _by_newton(height: Height, starts: Peaks, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points and their heights, and whether each is a smooth top with no valley between it and its start."""
    ndim = starts.widths.shape[1]
    frames = axis_directions(ndim).T * starts.widths[:, None] / 2
    found = climbing.Climbers(starts.points.copy(), starts.heights.copy(), frames, np.zeros(len(starts), bool))
    spacing = np.clip(tolerance**0.5, 1e-3, 0.1)
    climbing.climb(height, found, np.zeros(ndim + 1, bool), _NEWTON_STEPS, spacing)

    # One sd from a smooth top, the log density has fallen by a half. A kink makes far too short an sd.
    beside = found.u[:, None] + np.concatenate([found.frame.mT, -found.frame.mT], axis=1)
    between = starts.points[:, None] + _ON_THE_WAY[:, None] * (found.u - starts.points)[:, None]
    around, way = np.hsplit(climbing.at_points(height, np.concatenate([beside, between], axis=1)), [2 * ndim])
    is_round = (found.height[:, None] - around > 0.15).all(axis=1)
    ridges = np.minimum(np.maximum.accumulate(way, axis=1), np.maximum.accumulate(way[:, ::-1], axis=1)[:, ::-1])
    return found.u, found.height, found.settled & is_round & (way > ridges - 0.01).all(axis=1)


def _uphill(height: Height, peaks: Peaks, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    if peaks.u.shape[1] == 1:
        return nearest_maxima(height, peaks.points, peaks.step(0), tolerance)
    found = [_by_simplex(height, *start, tolerance) for start in zip(peaks.points, peaks.widths, strict=True)]
    return np.array([point for point, _ in found]), np.array([top for _, top in found])


def _by_simplex(height: Height, start: np.ndarray, width: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    units = width[:, None] * axis_directions(len(width))

    def depth(z: np.ndarray) -> float:
        return min(-height((start + z @ units)[None])[0], 1e300)

    origin = np.zeros(len(width))
    simplex = np.vstack([origin, np.eye(len(width))])
    options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": tolerance / 4, "maxfev": 300}
    found = scipy.optimize.minimize(depth, origin, method="Nelder-Mead", options=options)
    return start + found.x @ units, -float(found.fun)
