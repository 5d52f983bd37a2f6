"""The exact marginal of a Deterministic."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..conjugate.distributions import Distribution
from ..conjugate.posterior import transformed
from ..graph.expression import Expression
from ..links import forms
from ..links.forms import Monomial, NotConjugate
from ..links.interpret import Interpreter
from ..links.layout import Layout
from .choice import Answer


def marginal_of(answer: Answer, expression: Expression) -> Any:
    problem = answer.seen.problem
    try:
        link = problem.interpreter()(expression)
    except NotConjugate:
        base, *indices = expression.inputs
        if expression.kind in ("gather", "transpose") and not any(x.unknowns for x in indices):
            # Elements of a probability vector or of a matrix, which links keep whole.
            elements = marginal_of(answer, base).elementwise()
            positions = [problem.evaluate(index) for index in indices]
            return elements.map_parameters(lambda x: expression.compute(np.asarray(x), *positions))
        if len(expression.unknowns) == 1 and problem.layout.spaces[min(expression.unknowns)].simplex:
            return _of_probabilities(answer, expression)
        raise
    if not forms.is_link(link):
        raise NotConjugate("no unknown at all")
    return answer.marginal_of(link)


def _of_probabilities(answer: Answer, expression: Expression) -> Distribution:
    """A function of single elements of a probability vector, such as log(p), from each element's own marginal."""
    problem = answer.seen.problem
    [name] = expression.unknowns
    separate = replace(problem.layout.spaces[name], simplex=False, lower=0.0, upper=1.0)
    link = Interpreter(Layout({name: separate}), problem.values, expression.unknowns)(expression)
    if not forms.is_link(link):
        raise NotConjugate("no unknown at all")

    def marginal(own: Monomial) -> Distribution:
        index = np.broadcast_to(own.elements, own.shape)
        elements = answer.marginal(name).elementwise().broadcast_to(separate.shape)
        return elements.map_parameters(lambda x: x.ravel()[index])

    return transformed(link, marginal)
