"""Gaussian rows solved by least squares, in square-root information form."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from bayes_lecture.conjugate.factors import (
    BandedStructure,
    Combinations,
    Equations,
    Factor,
    Slot,
    has_tiny_pivot,
    is_dependent,
)
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.conjugate.statistics.pivoting import are_stiff
from bayes_lecture.errors import NoExactSolution

from .base import BlockInputs
from .sparsity import Filled, Sparsity

_EPS = np.finfo(float).eps
# Rounding may move a sum of squares by this much; and a mean by this many sds, or else in its last digits.
_AGREED = 1e-6
_LAST_DIGITS = 1e-13
# No power of two, so that it changes every rounding.
_ODD = 0.7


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
        self._node_equations = equations
        if may_lack_rank and not inputs.batch:
            self.deficient = self._lacking_rank(equations, self.factor)
            if self.deficient.any():
                # Beside a heavy row, all that the light ones say looks like rounding. But rank is no matter of weight.
                pairs = zip(equations, self._cell_weights(), strict=True)
                level = [replace(x, weight=1 / np.where(own > 0, own, 1)) for x, own in pairs]
                self.deficient &= self._lacking_rank(level, self.sparsity.structure.factorise(level, ())[0])
                del self._triangle
        if not inputs.batch and self._has_stiff_rows(equations):
            self._require_digits(equations)

    @cached_property
    def _triangle(self) -> tuple[Factor, np.ndarray]:
        return self._factorised(self._node_equations, self.deficient)

    @property
    def factor(self) -> Factor:
        return self._triangle[0]

    @cached_property
    def mean(self) -> np.ndarray:
        return self.factor.solve(self._triangle[1])

    @property
    def is_chain_at_nodes(self) -> bool:
        return bool(self.inputs.batch) and isinstance(self.sparsity.structure, BandedStructure)

    def _lacking_rank(self, equations: list[Equations], factor: Factor) -> np.ndarray:
        """By component, given the factor of the equations."""
        lengths, component = _column_lengths(equations, self.coordinates.size), self.sparsity.component
        deficient = np.zeros(len(self.sparsity.sizes), bool)
        deficient[component[has_tiny_pivot(factor, lengths)]] = True
        # The second test needs the first one's faults out of the way, and adds nothing for a pair of columns.
        if self.sparsity.sizes.max(initial=0) > 2:
            factor = self._factorised(equations, deficient)[0] if deficient.any() else factor
            deficient[component[is_dependent(factor, lengths)]] = True
        return deficient

    def _cell_weights(self) -> list[np.ndarray]:
        """For each filled row, the length of the longest column of slopes in its cell."""
        lengths = (x.moments.magnitudes[..., :-1].max(axis=-1, initial=0) for x in self.rows)
        return [x[..., own.cell] for x, own in zip(lengths, self.sparsity.filled, strict=True)]

    def _has_stiff_rows(self, equations: list[Equations]) -> bool:
        weights = [x.weight * own for x, own in zip(equations, self._cell_weights(), strict=True)]
        return bool(weights) and bool(are_stiff(np.concatenate(weights) ** 0.5))

    def _require_digits(self, equations: list[Equations]) -> None:
        """Pivoting cannot save every system. A multiple of the rows has the same solution, and rounds otherwise."""
        factor, response = self._factorised([replace(x, weight=x.weight * _ODD) for x in equations], self.deficient)
        is_proper = ~self.deficient[self.sparsity.component]
        sd = np.sqrt(self.factor.variances)
        if self.sparsity.scale is not None:
            noise = np.sqrt(self.residual_squares() / np.maximum(self.row_counts(), 1)).ravel()
            sd = sd * np.where(noise > 0, noise, np.inf)[self.sparsity.scale_of[self.sparsity.component]]
        moved = np.abs(factor.solve(response) - self.mean) > _AGREED * sd + _LAST_DIGITS * np.abs(self.mean)
        narrowed = np.abs(factor.diagonal / (_ODD * self.factor.diagonal) - 1) > _AGREED
        if np.any((moved | narrowed) & is_proper):
            raise NoExactSolution(
                f"The Normals that involve {' and '.join(self.members)} have sds so far apart that rounding would "
                "decide the answer. Write a tiny sd as a multiplier, as in mu + tau * z, and a huge one as pm.Flat."
            )

    def equations(self) -> list[Equations]:
        """Those of each statistic's filled rows, at the fixed unknowns."""
        return self._equations_of(self._filled)

    def _equations_of(self, filled: list[Filled]) -> list[Equations]:
        theta = self.inputs.layout.flatten(self.inputs.fixed)
        return [self._equations(x, own, theta) for x, own in zip(self.rows, filled, strict=True)]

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

    def _factorised(self, equations: list[Equations], deficient: np.ndarray) -> tuple[Factor, np.ndarray]:
        if deficient.any():
            is_deficient = np.append(deficient[self.sparsity.component], False)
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

    @cached_property
    def is_rough(self) -> np.ndarray:
        """At each node: whether some row is so heavy that its residual at the rounded mean may be all rounding."""
        bound = _EPS * self.factor.diagonal.max(axis=-1, initial=0) * np.abs(self.mean).max(axis=-1, initial=0)
        is_rough = np.array(bound > _AGREED * self._unit)
        if is_rough.any():
            is_rough[is_rough] = self._is_rough_at(is_rough)
        return is_rough

    @cached_property
    def _unit(self) -> np.ndarray:
        """The size of the residuals, where an unknown scale sets it."""
        if self.sparsity.scale is None:
            return np.ones(self.inputs.batch)
        squares = self._plain_squares.reshape((*self.inputs.batch, -1))
        return np.sqrt(squares.min(axis=-1, where=squares > 0, initial=np.inf))

    def _is_rough_at(self, chosen: np.ndarray) -> np.ndarray:
        """Row by row, which costs more than the bound."""
        mean, equations = self.mean[chosen], self._at_nodes(chosen)
        rounding = squares = np.zeros(len(mean))
        for x in equations:
            terms = x.slopes * (x.coordinates >= 0) * mean[:, x.coordinates]
            rounding = rounding + ((_EPS * x.weight * np.einsum("...s->...", np.abs(terms))) ** 2).sum(axis=-1)
            squares = squares + ((x.weight * (np.einsum("...s->...", terms) - x.response)) ** 2).sum(axis=-1)
        # Beside huge residuals that are real, rounding does no harm.
        matters = rounding > _AGREED * np.maximum(self._unit[chosen] ** 2, _AGREED**2 * squares)
        of_cells = (x[chosen] if x.ndim > 1 else x for x in self._cell_weights())
        weights = [x.weight * own for x, own in zip(equations, of_cells, strict=True)]
        return matters & are_stiff(np.hstack(weights).T)

    def _at_nodes(self, chosen: np.ndarray) -> list[Equations]:
        """The equations of all the filled rows, with a leading axis of the chosen nodes even if there is no batch."""

        def picked(array: np.ndarray, ndim: int) -> np.ndarray:
            return np.broadcast_to(array, chosen.shape + array.shape[-ndim:])[chosen]

        every = self._equations_of(self.sparsity.filled)
        return [
            Equations(x.coordinates, picked(x.slopes, 2), picked(x.response, 1), picked(x.weight, 1)) for x in every
        ]

    @cached_property
    def least_squares(self) -> np.ndarray:
        """At the rough nodes, each component's residual sum of squares. It is zero at the others."""
        squares = np.zeros((*self.inputs.batch, len(self.sparsity.sizes)))
        equations = self._at_nodes(self.is_rough)
        left = self.sparsity.structure.unexplained(equations, (int(self.is_rough.sum()),))
        component = self.sparsity.component[np.concatenate([x.coordinates.max(axis=-1) for x in equations])]
        sums = np.zeros((len(self.sparsity.sizes), left.shape[1]))
        np.add.at(sums, component, left**2)
        squares[self.is_rough] = sums.T
        return squares

    def fitted(self, rows: LinearRows) -> LinearRows:
        """Some of the rows, without the squares that `least_squares` stands for."""
        has_member = (self.coordinates.of_column[rows.columns] >= 0).any(axis=(-2, -1))
        return replace(rows, is_fitted=self.is_rough[..., None] & has_member)

    @cached_property
    def _plain_squares(self) -> np.ndarray:
        return self._squares(self.rows)

    def _squares(self, rows: Iterable[LinearRows]) -> np.ndarray:
        return np.asarray(
            sum(self.by_scale(x.squares(self.theta), self.sparsity.scale_elements(x)) for x in rows), float
        )

    def _over_cells(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """By element of the scale, the sum of a function of how large the terms of each cell's residuals are."""
        total = np.zeros(())
        for rows in self.rows:
            term_sizes = np.vecdot(rows.moments.magnitudes, np.abs(rows.coefficients(self.theta)))
            total = total + self.by_scale(function(term_sizes), self.sparsity.scale_elements(rows))
        return total

    def row_counts(self) -> np.ndarray:
        return np.asarray(sum(self.by_scale(x.moments.count, self.sparsity.scale_elements(x)) for x in self.rows))

    def residual_squares(self) -> np.ndarray:
        """The residual sum of squares for each element of the scale; NaN if a component of it lacks rank."""
        squares, rounding = self._plain_squares, self._over_cells(np.square)
        if self.is_rough.any():
            least = self.by_scale(self.least_squares, self.sparsity.scale_of)
            least = least + self._squares(map(self.fitted, self.rows))
            # Only the light rows' rounding is left, and a harmonic mean picks those out.
            with np.errstate(all="ignore"):
                of_light = self._over_cells(np.sign) ** 2 / self._over_cells(lambda x: np.where(x > 0, x**-2, 0))
            squares = np.where(self.is_rough.T, least.T, squares.T).T
            rounding = np.where(self.is_rough.T, of_light.T, rounding.T).T
        # An exact fit leaves only rounding error, which must not pass for a tiny variance.
        squares = np.where(squares <= (4 * _EPS) ** 2 * rounding, 0.0, squares)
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
