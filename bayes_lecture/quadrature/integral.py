"""The integral of a density: right to the tolerance, or refused."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from . import by_group, cliffs, impropriety, interpolant
from .cells import Cells
from .coordinates import Coordinates, Interval, positions, reach_of, values
from .grid import TOLERANCE, Grid, Unresolved
from .interpolant import Line
from .line_search import local_maxima
from .peaks import Peaks
from .plane_search import along_ridge
from .refinement import first_grid, refined, with_jumps
from .scans import Clues
from .search import LogDensity, density_in_u, height_of, search
from .witnesses import overlooked

# A peak whose mass is this far below the largest, in logs, cannot matter.
_NEGLIGIBLE = 30.0
_DRAWS_AT_ONCE = 2**18
_IMPROPER = "the posterior is improper, or has mass further into an edge or a tail than floating point can hold"


class NoDensity(Unresolved):
    """The density is zero wherever it was tried."""


@dataclass(frozen=True, eq=False)
class Integrand:
    """A density, and all that is known about it before it is integrated.

    `jumps` are, for each axis, the values at which it may be discontinuous. `flat_axes` are those whose own prior may
    be improper, and the whole prior is `proper` if no unknown's may be.
    """

    log_density: LogDensity
    intervals: tuple[Interval, ...]
    clues: Clues
    explains: cliffs.Explains
    log_likelihood: LogDensity | None = None
    jumps: Sequence[np.ndarray] = ()
    proper: bool = True
    flat_axes: tuple[int, ...] = ()
    hints: np.ndarray | None = None
    """Points in u at which it is known to have peaks."""


class Integral:
    """Raises `Unresolved`, with the reason.

    Attributes
    ----------
    all_peaks, main
        Every peak that was found, and each group's heaviest.
    lines
        The marginal distribution of each axis.
    error
        An estimate of the error of `log_total`.
    """

    def __init__(self, integrand: Integrand) -> None:
        self.integrand, self.intervals = integrand, integrand.intervals
        likelihood = integrand.log_likelihood and partial(height_of, integrand.log_likelihood, self.intervals)
        self._found = search(self.height, self.intervals, integrand.clues, integrand.hints, likelihood)
        self.all_peaks, self.main = self._found.peaks, self._found.peaks.heaviest()
        for group in np.setdiff1d(np.arange(integrand.clues.groups), self.main.groups)[:1]:
            raise NoDensity("the density is zero wherever it was tried", group)
        self._peaks = self.all_peaks[_matter(self.all_peaks, self.main)]

        self._require_no_rounding(cliffs.near_peaks(self.height, self.main))
        self._require_falling_tails()
        self.grid = self._integrate()
        self._require_no_rounding(cliffs.on_grid(self.grid))
        self.log_total, self.error = float(self.grid.log_totals.sum()), float(self.grid.errors(self.grid.ones).sum())
        self.lines = [Line(self.grid, 0)]
        if len(self.intervals) == 2:
            self.lines.append(Line(self._swapped(), 0) if self.grid.coordinates.slope else Line(self.grid, 1))

    @property
    def has_one_hill(self) -> bool:
        """Whether all the peaks that matter are one, and the density has no cliff where it has mass."""
        is_same = np.abs(self._peaks.u - self.main.u[self._peaks.groups]) < self._peaks.widths
        return bool(is_same.all()) and not len(cliffs.on_grid(self.grid)[0])

    def height(self, points: np.ndarray) -> np.ndarray:
        """The log density in u."""
        return density_in_u(self.integrand.log_density, self.intervals, points)

    @property
    def scanned(self) -> np.ndarray:
        """The points in u at which the search has met any density."""
        _, points, heights = self._found
        return points[heights > -np.inf]

    def tops(self) -> tuple[np.ndarray, np.ndarray]:
        """Every local maximum that the search has met, however low, and the log of its share of its group's mass."""
        peaks, (_, points, heights) = self.all_peaks, self._found
        log_shares = peaks.log_masses - self.main.log_masses[peaks.groups]
        if len(self.intervals) > 1:
            return peaks.points, log_shares
        # On a line, the lowest are not among the peaks.
        order = np.lexsort(points.T)
        tops = order[local_maxima(points[order], heights[order])[:, 1]]
        deficits = heights[tops] - self.main.heights[by_group.groups_of(points[tops])]
        is_low = deficits < -_NEGLIGIBLE
        return np.vstack([peaks.points, points[tops[is_low]]]), np.append(log_shares, deficits[is_low])

    def _require_no_rounding(self, pairs: cliffs.Pairs) -> None:
        for *x, group in cliffs.unexplained(self.height, self.intervals, self.main, pairs, self.integrand.explains)[:1]:
            raise Unresolved(
                f"the density drops to zero at {' and '.join(f'{value:.6g}' for value in x)}, where no support ends. "
                "Something has overflowed there, or a probability has rounded to 0 or 1: write it on the log scale, "
                "as logit_p does, and centre any input that is far from zero, such as a year",
                group,
            )

    def _require_falling_tails(self) -> None:
        lowest, highest = reach_of(self.intervals)
        _require_proper(((self.main.u <= lowest + 1) | (self.main.u >= highest - 1)).any(axis=1))
        if not self.integrand.proper:
            _require_proper(impropriety.levels_off(self.height, self._peaks, self.main))
        for axis in self.integrand.flat_axes if len(self.intervals) == 2 else ():
            if impropriety.has_endless_ridge(self.height, self.intervals, self.main, axis):
                raise Unresolved(_IMPROPER)

    def _integrate(self, swapped: bool = False) -> Grid:
        try:
            return self._refined_grid(swapped)
        except Unresolved as failure:
            # A likelihood without a bound can undo even a proper prior, as that of identical rows does.
            top = self.main.points[failure.group]
            is_in_rounding = impropriety.is_lost_in_rounding(self.intervals, top, self.integrand.clues.numbers)
            if is_in_rounding or impropriety.has_plateau(self.height, self.intervals, top):
                raise Unresolved(_IMPROPER, failure.group) from None
            raise

    def _refined_grid(self, swapped: bool) -> Grid:
        axes = [1, 0] if swapped else list(range(len(self.intervals)))
        columns, intervals = [*axes, -1], tuple(self.intervals[axis] for axis in axes)

        def height(points: np.ndarray) -> np.ndarray:
            return self.height(points[:, columns])

        main, peaks = (Peaks(x.points[:, columns], x.heights, x.widths[:, axes]) for x in (self.main, self._peaks))
        coordinates = Coordinates.around(intervals, main.u, main.widths)
        # A shear would slant the jumps across the boxes.
        if len(axes) == 2 and not any(map(len, self.integrand.jumps)):
            coordinates = along_ridge(height, main, coordinates)
        grid = with_jumps(first_grid(height, coordinates, peaks), self.integrand.jumps)
        if not self.integrand.proper:
            _require_proper(grid.tails(grid.ones).never_fall.any(axis=(1, 2, 3)))

        points = np.concatenate([self._found.points, self._peaks.points])[:, columns]
        heights = np.concatenate([self._found.heights, self._peaks.heights])
        # Most of a search's points are far too low to matter, even with the greatest leverage.
        is_near = heights > self.main.heights[by_group.groups_of(points)] - 10 * _NEGLIGIBLE
        grid = refined(grid, _first_two_powers, partial(overlooked, points=points[is_near], heights=heights[is_near]))
        _require_proper(grid.tails(grid.ones).beyond.sum(axis=(1, 2, 3)) > 2 * TOLERANCE)
        return grid

    def _swapped(self) -> Grid:
        """A sheared grid gives only its first marginal. The other order gives the second, and checks the first."""
        grid = self._integrate(swapped=True)
        if abs(grid.log_totals.sum() - self.log_total) > 5 * TOLERANCE:
            raise Unresolved("the two orders of integration disagree")
        return grid

    def draw(self, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An independent draw from each of these groups, as (draw, axis)."""
        t, boxes = interpolant.draw(self.grid, groups, rng)
        points = self.grid.points(t, groups)
        x = values(self.intervals, points[:, :-1])
        if len(outside := self._past_a_drop(points, boxes)):
            x[outside] = self.draw(groups[outside], rng)
        return x

    def weighted_draws(self, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of a single group: a draw for each row of uniforms, and its log weight."""
        t, boxes, weights = self._cells.points(uniforms)
        points = self.grid.points(t, np.array(0))
        weights[self._past_a_drop(points, boxes)] = 0
        x = np.where(weights[:, None] > 0, values(self.intervals, points[:, :-1]), self.grid.x[self.grid.densest])
        with np.errstate(divide="ignore"):
            return x, np.log(weights)

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.grid)

    def _past_a_drop(self, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """The positions of the points with no density. Beside a drop to zero, a polynomial can reach a hair past it."""
        has_drop = np.isinf(self.grid.logs).reshape(len(self.grid.logs), -1).any(axis=1)
        doubtful = np.flatnonzero(has_drop[boxes])
        return doubtful[np.isinf(self.height(points[doubtful]))] if len(doubtful) else doubtful

    def uniforms(self, x: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """For draws (draw, axis) from these groups: the first axis's cdf, and the second's given the first."""
        found = np.empty(x.shape)
        for start in range(0, len(x), _DRAWS_AT_ONCE):
            some = slice(start, start + _DRAWS_AT_ONCE)
            edges = self.grid.edges[groups[some]]
            t = np.nan_to_num(self.grid.coordinates.of(groups[some]).t(positions(self.intervals, x[some])))
            t = np.clip(t, edges[..., 0], np.nextafter(edges[..., 1], 0))
            found[some, 0] = self.lines[0].cdf(t[:, 0], groups[some])
            if len(self.intervals) == 2:
                found[some, 1] = interpolant.conditional_cdf(self.grid, t)
        return found


def _require_proper(is_improper: np.ndarray) -> None:
    if is_improper.any():
        raise Unresolved(_IMPROPER, is_improper.argmax())


def _matter(peaks: Peaks, main: Peaks) -> np.ndarray:
    """A light peak far away holds little of the mass, but may hold much of the variance."""
    own = main[peaks.groups]
    distances = np.abs((peaks.u - own.u) / own.widths).max(axis=1)
    return peaks.log_masses + 2 * np.log1p(distances) >= own.log_masses - _NEGLIGIBLE


def _first_two_powers(grid: Grid) -> np.ndarray:
    offsets = grid.x - values(grid.coordinates.intervals, grid.coordinates.centre)[grid.node_groups]
    return np.hstack([offsets, offsets**2])
