"""Small independent groups, or *leaves*, which may share some coordinates, as those of a hierarchy do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from bayes_lecture.conjugate.statistics.pivoting import pivoted
from bayes_lecture.conjugate.statistics.triangular import eliminate

from .base import (
    Combinations,
    Entries,
    Equations,
    Factor,
    Shape,
    as_columns,
    covariance_through,
    last_unexplained,
    looked_up,
)
from .bordered import completed
from .crossed_squares import CrossedSquares
from .dense import Dense
from .sweep import sweep_if_narrow
from .varying import SquaresSolver, VaryingEquations

# Each takes about ten numbers while they are added up.
_MOST_PAIRS = 10_000_000
_FEW_SHARED = 4


class GroupedStructure:
    """`leaf` numbers each coordinate's leaf, and is −1 for a shared one. All leaves are padded to one `width`."""

    def __init__(self, leaf: np.ndarray) -> None:
        self.leaf, is_shared = leaf, leaf < 0
        self.sizes = np.bincount(leaf[~is_shared])
        self.width = int(self.sizes.max(initial=1))
        self.across = self.width + int(is_shared.sum())

    def numbers(self, rows: int) -> int:
        in_factor = len(self.sizes) * self.width + self.across - self.width
        return (rows + 2 * in_factor) * (self.across + 1)

    @cached_property
    def _column(self) -> np.ndarray:
        """Where each coordinate stands in a row of its leaf, which ends with the shared ones."""
        if self.across == 1:
            return np.zeros(len(self.leaf), int)
        order = np.argsort(self.leaf, kind="stable")
        ordered = self.leaf[order]
        earlier_in_leaf = np.empty(len(order), int)
        earlier_in_leaf[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
        return earlier_in_leaf + self.width * (self.leaf < 0)

    @cached_property
    def _places(self) -> np.ndarray:
        """Each coordinate's place in R."""
        return np.where(self.leaf < 0, len(self.sizes) - 1, self.leaf) * self.width + self._column

    def factorise(self, equations: Sequence[Equations], batch: Shape) -> tuple[Factor, np.ndarray]:
        top, left = self._eliminated(equations, batch)
        beside = top[..., self.width :].reshape((*batch, len(self.sizes) * self.width, len(left)))
        return completed(Leaves(Dense(top[..., : self.width])), beside, left, self._places)

    def _eliminated(self, equations: Sequence[Equations], batch: Shape) -> tuple[np.ndarray, np.ndarray]:
        """Each leaf's rows of [R, c], and what they leave unexplained."""
        return eliminate(*self._columns(equations, batch), len(self.sizes), self.width)

    def _columns(self, equations: Sequence[Equations], batch: Shape) -> tuple[np.ndarray, np.ndarray]:
        """[A, b] with the leaves' columns laid over each other, and the leaf of each row."""
        padded_leaf, padded_column = np.nonzero(np.arange(self.width) >= self.sizes[:, None])
        in_leaves = [*(x.moved(self._column) for x in equations), Equations.pinning(padded_column)]
        # A row of shared coordinates alone passes unchanged through any leaf, and so through the first.
        leaves = [looked_up(self.leaf, x.coordinates).max(axis=-1, initial=0) for x in equations]
        return as_columns(in_leaves, self.across, batch), np.concatenate([*leaves, padded_leaf])

    def unexplained(self, equations: Sequence[Equations], batch: Shape) -> np.ndarray:
        columns, leaves = self._columns(equations, batch)
        pivoted(columns, leaves, len(self.sizes), self.width)
        return last_unexplained(columns[self.width :])[: sum(len(x.coordinates) for x in equations)]

    def squares_solver(self, equations: VaryingEquations) -> SquaresSolver | None:
        without_padding = np.argsort(np.argsort(self._places))
        sweep = sweep_if_narrow(equations, without_padding, int(self.sizes.sum()), self.across)
        # A sweep visits every row at every node, where crossed effects have their products added up once.
        if sweep is None and self.width == 1 and self.across > _FEW_SHARED and equations.pairs <= _MOST_PAIRS:
            return CrossedSquares(equations, without_padding, len(self.sizes))
        return sweep


@dataclass(frozen=True, eq=False)
class Leaves:
    """A block diagonal `Factor`. The last leading axis of `blocks` runs over the leaves."""

    blocks: Dense

    @property
    def _shape(self) -> Shape:
        return self.blocks.root.shape[-3:-1]

    def _by_leaf(self, vectors: np.ndarray) -> np.ndarray:
        return vectors.reshape(vectors.shape[:-1] + self._shape)

    def _flat(self, by_leaf: np.ndarray) -> np.ndarray:
        count, width = self._shape
        return by_leaf.reshape((*by_leaf.shape[:-2], count * width))

    @property
    def diagonal(self) -> np.ndarray:
        return self._flat(self.blocks.diagonal)

    @property
    def variances(self) -> np.ndarray:
        return self._flat(self.blocks.variances)

    def times(self, u: np.ndarray) -> np.ndarray:
        return self._flat(self.blocks.times(self._by_leaf(u)))

    def solve(self, z: np.ndarray) -> np.ndarray:
        return self._flat(self.blocks.solve(self._by_leaf(z)))

    def covariance(self, combinations: Combinations) -> np.ndarray:
        (count, width), inverse = self._shape, self.blocks.inverse
        loadings = inverse.reshape((*inverse.shape[:-3], count * width, width))
        leaves = [x.coordinates // width for x in combinations.slots]
        total, current = np.zeros(combinations.shape + combinations.shape[-1:]), np.array(count)
        while leaves:
            # The leaves are independent, so each vector takes its own in turn, in falling order.
            lower = (np.where(leaf < current, leaf, -1).max(axis=-1, keepdims=True) for leaf in leaves)
            current = reduce(np.maximum, lower)
            if np.all(current < 0):
                break
            total += covariance_through(loadings, combinations.only([leaf == current for leaf in leaves]))
        return total

    def above_diagonal(self) -> Entries:
        count, width = self._shape
        rows, columns, values = self.blocks.above_diagonal()
        starts = width * np.arange(count)[:, None]
        return Entries((starts + rows).ravel(), (starts + columns).ravel(), values.ravel())
