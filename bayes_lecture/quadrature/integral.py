"""The integral of a density over one or two scalars: right to the tolerance, or refused."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from . import interpolant
from .coordinates import Interval, positions, values
from .grid import TOLERANCE, Grid, Unresolved
from .interpolant import Line
from .search import Height, Peak, coordinates_around, find_peaks

# A peak whose mass is this far below the largest, in logs, cannot matter.
_NEGLIGIBLE = 30.0
# Past this, adding a log density to a logarithm that cancels it leaves only rounding error.
_MOST_TILT = 1e9


class NoDensity(Exception):
    """The density is zero wherever it was tried."""


class Integral:
    """`log_density` takes points (point, axis) on the unknowns' own scale. `proper` promises a proper prior.

    `jumps` are, for each axis, the values at which the density may be discontinuous.
    """

    def __init__(
        self,
        log_density: Callable[[np.ndarray], np.ndarray],
        intervals: tuple[Interval, ...],
        landmarks: np.ndarray,
        proper: bool,
        jumps: Sequence[np.ndarray] = (),
    ) -> None:
        self.log_density, self.intervals, self.proper = log_density, intervals, proper
        self.jumps = jumps if any(map(len, jumps)) else ()
        peaks = find_peaks(self.height, intervals, landmarks)
        if not peaks:
            raise NoDensity
        self.landmarks, self.peaks = landmarks, [x for x in peaks if x.log_mass >= peaks[0].log_mass - _NEGLIGIBLE]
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
        improper = Unresolved(
            "the posterior is improper, or has mass further into an edge or a tail than floating point can hold"
        )
        if any(
            not interval.reach[0] + 1 < u < interval.reach[1] - 1
            for interval, u in zip(intervals, peaks[0].u, strict=True)
        ):
            raise improper
        if not self.proper and _levels_off(height, peaks):
            raise improper
        # A shear would slant the jumps across the boxes.
        coordinates = coordinates_around(height, intervals, peaks[0], may_shear=not self.jumps)
        grid = Grid.covering(height, coordinates, peaks).with_jumps(self.jumps)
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

    def log_expectation(self, log_function: Callable[[np.ndarray], np.ndarray]) -> float:
        """log E exp(f(x)): inf if it diverges, and NaN if it cannot be resolved.

        The present nodes serve where they can. Otherwise exp(f) has a bulk of its own, and gets its own integral.
        """
        grid, logs = self.grid, log_function(self.grid.x)
        shift = logs[grid.density.argmax()]
        last, before = self._tail_ends(log_function) - grid.log_total - shift
        if np.any((last > before - 1e-3) & (last > -_NEGLIGIBLE)):
            return np.inf
        with np.errstate(over="ignore"):
            sizes = np.exp(logs - shift)[:, None]
        result = float(np.log(grid.expectation(sizes)[0][0])) if np.isfinite(sizes).all() else np.nan
        if not np.isfinite(result):

            def tilted(x: np.ndarray) -> np.ndarray:
                tilt = log_function(x)
                return np.where(np.abs(tilt) < _MOST_TILT, self.log_density(x) + tilt, -np.inf)

            with suppress(Unresolved):
                own = Integral(tilted, self.intervals, self.landmarks, True, self.jumps)
                result = own.grid.log_total - grid.log_total - shift
        return result + shift if np.all(last < result + np.log(TOLERANCE)) else np.nan

    def _tail_ends(self, log_function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The log mass per unit of log distance at the last two points that can be trusted, in each direction."""
        peak, distances, ends = self.peaks[0], np.geomspace(1, 1e60, 400), []
        for (axis, interval), side in itertools.product(enumerate(self.intervals), (-1, 1)):
            u = np.tile(peak.u, (len(distances), 1))
            u[:, axis] += side * peak.width[axis] * distances
            u = u[(u[:, axis] > interval.reach[0]) & (u[:, axis] < interval.reach[1])]
            tilt = log_function(values(self.intervals, u))
            stretch = 0.0 if interval.bounded else np.log(distances[: len(u)])
            logs = (self.height(u) + tilt + stretch + np.log(peak.width).sum())[np.abs(tilt) < _MOST_TILT]
            ends.append(np.concatenate([logs[::-1], [-np.inf, -np.inf]])[:2])
        return np.array(ends).T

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


@np.errstate(invalid="ignore")
def _levels_off(height: Height, peaks: list[Peak]) -> bool:
    """Whether the density is level anywhere beyond its bulk, before overflow can cut that tail short."""
    distances = np.outer([-1, 1], 8 * 2 ** np.arange(0, 20, 0.5))
    bulk = np.max([np.abs(peak.u - peaks[0].u) + peak.width for peak in peaks], axis=0)
    points = peaks[0].u + distances[..., None] * np.diag(bulk)[:, None, None, :]
    heights = height(points.reshape(-1, len(bulk))).reshape(points.shape[:-1])
    level = (np.abs(np.diff(heights)) < 1e-4) & (np.abs(heights[..., 1:]) < 1e9)
    return bool(np.any(level[..., 1:] & level[..., :-1]))


def _first_two_powers(grid: Grid) -> np.ndarray:
    centre = values(grid.coordinates.intervals, grid.coordinates.centre)
    return np.column_stack([grid.x - centre, (grid.x - centre) ** 2])
