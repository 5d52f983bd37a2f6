"""Nodes x of some unknowns, as points u that range over all of space. Both have the shape (point, axis)."""

import math
from collections.abc import Sequence

import numpy as np

from bayes_lecture.model.graph.expression import Evaluator
from bayes_lecture.model.problem import Problem


class Chart:
    """`names` are in the model's order, so that each comes after those on which its bounds depend.

    If `standardised`, an unknown whose prior depends on others is measured in that prior's own units.
    """

    def __init__(self, problem: Problem, names: Sequence[str], standardised: bool = False) -> None:
        self.problem, self.names = problem, tuple(names)
        description = problem.description
        self._coordinates = {
            name: description.source.coordinates(name, standardised and bool(description.unknowns[name].parents))
            for name in names
        }
        self._shapes = {name: np.shape(problem.evaluate(x.position)) for name, x in self._coordinates.items()}
        self.axis_names = [name for name, shape in self._shapes.items() for _ in range(math.prod(shape))]

    @property
    def ndim(self) -> int:
        """The number of free scalars. A probability vector has one fewer than it has elements."""
        return len(self.axis_names)

    @property
    def is_standardised(self) -> bool:
        """Whether some unknown's coordinates depend on other unknowns."""
        return any(len(x.value.unknowns) > 1 for x in self._coordinates.values())

    def outside_parents(self) -> dict[str, frozenset[str]]:
        """For each unknown whose coordinates depend on unknowns that are not in the chart, those others."""
        others = self.problem.shapes.keys() - set(self.names)
        return {name: own for name, x in self._coordinates.items() if (own := x.value.unknowns & others)}

    def with_jacobian(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes, and log |dx/du| at each."""
        evaluate = self._evaluator(u)
        terms = [evaluate(x.log_jacobian) for x in self._coordinates.values()]
        by_point = (
            np.sum(x) if not c.log_jacobian.unknowns else x.reshape(len(u), -1).sum(axis=1)
            for x, c in zip(terms, self._coordinates.values(), strict=True)
        )
        return self._nodes(evaluate, len(u)), np.zeros(len(u)) + sum(by_point)

    def nodes(self, u: np.ndarray) -> np.ndarray:
        return self._nodes(self._evaluator(u), len(u))

    def points(self, x: np.ndarray) -> np.ndarray:
        """The inverse of `nodes`. It is not finite outside the support."""
        evaluate = Evaluator(self.problem.values | self.problem.layout.split(x, self.names), frozenset(self.names))
        return np.hstack([evaluate(each.position).reshape(len(x), -1) for each in self._coordinates.values()])

    @property
    @np.errstate(all="ignore")
    def is_logarithmic(self) -> np.ndarray:
        """Whether each axis bends, as a logarithm does."""
        steps = np.eye(self.ndim)
        before, at, after = (self.nodes(distance * steps) for distance in (0.0, 1.0, 2.0))
        return ~np.isclose(after - at, at - before, rtol=1e-3, atol=0).all(axis=1)

    def _nodes(self, evaluate: Evaluator, count: int) -> np.ndarray:
        sizes = (self.problem.layout.spaces[name].size for name in self.names)
        return np.hstack(
            [evaluate.values[name].reshape(count, size) for name, size in zip(self.names, sizes, strict=True)]
        )

    def _evaluator(self, u: np.ndarray) -> Evaluator:
        values = dict(self.problem.values)
        evaluate = Evaluator(values, frozenset(self.names) | {x.name for x in self._coordinates.values()})
        for name, coordinates in self._coordinates.items():
            values[coordinates.name] = u[:, np.equal(self.axis_names, name)].reshape(len(u), *self._shapes[name])
            values[name] = evaluate(coordinates.value)
        return evaluate
