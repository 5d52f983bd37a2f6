"""Many integrals against the standard Normal density at once, each on panels that are halved until they agree."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from .quantiles import Unresolved

_MOST_HALVINGS = 45
_MOST_PANELS_EACH = 400


def _clenshaw_curtis(nodes: np.ndarray) -> np.ndarray:
    integrals = [2 / (1 - k**2) if k % 2 == 0 else 0 for k in range(len(nodes))]
    return np.linalg.solve(chebyshev.chebvander(nodes, len(nodes) - 1).T, integrals)


# The nodes include a panel's ends, so that a step cannot hide beside one. Every other node makes a coarser rule.
_NODES = -np.cos(np.linspace(0, np.pi, 17))
_FINE, _COARSE = _clenshaw_curtis(_NODES), _clenshaw_curtis(_NODES[::2])


def normal_density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def integrals(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray], edges: np.ndarray, tolerance: np.ndarray | float
) -> np.ndarray:
    """∫ function(z, i) φ(z) dz for each row i of the panels' `edges`. The `tolerance` is absolute, for each panel.

    The function is given z as (panel, node), and i as (panel, 1).
    """
    totals, tolerance = np.zeros(len(edges)), np.broadcast_to(tolerance, len(edges))
    owner, column = np.nonzero(np.diff(edges) > 0)
    low, high = edges[owner, column], edges[owner, column + 1]
    for _ in range(_MOST_HALVINGS):
        middle, half = (low + high) / 2, (high - low) / 2
        z = np.clip(middle[:, None] + half[:, None] * _NODES, low[:, None], high[:, None])
        terms = function(z, owner[:, None]) * normal_density(z) * half[:, None]
        fine = terms @ _FINE
        is_rough = np.abs(fine - terms[:, ::2] @ _COARSE) > tolerance[owner] + 1e-11 * np.abs(fine)
        totals += np.bincount(owner[~is_rough], fine[~is_rough], len(totals))
        if not is_rough.any():
            return totals
        if is_rough.sum() > _MOST_PANELS_EACH * len(totals):
            break
        owner = np.tile(owner[is_rough], 2)
        low, high = np.append(low[is_rough], middle[is_rough]), np.append(middle[is_rough], high[is_rough])
    raise Unresolved("its integral does not converge")
