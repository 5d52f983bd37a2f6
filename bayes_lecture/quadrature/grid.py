"""A density as a polynomial on each of some boxes.

SciPy's `cubature` returns only an integral. A posterior needs the pieces too: for cdfs, for mixtures over the
nodes and for draws. The nodes include each box's edges, so that a jump cannot hide between a node and an edge.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from . import by_group
from .coordinates import Coordinates, values
from .lines import Height

DEGREE = 12
NODES = np.concatenate([[-1], special.roots_jacobi(DEGREE - 1, 1, 1)[0], [1]])
TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(NODES, DEGREE))
WEIGHTS = 2 * TO_COEFFICIENTS[0]
_TO_HALVES = [legendre.legvander((NODES + side) / 2, DEGREE) @ TO_COEFFICIENTS for side in (-1, 1)]

# What is promised of a result, and what the estimates of error are held to so that it is kept.
ERROR = 1e-6
TOLERANCE = ERROR / 5
# A log density this far below the total is mostly rounding error.
_MEANINGLESS = 1e9
_LEAST_DECAY = 1e-2


class Unresolved(Exception):
    """The tolerance cannot be met, for the reason given, in this `group`."""

    def __init__(self, reason: str, group: int | np.integer = 0) -> None:
        super().__init__(reason)
        self.group = int(group)


class Logs(NamedTuple):
    """Log densities at the nodes of some boxes, and how far each may be off."""

    values: np.ndarray
    errors: np.ndarray


class Tails(NamedTuple):
    """The log of each integrand at each edge, and its rate of decay there, as (group, axis, end, integrand)."""

    log_levels: np.ndarray
    rates: np.ndarray

    @property
    def beyond(self) -> np.ndarray:
        """How much of each integral lies past the edge, if the decay goes on; slow or no decay counts as 1e-3."""
        with np.errstate(over="ignore"):
            return np.exp(self.log_levels) / np.maximum(self.rates, 1e-3)

    @property
    def never_fall(self) -> np.ndarray:
        """However low such a tail lies, its integral is infinite if it goes on."""
        return (self.rates < _LEAST_DECAY) & (self.log_levels > -_MEANINGLESS)


@dataclass(frozen=True, eq=False)
class Grid:
    """Arrays over all the nodes are flat, one box after another.

    Attributes
    ----------
    boxes
        As (box, axis, end), in t.
    groups
        The group of each box.
    logs
        The log density in t, as (box, node, ...).
    log_errors
        How far each of those may be off, where it was interpolated and not evaluated.
    most_nodes
        In any one group.
    cuts
        For each axis, values of t that must become edges wherever there is mass.
    """

    height: Height
    coordinates: Coordinates
    boxes: np.ndarray
    groups: np.ndarray
    logs: np.ndarray
    log_errors: np.ndarray
    most_nodes: int
    cuts: tuple[np.ndarray, ...] = ()

    @classmethod
    def empty(cls, height: Height, coordinates: Coordinates, most_nodes: int) -> "Grid":
        ndim = len(coordinates.intervals)
        logs = np.zeros((0,) + (len(NODES),) * ndim)
        return cls(height, coordinates, np.zeros((0, ndim, 2)), np.zeros(0, int), logs, logs, most_nodes)

    def with_boxes(
        self, boxes: np.ndarray, groups: np.ndarray, without: np.ndarray | None = None, known: Logs | None = None
    ) -> "Grid":
        """The logs of the first few boxes may be `known`. The others are evaluated."""
        kept = slice(None) if without is None else ~without
        every_group = np.concatenate([self.groups[kept], groups])
        sizes = np.bincount(every_group) * len(NODES) ** self.ndim
        if sizes.max() > self.most_nodes:
            raise Unresolved(f"the tolerance is not met within {self.most_nodes:,} nodes", sizes.argmax())
        known = known or Logs(self.logs[:0], self.log_errors[:0])
        new = slice(len(known.values), None)
        fresh = self.log_density(_nodes(boxes[new]), self._by_box(groups[new]))
        return replace(
            self,
            boxes=np.concatenate([self.boxes[kept], boxes]),
            groups=every_group,
            logs=np.concatenate([self.logs[kept], known.values, fresh]),
            log_errors=np.concatenate([self.log_errors[kept], known.errors, np.zeros(fresh.shape)]),
        )

    @np.errstate(all="ignore")
    def logs_of_halves(self, chosen: np.ndarray, axes: np.ndarray) -> Logs:
        """Some boxes' logs, interpolated on each half along each box's axis, as (box, half, node, ...)."""
        logs, errors = (_last(axes, x[chosen]) for x in (self.logs, self.log_errors))
        # Interpolating about the top keeps the digits that a large constant would take.
        top = logs.max(axis=-1, keepdims=True)
        errors = errors.max(axis=-1) + np.abs((logs - top) @ TO_COEFFICIENTS[-2:].T).sum(axis=-1)
        halves = [_last(axes, top + (logs - top) @ matrix.T) for matrix in _TO_HALVES]
        errors = _last(axes, np.broadcast_to(errors[..., None], logs.shape))
        return Logs(np.stack(halves, axis=1), np.stack([errors, errors], axis=1))

    def points(self, t: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """In u."""
        return by_group.points(self.coordinates.of(groups).u(t), groups)

    def log_density(self, t: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Not normalised, and evaluated afresh."""
        heights = self.height(self.points(t, groups).reshape(-1, self.ndim + 1)).reshape(t.shape[:-1])
        return heights + self.coordinates.of(groups).log_stretch(t)

    def _by_box(self, values: np.ndarray) -> np.ndarray:
        """A value for each box, shaped to broadcast over its nodes."""
        return values.reshape((-1,) + (1,) * self.ndim)

    @property
    def ndim(self) -> int:
        return self.boxes.shape[1]

    @property
    def count(self) -> int:
        """Of groups."""
        return len(self.coordinates.centre)

    @cached_property
    def t(self) -> np.ndarray:
        """As (box, node, ..., axis)."""
        return _nodes(self.boxes)

    @cached_property
    def node_points(self) -> np.ndarray:
        """The same as points in u."""
        return self.points(self.t, self._by_box(self.groups))

    @cached_property
    def x(self) -> np.ndarray:
        """The nodes on the unknowns' own scale, as (node, axis)."""
        return values(self.coordinates.intervals, self.node_points[..., :-1]).reshape(-1, self.ndim)

    @cached_property
    def node_groups(self) -> np.ndarray:
        return self.groups.repeat(len(NODES) ** self.ndim)

    @cached_property
    def halves(self) -> np.ndarray:
        """Half the length of each box along each axis."""
        return (self.boxes[..., 1] - self.boxes[..., 0]) / 2

    @cached_property
    def _log_volumes(self) -> np.ndarray:
        rule = reduce(np.multiply.outer, [WEIGHTS] * self.ndim)
        return np.add.outer(np.log(self.halves).sum(axis=1), np.log(rule))

    @cached_property
    def log_totals(self) -> np.ndarray:
        """Each group's log integral."""
        return by_group.log_sums((self.logs + self._log_volumes).ravel(), self.node_groups, self.count)

    @cached_property
    def normalised_logs(self) -> np.ndarray:
        return self.logs - self._by_box(self.log_totals[self.groups])

    @cached_property
    def density(self) -> np.ndarray:
        return np.exp(self.normalised_logs)

    @cached_property
    def log_weights(self) -> np.ndarray:
        return (self.normalised_logs + self._log_volumes).ravel()

    @cached_property
    def weights(self) -> np.ndarray:
        """Each node's share of its group's mass."""
        return np.exp(self.log_weights)

    @cached_property
    def is_alive(self) -> np.ndarray:
        """Which nodes have any density, however little."""
        return self.log_weights > -_MEANINGLESS

    @cached_property
    def densest(self) -> np.ndarray:
        """Each group's densest node."""
        by_box = self.logs.reshape(len(self.logs), -1)
        boxes = by_group.highest(by_box.max(axis=1), self.groups)
        return boxes * by_box.shape[1] + by_box[boxes].argmax(axis=1)

    @property
    def ones(self) -> np.ndarray:
        """The integrand of the mass."""
        return np.ones((self.logs.size, 1))

    def sums(self, by_box: np.ndarray) -> np.ndarray:
        """Over each group's boxes."""
        return by_group.sums(by_box, self.groups, self.count)

    def means(self, integrands: np.ndarray) -> np.ndarray:
        """From (node, integrand) to (group, integrand), with no look at the error."""
        return self.sums(self.box_means(1.0, integrands))

    def box_errors(self, integrands: np.ndarray) -> np.ndarray:
        """For (node, integrand): each box's error along each axis, from the size of its last two coefficients."""
        weighted = self.density[..., None] * integrands.reshape((*self.logs.shape, -1))
        errors = []
        for axis in range(self.ndim):
            last = np.abs(np.tensordot(TO_COEFFICIENTS[-2:], weighted, (1, axis + 1))).sum(axis=0)
            errors.append(np.tensordot(WEIGHTS, last, (0, 1)) if self.ndim == 2 else last)
        inherited = self.box_means(self.log_errors.ravel(), np.abs(integrands))[:, None] / self.ndim
        return np.stack(errors, axis=1) * self.halves.prod(axis=1)[:, None, None] + inherited

    def box_means(self, factors: np.ndarray | float, integrands: np.ndarray) -> np.ndarray:
        """Each box's part of the means of (node, integrand), each times its node's factor."""
        weights = (self.weights * factors).reshape(len(self.logs), 1, -1)
        return (weights @ integrands.reshape((len(self.logs), weights.shape[-1], -1)))[:, 0]

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each group's boxes end, as (group, axis, end)."""
        outwards = np.array([-1, 1])
        return outwards * by_group.maxima(outwards * self.boxes, self.groups, self.count)

    @property
    def can_widen(self) -> np.ndarray:
        """Whether floating point allows each edge to move further out."""
        return np.abs(self.coordinates.limits - self.edges) > 1e-9

    def on_edge(self, axis: int, end: int) -> np.ndarray:
        """Which boxes touch an edge."""
        return self.boxes[:, axis, end] == self.edges[self.groups, axis, end]

    @np.errstate(all="ignore")
    def tails(self, sizes: np.ndarray, as_logs: bool = False) -> Tails:
        """Of positive integrands, as (node, integrand)."""
        log_weights, sizes = (x.reshape((*self.logs.shape, -1)) for x in (self.log_weights, sizes))
        levels, rates = np.zeros((2, self.count, self.ndim, 2, sizes.shape[-1]))
        for axis, end in itertools.product(range(self.ndim), range(2)):
            outer = self.on_edge(axis, end)
            groups, half = self.groups[outer], self.halves[outer, axis, None]
            # The outermost nodes and their neighbours, each summed across the box.
            chosen = [0, 1] if end == 0 else [-1, -2]
            weights, own = (np.take(x[outer], chosen, axis + 1) for x in (log_weights, sizes))
            faces = np.fmax(weights + (own if as_logs else np.log(own)), -np.inf).swapaxes(0, axis + 1)
            faces = np.logaddexp.reduce(faces, axis=2 - axis) if self.ndim == 2 else faces
            on_edge, inside = faces - np.log(WEIGHTS[:2, None, None] * half)

            level = by_group.log_sums(on_edge, groups, self.count)
            slopes = np.exp(on_edge - level[groups]) * (inside - on_edge) / ((NODES[1] - NODES[0]) * half)
            rate = by_group.sums(np.where(np.isnan(slopes), 0, slopes), groups, self.count)
            levels[:, axis, end], rates[:, axis, end] = level, np.where(level == -np.inf, np.inf, rate)
        return Tails(levels, rates)

    def errors(self, integrands: np.ndarray) -> np.ndarray:
        """The estimated error of each of the `means`."""
        beyond = self.tails(np.abs(integrands)).beyond.sum(axis=(1, 2))
        return self.sums(self.box_errors(integrands).sum(axis=1)) + beyond


def _last(axes: np.ndarray, by_node: np.ndarray) -> np.ndarray:
    """(box, node, ...) with each box's own axis swapped into the last place."""
    return by_node if by_node.ndim == 2 else np.where(axes[:, None, None] == 0, by_node.mT, by_node)


def _nodes(boxes: np.ndarray) -> np.ndarray:
    ndim = boxes.shape[1]
    share = (np.stack(np.meshgrid(*[NODES] * ndim, indexing="ij"), axis=-1) + 1) / 2
    low, high = (boxes[..., end].reshape((-1,) + (1,) * ndim + (ndim,)) for end in range(2))
    return low * (1 - share) + high * share
