"""`exact[expression]`."""

from dataclasses import replace

import numpy as np

from bayes_lecture.data.labelling import declared_labels
from bayes_lecture.distributions import Distribution
from bayes_lecture.labels import Labels
from bayes_lecture.model.graph.asked import read_expression
from bayes_lecture.model.graph.expression import MIXED, Expression
from bayes_lecture.model.graph.read import refuse_changing_shapes
from bayes_lecture.model.problem import Problem
from bayes_lecture.model.rows.group_proof import Grouping, is_alike_in_any_order
from bayes_lecture.posterior.posterior import Posterior


def distribution_of(posterior: Posterior, variable: object) -> Distribution:
    problem = posterior.problem
    name, expression = read_expression(variable, problem.description)
    if name in problem.shapes and expression.kind == "unknown":
        return posterior.proper_marginal(name)
    _require_same_positions(problem, expression)
    _require_a_shape(problem, expression)
    marginal = posterior.of_expression(expression, name)
    labels = _labels(problem, name, _dims(problem, expression), marginal.shape)
    marginal = marginal.labelled(labels, marginal.improper, marginal.reason)
    if marginal.improper is not None and marginal.improper.all():
        marginal.require_proper()
    return marginal


def _require_a_shape(problem: Problem, expression: Expression) -> None:
    try:
        refuse_changing_shapes(problem.description, [expression], problem.values)
        problem.evaluate(expression)
    except (ValueError, IndexError) as error:
        shapes = ", ".join(f"{name} has the shape {problem.shapes[name]}" for name in sorted(expression.unknowns))
        raise type(error)(f"the expression does not fit this solution, in which {shapes}: {error}") from None


def _require_same_positions(problem: Problem, expression: Expression) -> None:
    """Once a new group has been sorted in before an old one, p[0] could mean either."""
    for dim, labels in problem.coords.items():
        if labels is problem.description.coords[dim]:
            continue
        declared = declared_labels(problem.description, dim)
        if problem.index(dim)[: len(declared)].equals(declared):
            continue
        if not is_alike_in_any_order(Grouping.of(problem, dim), expression):
            raise ValueError(
                f"new labels have moved the groups of {dim}, so a position could mean the model's order or the "
                "solution's. Use contrast(), or declare this as a Deterministic, which keeps the groups in place."
            )


def _dims(problem: Problem, expression: Expression) -> tuple[str | None, ...]:
    """The dimension that each axis inherits, where the inputs agree on one."""
    found: dict[Expression, tuple[str | None, ...]] = {}

    def of(node: Expression) -> tuple[str | None, ...]:
        if node.kind in ("unknown", "data"):
            declared = tuple(problem.description.dims.get(node.name, ()))
            return declared if len(declared) == node.ndim else (None,) * node.ndim
        if node not in found:
            each: list[set[str | None]] = [set() for _ in range(node.ndim)]
            for operand, follows in zip(node.operands, node.follows, strict=False):
                for dims, axis in zip(each, follows, strict=False):
                    if axis is not None and axis != MIXED:
                        dims.add(of(operand)[axis])
            found[node] = tuple(min(known) if len(known := {x for x in dims if x}) == 1 else None for dims in each)
        return found[node]

    return of(expression)


def _labels(problem: Problem, name: str, dims: tuple[str | None, ...], shape: tuple[int, ...]) -> Labels:
    """A Deterministic has those that were declared. A dimension that occurs again is numbered, as in `arm_2`."""
    labels = problem.labels(name, shape)
    if name in problem.description.dims:
        return labels
    names = [
        default if dim is None else f"{dim}_{axis + 1}" if dim in dims[:axis] else dim
        for axis, (dim, default) in enumerate(zip(dims, labels.dims, strict=True))
    ]
    coords: list[np.ndarray] = [problem.axis_labels(dim, length) for dim, length in zip(dims, shape, strict=True)]
    return replace(labels, dims=tuple(names), coords=tuple(coords))
