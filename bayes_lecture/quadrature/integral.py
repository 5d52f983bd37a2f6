"""The integral of a density over one or two scalars: right to the tolerance, or refused."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from . import interpolant
from .coordinates import Interval, positions, values
from .grid import TOLERANCE, Grid, Unresolved
from .interpolant import Line
from .search import Height, Peak, coordinates_around, find_peaks


class NoDensity(Exception):
    """The density is zero wherever it was tried."""


class Integral:
    """`log_density` takes points (point, axis) on the unknowns' own scale. `proper` promises a proper prior."""

    def __init__(
        self,
        log_density: Callable[[np.ndarray], np.ndarray],
        intervals: tuple[Interval, ...],
        landmarks: np.ndarray,
        proper: bool,
    ) -> None:
        self.log_density, self.intervals, self.proper = log_density, intervals, proper
        self.peaks = find_peaks(self.height, intervals, landmarks)
        if not self.peaks:
            raise NoDensity
        self.grid = self._integrate(self.height, intervals, self.peaks)
        ones = np.ones((self.grid.logs.size, 1))
        self.error = float(self.grid.box_errors(ones).sum() + self.grid.beyond(ones).sum())
        self.lines = [Line(self.grid, 0)]
        if len(intervals) == 2:
            self.lines.append(Line(self._swapped, 0) if self.grid.coordinates.slope else Line(self.grid, 1))

    def height(self, u: np.ndarray) -> np.ndarray:
        return height_of(self.log_density, self.intervals, u) + sum(
            x.log_slope(u[:, i]) for i, x in enumerate(self.intervals)
        )

    def _swapped_height(self, u: np.ndarray) -> np.ndarray:
        return self.height(u[:, ::-1])

    def _integrate(self, height: Height, intervals: tuple[Interval, ...], peaks: list[Peak]) -> Grid:
        improper = Unresolved("the posterior is improper, or has a tail too heavy to integrate")
        if any(
            not interval.reach[0] + 1 < u < interval.reach[1] - 1
            for interval, u in zip(intervals, peaks[0].u, strict=True)
        ):
            raise improper
        grid = Grid.covering(height, coordinates_around(height, intervals, peaks[0]), peaks)
        # A tail that levels off is improper however low it lies, and only an improper prior allows one.
        if not self.proper and np.any(grid.tails(np.ones((grid.logs.size, 1)))[1] < 1e-2):
            raise improper
        grid = grid.refined(_first_two_powers, lambda grid: grid.overlooked(peaks))
        if grid.beyond(np.ones((grid.logs.size, 1))).sum() > 2 * TOLERANCE:
            raise improper
        return grid

    @cached_property
    def _swapped(self) -> Grid:
        """A sheared grid gives only its first marginal. The other order gives the second, and checks the first."""
        peaks = [Peak(peak.u[::-1], peak.height, peak.width[::-1]) for peak in self.peaks]
        grid = self._integrate(self._swapped_height, self.intervals[::-1], peaks)
        if abs(grid.log_total - self.grid.log_total) > 5 * TOLERANCE:
            raise Unresolved("the two orders of integration disagree")
        return grid

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        u = self.grid.coordinates.u(interpolant.draw(self.grid, count, rng))
        x = values(self.intervals, u)
        # Beside a drop to zero, a polynomial can reach a hair past it.
        if np.isinf(self.grid.logs).any() and (outside := np.isinf(self.height(u))).any():
            x[outside] = self.draw(int(outside.sum()), rng)
        return x

    def uniforms(self, x: np.ndarray) -> np.ndarray:
        """The first axis's cdf, and the second's given the first."""
        ends = self.grid.boxes[..., 0].min(axis=0), np.nextafter(self.grid.boxes[..., 1].max(axis=0), 0)
        t = np.clip(np.nan_to_num(self.grid.coordinates.t(positions(self.intervals, x))), *ends)
        second = [interpolant.conditional_cdf(self.grid, t)] if len(self.intervals) == 2 else []
        return np.column_stack([self.lines[0].cdf(t[:, 0]), *second])


def height_of(
    function: Callable[[np.ndarray], np.ndarray], intervals: tuple[Interval, ...], u: np.ndarray
) -> np.ndarray:
    """A log density at unconstrained points; −∞ where it is undefined, or past what floating point can hold."""
    reach = np.array([interval.reach for interval in intervals]).T
    inside = ((u >= reach[0] - 1e-6 * np.abs(reach[0])) & (u <= reach[1] + 1e-6 * np.abs(reach[1]))).all(axis=1)
    heights = np.full(len(u), -np.inf)
    if inside.any():
        with np.errstate(all="ignore"):
            heights[inside] = function(values(intervals, u[inside]))
    return np.where(heights < np.inf, heights, -np.inf)


def _first_two_powers(grid: Grid) -> np.ndarray:
    centre = values(grid.coordinates.intervals, grid.coordinates.centre)
    return np.column_stack([grid.x - centre, (grid.x - centre) ** 2])
