"""Unknowns that reach the rest of a model only through comparisons, as a changepoint does."""

from collections.abc import Iterable

from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Expression, NamedArrays

from .submodel import Submodel

INEQUALITIES = ("greater", "greater_equal", "less", "less_equal")
COMPARISONS = (*INEQUALITIES, "equal", "not_equal", "sign")


def only_switches(
    submodel: Submodel, names: frozenset[str], free: Iterable[Variable]
) -> list[tuple[Expression, NamedArrays]]:
    """The comparisons through which alone these unknowns reach the rest, with their inputs; or none if others do."""
    if any(x.unknowns & names for x in submodel.statistics if not isinstance(x, KeptRows)):
        return []
    uses = [(kept.variable, rows.inputs) for kept in submodel.kept_rows for rows in kept.batches]
    found = []
    for variable, inputs in uses + [(x, {}) for x in free]:
        pending, visited = list(variable.inputs), set()
        while pending:
            if (node := pending.pop()) in visited or not node.unknowns & names:
                continue
            visited.add(node)
            if is_one_of(node, COMPARISONS) and node.unknowns <= names:
                found.append((node, inputs))
            elif node.kind == "unknown":
                return []
            else:
                pending += node.operands
    return found


def is_one_of(node: Expression, names: tuple[str, ...]) -> bool:
    """A cast's name ends with its number of bits."""
    return bool(node.inputs) and node.name.rstrip("0123456789") in names
