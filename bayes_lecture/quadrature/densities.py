"""A mixture's density at given values.

A grid that is right for every cdf may be too coarse for one density. Far in a tail, or where the components are
narrow, that comes from a few light nodes. So each density is an integral with an error of its own.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from . import by_group
from .grid import ERROR, Grid, Unresolved
from .layers import Elements
from .moments import expectation
from .refinement import refined

RELATIVE_ERROR = 1e-4
_MORE_NODES = 40_000

type LogTerms = Callable[[Grid, np.ndarray], tuple[Elements, np.ndarray]]
"""For the values at some positions: their groups, and each component's log density there as (node, slot)."""


def log_densities(grid: Grid, log_terms: LogTerms, negligible: np.ndarray) -> np.ndarray:
    """Each is right to the relative error, or is below its `negligible` level, or else is NaN."""
    every = np.arange(len(negligible))
    found, is_resolved = _on(grid, log_terms, every)
    # Values that are out of reach may use up the nodes, so those that matter get a second turn without them.
    for is_worth_it in (found > np.full(len(found), -np.inf), found > negligible):
        if len(some := every[~is_resolved & is_worth_it]):
            found[some], is_resolved[some] = _on(_refined_for(grid, log_terms, some), log_terms, some)
    return np.where(is_resolved | (found < negligible), found, np.nan)


def _on(grid: Grid, log_terms: LogTerms, some: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log densities on one grid, and whether each is right."""
    values, terms = log_terms(grid, some)
    logs, integrands = _relative(grid, terms)
    means = expectation(grid, integrands)
    return values.from_slots(np.where(means == np.inf, np.inf, logs)), ~np.isnan(values.from_slots(means))


@np.errstate(all="ignore")
def _relative(grid: Grid, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of each mean, and the integrands in units of it, raised by a constant that loosens the tolerance."""
    logs = by_group.log_sums(grid.log_weights[:, None] + terms, grid.node_groups, grid.count)
    # A node with next to no weight may be past what a float can hold. The ceiling keeps it in view.
    ratios = np.exp(np.minimum(terms - np.where(logs > -np.inf, logs, 0)[grid.node_groups], 690))
    return logs, RELATIVE_ERROR / ERROR + ratios


def _refined_for(grid: Grid, log_terms: LogTerms, some: np.ndarray) -> Grid:
    """As far as the nodes allow."""
    latest = replace(grid, most_nodes=2 * grid.logs.size // grid.count + _MORE_NODES)

    def integrands(finer: Grid) -> np.ndarray:
        nonlocal latest
        terms, latest = log_terms(finer, some)[1], finer
        return _relative(finer, terms)[1]

    with suppress(Unresolved):
        refined(latest, integrands, lambda finer: np.zeros(finer.halves.shape))
    return latest
