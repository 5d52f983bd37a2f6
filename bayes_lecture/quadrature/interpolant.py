"""The grid's polynomials, read as distributions of t: marginal, conditional, and as draws."""

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bayes_lecture.distributions import solvers

from .grid import DEGREE, NODES, TO_COEFFICIENTS, WEIGHTS, Grid

# Row k holds the coefficients of the integral from −1 of the kth Legendre polynomial.
_INTEGRALS = legendre.legint(np.eye(DEGREE + 1), lbnd=-1).T


def _basis(z: np.ndarray) -> np.ndarray:
    return legendre.legvander(z, DEGREE)


def _integrals(z: np.ndarray) -> np.ndarray:
    return legendre.legvander(np.clip(z, -1, 1), DEGREE + 1) @ _INTEGRALS.T


def _coefficients(grid: Grid) -> np.ndarray:
    along_last = grid.density @ TO_COEFFICIENTS.T
    return along_last if grid.ndim == 1 else TO_COEFFICIENTS @ along_last


def _within(boxes: np.ndarray, t: np.ndarray) -> np.ndarray:
    return (2 * t - boxes[..., 0] - boxes[..., 1]) / (boxes[..., 1] - boxes[..., 0])


def density_in(grid: Grid, box: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The value of each box's polynomial at a point of its own."""
    return _polynomial(_coefficients(grid)[box], _within(grid.boxes[box], t))


def _polynomial(coefficients: np.ndarray, z: np.ndarray) -> np.ndarray:
    if z.shape[1] == 2:
        coefficients = (coefficients @ _basis(z[:, 1])[..., None])[..., 0]
    return np.vecdot(coefficients, _basis(z[:, 0]))


class Line:
    """The marginal distribution of one axis, as one polynomial between each pair of `edges`."""

    def __init__(self, grid: Grid, axis: int) -> None:
        self.grid, self.axis = grid, axis
        spans = grid.boxes[:, axis]
        own = _coefficients(grid)
        if grid.ndim == 2:
            own = 2 * np.take(own, 0, 2 - axis) * grid.halves[:, 1 - axis, None]
        self.edges = np.unique(spans)
        self.pieces = np.column_stack([self.edges[:-1], self.edges[1:]])
        self.halves = np.diff(self.edges) / 2
        piece, box = np.nonzero((spans[:, 0] <= self.pieces[:, :1]) & (spans[:, 1] >= self.pieces[:, 1:]))
        t = self.pieces.mean(axis=1)[piece, None] + self.halves[piece, None] * NODES
        heights = np.zeros((len(self.pieces), len(NODES)))
        np.add.at(heights, piece, np.einsum("pnk,pk->pn", _basis(_within(spans[box, None], t)), own[box]))
        self.coefficients, self.peak = heights @ TO_COEFFICIENTS.T, heights.max()
        self.masses = np.maximum(2 * self.coefficients[:, 0] * self.halves, 0)
        self.below = np.cumsum(self.masses) - self.masses
        self.above = np.cumsum(self.masses[::-1])[::-1] - self.masses

    def _locate(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        piece = np.clip(np.searchsorted(self.edges, t) - 1, 0, len(self.pieces) - 1)
        return piece, np.clip(_within(self.pieces[piece], t), -1, 1)

    def _partial(self, z: np.ndarray, piece: np.ndarray) -> np.ndarray:
        inside = np.vecdot(_integrals(z), self.coefficients[piece]) * self.halves[piece]
        return np.clip(inside, 0, self.masses[piece])

    def cdf(self, t: np.ndarray) -> np.ndarray:
        piece, z = self._locate(t)
        return np.minimum(self.below[piece] + self._partial(z, piece), 1)

    def sf(self, t: np.ndarray) -> np.ndarray:
        piece, z = self._locate(t)
        return np.clip(self.above[piece] + (self.masses[piece] - self._partial(z, piece)), 0, 1)

    def ppf(self, q: np.ndarray) -> np.ndarray:
        piece = np.clip(np.searchsorted(self.below, q) - 1, 0, None)
        wanted = np.clip(q - self.below[piece], 0, self.masses[piece] * (1 - 1e-12))

        def excess(z: np.ndarray, piece: np.ndarray, wanted: np.ndarray) -> np.ndarray:
            return np.where(z <= -1, 0, self._partial(z, piece.astype(int))) - wanted

        z = solvers.find_root(excess, (-1.0, 1.0), args=(piece, wanted), tolerances={"xatol": 1e-12}).x
        return self.pieces[piece].mean(axis=-1) + self.halves[piece] * z

    def log_density(self, t: np.ndarray) -> np.ndarray:
        """In one dimension this is exact. In two, the polynomial serves in the bulk, and fresh nodes in the tails."""
        grid, axis = self.grid, self.axis
        if grid.ndim == 1:
            return grid.log_density(t[:, None]) - grid.log_total
        piece, z = self._locate(t)
        density = np.vecdot(_basis(z), self.coefficients[piece])
        logs, faint = np.log(np.maximum(density, 1e-300)), np.flatnonzero(density < 1e-3 * self.peak)
        spans = grid.boxes[:, axis]
        point, box = np.nonzero(
            (spans[:, 0] <= self.pieces[piece[faint], :1]) & (spans[:, 1] >= self.pieces[piece[faint], 1:])
        )
        nodes = np.empty((len(point), len(NODES), 2))
        nodes[..., axis] = t[faint][point, None]
        nodes[..., 1 - axis] = (
            grid.boxes[box, 1 - axis].mean(axis=1)[:, None] + grid.halves[box, 1 - axis, None] * NODES
        )
        logs[faint] = -np.inf
        if len(point):
            sums = special.logsumexp(grid.log_density(nodes), b=WEIGHTS * grid.halves[box, 1 - axis, None], axis=1)
            np.logaddexp.at(logs, faint[point], sums - grid.log_total)
        return logs


def conditional_cdf(grid: Grid, t: np.ndarray) -> np.ndarray:
    """The cdf of the second axis given the first, at each point."""
    below, total = np.zeros((2, len(t)))
    for box, half, coefficients in zip(grid.boxes, grid.halves[:, 1], _coefficients(grid), strict=True):
        chosen = np.flatnonzero((box[0, 0] <= t[:, 0]) & (t[:, 0] < box[0, 1]))
        along = _basis(_within(box[0], t[chosen, 0])) @ coefficients * half
        below[chosen] += np.vecdot(along, _integrals(_within(box[1], t[chosen, 1])))
        total[chosen] += 2 * along[:, 0]
    return np.clip(below / np.where(total > 0, total, 1), 0, 1)


def draw(grid: Grid, count: int, rng: np.random.Generator) -> np.ndarray:
    """Independent points t, by rejection under each box's sum of absolute coefficients."""
    coefficients = _coefficients(grid)
    ceilings = np.abs(coefficients).reshape(len(coefficients), -1).sum(axis=1)
    chances = ceilings * grid.halves.prod(axis=1)
    accepted = [np.zeros((0, grid.ndim))]
    while (missing := count - sum(map(len, accepted))) > 0:
        box = rng.choice(len(chances), min(4 * missing + 64, 2**15), p=chances / chances.sum())
        z = rng.uniform(-1, 1, (len(box), grid.ndim))
        kept = rng.random(len(box)) * ceilings[box] < _polynomial(coefficients[box], z)
        accepted.append((grid.boxes[box].mean(axis=-1) + grid.halves[box] * z)[kept])
    return np.concatenate(accepted)[:count]
