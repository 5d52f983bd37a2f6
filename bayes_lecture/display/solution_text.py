"""A solution in a terminal and in a notebook."""

from collections import defaultdict

import numpy as np

from bayes_lecture.distributions import Finite
from bayes_lecture.distributions.elements import first_elements
from bayes_lecture.distributions.printing import MOST_ROWS, notes, table
from bayes_lecture.errors import NoExactSolution
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.rule import Rule
from bayes_lecture.text.page import Page
from bayes_lecture.text.wording import counted, number, rounded_up

_MOST_UNKNOWNS = 12
_MOST_VALUES = 4
# With outer unknowns, one marginal costs a pass over every element at every node.
_MOST_MIXED, _MOST_NODES = 500, 2000


def as_text(posterior: Posterior) -> str:
    return _page(posterior).text()


def as_html(posterior: Posterior) -> str:
    return _page(posterior).html()


def _heading(posterior: Posterior) -> str:
    if not posterior.names:
        return "A model with no unknowns"
    error = f", with an error below {rounded_up(posterior.error)}" if posterior.error else ""
    return f"Exact posterior, {_how_solved([part.rule for part in posterior.parts])}{error}"


def _how_solved(rules: list[Rule]) -> str:
    """Such as "in 3 independent parts (2 in closed form, 1 by quadrature over tau)"."""
    if len({rule.description() for rule in rules}) == 1:
        return rules[0].description()
    by_way = defaultdict(list)
    for rule in rules:
        by_way["in closed form" if rule.is_closed_form else f"by {rule.method}"].append(rule)
    if len(by_way) == 1:
        return f"in {len(rules):,} independent parts, each {next(iter(by_way))}"
    ways = [f"{len(own):,} {way if len(own) > 1 else own[0].description()}" for way, own in by_way.items()]
    return f"in {len(rules):,} independent parts ({', '.join(ways)})"


def evidence_of(posterior: Posterior) -> str:
    if posterior.log_evidence is None:
        return "There is no evidence p(data), since the prior is improper."
    return f"The log evidence is {number(posterior.log_evidence, 0.01, posterior.error)}."


def is_cheap(posterior: Posterior, name: str) -> bool:
    """Whether a marginal is quick enough to compute for a display that did not name it."""
    part = posterior.part_of[name]
    if name in posterior.named_blocks or name in part.outer:
        return not part.rule.is_costly(name)
    size = sum(posterior.problem.layout.spaces[each].size for each in part.names)
    _, weights = part.rule.weighted_nodes()
    return size <= _MOST_MIXED and len(weights) <= _MOST_NODES


def likeliest_in_words(table: Finite) -> str:
    """The probabilities of a few values, in their own order."""
    shown = np.sort(np.argsort(-table.p, kind="stable")[:_MOST_VALUES])
    values = table.values[shown]
    names = [f"{x:.15g}" for x in values] if table.categories is None else table.categories[values.astype(int)]
    said = ", ".join(f"P({name}) = {p:.6g}" for name, p in zip(names, table.p[shown], strict=True))
    return said + ", and less for each other value" * (len(table.p) > len(shown))


def _page(posterior: Posterior) -> Page:
    names = posterior.names
    families, elements, remarks = [], [], []
    for name in names[:_MOST_UNKNOWNS]:
        if not is_cheap(posterior, name):
            remarks.append(f"{name} is not shown: its marginal is computed when you ask for it.")
            continue
        try:
            marginal = posterior.marginal(name)
        except NoExactSolution as reason:
            remarks.append(f"{name}: {reason}")
            continue
        if isinstance(marginal, Finite) and not marginal.shape:
            families.append(f"{name}: {likeliest_in_words(marginal)}")
        elif posterior.part_of[name].rule.is_closed_form and (marginal.improper is None or not marginal.improper.all()):
            families.append(f"{name} ~ {marginal!r}")
        shown = first_elements(marginal, MOST_ROWS)
        elements += shown
        remarks += notes(marginal, len(shown))
    if len(names) > _MOST_UNKNOWNS:
        remarks.append(f"{_MOST_UNKNOWNS} of the {len(names):,} unknowns are shown.")
    if posterior.reduced.skipped:
        remarks.append(f"Left out for a missing cell: {counted(posterior.reduced.skipped, 'row')}.")
    return Page(_heading(posterior), families, *table(elements), [*remarks, evidence_of(posterior)], accent="#0072B2")
