"""Whether a Potential is part of the prior or of the likelihood. PyMC does not say, and the posterior is the same."""

from .graph.expression import Expression
from .links import forms
from .links.forms import NotConjugate
from .problem import Problem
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
        if expression.unknowns and not _is_jeffreys_prior(problem, expression):
            # A doubt about one unknown reaches all that are tied to it.
            for tied in connected(problem.shapes, ties):
                unclear |= dict.fromkeys(tied if tied & expression.unknowns else (), name)
    return unclear


def _is_jeffreys_prior(problem: Problem, expression: Expression) -> bool:
    """c * log(v) or c * logdet(v), where v has no other prior and c is no `pm.Data`."""
    if not expression.unknowns <= set(problem.flat_unknowns):
        return False
    if any(node.kind == "data" for node in expression.walk()):
        return False
    try:
        link = forms.affine(problem.interpreter()(expression))
    except NotConjugate:
        return False
    return not any(term.function == "value" or term.factor for term in link.terms)
