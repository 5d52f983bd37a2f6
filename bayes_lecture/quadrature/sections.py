"""The integral of a density of two axes along a line across its grid, where the grid's own boxes may be too coarse."""

import numpy as np
from scipy import special

from . import by_group
from .densities import RELATIVE_ERROR
from .grid import NODES, TO_COEFFICIENTS, WEIGHTS, Grid

_MOST_HALVINGS = 50
_MOST_SPANS = 200
# A log density loses this share of itself to rounding.
_ROUNDING = 1e-12


def heights_across(grid: Grid, axis: int, t: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The log density as (span, node), on spans of the other axis that each have their own `t` on this one."""
    nodes = np.empty((len(spans), len(NODES), 2))
    nodes[..., axis] = t[:, None]
    nodes[..., 1 - axis] = spans.mean(axis=1)[:, None] + np.diff(spans) / 2 * NODES
    return grid.log_density(nodes, np.array(0)) - grid.log_totals


def log_integrals(heights: np.ndarray, spans: np.ndarray, line: np.ndarray, count: int) -> np.ndarray:
    """Over the spans of each of `count` lines."""
    return by_group.log_sums(special.logsumexp(heights, b=WEIGHTS * np.diff(spans) / 2, axis=1), line, count)


@np.errstate(all="ignore")
def sharp_log_integrals(grid: Grid, axis: int, t: np.ndarray, spans: np.ndarray, line: np.ndarray) -> np.ndarray:
    """For each `t`, with the spans of its `line` halved until it is right. It is NaN if it never is."""
    heights = heights_across(grid, axis, t[line], spans)
    for halvings in range(_MOST_HALVINGS + 1):
        totals = log_integrals(heights, spans, line, len(t))
        shares = np.nan_to_num(np.exp(heights - totals[line, None]))
        errors = np.abs(shares @ TO_COEFFICIENTS[-2:].T).sum(axis=1) * np.diff(spans)[:, 0]
        allowed = RELATIVE_ERROR + _ROUNDING * np.abs(totals)
        is_coarse, counts = by_group.sums(errors, line, len(t)) > allowed, np.bincount(line, minlength=len(t))
        split = (is_coarse & (counts < _MOST_SPANS))[line] & (errors > (allowed / counts)[line])
        if not split.any() or halvings == _MOST_HALVINGS:
            break
        (low, high), middle, own = spans[split].T, spans[split].mean(axis=1), np.tile(line[split], 2)
        halves = np.column_stack([np.append(low, middle), np.append(middle, high)])
        heights = np.concatenate([heights[~split], heights_across(grid, axis, t[own], halves)])
        spans, line = np.concatenate([spans[~split], halves]), np.append(line[~split], own)
    # The line may have its mass beyond the ends of the grid.
    at_ends = np.where(spans == grid.edges[0, 1 - axis], shares[:, [0, -1]], 0).sum(axis=1)
    return np.where(is_coarse | (by_group.sums(at_ends, line, len(t)) > allowed), np.nan, totals)
