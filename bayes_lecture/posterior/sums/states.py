"""The joint states of some discrete unknowns, as a tree with one level for each element."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayes_lecture.distributions import Finite
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.graph.states import Span
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem, distribution_name

LEFT_OUT = 1e-24
"""The share of the posterior that a sum may leave out. It is so far below 1e-12 that moments do not miss it either."""
MOST_STATES = 2**20


@dataclass(frozen=True)
class _Level:
    """Each branch of the level above splits into `count` branches, for the values from its `lower` on."""

    lower: np.ndarray
    count: np.ndarray
    first_child: np.ndarray
    parent: np.ndarray

    @classmethod
    def of(cls, lower: np.ndarray, count: np.ndarray) -> "_Level":
        return cls(lower, count, np.cumsum(count) - count, np.repeat(np.arange(len(count)), count))

    def values(self, branches: np.ndarray) -> np.ndarray:
        parents = self.parent[branches]
        return self.lower[parents] + branches - self.first_child[parents]


class States:
    """A state is the number of a leaf. An unknown without an upper end stops at its value in `reach`.

    Raises `NotConjugate` if the states cannot be listed, or are more than `most`.
    """

    def __init__(
        self, problem: Problem, names: Sequence[str], reach: Mapping[str, int] | None = None, most: int = MOST_STATES
    ) -> None:
        self.problem, self.reach = problem, dict(reach or {})
        self.names: list[str] = []
        self.count = 1
        self._levels: list[_Level] = []
        for name in names:
            self._add(name, most)

    def _add(self, name: str, most: int) -> None:
        span = span_of(self.problem, name)
        lower, upper = np.ceil(self._end(name, span.lower)), np.floor(self._end(name, span.upper))
        if np.isinf(upper).any():
            if name not in self.reach:
                raise NotConjugate(f"{name} has no upper end")
            upper = np.where(np.isinf(upper), self.reach[name], upper)
        # Where there is no value, one with no probability stands in.
        counts = np.maximum(upper - lower + 1, 1)
        earlier = np.arange(self.count) % len(counts)
        with np.errstate(over="ignore"):
            if not counts.prod(axis=1)[earlier].sum() <= most:
                raise NotConjugate(f"there are more than {most:,} states of {self.in_words(name)}")
        for own_lower, own_count in zip(np.broadcast_to(lower, counts.shape).T, counts.T, strict=True):
            self._levels.append(_Level.of(own_lower[earlier].astype(int), own_count[earlier].astype(int)))
            earlier = earlier[self._levels[-1].parent]
        self.names, self.count = [*self.names, name], len(earlier)

    def in_words(self, *more: str) -> str:
        """The unknowns' names, for a message."""
        return " and ".join(
            f"{name} (up to {self.reach[name]:,}, for a tail below 1e-12)" if name in self.reach else name
            for name in (*self.names, *more)
        )

    def _end(self, name: str, end: Expression) -> np.ndarray:
        """As (state so far, element). There is one row if it is the same in all."""
        if others := sorted(end.unknowns - set(self.names)):
            raise NotConjugate(f"the range of {name} depends on {others[0]}")
        shape = self.problem.shapes[name]
        values = np.asarray(self.problem.evaluate(end, self.every if end.unknowns else {}, end.unknowns), float)
        values = forms.padded(values if end.unknowns else values[None], len(shape), lead=1)
        return np.broadcast_to(values, (len(values), *shape)).reshape(len(values), -1)

    @property
    def every(self) -> dict[str, np.ndarray]:
        return self.at(np.arange(self.count))

    def at(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Each unknown's values in these states, along a first axis."""
        table = np.empty((len(states), len(self._levels)), int)
        for column, level in reversed(list(enumerate(self._levels))):
            table[:, column], states = level.values(states), level.parent[states]
        return self.problem.layout.split(table, self.names)

    def one(self, state: int) -> dict[str, np.ndarray]:
        return {name: x[0, ...] for name, x in self.at(np.array([state])).items()}

    def find(self, point: NamedArrays) -> np.ndarray:
        """The state of each of some values along a first axis, or −1 if they are in none."""
        table = np.hstack([np.reshape(point[name], (len(point[name]), -1)) for name in self.names])
        states, is_listed = np.zeros(len(table), int), np.ones(len(table), bool)
        for values, level in zip(table.T, self._levels, strict=True):
            steps = values - level.lower[states]
            is_listed &= (steps >= 0) & (steps < level.count[states]) & (steps == np.floor(steps))
            states = level.first_child[states] + np.where(is_listed, steps, 0).astype(int)
        return np.where(is_listed, states, -1)

    def is_last(self, states: np.ndarray) -> np.ndarray:
        """Whether an unknown is at the end of its `reach`."""
        values, found = self.at(states), np.zeros(len(states), bool)
        for name, last in self.reach.items():
            found |= (values[name] >= last).reshape(len(states), -1).any(axis=1)
        return found

    def _upwards(self, weights: np.ndarray) -> Iterator[tuple[int, _Level, np.ndarray]]:
        """From the last element to the first: its column, its level, and the mass of each branch at each node."""
        for column, level in reversed(list(enumerate(self._levels))):
            yield column, level, weights
            weights = np.add.reduceat(weights, level.first_child, axis=1)

    def marginal(self, name: str, weights: np.ndarray) -> Finite:
        """An unknown's table at each node, from `weights` as (node, state)."""
        columns = self.problem.layout.split(np.arange(len(self._levels)), self.names)[name]
        own = {
            column: self._levels[column].values(np.arange(len(self._levels[column].parent))) for column in columns.flat
        }
        values = np.unique(np.concatenate([np.zeros(0, int), *map(np.unique, own.values())]))
        p = np.zeros((len(weights), columns.size, len(values)))
        for column, _, masses in self._upwards(weights):
            if column in own:
                places = np.arange(len(own[column])), np.searchsorted(values, own[column])
                has_value = sparse.coo_array((np.ones(len(own[column])), places), (len(own[column]), len(values)))
                p[:, column - columns.min()] = masses @ has_value.tocsr()
        table = Finite(values, np.minimum(p, 1).reshape(len(p), *columns.shape, len(values)))
        return table.cut_short() if name in self.reach else table

    def uniforms(
        self, weights: np.ndarray, nodes: np.ndarray, states: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Randomised ranks: a random point of the mass of each element's value, given the elements before it."""
        uniforms = np.empty((len(states), len(self._levels)))
        for column, level, masses in self._upwards(weights):
            of_parents = np.add.reduceat(masses, level.first_child, axis=1)[:, level.parent]
            shares = masses / np.where(of_parents > 0, of_parents, 1)
            before = np.cumulative_sum(shares, axis=1, include_initial=True)
            below = before[nodes, states] - before[nodes, level.first_child[level.parent[states]]]
            uniforms[:, column] = below + rng.random(len(states)) * shares[nodes, states]
            states = level.parent[states]
        return self.problem.layout.split(np.clip(uniforms, 0, 1), self.names)


def span_of(problem: Problem, name: str) -> Span:
    variable = problem.description.unknowns[name]
    if variable.span is None:
        raise NotConjugate(f"the values of {name}, which is {distribution_name(variable)}, cannot be listed")
    return variable.span
