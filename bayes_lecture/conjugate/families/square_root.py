"""Gaussian rows solved in square-root information form: one small triangular factor for each leaf."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.conjugate.statistics.triangular import triangularise

from .base import BlockInputs
from .sparsity import Sparsity

# A column is taken as dependent on others if its independent part is below this share of the lengths that cancel to
# leave it. Those are its column of R⁻¹ times the columns' lengths: a duration is short beside its start and its end.
RANK_TOLERANCE = 1e-12


class GaussianSystem:
    """The rows' quadratic form is φ‖R(β − mean)‖², so β = mean + R⁻¹z/√φ for a standard Normal z.

    R is block diagonal over the leaves (`root`), with a `coupling` from each to the shared elements, which come
    last and have their own `corner`. Vectors are flat, with one element for each of the `members`' own.
    """

    def __init__(
        self,
        inputs: BlockInputs,
        members: Sequence[str],
        scale: str | None,
        rows: Sequence[LinearRows],
        may_lack_rank: bool,
    ) -> None:
        self.inputs, self.members, self.rows = inputs, members, rows
        key = (tuple(members), scale, len(rows))
        if key not in inputs.sparsities:
            inputs.sparsities[key] = Sparsity(inputs.layout, members, scale, rows)
        self.sparsity: Sparsity = inputs.sparsities[key]
        self._factorise(may_lack_rank)

    def design(self, index: int) -> np.ndarray:
        """One statistic's filled rows, as [slopes in their leaf, slopes of the shared elements, response]."""
        rows, filled, sparsity = self.rows[index], self.sparsity.filled[index], self.sparsity
        factor = rows.moments.factor[filled.cell, filled.place]
        values = factor[:, 1:] + factor[:, :1] * rows.moments.origin[filled.cell]
        slopes, response, weight = values[:, :-1], values[:, -1], None
        if self.inputs.fixed:
            theta = self.inputs.layout.flatten(self.inputs.fixed)
            slopes = slopes * rows.multipliers(theta)
            if np.any(known := filled.elements < 0):
                response = response - np.where(known, slopes * theta[..., rows.columns[filled.cell]], 0.0).sum(axis=-1)
            if rows.view is not None:
                weight = np.where(sparsity.scale_elements(rows) < 0, rows.view(theta[..., rows.scales]) ** 0.5, 1.0)
        lead = np.broadcast_shapes(slopes.shape[:-2], response.shape[:-1])
        matrix = np.zeros((*lead, len(filled.cell), sparsity.width + len(sparsity.shared) + 1))
        matrix[..., -1] = response
        for slot, column in enumerate(filled.elements.T):
            free = np.flatnonzero(column >= 0)
            matrix[..., free, sparsity.position[column[free]]] += slopes[..., free, slot]
        matrix = np.broadcast_to(matrix, self.inputs.batch + matrix.shape[-2:])
        # Passes over the nodes are quickest where these lie side by side in memory.
        return matrix if weight is None else np.multiply(matrix, weight[..., filled.cell, None], order="F")

    def _factorise(self, may_lack_rank: bool) -> None:
        sparsity, batch, width = self.sparsity, self.inputs.batch, self.sparsity.width
        none = np.zeros((width + len(sparsity.shared) + 1, 0, *batch))
        columns = np.concatenate([none, *(self.design(index).T for index in range(len(self.rows)))], axis=1)
        leaf = np.concatenate([np.zeros(0, int), *(x.leaf for x in sparsity.filled)])
        corner = np.zeros((*batch, 1, 1))
        if len(sparsity.shared):
            factors = triangularise(columns[:, leaf >= 0], leaf[leaf >= 0], sparsity.leaves, least_rows=width)
            # What no element of a leaf explains is left, as more rows, for the shared elements. That includes the
            # rows of a small leaf's padding, where Householder's method leaves residuals.
            explained = np.pad(sparsity.by_leaf(np.ones(sparsity.size, bool)), [(0, 0), (0, factors.shape[-2] - width)])
            left = np.concatenate([factors.T[width:, ~explained.T], columns[width:, leaf < 0]], axis=1)
            corner = triangularise(left, np.zeros(left.shape[1], int))[..., 0, :, :]
        else:
            factors = triangularise(columns, leaf, sparsity.leaves)

        self.deficient = np.zeros(len(sparsity.sizes), bool)
        if may_lack_rank and not batch:
            self._find_deficient(factors, corner)
        own, shared = self._keep_solvable(factors, corner)
        of_shared = _solve_upper(self.corner, (corner[..., :-1, -1] * shared)[..., None])
        response = factors[..., :width, -1] * own - _times(self.coupling, of_shared[..., None, :, 0])
        self.mean = sparsity.flat(_solve_upper(self.root, response[..., None])[..., 0], of_shared[..., 0])

    def _keep_solvable(self, factors: np.ndarray, corner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Set R, with an identity for padding and for components that lack rank. Returns where it has none."""
        sparsity, width = self.sparsity, self.sparsity.width
        solved = ~self.deficient[sparsity.component]
        own, shared = sparsity.by_leaf(solved), solved[sparsity.shared]
        self.root = np.where(own[:, :, None] & own[:, None, :], factors[..., :width, :width], np.eye(width))
        self.coupling = factors[..., :width, width:-1] * own[:, :, None]
        self.corner = np.where(shared, corner[..., :-1, :-1], np.eye(len(shared)))
        return own, shared

    def _find_deficient(self, factors: np.ndarray, corner: np.ndarray) -> None:
        sparsity, width = self.sparsity, self.sparsity.width
        own = np.linalg.norm(factors[:, :width, :width], axis=-2)
        shared = np.sqrt((factors[:, :width, width:-1] ** 2).sum(axis=(0, 1)) + (corner[:-1, :-1] ** 2).sum(axis=0))
        independent = sparsity.flat(_diagonal(factors)[:, :width], _diagonal(corner)[:-1])
        self.deficient[sparsity.component[independent <= RANK_TOLERANCE * sparsity.flat(own, shared)]] = True
        if sparsity.sizes.max(initial=0) > 2:
            self._keep_solvable(factors, corner)
            root, coupling, last = self.inverse
            of_shared = ((own[:, :, None] * coupling) ** 2).sum(axis=(0, 1)) + ((shared[:, None] * last) ** 2).sum(
                axis=0
            )
            cancelled = sparsity.flat(np.linalg.norm(own[:, :, None] * root, axis=-2), np.sqrt(of_shared))
            if (dependent := cancelled * RANK_TOLERANCE >= 1).any():
                self.deficient[sparsity.component[dependent]] = True
                del self.inverse  # R is about to change.

    @cached_property
    def inverse(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """R⁻¹, which has R's own three inputs."""
        root = _solve_upper(self.root, np.eye(self.sparsity.width))
        corner = _solve_upper(self.corner, np.eye(len(self.sparsity.shared)))
        return root, -root @ self.coupling @ corner[..., None, :, :], corner

    @cached_property
    def loadings(self) -> tuple[np.ndarray, np.ndarray]:
        """Each element's row of R⁻¹: over the z of its own leaf, and over the z of the shared elements."""
        sparsity, (root, coupling, corner) = self.sparsity, self.inverse
        own = sparsity.flat(np.moveaxis(root, -1, 0), np.zeros(()))
        return np.moveaxis(own, 0, -1), np.moveaxis(
            sparsity.flat(np.moveaxis(coupling, -1, 0), np.moveaxis(corner, -1, 0)), 0, -1
        )

    @property
    def log_diagonal(self) -> np.ndarray:
        return np.log(self.sparsity.flat(_diagonal(self.root), _diagonal(self.corner)))

    def whiten(self, gap: np.ndarray) -> np.ndarray:
        return self._multiply((self.root, self.coupling, self.corner), gap)

    def colour(self, z: np.ndarray) -> np.ndarray:
        return self._multiply(self.inverse, z)

    def _multiply(self, matrix: tuple[np.ndarray, np.ndarray, np.ndarray], flat: np.ndarray) -> np.ndarray:
        (root, coupling, corner), shared = matrix, flat[..., self.sparsity.shared]
        own = _times(root, self.sparsity.by_leaf(flat))
        if len(self.sparsity.shared):
            own = own + _times(coupling, shared[..., None, :])
        return self.sparsity.flat(own, _times(corner, shared))

    def slopes_in_z(self, index: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """One statistic's filled rows times R⁻¹: values, and the element of z that each multiplies."""
        sparsity, (root, coupling, corner) = self.sparsity, self.inverse
        design, leaf = self.design(index), sparsity.filled[index].leaf
        own, shared = design[:, : sparsity.width], design[:, sparsity.width : -1]

        def through(matrices: np.ndarray) -> np.ndarray:
            return own @ matrices[0] if sparsity.leaves == 1 else _times(matrices[leaf].mT, own)

        elements = sparsity.by_leaf(np.arange(sparsity.size))[leaf]
        return [(through(root), elements), (through(coupling) + shared @ corner, sparsity.shared)]

    def point(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        return self.inputs.layout.split(flat, self.members)

    @cached_property
    def theta(self) -> np.ndarray:
        """The flattened point of the mean and the fixed unknowns."""
        return self.inputs.layout.flatten({**self.inputs.fixed, **self.point(self.mean)})

    def by_scale(self, values: Any, elements: np.ndarray) -> np.ndarray:
        """Sum over a last axis by element of the scale, leaving out −1."""
        space, lead = self.inputs.layout.spaces[str(self.sparsity.scale)], np.shape(values)[:-1]
        groups = elements + 1 + (space.size + 1) * np.arange(math.prod(lead))[:, None]
        sums = np.bincount(groups.ravel(), np.ravel(values), math.prod(lead) * (space.size + 1))
        return sums.reshape((*lead, space.size + 1))[..., 1:].reshape(lead + space.shape)

    def row_counts(self) -> Any:
        return sum(self.by_scale(x.moments.count, self.sparsity.scale_elements(x)) for x in self.rows)

    def residual_squares(self) -> np.ndarray:
        """The residual sum of squares for each element of the scale; NaN if a component of it lacks rank."""
        squares = rounding = np.zeros(())
        for rows in self.rows:
            elements, moments = self.sparsity.scale_elements(rows), rows.moments
            sizes = np.abs(moments.origin) * moments.factor[:, :1, 0] + np.abs(moments.factor[:, :, 1:]).sum(axis=1)
            sizes = np.vecdot(sizes, np.abs(rows.coefficients(self.theta)))
            squares = squares + self.by_scale(rows.squares(self.theta), elements)
            rounding = rounding + self.by_scale(sizes**2, elements)
        # An exact fit leaves only rounding error, which must not pass for a tiny variance.
        squares = np.where(squares <= (4 * np.finfo(float).eps) ** 2 * rounding, 0.0, squares)
        return np.where(self.by_scale(self.deficient, self.sparsity.scale_of) > 0, np.nan, squares)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", matrices, vectors, optimize=matrices.shape[-1] > 8)


def _diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def _solve_upper(upper: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Back substitution, over all leading axes at once."""
    width = upper.shape[-1]
    solution = np.zeros(np.broadcast_shapes(upper.shape[:-2], right.shape[:-2]) + right.shape[-2:])
    with np.errstate(all="ignore"):
        for i in reversed(range(width)):
            known = (upper[..., i : i + 1, i + 1 :] @ solution[..., i + 1 :, :])[..., 0, :] if i + 1 < width else 0.0
            solution[..., i, :] = (right[..., i, :] - known) / upper[..., i, i, None]
    return solution
