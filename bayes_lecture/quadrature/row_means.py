"""The means of many positive functions, each of which may move the mass away from where the grid was laid out."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import special

from . import by_group
from .coordinates import values
from .gauss import gauss_rule
from .gauss_mixtures import lookouts
from .grid import ERROR, Grid, Unresolved
from .integral import Integral
from .layers import Elements, Layers, in_layers
from .refinement import refined

type LogsAt = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From layers, and the positions of some functions, to their logs as (layer, function). NaN stands for unknown."""

_NUMBERS_AT_ONCE = 2**23
# With an error beyond this, the mass has moved so far that only a new search can be trusted to find it.
_NEARLY_RIGHT = 0.02
_ORDERS = (9, 14, 21, 32)
_FAR = 20.0
_MOST_SCANNED = 500
_LARGEST_LOG = 600.0
# The grid need not resolve a peak whose share of the mass is below this, in logs.
_HIDDEN = -13.0


@np.errstate(all="ignore")
def log_means(integral: Integral, logs_at: LogsAt, groups: np.ndarray, are_plain: bool = False) -> np.ndarray:
    """The log of each function's mean over its group, or NaN where that is not known to within `ERROR`.

    If the functions `are_plain`, they are smooth, and bring no peak of their own.
    """
    means, grid = _Means(integral, logs_at, groups), integral.grid
    found = means.by_gauss() if are_plain and grid.ndim == 2 else np.full(len(groups), np.nan)
    errors = np.zeros(len(groups))
    if len(rest := np.flatnonzero(np.isnan(found))):
        found[rest], errors[rest] = means.on(grid, rest)
    if len(again := np.flatnonzero((errors > ERROR) & (errors < (np.inf if are_plain else _NEARLY_RIGHT)))):
        with suppress(Unresolved):
            # What serves the worst functions mostly serves the others too.
            worst = again[np.argsort(-errors[again])[: grid.count * _NUMBERS_AT_ONCE // grid.logs.size + 1]]
            finer = refined(grid, lambda grid: means.tilted(grid, np.sort(worst))[1], _no_more_errors)
            found[again], errors[again] = means.on(finer, again)
    return np.where((errors <= ERROR) & ~means.may_raise_a_peak(found), found, np.nan)


def survey(integral: Integral) -> list[np.ndarray]:
    """Layers of the nodes without any density, of the peaks that the grid may pass over, and of some far points."""
    grid, (tops, log_shares) = integral.grid, integral.tops()
    zeros = by_group.points(grid.x, grid.node_groups)[~grid.is_alive]
    scanned = np.random.default_rng(0).permutation(integral.scanned)[: _MOST_SCANNED * grid.count]
    in_values = (_in_values(integral, u) for u in (tops[log_shares < _HIDDEN], scanned))
    return [_in_layers(grid, points)[0] for points in (zeros, *in_values)]


def _in_values(integral: Integral, points: np.ndarray) -> np.ndarray:
    return by_group.points(values(integral.intervals, points[:, :-1]), by_group.groups_of(points))


def _in_layers(grid: Grid, points: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    return in_layers(points, grid.x[grid.densest])


def _no_more_errors(grid: Grid) -> np.ndarray:
    return np.zeros((len(grid.boxes), grid.ndim))


class _Means:
    def __init__(self, integral: Integral, logs_at: LogsAt, groups: np.ndarray) -> None:
        self.integral, self.logs_at, self.groups = integral, logs_at, groups

    def by_gauss(self) -> np.ndarray:
        """Where two of Gauss's rules agree, and the function grows far more slowly than the density falls."""
        grid, found = self.integral.grid, np.full(len(self.groups), np.nan)
        waiting, before = np.arange(len(found)), found.copy()
        ways_out = list(lookouts(grid))
        for order in _ORDERS if min(map(len, ways_out)) > 1 else ():
            x, weights = gauss_rule(grid, order)
            now = special.logsumexp(self.logs_at(x, waiting) + np.log(weights)[:, None], axis=0)
            agree = np.abs(now - before) < ERROR / 5
            found[waiting[agree]], waiting, before = now[agree], waiting[~agree], now[~agree]
            if not len(waiting):
                break
        for nodes in ways_out:
            growth = self.logs_at(grid.x[nodes], np.arange(len(found))) - found
            fall = (grid.logs.max() - grid.logs.ravel()[nodes])[:, None]
            if self.integral.integrand.proper:
                # Where a scale has all but vanished, no digits are left of a function.
                growth[np.isnan(growth) & (fall > _FAR)] = 0
            is_slow = np.all(np.diff(growth[-2:], axis=0) <= np.diff(fall[-2:], axis=0) / 2, axis=0)
            found[~(is_slow & np.all(growth < 3 + fall / 3, axis=0))] = np.nan
        return found

    def tilted(self, grid: Grid, some: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Elements]:
        """The log means, each function over its mean as (node, slot), and the mass that this cannot account for."""
        elements = Elements(Layers(grid), self.groups[some])
        logs = elements.at_nodes(self.logs_at(elements.layers.x, some))
        is_unknown = ~(logs < np.inf)
        logs[is_unknown | ~grid.is_alive[:, None]] = -np.inf
        means = by_group.log_sums(grid.log_weights[:, None] + logs, grid.node_groups, grid.count)
        logs -= means[grid.node_groups]
        if (is_huge := logs > _LARGEST_LOG).any():
            # Only a function that makes up for a weight of nearly zero is of any concern there.
            means[
                by_group.sums(is_huge & (logs + grid.log_weights[:, None] > -40), grid.node_groups, grid.count) > 0
            ] = np.nan
        return means, np.exp(np.minimum(logs, _LARGEST_LOG)), grid.means(is_unknown), elements

    def on(self, grid: Grid, functions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log means, and their errors."""
        found = []
        for some in np.array_split(functions, len(functions) * grid.logs.size // (grid.count * _NUMBERS_AT_ONCE) + 1):
            means, integrands, unknown, elements = self.tilted(grid, some)
            # Each integrand has a mean of 1, unless its log is so large that rounding has swallowed the weights.
            errors = grid.errors(integrands) + unknown + np.abs(grid.means(integrands) - 1)
            if not self.integral.integrand.proper:
                errors[grid.tails(integrands).never_fall.any(axis=(1, 2))] = np.inf
            found.append([elements.from_slots(x) for x in (means, np.where(np.isfinite(means), errors, np.inf))])
        means, errors = np.hstack(found)
        return means, errors

    def may_raise_a_peak(self, log_means: np.ndarray) -> np.ndarray:
        """Whether a function could make a peak matter that the grid has passed over."""
        points, log_shares = self.integral.tops()
        points, log_shares = points[log_shares < _HIDDEN], log_shares[log_shares < _HIDDEN]
        if not len(points):
            return np.zeros(len(log_means), bool)
        x, (layers, groups) = _in_layers(self.integral.grid, _in_values(self.integral, points))
        gains = self.logs_at(x, np.arange(len(log_means)))[layers] - log_means
        # The peak also moves, and gains again as much unless the function outweighs all else there.
        is_raised = (gains > 1) & (log_shares[:, None] + 2 * gains > _HIDDEN - 2)
        return np.any(is_raised & (groups[:, None] == self.groups), axis=0)
