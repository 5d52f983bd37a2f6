"""One numbering for the elements of all of a model's unknowns."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType

import numpy as np


@dataclass(frozen=True)
class Space:
    """Where an unknown lives. `linear` marks a Gaussian or Flat prior.

    It sums to zero along each of its last `zero_sum_ndim` axes. A `packed_root` holds a Cholesky factor's triangle.
    """

    shape: tuple[int, ...]
    lower: float = -math.inf
    upper: float = math.inf
    linear: bool = False
    simplex: bool = False
    positive_definite: bool = False
    discrete: bool = False
    zero_sum_ndim: int = 0
    packed_root: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def zero_sum_axes(self) -> range:
        return range(-self.zero_sum_ndim, 0)

    @property
    def free_shape(self) -> tuple[int, ...]:
        """Without the last element of each axis that sums to zero, which follows from the others."""
        first = len(self.shape) - self.zero_sum_ndim
        return self.shape[:first] + tuple(length - 1 for length in self.shape[first:])

    @property
    def whole_ndim(self) -> int:
        """How many trailing axes hold one vector or matrix whose elements constrain each other."""
        return 2 if self.positive_definite else int(self.simplex)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.shape[: len(self.shape) - self.whole_ndim]

    @property
    def whole_size(self) -> int:
        return math.prod(self.shape[len(self.batch_shape) :])


@dataclass(frozen=True)
class Layout:
    """The unknowns laid end to end. An element's position in that row is its *column*.

    `runs` may number the rows of a link from 0 up. Their statistic is then a stack, with an entry for each run.
    """

    spaces: Mapping[str, Space]
    runs: np.ndarray | None = field(default=None, compare=False)

    @cached_property
    def starts(self) -> dict[str, int]:
        sizes = [space.size for space in self.spaces.values()]
        return {name: sum(sizes[:i]) for i, name in enumerate(self.spaces)}

    @cached_property
    def size(self) -> int:
        return sum(space.size for space in self.spaces.values())

    def columns(self, name: str) -> np.ndarray:
        start, space = self.starts[name], self.spaces[name]
        return np.arange(start, start + space.size).reshape(space.shape)

    def joined_columns(self, names: Iterable[str]) -> np.ndarray:
        """The columns of several unknowns, end to end."""
        return np.concatenate([np.zeros(0, int), *(self.columns(name).ravel() for name in names)])

    def first_columns(self, name: str) -> np.ndarray:
        """The column of each element, or of the first element of each whole vector or matrix."""
        start, space = self.starts[name], self.spaces[name]
        return np.arange(start, start + space.size, space.whole_size).reshape(space.batch_shape)

    def holds(self, name: str, columns: np.ndarray) -> np.ndarray:
        return (columns >= self.starts[name]) & (columns < self.starts[name] + self.spaces[name].size)

    def by_run(self, positions: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[int, ...]]:
        """Each row's flat position in an array of this `shape`, and that shape, once it has an axis of any runs."""
        if self.runs is None:
            return positions, shape
        return self.runs * math.prod(shape) + positions, (int(self.runs.max()) + 1, *shape)

    def total(self, values: np.ndarray, rows: int) -> np.ndarray:
        """The sum over all `rows`, or over each run, of values that broadcast to them."""
        if self.runs is None:
            return values.sum() * (rows // max(values.size, 1))
        return np.bincount(self.runs, np.broadcast_to(values, rows))

    def flatten(self, point: Mapping[str, np.ndarray], xp: ModuleType = np) -> np.ndarray:
        """The values in column order, after any leading axes. Unknowns that `point` lacks are ones."""
        if xp is not np:
            return xp.concatenate([point[name].ravel() for name in self.spaces])
        given = {name: np.asarray(point[name]) for name in self.spaces if name in point}
        leads = {name: x.shape[: x.ndim - len(self.spaces[name].shape)] for name, x in given.items()}
        row = np.ones((*np.broadcast_shapes(*leads.values()), self.size))
        for name, x in given.items():
            start, size = self.starts[name], self.spaces[name].size
            row[..., start : start + size] = x.reshape((*leads[name], size))
        return row

    def split(self, row: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
        """The inverse of `flatten` for a row that holds only `names`, in that order."""
        point, start = {}, 0
        for name in names:
            space = self.spaces[name]
            point[name] = row[..., start : start + space.size].reshape(row.shape[:-1] + space.shape)
            start += space.size
        return point
