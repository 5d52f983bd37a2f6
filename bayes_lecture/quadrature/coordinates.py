"""Coordinates in which a density's bulk has width one, and its far tails are a short way off."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

STRETCH = {1: 1, 2: 6}
"""How many of a peak's widths make a unit of t, on one axis or two."""


@dataclass(frozen=True)
class Interval:
    """A support, mapped onto the whole line u by a logarithm or log-odds where it has an end."""

    lower: float
    upper: float

    def value(self, u: np.ndarray) -> np.ndarray:
        match np.isfinite(self.lower), np.isfinite(self.upper):
            case np.True_, np.True_:
                width = self.upper - self.lower
                return np.where(u < 0, self.lower + width * special.expit(u), self.upper - width * special.expit(-u))
            case np.True_, _:
                return self.lower + np.exp(u)
            case _, np.True_:
                return self.upper - np.exp(-u)
        return u

    def position(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            x = np.clip(x, self.lower, self.upper)
            if not self.bounded:
                return x
            above = np.log(x - self.lower) if np.isfinite(self.lower) else 0.0
            return np.asarray(above - (np.log(self.upper - x) if np.isfinite(self.upper) else 0.0))

    def log_slope(self, u: np.ndarray) -> np.ndarray:
        """log dx/du."""
        if np.isfinite(self.lower) and np.isfinite(self.upper):
            return np.log(self.upper - self.lower) + special.log_expit(u) + special.log_expit(-u)
        return u * (int(np.isfinite(self.lower)) - int(np.isfinite(self.upper)))

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.lower) or np.isfinite(self.upper))

    @cached_property
    def reach(self) -> tuple[float, float]:
        """The range of u in which x is distinct from the ends, and its square far from overflow."""
        if not self.bounded:
            return -1e65, 1e65
        steps = [max(4 * np.spacing(abs(end)), 1e-65) if np.isfinite(end) else None for end in (self.lower, self.upper)]
        low = -150.0 if steps[0] is None else float(self.position(np.array(self.lower + steps[0])))
        return low, 150.0 if steps[1] is None else float(self.position(np.array(self.upper - steps[1])))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """u = centre + width × sinh(t) on each axis; a second axis also moves with the first, by `slope`.

    `centre` and `width` are (group, axis). `of` picks a group for each point that is to be mapped.
    """

    intervals: tuple[Interval, ...]
    centre: np.ndarray
    width: np.ndarray
    slope: float = 0.0

    @classmethod
    def around(
        cls, intervals: tuple[Interval, ...], centre: np.ndarray, width: np.ndarray, slope: float = 0.0
    ) -> "Coordinates":
        # A wide, flat top on a log scale is no guide to how fast the density can fall at its edge.
        widest = np.array([2.0 if interval.bounded else np.inf for interval in intervals])
        # A plane's nodes are dear, and its bulk takes fewer where the map is nearly straight.
        return cls(intervals, centre, STRETCH[len(intervals)] * np.minimum(width, widest), slope)

    def of(self, groups: np.ndarray) -> "Coordinates":
        return replace(self, centre=self.centre[groups], width=self.width[groups])

    def u(self, t: np.ndarray) -> np.ndarray:
        offset = self.width * np.sinh(t)
        return self.centre + self._shear(offset) + offset

    def t(self, u: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            offset = u - self.centre
            return np.arcsinh((offset - self._shear(offset)) / self.width)

    def _shear(self, offset: np.ndarray) -> np.ndarray | float:
        return offset[..., :1] * np.array([0.0, self.slope]) if self.slope else 0.0

    def log_stretch(self, t: np.ndarray) -> np.ndarray:
        """The log of the volume in u of a unit in t."""
        return (np.log(self.width) + np.logaddexp(t, -t) - np.log(2)).sum(axis=-1)

    @cached_property
    def limits(self) -> np.ndarray:
        """The range of t that floating point can hold, as (group, axis, end)."""
        return np.arcsinh((reach_of(self.intervals).T - self.centre[..., None]) / self.width[..., None])


def reach_of(intervals: tuple[Interval, ...]) -> np.ndarray:
    """The lowest and the highest u, as (end, axis)."""
    return np.array([interval.reach for interval in intervals]).T


def values(intervals: tuple[Interval, ...], u: np.ndarray) -> np.ndarray:
    """Coordinates, or points, on the unknowns' own scale."""
    x = np.array(u, float)
    for axis, interval in enumerate(intervals):
        x[..., axis] = interval.value(u[..., axis])
    return x


def positions(intervals: tuple[Interval, ...], x: np.ndarray) -> np.ndarray:
    """The inverse of `values`."""
    u = np.array(x, float)
    for axis, interval in enumerate(intervals):
        u[..., axis] = interval.position(x[..., axis])
    return u
