"""What an expression reads, and which of its inputs run along one of its axes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .expression import MIXED, Expression

type Along = tuple[Expression, int]
"""An expression, and one of its axes."""


class Read(NamedTuple):
    """One axis of a leaf, whose length or elements have a say in some result.

    `leaf` is the name of a `pm.Data`, an unknown or a dimension's length, and a nameless constant stands for itself.
    A scalar counts as having the one axis 0.
    """

    leaf: str | Expression
    axis: int

    @classmethod
    def of(cls, leaf: Expression, axis: int) -> "Read":
        return cls(leaf.name or leaf, axis)


@dataclass
class Trace:
    """What makes up element i along one axis of some expressions.

    Element i depends on element i of each of the `leaves` and the `mixers`, and on all of what is read `whole`.
    A mixer is an operation that the axis cannot be followed through, such as a cumulative sum or a lag.
    `lengths` is what says how long the axis is, where one value is repeated along it.
    """

    leaves: list[Along] = field(default_factory=list)
    mixers: list[Along] = field(default_factory=list)
    whole: set[Read] = field(default_factory=set)
    lengths: set[Read] = field(default_factory=set)


def trace(roots: Iterable[tuple[Expression, int | None]]) -> Trace:
    """Follow one axis of each root down to the leaves. A root that lacks the axis comes with None."""
    found, visited = Trace(), set()
    pending = list(roots)
    while pending:
        if (step := pending.pop()) in visited:
            continue
        visited.add(step)
        node, axis = step
        if axis is None:
            found.whole |= reads(node)
        elif is_leaf(node):
            found.leaves.append((node, axis))
            found.whole |= {Read.of(node, other) for other in range(node.ndim) if other != axis}
        elif node.name == "a parameter check":
            # One invalid element makes the whole density zero, which the product of the elements would be anyway.
            pending.append((node.inputs[0], axis))
        elif _mixes(node, axis):
            found.mixers.append((node, axis))
            found.whole |= reads(node)
        else:
            pending += [(x, follows[axis]) for x, follows in zip(node.operands, node.follows, strict=False)]
            if node.kind == "broadcast":
                found.lengths |= reads(node, axis)
                found.whole.update(*(reads(node, other) for other in range(node.ndim) if other != axis))
    return found


def reads(root: Expression, length_of: int | None = None) -> set[Read]:
    """All that the value of an expression depends on, or else all that the length of one of its axes does."""
    found, visited = set[Read](), set()
    pending = [(root, length_of)]
    while pending:
        if (step := pending.pop()) in visited:
            continue
        visited.add(step)
        node, axis = step
        if is_leaf(node):
            axes = range(max(node.ndim, 1)) if axis is None else [axis]
            found |= {Read.of(node, own) for own in axes}
        else:
            pending += _behind_value(node) if axis is None else _behind_length(node, axis)
    return found


def _behind_value(node: Expression) -> list[tuple[Expression, int | None]]:
    if (lengths := measured(node)) is not None:
        return list(lengths)
    if node.kind == "broadcast":
        return [(node.inputs[0], None), *((node, axis) for axis in range(node.ndim))]
    if _picks_by_constants(node) and (stack := node.inputs[0]).name == "stack":
        # This is how PyTensor takes one length from a size.
        return [(stack.inputs[position], None) for position in _picked(node, len(stack.inputs))]
    return [(x, None) for x in node.inputs]


def _behind_length(node: Expression, axis: int) -> list[tuple[Expression, int | None]]:
    if _mixes(node, axis):
        return [(node, None)]
    if node.kind == "broadcast" and node.inputs[1].ndim == 0:
        # Its further inputs are the lengths themselves, and not an array to take them from.
        return [(node.inputs[1 + axis], None)]
    along = ((x, follows[axis]) for x, follows in zip(node.inputs, node.follows, strict=False))
    return [(x, own) for x, own in along if own is not None]


def measured(node: Expression) -> list[Along] | None:
    """The axes whose lengths the node holds, if it is `x.shape` or a part of that."""
    if node.kind == "shape":
        array = node.inputs[0]
        # The lengths of this array are the numbers of its axes.
        numbered = np.empty(range(array.ndim))
        return [(array, int(axis)) for axis in np.ravel(node.compute(numbered))]
    if _picks_by_constants(node) and (lengths := measured(node.inputs[0])) is not None:
        return [lengths[position] for position in _picked(node, len(lengths))]
    return None


def _picks_by_constants(node: Expression) -> bool:
    """Whether the node indexes a vector with numbers that are written into the model."""
    return is_indexing(node) and node.inputs[0].ndim == 1 and all(x.kind == "constant" for x in node.inputs[1:])


def _picked(node: Expression, length: int) -> list[int]:
    return np.ravel(node.compute(np.arange(length), *(x.value for x in node.inputs[1:]))).tolist()


def _mixes(node: Expression, axis: int) -> bool:
    """An operation with no inputs at all, such as an empty stack, cannot be followed either."""
    return not node.follows or any(follows[axis] == MIXED for follows in node.follows)


def is_leaf(node: Expression) -> bool:
    return node.kind in ("constant", "data", "unknown")


def is_indexing(node: Expression) -> bool:
    return node.kind == "gather" and node.name == "indexing"


def bare_index(index: Expression) -> Expression:
    """An index without its casts and new axes."""
    while index.kind == "transpose" or (index.inputs and index.name.startswith("a cast to int")):
        index = index.inputs[0]
    return index


def lookups(roots: Iterable[Expression]) -> Iterator[tuple[Expression, Along]]:
    """Each bare index, with the expression and the axis that it picks from."""
    for node in dict.fromkeys(node for root in roots for node in root.walk() if is_indexing(node)):
        for position, axis in node.value.items():
            yield bare_index(node.inputs[position]), (node.inputs[0], axis)
