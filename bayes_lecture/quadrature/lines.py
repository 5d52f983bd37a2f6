"""Searches along straight lines. A batch of points costs little more than one, so many lines go at once."""

from collections.abc import Callable

import numpy as np

type Height = Callable[[np.ndarray], np.ndarray]
"""A log density at points u, of shape (points, axes)."""

_STEPS = 2.0 ** np.arange(-48, 60)

_SKIPPED = 6
# In widths: near a peak they double, and far from it they grow faster.
_STRIDES = 2.0 ** np.concatenate([np.arange(-3, 8), np.arange(8, 60, 3)])
_BRACKET = np.array([-1, 0, 1])
_MOST_ROUNDS = 40
# A crest is found to within this much in log density, or this share of its distance below the highest one.
_ROUGHLY = 0.25
_OF_DEFICIT = 0.05


@np.errstate(invalid="ignore")
def widths(height: Height, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Within a factor of two, how far the log density stays within ½ of its value at each point, on its wider side."""
    points, directions = np.broadcast_arrays(np.atleast_2d(points), np.atleast_2d(directions))
    coarse = _STEPS[::_SKIPPED]
    heights = along(height, points, directions, np.concatenate([[0], coarse, -coarse]))
    level = heights[:, :1]
    changed = ~(np.abs(heights[:, 1:] - level) < 0.5).reshape(len(points), 2, -1)
    # The steps that were skipped on the way to the first change, on each side.
    first = _SKIPPED * changed.argmax(axis=2)
    skipped = _STEPS[np.maximum(first[..., None] + np.arange(1 - _SKIPPED, 1), 0)]
    heights = along(height, points, directions, (skipped * [[1], [-1]]).reshape(len(points), -1))
    sooner = ~(np.abs(heights - level) < 0.5).reshape(skipped.shape)
    reached = np.take_along_axis(skipped, sooner.argmax(axis=2)[..., None], axis=2)[..., 0]
    widest = np.where(changed.any(axis=2), reached, 0).max(axis=1)
    return np.where(widest > 0, widest, 1.0)


def along(height: Height, points: np.ndarray, directions: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The heights at each point + step × direction, as (point, step)."""
    lines = points[:, None] + steps[..., None] * directions[..., None, :]
    return height(lines.reshape(-1, points.shape[1])).reshape(lines.shape[:2])


def tops(heights: np.ndarray) -> np.ndarray:
    """Where the heights have a local maximum along their last axis. A plateau counts once, at its start."""
    padded = np.pad(heights, [(0, 0)] * (heights.ndim - 1) + [(1, 1)], constant_values=-np.inf)
    return (heights > padded[..., :-2]) & (heights >= padded[..., 2:])


def crests(
    height: Height, lines: np.ndarray, heights: np.ndarray, axis: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each line's `most` highest local maxima, as (line, crest, axes), and their heights, which are −∞ for none.

    `lines` is (line, point, axes). Its points run along `axis` in order, and have these `heights`.
    """
    candidates = np.where(tops(heights), heights, -np.inf)
    best = np.argsort(-candidates, axis=1, kind="stable")[:, :most]
    points = np.take_along_axis(lines, best[..., None], axis=1)
    levels = np.take_along_axis(candidates, best, axis=1)
    line, crest = np.nonzero(levels > -np.inf)
    around = np.clip(best[line, crest, None] + _BRACKET, 0, heights.shape[1] - 1)
    origins, direction = points[line, crest], np.eye(lines.shape[2])[axis]
    origins[:, axis] = 0

    def tolerance(level: np.ndarray) -> np.ndarray:
        return _ROUGHLY + _OF_DEFICIT * (level.max(initial=-np.inf) - level)

    brackets = lines[line[:, None], around, axis], heights[line[:, None], around]
    points[line, crest, axis], levels[line, crest] = zoom(height, origins, direction, *brackets, tolerance)
    return points, levels


@np.errstate(invalid="ignore")
def zoom(
    height: Height,
    origins: np.ndarray,
    direction: np.ndarray,
    steps: np.ndarray,
    heights: np.ndarray,
    tolerance: Callable[[np.ndarray], np.ndarray | float],
) -> tuple[np.ndarray, np.ndarray]:
    """The step to the maximum in each bracket, and its height.

    A bracket is three `steps` from an origin, whose middle one is the highest. It shrinks until a round gains less
    than the `tolerance` at that level, and a neighbour is that close to the top.
    """
    steps, heights = steps.copy(), heights.copy()
    active = np.arange(len(steps))
    for _ in range(_MOST_ROUNDS):
        if not len(active):
            break
        count = int(np.clip(16 // len(active), 2, 16))
        finer = np.hstack([np.linspace(steps[active, end], steps[active, end + 1], count + 2).T for end in (0, 1)])
        finer = np.delete(finer, count + 1, axis=1)
        is_new = np.arange(finer.shape[1]) % (count + 1) > 0
        levels = np.empty(finer.shape)
        levels[:, ~is_new] = heights[active]
        levels[:, is_new] = along(height, origins[active], direction, finer[:, is_new])
        around = 1 + levels[:, 1:-1].argmax(axis=1)[:, None] + _BRACKET
        before = heights[:, 1].copy()
        steps[active], heights[active] = (np.take_along_axis(x, around, axis=1) for x in (finer, levels))
        # One side is enough, since the other may be a jump.
        gain, drop = heights[:, 1] - before, heights[:, 1] - _nearer_side(steps, heights)
        uneven = np.maximum(gain, drop) > tolerance(heights[:, 1])
        has_room = steps[:, 2] - steps[:, 0] > 4 * np.spacing(np.abs(steps[:, 1]))
        active = active[(uneven & has_room)[active]]
    return steps[:, 1], heights[:, 1]


def _nearer_side(steps: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The higher end of each bracket. An end that is the middle itself says nothing."""
    return np.where(steps[:, ::2] != steps[:, 1:2], heights[:, ::2], -np.inf).max(axis=1)


@np.errstate(invalid="ignore")
def nearest_maximum(height: Height, u: np.ndarray, unit: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """The step from a point to the first maximum uphill of it, along `unit`, and its height."""
    steps = np.concatenate([-_STRIDES[::-1], [0], _STRIDES])
    [heights] = along(height, u[None], unit, steps)
    best = len(steps) // 2
    way = 1 if heights[best + 1] > heights[best - 1] else -1
    while 0 < best + way < len(steps) - 1 and heights[best + way] > heights[best]:
        best += way
    around = [[best - 1, best, best + 1]]
    [step], [top] = zoom(height, u[None], unit, steps[around], heights[around], lambda _: tolerance)
    return step * unit, float(top)
