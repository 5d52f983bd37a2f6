"""A few nodes that stand for a whole grid, for integrands that are smooth.

A grid spends thousands of nodes on the shape of its density. Gauss's rule for that very density takes the shape for
granted: its n nodes on an axis are exact for polynomials of degree 2n − 1.
"""

import numpy as np

from bayes_lecture.caching import remembered

from .coordinates import STRETCH, values
from .grid import Grid
from .interpolant import cross_sections

_BULK = 1.5


@remembered
def gauss_rule(grid: Grid, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes as (node, axis), and their weights. Each node of a first axis has a rule of its own for the second."""
    t = grid.t.reshape(-1, grid.ndim)
    # This undoes most of the stretch, so that the angle bends a width or two from the peak.
    sharpness = STRETCH[grid.ndim] / grid.ndim
    first, positions = np.unique(t[:, 0], return_inverse=True)
    nodes, weights = _along_axis(first, np.bincount(positions, grid.weights)[None], order, sharpness)
    if grid.ndim == 2:
        second, given_first = _along_axis(*cross_sections(grid, nodes[0]), order, sharpness)
        nodes, weights = np.stack(np.broadcast_arrays(nodes.T, second), axis=-1), weights.T * given_first
    u = grid.points(nodes.reshape(-1, grid.ndim), np.array(0))[:, :-1]
    return values(grid.coordinates.intervals, u), weights.ravel()


def _along_axis(t: np.ndarray, masses: np.ndarray, order: int, sharpness: float) -> tuple[np.ndarray, np.ndarray]:
    """Polynomials in an angle, which squeezes the tails, leave more of the nodes for the bulk."""
    angles, weights = _for_masses(np.arctan(np.arcsinh(sharpness * np.sinh(t)) / _BULK), masses, order)
    return np.arcsinh(np.sinh(_BULK * np.tan(angles)) / sharpness), weights


@np.errstate(all="ignore")
def _for_masses(places: np.ndarray, masses: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and weights for each row of masses, by the method of Golub and Welsch.

    The orthogonal polynomials of a row obey a recurrence of three terms. Its matrix has the nodes as eigenvalues.
    """
    matrix = np.zeros((len(masses), order + 1, order + 1))
    before, polynomial = np.zeros(masses.shape), np.sqrt(masses / masses.sum(axis=1, keepdims=True))
    for k in range(order):
        matrix[:, k, k] = np.vecdot(places * polynomial, polynomial)
        after = (places - matrix[:, k, k, None]) * polynomial - matrix[:, k, k - 1, None] * before
        matrix[:, k + 1, k] = np.linalg.norm(after, axis=1)
        before, polynomial = polynomial, after / matrix[:, k + 1, k, None]
    nodes, vectors = np.linalg.eigh(np.nan_to_num(matrix[:, :-1, :-1]))
    return nodes, vectors[:, 0] ** 2
