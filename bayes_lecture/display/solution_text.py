"""A solution in a terminal and in a notebook."""

from typing import TYPE_CHECKING, Any

from ..errors import NoExactSolution
from .distribution_text import MOST_ROWS, notes, table
from .elements import first_elements
from .page import Page
from .wording import counted, number

if TYPE_CHECKING:
    from ..exact.solution import Solution

_MOST_UNKNOWNS = 12
# Under quadrature, one marginal costs a pass over every element at every node.
_MOST_MIXED, _MOST_NODES = 500, 2000


def as_text(exact: "Solution") -> str:
    return _page(exact).text()


def as_html(exact: "Solution") -> str:
    return _page(exact).html()


def method_of(exact: "Solution") -> str:
    if exact.method == "conjugate":
        return "in closed form"
    answer = exact._answer
    return f"by quadrature over {' and '.join(answer.integrated)}, with an estimated error of {answer.error:.1g}"


def evidence_of(exact: "Solution") -> str:
    if exact.log_evidence is None:
        return "There is no evidence p(data), since the prior is improper."
    return f"The log evidence is {number(exact.log_evidence, 0.01)}."


def is_cheap(exact: "Solution", name: str) -> bool:
    """Whether a marginal can be had without being asked for by name."""
    answer: Any = exact._answer
    if exact.method == "conjugate" or name in answer.integrated:
        return True
    return exact._problem.layout.size <= _MOST_MIXED and answer.integral.grid.weights.size <= _MOST_NODES


def _page(exact: "Solution") -> Page:
    names, families, elements, remarks = list(exact), [], [], []
    for name in names[:_MOST_UNKNOWNS]:
        if not is_cheap(exact, name):
            remarks.append(f"{name} is not shown: its marginal is computed when you ask for it.")
            continue
        try:
            marginal = exact._marginal(name)
        except NoExactSolution as reason:
            remarks.append(f"{name}: {reason}")
            continue
        if exact.method == "conjugate" and (marginal.improper is None or not marginal.improper.all()):
            families.append(f"{name} ~ {marginal!r}")
        shown = first_elements(marginal, MOST_ROWS)
        elements += shown
        remarks += notes(marginal, len(shown))
    if len(names) > _MOST_UNKNOWNS:
        remarks.append(f"{_MOST_UNKNOWNS} of the {len(names):,} unknowns are shown.")
    if exact.skipped_rows:
        remarks.append(f"Left out for a missing cell: {counted(exact.skipped_rows, 'row')}.")
    heading = f"Exact posterior, {method_of(exact)}" if names else "A model with no unknowns"
    return Page(heading, families, *table(elements), [*remarks, evidence_of(exact)], accent="#0072B2")
