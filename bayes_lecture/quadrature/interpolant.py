"""The grid's polynomials, read as distributions of t: marginal, conditional, and as draws."""

import numpy as np
from numpy.polynomial import legendre

from bayes_lecture.distributions import solvers

from . import by_group, sections
from .grid import DEGREE, NODES, TO_COEFFICIENTS, WEIGHTS, Grid

# Row k holds the coefficients of the integral from −1 of the kth Legendre polynomial.
_INTEGRALS = legendre.legint(np.eye(DEGREE + 1), lbnd=-1).T
_DRAWS_AT_ONCE = 2**15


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


def density_on_mesh(grid: Grid, z: np.ndarray) -> np.ndarray:
    """Each box's polynomial at the same places between −1 and 1 on every axis."""
    along_last = _coefficients(grid) @ _basis(z).T
    return along_last if grid.ndim == 1 else _basis(z) @ along_last


def _polynomial(coefficients: np.ndarray, z: np.ndarray) -> np.ndarray:
    if z.shape[1] == 2:
        coefficients = (coefficients @ _basis(z[:, 1])[..., None])[..., 0]
    return np.vecdot(coefficients, _basis(z[:, 0]))


class Line:
    """The marginal distribution of one axis in each group, as one polynomial on each of some `pieces`.

    The pieces are in order of group, and then of t. Each method takes the group of each value.
    """

    def __init__(self, grid: Grid, axis: int) -> None:
        self.grid, self.axis = grid, axis
        self.pieces, self.groups, self.coefficients = _own_pieces(grid) if grid.ndim == 1 else _across(grid, axis)
        self.halves = (self.pieces[:, 1] - self.pieces[:, 0]) / 2
        self.masses = np.maximum(2 * self.coefficients[:, 0] * self.halves, 0)
        self.below = by_group.running_sums(self.masses, self.groups, grid.count) - self.masses
        self.above = by_group.running_sums(self.masses[::-1], self.groups[::-1], grid.count)[::-1] - self.masses

    @property
    def nodes(self) -> np.ndarray:
        """As (piece, node)."""
        return self.pieces.mean(axis=1)[:, None] + self.halves[:, None] * NODES

    def _last_before(self, starts: np.ndarray, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The piece that each value falls in, given where each piece starts."""
        found = np.searchsorted(by_group.sort_keys(self.groups, starts), by_group.sort_keys(groups, values)) - 1
        return np.maximum(found, np.searchsorted(self.groups, groups))

    def _locate(self, t: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        piece = self._last_before(self.pieces[:, 0], t, groups)
        return piece, np.clip(_within(self.pieces[piece], t), -1, 1)

    def _partial(self, z: np.ndarray, piece: np.ndarray) -> np.ndarray:
        inside = np.vecdot(_integrals(z), self.coefficients[piece]) * self.halves[piece]
        return np.clip(inside, 0, self.masses[piece])

    def cdf(self, t: np.ndarray, groups: np.ndarray) -> np.ndarray:
        piece, z = self._locate(t, groups)
        return np.minimum(self.below[piece] + self._partial(z, piece), 1)

    def sf(self, t: np.ndarray, groups: np.ndarray) -> np.ndarray:
        piece, z = self._locate(t, groups)
        return np.clip(self.above[piece] + (self.masses[piece] - self._partial(z, piece)), 0, 1)

    def ppf(self, q: np.ndarray, groups: np.ndarray) -> np.ndarray:
        # Rounding must not take the masses out of order.
        starts = np.maximum.accumulate(by_group.sort_keys(self.groups, self.below)).imag
        piece = self._last_before(starts, q, groups)
        wanted = np.clip(q - self.below[piece], 0, self.masses[piece] * (1 - 1e-12))

        def excess(z: np.ndarray, piece: np.ndarray, wanted: np.ndarray) -> np.ndarray:
            return np.where(z <= -1, 0, self._partial(z, piece.astype(int))) - wanted

        z = solvers.find_root(excess, (-1.0, 1.0), args=(piece, wanted), tolerances={"xatol": 1e-12}).x
        return self.pieces[piece].mean(axis=-1) + self.halves[piece] * z

    def log_density(self, t: np.ndarray, groups: np.ndarray, is_sharp: bool = False) -> np.ndarray:
        """In one dimension this is exact. In two, the polynomial serves in the bulk, and fresh nodes in the tails."""
        grid = self.grid
        if grid.ndim == 1:
            return grid.log_density(t[:, None], groups) - grid.log_totals[groups]
        piece, z = self._locate(t, groups)
        density = np.vecdot(_basis(z), self.coefficients[piece])
        is_faint = density < 1e-3 * (self.coefficients @ _basis(NODES).T).max()
        logs = np.log(np.maximum(density, 1e-300))
        if is_faint.any():
            logs[is_faint] = self._integrated_afresh(t[is_faint], piece[is_faint], is_sharp)
        return logs

    def _integrated_afresh(self, t: np.ndarray, piece: np.ndarray, is_sharp: bool) -> np.ndarray:
        line, box = _covering(self.grid.boxes[:, self.axis], self.pieces[piece])
        spans = self.grid.boxes[box, 1 - self.axis]
        if is_sharp:
            return sections.sharp_log_integrals(self.grid, self.axis, t, spans, line)
        heights = sections.heights_across(self.grid, self.axis, t[line], spans)
        return sections.log_integrals(heights, spans, line, len(t))


def _own_pieces(grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    order = np.lexsort((grid.boxes[:, 0, 0], grid.groups))
    return grid.boxes[order, 0], grid.groups[order], _coefficients(grid)[order]


def _across(grid: Grid, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Between each pair of edges on one axis, the sum of the boxes' integrals across it."""
    spans, edges = grid.boxes[:, axis], np.unique(grid.boxes[:, axis])
    own = 2 * np.take(_coefficients(grid), 0, 2 - axis) * grid.halves[:, 1 - axis, None]
    pieces = np.column_stack([edges[:-1], edges[1:]])
    piece, box = _covering(spans, pieces)
    t = pieces.mean(axis=1)[piece, None] + np.diff(edges)[piece, None] / 2 * NODES
    heights = np.zeros((len(pieces), len(NODES)))
    np.add.at(heights, piece, np.einsum("pnk,pk->pn", _basis(_within(spans[box, None], t)), own[box]))
    return pieces, np.zeros(len(pieces), int), heights @ TO_COEFFICIENTS.T


def _covering(spans: np.ndarray, pieces: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each pair of a piece and a span that covers it."""
    return np.nonzero((spans[:, 0] <= pieces[:, :1]) & (spans[:, 1] >= pieces[:, 1:]))


def cross_sections(grid: Grid, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes on the second axis, and their masses on the line through each value of the first, as (value, node)."""
    z = _within(grid.boxes[:, 0], first[:, None])
    basis = _basis(np.clip(z, -1, 1)) * ((z >= -1) & (z < 1))[..., None]
    densities = np.einsum("vbk,bkn->vbn", basis @ TO_COEFFICIENTS, grid.density)
    masses = np.maximum(densities, 0) * grid.halves[:, 1, None] * WEIGHTS
    return grid.t[:, 0, :, 1].ravel(), masses.reshape(len(first), -1)


def conditional_cdf(grid: Grid, t: np.ndarray) -> np.ndarray:
    """The cdf of the second axis given the first, at each point."""
    below, total = np.zeros((2, len(t)))
    for box, half, coefficients in zip(grid.boxes, grid.halves[:, 1], _coefficients(grid), strict=True):
        chosen = np.flatnonzero((box[0, 0] <= t[:, 0]) & (t[:, 0] < box[0, 1]))
        along = _basis(_within(box[0], t[chosen, 0])) @ coefficients * half
        below[chosen] += np.vecdot(along, _integrals(_within(box[1], t[chosen, 1])))
        total[chosen] += 2 * along[:, 0]
    return np.clip(below / np.where(total > 0, total, 1), 0, 1)


def draw(grid: Grid, groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An independent point t in each of the `groups`, and its box.

    They come by rejection under each box's sum of absolute coefficients.
    """
    order = np.argsort(grid.groups, kind="stable")
    coefficients, own = _coefficients(grid), grid.groups[order]
    ceilings = np.abs(coefficients).reshape(len(coefficients), -1).sum(axis=1)
    chances = by_group.running_sums((ceilings * grid.halves.prod(axis=1))[order], own, grid.count)
    ends = by_group.sort_keys(own, chances / by_group.maxima(chances, own, grid.count)[own])

    t, boxes = np.empty((len(groups), grid.ndim)), np.empty(len(groups), int)
    for waiting in np.split(np.arange(len(groups)), range(_DRAWS_AT_ONCE, len(groups), _DRAWS_AT_ONCE)):
        while len(waiting):
            box = order[np.searchsorted(ends, by_group.sort_keys(groups[waiting], rng.random(len(waiting))))]
            z = rng.uniform(-1, 1, (len(box), grid.ndim))
            is_kept = rng.random(len(box)) * ceilings[box] < _polynomial(coefficients[box], z)
            t[waiting[is_kept]] = (grid.boxes[box].mean(axis=-1) + grid.halves[box] * z)[is_kept]
            boxes[waiting] = box
            waiting = waiting[~is_kept]
    return t, boxes
