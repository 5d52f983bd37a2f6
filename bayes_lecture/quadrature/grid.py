"""A density as a polynomial on each of some boxes, which are split and added until its error is small.

SciPy's `cubature` returns only an integral. A posterior needs the pieces too: for cdfs, for mixtures over the
nodes and for draws. The nodes include each box's edges, so that a jump cannot hide between a node and an edge.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from .coordinates import Coordinates, values
from .lines import Height
from .peaks import Peak

DEGREE = 12
NODES = np.concatenate([[-1], special.roots_jacobi(DEGREE - 1, 1, 1)[0], [1]])
TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(NODES, DEGREE))
WEIGHTS = 2 * TO_COEFFICIENTS[0]

# What is promised of a result, and what the estimates of error are held to so that it is kept.
ERROR = 1e-6
TOLERANCE = ERROR / 5
MOST_NODES = 400_000
# How far the first grid reaches from the peak, in factors of e.
_FIRST_REACH = 20.0
# Mass this far below the total, in logs, cannot matter.
_NEGLIGIBLE = 40.0
_CUTS_AT_ONCE = 32


class Unresolved(Exception):
    """The tolerance cannot be met."""


@dataclass(frozen=True, eq=False)
class Grid:
    """`boxes` has the shape (box, axis, end), in t. `logs` is the log density in t, as (box, node, ...).

    `cuts` are, for each axis, values of t that must become edges wherever there is mass.
    """

    height: Height
    coordinates: Coordinates
    boxes: np.ndarray
    logs: np.ndarray
    most_nodes: int = MOST_NODES
    cuts: tuple[np.ndarray, ...] = ()

    @classmethod
    def covering(cls, height: Height, coordinates: Coordinates, peaks: list[Peak]) -> "Grid":
        tops, cuts = coordinates.t(np.array([peak.u for peak in peaks])), []
        for axis, interval in enumerate(coordinates.intervals):
            far = np.arcsinh(_FIRST_REACH / coordinates.width[axis] + 10) if interval.bounded else _FIRST_REACH
            low, high = np.clip(
                [min(-far, tops[:, axis].min() - 1), max(far, tops[:, axis].max() + 1)],
                *_limits(coordinates, axis),
            )
            cuts.append(
                itertools.pairwise([low, *(t for t in (-2.5, -1, 0, 1, 2.5) if low + 0.2 < t < high - 0.2), high])
            )
        empty = np.zeros((0, len(cuts), 2)), np.zeros((0,) + (len(NODES),) * len(cuts))
        return cls(height, coordinates, *empty)._with(np.array(list(itertools.product(*cuts))))

    def _with(self, boxes: np.ndarray, without: np.ndarray | None = None) -> "Grid":
        kept = slice(None) if without is None else ~without
        if self.logs[kept].size + len(boxes) * len(NODES) ** self.ndim > self.most_nodes:
            raise Unresolved(f"the tolerance is not met within {self.most_nodes:,} nodes")
        logs = np.concatenate([self.logs[kept], self.log_density(_nodes(boxes))])
        return replace(self, boxes=np.concatenate([self.boxes[kept], boxes]), logs=logs)

    def log_density(self, t: np.ndarray) -> np.ndarray:
        """Not normalised, and evaluated afresh."""
        heights = self.height(self.coordinates.u(t).reshape(-1, self.ndim)).reshape(t.shape[:-1])
        return heights + self.coordinates.log_stretch(t).sum(axis=-1)

    @property
    def ndim(self) -> int:
        return self.boxes.shape[1]

    @cached_property
    def t(self) -> np.ndarray:
        return _nodes(self.boxes)

    @cached_property
    def x(self) -> np.ndarray:
        """The nodes on the unknowns' own scale, as (node, axis)."""
        return values(self.coordinates.intervals, self.coordinates.u(self.t)).reshape(-1, self.ndim)

    @cached_property
    def halves(self) -> np.ndarray:
        return (self.boxes[..., 1] - self.boxes[..., 0]) / 2

    @cached_property
    def _volumes(self) -> np.ndarray:
        rule = reduce(np.multiply.outer, [WEIGHTS] * self.ndim)
        return np.multiply.outer(self.halves.prod(axis=1), rule)

    @cached_property
    def log_total(self) -> float:
        return float(special.logsumexp(self.logs, b=self._volumes))

    @cached_property
    def density(self) -> np.ndarray:
        return np.exp(self.logs - self.log_total)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each node's share of the mass."""
        return (self.density * self._volumes).ravel()

    def box_errors(self, integrands: np.ndarray) -> np.ndarray:
        """For (node, integrand): each box's error along each axis, from the size of its last two coefficients."""
        weighted = self.density[..., None] * integrands.reshape((*self.logs.shape, -1))
        errors = []
        for axis in range(self.ndim):
            last = np.abs(np.tensordot(TO_COEFFICIENTS[-2:], weighted, (1, axis + 1))).sum(axis=0)
            errors.append(np.tensordot(WEIGHTS, last, (0, 1)) if self.ndim == 2 else last)
        return np.stack(errors, axis=1) * self.halves.prod(axis=1)[:, None, None]

    def tails(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For positive (node, integrand): its level and rate of decay at each edge, as (axis, end, integrand)."""
        with np.errstate(all="ignore"):
            logs = (self.logs - self.log_total)[..., None] + np.log(sizes).reshape((*self.logs.shape, -1))
            logs = np.where(np.isnan(logs), -np.inf, logs)
            levels, rates = np.zeros((2, self.ndim, 2, sizes.shape[1]))
            for axis, end in itertools.product(range(self.ndim), range(2)):
                outer = self._on_edge(axis, end)
                faces = np.moveaxis(logs[outer], axis + 1, 0)[[0, 1] if end == 0 else [-1, -2]]
                across = (self._volumes[outer].sum(axis=axis + 1).T / self.halves[outer, axis]).T[..., None] / 2
                on_edge, inside = special.logsumexp(faces + np.log(across), axis=tuple(range(2, self.ndim + 1)))
                step = (NODES[1] - NODES[0]) * self.halves[outer, axis, None]
                level = special.logsumexp(on_edge, axis=0)
                rates[axis, end] = np.nansum(np.exp(on_edge - level) * (inside - on_edge) / step, axis=0)
                rates[axis, end], levels[axis, end] = (
                    np.where(level == -np.inf, np.inf, rates[axis, end]),
                    np.exp(level),
                )
        return levels, rates

    def beyond(self, sizes: np.ndarray) -> np.ndarray:
        """How much of each integral lies past each edge, if the decay goes on; slow or no decay counts as 1e-3."""
        levels, rates = self.tails(sizes)
        return levels / np.maximum(rates, 1e-3)

    def _on_edge(self, axis: int, end: int) -> np.ndarray:
        ends = self.boxes[:, axis, end]
        return ends == (ends.max() if end else ends.min())

    def extended(self, axis: int, end: int) -> "Grid | None":
        """The grid with one edge further out, or None if floating point allows no further."""
        boxes = self.boxes[self._on_edge(axis, end)]
        edge, limit = boxes[0, axis, end], _limits(self.coordinates, axis)[end]
        if abs(limit - edge) < 1e-9:
            return None
        step = np.log(2) if self.coordinates.intervals[axis].bounded else _FIRST_REACH
        boxes[:, axis] = (edge, min(edge + step, limit)) if end else (max(edge - step, limit), edge)
        return self._with(boxes)

    def split(self, errors: np.ndarray, allowed: float) -> "Grid":
        """Halve the worst boxes, each along its worst axis, leaving no more than half the `allowed` error."""
        totals = errors.sum(axis=1)
        order = np.argsort(totals)
        chosen = np.zeros(len(totals), bool)
        chosen[order[np.cumsum(totals[order]) > max(allowed / 2, totals.sum() / 1000)]] = True
        axes, index = errors[chosen].argmax(axis=1), np.arange(chosen.sum())
        if np.any(self.halves[chosen][index, axes] < 1e-13):
            raise Unresolved("the density has a spike that floating point cannot resolve")
        left, right = self.boxes[chosen], self.boxes[chosen]
        left[index, axes, 1] = right[index, axes, 0] = left[index, axes].mean(axis=-1)
        return self._with(np.concatenate([left, right]), without=chosen)

    def with_jumps(self, jumps: Sequence[np.ndarray]) -> "Grid":
        """`jumps` are on each unknown's own scale. Each gets a sliver of a box, so that its neighbours are smooth."""
        if not any(map(len, jumps)):
            return self
        frame, cuts = self.coordinates, []
        for axis, x in enumerate(jumps):
            sides = np.array([[-1], [1]])
            u = frame.intervals[axis].position(x + 16 * sides * np.spacing(np.abs(x)))
            t = np.arcsinh((u - frame.centre[axis]) / frame.width[axis]) + 1e-11 * sides
            cuts.append(np.union1d(t, self.cuts[axis] if self.cuts else []))
        return replace(self, cuts=tuple(cuts))

    def _cut(self) -> "Grid | None":
        """The grid with more of its `cuts` made, or None if all are that matter."""
        heights = self.logs.reshape(len(self.logs), -1).max(axis=1)
        matters = heights + np.log(self.halves).sum(axis=1) > self.log_total - _NEGLIGIBLE
        for axis, cuts in enumerate(self.cuts):
            first, stop = (
                np.searchsorted(cuts, self.boxes[:, axis, 0], "right"),
                np.searchsorted(cuts, self.boxes[:, axis, 1]),
            )
            pieces = []
            for box in np.flatnonzero(chosen := matters & (first < stop)):
                inside, (low, high) = cuts[first[box] : stop[box]], self.boxes[box, axis]
                step = -(-len(inside) // _CUTS_AT_ONCE)
                spans = list(itertools.pairwise([low, *inside[step // 2 :: step], high]))
                pieces.append(np.repeat(self.boxes[[box]], len(spans), axis=0))
                pieces[-1][:, axis] = spans
            if pieces:
                return self._with(np.concatenate(pieces), without=chosen)
        return None

    def refined(
        self, integrands: Callable[["Grid"], np.ndarray], more_errors: Callable[["Grid"], np.ndarray]
    ) -> "Grid":
        """A grid on which the mass, and the `integrands` that converge at all, meet the tolerance."""
        grid = self
        for _ in range(200):
            while finer := grid._cut():
                grid = finer
            with np.errstate(all="ignore"):
                columns = np.column_stack([np.ones(grid.logs.size), integrands(grid)])
                columns = np.where(np.isfinite(columns), columns, 0.0)
                columns /= np.maximum(grid.weights @ np.abs(columns), 1e-300)
                beyond = grid.beyond(np.abs(columns))
                settled = beyond.sum(axis=(0, 1)) <= TOLERANCE
                settled[0] = True
                errors = grid.box_errors(columns[:, settled]).max(axis=-1) + more_errors(grid)
            open_edges = np.argwhere(beyond.max(axis=-1) > TOLERANCE / 10)
            wider = next(filter(None, (grid.extended(axis, end) for axis, end in open_edges)), None)
            # A coarse grid misjudges its own total, and so its tails.
            if errors.sum() > (1e-3 if wider else TOLERANCE):
                grid = grid.split(errors, TOLERANCE)
            elif wider:
                grid = wider
            else:
                return grid
        raise Unresolved("refinement does not converge")

    def expectation(self, integrands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each column of (node, integrand): ±inf or NaN if it diverges. Also, which are unresolved."""
        with np.errstate(all="ignore"):
            finite = np.isfinite(integrands)
            safe = np.where(finite, integrands, 0.0)
            size, mean = np.maximum(self.weights @ np.abs(safe), 1e-300), self.weights @ safe
            resolved = (
                self.box_errors(safe).sum(axis=(0, 1)) + self.beyond(np.abs(safe)).sum(axis=(0, 1)) <= ERROR * size
            )
            for sign in (1, -1):
                levels, rates = self.tails(np.maximum(sign * safe, 0))
                diverges = ((levels > TOLERANCE / 1000 * size) & (rates < 1e-2)).any(axis=(0, 1))
                mean, resolved = mean + np.where(diverges, sign * np.inf, 0.0), resolved | diverges
            mean = mean + np.where(~finite & (self.weights[:, None] > 1e-30), integrands, 0.0).sum(axis=0)
        unresolved = ~resolved & np.isfinite(mean)
        return np.where(unresolved, np.nan, mean), unresolved


def _nodes(boxes: np.ndarray) -> np.ndarray:
    ndim = boxes.shape[1]
    share = (np.stack(np.meshgrid(*[NODES] * ndim, indexing="ij"), axis=-1) + 1) / 2
    low, high = (boxes[..., end].reshape((-1,) + (1,) * ndim + (ndim,)) for end in range(2))
    return low * (1 - share) + high * share


def _limits(coordinates: Coordinates, axis: int) -> np.ndarray:
    return np.arcsinh(
        (np.array(coordinates.intervals[axis].reach) - coordinates.centre[axis]) / coordinates.width[axis]
    )
