"""The part of a density that is evaluated as the model writes it, and what its formula shows.

That is the priors of the integrated unknowns, the Potentials, and the rows that have no statistics. The rest comes
from closed forms, which are smooth and are computed in logs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_lecture.model.graph.expression import Evaluator, Expression, Values
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.quadrature.landmarks import MOST_LANDMARKS, Ingredients

INEQUALITIES = ("greater", "greater_equal", "less", "less_equal")

_LINEAR = ("add", "subtract", "negative", "multiply", "identity", "where")
# These are undefined below zero.
_ROOTS_AND_LOGS = ("sqrt", "log", "log2", "log10", "power")
_NUMBERS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Term:
    """An expression, and the values that it needs beside the model's own. It is `whole` if it is a log density."""

    root: Expression
    inputs: Values
    whole: bool = True


class Formula:
    """The terms that depend on the integrated unknowns `names`. Points x have the shape (point, axis)."""

    def __init__(self, problem: Problem, names: Sequence[str], priors: list[Term], others: list[Term]) -> None:
        self.problem, self.names, self.terms = problem, names, priors + others
        self._differences = [(term, node) for term in self.terms for node in self._of_names(term, _differences)]
        self._exponents = [(term, term.root) for term in priors if term.root.unknowns & set(names)]
        self._exponents += [(term, node) for term in self.terms for node in self._of_names(term, _exponents)]
        self._step = 1

    @classmethod
    def of_model(cls, submodel: Submodel, names: Sequence[str]) -> "Formula":
        problem = submodel.problem
        others = [Term(x, {}) for x in submodel.potentials.values() if x.unknowns <= set(names)]
        for kept in submodel.kept_rows:
            for rows in kept.batches:
                if kept.unknowns <= set(names) and kept.uses_pymc(rows):
                    others.append(Term(kept.log_density(rows), kept.values_for(rows)))
                else:
                    others += [Term(x, rows.inputs, whole=False) for x in kept.variable.inputs]
        free = (variable for name, variable in submodel.unknowns.items() if name not in names)
        others += [Term(x, {}, whole=False) for variable in free for x in variable.inputs]
        return cls(problem, names, [Term(problem.log_density(name), {}) for name in names], others)

    @classmethod
    def of_prior(cls, problem: Problem, name: str, parents: Values) -> "Formula":
        return cls(problem, [name], [Term(problem.log_density(name), parents)], [])

    def _of_names(self, term: Term, find: Callable[[Expression], Iterator[Expression]]) -> list[Expression]:
        """The nodes of a term that vary with the integrated unknowns, and with no others."""
        names = set(self.names)
        return [x for x in find(term.root) if x.unknowns & names and x.unknowns <= names | term.inputs.keys()]

    def ingredients(self, x: np.ndarray) -> Ingredients:
        parts, start = [], 0
        while len(some := x[start : start + self._step]):
            parts.append(self._ingredients(some))
            start += len(some)
        return Ingredients.joined(parts)

    def _ingredients(self, x: np.ndarray) -> Ingredients:
        evaluators, differences, largest = self._evaluators(x), [], 1
        for term, node in self._differences:
            curves = _signed(node, evaluators[id(term)], len(x))
            largest = max(largest, curves.shape[1])
            differences.append(_some(curves))
            # A support ends where the first of its rows leaves it.
            if node.is_step(*INEQUALITIES) and curves.shape[1] > 1:
                differences += [curves.min(axis=1, keepdims=True), curves.max(axis=1, keepdims=True)]
        exponents = [_by_point(evaluators[id(term)](node), len(x)) for term, node in self._exponents]
        self._step = _NUMBERS_AT_ONCE // max([largest, *(curves.shape[1] for curves in exponents)]) + 1
        return Ingredients(differences, [*map(_some, exponents)])

    def explains(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Whether a drop to zero between each pair of points is the model's own, and not the work of rounding.

        It is where something passes through a bound. Rounding takes a number onto its bound, and no further.
        """
        return np.array([self._explains(np.stack(pair)) for pair in zip(inside, outside, strict=True)], bool)

    def _explains(self, pair: np.ndarray) -> bool:
        evaluators = self._evaluators(pair)
        wholes = (term for term in self.terms if term.whole and term.root.unknowns)
        if all(np.isfinite(evaluators[id(term)](term.root)[1]).all() for term in wholes):
            return True
        for term in self.terms:
            for node in self._of_names(term, _bounded):
                before, after = np.sign(_signed(node, evaluators[id(term)], 2))
                if np.any(before * after < 0):
                    return True
        return False

    @property
    def ties_axes(self) -> bool:
        """Whether some bound involves two integrated numbers, and so may leave a region too small to find."""
        spaces = self.problem.layout.spaces
        bounds = (node for _, node in self._differences if node.is_step(*INEQUALITIES))
        return any(sum(spaces[name].size for name in node.unknowns) > 1 for node in bounds)

    def _evaluators(self, x: np.ndarray) -> dict[int, Evaluator]:
        point, batched = self.problem.layout.split(x, self.names), frozenset(self.names)
        return {id(term): Evaluator(self.problem.values | dict(term.inputs) | point, batched) for term in self.terms}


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


def _some(curves: np.ndarray) -> np.ndarray:
    """Evenly spaced elements, in memory of their own."""
    if curves.shape[1] <= MOST_LANDMARKS:
        return curves
    return curves[:, np.linspace(0, curves.shape[1] - 1, MOST_LANDMARKS).round().astype(int)]
