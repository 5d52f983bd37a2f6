"""Whether a Potential is part of the prior or of the likelihood. PyMC does not say, and the posterior is the same."""

from dataclasses import replace

import numpy as np

from . import laws
from .graph.expression import Expression
from .links import forms
from .links.forms import Affine, Form, NotConjugate
from .links.interpret import Interpreter
from .problem import Problem, law_of
from .ties import connected


def unclear_potentials(problem: Problem) -> dict[str, str]:
    """The unknowns whose likelihood is in doubt, each with the Potential that puts it there."""
    return _in_doubt(problem, ties=[x.parents for x in problem.description.observed.values()])


def unclear_priors(problem: Problem) -> dict[str, str]:
    """The unknowns whose prior is in doubt, each with the Potential that puts it there."""
    return _in_doubt(problem, ties=[problem.ancestors(name) for name in problem.shapes])


def _in_doubt(problem: Problem, ties: list[frozenset[str]]) -> dict[str, str]:
    unclear: dict[str, str] = {}
    for name, expression in problem.description.potentials.items():
        if expression.unknowns and not is_jeffreys_prior(problem, expression):
            # A doubt about one unknown reaches all that are tied to it.
            for tied in connected(problem.shapes, ties):
                unclear |= dict.fromkeys(tied if tied & expression.unknowns else (), name)
    return unclear


def is_jeffreys_prior(problem: Problem, expression: Expression) -> bool:
    """Whether a Potential is a power of unknowns that have no other prior, and holds no `pm.Data`."""
    if not expression.unknowns <= set(problem.flat_unknowns):
        return False
    if any(node.kind == "data" for node in expression.walk()):
        return False
    try:
        powers_in(problem, expression)
    except NotConjugate:
        return False
    return True


def powers_in(problem: Problem, expression: Expression) -> tuple[dict[str, np.ndarray], float]:
    """Each unknown's c in a sum of terms c * log(v) or c * logdet(v), and the sum's constant.

    A flat probability has a last axis of two, for the powers of θ and of 1 − θ. Raises `NotConjugate` for other sums.
    """
    layout, link = problem.layout, _LogarithmReader(problem)(expression)
    if not isinstance(link, Affine) or any(term.function == "value" or term.factor for term in link.terms):
        raise NotConjugate("anything but a sum of logarithms")
    weights = np.zeros(2 * layout.size)
    for term in link.terms:
        shape = term.columns.shape[:1] + link.shape
        np.add.at(weights, np.broadcast_to(term.columns, shape), np.broadcast_to(term.weights, shape))
    powers = {}
    for name in link.unknowns:
        both = weights.reshape(2, -1).T[layout.first_columns(name)]
        powers[name] = both if _is_flat_probability(problem, name) else both[..., 0]
    return powers, float(np.broadcast_to(link.offset, link.shape).sum())


def _is_flat_probability(problem: Problem, name: str) -> bool:
    return law_of(problem.description.unknowns[name]) is laws.FLAT_PROBABILITY


class _LogarithmReader(Interpreter):
    """Also reads log(1 − θ) of a flat probability, as the logarithm of a column in a second copy of the layout."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.layout, problem.values, frozenset(problem.shapes))
        self.problem = problem

    def _interpret(self, node: Expression) -> Form:
        if node.is_step("log", "log1p") and all(_is_flat_probability(self.problem, x) for x in node.unknowns):
            link = self(node.inputs[0])
            if forms.is_link(link) and (isinstance(link, Affine) or node.name == "log1p"):
                link = forms.affine(link)
                term, offset = forms.single_term(link), link.offset + (node.name == "log1p")
                if term.function == "value" and np.all(term.weights == -1) and np.all(offset == 1):
                    of_rest = forms.Term(term.columns + self.layout.size, -term.weights, "log")
                    return replace(link, offset=0 * offset, terms=(of_rest,))
        return super()._interpret(node)
