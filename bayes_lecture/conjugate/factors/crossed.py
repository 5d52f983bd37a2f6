"""Crossed effects: leaves of one coordinate, and many shared ones, of which each row involves only a few.

Rotations fill such rows in, and cost as much as if they were dense. So at an integral's nodes, and only there, AᵀA is
formed and given to Cholesky's method. A node at which that would lose too many digits is rotated after all.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from bayes_lecture.caching import remembered

from .base import Equations, Factor, Shape, condensed, looked_up
from .bordered import bordered
from .crossed_squares import CrossedSquares
from .dense import Dense
from .grouped import GroupedStructure, Leaves
from .varying import SquaresSolver, VaryingEquations

# Rounding may move a mean by this many sds, and the log determinant by this much over `_LEAST_LENGTH`.
_MOST_ERROR = 1e-6
_LEAST_LENGTH = 1000.0


class CrossedStructure(GroupedStructure):
    def __init__(self, leaf: np.ndarray) -> None:
        super().__init__(leaf)
        self._plain = GroupedStructure(leaf)
        self._known: dict[int, _Products] = {}

    @property
    def numbers_at_a_node(self) -> int:
        return len(self.leaf) * (self.across + 1)

    def factorise(self, equations: Sequence[Equations], batch: Shape) -> tuple[Factor, np.ndarray]:
        if not batch:
            return super().factorise(equations, batch)
        count = len(self.sizes)
        products = np.zeros((*batch, len(self.leaf) * (self.across + 1)))
        sets = [(self._products_of(position, x), x) for position, x in enumerate(equations)]
        for known, x in sets:
            products[:, known.cells] += known.at_nodes(x, len(products))
        # A row for each coordinate, and the columns of a leaf's row: its own, the shared ones, and the response.
        rows = products.reshape((*batch, len(self.leaf), self.across + 1))
        for node, own in enumerate(rows):
            if not _factored_in_place(own[:count], own[count:, 1:]):
                top, left = self._eliminated([known.to_rotate(x, node, self._plain) for known, x in sets], ())
                own[:count], (corner, own[count:, -1]) = top[:, 0], Dense.of(left)
                own[count:, 1:-1] = corner.root
        leaves, corner = Leaves(Dense(rows[:, :count, :1, None])), Dense(rows[:, count:, 1:-1])
        return bordered(leaves, rows[:, :count, 1:], corner, rows[:, count:, -1], self._places)

    def squares_solver(self, equations: VaryingEquations) -> SquaresSolver | None:
        return CrossedSquares(equations, self._places, len(self.sizes))

    def _products_of(self, position: int, x: Equations) -> "_Products":
        """Every batch of nodes brings the same arrays of coordinates."""
        if position not in self._known or self._known[position].first.coordinates is not x.coordinates:
            rows, columns = looked_up(self._places, x.coordinates), looked_up(self._column, x.coordinates)
            self._known[position] = _Products(x, rows, columns, self.across)
        return self._known[position]


class _Products:
    """What one set of equations adds to some `cells` of Aᵀb and of the upper triangle of AᵀA."""

    def __init__(self, first: Equations, rows: np.ndarray, columns: np.ndarray, across: int) -> None:
        self.first = first
        columns = np.column_stack([columns, np.full(len(columns), across)])
        self._pairs = np.nonzero((rows[:, :, None] >= 0) & (columns[:, :-1, None] <= columns[:, None]))
        row, left, right = self._pairs
        self.cells, self._cell_of = np.unique(rows[row, left] * (across + 1) + columns[row, right], return_inverse=True)

    def _is_only_weighted(self, x: Equations) -> bool:
        """Whether the nodes do no more than weight all the rows alike."""
        is_same = x.slopes is self.first.slopes and x.response is self.first.response
        return is_same and (x.slopes.ndim, x.response.ndim, x.weight.shape[-1]) == (2, 1, 1)

    def _summed(self, x: Equations) -> np.ndarray:
        weighted = np.column_stack([x.slopes, x.response]) * x.weight[:, None]
        row, left, right = self._pairs
        return np.bincount(self._cell_of, weighted[row, left] * weighted[row, right], len(self.cells))

    @cached_property
    def _unweighted(self) -> np.ndarray:
        return self._summed(replace(self.first, weight=np.ones(1)))

    def at_nodes(self, x: Equations, count: int) -> np.ndarray:
        if self._is_only_weighted(x):
            return x.weight**2 * self._unweighted
        return np.array([self._summed(_at_node(x, node)) for node in range(count)])

    @remembered
    def _condensed(self, structure: GroupedStructure) -> Equations:
        return condensed(replace(self.first, weight=np.ones(1)), structure)

    def to_rotate(self, x: Equations, node: int, structure: GroupedStructure) -> Equations:
        """The equations at one node, in as few rows as can be shared by all nodes."""
        if self._is_only_weighted(x) and len(x.coordinates) > 2 * len(structure.leaf):
            return replace(self._condensed(structure), weight=_at_node(x, node).weight)
        return _at_node(x, node)


def _at_node(x: Equations, node: int) -> Equations:
    def own(array: np.ndarray, ndim: int) -> np.ndarray:
        return array if array.ndim == ndim else array[node % len(array)]

    return Equations(x.coordinates, own(x.slopes, 2), own(x.response, 1), own(x.weight, 1))


@np.errstate(all="ignore")
def _factored_in_place(of_leaves: np.ndarray, of_shared: np.ndarray) -> bool:
    """Turns the rows of [AᵀA, Aᵀb] into those of [R, c]. False if they cannot be trusted."""
    squared_lengths = of_shared.diagonal().copy()
    of_leaves /= np.sqrt(of_leaves[:, :1])
    explained = blas.dsyrk(1.0, of_leaves.T, lower=True).T[1:-1, 1:]
    left = of_shared - explained
    root, failure = lapack.dpotrf(left[:, :-1].T, lower=True)
    of_shared[:, :-1], of_shared[:, -1] = root.T, blas.dtrsv(root, left[:, -1], lower=True)
    # The share of a column that is left once the earlier ones are taken out shows how many digits have cancelled.
    least_share = np.min(root.diagonal() ** 2 / squared_lengths)
    length = np.hypot(np.linalg.norm(of_leaves[:, -1]), np.linalg.norm(of_shared[:, -1]))
    return not failure and bool(np.finfo(float).eps * (_LEAST_LENGTH + length) < _MOST_ERROR * least_share)
