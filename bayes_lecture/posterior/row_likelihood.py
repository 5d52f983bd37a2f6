"""The likelihood of each row, whose posterior mean is the row's predictive density.

The mean of its reciprocal is one over the row's density given the other rows, wherever the row rules out nothing that
they allow. So one mechanism serves both `score` and `loo`.
"""

import math
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks, nan_groups
from bayes_lecture.conjugate.left_out import LEFT_OUT
from bayes_lecture.data.contribute import with_pair
from bayes_lecture.data.pointwise import Pointwise
from bayes_lecture.distributions import Univariate
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.graph.owners import NOBODY, SEVERAL, owners
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Monomial, NotConjugate
from bayes_lecture.model.parameters import Parameters
from bayes_lecture.quadrature import by_group

_NUMBERS_AT_ONCE = 2**19
# Other rows this unlikely show that a zero is an overflow.
_HOPELESS = -1e100

type OwnersOf = Callable[[Expression, NamedArrays], np.ndarray]
"""From an expression and its inputs to the group of each of its elements."""


@dataclass(frozen=True, eq=False)
class RowLikelihood:
    """Results have a first axis of nodes, and a last one of the `chosen` rows. NaN stands for no sure answer.

    Attributes
    ----------
    variables
        The terms of each of these make `count` rows, in order. A row's likelihood is the product of its terms.
    power
        1, or −1 to leave out each of the model's own rows.
    typical
        A value for every unknown.
    are_own
        Whether the posterior has seen these rows.
    least_share
        Below this `LeftOut.share`, too few digits remain.
    """

    variables: tuple[Pointwise, ...]
    count: int
    chosen: np.ndarray
    power: int
    typical: NamedArrays
    are_own: bool
    least_share: float = 1e-6

    def __len__(self) -> int:
        return len(self.chosen)

    def only(self, some: np.ndarray) -> Self:
        return replace(self, chosen=self.chosen[some])

    def in_pieces(self, nodes: np.ndarray) -> list[np.ndarray]:
        """Some nodes, so few at a time that their terms fit in memory."""
        step = _NUMBERS_AT_ONCE // sum(x.rows.values.size for x in self.variables) + 1
        return [nodes[start : start + step] for start in range(0, len(nodes), step)]

    def at(self, point: NamedArrays) -> np.ndarray:
        """The log likelihood of every row, chosen or not, at values of some unknowns along a first axis."""
        terms = (x.log_densities({**self.typical, **point}, frozenset(point)) for x in self.variables)
        return sum((_by_row(x, self.count) for x in terms), np.zeros((_length(point), 1)))

    def log_means(self, blocks: Blocks) -> np.ndarray:
        """log E[likelihood ** power] under conjugate blocks. Raises `NotConjugate` if that has no closed form."""
        nodes = {name: np.asarray(x) if blocks.batch else np.asarray(x)[None] for name, x in blocks.fixed.items()}
        if all(x.variable.parents <= nodes.keys() for x in self.variables):
            return self.power * self.at(nodes)[:, self.chosen]
        if sum(x.size for x in self.variables) > self.count:
            self._require_independent_terms(blocks)
        return sum((self._of_variable(x, blocks, nodes) for x in self.variables), np.zeros((_length(nodes), 1)))

    def _of_variable(self, pointwise: Pointwise, blocks: Blocks, nodes: NamedArrays) -> np.ndarray:
        width = pointwise.size // self.count
        terms = (self.chosen[:, None] * width + np.arange(width)).ravel()
        at_nodes = _AtNodes(self, pointwise, blocks, nodes)
        step = _NUMBERS_AT_ONCE // pointwise.width + 1
        found = [at_nodes.log_means(terms[start : start + step]) for start in range(0, len(terms), step)]
        return _by_row(np.hstack(found), len(self))

    def _require_independent_terms(self, blocks: Blocks) -> None:
        """Only then is the mean of a row's product the product of its terms' means."""
        sets, values = blocks.independent_sets(), self.variables[0].problem.values
        groups = np.sort(self._groups_of_terms(lambda x, inputs: owners(x, values | dict(inputs), sets)), axis=1)
        if np.any(groups == SEVERAL) or np.any((groups[:, 1:] == groups[:, :-1]) & (groups[:, 1:] != NOBODY)):
            raise NotConjugate("a row whose values depend on each other")

    def _groups_of_terms(self, owners_of: OwnersOf) -> np.ndarray:
        """As (row, term), with a single row if all are alike."""
        found = [x.groups(owners_of, self.count) for x in self.variables]
        return np.hstack([np.broadcast_to(x, (max(map(len, found)), x.shape[1])) for x in found])

    def groups(self, owners_of: OwnersOf) -> np.ndarray:
        """The one group on which every row depends, chosen or not. Any will do for a row that depends on none."""
        groups = self._groups_of_terms(owners_of)
        highest = groups.max(axis=1, keepdims=True)
        if np.any((groups == SEVERAL) | ((groups != NOBODY) & (groups != highest))):
            raise NotConjugate("a row that involves several groups")
        return np.broadcast_to(np.maximum(highest[:, 0], 0), self.count)

    def vetoes(self, point: NamedArrays, groups: np.ndarray | None = None) -> np.ndarray:
        """Where a row that is left out is the only one of its group to rule out a point, as the largest can."""
        found = np.zeros((_length(point), len(self)), bool)
        for some in self.in_pieces(np.arange(len(found) if self.power < 0 else 0)):
            logs = self.at({name: x[some] for name, x in point.items()})
            others = of_the_others(logs, np.zeros(self.count, int) if groups is None else groups)
            found[some] = ((logs == -np.inf) & (others > _HOPELESS))[:, self.chosen]
        return found


@dataclass(frozen=True, eq=False)
class _AtNodes:
    """One variable's terms, under the `blocks` at some `nodes`."""

    rows: RowLikelihood
    pointwise: Pointwise
    blocks: Blocks
    nodes: NamedArrays

    def log_means(self, terms: np.ndarray) -> np.ndarray:
        if self.pointwise.variable.parents <= self.nodes.keys():
            return self._plugged_in[:, terms]
        try:
            return self._by_unknown(self.pointwise.parameters, terms)
        except NotConjugate:
            # A link may be conjugate only in the numbers that these nodes share.
            return self._by_unknown(self._with_numbers, terms)

    @cached_property
    def _with_numbers(self) -> Parameters:
        return self.pointwise.parameters_at({name: x[0, ...] for name, x in self.nodes.items() if np.all(x == x[0])})

    @cached_property
    def _plugged_in(self) -> np.ndarray:
        """Right for the terms in which no inner unknown has a say."""
        logs = self.pointwise.log_densities({**self.rows.typical, **self.nodes}, frozenset(self.nodes))
        return self.rows.power * logs.reshape(len(logs), -1)

    def _by_unknown(self, parameters: Parameters, terms: np.ndarray) -> np.ndarray:
        if parameters.blocked:
            raise NotConjugate(next(iter(parameters.blocked.values())))
        found = np.zeros((_length(self.nodes), len(terms)))
        present = np.flatnonzero(~self.pointwise.is_missing.ravel()[terms])
        y, own = self.pointwise.picked(parameters, terms[present])
        for is_alike, name in _by_lone_unknown(own, len(y), self.blocks.block_of.keys()):
            some = present[is_alike]
            if not is_alike.all():
                y, own = self.pointwise.picked(parameters, terms[some])
            if name is not None and name not in self.blocks.block_of:
                found[:, some] = self._plugged_in[:, terms[some]]
            else:
                found[:, some] = self._by_pair(y, own if name is None else _of_only(own, name))
        return found

    def _by_pair(self, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        variable, blocks = self.pointwise.variable, self.blocks
        if self.rows.power > 0:
            predictive = with_pair(variable, parameters, lambda pair: pair.predict(blocks, **parameters.forms))
            found = np.where(nan_groups(predictive), np.nan, predictive.log_density(y))
            if isinstance(predictive, Univariate) and (nudged := predictive.nudged()) is not predictive:
                # A probability next to 1 has lost the digits of its complement, as a small share does.
                found[np.abs(nudged.log_density(y) - found) * self.rows.least_share > np.finfo(float).eps] = np.nan
            return found
        if parameters.law not in LEFT_OUT:
            raise NotConjugate("a likelihood whose rows cannot be taken out")
        left_out = LEFT_OUT[parameters.law]
        log_density, share = with_pair(variable, parameters, lambda _: left_out(blocks, y, **parameters.forms))
        return np.where(share > self.rows.least_share, -log_density, np.nan)


def _by_lone_unknown(parameters: Parameters, count: int, inner: Set[str]) -> Iterator[tuple[np.ndarray, str | None]]:
    """Sets of rows, where a switch gives some another unknown, or "" for none. With None, a pair takes them all."""
    links = [x for x in parameters.forms.values() if forms.is_link(x)]
    has_inner = any(link.unknowns & inner for link in links)
    named: dict[str | None, np.ndarray] = {None if has_inner else "": np.array(True)}
    if has_inner and len(links) == 1 and len((link := links[0]).shape) == 1 and "sigma" not in parameters.forms:
        is_known = forms.known_where(link)[0]
        named = {"": is_known, None: ~is_known}
        if isinstance(link, Monomial):
            named = {x: link.layout.holds(x, link.columns) & ~is_known for x in sorted(link.unknowns)}
            named[""] = is_known
    return ((np.broadcast_to(is_own, count), name) for name, is_own in named.items() if count and is_own.any())


def _of_only(parameters: Parameters, name: str) -> Parameters:
    own = {key: forms.of_only(x, name) if isinstance(x, Monomial) else x for key, x in parameters.forms.items()}
    return replace(parameters, forms=own)


def of_the_others(logs: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For (node, row, ...): the sum over the other rows of each one's group."""
    by_row = np.moveaxis(logs, 1, 0)
    is_zero = ~(by_row > _HOPELESS)

    def less_its_own(values: np.ndarray) -> np.ndarray:
        return by_group.sums(values, groups, groups.max() + 1)[groups] - values

    if not is_zero.any():
        return np.moveaxis(less_its_own(by_row), 0, 1)
    others = np.where(less_its_own(is_zero * 1.0) > 0, -np.inf, less_its_own(np.where(is_zero, 0, by_row)))
    return np.moveaxis(others, 0, 1)


def _by_row(terms: np.ndarray, count: int) -> np.ndarray:
    rows = terms.reshape(len(terms), count, math.prod(terms.shape[1:]) // count)
    return rows[..., 0] if rows.shape[-1] == 1 else rows.sum(axis=-1)


def _length(nodes: NamedArrays) -> int:
    return len(next(iter(nodes.values()), [None]))
