"""Weighted points from a grid of one group, which are spread as evenly as the uniform numbers that choose them.

Rejection would lose that evenness. Here each box is cut into small cells, in which the density is nearly level, and a
weight makes up for the rest.
"""

import numpy as np

from .grid import Grid
from .interpolant import density_in, density_on_mesh

_CELLS_IN_A_BOX = 1024
# As a share of its box's mean density, so that no weight is large where a cell's centre misses its mass.
_LEAST_HEIGHT = 1e-3


class Cells:
    def __init__(self, grid: Grid) -> None:
        self._grid, self._across = grid, round(_CELLS_IN_A_BOX ** (1 / grid.ndim))
        centres = (2 * np.arange(self._across) + 1) / self._across - 1
        heights = np.abs(density_on_mesh(grid, centres)).reshape(len(grid.boxes), -1)
        heights += _LEAST_HEIGHT * heights.mean(axis=1, keepdims=True)
        masses = heights * np.prod(2 * grid.halves / self._across, axis=1, keepdims=True)
        self._heights, self._ends = heights.ravel() / masses.sum(), np.append(0, np.cumsum(masses) / masses.sum())

    def points(self, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For uniforms as (point, axis): the points t, their boxes, and their weights, which have a mean of 1."""
        grid, first = self._grid, uniforms[:, 0] * self._ends[-1]
        cell = np.searchsorted(self._ends, first).clip(1) - 1
        # The cells are in rows along the last axis. What is left of the first number places a point along its row.
        along_row = (first - self._ends[cell]) / np.maximum(self._ends[cell + 1] - self._ends[cell], 1e-300)
        box, *corner = np.unravel_index(cell, (len(grid.boxes), *[self._across] * grid.ndim))
        shares = (np.column_stack(corner) + np.column_stack([uniforms[:, 1:], along_row])) / self._across
        t = grid.boxes[box, :, 0] + 2 * grid.halves[box] * shares
        return t, box, np.maximum(density_in(grid, box, t), 0) / self._heights[cell]
