"""Where a density jumps as an integrated unknown passes a known value, as a changepoint does at each row.

Two jumps can cancel between neighbouring nodes and leave no trace, so their places are read from the graph.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from bayes_lecture.model.graph.description import Variable
from bayes_lecture.model.graph.expression import Evaluator, Expression, NamedArrays
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Monomial, NotConjugate
from bayes_lecture.model.links.interpret import Interpreter
from bayes_lecture.model.links.layout import Layout
from bayes_lecture.model.problem import Problem
from bayes_lecture.posterior.submodel import Submodel
from bayes_lecture.posterior.switches import COMPARISONS, INEQUALITIES, is_one_of

from .obstacle import NotIntegrable

_ROUNDINGS = ("floor", "ceil", "trunc", "around", "RoundHalfAwayFromZero", "a cast to int", "a cast to uint")

type Crossings = Iterator[tuple[np.ndarray, np.ndarray]]
"""Pairs of arrays that broadcast together: the column of an unknown, and its value."""


def of_model(submodel: Submodel, names: Sequence[str]) -> list[np.ndarray]:
    """For each integrated scalar, the values at which the joint density may jump."""
    problem = submodel.problem
    crossings = [_crossings(problem, submodel.potentials.values(), {}, strict=True)]
    crossings += [_of_variable(problem, variable, {}) for variable in submodel.unknowns.values()]
    for kept in submodel.kept_rows:
        values = ({**rows.inputs, kept.variable.name: rows.values} for rows in kept.batches)
        crossings += [_of_variable(problem, kept.variable, own) for own in values]
    return _by_axis(problem, names, crossings)


def of_expressions(
    problem: Problem, expressions: Iterable[Expression], inputs: NamedArrays, names: Sequence[str]
) -> list[np.ndarray]:
    """The same for some expressions, such as the parameters of new rows."""
    return _by_axis(problem, names, [_crossings(problem, expressions, inputs, strict=True)])


def _by_axis(problem: Problem, names: Sequence[str], crossings: list[Crossings]) -> list[np.ndarray]:
    pairs = [np.broadcast_arrays(*pair) for own in crossings for pair in own]
    columns, values = (np.concatenate([np.zeros(0), *(pair[side].ravel() for pair in pairs)]) for side in range(2))
    axes = problem.layout.joined_columns(names)
    return [np.unique(values[(columns == column) & np.isfinite(values)]) for column in axes]


def _of_variable(problem: Problem, variable: Variable, values: NamedArrays) -> Crossings:
    if variable.parents and variable.distribution.startswith("CustomDist"):
        for node in problem.log_density(variable.name).walk():
            _require_no_jump_inside(node, problem.layout)
    if variable.parameters is not None or variable.pieces or not variable.parents:
        return _crossings(problem, variable.inputs, values, strict=True)
    shape = values[variable.name].shape if variable.name in values else None
    # PyMC's own densities also switch between formulas where nothing jumps.
    return _crossings(problem, [problem.log_density(variable.name, shape)], values, strict=False)


def _crossings(problem: Problem, roots: Iterable[Expression], values: NamedArrays, strict: bool) -> Crossings:
    """If `strict`, many jumps whose places cannot be read are refused. A single one cannot hide."""
    interpret, pending, visited = problem.interpreter(values), list(roots), set()
    while pending:
        if (node := pending.pop()) in visited or all(problem.layout.spaces[x].discrete for x in node.unknowns):
            continue
        visited.add(node)
        _require_no_jump_inside(node, problem.layout)
        if _is_seamless(node, interpret):
            pending += node.inputs[1:]
            continue
        if is_one_of(node, COMPARISONS) and any(map(_varies, node.inputs)):
            try:
                with np.errstate(all="ignore"):
                    yield from _of_comparison(node, interpret)
                continue
            except NotConjugate:
                if strict and node.name in INEQUALITIES and np.size(interpret.evaluate(node)) > 1:
                    raise _unreadable(node) from None
        elif strict and is_one_of(node, (*_ROUNDINGS, "floor_divide")) and _varies(node):
            raise _unreadable(node)
        pending += node.inputs[:1] if node.name == "a parameter check" else node.operands


def _require_no_jump_inside(loop: Expression, layout: Layout) -> None:
    """Each step of a loop could jump at another place, and none of those can be read."""
    pending, visited = list(loop.body), set()
    while pending:
        if (node := pending.pop()) in visited or all(layout.spaces[x].discrete for x in node.unknowns):
            continue
        visited.add(node)
        if is_one_of(node, (*INEQUALITIES, "sign", *_ROUNDINGS, "floor_divide")):
            raise NotIntegrable(
                f"a step of a scan compares or rounds a value that depends on {' and '.join(sorted(node.unknowns))}, "
                "so the density may jump at places that cannot be read. Write a hinge with maximum"
            )
        is_check = node.name == "a parameter check" or _keeps_a_scales_sign(node)
        pending += node.inputs[:1] if is_check else (*node.operands, *node.body)


def _keeps_a_scales_sign(node: Expression) -> bool:
    """Whether it is sigma**-2 * sign(sigma) or abs(tau)**-0.5 * sign(tau), by which PyMC fails a negative scale."""
    if not node.is_step("multiply") or len(node.inputs) != 2:
        return False
    power, sign = node.inputs
    if not (power.is_step("power") and sign.is_step("sign")):
        return False
    base = power.inputs[0]
    return sign.inputs[0] is (base.inputs[0] if base.is_step("abs") else base)


def _is_seamless(node: Expression, interpret: Interpreter) -> bool:
    """Whether it switches between two formulas just where they agree, as a Normal's log cdf does.

    They must agree where the quantity that is compared is on its threshold, whatever the unknowns are otherwise.
    """
    if not node.is_step("where") or not node.inputs[0].is_step(*INEQUALITIES):
        return False
    level, moving = sorted(node.inputs[0].inputs, key=lambda side: bool(side.unknowns))
    if level.unknowns or not moving.inputs or moving.stable:
        return False
    rng, values = np.random.default_rng(0), interpret.evaluate.values
    anywhere = {
        name: values[name] * rng.uniform(0.5, 1.5, values[name].shape)
        for name in sorted(node.unknowns)
        if not interpret.layout.spaces[name].discrete
    }
    at_the_seam = Evaluator({**values, **anywhere})
    at_the_seam.results[moving] = np.asarray(at_the_seam(level), float)
    first, second = np.broadcast_arrays(*map(at_the_seam, node.inputs[1:]))
    are_defined = ~np.isnan(first) & ~np.isnan(second)
    first, second = first[are_defined], second[are_defined]
    return bool(np.isfinite(first).any() and np.allclose(first, second, rtol=1e-12, atol=0))


def _unreadable(node: Expression) -> NotIntegrable:
    return NotIntegrable(
        f"the density jumps at values of {' and '.join(sorted(node.unknowns))} that cannot be read from the model. "
        "Compare one unknown with known values, as in x > c, or write a hinge with maximum"
    )


def _varies(node: Expression) -> bool:
    """Whether it depends on an unknown other than through comparisons, whose own jumps are then its only ones."""
    return node.kind == "unknown" or (
        bool(node.unknowns) and not is_one_of(node, COMPARISONS) and any(map(_varies, node.operands))
    )


def _of_comparison(node: Expression, interpret: Interpreter) -> Crossings:
    if node.name == "sign":
        return _reaching(node.inputs[0], np.zeros(()), interpret)
    known, moving = sorted(node.inputs, key=lambda side: bool(side.unknowns))
    if known.unknowns:
        return _solved(forms.add(interpret(moving), forms.scale(_link(known, interpret), -1.0)), np.zeros(()))
    return _reaching(moving, np.asarray(interpret(known), float), interpret)


def _reaching(node: Expression, level: np.ndarray, interpret: Interpreter) -> Crossings:
    """Where each element of the node passes its `level`. A few places too many do no harm."""
    if is_one_of(node, ("abs",)):
        levels = [level, -level]
    elif is_one_of(node, _ROUNDINGS):
        levels = [np.floor(level) + step for step in (-1, -0.5, 0, 0.5, 1)]
    elif is_one_of(node, ("identity",)) or (node.kind == "transpose" and node.only_adds_leading_axes):
        levels = [level]
    else:
        yield from _solved(_link(node, interpret), level)
        return
    for inner in levels:
        yield from _reaching(node.inputs[0], inner, interpret)


def _link(node: Expression, interpret: Interpreter) -> Any:
    if not forms.is_link(form := interpret(node)):
        raise NotConjugate("an unknown that cancels")
    return form


def _solved(link: Any, level: np.ndarray) -> Crossings:
    if isinstance(link, Monomial) and not link.whole_ndim:
        yield link.columns, link.view.inverse(level / link.coefficient)
        return
    term = forms.single_term(link := forms.affine(link))
    value = (level - link.offset) / term.weights[0]
    yield term.columns[0], np.exp(value) if term.function == "log" else value
