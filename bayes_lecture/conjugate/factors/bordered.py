"""Factors that are made of others: with a few shared coordinates last, and with the coordinates in another order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .base import Combinations, Entries, Factor, Slot, covariance_through, looked_up
from .dense import Dense, product


def completed(inner: Factor, beside: np.ndarray, left: np.ndarray, places: np.ndarray) -> tuple[Factor, np.ndarray]:
    """R and c, once a structure has dealt with all but the shared coordinates.

    Parameters
    ----------
    inner
        The factor of the other coordinates.
    beside
        What stands beside it, as (*batch, row, column): the shared coordinates' columns, and then c.
    left
        The same columns of what it does not explain, as (column, row, *batch).
    places
        Each coordinate's place in R.
    """
    if len(left) > 1:
        return bordered(inner, beside, *Dense.of(left), places)
    return Reordered(inner, places, beside.shape[-2]), beside[..., -1][..., places]


def bordered(
    inner: Factor, beside: np.ndarray, corner: Dense, of_corner: np.ndarray, places: np.ndarray
) -> tuple[Factor, np.ndarray]:
    """The same, given the shared coordinates' own R and c."""
    response = _joined(beside[..., -1], of_corner)
    return Reordered(Bordered(inner, beside[..., :-1], corner), places, response.shape[-1]), response[..., places]


@dataclass(frozen=True, eq=False)
class Bordered:
    """The `Factor` [[inner, coupling], [0, corner]]."""

    inner: Factor
    coupling: np.ndarray
    corner: Dense

    @property
    def _first_shared(self) -> int:
        return self.coupling.shape[-2]

    @cached_property
    def _loadings(self) -> np.ndarray:
        """The last columns of R⁻¹: how each coordinate moves with the z of the shared ones."""
        by_column = np.moveaxis(self.coupling, -1, 0)
        slopes = np.moveaxis(self.inner.solve(by_column), 0, -1)
        return np.concatenate([-slopes @ self.corner.inverse, self.corner.inverse], axis=-2)

    @property
    def diagonal(self) -> np.ndarray:
        return _joined(self.inner.diagonal, self.corner.diagonal)

    @cached_property
    def variances(self) -> np.ndarray:
        variances = np.vecdot(self._loadings, self._loadings)
        variances[..., : self._first_shared] += self.inner.variances
        return variances

    def times(self, u: np.ndarray) -> np.ndarray:
        own, shared = np.split(u, [self._first_shared], axis=-1)
        return _joined(self.inner.times(own) + product(self.coupling, shared), self.corner.times(shared))

    def solve(self, z: np.ndarray) -> np.ndarray:
        of_own, of_shared = np.split(z, [self._first_shared], axis=-1)
        shared = self.corner.solve(of_shared)
        return _joined(self.inner.solve(of_own - product(self.coupling, shared)), shared)

    def covariance(self, combinations: Combinations) -> np.ndarray:
        own = combinations.only([x.coordinates < self._first_shared for x in combinations.slots])
        return self.inner.covariance(own) + covariance_through(self._loadings, combinations)

    def above_diagonal(self) -> Entries:
        corner, first = self.corner.above_diagonal(), self._first_shared
        rows, columns = np.nonzero(self.coupling)
        parts = (
            Entries(corner.rows + first, corner.columns + first, corner.values),
            Entries(rows, columns + first, self.coupling[rows, columns]),
            self.inner.above_diagonal(),
        )
        return Entries(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Reordered:
    """The `Factor` whose coordinate i is `places[i]` of another. That one has `size`, and may be padded."""

    factor: Factor
    places: np.ndarray
    size: int

    def _arranged(self, vectors: np.ndarray) -> np.ndarray:
        arranged = np.zeros((*vectors.shape[:-1], self.size))
        arranged[..., self.places] = vectors
        return arranged

    @property
    def diagonal(self) -> np.ndarray:
        return self.factor.diagonal[..., self.places]

    @property
    def variances(self) -> np.ndarray:
        return self.factor.variances[..., self.places]

    def times(self, u: np.ndarray) -> np.ndarray:
        return self.factor.times(self._arranged(u))[..., self.places]

    def solve(self, z: np.ndarray) -> np.ndarray:
        return self.factor.solve(self._arranged(z))[..., self.places]

    def covariance(self, combinations: Combinations) -> np.ndarray:
        slots = [Slot(np.where(x >= 0, self.places[x], -1), weights) for x, weights in combinations.slots]
        return self.factor.covariance(Combinations(slots, combinations.shape))

    def above_diagonal(self) -> Entries:
        coordinate_at = np.full(self.size, -1)
        coordinate_at[self.places] = np.arange(len(self.places))
        rows, columns, values = self.factor.above_diagonal()
        rows, columns = looked_up(coordinate_at, rows), looked_up(coordinate_at, columns)
        kept = (rows >= 0) & (columns >= 0)
        return Entries(rows[kept], columns[kept], values[kept])


def _joined(own: np.ndarray, shared: np.ndarray) -> np.ndarray:
    return np.concatenate([own, shared], axis=-1)
