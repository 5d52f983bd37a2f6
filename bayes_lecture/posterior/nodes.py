"""A conditional at nodes. Nodes `x` are values of the outer unknowns laid end to end, as (node, axis)."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.statistics.base import Point
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays

from .conditional import Conditional, Slice
from .switches import only_switches

_NUMBERS_AT_ONCE = 2**22
_NODES_AT_ONCE = 2**13
_MOST_SHOWN = 6

type NodeFunction = Callable[[np.ndarray], np.ndarray]
"""From nodes x to a value for each."""


class Nodes:
    """`names` are the outer unknowns, in the order of the axes."""

    groups = 1
    """How many independent groups the axes make. With more than one, each value of a node is one for each group."""

    def __init__(self, conditional: Conditional, names: Sequence[str] = ()) -> None:
        self.conditional, self.names, self.problem = conditional, tuple(names), conditional.problem
        self._representatives: dict[bytes, np.ndarray] = {}

    @cached_property
    def axis_names(self) -> list[str]:
        """The unknown that each axis belongs to."""
        return [name for name in self.names for _ in range(self.problem.layout.spaces[name].size)]

    def point(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """Nodes as the values of each outer unknown."""
        return self.problem.layout.split(x, self.names)

    def flat(self, point: Point) -> np.ndarray:
        """The inverse of `point`, for values with one leading axis. Other unknowns are ignored."""
        count = len(next(iter(point.values())))
        return np.hstack([np.empty((count, 0)), *(point[name].reshape(count, -1) for name in self.names)])

    def in_words(self, node: np.ndarray) -> str:
        """One node for a message, without the axes that are NaN."""
        elements = [element for name in self.names for element in self.problem.labels(name).elements()]
        shown = [f"{element} = {x:.6g}" for element, x in zip(elements, node, strict=True) if not np.isnan(x)]
        return ", ".join(shown[:_MOST_SHOWN] + ["..."] * (len(shown) > _MOST_SHOWN))

    def slices(self, x: np.ndarray) -> Iterator[Slice]:
        return self.conditional.slices(self.point(x))

    def groups_of_unknown(self, name: str) -> np.ndarray:
        """The group of each element of an outer or an inner unknown, or `owners.NOBODY`."""
        return np.zeros(self.problem.shapes[name], int)

    def groups_of(self, expression: Expression, inputs: NamedArrays) -> np.ndarray:
        """The `owners` of an expression's elements, in a shape that broadcasts to its own."""
        return np.zeros((1,) * expression.ndim, int)

    def log_prior(self, x: np.ndarray) -> np.ndarray:
        """log p(outer unknowns)."""
        # A Potential may hold a whole series for each node.
        pieces = np.array_split(x, len(x) // _NODES_AT_ONCE + 1)
        with np.errstate(all="ignore"):
            return np.hstack([np.broadcast_to(self.conditional.log_prior(self.point(x)), len(x)) for x in pieces])

    def log_evidence(self, piece: Slice) -> np.ndarray:
        """log p(data | outer unknowns)."""
        return piece.log_likelihood

    def log_density(self, piece: Slice, inner: Point) -> np.ndarray:
        """log p(inner unknowns | data, outer unknowns)."""
        return piece.blocks.log_density(inner)

    def log_likelihood(self, piece: Slice, inner: Point) -> np.ndarray:
        """log p(data | inner and outer unknowns)."""
        point = {**piece.blocks.fixed, **inner}
        return np.asarray(sum(statistic.log_likelihood(point) for statistic in piece.blocks.statistics))

    def values(self, x: np.ndarray, value: Callable[[Slice], np.ndarray]) -> np.ndarray:
        """A value at each node, which is −∞ where a parameter is invalid."""
        values = np.full((len(x), self.groups) if self.groups > 1 else len(x), -np.inf)
        for piece in self.slices(x):
            with np.errstate(all="ignore"):
                values[piece.nodes] = value(piece)
        return values

    def function(self, value: Callable[[Slice], np.ndarray]) -> NodeFunction:
        """`values` as a function of x, which solves a changepoint's model once between each pair of rows."""
        known: dict[bytes, float] = {}

        def once_for_each_setting(x: np.ndarray) -> np.ndarray:
            x = self.equivalent(x)
            keys = [node.tobytes() for node in x]
            if new := {key: position for position, key in enumerate(keys) if key not in known}:
                known.update(zip(new, self.values(x[list(new.values())], value), strict=True))
            return np.array([known[key] for key in keys])

        return once_for_each_setting if self._switches else lambda x: self.values(x, value)

    @cached_property
    def _switches(self) -> list[tuple[Expression, NamedArrays]]:
        conditional = self.conditional
        return only_switches(conditional.submodel, conditional.numeric, conditional.inner.values())

    def equivalent(self, x: np.ndarray) -> np.ndarray:
        """Nodes with the same blocks. Those that set every switch alike share their numeric values."""
        if not self._switches:
            return x
        is_numeric = np.isin(self.axis_names, list(self.conditional.numeric))
        shared = x.copy()
        for node, setting in zip(shared, self._settings(x), strict=True):
            if setting not in self._representatives:
                # Alone, as it will be solved: at a tie, the last digit of a batch could set a switch the other way.
                alone = np.hstack([np.ravel(each) for each in self._evaluated(node, frozenset())])
                self._representatives.setdefault(_digest(alone), node[is_numeric])
            node[is_numeric] = self._representatives.get(setting, node[is_numeric])
        return shared

    def _settings(self, x: np.ndarray) -> Iterator[bytes]:
        start, step = 0, 1
        while len(some := x[start : start + step]):
            switches = self._evaluated(some, frozenset(self.names))
            settings = np.hstack([switch.reshape(len(some), -1) for switch in switches])
            yield from map(_digest, settings)
            start, step = start + step, _NUMBERS_AT_ONCE // (settings.shape[1] + 1) + 1

    def _evaluated(self, x: np.ndarray, batched: frozenset[str]) -> Iterator[np.ndarray]:
        for switch, inputs in self._switches:
            yield np.asarray(Evaluator(self.problem.values | dict(inputs) | self.point(x), batched)(switch))


def log_product(first: np.ndarray, given_first: np.ndarray) -> np.ndarray:
    """Where the first factor is zero, the second may be anything."""
    with np.errstate(invalid="ignore"):
        return np.where(first > -np.inf, first + given_first, -np.inf)


def _digest(settings: np.ndarray) -> bytes:
    return hashlib.sha256(settings.tobytes()).digest()
