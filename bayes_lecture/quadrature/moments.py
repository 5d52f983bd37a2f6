"""Means over a grid: right to the tolerance, infinite where they diverge, and otherwise NaN."""

import numpy as np
from scipy import special

from . import by_group
from .grid import ERROR, WEIGHTS, Grid

# A weight below this has lost its digits, though it may multiply something vast.
_UNDERFLOW = 1e-290
# A tail whose slope changes by less than this overflows before it falls.
_LEAST_SLOWING = 1e-3


@np.errstate(all="ignore")
def expectation(grid: Grid, integrands: np.ndarray, log_sizes: np.ndarray | None = None) -> np.ndarray:
    """The means of (node, integrand) as (group, integrand), with NaN for any that misses the tolerance.

    `log_sizes` tell an integrand that has overflowed from one that is infinite. They are read where it is not finite.
    """
    is_finite, logs = np.isfinite(integrands), np.log(np.abs(integrands))
    logs = logs if log_sizes is None else np.where(is_finite, logs, log_sizes)
    is_infinite = ~(logs < np.inf) & grid.is_alive[:, None]
    logs = np.where(logs < np.inf, logs, -np.inf)

    safe = np.where(is_finite, integrands, 0.0)
    allowed = ERROR * np.maximum(grid.means(np.abs(safe)), 1e-300)
    is_left_out = ~is_finite | (grid.weights < _UNDERFLOW)[:, None]
    left_out = np.where(is_left_out, np.exp(grid.log_weights[:, None] + logs), 0.0)
    is_resolved = grid.errors(safe) + by_group.sums(left_out, grid.node_groups, grid.count) <= allowed

    infinities = by_group.sums(np.where(is_infinite, integrands, 0.0), grid.node_groups, grid.count)
    # Judged by size. The part of one sign also rises where an integrand merely crosses zero in a tail.
    never_fall = grid.tails(logs, as_logs=True).never_fall
    is_endless = never_fall & ~_is_slowing(grid, logs) if never_fall.any() else never_fall
    for sign in (1, -1):
        tails = grid.tails(np.where(sign * integrands > 0, logs, -np.inf), as_logs=True)
        # A tail that is still slight, and could not be followed to the end, may yet fall.
        is_certain = ~grid.can_widen[..., None] | (tails.beyond > allowed[:, None, None])
        infinities += np.where((is_endless & tails.never_fall & is_certain).any(axis=(1, 2)), sign * np.inf, 0.0)
    is_resolved &= ~never_fall.any(axis=(1, 2))
    is_unresolved = ~is_resolved & (infinities == 0)
    return np.where(is_unresolved, np.nan, grid.means(safe) + infinities)


def _is_slowing(grid: Grid, log_sizes: np.ndarray) -> np.ndarray:
    """Which tails rise ever more slowly on a log scale, as (group, axis, end, integrand).

    Under a wide LogNormal prior they do, and they fall in the end, further out than the grid can reach.
    """
    log_terms = (grid.log_weights[:, None] + log_sizes).reshape((*grid.logs.shape, -1))
    found = np.zeros((grid.count, grid.ndim, 2, log_terms.shape[-1]), bool)
    for axis, end in np.ndindex(grid.ndim, 2):
        if not grid.coordinates.intervals[axis].bounded:
            continue
        outer, outwards = grid.on_edge(axis, end), [-7, -4, -1] if end else [6, 3, 0]
        groups = grid.groups[outer]
        # Three nodes of each outer box, as (node, box, integrand), each summed across the box.
        faces, t = (np.moveaxis(x[outer], axis + 1, 0)[outwards] for x in (log_terms, grid.t[..., [axis]]))
        if grid.ndim == 2:
            faces, t = special.logsumexp(faces, axis=2), t[:, :, 0]
        heights = faces - np.log(WEIGHTS[outwards, None, None] * np.cosh(t))
        steps = grid.coordinates.width[groups, axis, None] * np.abs(np.diff(np.sinh(t), axis=0))
        inner_slope, outer_slope = np.diff(heights, axis=0) / steps
        shares = np.exp(faces[-1] - by_group.log_sums(faces[-1], groups, grid.count)[groups])
        slowing = by_group.sums(np.nan_to_num(shares * (inner_slope - outer_slope)), groups, grid.count)
        found[:, axis, end] = slowing > _LEAST_SLOWING
    return found


@np.errstate(all="ignore")
def mean_and_variance(
    grid: Grid, means: np.ndarray, variances: np.ndarray, log_moments: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Of a mixture that has these at each node. All are (node, element), and the results are (group, element).

    `log_moments` are the logs of the first two about zero, for where the others have overflowed.
    """
    first, second = log_moments or (None, None)
    # Sums about the densest node lose no digits.
    centre = np.nan_to_num(means[grid.densest], posinf=0, neginf=0)
    offsets = means - centre[grid.node_groups]
    # Nearly constant means are rounding noise about their centre, which the spread puts in proportion.
    spread = np.sqrt(np.nan_to_num(variances[grid.densest], posinf=0))
    mean = expectation(grid, offsets + spread[grid.node_groups], first)
    mean = mean - spread
    squares = (offsets - np.where(np.isfinite(mean), mean, 0)[grid.node_groups]) ** 2 + variances
    variance = expectation(grid, squares, 2 * np.log(np.abs(offsets)) if second is None else second)
    return centre + mean, np.where(np.isnan(mean), np.nan, variance)
