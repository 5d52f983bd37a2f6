"""The part of a density that is evaluated as the model writes it, and what its formula shows.

That is the priors of the integrated unknowns, the Potentials, and the rows that have no statistics. The rest comes
from closed forms, which are smooth and are computed in logs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_lecture.caching import remembered
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.graph.owners import row_by_row
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.nodes import Nodes
from bayes_lecture.posterior.outer_unknowns import typical_value
from bayes_lecture.posterior.switches import INEQUALITIES
from bayes_lecture.quadrature import by_group, landmarks
from bayes_lecture.quadrature.landmarks import Ingredient
from bayes_lecture.quadrature.scans import most_landmarks

_LINEAR = ("add", "subtract", "negative", "multiply", "identity", "where")
# These are undefined below zero.
_ROOTS_AND_LOGS = ("sqrt", "log", "log2", "log10", "power")
_NUMBERS_AT_ONCE = 2**21
# A closed form multiplies a few numbers, and may overflow once they are this large or this small.
_VAST = 1e100


@dataclass(frozen=True, eq=False)
class Term:
    """An expression, and the values that it needs beside the model's own. It is `whole` if it is a log density."""

    root: Expression
    inputs: NamedArrays
    whole: bool = True


class Formula:
    """The terms that depend on the integrated unknowns `names`. Layers x are (layer, axis).

    `groups_of` gives the group of each element of an expression, and there are `groups` of those.
    """

    def __init__(
        self,
        problem: Problem,
        names: Sequence[str],
        priors: list[Term],
        others: list[Term],
        groups: int,
        groups_of: Callable[[Expression, NamedArrays], np.ndarray],
    ) -> None:
        self.problem, self.names, self.terms = problem, names, priors + others
        self.groups, self._groups_of = groups, groups_of
        self._differences = [(term, node) for term in self.terms for node in self._of_names(term, _differences)]
        self._exponents = [(term, term.root) for term in priors if term.root.unknowns & set(names)]
        self._exponents += [(term, node) for term in self.terms for node in self._of_names(term, _exponents)]
        self._of_data = {term: Evaluator(problem.values | dict(term.inputs)) for term in self.terms}
        self._layers_at_once = 1

    @classmethod
    def of_model(cls, nodes: Nodes) -> "Formula":
        others = [term for state in nodes.conditional.some_states() for term in _terms(nodes, state)]
        priors = [Term(row_by_row(nodes.problem.log_density(name)), {}) for name in nodes.names]
        return cls(nodes.problem, nodes.names, priors, others, nodes.groups, nodes.groups_of)

    def _of_names(self, term: Term, find: Callable[[Expression], Iterator[Expression]]) -> list[Expression]:
        """The nodes of a term that vary with the integrated unknowns, and with no others."""
        names = set(self.names)
        return [x for x in find(term.root) if x.unknowns & names and x.unknowns <= names | term.inputs.keys()]

    @remembered
    def _owned(self, term: Term, node: Expression, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Which of a node's `size` elements belong to a group, and to which."""
        groups = np.broadcast_to(self._groups_of(node, term.inputs).ravel(), size)
        return np.flatnonzero(groups >= 0), groups[groups >= 0]

    def ingredients(self, x: np.ndarray) -> list[Ingredient]:
        parts, start = [], 0
        while len(some := x[start : start + self._layers_at_once]):
            parts.append(self._ingredients(some))
            start += len(some)
        return landmarks.joined(parts)

    def _ingredients(self, x: np.ndarray) -> list[Ingredient]:
        evaluators, found, largest = self._evaluators(x), [], 1
        for sources, is_exponent in ((self._differences, False), (self._exponents, True)):
            for term, node in sources:
                curves = _signed(node, evaluators[term], len(x))
                largest = max(largest, curves.shape[1])
                chosen, groups = self._some(term, node, curves.shape[1])
                found.append(Ingredient(curves[:, chosen], groups, is_exponent))
                # A support ends where the first of its rows leaves it.
                if node.is_step(*INEQUALITIES) and curves.shape[1] > self.groups:
                    extremes = (sign * self._maxima(term, node, sign * curves) for sign in (-1, 1))
                    found += [Ingredient(own, np.arange(self.groups), False) for own in extremes]
        self._layers_at_once = _NUMBERS_AT_ONCE // largest + 1
        return found

    @remembered
    def _some(self, term: Term, node: Expression, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced elements of each group, and their groups."""
        elements, groups = self._owned(term, node, size)
        some = landmarks.thinned([landmarks.Marks(elements.astype(float), groups)], most_landmarks(self.groups))
        return some.values.astype(int), some.groups

    def _maxima(self, term: Term, node: Expression, values: np.ndarray) -> np.ndarray:
        """From a node's (layer, element) to (layer, group)."""
        elements, groups = self._owned(term, node, values.shape[1])
        return by_group.maxima(values.T[elements], groups, self.groups).T

    def explains(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """As (layer, group): whether a drop to zero between two layers is the model's own, and not rounding's.

        It is where something passes through a bound. Rounding takes a number onto its bound, and no further.
        """
        return np.array([self._explains(np.stack(pair)) for pair in zip(inside, outside, strict=True)], bool)

    def _explains(self, pair: np.ndarray) -> np.ndarray:
        evaluators = self._evaluators(pair)
        is_zero, has_crossed = self.is_extreme(pair[0]), np.zeros(self.groups, bool)
        for term in self.terms:
            if term.whole and term.root.unknowns:
                outside = _by_point(evaluators[term](term.root), 2)[1:]
                is_zero |= self._maxima(term, term.root, 1.0 * ~np.isfinite(outside))[0] > 0
            for node in self._of_names(term, _bounded):
                before, after = np.sign(_signed(node, evaluators[term], 2))
                has_crossed |= self._maxima(term, node, 1.0 * (before * after < 0)[None])[0] > 0
        # Where no formula is zero, the drop comes from a closed form, which rounds only at extreme parameters.
        return has_crossed | ~is_zero

    @np.errstate(all="ignore")
    def is_extreme(self, x: np.ndarray) -> np.ndarray:
        """For each group at one layer: whether a closed form is given vast or minute numbers, as by exp(b * year)."""
        found, names = np.zeros(self.groups, bool), frozenset(self.names)
        point = self.problem.layout.split(x[None], self.names)
        for term in (term for term in self.terms if not term.whole and term.root.unknowns & names):
            # A closed form splits exp(a + b * x) into two factors, whatever a may be.
            others = {name: typical_value(self.problem, name) for name in term.root.unknowns - names}
            evaluate = Evaluator(self.problem.values | others | dict(term.inputs) | point, names)
            for node in term.root.walk():
                if node.unknowns & names and (node is term.root or node.is_step("exp", "power")):
                    sizes = np.abs(_by_point(evaluate(node), 1))
                    is_true_zero = (sizes == 0) & (not node.is_step("exp"))
                    is_far = (sizes > _VAST) | ((sizes < 1 / _VAST) & ~is_true_zero)
                    found |= self._maxima(term, node, 1.0 * is_far)[0] > 0
        return found

    @property
    def ties_axes(self) -> bool:
        """Whether some bound involves two integrated numbers, and so may leave a region too small to find."""
        spaces = self.problem.layout.spaces
        bounds = (node for _, node in self._differences if node.is_step(*INEQUALITIES))
        return any(sum(spaces[name].size for name in node.unknowns) > self.groups for node in bounds)

    def _evaluators(self, x: np.ndarray) -> dict[Term, Evaluator]:
        point, batched = self.problem.layout.split(x, self.names), frozenset(self.names)
        return {term: evaluate.at(point, batched) for term, evaluate in self._of_data.items()}


def _terms(nodes: Nodes, state: NamedArrays) -> Iterator[Term]:
    """All but the priors of the integrated unknowns, in one `state` of any discrete ones."""
    submodel, names = nodes.conditional.submodel, set(nodes.names)

    def is_whole(unknowns: frozenset[str]) -> bool:
        return unknowns <= names | state.keys() and bool(unknowns & names)

    yield from (Term(x, state) for x in submodel.potentials.values() if is_whole(x.unknowns))
    for kept in submodel.kept_rows:
        for rows in kept.batches:
            if is_whole(kept.unknowns) and kept.uses_pymc(rows):
                yield Term(row_by_row(kept.log_density(rows)), kept.values_for(rows) | dict(state))
            else:
                yield from (Term(x, {**rows.inputs, **state}, whole=False) for x in kept.variable.inputs)
    kept_names = {kept.variable.name for kept in submodel.kept_rows}
    of_reduced = (x for name, variable in submodel.observed.items() if name not in kept_names for x in variable.inputs)
    yield from (Term(x, state, whole=False) for x in of_reduced if x.unknowns and x.unknowns <= names and not x.data)
    yield from (Term(x, state, whole=False) for variable in nodes.conditional.inner.values() for x in variable.inputs)


def _differences(root: Expression) -> Iterator[Expression]:
    """The inequalities, and the sums that something bends. The other sums only add up the log density's terms."""
    pending, visited = [(root, False)], set()
    while pending:
        node, is_bent = step = pending.pop()
        if step in visited or not node.unknowns:
            continue
        visited.add(step)
        if node.is_step(*INEQUALITIES) or (is_bent and node.is_step("add", "subtract")):
            yield node
        bends = node.kind == "elementwise" and not node.is_step(*_LINEAR)
        is_inner = (is_bent or bends) and not node.is_step(*INEQUALITIES) and _shifted_exponent(node) is None
        pending += [(operand, is_inner) for operand in node.operands]


def _exponents(root: Expression) -> Iterator[Expression]:
    """The log densities of a mixture's components, and the logarithm of any other bump."""
    for node in root.walk():
        if node.is_step("exp"):
            yield _shifted_exponent(node) or node.inputs[0]


def _shifted_exponent(node: Expression) -> Expression | None:
    """x, where the node is exp(x − max x), as in a log-sum-exp."""
    if not node.is_step("exp") or not node.inputs[0].is_step("subtract"):
        return None
    x, shift = node.inputs[0].inputs
    while shift.kind == "transpose":
        shift = shift.inputs[0]
    return x if shift.name in ("max", "maximum") else None


def _bounded(root: Expression) -> Iterator[Expression]:
    for node in root.walk():
        if node.is_step(*INEQUALITIES):
            yield node
        elif node.is_step(*_ROOTS_AND_LOGS) and not (node.is_step("power") and _is_whole(node.inputs[1])):
            yield node.inputs[0]


def _is_whole(exponent: Expression) -> bool:
    return not exponent.unknowns and not exponent.data and bool(np.all(Evaluator({})(exponent) % 1 == 0))


def _signed(node: Expression, evaluate: Evaluator, count: int) -> np.ndarray:
    """A node's value as (point, element). For an inequality, that is the gap between its sides."""
    if not node.is_step(*INEQUALITIES):
        return _by_point(evaluate(node), count)
    left, right = (np.asarray(evaluate(side), float) for side in node.inputs)
    with np.errstate(all="ignore"):
        return _by_point(left - right, count)


def _by_point(values: np.ndarray, count: int) -> np.ndarray:
    return np.asarray(values, float).reshape(count, -1)
