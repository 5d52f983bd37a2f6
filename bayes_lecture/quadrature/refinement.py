"""A grid's boxes are laid out round the peaks, and then split and added until its error is small."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from . import by_group
from .coordinates import STRETCH, Coordinates
from .grid import TOLERANCE, Grid, Logs, Unresolved
from .lines import Height
from .peaks import Peaks

# In one group, and in all together.
_MOST_NODES, _MOST_IN_ALL = 400_000, 20_000_000
# How far the first grid reaches from the peak, in factors of e, and where its boxes meet on one axis or two.
_FIRST_REACH = 20.0
_FIRST_EDGES = {1: np.array([-2.5, -1, 0, 1, 2.5]), 2: np.array([-1.1, 0, 1.1])}
# Mass this far below the total, in logs, cannot matter.
_NEGLIGIBLE = 40.0
_CUTS_AT_ONCE = 32
_MOST_ROUNDS = 200
# How far an interpolated log density may be off at any node, and in its box's share of an integral.
_ROUGHEST, _INHERITED = 1e-2, TOLERANCE / 20

type OfGrid = Callable[[Grid], np.ndarray]


def most_nodes(groups: int) -> int:
    """In each of so many groups."""
    return min(_MOST_NODES, _MOST_IN_ALL // groups)


def first_grid(height: Height, coordinates: Coordinates, peaks: Peaks) -> Grid:
    """A few boxes that reach past all the peaks."""
    count, tops = len(coordinates.centre), coordinates.of(peaks.groups).t(peaks.u)
    meetings, spans = _FIRST_EDGES[len(coordinates.intervals)], []
    for axis, interval in enumerate(coordinates.intervals):
        widths = _FIRST_REACH / coordinates.width[:, axis] + 10 / STRETCH[len(coordinates.intervals)]
        far = np.arcsinh(widths) if interval.bounded else _FIRST_REACH
        below, above = (
            np.maximum(far, by_group.maxima(x, peaks.groups, count) + 1) for x in (-tops[:, axis], tops[:, axis])
        )
        low, high = np.clip([-below, above], *coordinates.limits[:, axis].T)[..., None]
        inner = np.select([low + 0.2 >= meetings, high - 0.2 <= meetings], [low, high], meetings)
        edges = np.hstack([low, inner, high])
        spans.append(np.stack([edges[:, :-1].T, edges[:, 1:].T], axis=-1))
    boxes = np.concatenate([np.stack(pair, axis=1) for pair in itertools.product(*spans)])
    groups, is_real = np.resize(np.arange(count), len(boxes)), np.all(boxes[..., 0] < boxes[..., 1], axis=1)
    grid = Grid.empty(height, coordinates, most_nodes(count))
    return grid.with_boxes(boxes[is_real], groups[is_real])


def with_jumps(grid: Grid, jumps: Sequence[np.ndarray]) -> Grid:
    """`jumps` are on each unknown's own scale. Each gets a sliver of a box, so that its neighbours are smooth."""
    if not any(map(len, jumps)):
        return grid
    [centre], [width], cuts = grid.coordinates.centre, grid.coordinates.width, []
    sides = np.array([[-1], [1]])
    for axis, x in enumerate(jumps):
        u = grid.coordinates.intervals[axis].position(x + 16 * sides * np.spacing(np.abs(x)))
        t = np.arcsinh((u - centre[axis]) / width[axis]) + 1e-11 * sides
        cuts.append(np.union1d(t, grid.cuts[axis] if grid.cuts else []))
    return replace(grid, cuts=tuple(cuts))


def refined(grid: Grid, integrands: OfGrid, more_errors: OfGrid) -> Grid:
    """A grid on which the mass, and the `integrands` that converge at all, meet the tolerance.

    `integrands` are (node, integrand), and `more_errors` are (box, axis).
    """
    for _ in range(_MOST_ROUNDS):
        while finer := _cut(grid):
            grid = finer
        columns, surprises = _relative(grid, integrands(grid)), more_errors(grid)
        errors, is_open = _shortcomings(grid, columns)
        errors = errors + surprises
        # A coarse grid misjudges its own total, and so its tails.
        allowed = np.where(is_open.any(axis=(1, 2)), 1e-3, TOLERANCE)
        is_coarse = grid.sums(errors.sum(axis=1)) > allowed
        if not is_coarse.any() and not is_open.any():
            return grid
        if is_coarse.any():
            grid = _split(grid, errors * is_coarse[grid.groups, None], columns, surprises.any(axis=1))
        grid = _widened(grid, is_open & ~is_coarse[:, None, None])
    raise Unresolved("refinement does not converge", is_coarse.argmax())


@np.errstate(all="ignore")
def _relative(grid: Grid, integrands: np.ndarray) -> np.ndarray:
    """That of the mass and then the others, each in units of its own mean size."""
    columns = np.hstack([grid.ones, np.where(np.isfinite(integrands), integrands, 0.0)])
    return columns / np.maximum(grid.means(np.abs(columns)), 1e-300)[grid.node_groups]


@np.errstate(all="ignore")
def _shortcomings(grid: Grid, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The relative errors as (box, axis), and which edges should move out, as (group, axis, end)."""
    tails = grid.tails(np.abs(columns))
    is_settled = tails.beyond.sum(axis=(1, 2)) <= TOLERANCE
    is_settled[:, 0] = True
    errors = np.where(is_settled[grid.groups, None], grid.box_errors(columns), 0).max(axis=-1)
    is_open = ((tails.beyond > TOLERANCE / 10) | tails.never_fall).any(axis=-1)
    return errors, is_open & grid.can_widen


def _split(grid: Grid, errors: np.ndarray, columns: np.ndarray, is_suspect: np.ndarray) -> Grid:
    """Halve the worst boxes, each along its worst axis, leaving no more than half the tolerance."""
    totals = errors.sum(axis=1)
    order = np.argsort(totals)
    may_stay = np.maximum(TOLERANCE / 2, grid.sums(totals) / 1000)[grid.groups[order]]
    chosen = np.zeros(len(totals), bool)
    chosen[order] = by_group.running_sums(totals[order], grid.groups[order], grid.count) > may_stay

    groups, axes, index = grid.groups[chosen], errors[chosen].argmax(axis=1), np.arange(chosen.sum())
    if np.any(is_tiny := grid.halves[chosen][index, axes] < 1e-13):
        raise Unresolved("the density has a spike that floating point cannot resolve", groups[is_tiny][0])

    logs = grid.logs_of_halves(chosen, axes)
    # Only new evaluations help a box whose error is mostly inherited.
    is_suspect = is_suspect | (grid.box_means(grid.log_errors.ravel(), np.abs(columns)).max(axis=1) > totals / 2)
    is_known = _can_inherit(grid, chosen, logs, columns) & ~is_suspect[chosen]
    known = Logs(*(x[is_known].reshape(-1, *grid.logs.shape[1:]) for x in logs))

    left, right = grid.boxes[chosen], grid.boxes[chosen]
    left[index, axes, 1] = right[index, axes, 0] = left[index, axes].mean(axis=-1)
    order = np.argsort(~is_known, kind="stable")
    pairs = np.stack([left, right], axis=1)[order]
    return grid.with_boxes(pairs.reshape(-1, grid.ndim, 2), groups[order].repeat(2), chosen, known)


def _can_inherit(grid: Grid, chosen: np.ndarray, logs: Logs, columns: np.ndarray) -> np.ndarray:
    """A smooth hill's log is far closer to a polynomial than the hill is, so its halves need no new evaluations."""
    doubts = np.zeros(grid.logs.shape)
    doubts[chosen] = np.fmin(logs.errors[:, 0], 1)
    is_smooth = doubts.reshape(len(doubts), -1).max(axis=1) < _ROUGHEST
    return (is_smooth & (grid.box_means(doubts.ravel(), np.abs(columns)).max(axis=1) < _INHERITED))[chosen]


def _widened(grid: Grid, is_open: np.ndarray) -> Grid:
    """With more boxes beyond each edge that is open."""
    for axis, end in np.argwhere(is_open.any(axis=0)):
        outer = grid.on_edge(axis, end) & is_open[grid.groups, axis, end]
        boxes, groups = grid.boxes[outer], grid.groups[outer]
        step = np.log(2) if grid.coordinates.intervals[axis].bounded else _FIRST_REACH
        edge = boxes[:, axis, end]
        further = np.clip(edge + (step if end else -step), *grid.coordinates.limits[groups, axis].T)
        boxes[:, axis] = np.sort(np.column_stack([edge, further]))
        grid = grid.with_boxes(boxes, groups)
    return grid


def _cut(grid: Grid) -> Grid | None:
    """The grid with more of its `cuts` made, or None if all are that matter."""
    for axis, cuts in enumerate(grid.cuts):
        heights = grid.normalised_logs.reshape(len(grid.logs), -1).max(axis=1)
        matters = heights + np.log(grid.halves).sum(axis=1) > -_NEGLIGIBLE
        first = np.searchsorted(cuts, grid.boxes[:, axis, 0], "right")
        stop = np.searchsorted(cuts, grid.boxes[:, axis, 1])
        pieces = []
        for box in np.flatnonzero(chosen := matters & (first < stop)):
            inside, (low, high) = cuts[first[box] : stop[box]], grid.boxes[box, axis]
            step = -(-len(inside) // _CUTS_AT_ONCE)
            spans = list(itertools.pairwise([low, *inside[step // 2 :: step], high]))
            pieces.append(np.repeat(grid.boxes[[box]], len(spans), axis=0))
            pieces[-1][:, axis] = spans
        if pieces:
            groups = grid.groups[chosen].repeat([len(piece) for piece in pieces])
            return grid.with_boxes(np.concatenate(pieces), groups, without=chosen)
    return None
