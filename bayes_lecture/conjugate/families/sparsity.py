"""What is the same at every node of a Gaussian system: which coordinates share rows, and how they are factored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.factors import CrossedStructure, Equations, cheapest_structure, condensed
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.distinct import distinct
from bayes_lecture.limits import MOST_NUMBERS
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.links.layout import Layout
from bayes_lecture.model.ties import connected_sets

from .coordinates import Coordinates


@dataclass(frozen=True)
class Filled:
    """The rows of one statistic's factors that bear on some coordinate.

    Attributes
    ----------
    cell, place
        Where each is among the factors.
    coordinates, slopes, response
        Its equation, but for what depends on the node.
    factors
        For each slope, the first of the statistic's slots that has the same factor.
    known_slopes
        Its slopes on the unknowns that are fixed at each node, by the statistic's slots. Empty if there are none.
    scales, which_scale
        The distinct columns of the rows' scales, and which one each row has.
    """

    cell: np.ndarray
    place: np.ndarray
    coordinates: np.ndarray
    slopes: np.ndarray
    response: np.ndarray
    factors: np.ndarray
    known_slopes: np.ndarray
    scales: np.ndarray
    which_scale: np.ndarray

    @classmethod
    def of(cls, rows: LinearRows, coordinates: np.ndarray, signs: np.ndarray) -> "Filled":
        """`coordinates` are those of each column of each cell, as (cell, slot, sign)."""
        is_known = (coordinates < 0).all(axis=-1)
        is_filled = rows.moments.factor.any(axis=(*range(np.ndim(rows.constant)), -1))
        cell, place = np.nonzero(is_filled & ~is_known.all(axis=-1)[:, None])
        values = rows.moments.equations(cell, place)
        slopes, response = values[..., :-1], values[..., -1]
        known_slopes = slopes * is_known[cell] if is_known.any() else np.zeros(0)
        slots = np.array([rows.factors.index(factor) for factor in rows.factors], int)
        signed, factors = _by_row(slopes[..., None] * signs), np.repeat(slots, len(signs))[None]
        scales, which_scale = distinct(rows.scales[cell]) if len(cell) else (cell, cell)
        return cls(
            cell, place, _by_row(coordinates)[cell], signed, response, factors, known_slopes, scales, which_scale
        )


class Sparsity:
    """Coordinates that rows tie together form a *component*, and components are independent given the scale.

    Raises `NotConjugate` for a system that would not fit in memory.
    """

    def __init__(self, layout: Layout, members: Sequence[str], scale: str | None, rows: Sequence[LinearRows]) -> None:
        self.layout, self.scale = layout, scale
        self.coordinates = coordinates = Coordinates(layout, members)
        by_cell = [coordinates.of_column[x.columns] for x in rows]
        ties = [_by_row(x) for x in by_cell]
        self.component = connected_sets(ties, coordinates.size)
        self.sizes = np.bincount(self.component)
        self.structure = cheapest_structure(ties, self.component, np.repeat(coordinates.sizes, coordinates.sizes))

        self.filled = [Filled.of(x, own, coordinates.signs) for x, own in zip(rows, by_cell, strict=True)]
        self.numbers = self.structure.numbers(sum(len(x.cell) for x in self.filled))
        if self.numbers > MOST_NUMBERS:
            raise NotConjugate(
                f"{' and '.join(members)} form a system with {self.structure.across:,} elements that all depend on "
                f"each other, which takes {self.numbers:,} numbers and is past the limit of {MOST_NUMBERS:,}"
            )
        self.scale_of = self._scales(rows, ties, members)
        self._rows = rows

    @cached_property
    def for_many_nodes(self) -> list[Filled]:
        """The same as `filled`, in fewer rows wherever that can be done once for all nodes."""
        if isinstance(self.structure, CrossedStructure):
            # Its speed comes from rows with few terms, which condensing would fill in.
            return self.filled
        return [self._condensed(x, filled) for x, filled in zip(self._rows, self.filled, strict=True)]

    @property
    def numbers_at_a_node(self) -> int:
        return self.structure.numbers_at_a_node if isinstance(self.structure, CrossedStructure) else self.numbers

    def _condensed(self, rows: LinearRows, filled: Filled) -> Filled:
        """The nodes must only weight all the rows alike, and multiply each coordinate's slopes alike."""
        size = self.coordinates.size
        if filled.slopes.ndim > 2:
            return filled
        if len(filled.slopes) < 2 * size + 1 or len(filled.scales) > 1 or filled.known_slopes.size:
            return filled
        used = filled.coordinates >= 0
        factors = np.broadcast_to(filled.factors, used.shape)[used]
        factor_of = np.zeros(size, int)
        factor_of[filled.coordinates[used]] = factors
        if np.any(factor_of[filled.coordinates[used]] != factors):
            return filled
        few = condensed(Equations(filled.coordinates, filled.slopes, filled.response, np.ones(1)), self.structure)
        factors = factor_of[few.coordinates]
        return replace(filled, coordinates=few.coordinates, slopes=few.slopes, response=few.response, factors=factors)

    def scale_elements(self, rows: LinearRows) -> np.ndarray:
        """Which element of the unknown scale each cell has, or −1."""
        if self.scale is None:
            return np.full(len(rows.keys), -1)
        return np.where(self.layout.holds(self.scale, rows.scales), rows.scales - self.layout.starts[self.scale], -1)

    def _scales(self, rows: Sequence[LinearRows], ties: list[np.ndarray], members: Sequence[str]) -> np.ndarray:
        """Each component's element of the scale, or −1."""
        scale_of = np.full(len(self.sizes), -1)
        if self.scale is None:
            return scale_of
        claims = []
        for x, coordinates in zip(rows, ties, strict=True):
            leader = coordinates.max(axis=-1, initial=-1)
            components, scales = self.component[leader[leader >= 0]], self.scale_elements(x)[leader >= 0]
            scale_of[components] = scales
            claims.append((components, scales))
        if any(np.any(scale_of[components] != scales) or np.any(scales < 0) for components, scales in claims):
            raise NotConjugate(f"an element of {' or '.join(members)} is shared by rows with different noise levels")
        return scale_of


type Sparsities = dict[tuple[tuple[str, ...], str | None, int], Sparsity]
"""By a system's members, its scale and its number of statistics."""


def _by_row(by_sign: np.ndarray) -> np.ndarray:
    *cells, slots, signs = by_sign.shape
    return by_sign.reshape(*cells, slots * signs)
