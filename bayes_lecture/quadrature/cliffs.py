"""Places where a density drops to zero at once.

A support's edge is such a place. So is a probability that has rounded to 1, and then the mass beyond it is real.
"""

from collections.abc import Callable

import numpy as np

from .coordinates import Interval, values
from .grid import Grid
from .lines import Height, along
from .peaks import Peak

type Explains = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""For pairs of points on the unknowns' own scale: whether the model itself ends between the first and the second."""

# A density this far below its peak, in logs, would not matter if it went on as it was going.
_NEGLIGIBLE = 16.0
_MOST_PAIRS = 64
_HALVINGS = 48


def near_peak(height: Height, peak: Peak) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of points u, inside and beyond a cliff that lies within a few widths of the peak."""
    steps = 2.0 ** np.arange(-1, 4)
    directions = np.vstack([np.diag(peak.width), -np.diag(peak.width)])
    origins = np.broadcast_to(peak.u, directions.shape)
    beyond = np.isneginf(along(height, origins, directions, steps))
    outside = origins + steps[beyond.argmax(axis=1), None] * directions
    return origins[beyond.any(axis=1)], outside[beyond.any(axis=1)]


def on_grid(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of neighbouring nodes u, inside and beyond a cliff. The densest come first."""
    u, pairs = grid.coordinates.u(grid.t), []
    for axis in range(1, grid.ndim + 1):
        points, logs = np.moveaxis(u, axis, 0), np.moveaxis(grid.logs, axis, 0)
        for here, there in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
            drops = np.isfinite(logs[here]) & np.isneginf(logs[there])
            pairs.append((logs[here][drops], points[here][drops], points[there][drops]))
    logs, inside, outside = map(np.concatenate, zip(*pairs, strict=True))
    order = np.argsort(-logs)
    order = order[logs[order] > grid.log_total - 10 * _NEGLIGIBLE]
    # Spread out, so that one long edge does not crowd out the others.
    order = order[:: len(order) // _MOST_PAIRS + 1]
    return inside[order], outside[order]


def unexplained(
    height: Height,
    intervals: tuple[Interval, ...],
    peak: Peak,
    pairs: tuple[np.ndarray, np.ndarray],
    explains: Explains,
) -> np.ndarray:
    """The cliffs between these pairs that cut off mass and are no edge of the model, on the unknowns' own scale."""
    reach = np.array([interval.reach for interval in intervals]).T
    within_reach = ((pairs[1] > reach[0]) & (pairs[1] < reach[1])).all(axis=1)
    inside, outside = (x[within_reach] for x in pairs)
    if not len(inside):
        return inside
    direction = np.sign(outside - inside)
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        is_inside = height(middle)[:, None] > -np.inf
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    # A heavy tail that is cut far out loses little mass, but much of its variance.
    distance = np.log(np.maximum(np.abs(inside - peak.u) / peak.width, 1)).max(axis=1)
    matters = height(inside) + 3 * distance > peak.height - _NEGLIGIBLE
    margin = direction * (1e-7 * peak.width + 64 * np.spacing(np.abs(inside)))
    before, after = values(intervals, (inside - margin)[matters]), values(intervals, (outside + margin)[matters])
    return before[~explains(before, after)] if matters.any() else before
