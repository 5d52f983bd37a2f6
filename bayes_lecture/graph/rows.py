"""Which of a model's inputs have one value per row, and which dimension's labels an index stands for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from .expression import MIXED, Evaluator, Expression


@dataclass
class RowInputs:
    """The `pm.Data` behind some expressions. `obstacles` say why those cannot be evaluated at new rows."""

    per_row: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    obstacles: list[str] = field(default_factory=list)


def row_inputs(roots: Iterable[tuple[Expression, int | None]], rows: int, evaluate: Evaluator) -> RowInputs:
    """Follow the axis of the rows down from each root, where it has one, to the leaves."""
    found, seen = RowInputs(), set()
    pending = list(roots)
    while pending:
        if (step := pending.pop()) in seen:
            continue
        seen.add(step)
        node, axis = step
        if axis is None:
            found.shared |= node.data
        elif node.kind == "data" and axis == 0:
            found.per_row.add(node.name)
        elif node.kind == "data":
            found.obstacles.append(f"the rows of {node.name} do not lie along its first axis")
        elif node.kind == "constant":
            if rows == 1 or np.shape(node.value)[axis] != 1:
                found.obstacles.append(
                    "an array with one value for each row is built into the model; make it a pm.Data"
                )
        elif node.name == "a parameter check":
            pending.append((node.inputs[0], axis))
        elif node.kind != "unknown":
            for operand, follows in zip(node.operands, node.follows, strict=False):
                if follows[axis] != MIXED:
                    pending.append((operand, follows[axis]))
                elif operand.data or not node.unknowns:
                    found.shared |= operand.data
                    if rows == 1 or np.shape(evaluate(node))[axis] != 1:
                        found.obstacles.append(f"the model mixes rows, through {node.name}")
    if mixed := sorted(found.per_row & found.shared):
        found.obstacles.append(f"the model mixes the rows of {mixed[0]}, as x - x.mean() does")
    return found


def leaves_along(node: Expression, axis: int | None) -> Iterator[tuple[Expression, int]]:
    """The leaves that have an axis running along this one, with that axis."""
    if axis is None or axis == MIXED:
        return
    if not node.inputs:
        yield node, axis
    for operand, follows in zip(node.operands, node.follows, strict=False):
        yield from leaves_along(operand, follows[axis])


def indexings(roots: Iterable[Expression]) -> Iterator[tuple[Expression, Expression, int]]:
    """Each index, without its casts and new axes, with the expression and the axis that it picks from."""
    for node in {node for root in roots for node in root.walk() if node.name == "indexing" and node.inputs}:
        for position, axis in node.value.items():
            index = node.inputs[position]
            while index.kind == "transpose" or (index.inputs and index.name.startswith("a cast to int")):
                index = index.inputs[0]
            yield index, node.inputs[0], axis
