"""The free coordinates u of some Gaussian unknowns.

Most elements are their own coordinate. Along an axis that sums to zero, the coordinates are the running sums but for
the last, which is zero. Each element is then a difference of two neighbours, so the equations stay sparse.
"""

import math
from collections.abc import Sequence

import numpy as np

from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.model.links.layout import Layout, Space

_ZERO = 1e-9
_ROUNDING = 1e-12


class Coordinates:
    """Those of the `members`, end to end.

    Attributes
    ----------
    columns
        The column that each coordinate is named after.
    of_column, signs
        θ[column] = Σ signs × u[of_column[column]], where −1 stands for none.
    log_stretch
        Each coordinate's share of the log volume that a unit cube of u has among the elements.
    """

    def __init__(self, layout: Layout, members: Sequence[str]) -> None:
        self.layout, self.spaces = layout, {name: layout.spaces[name] for name in members}
        self.sizes = [math.prod(space.free_shape) for space in self.spaces.values()]
        self.size = sum(self.sizes)
        free = [layout.columns(name)[*map(slice, space.free_shape)].ravel() for name, space in self.spaces.items()]
        self.columns = np.concatenate([np.zeros(0, int), *free])
        self.log_stretch = np.repeat([_log_stretch(space) for space in self.spaces.values()], self.sizes)

        most_axes = max((space.zero_sum_ndim for space in self.spaces.values()), default=0)
        self.are_elements = most_axes == 0
        self.signs = (-1.0) ** np.bitwise_count(np.arange(2**most_axes))
        self.of_column = np.full((layout.size, len(self.signs)), -1)
        for name, numbers in self.split(np.arange(self.size)).items():
            terms = _neighbours(numbers, self.spaces[name])
            self.of_column[layout.columns(name).ravel(), : len(terms)] = np.transpose([x.ravel() for x in terms])

    def split(self, u: np.ndarray) -> dict[str, np.ndarray]:
        """Each member's own coordinates, after any leading axes."""
        parts = np.split(u, np.cumsum(self.sizes, dtype=int), axis=-1)
        named = zip(self.spaces.items(), parts, strict=False)
        return {name: x.reshape(u.shape[:-1] + space.free_shape) for (name, space), x in named}

    def point(self, u: np.ndarray) -> dict[str, np.ndarray]:
        """The members' values."""
        point = self.split(u)
        for name, space in self.spaces.items():
            for axis in space.zero_sum_axes:
                point[name] = np.diff(point[name], axis=axis, prepend=0, append=0)
        return point

    def gap(self, point: Point, u: np.ndarray) -> np.ndarray:
        """The point's coordinates less `u`. It is exactly zero at the point of `u`."""
        if self.are_elements:
            return self._of_point(point) - u
        # Subtract first: running sums do not undo differences exactly, and a heavy row would magnify what is left.
        return self._of_point({name: np.asarray(point[name]) - own for name, own in self.point(u).items()})

    def _of_point(self, point: Point) -> np.ndarray:
        """The inverse of `point`."""
        sums = {name: np.asarray(point[name]) for name in self.spaces}
        for name, space in self.spaces.items():
            for axis in space.zero_sum_axes:
                sums[name] = np.cumsum(sums[name], axis=axis)
        return self.layout.flatten(sums)[..., self.columns]

    def can_reach(self, point: Point) -> np.ndarray:
        """Whether every sum that must be zero is, to within PyMC's tolerance or the rounding of its terms."""
        reached = np.array(True)
        for name, space in self.spaces.items():
            x, own_axes = np.asarray(point[name]), tuple(range(-len(space.shape), 0))
            for axis in space.zero_sum_axes:
                allowed = _ZERO + _ROUNDING * np.abs(x).max(axis=own_axes, keepdims=True)
                reached = reached & ~np.any(np.abs(x.mean(axis, keepdims=True)) > allowed, axis=own_axes)
        return reached

    def by_element(self, labels: np.ndarray, name: str) -> np.ndarray:
        """For each element of a member, the label of one of its coordinates."""
        return labels[self.of_column[self.layout.columns(name)].max(axis=-1)]


def _neighbours(numbers: np.ndarray, space: Space) -> list[np.ndarray]:
    """The coordinates that make up each element, in the order of the signs."""
    terms = [numbers]
    for axis in space.zero_sum_axes:
        own = [np.insert(x, x.shape[axis], -1, axis) for x in terms]
        previous = [np.insert(x, 0, -1, axis) for x in terms]
        terms = own + previous
    return terms


def _log_stretch(space: Space) -> float:
    """The n − 1 running sums of one axis span a volume of √n."""
    lengths = [space.shape[axis] for axis in space.zero_sum_axes]
    return sum(math.log(n) / 2 / (n - 1) for n in lengths)
