"""Which unknowns a rule must take as outer ones, so that the rest are conjugate."""

from contextlib import suppress
from itertools import combinations

import numpy as np

from bayes_lecture.conjugate.families import FAMILIES
from bayes_lecture.domains import BadValue
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.graph.description import placeholder
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import Problem, is_gaussian, prior_law
from bayes_lecture.quadrature.coordinates import Interval

from .conditional import Conditional
from .covariances import WithCovariances
from .submodel import Submodel
from .sums.choice import discrete_unknowns, summing

# A shorter vector is more quickly integrated than read again.
_LONG = 6


def never_conjugate(submodel: Submodel) -> frozenset[str]:
    """The unknowns whose prior no family can update. A discrete one is summed, and does not count."""
    updatable = {law for family in FAMILIES for law in family.prior_laws}
    return frozenset(name for name, x in submodel.unknowns.items() if not x.discrete and prior_law(x) not in updatable)


def conditional_on(submodel: Submodel, outer: frozenset[str]) -> Conditional | None:
    """The rest given the `outer` unknowns, reading links again for as few of those as will do. None if nothing will."""
    singly = map(frozenset, combinations(sorted(outer), 1)) if len(outer) > 1 else ()
    for numeric in (frozenset[str](), *singly, outer):
        with suppress(NotConjugate):
            return _tried(submodel, outer, numeric)
    return None


@np.errstate(all="ignore")
def _tried(submodel: Submodel, outer: frozenset[str], numeric: frozenset[str]) -> Conditional:
    """Raises `NotConjugate` unless the rest are conjugate at one point."""
    if not outer.issuperset(discrete_unknowns(submodel)):
        return summing(submodel, {name: typical_value(submodel.problem, name) for name in outer}, numeric)
    return _solved_once(Conditional(submodel, outer, numeric))


@np.errstate(all="ignore")
def _solved_once(conditional: Conditional) -> Conditional:
    # A parameter may be invalid at this one point; the rule will find where it is not.
    with suppress(BadValue, np.linalg.LinAlgError):
        conditional.at({name: typical_value(conditional.problem, name) for name in conditional.outer})
    return conditional


def conditional_for_any_node(submodel: Submodel) -> Conditional:
    """The rest given outer unknowns of which none can be spared, with no link that must be read again at each node."""
    spaces = submodel.problem.layout.spaces
    discrete = discrete_unknowns(submodel)
    try:
        conditional = (
            _tried(submodel, submodel.names.difference(discrete), frozenset())
            if discrete
            else Conditional(submodel, submodel.names)
        )
    except NotConjugate as obstacle:
        raise NotConjugate(f"cubature fails: {obstacle}") from None
    # The largest go first, since one that is spared can stand in the way of another.
    candidates = [name for name in reversed(submodel.unknowns) if name not in never_conjugate(submodel)]
    candidates.sort(key=lambda name: (-spaces[name].size, not spaces[name].linear))
    while True:
        before = conditional
        for name in (x for x in candidates if x in before.outer):
            with suppress(NotConjugate, NoExactSolution, ValueError):
                conditional = _solved_once(WithCovariances(submodel, conditional.outer - {name}))
        if conditional is before:
            return conditional


def sparing_gaussian_vectors(conditional: Conditional) -> Conditional | None:
    """The same without its long Gaussian vectors, if the rest are conjugate once every link is read at each node.

    That is slow, and is how a latent Gaussian process is solved. A flat prior could lose its rows at some node.
    """
    submodel, problem = conditional.submodel, conditional.problem
    gaussians = [name for name in conditional.outer if is_gaussian(submodel.unknowns[name])]
    long = {name for name in gaussians if problem.layout.spaces[name].size >= _LONG}
    # The process at new points follows from it.
    spared = {name for name in gaussians if name in long or long & problem.ancestors(name)}
    if not spared or discrete_unknowns(submodel):
        return None
    found = _read_at_each_node(submodel, conditional.outer - spared)
    # Once all is read again, an intercept may be spared too.
    for name in reversed([x for x in submodel.unknowns if x in gaussians and x not in spared]):
        found = found and (_read_at_each_node(submodel, found.outer - {name}) or found)
    return found


def _read_at_each_node(submodel: Submodel, outer: frozenset[str]) -> Conditional | None:
    if outer and outer.issuperset(submodel.maybe_improper):
        with suppress(NotConjugate, NoExactSolution, ValueError):
            return _solved_once(Conditional(submodel, outer, numeric=outer))
    return None


def typical_value(problem: Problem, name: str) -> np.ndarray:
    """A value inside an unknown's support, at which the structure of the rest can be read."""
    variable, space = problem.description.unknowns[name], problem.layout.spaces[name]
    if variable.discrete or space.whole_ndim:
        return placeholder(variable, space.shape)
    return np.full(space.shape, Interval(space.lower, space.upper).value(np.array(0.37)))
