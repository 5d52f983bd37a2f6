"""Chooses the answer: a closed form if there is one, else quadrature over as few unknowns as will do."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from ..conjugate import laws
from ..conjugate.pairs import PAIRS
from ..domains import BadValue
from ..errors import NoExactSolution
from ..links.forms import NotConjugate
from .closed_form import ClosedForm
from .conditional import Conditional
from .integrand import NotIntegrable, typical_value
from .integrated import Integrated
from .problem import law_of
from .seen import Seen

MOST_INTEGRATED = 2

type Answer = ClosedForm | Integrated

_UPDATABLE = (
    *(laws.BETA, laws.UNIFORM, laws.DIRICHLET, laws.GAMMA, laws.EXPONENTIAL, laws.INVERSE_GAMMA, laws.PARETO),
    *(laws.NORMAL, laws.MV_NORMAL, laws.WISHART, laws.FLAT, laws.HALF_FLAT),
)


def answer(seen: Seen) -> Answer:
    try:
        return ClosedForm(seen)
    except NotConjugate as obstacle:
        reason = str(obstacle)
    failures = []
    for conditional in _cheapest_first(seen):
        try:
            return Integrated(conditional)
        except NotConjugate as obstacle:
            failures.append(f"quadrature over {' and '.join(sorted(conditional.fixed))} fails: {obstacle}")
            # Otherwise the rest only looked conjugate at the one point that was tried, and another choice may do.
            if isinstance(obstacle, NotIntegrable):
                break
    if failures:
        raise refusal(seen, reason, failures[-1])
    if discrete := [name for name, variable in seen.problem.description.unknowns.items() if variable.discrete]:
        raise refusal(seen, reason, f"quadrature cannot sum over {discrete[0]}, which is discrete")
    needed = _needs_integrating(seen)
    size = sum(seen.problem.layout.spaces[name].size for name in needed)
    limit = f"quadrature takes at most {MOST_INTEGRATED} continuous scalars"
    names = f"{', '.join(needed)} ({size:,} {'number' if size == 1 else 'numbers'})"
    raise refusal(seen, reason, f"{limit}, where this model needs {names} integrated")


def refusal(seen: Seen, reason: str, about_quadrature: str) -> NoExactSolution:
    used = {law_of(variable) for variable in seen.problem.description.observed.values()}
    nearest = [
        f"{pair.law.name} observations are conjugate to {pair.conjugate_to}" for pair in PAIRS if pair.law in used
    ]
    nearest = nearest or [f"observations that are {', '.join(sorted({pair.law.name for pair in PAIRS}))}"]
    return NoExactSolution(
        f"No closed form: {reason}.\nAnd {about_quadrature}.\nThe nearest model that works: {'; '.join(nearest)}. "
        "bl.sample can still sample this one."
    )


def _cheapest_first(seen: Seen) -> Iterator[Conditional]:
    """By how many numbers they integrate and, among those, at how many of them links must be read again."""
    for candidates in _candidates(seen):
        slower = []
        for conditional in filter(None, (_conditional(seen, fixed) for fixed in candidates)):
            if conditional.numeric:
                slower.append(conditional)
            else:
                yield conditional
        yield from sorted(slower, key=lambda conditional: len(conditional.numeric))


def _candidates(seen: Seen) -> list[list[frozenset[str]]]:
    """The sets of unknowns that quadrature could take: those of one number, and then those of two."""
    unknowns, spaces = seen.problem.description.unknowns, seen.problem.layout.spaces
    small = [
        name
        for name, x in unknowns.items()
        if not x.discrete and not spaces[name].whole_ndim and 0 < spaces[name].size <= MOST_INTEGRATED
    ]
    # A mean is cheap to keep in closed form, and costly to resolve numerically.
    small.sort(key=lambda name: spaces[name].linear)
    required = {name for name, variable in unknowns.items() if law_of(variable) not in _UPDATABLE}
    sets = [frozenset(names) for count in range(1, MOST_INTEGRATED + 1) for names in combinations(small, count)]
    sizes = {names: sum(spaces[name].size for name in names) for names in sets if required <= names}
    return [[names for names in sizes if sizes[names] == size] for size in range(1, MOST_INTEGRATED + 1)]


def _conditional(seen: Seen, fixed: frozenset[str]) -> Conditional | None:
    """The rest given the `fixed` unknowns, reading links again for as few of those as will do."""
    singly = [frozenset([name]) for name in sorted(fixed)] if len(fixed) == MOST_INTEGRATED else []
    for numeric in (frozenset[str](), *singly, fixed):
        with suppress(NotConjugate), np.errstate(all="ignore"):
            conditional = Conditional(seen, fixed, numeric)
            # A parameter may be invalid at this one point; integration will find where it is not.
            with suppress(BadValue, np.linalg.LinAlgError):
                conditional.at({name: typical_value(seen.problem, name) for name in fixed})
            return conditional
    return None


def _needs_integrating(seen: Seen) -> list[str]:
    """Unknowns given which the rest are conjugate, and of which none can be spared."""
    names = list(seen.problem.description.unknowns)
    fixed = frozenset(names)
    for name in reversed(names):
        with suppress(NoExactSolution, ValueError):
            if len(fixed) > 1 and _conditional(seen, fixed - {name}) is not None:
                fixed -= {name}
    return [name for name in names if name in fixed]
