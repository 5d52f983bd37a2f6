"""The exact marginal of a Deterministic."""

from typing import Any

import numpy as np

from ..graph.expression import Expression
from ..links import forms
from ..links.forms import NotConjugate
from .choice import Answer


def marginal_of(answer: Answer, expression: Expression) -> Any:
    problem = answer.seen.problem
    try:
        link = problem.interpreter()(expression)
    except NotConjugate:
        base, *indices = expression.inputs
        if expression.kind not in ("gather", "transpose") or any(x.unknowns for x in indices):
            raise
        # Elements of a probability vector or of a matrix, which links keep whole.
        elements = marginal_of(answer, base).elementwise()
        return elements.map_parameters(lambda x: expression.compute(np.asarray(x), *map(problem.evaluate, indices)))
    if not forms.is_link(link):
        raise NotConjugate("no unknown at all")
    return answer.marginal_of(link)
