"""log E exp(f(x)), which gives the moments of powers and exponentials of an integrated unknown."""

import itertools
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .coordinates import reach_of, values
from .grid import TOLERANCE, Unresolved
from .integral import Integral
from .moments import expectation
from .search import LogDensity

# Past this, adding a log density to a logarithm that cancels it leaves only rounding error.
_MOST_TILT = 1e9
_SLIGHT = -100.0
_LAST_POINTS = 5
_LEAST_SLOWING = 0.05
_DISTANCES = np.geomspace(1, 1e130, 866)


@np.errstate(all="ignore")
def log_expectation(integral: Integral, log_function: LogDensity) -> np.ndarray:
    """For each group: inf if it diverges, and NaN if it cannot be resolved.

    The present nodes serve where they can. Otherwise exp(f) has a bulk of its own, and gets its own integral.
    """
    grid = integral.grid
    logs = log_function(grid.x)
    shift = logs[grid.densest]
    ends = _tail_ends(integral, log_function) - grid.log_totals - shift
    last, holds_up = ends[0], ends[:-1] > ends[1:] - 1e-3
    # So far out, a density that is next to nothing may be rounding noise, and one step that rises is not enough.
    rises = holds_up[0] & ((last > _SLIGHT) | holds_up.all(axis=0) & (last > -_MOST_TILT))
    diverges = (rises & ~_is_slowing(integral, ends)).any(axis=0)
    logs = (logs - shift[grid.node_groups])[:, None]
    result = np.log(expectation(grid, np.exp(logs), logs)[:, 0])
    if np.any(is_wanting := ~np.isfinite(result) & ~diverges):
        with suppress(Unresolved):
            own = _tilted(integral, log_function, is_wanting).grid.log_totals - grid.log_totals - shift
            result = np.where(is_wanting, own, result)
    is_resolved = np.all(last < result + np.log(TOLERANCE), axis=0) & np.isfinite(result)
    return np.where(diverges, np.inf, np.where(is_resolved, result + shift, np.nan))


def _is_slowing(integral: Integral, ends: np.ndarray) -> np.ndarray:
    """Whether each tail rises more slowly than a power of a bounded unknown does, and so may fall beyond the reach."""
    is_on_log_scale = np.repeat([interval.bounded for interval in integral.intervals], 2)[:, None]
    outer_rise, inner_rise = ends[:2] - ends[1:3]
    return is_on_log_scale & (outer_rise < inner_rise * _DISTANCES[1] - _LEAST_SLOWING)


def _tilted(integral: Integral, log_function: LogDensity, is_tilted: np.ndarray) -> Integral:
    def log_density(points: np.ndarray) -> np.ndarray:
        tilt = np.where(is_tilted[points[:, -1].astype(int)], log_function(points), 0.0)
        return np.where(np.abs(tilt) < _MOST_TILT, integral.integrand.log_density(points) + tilt, -np.inf)

    clues = replace(integral.integrand.clues, is_concave=False)
    return Integral(replace(integral.integrand, log_density=log_density, clues=clues, proper=True, flat_axes=()))


def _tail_ends(integral: Integral, log_function: LogDensity) -> np.ndarray:
    """The log mass per log distance at the last trusted points, outermost first, as (point, direction, group)."""
    main, intervals, ends = integral.main, integral.intervals, []
    for (axis, interval), side in itertools.product(enumerate(intervals), (-1, 1)):
        points = main.points[:, None] + side * _DISTANCES[:, None] * main.step(axis)[:, None]
        lowest, highest = reach_of(intervals)[:, axis]
        tilts = log_function(values(intervals, points).reshape(-1, points.shape[-1])).reshape(points.shape[:2])
        is_trusted = (points[..., axis] > lowest) & (points[..., axis] < highest) & (np.abs(tilts) < _MOST_TILT)

        # The last few of each group, with its first point again if it has fewer.
        steps = np.sort(np.where(is_trusted, np.arange(len(_DISTANCES)), 0))[:, : -_LAST_POINTS - 1 : -1].T
        chosen = np.arange(len(main)), steps
        heights = integral.height(points[chosen].reshape(-1, points.shape[-1])).reshape(steps.shape)
        stretch = 0.0 if interval.bounded else np.log(_DISTANCES[steps])
        logs = heights + tilts[chosen] + stretch + np.log(main.widths).sum(axis=1)
        ends.append(np.where(is_trusted.sum(axis=1) >= 2, logs, -np.inf))
    return np.stack(ends, axis=1)
