"""Which group each element of an expression depends on.

A density falls apart into one factor for each group if none of its terms depends on two groups. That is read from the
graph, by letting each group's number flow from the unknowns to the terms.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from . import operations
from .expression import MIXED, Evaluator, Expression, NamedArrays

NOBODY, SEVERAL = -1, -2


def owners(expression: Expression, values: NamedArrays, groups: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each element of the expression, the one group that it depends on, or NOBODY, or SEVERAL.

    Parameters
    ----------
    expression
        Any expression. A log density should have been made `row_by_row`.
    values
        The data, and any valid values of the unknowns. Only shapes and known indices are taken from them.
    groups
        For some unknowns, the group of each element, or NOBODY. All other unknowns belong to nobody.
    """
    evaluate = Evaluator(values)
    last = max((int(own.max(initial=0)) for own in groups.values()), default=0)
    backwards = {name: np.where(own == NOBODY, NOBODY, last - own) for name, own in groups.items()}
    highest = _Highest(evaluate, groups)(expression)
    lowest = last - _Highest(evaluate, backwards)(expression)
    return np.where((highest == lowest) | (highest == NOBODY), highest, SEVERAL)


class _Highest:
    """The highest group number that reaches each element of an expression."""

    def __init__(self, evaluate: Evaluator, groups: Mapping[str, np.ndarray]) -> None:
        self.evaluate, self.groups = evaluate, groups
        self._found: dict[Expression, np.ndarray] = {}

    def __call__(self, node: Expression) -> np.ndarray:
        if node not in self._found:
            self._found[node] = np.broadcast_to(self._find(node), np.shape(self.evaluate(node)))
        return self._found[node]

    def _find(self, node: Expression) -> np.ndarray:
        if not node.unknowns & self.groups.keys():
            return np.array(NOBODY)
        if node.kind == "unknown":
            return self.groups[node.name]
        first, *others = node.inputs
        # These only move elements about, so they can move the numbers too.
        if node.kind == "join":
            return node.compute(*map(self, node.inputs))
        if node.kind == "gather" and not any(index.unknowns for index in others):
            return node.compute(self(first), *map(self.evaluate, others))
        highest = np.array(NOBODY)
        for operand, follows in zip(node.operands, node.follows, strict=False):
            highest = np.maximum(highest, _along_output(self(operand), follows))
        return highest


def _along_output(numbers: np.ndarray, follows: tuple[int | None, ...]) -> np.ndarray:
    """An input's numbers on the output's axes. Every element of an axis that is not followed reaches every output."""
    order = tuple(None if axis == MIXED else axis for axis in follows)
    combined = tuple(axis for axis in range(numbers.ndim) if axis not in order)
    return operations.transpose(order, numbers.ndim, numbers.max(combined, keepdims=True, initial=NOBODY))


def row_by_row(log_density: Expression) -> Expression:
    """The same log density, in which an invalid parameter rules out only its own rows. PyMC rules out them all."""
    rebuilt: dict[Expression, Expression] = {}

    def rebuild(node: Expression) -> Expression:
        if node not in rebuilt and node.inputs and node.unknowns:
            copy = replace(node, inputs=tuple(map(rebuild, node.inputs)), stable=node.stable and rebuild(node.stable))
            rebuilt[node] = _checked_by_row(copy) if node.name == "a parameter check" else copy
        return rebuilt.get(node, node)

    return rebuild(log_density)


def _checked_by_row(check: Expression) -> Expression:
    value, *conditions = check.inputs
    for condition in (each for root in conditions for each in _conditions_in(root)):
        # A condition with more axes than the rows is about each row's vector. One that is known is about all rows.
        kept = min(condition.ndim, value.ndim) if condition.unknowns else 0
        follows = tuple(range(value.ndim)), (*(None,) * (value.ndim - kept), *range(kept))
        compute = partial(_where_valid, condition.ndim, follows[1])
        value = Expression("other", "a check of each row", value.ndim, compute, (value, condition), follows, True)
    return value


def _conditions_in(node: Expression) -> Iterator[Expression]:
    """The arrays that must be true throughout, for a single truth value to be."""
    if node.name == "stack" or (node.name == "all" and not node.ndim):
        for part in node.inputs:
            yield from _conditions_in(part)
    else:
        yield node


def _where_valid(ndim: int, order: tuple[int | None, ...], value: np.ndarray, condition: np.ndarray) -> np.ndarray:
    combined = tuple(axis - ndim for axis in range(ndim) if axis not in order)
    valid = operations.transpose(order, ndim, np.all(condition, combined, keepdims=True))
    own_axes = tuple(range(-len(order), 0))
    if any(valid.shape[axis] not in (1, value.shape[axis]) for axis in own_axes):
        # Its axes are not the rows', as those of a mixture's weights are not. So it is about all rows.
        valid = valid.all(axis=own_axes, keepdims=True)
    return np.where(valid, value, -np.inf)
