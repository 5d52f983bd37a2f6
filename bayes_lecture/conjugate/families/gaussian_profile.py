"""Gaussian rows with their members integrated or maximised away, as a function of the outer unknowns alone.

This is the short way to a node's evidence. It builds no block, and gives NaN wherever one is needed after all.
"""

import math
from collections.abc import Sequence

import numpy as np

from bayes_lecture.conjugate.factors import RESPONSE, SquaresSolver, VaryingEquations
from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.distinct import distinct

from .coordinates import Coordinates
from .gaussian import GaussianBlock
from .levelling import levelled
from .sparsity import Filled

# Outside this range, the product of two weights could overflow or underflow.
_LIGHTEST, _HEAVIEST = 1e-90, 1e90


def profile_of(block: GaussianBlock, with_priors: bool) -> "GaussianProfile | None":
    """Of all the block's rows, or of the likelihood's alone. None unless the short way is open."""
    sparsity, layout = block.sparsity, block.inputs.layout
    rows = block.system.rows if with_priors else block.likelihood
    # Only cells that involve some member have equations, which must leave no square out.
    has_members = ((sparsity.coordinates.of_column[x.columns] >= 0).any(axis=(-2, -1)).all() for x in rows)
    if block.scale is not None or not rows or not all(len(x.keys) for x in rows) or not all(has_members):
        return None
    # A point holds the outer unknowns end to end, and then a 1 that stands for every other column, and for none.
    outer = list(block.inputs.fixed)
    columns = layout.joined_columns(outer)
    position = np.full(layout.size + 1, len(columns))
    position[columns] = np.arange(len(columns))
    parts = [_Part(own, filled, position) for own, filled in zip(levelled(block, rows), sparsity.filled, strict=False)]
    equations = VaryingEquations.stacked([x.equations for x in parts], [x.length for x in parts])
    if not with_priors:
        equations = _with_unused_pinned(equations, sparsity.coordinates.size)
    solver = sparsity.structure.squares_solver(equations)
    return None if solver is None else GaussianProfile(parts, solver, outer, sparsity.coordinates)


def _with_unused_pinned(equations: VaryingEquations, size: int) -> VaryingEquations:
    """u ≈ 0 for each coordinate without rows, which changes no square. The table begins with a 1."""
    unused = np.setdiff1d(np.arange(size), equations.coordinates)
    of_one = np.zeros(len(unused), int)
    pins = VaryingEquations(np.arange(len(unused)), unused, np.ones(len(unused)), of_one, of_one)
    return VaryingEquations.stacked([pins, equations], [0, 0])


class GaussianProfile:
    """`nodes` are values of the outer unknowns, along a first axis."""

    def __init__(
        self, parts: Sequence["_Part"], solver: SquaresSolver, outer: Sequence[str], coordinates: Coordinates
    ) -> None:
        self._parts, self._solver, self._outer = parts, solver, outer
        self._log_volume = coordinates.size * math.log(math.tau) / 2 + np.sum(coordinates.log_stretch)

    def log_integral(self, nodes: Point) -> np.ndarray:
        """log ∫ of all the rows' densities over the members."""
        log_maximum, log_determinant = self._solved(nodes)
        return log_maximum + self._log_volume - log_determinant / 2

    def log_maximum(self, nodes: Point) -> np.ndarray:
        """The log of the greatest that the product of those densities can be."""
        return self._solved(nodes)[0]

    @np.errstate(all="ignore")
    def _solved(self, nodes: Point) -> tuple[np.ndarray, np.ndarray]:
        count = len(nodes[self._outer[0]])
        point = np.vstack([*(nodes[name].reshape(count, -1).T for name in self._outer), np.ones(count)])
        tables, log_peaks = zip(*(part.at(point) for part in self._parts), strict=True)
        log_determinant, squares = self._solver(np.vstack(tables))
        log_maximum = sum(log_peaks) - squares / 2
        return np.where(np.isfinite(log_maximum), log_maximum, np.nan), log_determinant


class _Part:
    """One statistic. Its table holds a 1, each slot's multiplier, each known term, and each squared weight."""

    def __init__(self, rows: LinearRows, filled: Filled, position: np.ndarray) -> None:
        self._rows, slots = rows, len(rows.factors)
        self._factors = [(slot, position[x[0]], x[1]) for slot, x in enumerate(rows.factors) if x]
        scales, scale_of_cell = distinct(rows.scales)
        self._scales, self._counts = position[scales], np.bincount(scale_of_cell, rows.moments.count)

        row, slot = np.nonzero((filled.coordinates >= 0) & (filled.slopes != 0))
        of_slopes = row, filled.coordinates[row, slot], filled.slopes[row, slot], 1 + filled.factors[0, slot]
        response = rows.moments.equations(filled.cell, filled.place)[:, -1]
        [row] = np.nonzero(response)
        of_response = row, np.full(len(row), RESPONSE), response[row], np.zeros(len(row), int)
        # An outer unknown's own term moves to the side of the response.
        known_slopes = filled.known_slopes.reshape(-1, slots)
        row, slot = np.nonzero(known_slopes)
        pairs, which = (
            distinct(position[rows.columns[filled.cell[row], slot]] * slots + slot) if len(row) else (row, row)
        )
        self._known = np.divmod(pairs, slots)
        of_known = row, np.full(len(row), RESPONSE), -known_slopes[row, slot], 1 + slots + which

        row, coordinate, value, source = map(np.concatenate, zip(of_slopes, of_response, of_known, strict=True))
        weight_source = 1 + slots + len(pairs) + scale_of_cell[filled.cell]
        self.equations = VaryingEquations(row, coordinate, value, source, weight_source)
        self.length = 1 + slots + len(pairs) + len(scales)

    def at(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a point as (column, node): the table, and the rows' log density if none had a residual."""
        rows, (columns, slots) = self._rows, self._known
        multipliers = np.ones((1 + len(rows.factors), point.shape[1]))
        for slot, column, view in self._factors:
            multipliers[1 + slot] = view(point[column])
        phi = point[self._scales] if rows.view is None else rows.view(point[self._scales])
        phi = np.where((phi > _LIGHTEST) & (phi < _HEAVIEST), phi, np.nan)
        table = np.vstack([multipliers, point[columns] * multipliers[1 + slots], phi])
        return table, rows.constant + self._counts @ np.log(phi) / 2
