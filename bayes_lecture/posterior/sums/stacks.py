"""Rows whose statistics depend on the state. Those of many states are stacked, so that one block solves them all."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

import numpy as np

from bayes_lecture.domains import BadValue
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional, Reading, Slice
from bayes_lecture.posterior.submodel import Submodel

from .states import States

_UNSTACKED, _INVALID = -1, -2


class Stacked(Conditional):
    """States of one *kind* have statistics of the same patterns. A state that is in no stack is read by itself."""

    def __init__(self, submodel: Submodel, outer: frozenset[str], states: States) -> None:
        super().__init__(submodel, outer, frozenset(states.names))
        self.states, self._one_by_one = states, Conditional(submodel, outer, self.numeric)
        self.numeric = frozenset()

    @cached_property
    @abstractmethod
    def kinds(self) -> np.ndarray:
        """Of each state."""

    @abstractmethod
    def stacks_at(self, states: np.ndarray) -> Reading:
        """For one state, or for several of one kind."""

    def _kinds_at(self, nodes: NamedArrays) -> np.ndarray:
        states = self.states.find(nodes)
        return np.where(states < 0, _UNSTACKED, self.kinds[states])

    def _reading(self, nodes: NamedArrays, batch: tuple[int, ...]) -> Reading:
        if self._kinds_at({name: x[:1] for name, x in nodes.items()}) < 0:
            return self._one_by_one._reading(nodes, batch)
        return self.stacks_at(self.states.find(nodes).reshape(batch))

    def _sharing_numbers(self, nodes: NamedArrays) -> list[np.ndarray]:
        kinds = self._kinds_at(nodes)
        order = np.argsort(kinds, kind="stable")
        return [own for own in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if kinds[own[0]] >= 0]

    def slices(self, nodes: NamedArrays) -> Iterator[Slice]:
        yield from super().slices(nodes)
        if len(others := np.flatnonzero(self._kinds_at(nodes) == _UNSTACKED)):
            for piece in self._one_by_one.slices({name: x[others] for name, x in nodes.items()}):
                yield replace(piece, nodes=others[piece.nodes])


class ReadOnce(Stacked):
    """The rows are read once in each state, however often an integral comes back to it."""

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray, list[Reading]]:
        """Each state's kind and its place in that kind's stacks, and those stacks."""
        kinds, places = np.full(self.states.count, _UNSTACKED), np.zeros(self.states.count, int)
        by_pattern: dict[Hashable, dict[int, Reading]] = defaultdict(dict)
        every = self.states.every
        for state in range(self.states.count):
            try:
                with np.errstate(all="ignore"):
                    reading = self.read_again({name: x[state, ...] for name, x in every.items()})
            except (BadValue, np.linalg.LinAlgError):
                kinds[state] = _INVALID
            except (NotConjugate, ValueError, IndexError):
                # It is raised again if this state is ever needed, which the prior may rule out.
                continue
            else:
                patterns = tuple(tuple(x.pattern for x in own) for own in reading.values())
                if not any(None in own for own in patterns):
                    by_pattern[patterns][state] = reading
        for kind, readings in enumerate(by_pattern.values()):
            kinds[list(readings)], places[list(readings)] = kind, np.arange(len(readings))
        return kinds, places, [_stacked(list(readings.values())) for readings in by_pattern.values()]

    @cached_property
    def kinds(self) -> np.ndarray:
        return self._table[0]

    def stacks_at(self, states: np.ndarray) -> Reading:
        kinds, places, stacks = self._table
        pick = itemgetter(places[states])
        return {name: tuple(x.map_sums(pick) for x in own) for name, own in stacks[kinds[states.flat[0]]].items()}


def _stacked(readings: list[Reading]) -> Reading:
    return {
        name: tuple(
            first.map_sums(lambda *arrays: np.array(arrays), *others)
            for first, *others in zip(*(reading[name] for reading in readings), strict=True)
        )
        for name in readings[0]
    }
