"""Which sums a part's discrete unknowns need."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple

import numpy as np

from bayes_lecture.conjugate.statistics import LinearRows, Statistic
from bayes_lecture.data.contribute import reduce_rows
from bayes_lecture.data.reduced import merged_by_form
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.domains import BadValue
from bayes_lecture.model.graph.expression import NamedArrays
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.conditional import Conditional
from bayes_lecture.posterior.submodel import Submodel

from . import abundance
from .joint import JointConditional
from .joint_terms import MOST_READINGS
from .labels import LabelConditional
from .noise import NoiseConditional
from .stacks import ReadOnce
from .states import MOST_STATES, States
from .switchpoint import Switchpoint


class _Limits(NamedTuple):
    """On the states, and on those times the rows that each must visit, or the elements that are conjugate in it."""

    states: int
    rows: int
    elements: int


# Every state is solved at every node, so these fall with the number of integrated scalars.
_ALONE = _Limits(MOST_STATES, 2**32, 2**25)
_LIMITS = (_ALONE, _Limits(2**15, 2**22, 2**17), _Limits(2000, 2**19, 2**14), _Limits(500, 2**17, 2**13))
LIMITS_INSIDE = (
    f"independent labels, or up to {_LIMITS[1].states:,} states with one scalar and {_LIMITS[2].states:,} with two, "
    "under proper priors"
)
# If an integrated scalar must be a number too, the rows are read again at each node.
_MOST_READINGS_INSIDE = 300
_FEW_STATES, _MANY_STATES = 32, 1024
_FEW_SCALARS = 6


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
    most = _LIMITS[min(len(problem.layout.joined_columns(outer)), len(_LIMITS) - 1)]
    with suppress(NotConjugate):
        labels = _labels(submodel, outer)
        others = [name for name in discrete if name not in labels]
        if outer and submodel.reach:
            raise NotConjugate("labels beside a sum without an upper end")
        by_label = LabelConditional(submodel, outer.union(others), labels)
        return JointConditional(by_label, States(problem, others, submodel.reach, most.states)) if others else by_label

    states = States(problem, discrete, submodel.reach, most.states)
    if _are_better_as_labels(submodel, states, bool(outer)):
        raise NotConjugate(f"the elements of {states.in_words()} are better summed one by one")
    given = _given_states(submodel, typical, numeric, states)
    _require_room(given, states, most)
    if outer and states.reach and given.inner:
        raise NotConjugate("a sum without an upper end, inside an integral, beside other unknowns")
    if submodel.maybe_improper & given.inner.keys():
        _require_proper(given, states)
    if outer and states.count > _FEW_STATES:
        with suppress(NotConjugate, BadValue, np.linalg.LinAlgError):
            return NoiseConditional(given, states, typical)
    return JointConditional(given, states)


def _are_better_as_labels(submodel: Submodel, states: States, is_inside: bool) -> bool:
    """Whether the discrete unknowns are all labels once the others are integrated, and that is much less work."""
    continuous = submodel.names.difference(discrete := discrete_unknowns(submodel))
    scalars = len(submodel.problem.layout.joined_columns(continuous))
    has_many = states.count > _MANY_STATES
    # Two scalars cost little accuracy. More are worth cubature only where there is an integral anyway.
    is_cheaper = (has_many or (is_inside and states.count > _FEW_STATES)) if scalars <= 2 else has_many and is_inside
    if submodel.maybe_improper or not 0 < scalars <= _FEW_SCALARS or not is_cheaper:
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


def _require_room(given: Conditional, states: States, most: _Limits) -> None:
    def rows_of(statistics: Sequence[Statistic]) -> int:
        return sum(rows.values.size for x in statistics if isinstance(x, KeptRows) for rows in x.batches)

    sizes = [
        ("rows", rows_of(given.statistics), most.rows),
        ("rows", rows_of(given.submodel.statistics) * isinstance(given, ReadOnce), _ALONE.rows),
        ("elements", len(given.problem.layout.joined_columns(given.inner)), most.elements),
    ]
    for what, count, limit in sizes:
        if states.count * count > limit:
            raise NotConjugate(
                f"the {states.count:,} states of {states.in_words()} times {count:,} {what} are more than {limit:,}"
            )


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
