"""Coordinates that all depend on each other, as a regression's do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from bayes_lecture.conjugate.statistics.triangular import eliminate

from .base import Combinations, Entries, Equations, Shape, as_columns, covariance_through, last_unexplained
from .sweep import sweep_if_narrow
from .varying import SquaresSolver, VaryingEquations

# Up to this width, NumPy's own loops beat a call to BLAS.
_NARROW = 8
# From this width on, it pays to use an inverse's zeros.
_WIDE = 64


@dataclass(frozen=True)
class DenseStructure:
    across: int

    def numbers(self, rows: int) -> int:
        return (rows + self.across + 1) * (self.across + 1)

    def factorise(self, equations: Sequence[Equations], batch: Shape) -> tuple["Dense", np.ndarray]:
        return Dense.of(as_columns(equations, self.across, batch))

    def unexplained(self, equations: Sequence[Equations], batch: Shape) -> np.ndarray:
        return last_unexplained(as_columns(equations, self.across, batch))

    def squares_solver(self, equations: VaryingEquations) -> SquaresSolver | None:
        return sweep_if_narrow(equations, np.arange(self.across), 0, self.across)


@dataclass(frozen=True, eq=False)
class Dense:
    """A `Factor` that is held whole, as the upper triangle `root`."""

    root: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray) -> tuple["Dense", np.ndarray]:
        """R and c, from [A, b] as (column, row, *batch)."""
        triangle = eliminate(columns, None, 1, len(columns) - 1)[0][..., 0, :, :]
        return cls(triangle[..., :-1]), triangle[..., -1]

    @cached_property
    def inverse(self) -> np.ndarray:
        *lead, _, width = self.root.shape
        if width < _WIDE or not self.diagonal.all():
            return _solve_upper(self.root, np.eye(width))
        inverses = [lapack.dtrtri(self.root[index].T, lower=True)[0].T for index in np.ndindex(*lead)]
        return np.reshape(inverses, self.root.shape)

    @property
    def diagonal(self) -> np.ndarray:
        return np.diagonal(self.root, axis1=-2, axis2=-1)

    @cached_property
    def variances(self) -> np.ndarray:
        return np.vecdot(self.inverse, self.inverse)

    def times(self, u: np.ndarray) -> np.ndarray:
        return product(self.root, u)

    def solve(self, z: np.ndarray) -> np.ndarray:
        if z.ndim >= self.root.ndim:
            # Many vectors for each matrix, as draws are.
            return product(self.inverse, z)
        return _solve_upper(self.root, z[..., None])[..., 0]

    def covariance(self, combinations: Combinations) -> np.ndarray:
        return covariance_through(self.inverse, combinations)

    def above_diagonal(self) -> Entries:
        rows, columns = (x[::-1] for x in np.triu_indices(self.root.shape[-1], 1))
        return Entries(rows, columns, self.root[..., rows, columns])


def product(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    if matrices.shape[-2:] == (1, 1):
        return matrices[..., 0] * vectors
    if vectors.ndim < matrices.ndim and matrices.shape[-1] > _NARROW:
        return np.matvec(matrices, vectors)
    return np.einsum("...ij,...j->...i", matrices, vectors, optimize=matrices.shape[-1] > _NARROW)


def _solve_upper(upper: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Back substitution. The loop is over the rows or over the matrices, whichever are fewer."""
    width, lead = upper.shape[-1], np.broadcast_shapes(upper.shape[:-2], right.shape[:-2])
    solution = np.zeros(lead + right.shape[-2:])
    if width > max(math.prod(lead), _NARROW):
        upper, right = np.broadcast_to(upper, (*lead, width, width)), np.broadcast_to(right, solution.shape)
        for index in np.ndindex(lead):
            solution[index] = blas.dtrsm(1.0, upper[index], right[index])
        return solution
    with np.errstate(all="ignore"):
        for i in reversed(range(width)):
            known = (upper[..., i : i + 1, i + 1 :] @ solution[..., i + 1 :, :])[..., 0, :] if i + 1 < width else 0.0
            solution[..., i, :] = (right[..., i, :] - known) / upper[..., i, i, None]
    return solution
