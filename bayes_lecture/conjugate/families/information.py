"""Gaussian rows solved in square-root information form, one small system for each independent component."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ...limits import MOST_NUMBERS
from ...links.forms import NotConjugate
from ..statistics import LinearRows
from ..statistics.triangular import triangularise
from .base import Parts

# A column whose independent part is below this share of its length is taken as dependent on the others.
RANK_TOLERANCE = 1e-12


class Information:
    """‖R (β − mean)‖² φ is the quadratic form of the rows, for each component of the `members`.

    Elements share a component when a row ties them together. Components are padded to one `width`, so that arrays
    in *block* order have the shape (..., components, width); in *flat* order they have one axis of elements.
    """

    def __init__(
        self,
        parts: Parts,
        members: Sequence[str],
        scale: str | None,
        rows: Sequence[LinearRows],
        may_lack_rank: bool,
    ) -> None:
        self.parts, self.members, self.scale, self.rows = parts, members, scale, rows
        layout = parts.layout
        self.columns = np.concatenate([np.zeros(0, int), *(layout.columns(name).ravel() for name in members)])
        self.element = np.full(layout.size, -1)
        self.element[self.columns] = np.arange(len(self.columns))
        self._find_components()
        self._assign_scales()
        self._factorise(may_lack_rank)

    def _find_components(self) -> None:
        count = len(self.columns)
        slots = [self.element[x.columns] for x in self.rows]
        self.leaders = [x.max(axis=-1, initial=-1) for x in slots]
        ties = [
            (np.broadcast_to(lead[:, None], x.shape)[x >= 0], x[x >= 0])
            for x, lead in zip(slots, self.leaders, strict=True)
            if x.shape[1] > 1
        ]
        self.count, self.component, self.position = count, np.arange(count), np.zeros(count, int)
        if ties and count:
            ends = tuple(np.concatenate(side) for side in zip(*ties, strict=True))
            graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(count, count))
            self.count, self.component = csgraph.connected_components(graph, directed=False)
            order = np.argsort(self.component, kind="stable")
            self.position[order] = np.arange(count) - np.searchsorted(self.component[order], self.component[order])
        self.sizes = np.bincount(self.component, minlength=self.count)
        self.width = int(self.sizes.max(initial=1))
        self.filled = np.arange(self.width) < self.sizes[:, None]
        height = sum(int(x.moments.factor.any(axis=-1).sum()) for x in self.rows) + self.count * self.width
        self.numbers = height * (self.width + 1)
        if self.numbers > MOST_NUMBERS:
            raise NotConjugate(
                f"{' and '.join(self.members)} form a system of {self.width:,} dependent elements and {height:,} "
                f"rows, which is past the limit of {MOST_NUMBERS:,} numbers"
            )

    def scale_elements(self, rows: LinearRows) -> np.ndarray:
        """Which element of the unknown scale each cell has, or −1."""
        if self.scale is None:
            return np.full(len(rows.keys), -1)
        layout = self.parts.layout
        return np.where(layout.holds(self.scale, rows.scales), rows.scales - layout.starts[self.scale], -1)

    def _assign_scales(self) -> None:
        self.scale_of = np.full(self.count, -1)
        if self.scale is None:
            return
        tied = [
            (self.component[lead[lead >= 0]], self.scale_elements(x)[lead >= 0])
            for x, lead in zip(self.rows, self.leaders, strict=True)
        ]
        for components, scales in tied:
            self.scale_of[components] = scales
        if any(np.any(self.scale_of[components] != scales) or np.any(scales < 0) for components, scales in tied):
            raise NotConjugate(
                f"an element of {' or '.join(self.members)} is shared by rows with different noise levels"
            )

    def design(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One statistic's rows as [slopes in block order, response], with each one's cell and place in it."""
        rows, layout = self.rows[index], self.parts.layout
        cell, place = np.nonzero(rows.moments.factor.any(axis=-1) & (self.leaders[index] >= 0)[:, None])
        factor = rows.moments.factor[cell, place]
        values = factor[:, 1:] + factor[:, :1] * rows.moments.origin[cell]
        slopes, response = values[:, :-1], values[:, -1]
        elements = self.element[rows.columns[cell]]
        if self.parts.fixed:
            theta = layout.flatten(self.parts.fixed)
            slopes = slopes * rows.multipliers(theta)
            response = response - np.where(elements < 0, slopes * theta[..., rows.columns[cell]], 0.0).sum(axis=-1)
            if rows.view is not None:
                root = (
                    np.where(self.scale_elements(rows)[cell] < 0, rows.view(theta[..., rows.scales[cell]]), 1.0) ** 0.5
                )
                slopes, response = slopes * root[..., None], response * root
        matrix = np.zeros((*self.parts.batch, len(cell), self.width + 1))
        matrix[..., -1] = response
        for slot, column in enumerate(elements.T):
            free = np.flatnonzero(column >= 0)
            matrix[..., free, self.position[column[free]]] += slopes[..., free, slot]
        return matrix, cell, place

    def _factorise(self, may_lack_rank: bool) -> None:
        batch, width = self.parts.batch, self.width
        designs = [self.design(index) for index in range(len(self.rows))]
        matrix = np.concatenate([np.zeros((*batch, 0, width + 1)), *(x[0] for x in designs)], axis=-2)
        groups = [self.component[lead[x[1]]] for lead, x in zip(self.leaders, designs, strict=True)]
        groups = np.concatenate([np.zeros(0, int), *groups]) + self.count * np.arange(math.prod(batch))[:, None]
        factors = triangularise(matrix.reshape(-1, width + 1).T, groups.ravel(), math.prod(batch) * self.count)
        factors = factors.reshape((*batch, self.count, width + 1, width + 1))
        root, response = factors[..., :-1, :-1], factors[..., :-1, -1]

        self.deficient = np.zeros(self.count, bool)
        if may_lack_rank and not batch:
            dependent = np.diagonal(root, axis1=-2, axis2=-1) <= RANK_TOLERANCE * np.linalg.norm(root, axis=-2)
            self.deficient = (dependent & self.filled).any(axis=-1)
        solved = self.filled & ~self.deficient[:, None]
        self.root = np.where(solved[:, :, None] & solved[:, None, :], root, np.eye(width))
        self.mean = self.flat(_solve_upper(self.root, np.where(solved, response, 0.0)[..., None])[..., 0])

    @cached_property
    def spread(self) -> np.ndarray:
        """R⁻¹: β = mean + R⁻¹ z / √φ for standard Normal z."""
        return _solve_upper(self.root, np.eye(self.width))

    def flat(self, blocks: np.ndarray) -> np.ndarray:
        return blocks[..., self.component, self.position]

    def blocks(self, flat: np.ndarray) -> np.ndarray:
        blocks = np.zeros((*flat.shape[:-1], self.count, self.width))
        blocks[..., self.component, self.position] = flat
        return blocks

    def point(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        return self.parts.layout.split(flat, self.members)

    @cached_property
    def theta(self) -> np.ndarray:
        """The flattened point of the mean and the fixed unknowns."""
        return self.parts.layout.flatten({**self.parts.fixed, **self.point(self.mean)})

    def by_scale(self, values: Any, elements: np.ndarray) -> np.ndarray:
        """Sum over a last axis by element of the scale, leaving out −1."""
        assert self.scale is not None
        space, lead = self.parts.layout.spaces[self.scale], np.shape(values)[:-1]
        groups = elements + 1 + (space.size + 1) * np.arange(math.prod(lead))[:, None]
        sums = np.bincount(groups.ravel(), np.ravel(values), math.prod(lead) * (space.size + 1))
        return sums.reshape((*lead, space.size + 1))[..., 1:].reshape(lead + space.shape)

    def row_counts(self) -> Any:
        return sum(self.by_scale(x.moments.count, self.scale_elements(x)) for x in self.rows)

    def residual_squares(self) -> np.ndarray:
        """The residual sum of squares for each element of the scale; NaN if a component of it lacks rank."""
        squares = rounding = np.zeros(())
        for rows in self.rows:
            elements, moments = self.scale_elements(rows), rows.moments
            sizes = np.abs(moments.origin) * moments.factor[:, :1, 0] + np.abs(moments.factor[:, :, 1:]).sum(axis=1)
            squares = squares + self.by_scale(rows.squares(self.theta), elements)
            rounding = rounding + self.by_scale(
                (sizes * np.abs(rows.coefficients(self.theta))).sum(axis=-1) ** 2, elements
            )
        # An exact fit leaves only rounding error, which must not pass for a tiny variance.
        squares = np.where(squares <= (4 * np.finfo(float).eps) ** 2 * rounding, 0.0, squares)
        return np.where(self.by_scale(self.deficient, self.scale_of) > 0, np.nan, squares)


def _solve_upper(upper: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Back substitution, over all leading axes at once."""
    width = upper.shape[-1]
    solution = np.zeros(np.broadcast_shapes(upper.shape[:-2], right.shape[:-2]) + right.shape[-2:])
    with np.errstate(all="ignore"):
        for i in reversed(range(width)):
            known = (upper[..., i : i + 1, i + 1 :] @ solution[..., i + 1 :, :])[..., 0, :] if i + 1 < width else 0.0
            solution[..., i, :] = (right[..., i, :] - known) / upper[..., i, i, None]
    return solution
