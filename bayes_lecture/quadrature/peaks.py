"""Hills of a log density: their tops and their widths."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from . import by_group
from .lines import Height, axis_directions, nearest_maxima, widths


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
    peaks = Peaks.at(height, starts.copy(), height(starts))
    climbing = np.arange(len(peaks))
    for remaining in reversed(range(rounds)):
        points, heights = _uphill(height, peaks[climbing], tolerance)
        with np.errstate(invalid="ignore"):
            gains = heights - peaks.heights[climbing]
        peaks.points[climbing[gains > 0]], peaks.heights[climbing[gains > 0]] = points[gains > 0], heights[gains > 0]
        climbing = climbing[gains > tolerance]
        if not len(climbing) or not remaining:
            break
        peaks.widths[climbing] = Peaks.at(height, peaks.points[climbing], peaks.heights[climbing]).widths
    return peaks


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
