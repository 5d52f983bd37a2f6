"""The marginal of an expression, where a named distribution or a mixture of such holds it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks, transformed
from bayes_lecture.distributions import Distribution
from bayes_lecture.model.graph.expression import Expression
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, Link, Monomial, NotConjugate
from bayes_lecture.model.links.interpret import Interpreter
from bayes_lecture.model.links.layout import Layout
from bayes_lecture.model.problem import Problem

from .part import Part
from .rule import Quantity
from .sums.expressions import given_states


def marginal_of(expression: Expression, problem: Problem, part_with: Callable[[Iterable[str]], Part]) -> Distribution:
    """`part_with` gives the part that holds some unknowns. Raises `NotConjugate` with the step that is in the way."""
    if any(problem.layout.spaces[name].discrete for name in expression.unknowns):
        quantity = Quantity(partial(given_states, problem, expression), ((expression, 0),))
        return part_with(expression.unknowns).mix(quantity)
    if any(step.kind == "cholesky" and step.unknowns for step in expression.walk()):
        part = part_with(expression.unknowns)
        if part.conditional.numeric and not expression.unknowns <= set(part.outer):
            return _given_kernel(expression, problem, part)
    return _as_named(expression, problem, part_with)


def _given_kernel(expression: Expression, problem: Problem, part: Part) -> Distribution:
    """A latent Gaussian process, which is linear once the unknowns in its covariance are read as numbers."""
    numeric = part.conditional.numeric

    def given(blocks: Blocks) -> Distribution:
        numbers = {name: blocks.fixed[name][0, ...] for name in numeric}
        return blocks.of(_as_link(problem.interpreter(numbers, numeric)(expression)))

    return part.mix(Quantity(given, ((expression, 0),)))


def _as_named(expression: Expression, problem: Problem, part_with: Callable[[Iterable[str]], Part]) -> Distribution:
    """From the marginals of single unknowns, or from a Gaussian block."""
    try:
        form = problem.interpreter()(expression)
    except NotConjugate:
        base, *indices = expression.inputs
        if expression.kind in ("gather", "transpose") and not any(index.unknowns for index in indices):
            # Elements of a probability vector or of a matrix, which links keep whole.
            elements = _as_named(base, problem, part_with).elementwise()
            every = np.arange(math.prod(elements.shape)).reshape(elements.shape)
            return elements.taken(expression.compute(every, *map(problem.evaluate, indices)))
        if len(expression.unknowns) == 1 and problem.layout.spaces[min(expression.unknowns)].simplex:
            return _of_probabilities(expression, problem, part_with(expression.unknowns))
        raise
    link = _as_link(form)
    return part_with(link.unknowns).marginal_of(link, expression)


def _of_probabilities(expression: Expression, problem: Problem, part: Part) -> Distribution:
    """A function of single elements of a probability vector, such as log(p), from each element's own marginal."""
    [name] = expression.unknowns
    separate = replace(problem.layout.spaces[name], simplex=False, lower=0.0, upper=1.0)
    interpret = Interpreter(Layout({name: separate}), problem.values, expression.unknowns)

    def of_elements(picked: Monomial) -> Distribution:
        index = np.broadcast_to(picked.elements, picked.shape)
        elements = part.rule.marginal(name).elementwise().broadcast_to(separate.shape)
        return elements.taken(index)

    return transformed(_as_link(interpret(expression)), of_elements)


def _as_link(form: Form) -> Link:
    if not forms.is_link(form):
        raise NotConjugate("no unknown at all")
    return form
