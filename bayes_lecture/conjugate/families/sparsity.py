"""Which elements of a Gaussian system share rows, and an order that keeps its triangular factor small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.limits import MOST_NUMBERS
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.links.layout import Layout

# A component up to this size is as quick to factor whole.
_SMALL = 12


@dataclass(frozen=True)
class Filled:
    """The rows of one statistic's factors that bear on some element: their `cell`, and their `place` in it."""

    cell: np.ndarray
    place: np.ndarray
    elements: np.ndarray
    leaf: np.ndarray


class Sparsity:
    """Elements tied together by rows form a *component*, and components are independent given the scale.

    A hierarchy is one large component, but only through a few `shared` elements. Without those it falls apart
    into small *leaves*, which are padded to one `width`. Where nothing is shared, the leaves are the components.
    """

    def __init__(self, layout: Layout, members: Sequence[str], scale: str | None, rows: Sequence[LinearRows]) -> None:
        self.layout, self.scale = layout, scale
        self.columns = layout.joined_columns(members)
        self.size = len(self.columns)
        self.element = np.full(layout.size, -1)
        self.element[self.columns] = np.arange(self.size)
        slots = [self.element[x.columns] for x in rows]

        self.component = _connect(slots, self.size)
        self.sizes = np.bincount(self.component)
        variable_sizes = [layout.spaces[name].size for name in members]
        self.shared, self.leaf = self._split(slots, np.repeat(variable_sizes, variable_sizes))
        self.own = np.flatnonzero(self.leaf >= 0) if len(self.shared) else np.arange(self.size)
        self.leaves = int(self.leaf.max(initial=-1)) + 1
        self.position = _positions(self.leaf, self.leaves)
        self.width = int(self.position[self.own].max(initial=0)) + 1
        self.position[self.shared] = self.width + np.arange(len(self.shared))

        self.filled = [self._filled(x, own) for x, own in zip(rows, slots, strict=True)]
        across = self.width + len(self.shared) + 1
        self.numbers = (sum(len(x.cell) for x in self.filled) + self.leaves * across) * across
        if self.numbers > MOST_NUMBERS:
            raise NotConjugate(
                f"{' and '.join(members)} form a system with {across - 1:,} elements that all depend on each other, "
                f"which takes {self.numbers:,} numbers and is past the limit of {MOST_NUMBERS:,}"
            )
        self.scale_of = self._scales(rows, slots, members)

    def _split(self, slots: list[np.ndarray], variable_size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shared elements, and each other element's leaf. Sharing is tried for the smaller variables."""
        best, widest = (np.zeros(0, int), self.component), self.sizes.max(initial=0)
        if widest <= _SMALL:
            return best
        largest = self.component == self.sizes.argmax()
        for limit in np.unique(variable_size[largest])[:-1]:
            shared = largest & (variable_size <= limit)
            leaf = _connect([np.where(np.append(shared, True)[x], -1, x) for x in slots], self.size)
            if (width := np.bincount(leaf[~shared]).max() + shared.sum()) < 0.6 * widest:
                leaf[~shared], leaf[shared] = np.unique(leaf[~shared], return_inverse=True)[1], -1
                best, widest = (np.flatnonzero(shared), leaf), width
        return best

    def _filled(self, rows: LinearRows, slots: np.ndarray) -> Filled:
        cell, place = np.nonzero(rows.moments.factor.any(axis=-1) & (slots >= 0).any(axis=-1)[:, None])
        return Filled(cell, place, slots[cell], np.append(self.leaf, -1)[slots].max(axis=-1, initial=-1)[cell])

    def scale_elements(self, rows: LinearRows) -> np.ndarray:
        """Which element of the unknown scale each cell has, or −1."""
        if self.scale is None:
            return np.full(len(rows.keys), -1)
        return np.where(self.layout.holds(self.scale, rows.scales), rows.scales - self.layout.starts[self.scale], -1)

    def _scales(self, rows: Sequence[LinearRows], slots: list[np.ndarray], members: Sequence[str]) -> np.ndarray:
        """Each component's element of the scale, or −1."""
        scale_of = np.full(len(self.sizes), -1)
        if self.scale is None:
            return scale_of
        leaders = [x.max(axis=-1, initial=-1) for x in slots]
        tied = [
            (self.component[lead[lead >= 0]], self.scale_elements(x)[lead >= 0])
            for x, lead in zip(rows, leaders, strict=True)
        ]
        for components, scales in tied:
            scale_of[components] = scales
        if any(np.any(scale_of[components] != scales) or np.any(scales < 0) for components, scales in tied):
            raise NotConjugate(f"an element of {' or '.join(members)} is shared by rows with different noise levels")
        return scale_of

    def by_leaf(self, flat: np.ndarray, padding: float = 0) -> np.ndarray:
        """Values for each element, as (..., leaf, position), without the shared ones."""
        leaves = np.full((*flat.shape[:-1], self.leaves, self.width), padding, flat.dtype)
        leaves[..., self.leaf[self.own], self.position[self.own]] = flat[..., self.own]
        return leaves

    def flat(self, by_leaf: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The inverse of `by_leaf`, given the values of the shared elements too."""
        flat = np.empty((*by_leaf.shape[:-2], self.size), by_leaf.dtype)
        flat[..., self.own] = by_leaf[..., self.leaf[self.own], self.position[self.own]]
        flat[..., self.shared] = shared
        return flat


type Sparsities = dict[tuple[tuple[str, ...], str | None, int], Sparsity]
"""By a system's members, its scale and its number of statistics."""


def _connect(slots: list[np.ndarray], size: int) -> np.ndarray:
    """Each element's connected set, where a row of `slots` ties its elements together and −1 stands for none."""
    ties = [(np.broadcast_to(x.max(axis=-1)[:, None], x.shape)[x >= 0], x[x >= 0]) for x in slots if x.shape[1] > 1]
    if not ties or not size:
        return np.arange(size)
    ends = tuple(np.concatenate(side) for side in zip(*ties, strict=True))
    graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1].astype(int)


def _positions(groups: np.ndarray, count: int) -> np.ndarray:
    """How many earlier elements are in the same group."""
    positions = np.zeros(len(groups), int)
    if count < len(groups):
        order = np.argsort(groups, kind="stable")
        positions[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return positions
