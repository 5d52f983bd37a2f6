"""Coordinates in which a density's bulk has width one, and its far tails are a short way off."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special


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
    """u = centre + width × sinh(t) on each axis; a second axis also moves with the first, by `slope`."""

    intervals: tuple[Interval, ...]
    centre: np.ndarray
    width: np.ndarray
    slope: float = 0.0

    def _shift(self, first: np.ndarray) -> np.ndarray:
        return self.centre + (first[..., None] - self.centre[0]) * np.array([0.0, self.slope])[: len(self.centre)]

    def u(self, t: np.ndarray) -> np.ndarray:
        offset = self.width * np.sinh(t)
        return self._shift(self.centre[0] + offset[..., 0]) + offset

    def t(self, u: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.arcsinh((u - (self._shift(u[..., 0]) if self.slope else self.centre)) / self.width)

    def log_stretch(self, t: np.ndarray) -> np.ndarray:
        """log du/dt, for each axis."""
        return np.log(self.width) + np.logaddexp(t, -t) - np.log(2)


def values(intervals: tuple[Interval, ...], u: np.ndarray) -> np.ndarray:
    return np.stack([interval.value(u[..., axis]) for axis, interval in enumerate(intervals)], axis=-1)


def positions(intervals: tuple[Interval, ...], x: np.ndarray) -> np.ndarray:
    return np.stack([interval.position(x[..., axis]) for axis, interval in enumerate(intervals)], axis=-1)
