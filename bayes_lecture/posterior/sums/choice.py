"""Which sums a part's discrete unknowns need."""

import math
from contextlib import suppress
from copy import copy

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows
from bayes_lecture.data.contribute import reduce_rows
from bayes_lecture.data.reduced import merged_by_form
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.domains import BadValue
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.submodel import Submodel

from . import abundance
from .joint import MOST_READINGS, JointConditional
from .labels import LabelConditional
from .noise import NoiseConditional
from .stacks import ReadOnce
from .states import MOST_STATES, States
from .switchpoint import Switchpoint

# Every state is solved at every node: one in all, or thousands for each scalar that is integrated.
_MOST_STATES_BY_SCALARS = (MOST_STATES, 2**13, 2000, 500)
# If an integrated scalar must be a number too, the rows are read again at each node.
_MOST_READINGS_INSIDE = 300
# With more joint states than this, labels are summed one by one and the other unknowns are integrated.
_FEW_STATES, _FEW_STATES_INSIDE = 1024, 32
LIMITS_INSIDE = (
    "independent labels, or up to {:,} states with one scalar and {:,} with two, under proper priors".format(
        *_MOST_STATES_BY_SCALARS[1:]
    )
)


def discrete_unknowns(submodel: Submodel) -> list[str]:
    return [name for name, variable in submodel.unknowns.items() if variable.discrete]


def summing(submodel: Submodel, typical: NamedArrays, numeric: frozenset[str] = frozenset()) -> Conditional:
    """The conditional that sums out the discrete unknowns. Raises `NotConjugate` if none can.

    `typical` has a value for each outer unknown, at which the rest is tried.
    """
    problem, outer = submodel.problem, frozenset(typical)
    discrete = [name for name in discrete_unknowns(submodel) if name not in outer]
    if counts := abundance.counts_in(submodel):
        return abundance.AbundanceConditional(submodel, outer, counts)
    most = _MOST_STATES_BY_SCALARS[min(len(problem.layout.joined_columns(outer)), 3)]
    with suppress(NotConjugate):
        labels = _labels(submodel, outer)
        others = [name for name in discrete if name not in labels]
        if outer and submodel.reach:
            raise NotConjugate("labels beside a sum without an upper end")
        by_label = LabelConditional(submodel, outer.union(others), labels)
        return JointConditional(by_label, States(problem, others, submodel.reach, most)) if others else by_label

    states = States(problem, discrete, submodel.reach, most)
    if states.count > (_FEW_STATES_INSIDE if outer else _FEW_STATES) and _are_labels_under_quadrature(submodel):
        raise NotConjugate(f"the elements of {states.in_words()} are better summed one by one")
    given = _given_states(submodel, typical, numeric, states)
    if outer and states.reach and given.inner:
        raise NotConjugate("a sum without an upper end, inside an integral, beside other unknowns")
    if submodel.maybe_improper & given.inner.keys():
        _require_proper(given, states)
    if outer and states.count > _FEW_STATES_INSIDE:
        with suppress(NotConjugate, BadValue, np.linalg.LinAlgError):
            return NoiseConditional(given, states, typical)
    return JointConditional(given, states)


def _are_labels_under_quadrature(submodel: Submodel) -> bool:
    """Whether the discrete unknowns are all labels, once the others are integrated, and those are few."""
    continuous = submodel.names.difference(discrete := discrete_unknowns(submodel))
    if submodel.maybe_improper or not 0 < len(submodel.problem.layout.joined_columns(continuous)) <= 2:
        return False
    if any(submodel.problem.layout.spaces[name].whole_ndim for name in continuous):
        return False
    with suppress(NotConjugate):
        return LabelConditional(submodel, continuous, _labels(submodel, continuous)).labels == discrete
    return False


def _given_states(submodel: Submodel, typical: NamedArrays, numeric: frozenset[str], states: States) -> Conditional:
    """The rest given the states. The rows are read again for each state only if they must be."""

    outer = frozenset([*typical, *states.names])

    def tried(conditional: Conditional) -> Conditional:
        for state in {0, states.count // 2}:
            # A parameter may be invalid in one state, which says nothing about the others.
            with suppress(BadValue, np.linalg.LinAlgError), np.errstate(all="ignore"):
                conditional.at({**typical, **states.one(state)})
        return conditional

    with suppress(NotConjugate):
        return tried(Conditional(_with_indicators_as_factors(submodel, outer), outer, numeric))
    if not numeric:
        with suppress(NotConjugate, BadValue), np.errstate(all="ignore"):
            return tried(Switchpoint(submodel, outer, states))
    one_by_one = tried(Conditional(submodel, outer, numeric.union(states.names)))
    if states.count > (most := _MOST_READINGS_INSIDE if numeric else MOST_READINGS):
        raise _too_many_readings(states, most)
    return one_by_one if numeric else ReadOnce(submodel, outer, states)


def _with_indicators_as_factors(submodel: Submodel, outer: frozenset[str]) -> Submodel:
    """Rows with a discrete vector were kept, in case it is of labels. In a mean, it may only multiply some slopes."""
    problem, reduced = submodel.problem, copy(submodel)
    reduced.statistics = []
    for statistic in submodel.statistics:
        own = [statistic]
        if isinstance(statistic, KeptRows) and statistic.unknowns - outer:
            with suppress(NotConjugate):
                found = [x for rows in statistic.batches for x in reduce_rows(problem, statistic.variable, rows)]
                if all(
                    isinstance(x, LinearRows) and x.scale_names.isdisjoint(discrete_unknowns(submodel)) for x in found
                ):
                    own = list(merged_by_form((), tuple(found)))
        reduced.statistics += own
    return reduced


def _too_many_readings(states: States, most: int) -> NotConjugate:
    return NotConjugate(
        f"the model would have to be read anew for each of the {states.count:,} states of "
        f"{states.in_words()}, which is done for at most {most:,}"
    )


def _require_proper(given: Conditional, states: States) -> None:
    """A flat prior needs rows in every state. Otherwise that state's likelihood is infinite."""
    if given.outer - set(states.names):
        raise NotConjugate("a sum inside an integral needs proper priors")
    if states.count > MOST_READINGS:
        raise _too_many_readings(states, MOST_READINGS)
    for state in map(states.one, range(states.count)):
        with suppress(BadValue), np.errstate(all="ignore"):
            is_allowed = given.log_prior({name: x[None] for name, x in state.items()}) > -np.inf
            where = " and ".join(f"{key} is {x}" for key, x in state.items())
            if is_allowed and (reason := given.at(state).blocks.why_improper(f" where {where}")):
                raise NotConjugate(reason)


def _labels(submodel: Submodel, outer: frozenset[str]) -> list[str]:
    """The largest discrete unknowns, if nothing conjugate could tie their elements together."""
    sizes = {name: math.prod(submodel.problem.shapes[name]) for name in discrete_unknowns(submodel)}
    labels = [name for name, size in sizes.items() if size == max(sizes.values()) > 1]
    descendants = (name for name, x in submodel.unknowns.items() if name not in labels and x.parents & set(labels))
    if not labels or submodel.names - outer - sizes.keys() or any(descendants):
        raise NotConjugate("no independent labels")
    return labels
