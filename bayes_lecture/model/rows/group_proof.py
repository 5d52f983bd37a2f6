"""The proof that adding a group to a solution equals solving a model that had the group from the start.

A new group lengthens every unknown that has the dimension, and may move the positions of the other groups. Earlier
rows are gone by then, and only their statistics move along. That is right if

1. given any unknowns that they share, the groups have independent priors that are all alike, so that the model says
   what a new group's prior is;
2. no other unknown depends on the groups;
3. a row sees only the groups that it looks up, and its index serves for nothing but the lookup;
4. Potentials and Deterministics, which are computed afresh, are defined for any number of groups.

A part of the model may also name a group by a fixed position, as `theta[0]` does. New groups then come last.
"""

from dataclasses import dataclass

import numpy as np

from bayes_lecture.model.graph.axes import Read, bare_index, is_indexing, is_leaf, measured, reads
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import MIXED, Expression
from bayes_lecture.model.graph.sizes import declared_lengths
from bayes_lecture.model.problem import Problem

from .row_proof import density_expressions, is_plain
from .schema import schema_of

_REDUCTIONS = ("sum", "prod", "max", "min", "all", "any")
_KNOWN_ARRAY = "an expression holds a value for each of the present groups"


class CannotGrow(Exception):
    """The proof fails, for the reason given."""


@dataclass(frozen=True)
class Grouping:
    """A dimension, with the `unknowns` that have it and the `indexes` that look its groups up."""

    problem: Problem
    dim: str
    unknowns: frozenset[str]
    indexes: frozenset[str]

    @classmethod
    def of(cls, problem: Problem, dim: str) -> "Grouping":
        unknowns = (name for name in problem.shapes if dim in problem.description.dims.get(name, ()))
        indexes = (name for name, axis in schema_of(problem).indexes.items() if axis.dim == dim)
        return cls(problem, dim, frozenset(unknowns), frozenset(indexes))

    @property
    def lengths(self) -> set[Read]:
        """The axes whose length is the number of groups."""
        return {Read(name, 0) for name in self.unknowns}


def prove_growth(grouping: Grouping) -> bool:
    """Raise `CannotGrow` unless all four conditions hold. The result says whether groups may change position."""
    problem, description = grouping.problem, grouping.problem.description
    for name in [*description.data, *description.observed]:
        if grouping.dim in description.dims.get(name, ()):
            raise CannotGrow(f"{name} has one value for each group")

    for name, variable in description.unknowns.items():
        if name in grouping.unknowns:
            _require_priors_alike(grouping, variable)
        else:
            _require_no_part_in_groups(grouping, variable)

    walk = _Walk(grouping)
    for name, variable in description.observed.items():
        for expression in (variable.value, *density_expressions(problem, variable)):
            if walk.axes(expression) or walk.pools:
                raise CannotGrow(f"the rows of {name} depend on all the groups")

    for expression in (*description.potentials.values(), *description.deterministics.values()):
        walk.axes(expression)
    return not walk.names_positions


def is_alike_in_any_order(grouping: Grouping, expression: Expression) -> bool:
    """Whether an expression is shown to mean the same, wherever the groups stand."""
    walk = _Walk(grouping)
    try:
        walk.axes(expression)
    except CannotGrow:
        return False
    return not walk.names_positions


def _require_priors_alike(grouping: Grouping, variable: Variable) -> None:
    """Condition 1."""
    name, problem = variable.name, grouping.problem
    batch_ndim = len(variable.shape) - variable.event_ndim
    if (
        not (is_plain(variable) or variable.mixture)
        or batch_ndim < 1
        or grouping.dim in problem.description.dims[name][1:]
    ):
        raise CannotGrow(f"{name} is not a set of independent groups along its first axis")

    for parameter, event_ndim in _parameters(variable):
        walk = _Walk(grouping)
        axes = walk.axes(parameter)
        # The axis that broadcasting lines up with the groups. It is negative if the parameter has too few.
        own = parameter.ndim - event_ndim - batch_ndim
        one_for_each = axes == {own}
        one_for_all = not axes and (own < 0 or walk.is_repeated(parameter, own))
        if not (one_for_each or one_for_all) or walk.pools or walk.looks_up:
            raise CannotGrow(f"the groups of {name} do not share one scalar prior")


def _parameters(variable: Variable) -> list[tuple[Expression, int]]:
    """Each with the number of its last axes that belong to one element's prior."""
    if variable.mixture is None:
        return list(zip(variable.inputs, variable.parameter_ndims, strict=True))
    components = variable.mixture.components
    own = [(x, ndim + (len(components) == 1)) for part in components for x, ndim in _parameters(part)]
    return [(variable.mixture.weights, 1), *own]


def _require_no_part_in_groups(grouping: Grouping, variable: Variable) -> None:
    """Condition 2."""
    problem = grouping.problem
    expressions = (*density_expressions(problem, variable), *declared_lengths(problem.description, variable.name))
    changing = grouping.lengths | {Read(name, 0) for name in (grouping.dim, *grouping.indexes)}
    if any(reads(expression) & changing for expression in expressions):
        raise CannotGrow(f"{variable.name} depends on the groups")


class _Walk:
    """Finds, from the leaves up, which axes of an expression run over the groups.

    It accepts only steps that are defined for any number of groups, and notes on its way whether any step

    - `pools` the groups, as their mean or their number does;
    - `looks_up` a group, by an index or by a fixed position;
    - `names_positions` that are fixed.
    """

    def __init__(self, grouping: Grouping) -> None:
        self.grouping = grouping
        self.pools = self.looks_up = self.names_positions = False
        self._axes: dict[Expression, set[int]] = {}

    def axes(self, node: Expression) -> set[int]:
        if node not in self._axes:
            self._axes[node] = self._find_axes(node)
        return self._axes[node]

    def is_repeated(self, node: Expression, axis: int) -> bool:
        """Whether one element serves all groups. Beside a single group, an array of one could be that group's own."""
        problem = self.grouping.problem
        if not reads(node, axis):
            return True
        declared = problem.description.coords[self.grouping.dim]
        return len(declared) != 1 and problem.evaluate(node).shape[axis] == 1

    def _find_axes(self, node: Expression) -> set[int]:
        if is_leaf(node):
            return self._of_leaf(node)
        if measured(node) is not None:
            self.pools |= self._counts_groups(reads(node))
            return set()
        if node.name == "a parameter check":
            return self.axes(node.inputs[0])
        if node.kind == "broadcast":
            return self._of_broadcast(node)
        return self._of_operation(node)

    def _of_leaf(self, leaf: Expression) -> set[int]:
        # A lookup does not walk its index, so any index that is reached here serves as a number.
        if leaf.kind == "data" and leaf.name in self.grouping.indexes:
            raise CannotGrow(f"{leaf.name} is also used as a number, and a new group has none")
        if leaf.kind == "constant":
            self._counts_groups({Read.of(leaf, 0)})
        return {0} if leaf.kind == "unknown" and leaf.name in self.grouping.unknowns else set()

    def _counts_groups(self, found: set[Read]) -> bool:
        """An unknown's length keeps up with new groups, but the dimension's own was read once and for all."""
        if Read(self.grouping.dim, 0) in found:
            raise CannotGrow(f"the length of {self.grouping.dim} is used as a number")
        return bool(found & self.grouping.lengths)

    def _of_broadcast(self, node: Expression) -> set[int]:
        array = node.inputs[0]
        axes = {node.follows[0].index(axis) for axis in self.axes(array)}
        for axis in range(node.ndim):
            length = reads(node, axis)
            if self._counts_groups(length) or axis in axes:
                if not length <= self.grouping.lengths:
                    raise CannotGrow(_KNOWN_ARRAY)
                axes.add(axis)
        return axes

    def _of_operation(self, node: Expression) -> set[int]:
        index_positions = self._check_lookups(node) if is_indexing(node) else set()
        operands = [
            pair for i, pair in enumerate(zip(node.inputs, node.follows, strict=True)) if i not in index_positions
        ]

        kept = {follows.index(own) for x, follows in operands for own in self.axes(x) if own in follows}
        # Whatever else runs along the groups must be the groups too, or the same for all of them.
        for operand, follows in operands:
            for own in (follows[axis] for axis in kept):
                if own is not None and own not in self.axes(operand) and not self.is_repeated(operand, own):
                    raise CannotGrow(_KNOWN_ARRAY)

        for operand, follows in operands:
            picked = set(node.value.values()) if is_indexing(node) and operand is node.inputs[0] else set()
            if self.axes(operand) - set(follows) - picked:
                return kept | self._after_pooling(node)
        return kept

    def _check_lookups(self, node: Expression) -> set[int]:
        """Check every index that stands for groups or picks from them, and give its position among the inputs."""
        positions = set()
        for position, axis in node.value.items():
            index = bare_index(node.inputs[position])
            is_label = index.kind == "data" and index.name in self.grouping.indexes
            picks_groups = axis in self.axes(node.inputs[0])
            if is_label and not picks_groups:
                raise CannotGrow(f"{index.name} also picks from an array that has no place for a new group")
            if picks_groups and not is_label:
                self._require_fixed_position(node.inputs[position])
            if picks_groups:
                self.looks_up = True
                positions.add(position)
        return positions

    def _require_fixed_position(self, index: Expression) -> None:
        """A position from the end, or a mask, would mean something else once there are more groups."""
        if not index.data and not index.unknowns:
            self.axes(index)
            position = np.asarray(self.grouping.problem.evaluate(index))
            if position.dtype.kind in "iu" and np.all(position >= 0):
                self.names_positions = True
                return
        raise CannotGrow("a group is picked by a position that is computed, or counted from the end")

    def _after_pooling(self, node: Expression) -> set[int]:
        """The axes that still run over groups, after an operation that combines different ones."""
        self.pools = True
        mixed = {axis for axis, own in enumerate(node.follows[0]) if own == MIXED}
        if node.name in _REDUCTIONS:
            return set()
        if node.kind == "matmul":
            left, right = node.inputs
            if left.ndim - 1 in self.axes(left) and right.ndim - 2 in self.axes(right):
                return set()
            raise CannotGrow(_KNOWN_ARRAY)
        if node.name == "softmax" and len(mixed) == 1:
            return mixed
        if is_indexing(node) and len(mixed) == 1:
            # A slice, such as theta[1:].
            for bound in node.inputs[1:]:
                self._require_fixed_position(bound)
            return mixed
        raise CannotGrow(f"the order or the number of the groups matters to {node.name}")
