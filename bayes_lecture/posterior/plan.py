"""Splits a model into independent parts, and gives each the most exact rule that can solve it."""

from collections.abc import Sequence
from contextlib import suppress

from bayes_lecture.conjugate.pairs import PAIRS
from bayes_lecture.data.reduced import ReducedModel
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.model.problem import law_of
from bayes_lecture.threads import one_blas_thread

from .clues.obstacle import NotIntegrable
from .part import Part
from .rule import Rule
from .rules import RULES
from .submodel import Submodel, independent_sets


def plan(reduced: ReducedModel, rules: Sequence[type[Rule]] = RULES) -> list[Part]:
    """Raises `NoExactSolution` if none of the `rules` can solve some part."""
    # One node serves any number of closed forms, and is quicker than one for each.
    with suppress(NotConjugate):
        return [Part(rules[0].solve(Submodel(reduced, frozenset(reduced.problem.shapes))))]
    return [solve_part(Submodel(reduced, names), rules) for names in independent_sets(reduced.problem)]


@one_blas_thread()
def solve_part(submodel: Submodel, rules: Sequence[type[Rule]] = RULES) -> Part:
    reasons = []
    for rule in rules:
        try:
            return Part(rule.solve(submodel))
        except NotConjugate as obstacle:
            reasons.append(str(obstacle))
            # A less exact rule would only be less able to see what is wrong.
            if isinstance(obstacle, NotIntegrable):
                break
    raise _refusal(submodel, reasons)


def _refusal(submodel: Submodel, reasons: list[str]) -> NoExactSolution:
    """A rule that has nothing to do with the model gives no reason."""
    given = [reason for reason in reasons if reason]
    first, *others = (x for i, x in enumerate(given) if not any(earlier.endswith(x) for earlier in given[:i]))
    used = {law_of(variable) for variable in submodel.observed.values()}
    nearest = [f"{x.law.name} observations are conjugate to {x.conjugate_to}" for x in PAIRS if x.law in used]
    if not nearest:
        nearest = [f"observations that are {', '.join(sorted({pair.law.name for pair in PAIRS}))}"]
    lines = [
        f"No closed form: {first}.",
        *(f"And {reason}." for reason in others),
        f"The nearest model that works: {'; '.join(nearest)}. bl.sample can still sample this one.",
    ]
    return NoExactSolution("\n".join(lines))
