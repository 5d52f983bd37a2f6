"""An expression in which some unknowns are discrete, at given states of those."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayes_lecture.conjugate.blocks import Blocks
from bayes_lecture.distributions import Distribution, Finite, Univariate
from bayes_lecture.distributions.mixture import Either
from bayes_lecture.distributions.record import selected
from bayes_lecture.model.graph.expression import Expression, NamedArrays
from bayes_lecture.model.graph.thresholds import JUMPS, SUMS, rounding_decides
from bayes_lecture.model.links import forms
from bayes_lecture.model.links.forms import Form, Link, Monomial, NotConjugate
from bayes_lecture.model.problem import Problem

_UNDEFINED = "a value that is undefined or infinite in some state"


def shared_states(problem: Problem, nodes: NamedArrays) -> frozenset[str]:
    """The discrete unknowns that have one value at all these nodes, and so can be read as numbers."""
    return frozenset(name for name, x in nodes.items() if problem.layout.spaces[name].discrete and np.all(x == x[0]))


def given_states(problem: Problem, expression: Expression, blocks: Blocks) -> Distribution:
    """Its distribution at each node of some blocks, whose fixed unknowns include the discrete ones."""
    require_no_broken_ties(problem, expression, blocks.fixed)
    if all(problem.layout.spaces[name].discrete for name in expression.unknowns):
        return _certain(problem.evaluate(expression, blocks.fixed, frozenset(blocks.fixed)))
    known = shared_states(problem, blocks.fixed)
    form = problem.interpreter({name: blocks.fixed[name][0, ...] for name in known}, known)(expression)
    if forms.is_link(form) and _is_infinite(form):
        raise NotConjugate(_UNDEFINED)
    if isinstance(form, Monomial) and len(form.unknowns) > 1 and not form.whole_ndim:
        return by_unknown(form, lambda own: blocks.of(own(form)))  # type: ignore[arg-type]
    if forms.is_link(form):
        return blocks.of(form)
    return _certain(np.broadcast_to(np.asarray(form), blocks.batch + form.shape))


def require_no_broken_ties(problem: Problem, expression: Expression, nodes: NamedArrays) -> None:
    """Whether such states are rare enough is left to the general method, which weighs them."""
    for step in expression.walk():
        is_discrete = all(problem.layout.spaces[name].discrete for name in step.unknowns)
        if step.is_step(*JUMPS) and step.unknowns and is_discrete:
            summands = [x for side in step.inputs if side.is_step(*SUMS) for x in side.inputs]
            values = [problem.evaluate(x, nodes, frozenset(nodes)) for x in (*step.inputs, *summands)]
            if rounding_decides(step.compute, len(step.inputs), *values).any():
                raise NotConjugate("a jump that rounding decides")


def is_switched(form: Form) -> bool:
    """Whether a link's elements have different unknowns, or some have none, as after a switch."""
    if not forms.is_link(form):
        return False
    is_known, _ = forms.known_where(form)
    return bool(is_known.any() and not is_known.all()) or (isinstance(form, Monomial) and len(form.unknowns) > 1)


def by_unknown(switched: Link, distribution_of: Callable[[Callable[[Form], Form]], Distribution]) -> Distribution:
    """A distribution for each element of a link that `is_switched`.

    `distribution_of` is called for each set of elements, with a function that narrows any link to that set.
    """
    shape, (is_known, _) = switched.shape, forms.known_where(switched)
    masks = [is_known, ~is_known]
    if isinstance(switched, Monomial):
        holds = (switched.layout.holds(name, switched.columns) for name in sorted(switched.unknowns))
        masks = [is_known, *(own & ~is_known for own in holds)]
    masks = [mask for mask in masks if mask.any()]

    def narrowed(mask: np.ndarray, form: Form) -> Form:
        # The first of its elements stands in for each of the others.
        source = np.where(mask, np.arange(mask.size).reshape(shape), mask.argmax())
        if not forms.is_link(form):
            return form
        return forms.narrowed(forms.gather(forms.broadcast(form, shape), lambda x: x.reshape(len(x), -1)[:, source]))

    each = [distribution_of(partial(narrowed, mask)) for mask in masks]
    if len(set(map(type, each))) == 1:
        return selected(masks, each)
    if len(each) != 2 or each[0].discrete != each[1].discrete or not all(isinstance(x, Univariate) for x in each):
        raise NotConjugate("a switch between unknowns of different families")
    return Either(masks[0], *each)._with(discrete=each[0].discrete)  # type: ignore[arg-type]


def _is_infinite(link: Link) -> bool:
    """As x / k is where k = 0."""
    numbers = [link.coefficient] if isinstance(link, Monomial) else [link.offset, *(x.weights for x in link.terms)]
    return any(np.isinf(x).any() for x in numbers)


def _certain(values: np.ndarray) -> Finite:
    if not np.isfinite(values).all():
        raise NotConjugate(_UNDEFINED)
    return Finite.certain(np.asarray(values, float))
