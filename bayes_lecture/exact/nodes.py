"""A conditional posterior at points x of the integrated unknowns, which have the shape (node, axis)."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..conjugate.statistics.base import Point
from ..graph.expression import Evaluator
from .conditional import Conditional, Slice
from .jumps import only_switches

_NUMBERS_AT_ONCE = 2**22


class Nodes:
    def __init__(self, conditional: Conditional, names: tuple[str, ...]) -> None:
        self.conditional, self.names, self.problem = conditional, names, conditional.problem
        self._switches = only_switches(conditional.seen, conditional.numeric, conditional.free.values())
        self._representatives: dict[bytes, np.ndarray] = {}

    def point(self, x: np.ndarray) -> dict[str, np.ndarray]:
        return self.problem.layout.split(x, self.names)

    def flat(self, point: Point) -> np.ndarray:
        layout = self.problem.layout
        return layout.flatten({name: point[name] for name in self.names})[..., layout.joined_columns(self.names)]

    def log_prior(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self.conditional.log_prior(self.point(x)), len(x))

    def slices(self, x: np.ndarray) -> Iterator[Slice]:
        return self.conditional.slices(self.point(x))

    def values(self, x: np.ndarray, value: Callable[[Slice], Any]) -> np.ndarray:
        values = np.full(len(x), -np.inf)
        for part in self.slices(x):
            with np.errstate(all="ignore"):
                values[part.nodes] = value(part)
        return values

    def function(self, value: Callable[[Slice], Any]) -> Callable[[np.ndarray], np.ndarray]:
        """`values` as a function of x, which solves a changepoint's model once between each pair of rows."""
        known: dict[bytes, float] = {}

        def remembered(x: np.ndarray) -> np.ndarray:
            x = self.equivalent(x)
            keys = [node.tobytes() for node in x]
            if new := {key: position for position, key in enumerate(keys) if key not in known}:
                known.update(zip(new, self.values(x[list(new.values())], value), strict=True))
            return np.array([known[key] for key in keys])

        return remembered if self._switches else lambda x: self.values(x, value)

    def equivalent(self, x: np.ndarray) -> np.ndarray:
        """Points with the same conditional posteriors. Those that set every switch alike share their numeric values."""
        if not self._switches:
            return x
        axes = np.hstack([self.point(np.arange(x.shape[1]))[name].ravel() for name in self.conditional.numeric])
        shared = x.copy()
        for node, setting in zip(shared, self._settings(x), strict=True):
            if setting not in self._representatives:
                # Alone, as it will be solved: at a tie, the last digit of a batch could set a switch the other way.
                alone = np.hstack([np.ravel(each) for each in self._evaluated(node, frozenset())])
                self._representatives.setdefault(_digest(alone), node[axes])
            node[axes] = self._representatives.get(setting, node[axes])
        return shared

    def _settings(self, x: np.ndarray) -> Iterator[bytes]:
        start, step = 0, 1
        while len(part := x[start : start + step]):
            settings = np.hstack([each.reshape(len(part), -1) for each in self._evaluated(part, frozenset(self.names))])
            yield from map(_digest, settings)
            start, step = start + step, _NUMBERS_AT_ONCE // (settings.shape[1] + 1) + 1

    def _evaluated(self, x: np.ndarray, batched: frozenset[str]) -> Iterator[np.ndarray]:
        for switch, inputs in self._switches:
            yield np.asarray(Evaluator(self.problem.values | dict(inputs) | self.point(x), batched)(switch))


def log_product(first: Any, given_first: Any) -> Any:
    """Where the first factor is zero, the second may be anything."""
    with np.errstate(invalid="ignore"):
        return np.where(first > -np.inf, first + given_first, -np.inf)


def _digest(settings: np.ndarray) -> bytes:
    return hashlib.sha256(settings.tobytes()).digest()
