"""The terms of a sum over joint states: each state's prior, and the closed forms given it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model.graph.expression import Evaluator, NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional, Slice
from bayes_lecture.posterior.nodes import log_product

from .base import (
    Sum,
    SummingConditional,
    normalised,
)
from .states import States

MOST_READINGS = 100_000
"""States for each of which the rows may be read again, at a fraction of a millisecond each."""

_PRIORS_AT_ONCE = 2**15
_STATES_TO_READ, _STATES_TO_SCAN = 8, 32
# Solved blocks of up to this many numbers in all are kept, for the next question.
_MOST_KEPT = 2**25
_NUMBERS_IN_A_SLICE = 1000


class StatesConditional(SummingConditional):
    """`given` takes the unknowns of the `states` as outer ones, beside those that this takes."""

    def __init__(self, given: Conditional, states: States) -> None:
        summed = frozenset(states.names)
        super().__init__(given.submodel, given.outer - summed, given.numeric - summed)
        self.given, self.states = given, states
        self._terms = [term for term in given.outer_terms if term.unknowns & summed]

    def some_states(self) -> list[NamedArrays]:
        some = map(self.states.one, self._evenly(_STATES_TO_READ))
        return [state | dict(own) for state in some for own in self.given.some_states()]

    def _evenly(self, count: int) -> np.ndarray:
        return np.unique(np.linspace(0, self.states.count - 1, count).round().astype(int))

    def log_weights_by_state(self, nodes: NamedArrays) -> list[np.ndarray]:
        """Closed forms have no narrow peak that does not show from afar, so a few of their states will do."""
        if any(isinstance(x, KeptRows) for x in self.given.statistics) or isinstance(self.given, SummingConditional):
            return super().log_weights_by_state(nodes)
        states = self._evenly(_STATES_TO_SCAN)
        count = len(next(iter(nodes.values())))
        pairs = {name: np.repeat(x, len(states), axis=0) for name, x in nodes.items()}
        return [self.log_weight_of(pairs, np.tile(states, count)).reshape(count, -1)]

    def log_prior_of_states(self, values: NamedArrays) -> np.ndarray:
        """The priors and the Potentials that involve the summed unknowns, at values along a first axis."""
        evaluate = Evaluator(self.problem.values | dict(values), self.given.outer)
        total = np.array(self.given._jeffreys_constant)
        for term in self._terms:
            terms = self.problem.zero_where_undefined(np.asarray(evaluate(term)), term.unknowns)
            # Once a state is impossible, the later terms may be anything.
            total = np.where(total == -np.inf, total, total + terms.reshape(len(terms), -1).sum(axis=1))
        return total

    @np.errstate(all="ignore")
    def log_priors_of(self, count: int, values_at: Callable[[np.ndarray], NamedArrays]) -> np.ndarray:
        """The same for `count` numbered values, in pieces of bounded memory."""
        pieces = np.split(np.arange(count), range(_PRIORS_AT_ONCE, count, _PRIORS_AT_ONCE))
        return np.concatenate([self.log_prior_of_states(values_at(some)) for some in pieces])

    @cached_property
    def shared_log_priors(self) -> np.ndarray | None:
        """Of each state, if they are the same at every node."""
        if any(term.unknowns & self.outer for term in self._terms):
            return None
        return self.log_priors_of(self.states.count, self.states.at)

    def log_weight_of(self, nodes: NamedArrays, states: np.ndarray) -> np.ndarray:
        """log p(state, data | node), for one state at each node."""
        values, log_likelihood = dict(nodes) | self.states.at(states), np.full(len(states), -np.inf)
        for piece in self.given.slices(values):
            log_likelihood[piece.nodes] = piece.log_likelihood
        return log_product(self.log_prior_of_states(values), log_likelihood)


class JointTerms(Sum):
    """A *pair* is a node and a state, numbered as node × the number of states + state."""

    def __init__(self, conditional: StatesConditional, point: NamedArrays, batch: tuple[int, ...]) -> None:
        super().__init__(conditional, point, batch)
        self.conditional, self.given, self.states = conditional, conditional.given, conditional.states
        self._kept: list[Slice] | None = None

    def _values(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        nodes, states = np.divmod(pairs, self.states.count)
        return {name: x[nodes] for name, x in self.nodes.items()} | self.states.at(states)

    def _slices(self, pairs: np.ndarray) -> Iterator[Slice]:
        """The blocks at these pairs. Each slice's `nodes` are positions among them."""
        return self.given.slices(self._values(pairs)) if len(pairs) else iter(())

    @cached_property
    def log_priors(self) -> np.ndarray:
        """Of each pair."""
        if self.conditional.shared_log_priors is not None:
            return np.tile(self.conditional.shared_log_priors, self.count)
        return self.conditional.log_priors_of(self.count * self.states.count, self._values)

    def _solved(self) -> Iterator[Slice]:
        """The blocks at all the pairs that the prior allows. Each slice's `nodes` are those pairs."""
        if self._kept is not None:
            yield from self._kept
            return
        allowed, kept, numbers = np.flatnonzero(self.log_priors != -np.inf), [], 0
        for piece in self._slices(allowed):
            yield (piece := replace(piece, nodes=allowed[piece.nodes]))
            numbers += _NUMBERS_IN_A_SLICE + len(piece.nodes) * sum(block.numbers_per_node for block in piece.blocks)
            kept += [piece] if numbers <= _MOST_KEPT else []
        self._kept = kept if numbers <= _MOST_KEPT else None

    @cached_property
    def log_likelihoods(self) -> np.ndarray:
        """Of each pair, with the conjugate unknowns integrated out."""
        found = np.full(len(self.log_priors), -np.inf)
        with np.errstate(all="ignore"):
            for piece in self._solved():
                found[piece.nodes] = piece.log_likelihood
        return found

    @cached_property
    def log_weights(self) -> np.ndarray:
        """log p(state, data | node), as (node, state)."""
        return (self.log_priors + self.log_likelihoods).reshape(self.count, -1)

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        return self.by_node(normalised(self.log_weights)[0])

    @property
    def numbers_per_node(self) -> int:
        return self.states.count * (4 + self.problem.layout.size)

    def _possible_slices(self, is_possible: np.ndarray) -> Iterator[Slice]:
        if self._kept is None:
            yield from self._at_pairs(np.flatnonzero(is_possible))
        for piece in self._kept or ():
            pairs = piece.nodes[is_possible[piece.nodes]]
            yield from [piece] if len(pairs) == len(piece.nodes) else self._at_pairs(pairs)

    def _at_pairs(self, pairs: np.ndarray) -> Iterator[Slice]:
        return (replace(piece, nodes=pairs[piece.nodes]) for piece in self._slices(pairs))

    def _state_by_state(self, pairs: np.ndarray) -> Iterator[Slice]:
        states = pairs % self.states.count
        if len(np.unique(states)) > MOST_READINGS:
            raise NotConjugate(f"a new reading of the model for each of more than {MOST_READINGS:,} states")
        return (piece for state in np.unique(states) for piece in self._at_pairs(pairs[states == state]))
