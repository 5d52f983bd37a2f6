"""Coordinates in a chain, each tied to its near neighbours and perhaps to a few shared ones, as in a time series.

Factoring it is the Kalman filter, and going back along it is the smoother. Both are in square-root form.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

import numpy as np
from scipy import sparse

from bayes_lecture.limits import MOST_NUMBERS
from bayes_lecture.model.links.forms import NotConjugate

from .base import Combinations, Entries, Equations, Factor, Shape, as_columns, last_unexplained, looked_up
from .bordered import completed
from .sweep import sweep_if_narrow
from .varying import SquaresSolver, VaryingEquations

_NUMBERS_AT_ONCE = 2**22


class BandedStructure:
    """`ties` are the coordinates of each equation, as (row, slot). Those that are not shared are put in a chain."""

    def __init__(self, ties: Sequence[np.ndarray], is_shared: np.ndarray) -> None:
        own = np.flatnonzero(~is_shared)
        self.length = len(own)
        position = np.where(is_shared, -1, np.cumsum(~is_shared) - 1)
        ties = [looked_up(position, x) for x in ties]
        # The model's own order is usually the best. Several series side by side need another.
        orders = np.arange(self.length), _neighbourly_places(ties, self.length)
        widths = [max(_widest(looked_up(order, x)) for x in ties) for order in orders]
        self.width = min(widths)
        self.across = self.width + len(is_shared) - self.length
        self.places = self.length + np.cumsum(is_shared) - 1
        self.places[own] = orders[widths.index(self.width)]

    def numbers(self, rows: int) -> int:
        return (rows + 2 * len(self.places)) * (self.across + 1)

    def factorise(self, equations: Sequence[Equations], batch: Shape) -> tuple[Factor, np.ndarray]:
        top, left = self._rotated(equations, batch)
        return completed(Band(np.ascontiguousarray(top[..., : self.width])), top[..., self.width :], left, self.places)

    def unexplained(self, equations: Sequence[Equations], batch: Shape) -> np.ndarray:
        return last_unexplained(self._rotated(equations, batch)[1])

    def squares_solver(self, equations: VaryingEquations) -> SquaresSolver | None:
        return sweep_if_narrow(equations, self.places, self.length, self.across)

    def _rotated(self, equations: Sequence[Equations], batch: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The chain's rows of [R, c], and what they leave unexplained."""
        length, width = self.length, self.width
        starts, in_windows = [], []
        for x in equations:
            places = looked_up(self.places, x.coordinates)
            starts.append(_first(places, length))
            # A row holds the `width` coordinates from its first one on, and then the shared ones.
            column = np.where(places < length, places - starts[-1][:, None], places - length + width)
            in_windows.append(replace(x, coordinates=np.where(places < 0, -1, column)))

        columns, first = as_columns(in_windows, self.across, batch), np.concatenate(starts)
        top = np.zeros((length, self.across + 1, math.prod(batch)))
        by_node = columns.reshape((*columns.shape[:2], math.prod(batch)))
        _loops().rotate_in(by_node, first, np.argsort(first, kind="stable"), width, top)
        return np.moveaxis(top, -1, 0).reshape(batch + top.shape[:2]), columns[width:]


@dataclass(frozen=True, eq=False)
class Band:
    """A `Factor` whose element (i, i + k) is `band[..., i, k]`."""

    band: np.ndarray

    @property
    def _by_node(self) -> np.ndarray:
        return self.band.reshape(-1, *self.band.shape[-2:])

    @property
    def diagonal(self) -> np.ndarray:
        return self.band[..., 0]

    @cached_property
    def variances(self) -> np.ndarray:
        nodes, length, width = self._by_node.shape
        weights = np.zeros((nodes, length, 1, width))
        weights[..., 0] = 1
        return self._within_windows(np.arange(length), weights).reshape(self.band.shape[:-1])

    def times(self, u: np.ndarray) -> np.ndarray:
        total = self.diagonal * u
        for k in range(1, self.band.shape[-1]):
            total[..., :-k] += self.band[..., :-k, k] * u[..., k:]
        return total

    def solve(self, z: np.ndarray) -> np.ndarray:
        return self._substituted(_loops().substitute_back, z)

    def _substituted(self, loop: Callable[[np.ndarray, np.ndarray], None], vectors: np.ndarray) -> np.ndarray:
        shape = np.broadcast_shapes(vectors.shape, self.diagonal.shape)
        solution = np.array(np.broadcast_to(vectors, shape), float, order="C")
        loop(self._by_node, solution.reshape(-1, shape[-1]))
        return solution

    def covariance(self, combinations: Combinations) -> np.ndarray:
        (nodes, length, width), (slots, shape) = self._by_node.shape, combinations
        rows = shape[self.band.ndim - 2 :]
        count, size = math.prod(rows[:-1]), rows[-1]
        covariance = np.zeros((nodes, count, size, size))
        if slots and count:
            _require_room(4 * count * size * len(slots))
            places = np.stack([np.broadcast_to(x.coordinates, rows).reshape(count, size) for x in slots], axis=-1)
            weights = np.stack([np.broadcast_to(x.weights, shape).reshape(nodes, count, size) for x in slots], axis=-1)
            by_vector = places.reshape(count, -1)
            first = _first(by_vector, length - 1)
            near = by_vector.max(axis=-1) - first < width
            in_window = _spread(places[near] - first[near, None, None], weights[:, near], width)
            covariance[:, near] = self._within_windows(first[near], in_window)
            covariance[:, ~near] = self._across_windows(places[~near], weights[:, ~near])
        return covariance.reshape((*shape, size))

    def _within_windows(self, first: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The covariance of combinations of neighbours, which one pass back along the chain gives for all."""
        _loops().load_windows(self._by_node, first, np.argsort(first, kind="stable"), weights)
        return np.einsum("...ik,...jk->...ij", weights, weights)

    def _across_windows(self, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The covariance of any other combinations, each of which takes a pass of its own."""
        (nodes, count, size, _), length = weights.shape, self.band.shape[-2]
        _require_room(count * size * length)
        covariance = np.empty((nodes, count, size, size))
        step = _NUMBERS_AT_ONCE // (nodes * size * length) + 1
        for some in (slice(start, start + step) for start in range(0, count, step)):
            vectors = np.moveaxis(_spread(places[some], weights[:, some], length), 0, -2)
            loadings = np.moveaxis(self._substituted(_loops().substitute_forward, vectors), -2, 0)
            covariance[:, some] = loadings @ loadings.mT
        return covariance

    def above_diagonal(self) -> Entries:
        rows, steps = (x[::-1] for x in np.nonzero(self.band[:, 1:]))
        return Entries(rows, rows + steps + 1, self.band[rows, steps + 1])


def _loops() -> ModuleType:
    """Importing them compiles or loads them, which a model without a chain should not wait for."""
    from . import banded_loops

    return banded_loops


def _require_room(numbers: int) -> None:
    if numbers > MOST_NUMBERS:
        raise NotConjugate(f"so many combinations of far-apart elements that they take over {MOST_NUMBERS:,} numbers")


def _first(places: np.ndarray, highest: int) -> np.ndarray:
    """Each row's lowest place, or `highest` if that is lower."""
    # NumPy reduces a short axis far more quickly when it comes first in memory.
    return np.asfortranarray(np.where(places < 0, highest, places)).min(axis=-1, initial=highest)


def _widest(places: np.ndarray) -> int:
    """The most neighbours that any row spans."""
    last = places.max(axis=-1, initial=0)
    return int((last - _first(places, last.max(initial=0))).max(initial=0)) + 1


def _spread(places: np.ndarray, weights: np.ndarray, length: int) -> np.ndarray:
    """Weights by slot, as whole vectors. A negative place has the weight zero."""
    rows = weights.shape[:-1]
    starts = length * np.arange(math.prod(rows)).reshape((*rows, 1))
    sums = np.bincount((starts + np.maximum(places, 0)).ravel(), weights.ravel(), starts.size * length)
    return sums.astype(float, copy=False).reshape((*rows, length))


def _neighbourly_places(ties: Sequence[np.ndarray], size: int) -> np.ndarray:
    """A place for each coordinate that keeps tied ones close, by the reverse Cuthill–McKee order."""
    graph = sparse.csr_array((size, size))
    for x in ties:
        rows, slots = np.nonzero(x >= 0)
        incidence = sparse.csr_array((np.ones(len(rows)), (rows, x[rows, slots])), shape=(len(x), size))
        graph = graph + incidence.T @ incidence
    return np.argsort(sparse.csgraph.reverse_cuthill_mckee(graph.tocsr(), symmetric_mode=True))
