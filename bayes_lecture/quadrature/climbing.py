"""Newton's method from many starts at once, with derivatives from differences."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from .lines import Height

# Multiples of Newton's step that are tried together.
_STRIDES = np.array([1 / 1024, 1 / 128, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16])
_SCOUT_STEPS = 8
_SCOUT_STRIDES = np.array([1 / 8, 1 / 2, 1, 3])
# Within this many sds of a top, a height that the top explains shows that no other peak is felt.
_BASIN = 6.0
_MOST_GROWTH, _MOST_SHRINKAGE = 8.0, 100.0
# A longer step along a logarithm could land where rounding makes false peaks.
_LONGEST_LOG_STEP = 4.0
_MOST_STALLS = 6


@np.errstate(all="ignore")
def at_points(height: Height, u: np.ndarray) -> np.ndarray:
    """A log density at points with any leading axes. What is not finite becomes −∞."""
    points = u.reshape(-1, u.shape[-1])
    heights = np.full(len(points), -np.inf)
    if (valid := np.isfinite(points).all(axis=1)).any():
        heights[valid] = height(points[valid])
    return np.where(np.isfinite(heights), heights, -np.inf).reshape(u.shape[:-1])


@dataclass
class Climbers:
    """Points `u` with their `height`s, each along a first axis.

    The columns of a climber's `frame` are the directions in which it may move, each about one sd long.
    It is `settled` once it stands on a smooth top, which its frame describes.
    """

    u: np.ndarray
    height: np.ndarray
    frame: np.ndarray
    settled: np.ndarray

    @classmethod
    def at(cls, height: Height, u: np.ndarray, frame: np.ndarray) -> Self:
        frames = np.broadcast_to(frame, (len(u), *frame.shape[-2:])).copy()
        return cls(u.copy(), at_points(height, u), frames, np.zeros(len(u), bool))

    def __len__(self) -> int:
        return len(self.u)

    def __getitem__(self, chosen: np.ndarray | list[int] | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def joined(self, other: Self) -> Self:
        return type(self)(*(np.concatenate([getattr(self, x.name), getattr(other, x.name)]) for x in fields(self)))

    def __setitem__(self, chosen: np.ndarray, others: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[chosen] = getattr(others, field.name)

    @property
    @np.errstate(all="ignore")
    def log_mass(self) -> np.ndarray:
        """Laplace's approximation: that of a Normal with the frame for its axes."""
        lengths = np.abs(np.diagonal(np.linalg.qr(self.frame, mode="r"), axis1=1, axis2=2))
        return self.height + np.log(np.sqrt(2 * np.pi) * lengths).sum(axis=1)

    @property
    def widths(self) -> np.ndarray:
        """That Normal's sd along each axis."""
        return np.linalg.norm(self.frame, axis=2)


@np.errstate(all="ignore")
def climb(
    height: Height,
    climbers: Climbers,
    is_logarithmic: np.ndarray,
    steps: int,
    spacing: float = 0.1,
    known: Climbers | None = None,
    scout: bool = False,
) -> Climbers:
    """Moves the climbers uphill, in place. Differences are taken over `spacing` sds.

    A climber that comes into the basin of a `known` smooth top is put there. A `scout` leaves out the mixed
    derivatives and most strides, which makes its steps cheap and lets it settle nowhere else.
    """
    stalls = np.where(climbers.height > -np.inf, 0, _MOST_STALLS)
    climbers.settled[:] = False
    strides = _SCOUT_STRIDES if scout else _STRIDES
    for _ in range(steps):
        moving = np.flatnonzero(~climbers.settled & (stalls < _MOST_STALLS))
        if not len(moving) or not climbers.frame.size:
            break
        some = climbers[moving]
        slope, curvature, is_clear = _derivatives(height, some, spacing, mixed=not scout)
        bends, directions = np.linalg.eigh(-curvature)
        stretch = np.clip(np.abs(bends) ** -0.5, 1 / _MOST_SHRINKAGE, _MOST_GROWTH)
        # Beside a place where the density is zero, only a closer look can show the way.
        stretch[~is_clear] = 1 / _MOST_GROWTH
        turn = directions * stretch[:, None, :]
        frame = some.frame @ turn
        uphill = np.matvec(turn.mT, slope)
        u, heights = _best_along(height, some, np.matvec(frame, uphill), is_logarithmic, strides)

        is_level = heights - some.height < spacing**2 / 10
        fits = ((bends > 0.5) & (bends < 2)).all(axis=1) & (not scout)
        climbers.settled[moving] = is_level & fits & (np.linalg.norm(uphill, axis=1) < 3 * spacing)
        stalls[moving] = np.where(is_level, stalls[moving] + 1, 0)
        climbers.u[moving], climbers.height[moving], climbers.frame[moving] = u, heights, frame
        if known is not None:
            _finish_near(climbers, moving, known[known.settled])
    return climbers


def send_scouts(height: Height, climbers: Climbers, is_logarithmic: np.ndarray, known: Climbers) -> None:
    """Cheap steps along the first top's axes bring most climbers to a `known` top. The rest keep what they gained."""
    if known.settled[:1].any():
        scouts = replace(climbers, frame=np.tile(known.frame[0], (len(climbers), 1, 1)))
        climb(height, scouts, is_logarithmic, _SCOUT_STEPS, known=known, scout=True)
        climbers.frame[scouts.settled] = scouts.frame[scouts.settled]


def _finish_near(climbers: Climbers, moving: np.ndarray, tops: Climbers) -> None:
    gaps = (climbers.u[moving] - tops.u[:, None]) @ np.linalg.inv(tops.frame).mT
    fall, expected = tops.height[:, None] - climbers.height[moving], np.vecdot(gaps, gaps) / 2
    is_explained = (expected < _BASIN**2 / 2) & (np.abs(fall - expected) < 0.15 * expected)
    is_near = is_explained | ((expected < 1 / 2) & (fall >= 0))
    top, arrived = np.nonzero(is_near)
    climbers[moving[arrived]] = tops[top]


def _derivatives(
    height: Height, climbers: Climbers, spacing: float, mixed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradient and the Hessian in each climber's frame, and whether they could be measured."""
    size = climbers.frame.shape[2]
    first, second = np.triu_indices(size, 1 if mixed else size)
    unit = np.eye(size)
    offsets = spacing * np.vstack([unit, unit[first] + unit[second]]) @ climbers.frame.mT
    ahead, behind = at_points(height, climbers.u[:, None] + np.stack([offsets, -offsets]))
    bends = (ahead + behind - 2 * climbers.height[:, None]) / spacing**2
    slope = (ahead - behind)[:, :size] / (2 * spacing)

    curvature = bends[:, :size, None] * unit
    across = (bends[:, size:] - bends[:, first] - bends[:, second]) / 2
    curvature[:, first, second] = curvature[:, second, first] = across
    # Vaster bends than this overflow in the search for their directions.
    is_clear = (np.abs(curvature) < 1e100).all(axis=(1, 2))
    slope[~is_clear], curvature[~is_clear] = 0, 0
    return slope, curvature, is_clear


def _best_along(
    height: Height, climbers: Climbers, step: np.ndarray, is_logarithmic: np.ndarray, strides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The highest of some points along each climber's step, or where it stands if none is higher."""
    longest = _LONGEST_LOG_STEP / np.abs(step[:, is_logarithmic]).max(axis=1, initial=0, keepdims=True)
    strides = np.minimum(strides * np.minimum(longest, 1), longest)
    tried = climbers.u[:, None] + strides[..., None] * step[:, None]
    heights = np.column_stack([climbers.height, at_points(height, tried)])
    points = np.concatenate([climbers.u[:, None], tried], axis=1)
    best = np.arange(len(points)), heights.argmax(axis=1)
    return points[best], heights[best]


@np.errstate(all="ignore")
def axis_widths(height: Height, climbers: Climbers) -> np.ndarray:
    """How far the density stays level along each axis, on its better side. This needs no smoothness."""
    distances = 3.0 ** np.arange(-24, 20)
    offsets = np.multiply.outer(np.outer([-1, 1], distances), np.eye(climbers.u.shape[1]))
    heights = at_points(height, climbers.u[:, None, None, None] + offsets)
    is_level = np.logical_and.accumulate(heights > climbers.height[:, None, None, None] - 1, axis=2)
    return distances[np.maximum(is_level.sum(axis=2).max(axis=1) - 1, 0)]
