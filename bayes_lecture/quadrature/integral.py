"""The integral of a density over one or two scalars: right to the tolerance, or refused."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from . import cliffs, impropriety, interpolant
from .coordinates import Interval, positions, values
from .grid import TOLERANCE, Grid, Unresolved
from .interpolant import Line
from .peaks import Peak, coordinates_around
from .search import Clues, Search
from .witnesses import overlooked

type LogDensity = Callable[[np.ndarray], np.ndarray]
"""Of points (point, axis) on the unknowns' own scale."""

# A peak whose mass is this far below the largest, in logs, cannot matter.
_NEGLIGIBLE = 30.0
# Past this, adding a log density to a logarithm that cancels it leaves only rounding error.
_MOST_TILT = 1e9
_IMPROPER = "the posterior is improper, or has mass further into an edge or a tail than floating point can hold"


class NoDensity(Exception):
    """The density is zero wherever it was tried."""


@dataclass(frozen=True, eq=False)
class Integrand:
    """A density, and all that is known about it before it is integrated.

    `jumps` are, for each axis, the values at which it may be discontinuous. `proper` promises a proper prior, and
    `flat_axes` are those whose own prior may not be.
    """

    log_density: LogDensity
    intervals: tuple[Interval, ...]
    clues: Clues
    explains: cliffs.Explains
    log_likelihood: LogDensity | None = None
    jumps: Sequence[np.ndarray] = ()
    proper: bool = True
    flat_axes: tuple[int, ...] = ()


class Integral:
    def __init__(self, integrand: Integrand) -> None:
        self.integrand, self.intervals = integrand, integrand.intervals
        self.jumps = integrand.jumps if any(map(len, integrand.jumps)) else ()
        likelihood = integrand.log_likelihood and partial(height_of, integrand.log_likelihood, self.intervals)
        search = Search(self.height, self.intervals, integrand.clues).run(likelihood=likelihood)
        if not search.peaks:
            raise NoDensity
        self.all_peaks = search.peaks
        self.peaks = [peak for peak in search.peaks if _matters(peak, beside=search.peaks[0])]
        known = [*search.visited, *((peak.u[None], np.array([peak.height])) for peak in self.peaks)]
        self._witnesses, self._heights = map(np.concatenate, zip(*known, strict=True))

        self._require_no_rounding(cliffs.near_peak(self.height, self.peaks[0]))
        self._require_falling_tails()
        try:
            self.grid = self._integrate(slice(None))
        except Unresolved:
            # A likelihood without a bound can undo even a proper prior, as that of identical rows does.
            if impropriety.has_plateau(self.height, self.intervals, self.peaks[0]):
                raise Unresolved(_IMPROPER) from None
            raise
        self._require_no_rounding(cliffs.on_grid(self.grid))
        ones = np.ones((self.grid.logs.size, 1))
        self.error = float(self.grid.box_errors(ones).sum() + self.grid.beyond(ones).sum())
        self.lines = [Line(self.grid, 0)]
        if len(self.intervals) == 2:
            self.lines.append(Line(self._swapped(), 0) if self.grid.coordinates.slope else Line(self.grid, 1))

    def height(self, u: np.ndarray) -> np.ndarray:
        slopes = sum(interval.log_slope(u[:, axis]) for axis, interval in enumerate(self.intervals))
        return height_of(self.integrand.log_density, self.intervals, u) + slopes

    def _require_no_rounding(self, pairs: tuple[np.ndarray, np.ndarray]) -> None:
        for x in cliffs.unexplained(self.height, self.intervals, self.peaks[0], pairs, self.integrand.explains)[:1]:
            raise Unresolved(
                f"the density drops to zero at {' and '.join(f'{value:.6g}' for value in x)}, where no support ends. "
                "Something has overflowed there, or a probability has rounded to 0 or 1: write it on the log scale, "
                "as logit_p does"
            )

    def _require_falling_tails(self) -> None:
        peak, integrand = self.peaks[0], self.integrand
        for interval, u in zip(self.intervals, peak.u, strict=True):
            if not interval.reach[0] + 1 < u < interval.reach[1] - 1:
                raise Unresolved(_IMPROPER)
        if not integrand.proper and impropriety.levels_off(self.height, self.peaks):
            raise Unresolved(_IMPROPER)
        for axis in integrand.flat_axes if len(self.intervals) == 2 else ():
            if impropriety.has_endless_ridge(self.height, self.intervals, peak, axis):
                raise Unresolved(_IMPROPER)

    def _integrate(self, order: slice) -> Grid:
        """The grid, with the axes in this order."""

        def height(u: np.ndarray) -> np.ndarray:
            return self.height(u[:, order])

        peaks = [Peak(peak.u[order], peak.height, peak.width[order]) for peak in self.peaks]
        # A shear would slant the jumps across the boxes.
        coordinates = coordinates_around(height, self.intervals[order], peaks[0], may_shear=not self.jumps)
        grid = Grid.covering(height, coordinates, peaks).with_jumps(self.jumps)
        if not self.integrand.proper and np.any(grid.tails(np.ones((grid.logs.size, 1)))[1] < 1e-2):
            raise Unresolved(_IMPROPER)
        grid = grid.refined(_first_two_powers, partial(overlooked, u=self._witnesses[:, order], heights=self._heights))
        if grid.beyond(np.ones((grid.logs.size, 1))).sum() > 2 * TOLERANCE:
            raise Unresolved(_IMPROPER)
        return grid

    def _swapped(self) -> Grid:
        """A sheared grid gives only its first marginal. The other order gives the second, and checks the first."""
        grid = self._integrate(slice(None, None, -1))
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
                return np.where(np.abs(tilt) < _MOST_TILT, self.integrand.log_density(x) + tilt, -np.inf)

            with suppress(Unresolved):
                own = Integral(replace(self.integrand, log_density=tilted, proper=True, flat_axes=()))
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


def _matters(peak: Peak, beside: Peak) -> bool:
    """A light peak far away holds little of the mass, but may hold much of the variance."""
    distance = np.abs((peak.u - beside.u) / beside.width).max()
    return bool(peak.log_mass + 2 * np.log1p(distance) >= beside.log_mass - _NEGLIGIBLE)


def _first_two_powers(grid: Grid) -> np.ndarray:
    centre = values(grid.coordinates.intervals, grid.coordinates.centre)
    return np.column_stack([grid.x - centre, (grid.x - centre) ** 2])
