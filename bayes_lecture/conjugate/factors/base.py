"""What every structure is given, and what it gives.

Equations Au ≈ b are rotated into Ru = c, with R triangular and RᵀR = AᵀA. That product loses half the digits, so only
crossed effects form it, and nothing forms its inverse. Arrays may have a leading axis of nodes, whose shape is `batch`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from bayes_lecture.conjugate.statistics.pivoting import pivoted
from bayes_lecture.distributions.record import Shape

from .varying import SquaresSolver, VaryingEquations


@dataclass(frozen=True, eq=False)
class Equations:
    """weight × (Σ slopes × u[coordinates] − response) ≈ 0 for each row.

    `coordinates` and `slopes` are (row, slot), and a coordinate of −1 leaves its slot unused.
    """

    coordinates: np.ndarray
    slopes: np.ndarray
    response: np.ndarray
    weight: np.ndarray

    @classmethod
    def pinning(cls, coordinates: np.ndarray) -> "Equations":
        """u ≈ 0 for some coordinates, which gives them rows of the identity if they have no others."""
        count = len(coordinates)
        return cls(coordinates[:, None], np.ones((count, 1)), np.zeros(count), np.ones(1))

    def moved(self, places: np.ndarray) -> "Equations":
        """The same equations, where coordinate i is called `places[i]`."""
        return replace(self, coordinates=looked_up(places, self.coordinates))


class Slot(NamedTuple):
    """One term weights × u[coordinates] of many linear combinations. The weight of coordinate −1 is zero."""

    coordinates: np.ndarray
    weights: np.ndarray


class Combinations(NamedTuple):
    """Vectors of linear combinations. `shape` is that of the batch, then of the vectors, then of one vector."""

    slots: list[Slot]
    shape: Shape

    def only(self, keep: Sequence[np.ndarray]) -> "Combinations":
        """The terms where each slot's mask holds."""
        pairs = zip(self.slots, keep, strict=True)
        kept = [Slot(np.where(mask, x.coordinates, -1), x.weights * mask) for x, mask in pairs if mask.any()]
        return Combinations(kept, self.shape)


class Entries(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Factor(Protocol):
    """R. If z is standard Normal, then u = R⁻¹z has the precision RᵀR. Vectors lie along the last axis."""

    @property
    def diagonal(self) -> np.ndarray: ...

    @property
    def variances(self) -> np.ndarray:
        """Of each coordinate of u."""

    def times(self, u: np.ndarray) -> np.ndarray:
        """Ru."""

    def solve(self, z: np.ndarray) -> np.ndarray:
        """R⁻¹z."""

    def covariance(self, combinations: Combinations) -> np.ndarray:
        """A matrix for each vector of combinations of u."""

    def above_diagonal(self) -> Entries:
        """In an order that back substitution can follow. Only for a factor without nodes."""


class Structure(Protocol):
    """A way to factor equations, which depends only on the coordinates that they tie together."""

    @property
    def across(self) -> int:
        """How many coordinates one row of R may hold. The work for each equation is about its square."""

    def numbers(self, rows: int) -> int:
        """Roughly how much memory that many equations take at one node."""

    def factorise(self, equations: Sequence[Equations], batch: Shape) -> tuple[Factor, np.ndarray]:
        """R and c."""

    def unexplained(self, equations: Sequence[Equations], batch: Shape) -> np.ndarray:
        """As (row, *batch). Over rows that are tied together, the squares add up to those of the least residuals.

        No residual is computed, so this holds even where a row is so heavy that rounding the solution would upset it.
        """

    def squares_solver(self, equations: VaryingEquations) -> SquaresSolver | None:
        """A quicker way to the determinant and the least squares alone, if this structure has one."""


def condensed(equations: Equations, structure: Structure) -> Equations:
    """The rows of R and c, which stand for any number of equations without nodes, and have their structure."""
    factor, response = structure.factorise([equations], ())
    rows, columns, values = factor.above_diagonal()
    size = len(response)
    root = sparse.csr_array((values, (rows, columns)), shape=(size, size)) + sparse.diags_array(factor.diagonal)
    lengths = np.diff(root.indptr)
    is_used = np.arange(lengths.max()) < lengths[:, None]
    coordinates, slopes = np.full(is_used.shape, -1), np.zeros(is_used.shape)
    coordinates[is_used], slopes[is_used] = root.indices, root.data
    return Equations(coordinates, slopes, response, np.ones(1))


def last_unexplained(columns: np.ndarray) -> np.ndarray:
    """What the other columns leave of the last. They are all overwritten."""
    pivoted(columns, None, 1, len(columns) - 1)
    return columns[-1]


def looked_up(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`table[positions]`, where −1 stands for none and stays."""
    return np.append(table, -1)[positions]


def as_columns(equations: Sequence[Equations], across: int, batch: Shape) -> np.ndarray:
    """[A, b] as (column, row, *batch), for coordinates below `across`. Passes over nodes are quickest so."""
    columns = np.empty((across + 1, sum(len(x.coordinates) for x in equations), *batch))
    start = 0
    for x in equations:
        count = len(x.coordinates)
        nodes = np.broadcast_shapes(x.slopes.shape[:-2], x.response.shape[:-1])
        unweighted = np.zeros(((across + 1) * count, *nodes))
        # An unused slot falls on the last column, which the response then overwrites.
        positions = x.coordinates.T * count + np.arange(count)
        slopes = np.broadcast_to(x.slopes, nodes + x.coordinates.shape).T
        if nodes:
            for own, values in zip(positions, slopes, strict=True):
                unweighted[own] += values
        else:
            np.add.at(unweighted, positions.ravel(), slopes.ravel())
        by_row = unweighted.reshape((across + 1, count, *nodes)).T
        by_row[..., -1] = x.response
        np.multiply(by_row, x.weight[..., None], out=columns[:, start : start + count].T)
        start += count
    return columns


def covariance_through(loadings: np.ndarray, combinations: Combinations) -> np.ndarray:
    """That of combinations of u = loadings @ z, for a standard Normal z."""
    total = np.zeros((*combinations.shape, loadings.shape[-1]))
    common = [x for x in combinations.slots if x.coordinates.size == 1]
    if common:
        # The terms that all combinations have, as those of X @ beta are, make one matrix product.
        weights = np.stack(np.broadcast_arrays(*(x.weights for x in common)), axis=-1)
        coordinates = np.stack([x.coordinates for x in common], axis=-1)
        total += weights @ loadings[..., coordinates[..., 0, :], :]
    for coordinates, weights in (x for x in combinations.slots if x.coordinates.size != 1):
        total += weights[..., None] * loadings[..., coordinates, :]
    return total @ total.mT
