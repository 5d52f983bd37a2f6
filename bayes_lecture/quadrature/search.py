"""Finding where a density's mass lies: its peaks, their widths, and the direction of a ridge."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # Its packages are slow to import, and load on first use.

from .coordinates import Coordinates, Interval

type Height = Callable[[np.ndarray], np.ndarray]
"""A log density at points u, of shape (points, axes)."""

_STEPS = 2.0 ** np.arange(-48, 60)
_STARTS = {1: 40, 2: 6}


@dataclass(frozen=True, eq=False)
class Peak:
    u: np.ndarray
    height: float
    width: np.ndarray

    @property
    def log_mass(self) -> float:
        return self.height + float(np.log(self.width).sum())


def find_peaks(
    height: Height,
    intervals: tuple[Interval, ...],
    landmarks: np.ndarray,
    hints: Sequence[np.ndarray] | np.ndarray = (),
) -> list[Peak]:
    """The peaks, the heaviest first.

    The scan looks for local maxima of the *log* density, which betray a peak from far outside its own width.
    `landmarks` are values, such as the data, near which a narrow peak is most likely to hide.
    """
    count = len(intervals)
    axes = [_scan(interval, landmarks, fine=count == 1) for interval in intervals]
    mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    peaks = _climb_all(height, [*hints, *local_maxima(height, mesh)[: _STARTS[count]]], [])
    if count == 2 and peaks:
        for axis, interval in enumerate(intervals):
            line = np.tile(peaks[0].u, (len(scan := _scan(interval, landmarks, fine=True)), 1))
            line[:, axis] = scan
            peaks = _climb_all(height, local_maxima(height, line)[: _STARTS[count]], peaks)
    return peaks


def _scan(interval: Interval, landmarks: np.ndarray, fine: bool) -> np.ndarray:
    marks = np.unique(interval.position(landmarks))
    marks = marks[np.isfinite(marks)]
    marks = marks[np.linspace(0, len(marks) - 1, min(len(marks), 160 if fine else 10)).round().astype(int)]
    if interval.bounded:
        grid = np.linspace(-28, 28, 169) if fine else np.array([-20, -13, -8, -5, -3, -1.5, 0, 1.5, 3, 5, 8, 13, 20])
    else:
        sizes = 10.0 ** (np.arange(-6, 12, 0.2) if fine else np.array([-3, -1, 0, 0.5, 1, 2, 4, 8]))
        grid = np.concatenate([-sizes, [0], sizes])
    return np.unique(np.clip(np.concatenate([grid, marks]), *interval.reach))


def local_maxima(height: Height, mesh: np.ndarray) -> np.ndarray:
    heights = height(mesh.reshape(-1, mesh.shape[-1])).reshape(mesh.shape[:-1])
    tops = (heights == scipy.ndimage.maximum_filter(heights, size=3, mode="nearest")) & (heights > -np.inf)
    return mesh[tops][np.argsort(-heights[tops], kind="stable")]


def _climb_all(height: Height, starts: Iterable[np.ndarray], peaks: list[Peak]) -> list[Peak]:
    for start in starts:
        if height(start[None])[0] > -np.inf and not any(_same_hill(height, start, peak) for peak in peaks):
            peak = climb(height, start)
            if not any(_same_hill(height, peak.u, other) for other in peaks):
                peaks = sorted([*peaks, peak], key=lambda peak: -peak.log_mass)
    return peaks


def _same_hill(height: Height, start: np.ndarray, peak: Peak) -> bool:
    """Whether the straight way from a point to a peak never dips below the point."""
    near = np.geomspace(1e-9, 0.5, 16)
    heights = height(start + np.concatenate([[0], near, 1 - near])[:, None] * (peak.u - start))
    return bool(heights[0] <= peak.height + 0.1 and heights.min() >= heights[0] - 0.01)


@np.errstate(invalid="ignore")
def width_along(height: Height, u: np.ndarray, direction: np.ndarray) -> float:
    """Within a factor of two, how far the log density stays within ½ of its value, on its wider side."""
    heights = height(u + np.concatenate([[0], _STEPS, -_STEPS])[:, None] * direction)
    changed = ~(np.abs(heights[1:] - heights[0]) < 0.5).reshape(2, -1)
    reached = np.where(changed.any(axis=1), changed.argmax(axis=1), 0)
    return float(_STEPS[reached.max()] if changed.any() else 1.0)


def climb(height: Height, start: np.ndarray, tolerance: float = 1e-2) -> Peak:
    """The local maximum uphill of `start`, to within `tolerance` in log density."""
    axes, u, level = np.eye(len(start)), start, float(height(start[None])[0])
    for _ in range(12):
        width = np.array([width_along(height, u, axis) for axis in axes])
        if len(start) == 1:
            step, top = _line_maximum(height, u, width, tolerance)
        else:
            options = {
                "initial_simplex": np.vstack([0 * u, axes]),
                "xatol": np.inf,
                "fatol": tolerance / 4,
                "maxfev": 300,
            }
            found = scipy.optimize.minimize(
                lambda z, u=u, width=width: min(-height((u + z * width)[None])[0], 1e300),
                0 * u,
                method="Nelder-Mead",
                options=options,
            )
            step, top = found.x * width, -float(found.fun)
        gain = top - level
        u, level = (u + step, top) if gain > 0 else (u, level)
        if not gain > tolerance:
            break
    return Peak(u, level, width)


@np.errstate(invalid="ignore")
def _line_maximum(height: Height, u: np.ndarray, unit: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """The step to the nearest maximum along a line. Many points at once cost no more than one, so it zooms in."""
    steps = np.concatenate([-_STEPS[:44:-1], [0], _STEPS[45:]])
    heights = height(u + steps[:, None] * unit)
    best = len(steps) // 2
    way = 1 if heights[best + 1] > heights[best - 1] else -1
    while 0 < best + way < len(steps) - 1 and heights[best + way] > heights[best]:
        best += way
    for _ in range(24):
        if heights[best] - min(heights[best - 1], heights[best + 1]) <= tolerance:
            break
        steps = np.concatenate(
            [
                np.linspace(steps[best - 1], steps[best], 16, endpoint=False),
                np.linspace(steps[best], steps[best + 1], 17),
            ]
        )
        heights = height(u + steps[:, None] * unit)
        best = 1 + int(heights[1:-1].argmax())
    return steps[best] * unit, float(heights[best])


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
            crests.append(guess + _line_maximum(height, guess, across, 1e-3)[0])
        slope = float((crests[1][1] - crests[0][1]) / (2 * length))
        previous, length = length, width_along(height, peak.u, np.array([1.0, slope]))
        if length <= previous:
            break
    if length < 4 * peak.width[0]:
        return plain
    return Coordinates(intervals, peak.u, np.minimum([length, peak.width[1]], most), slope)
