"""A posterior by brute force: Gauss-Legendre panels along each axis, and the density at every crossing."""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import legendre
from scipy import special

# By the number of unknowns.
FIRST_PANELS = {1: 200, 2: 16, 3: 8}
ROUGHNESS = {1: 1e-7, 2: 3e-5, 3: 1e-2}

COARSE, FINE = 8, 10  # nodes on a panel
MOST_POINTS = 3_000_000
NEGLIGIBLE = 1e-12


class Unresolved(Exception):
    """The grid cannot vouch for its own answer."""


@dataclass(frozen=True)
class Axis:
    """An unknown's support, as the image of a line t. `marks` are the density's jumps and kinks."""

    centre: float
    scale: float
    lower: float = -np.inf
    upper: float = np.inf
    marks: tuple = ()

    def value_and_slope(self, t):
        if np.isfinite(self.upper):
            width = self.upper - self.lower
            return self.lower + width * special.expit(t), width * special.expit(t) * special.expit(-t)
        if np.isfinite(self.lower):
            return self.lower + self.scale * np.exp(t), self.scale * np.exp(t)
        return self.centre + self.scale * np.sinh(t), self.scale * np.cosh(t)

    def positions(self, values):
        x = np.array([value for value in values if self.lower < value < self.upper])
        if np.isfinite(self.upper):
            return np.log((x - self.lower) / (self.upper - x))
        if np.isfinite(self.lower):
            return np.log((x - self.lower) / self.scale)
        return np.arcsinh((x - self.centre) / self.scale)

    def first_edges(self, panels):
        reach = np.arcsinh(50 if np.isfinite(self.lower) and np.isinf(self.upper) else 34)
        return np.union1d(np.sinh(np.linspace(-reach, reach, panels + 1)), self.positions(self.marks))


@cache
def _rule(order):
    """Nodes and weights on (-1, 1), and what turns the masses at them into the last two Legendre coefficients."""
    nodes, weights = legendre.leggauss(order)
    return nodes, weights, legendre.legvander(nodes, order - 1)[:, -2:] * (order - 1)


class Grid:
    """The posterior as one mass at each node. An argument `k` is the position of an unknown."""

    def __init__(self, log_density, axes, edges, order):
        if np.prod([order * (len(own) - 1) for own in edges]) > MOST_POINTS:
            raise Unresolved("too many points")
        self.log_density, self.axes, self.edges, self.order = log_density, axes, edges, order
        self.nodes, self.log_slopes, self.steps = zip(*map(self._nodes_along, axes, edges), strict=True)
        self.heights = log_density(*np.ix_(*self.nodes))
        log_masses = self.heights + sum(np.ix_(*self._log_weights()))
        top = log_masses.max()
        if not np.isfinite(top):
            raise Unresolved("no finite density")
        masses = np.exp(log_masses - top)
        self.log_evidence = top + np.log(masses.sum())
        self.masses = masses / masses.sum()
        self.marginals = [self._along(k, self.masses).sum(axis=1) for k in range(len(axes))]

    def _nodes_along(self, axis, edges):
        nodes, weights, _ = _rule(self.order)
        half = np.diff(edges)[:, None] / 2
        x, slope = axis.value_and_slope((edges[:-1, None] + half * (1 + nodes)).ravel())
        return x, np.log(slope), (half * weights).ravel()

    def _log_weights(self):
        return [log_slope + np.log(step) for log_slope, step in zip(self.log_slopes, self.steps, strict=True)]

    @staticmethod
    def _along(k, array):
        """One row for each node of this unknown."""
        return np.moveaxis(array, k, 0).reshape(array.shape[k], -1)

    def mean(self, k):
        likeliest = self.nodes[k][self.marginals[k].argmax()]
        return likeliest + self.marginals[k] @ (self.nodes[k] - likeliest)

    def std(self, k):
        return np.sqrt(self.marginals[k] @ (self.nodes[k] - self.mean(k)) ** 2)

    def edge_values(self, k):
        return self.axes[k].value_and_slope(self.edges[k])[0]

    def cdf(self, k, values):
        """Exact only at the edges of panels."""
        below = np.r_[0, np.cumsum(self.marginals[k])]
        return below[np.searchsorted(self.nodes[k], values)]

    def log_marginal(self, k, values):
        """The log density of one unknown at any values, with the others summed out."""
        nodes, log_weights = list(self.nodes), self._log_weights()
        nodes[k], log_weights[k] = values, np.zeros(len(values))
        log_masses = self.log_density(*np.ix_(*nodes)) + sum(np.ix_(*log_weights))
        return special.logsumexp(self._along(k, log_masses), axis=1) - self.log_evidence

    def densest_node(self, k):
        return self.nodes[k][np.argmax(self.marginals[k] / np.exp(self._log_weights()[k]))]

    def highest_point(self, heights):
        position = np.unravel_index(heights.argmax(), heights.shape)
        return np.array([nodes[i] for nodes, i in zip(self.nodes, position, strict=True)])

    def importance(self):
        """Each node's share of the mass, plus its share of each variance."""
        squares = [(nodes - self.mean(k)) ** 2 / max(self.std(k) ** 2, 1e-200) for k, nodes in enumerate(self.nodes)]
        return self.masses * (1 + sum(np.ix_(*squares)))

    def leak(self):
        """The most that an outermost node matters, for each unit of t."""
        importance = self.importance()
        ends = [self._along(k, importance)[[0, -1]].sum(axis=1) / step[[0, -1]] for k, step in enumerate(self.steps)]
        return np.max(ends)

    def rough_panels(self, k, importance):
        by_panel = self._along(k, importance).reshape(len(self.edges[k]) - 1, self.order, -1)
        last_coefficients = _rule(self.order)[2].T @ by_panel
        return np.abs(last_coefficients).sum(axis=(1, 2)) > ROUGHNESS[len(self.axes)]

    def panels_that_may_hide_a_peak(self, k):
        """Those around a node that stands so far above its neighbours that a peak between them could matter."""
        profile = self._along(k, self.heights + sum(np.ix_(*self.log_slopes))).max(axis=1)
        far_left, left, middle, right, far_right = sliding_window_view(np.pad(profile, 2, mode="edge"), 5).T
        with np.errstate(invalid="ignore", over="ignore"):
            drop = middle - np.maximum(far_left, far_right)
            is_sharp = (middle >= np.maximum(left, right)) & np.isfinite(drop) & (drop > 3)
            matters = middle + 10 * drop > profile.max() - 30
        around = np.convolve(is_sharp & matters, [1, 1, 1], mode="same")
        return around.reshape(-1, self.order).any(axis=1)

    def panels_with_mass(self, k, importance):
        """From the first panel that matters to the last, and one more on each side."""
        shares = self._along(k, importance).reshape(len(self.edges[k]) - 1, -1).sum(axis=1)
        first, *_, last = np.repeat(np.flatnonzero(shares > NEGLIGIBLE), 2)
        panels = np.arange(len(shares))
        return (first - 1 <= panels) & (panels <= last + 1)


def resolved_edges(log_density, axes):
    """The edges of panels on which the density is smooth, found by halving the others."""
    edges = [axis.first_edges(FIRST_PANELS[len(axes)]) for axis in axes]
    unknowns = range(len(axes))
    for _ in range(40):
        grid = Grid(log_density, axes, edges, COARSE)
        importance = grid.importance()
        hiding = [grid.panels_that_may_hide_a_peak(k) for k in unknowns]
        halved = [hiding[k] | grid.rough_panels(k, importance) for k in unknowns]
        kept = [grid.panels_with_mass(k, importance) | any(map(np.any, hiding)) for k in unknowns]
        edges = list(map(_next_edges, edges, kept, halved))
        if not any(map(np.any, halved)):
            return edges
    raise Unresolved("the panels are still rough")


def _next_edges(edges, kept, halved):
    starts, ends = edges[:-1], edges[1:]
    return reduce(np.union1d, [starts[kept], ends[kept], (starts + ends)[halved] / 2])


def two_grids(log_density, axes, cuts):
    """A coarse grid and a fine one, whose difference is the error. Each unknown's `cuts` are edges of both."""
    edges = resolved_edges(log_density, axes)
    edges = [np.union1d(own, axis.positions(cut)) for own, axis, cut in zip(edges, axes, cuts, strict=True)]
    coarse, fine = (Grid(log_density, axes, edges, order) for order in (COARSE, FINE))
    if fine.leak() > 1e-9:
        raise Unresolved("the grid's edge carries mass")
    return coarse, fine
