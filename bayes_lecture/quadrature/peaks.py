"""One hill of a log density: its top, its widths, and the direction of its ridge."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from .coordinates import Coordinates, Interval
from .lines import Height, nearest_maximum, widths

# A point is taken for the foot of a known peak only if that is one of the nearest few.
_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Peak:
    u: np.ndarray
    height: float
    width: np.ndarray

    @property
    def log_mass(self) -> float:
        return self.height + float(np.log(self.width).sum())


def climb_all(height: Height, starts: Iterable[np.ndarray], peaks: list[Peak]) -> list[Peak]:
    """These `peaks` and any others that lie above the starts, the heaviest first."""
    for start in starts:
        if height(start[None])[0] > -np.inf and not _is_known(height, start, peaks):
            peak = climb(height, start)
            if not _is_known(height, peak.u, peaks):
                peaks = sorted([*peaks, peak], key=lambda peak: -peak.log_mass)
    return peaks


def _is_known(height: Height, start: np.ndarray, peaks: list[Peak]) -> bool:
    nearest = sorted(peaks, key=lambda peak: np.abs((start - peak.u) / peak.width).max())
    return any(_same_hill(height, start, peak) for peak in nearest[:_NEIGHBOURS])


def _same_hill(height: Height, start: np.ndarray, peak: Peak) -> bool:
    """Whether the straight way from a point to a peak never dips below the point."""
    near = np.geomspace(1e-9, 0.5, 16)
    heights = height(start + np.concatenate([[0], near, 1 - near])[:, None] * (peak.u - start))
    return bool(heights[0] <= peak.height + 0.1 and heights.min() >= heights[0] - 0.01)


def climb(height: Height, start: np.ndarray, tolerance: float = 1e-2, rounds: int = 12) -> Peak:
    """The local maximum uphill of `start`, to within `tolerance` in log density."""
    u, level = start, float(height(start[None])[0])
    uphill = nearest_maximum if len(start) == 1 else _simplex_maximum
    for _ in range(rounds):
        width = widths(height, u, np.eye(len(u)))
        step, top = uphill(height, u, width, tolerance)
        gain = top - level
        if gain > 0:
            u, level = u + step, top
        if not gain > tolerance:
            break
    return Peak(u, level, width)


def _simplex_maximum(height: Height, u: np.ndarray, width: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    def depth(z: np.ndarray) -> float:
        return min(-height((u + z * width)[None])[0], 1e300)

    simplex = np.vstack([0 * u, np.eye(len(u))])
    options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": tolerance / 4, "maxfev": 300}
    found = scipy.optimize.minimize(depth, 0 * u, method="Nelder-Mead", options=options)
    return found.x * width, -float(found.fun)


def coordinates_around(height: Height, intervals: tuple[Interval, ...], peak: Peak, may_shear: bool) -> Coordinates:
    """Coordinates centred on a peak, and sheared along its ridge if it has a narrow one."""
    # A wide, flat top on a log scale is no guide to how fast the density can fall at its edge.
    most = np.array([2.0 if interval.bounded else np.inf for interval in intervals])
    plain = Coordinates(intervals, peak.u, np.minimum(peak.width, most))
    if len(intervals) == 1 or not may_shear:
        return plain
    slope, length, across = 0.0, peak.width[0], np.array([0.0, peak.width[1]])
    for _ in range(8):
        crests = []
        for side in (-1, 1):
            guess = peak.u + side * length * np.array([1.0, slope])
            crests.append(guess + nearest_maximum(height, guess, across, 1e-3)[0])
        slope = float((crests[1][1] - crests[0][1]) / (2 * length))
        previous, [length] = length, widths(height, peak.u, np.array([1.0, slope]))
        if length <= previous:
            break
    if length < 4 * peak.width[0]:
        return plain
    return Coordinates(intervals, peak.u, np.minimum([length, peak.width[1]], most), slope)
