"""What every statistic can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.links.layout import Layout

from .records import HasLayout, Record

_BLOCK = 2**16

type Tensor = Any
"""An array of NumPy's or of PyTensor's, which share no type. The module `xp` beside it says which."""
type Point = Mapping[str, Tensor]
"""Values of unknowns, which may share leading axes."""

type Described = dict[str, tuple[np.ndarray, str | None]]
"""Arrays by name, each with the unknown whose labels its leading axes carry."""


class Terms(NamedTuple):
    """Terms of a log density along a last axis, each with the column of one element that it involves."""

    values: np.ndarray
    columns: np.ndarray

    @classmethod
    def by_element(cls, layout: Layout, name: str, values: np.ndarray) -> "Terms":
        """From one value for each element of an unknown, or for each of its whole vectors, after any leading axes."""
        columns = layout.first_columns(name)
        return cls(values.reshape((*values.shape[: values.ndim - columns.ndim], columns.size)), columns.ravel())


@dataclass(frozen=True)
class Growth:
    """New groups have appeared: what was column `i` of `old` is column `columns[i]` of `new`.

    `model` has the new groups. Where one of its `indexes` held group `g`, it must now hold `groups[g]`.
    """

    old: Layout
    model: HasLayout
    columns: np.ndarray
    indexes: frozenset[str]
    groups: np.ndarray

    @property
    def new(self) -> Layout:
        return self.model.layout

    def spread(self, name: str, array: np.ndarray) -> np.ndarray:
        """An array whose first axis is that of an unknown, with zeros for the new groups."""
        old, new = self.old.spaces[name], self.new.spaces[name]
        if old == new and np.array_equal(self.columns[self.old.columns(name)], self.new.columns(name)):
            return array
        stride = math.prod(new.shape[1:])
        start = self.old.starts[name]
        grown = np.zeros(new.shape[:1] + array.shape[1:], array.dtype)
        grown[(self.columns[start : start + old.size : stride] - self.new.starts[name]) // stride] = array
        return grown

    def moved(self, columns: np.ndarray) -> np.ndarray:
        """Columns in the new layout; −1, which stands for none, stays."""
        return np.append(self.columns, -1)[columns]


class Statistic(ABC):
    """All that some rows say about the unknowns.

    A *stack* holds several of one `pattern` along a leading axis, which blocks take for their axis of nodes.
    """

    stored_as: ClassVar[str] = ""
    """The name of its kind in a stored file, which never changes. One that has none cannot be saved."""

    @property
    @abstractmethod
    def unknowns(self) -> frozenset[str]: ...

    @abstractmethod
    def merge(self, other: Self) -> Self:
        """The statistic of both sets of rows."""

    @property
    def pattern(self) -> Hashable:
        """All that it holds besides its sums, or None if its kind makes no stacks."""
        return None

    def map_sums(self, change: Callable[..., np.ndarray], *others: Self) -> Self:
        """With each array of sums changed, as by stacking or indexing. `change` also gets those of the `others`."""
        raise NotImplementedError

    @abstractmethod
    def grown(self, growth: Growth) -> Self:
        """The same rows, in a model with more groups."""

    @abstractmethod
    def log_likelihood(self, point: Point) -> np.ndarray:
        """log p(rows | point), with every constant."""

    def log_terms(self, point: Point, layout: Layout) -> Terms:
        """The log-likelihood up to a constant, before it is summed. It lets groups be integrated apart."""
        raise NotConjugate("rows that cannot be told apart by group")

    def tied_columns(self) -> np.ndarray:
        """As (term, slot), the columns that each of the `log_terms` ties together. −1 stands for none."""
        return np.zeros((0, 1), int)

    @abstractmethod
    def log_kernel(self, point: Point, xp: ModuleType) -> Tensor:
        """The log-likelihood up to a constant, in the array library `xp`, which may be symbolic."""

    @abstractmethod
    def rows_behind(self, name: str) -> np.ndarray:
        """How many rows bear on each element of an unknown, or on each of its whole vectors or matrices."""

    @abstractmethod
    def describe(self) -> Described: ...

    def to_record(self) -> Record:
        """All that `from_record` needs, besides the model."""
        raise NotImplementedError

    @classmethod
    def from_record(cls, record: Record, model: HasLayout) -> Self:
        """Raises ValueError if the record does not fit the model."""
        raise NotImplementedError


def changed(names: Sequence[str], change: Callable[..., np.ndarray], records: Sequence[object]) -> dict[str, Tensor]:
    """For each of these fields, what `change` makes of all the records' values."""
    return {name: change(*(getattr(record, name) for record in records)) for name in names}


def group_sums(
    columns: Sequence[ArrayLike], groups: np.ndarray, rows: tuple[int, ...], shape: tuple[int, ...]
) -> list[np.ndarray]:
    """Each column summed by flat position in `shape`. The columns and `groups` broadcast to the shape of the `rows`."""
    size, count = math.prod(shape), math.prod(rows)
    if count == 0:
        return [np.zeros(shape) for _ in columns]
    members = np.bincount(groups.ravel(), minlength=size).reshape(shape) * float(count // groups.size)

    def summed(values: np.ndarray) -> np.ndarray:
        if values.size == 1:
            return np.asarray(members * values.item())
        if groups.size == 1:
            return np.asarray(members / count * (values.sum(dtype=float) * (count // values.size)))
        # Unlike bincount, add.at does not copy what is read-only, and converting by blocks stays in the cache.
        sums, at, values = np.zeros(size), *(np.broadcast_to(x, rows).reshape(-1) for x in (groups, values))
        for start in range(0, count, _BLOCK):
            np.add.at(sums, at[start : start + _BLOCK], values[start : start + _BLOCK].astype(float, copy=False))
        return sums.reshape(shape)

    return [summed(np.asarray(column)) for column in columns]


def total(array: Tensor, ndim: int) -> Tensor:
    """The sum over the last `ndim` axes."""
    return array.sum(axis=tuple(range(array.ndim - ndim, array.ndim)))
