"""Places where a density drops to zero at once.

A support's edge is such a place. So is a probability that has rounded to 1, and then the mass beyond it is real.
"""

from collections.abc import Callable

import numpy as np

from . import by_group
from .coordinates import Interval, reach_of, values
from .grid import Grid
from .lines import Height, along
from .peaks import Peaks

type Explains = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""For pairs of points on the unknowns' own scale: whether the model itself ends between the first and the second."""

# A density this far below its peak, in logs, would not matter if it went on as it was going.
_NEGLIGIBLE = 16.0
_MOST_PAIRS, _LEAST_IN_A_GROUP = 64, 4
_HALVINGS = 48
# In widths. Rounding can spoil the height at any one point beside a cliff.
_JUST_INSIDE = np.array([0, 1e-6, 1e-5, 1e-4, 1e-3])

type Pairs = tuple[np.ndarray, np.ndarray]
"""Points in u: inside a cliff, and beyond it."""


def near_peaks(height: Height, peaks: Peaks) -> Pairs:
    """The cliffs that lie within a few widths of a peak."""
    steps = 2.0 ** np.arange(-1, 4)
    directions = np.concatenate([side * peaks.step(axis) for axis in range(peaks.u.shape[1]) for side in (1, -1)])
    origins = np.resize(peaks.points, directions.shape)
    beyond = np.isneginf(along(height, origins, directions, steps))
    outside = origins + steps[beyond.argmax(axis=1), None] * directions
    return origins[beyond.any(axis=1)], outside[beyond.any(axis=1)]


def on_grid(grid: Grid) -> Pairs:
    """The cliffs between neighbouring nodes."""
    pairs = []
    for axis in range(1, grid.ndim + 1):
        points, logs = np.moveaxis(grid.node_points, axis, 0), np.moveaxis(grid.normalised_logs, axis, 0)
        for here, there in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
            drops = (logs[here] > -10 * _NEGLIGIBLE) & np.isneginf(logs[there])
            pairs.append((logs[here][drops], points[here][drops], points[there][drops]))
    logs, inside, outside = map(np.concatenate, zip(*pairs, strict=True))
    order = np.argsort(-logs)
    # Spread out from the densest on, so that one long edge does not crowd out the others.
    groups = by_group.groups_of(inside[order])
    strides = np.bincount(groups)[groups] // max(_MOST_PAIRS // grid.count, _LEAST_IN_A_GROUP) + 1
    order = order[by_group.ranks(groups) % strides == 0]
    return inside[order], outside[order]


def unexplained(
    height: Height, intervals: tuple[Interval, ...], main: Peaks, pairs: Pairs, explains: Explains
) -> np.ndarray:
    """The cliffs that cut off mass and are no edge of the model, as points on the unknowns' own scale.

    `main` has each group's own peak.
    """
    lowest, highest = reach_of(intervals)
    within_reach = ((pairs[1][:, :-1] > lowest) & (pairs[1][:, :-1] < highest)).all(axis=1)
    inside, outside = (x[within_reach] for x in pairs)
    if not len(inside):
        return inside
    direction, peaks = np.sign(outside - inside), main[by_group.groups_of(inside)]
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        is_inside = height(middle)[:, None] > -np.inf
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    # A heavy tail that is cut far out loses little mass, but much of its variance.
    distance = np.log(np.maximum(np.abs(inside[:, :-1] - peaks.u) / peaks.widths, 1)).max(axis=1)
    one_width = direction * np.pad(peaks.widths, [(0, 0), (0, 1)])
    at_edge = along(height, inside, -one_width, _JUST_INSIDE).max(axis=1)
    matters = at_edge + 3 * distance > peaks.heights - _NEGLIGIBLE
    margin = 1e-7 * one_width + 64 * direction * np.spacing(np.abs(inside))
    before, after = values(intervals, (inside - margin)[matters]), values(intervals, (outside + margin)[matters])
    return before[~explains(before, after)] if matters.any() else before
