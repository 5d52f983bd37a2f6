"""Gaussian rows solved by least squares, in square-root information form."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from bayes_lecture.conjugate.factors import Combinations, Equations, Factor, Slot, has_tiny_pivot, is_dependent
from bayes_lecture.conjugate.statistics import LinearRows

from .base import BlockInputs
from .sparsity import Filled, Sparsity


class GaussianSystem:
    """The rows' quadratic form is φ‖R(u − mean)‖², so u = mean + R⁻¹z/√φ for a standard Normal z.

    u holds the `coordinates` of the `members`, and R is the `factor`. A component that is `deficient` lacks rank, and
    has the identity in place of its R. If it `pins_unused`, so has a coordinate at the nodes where it is `unused`.
    """

    def __init__(
        self,
        inputs: BlockInputs,
        members: Sequence[str],
        scale: str | None,
        rows: Sequence[LinearRows],
        may_lack_rank: bool,
        pins_unused: bool = False,
    ) -> None:
        self.inputs, self.members, self.rows = inputs, members, rows
        key = (tuple(members), scale, len(rows))
        is_first_node = key not in inputs.sparsities
        if is_first_node:
            inputs.sparsities[key] = Sparsity(inputs.layout, members, scale, rows)
        self.sparsity: Sparsity = inputs.sparsities[key]
        self.coordinates = self.sparsity.coordinates

        self._filled = self.sparsity.for_many_nodes if inputs.batch and not is_first_node else self.sparsity.filled
        equations = self.equations()
        self.unused = _unused(equations, self.coordinates.size) if pins_unused else np.array(False)
        if self.unused.any():
            equations.append(replace(Equations.pinning(np.arange(self.coordinates.size)), weight=1.0 * self.unused))
        self.deficient = np.zeros(len(self.sparsity.sizes), bool)
        self.factor, response = self._factorised(equations)
        if may_lack_rank and not inputs.batch:
            lengths = _column_lengths(equations, self.coordinates.size)
            # The second test needs the first one's faults out of the way, and adds nothing for a pair of columns.
            tests = (has_tiny_pivot, is_dependent) if self.sparsity.sizes.max(initial=0) > 2 else (has_tiny_pivot,)
            for test in tests:
                found = test(self.factor, lengths) & ~self.deficient[self.sparsity.component]
                if found.any():
                    self.deficient[self.sparsity.component[found]] = True
                    self.factor, response = self._factorised(equations)
        self.mean = self.factor.solve(response)

    def equations(self) -> list[Equations]:
        """Those of each statistic's filled rows, at the fixed unknowns."""
        theta = self.inputs.layout.flatten(self.inputs.fixed)
        return [self._equations(x, filled, theta) for x, filled in zip(self.rows, self._filled, strict=True)]

    def _equations(self, rows: LinearRows, filled: Filled, theta: np.ndarray) -> Equations:
        slopes, response, weight = filled.slopes, filled.response, np.ones(1)
        if any(rows.factors):
            slopes = slopes * rows.multipliers(theta)[..., 0, filled.factors]
        if filled.known_slopes.size:
            known = theta[..., rows.columns[filled.cell]] * rows.multipliers(theta)
            response = response - np.vecdot(filled.known_slopes, known)
        if rows.view is not None and rows.scale_names & self.inputs.fixed.keys():
            weight = rows.view(theta[..., filled.scales]) ** 0.5
            if (own := self.sparsity.scale) is not None:
                weight = np.where(self.inputs.layout.holds(own, filled.scales), 1.0, weight)
            weight = weight if len(filled.scales) == 1 else weight[..., filled.which_scale]
        return Equations(filled.coordinates, slopes, response, weight)

    def _factorised(self, equations: list[Equations]) -> tuple[Factor, np.ndarray]:
        if self.deficient.any():
            is_deficient = np.append(self.deficient[self.sparsity.component], False)
            others = [replace(x, weight=x.weight * ~is_deficient[x.coordinates].any(axis=-1)) for x in equations]
            equations = [*others, Equations.pinning(np.flatnonzero(is_deficient))]
        return self.sparsity.structure.factorise(equations, self.inputs.batch)

    def slots(self, columns: np.ndarray, weights: np.ndarray) -> list[Slot]:
        """weights × θ[columns] in terms of the coordinates. An unknown that is no member adds nothing."""
        by_sign = np.moveaxis(self.coordinates.of_column[columns], -1, 0)
        signed = zip(by_sign, self.coordinates.signs, strict=True)
        return [Slot(x, weights * (sign * (x >= 0))) for x, sign in signed if np.any(x >= 0)]

    def variances(self, name: str) -> np.ndarray:
        """Of a member's elements, at φ = 1."""
        if not self.inputs.layout.spaces[name].zero_sum_ndim:
            return self.coordinates.split(self.factor.variances)[name]
        columns = self.inputs.layout.columns(name)[..., None]
        elements = Combinations(self.slots(columns, np.ones(())), self.inputs.batch + columns.shape)
        return self.factor.covariance(elements)[..., 0, 0]

    @cached_property
    def theta(self) -> np.ndarray:
        """The flattened point of the mean and the fixed unknowns."""
        return self.inputs.layout.flatten({**self.inputs.fixed, **self.coordinates.point(self.mean)})

    def by_scale(self, values: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """Sum over a last axis by element of the scale, leaving out −1."""
        space, lead = self.inputs.layout.spaces[str(self.sparsity.scale)], values.shape[:-1]
        nodes, bins = math.prod(lead), space.size + 1
        groups = elements + 1 + bins * np.arange(nodes)[:, None]
        sums = np.bincount(groups.ravel(), values.ravel(), nodes * bins)
        return sums.reshape((*lead, bins))[..., 1:].reshape(lead + space.shape)

    def row_counts(self) -> np.ndarray:
        return np.asarray(sum(self.by_scale(x.moments.count, self.sparsity.scale_elements(x)) for x in self.rows))

    def residual_squares(self) -> np.ndarray:
        """The residual sum of squares for each element of the scale; NaN if a component of it lacks rank."""
        squares = rounding = np.zeros(())
        for rows in self.rows:
            elements = self.sparsity.scale_elements(rows)
            term_sizes = np.vecdot(rows.moments.magnitudes, np.abs(rows.coefficients(self.theta)))
            squares = squares + self.by_scale(rows.squares(self.theta), elements)
            rounding = rounding + self.by_scale(term_sizes**2, elements)
        # An exact fit leaves only rounding error, which must not pass for a tiny variance.
        squares = np.where(squares <= (4 * np.finfo(float).eps) ** 2 * rounding, 0.0, squares)
        return np.where(self.by_scale(self.deficient, self.sparsity.scale_of) > 0, np.nan, squares)


def _unused(equations: list[Equations], size: int) -> np.ndarray:
    """At each node, the coordinates whose slopes are all zero."""
    slopes = np.zeros(size + 1)
    for x in equations:
        places = np.arange(x.coordinates.size), x.coordinates.ravel() + 1
        by_coordinate = sparse.coo_array((np.ones(x.coordinates.size), places), (x.coordinates.size, size + 1))
        slopes = slopes + np.abs(x.slopes).reshape((*x.slopes.shape[:-2], x.coordinates.size)) @ by_coordinate.tocsr()
    return slopes[..., 1:] == 0


def _column_lengths(equations: list[Equations], size: int) -> np.ndarray:
    squares = np.zeros(size + 1)
    for x in equations:
        weighted = x.slopes * x.weight[:, None]
        squares += np.bincount(x.coordinates.ravel() + 1, weighted.ravel() ** 2, size + 1)
    return np.sqrt(squares[1:])
